"""What a manifest records of the user's model that its cases were read from."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from verif.core.errors import one_line
from verif.core.origin import Origin
from verif.suite.schema import Document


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

    def left_out_lines(self, limit: int | None = None) -> Iterator[str]:
        for origin, reason in self.left_out[:limit]:
            yield one_line(f"not covered: {origin}: {reason}", 700)
        if rest := len(self.left_out[limit:]) * (limit is not None):
            yield f"not covered: {rest} more, which each manifest lists"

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
