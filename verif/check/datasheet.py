"""A device's accuracy by operator and type."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from verif.check.accuracy import Accuracy, combined
from verif.check.examination import Judged


@dataclass(frozen=True)
class Row:
    op: str
    dtype: str
    unit: str
    """`ulps` for float results, and `steps` for all others."""
    cases: int
    accuracy: Accuracy
    worst_case: str

    @property
    def exact_share(self) -> float:
        return self.accuracy.exact / self.accuracy.elements


def datasheet(verdicts: Iterable[Judged]) -> list[Row]:
    """Covers every result of the right shape and type, whatever its status."""
    groups: dict[tuple[str, str, str], dict[str, Accuracy]] = defaultdict(dict)
    for stored, verdict in verdicts:
        if verdict.accuracy and verdict.accuracy.elements:
            unit = "ulps" if stored.case.outputs[0].dtype.is_float else "steps"
            groups[stored.op, stored.dtype, unit][stored.id] = verdict.accuracy
    return [
        Row(*key, len(group), combined(group.values()), max(group, key=lambda i: group[i].worst))
        for key, group in sorted(groups.items())
    ]
