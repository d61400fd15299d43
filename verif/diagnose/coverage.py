"""Which faults a set of cases catches, judged by the real checker and the real bounds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from verif.check.judge import fits
from verif.core.dtypes import DType
from verif.diagnose.subject import Subject
from verif.ops import operator_named


class Cell(NamedTuple):
    """One thing to catch: a fault in a type, by the primary answers or within a format's share."""

    op: str
    fault: str
    dtype: DType
    format: str | None


@dataclass(frozen=True)
class Coverage:
    caught: dict[Cell, str]
    """The id of the cheapest case that catches each cell."""
    exempt: dict[Cell, str]
    """The reason why each cell needs no catching."""
    survivors: list[Cell]


def measure(subjects: Sequence[Subject], views: Collection[str | None]) -> Coverage:
    """For one operator's cases. A view is a format, or None for the primary answers."""
    reasons = cells_of(subjects, views)
    wanted = {cell for cell, reason in reasons.items() if reason is None}
    caught: dict[Cell, str] = {}
    for subject in by_cost(subjects):
        found = catches(subject, wanted)
        caught |= dict.fromkeys(found, subject.case.id)
        wanted -= found
    exempt = {cell: reason for cell, reason in reasons.items() if reason}
    return Coverage(caught, exempt, [cell for cell in reasons if cell in wanted])


def cells_of(subjects: Sequence[Subject], views: Collection[str | None]) -> dict[Cell, str | None]:
    """Every cell for the types and formats that the cases have, with any reason to exempt it."""
    formats: dict[DType, set[str]] = defaultdict(set)
    for subject in subjects:
        formats[subject.case.dtype].update(subject.formats)
    op = subjects[0].case.op
    cells: dict[Cell, str | None] = {}
    for fault in operator_named(op).faults:
        for dtype in filter(formats.__contains__, DType):
            reasons = {name: fault.exemption(dtype, name) for name in sorted(formats[dtype])}
            # The primary answers must catch whatever any format can get wrong.
            overall = next(iter(reasons.values())) if all(reasons.values()) else None
            for view, reason in [(None, overall), *reasons.items()]:
                if view in views:
                    cells[Cell(op, fault.name, dtype, view)] = reason
    return cells


def catches(subject: Subject, wanted: Collection[Cell]) -> set[Cell]:
    """Those of the wanted cells that the case catches."""
    case, load = subject.case, cache(subject.load)

    @cache
    def passes_without_fault(view: str | None) -> bool:
        primary = load().answers[None]
        if not primary:
            return True
        return fits(case, [out.values for out in primary[0].outputs], load().answers[view])

    found = set()
    for fault in operator_named(case.op).faults:
        cells = [Cell(case.op, fault.name, case.dtype, view) for view in (None, *subject.formats)]
        cells = [cell for cell in cells if cell in wanted]
        if not cells or not fault.reaches(case):
            continue
        outcome, answers = fault.outcome(case, load().operands), load().answers
        is_wrong = not fits(case, outcome, answers[None])
        for cell in cells:
            # A format's own arithmetic can reject the exact values too; that is no catch.
            attributable = is_wrong or (cell.format and passes_without_fault(cell.format))
            if attributable and not (cell.format and fits(case, outcome, answers[cell.format])):
                found.add(cell)
    return found


def by_cost(subjects: Iterable[Subject]) -> list[Subject]:
    return sorted(subjects, key=lambda subject: (subject.case.elements, subject.case.id))
