"""What a manifest records of the user's model that its cases were read from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from verif.core.errors import one_line
from verif.core.origin import Origin
from verif.suite.schema import Document

_UNSELECTED = "the selection leaves it out"


class LeftOutNode(NamedTuple):
    origin: Origin
    reason: str


@dataclass(frozen=True)
class SourceModel:
    name: str | None
    """Of its file. A suite with synthetic weights has none."""
    format: str
    has_real_weights: bool
    covered: int
    left_out: tuple[LeftOutNode, ...]
    past_the_sample: int | None = None
    """With `--inputs`, the layers that the sample did not reach, since a node is left out."""

    @property
    def coverage(self) -> str:
        return f"{self.covered} of {self.covered + len(self.left_out)} nodes"

    def narrowed(self, before: Iterable[Origin], after: Iterable[Origin]) -> "SourceModel":
        """Given the nodes of the cases before a selection, and of those that it keeps."""
        settled = {each.position for each in (*after, *(at for at, _ in self.left_out))}
        lost = {at._replace(is_attached=False) for at in before if at.position not in settled}
        left_out = sorted([*self.left_out, *(LeftOutNode(at, _UNSELECTED) for at in lost)])
        return replace(self, covered=self.covered - len(lost), left_out=tuple(left_out))

    def left_out_lines(self, limit: int | None = None) -> Iterator[str]:
        unreadable = [each for each in self.left_out if each.reason != _UNSELECTED]
        for origin, reason in unreadable[:limit]:
            yield one_line(f"not covered: {origin}: {reason}", 700)
        if rest := len(unreadable[limit:]) * (limit is not None):
            yield f"not covered: {rest} more, which each manifest lists"
        if unselected := len(self.left_out) - len(unreadable):
            yield f"not covered: {unselected} that the selection leaves out"

    def document(self) -> Document:
        return {
            **({"name": self.name} if self.name else {}),
            "format": self.format,
            "weights": "real" if self.has_real_weights else "synthetic",
            "covered": self.covered,
            "left_out": [origin_entry(at) | {"reason": reason} for at, reason in self.left_out],
            **({} if self.past_the_sample is None else {"past_the_sample": self.past_the_sample}),
        }

    @classmethod
    def parse(cls, document: Document) -> "SourceModel":
        left_out = (LeftOutNode(parse_origin(e), e["reason"]) for e in document["left_out"])
        return cls(
            document.get("name"),
            document["format"],
            document["weights"] == "real",
            int(document["covered"]),
            tuple(left_out),
            document.get("past_the_sample"),
        )


def origin_entry(origin: Origin) -> Document:
    optional = {"name": origin.name, "attached": origin.is_attached}
    stated = {key: value for key, value in optional.items() if value}
    return {"position": origin.position, "op": origin.op, **stated}


def parse_origin(entry: Document) -> Origin:
    return Origin(int(entry["position"]), entry["op"], entry.get("name", ""), "attached" in entry)
