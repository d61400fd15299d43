"""What the witnesses of a suite did that no known defect explains."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from verif.core.errors import one_line
from verif.suite.manifest import CONFIRMING, CONTRADICTING, CRASHED
from verif.suite.schema import Document

_ALIKE = 20
"""More crashes than this with one cause share a line."""


class Objection(NamedTuple):
    case_id: str
    device: str
    status: str
    detail: str
    disputed: bool

    def line(self) -> str:
        mark = " (disputed)" if self.disputed else ""
        return one_line(f"{self.case_id}{mark}: {self.device} {self.status}: {self.detail}", 600)


def is_disputed(statuses: Collection[str]) -> bool:
    return CONTRADICTING in statuses and not any(status in CONFIRMING for status in statuses)


def objections(entries: Iterable[Document]) -> list[Objection]:
    """From the cases of manifests."""
    return sorted(
        Objection(entry["id"], **testimony, disputed=entry.get("disputed", False))
        for entry in entries
        for testimony in entry["witnesses"].values()
        if testimony["status"] in (CONTRADICTING, CRASHED)
    )


def tally(found: Collection[Objection]) -> str:
    crashes = sum(each.status == CRASHED for each in found)
    disputed = {each.case_id for each in found if each.disputed}
    return (
        f"{len(found) - crashes} unlisted disagreements, {crashes} crashes, "
        f"{len(disputed)} disputed cases"
    )


def objection_lines(found: Collection[Objection]) -> Iterator[str]:
    """A heading and the list, or nothing."""
    if found:
        yield f"witnesses: {tally(found)}; the manifests record each"
    crashes = defaultdict[tuple[str, str], list[Objection]](list)
    for each in found:
        if each.status == CRASHED:
            crashes[each.device, each.detail].append(each)
        else:
            yield f"  {each.line()}"
    for alike in crashes.values():
        if len(alike) > _ALIKE:
            cases = f"{alike[0].case_id} and {len(alike) - 1} more cases"
            yield f"  {alike[0]._replace(case_id=cases, disputed=False).line()}"
        else:
            yield from (f"  {each.line()}" for each in alike)
