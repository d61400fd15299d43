"""Which faults a set of cases catches, judged by the real checker and the real bounds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from verif.check.judge import fits
from verif.check.tolerance import OwnTolerance, excuse
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.diagnose.subject import Subject
from verif.ops import operator_named


class Cell(NamedTuple):
    """One thing to catch: a fault in a type, by the primary answers or within a format's share."""

    op: str
    fault: str
    dtype: DType
    format: str | None
    strict: bool = True
    """Whether a tolerated result counts as a catch, as it does under `--strict`."""

    @property
    def by_default(self) -> "Cell":
        return self._replace(strict=False)


@dataclass(frozen=True)
class Coverage:
    caught: dict[Cell, str]
    """The id of the cheapest case that catches each cell."""
    exempt: dict[Cell, str]
    """The reason why each cell needs no catching."""
    survivors: list[Cell]
    """The faults pass every case."""
    tolerated: list[Cell]
    """They are noticed, but fail no case by default."""
    hidden: list[Cell]
    """They would fail, but for the device file's own tolerances."""


def measure(
    subjects: Sequence[Subject], views: Collection[str | None], own: Sequence[OwnTolerance] = ()
) -> Coverage:
    """For one operator's cases. A view is a format, or None for the primary answers."""
    reasons = cells_of(subjects, views)
    cells = [cell for cell, reason in reasons.items() if reason is None]
    caught = cheapest_catches(subjects, {*cells, *(cell.by_default for cell in cells)})
    failing = {cell for cell in caught if not cell.strict}
    if any(each.covers(subject.case) for each in own for subject in subjects):
        failing_still = set(cheapest_catches(subjects, failing, own))
    else:
        failing_still = failing
    return Coverage(
        caught,
        exempt={cell: reason for cell, reason in reasons.items() if reason},
        survivors=[cell for cell in cells if cell not in caught],
        tolerated=[cell for cell in cells if cell in caught and cell.by_default not in caught],
        hidden=[cell for cell in cells if cell.by_default in failing - failing_still],
    )


def false_exemptions(subjects: Sequence[Subject], views: Collection[str | None]) -> dict[Cell, str]:
    """The exempt cells in which the fault is wrong after all, each with a case that shows it."""
    faults = {fault.name: fault for fault in operator_named(subjects[0].case.op).catalogue}

    def is_claimed(cell: Cell) -> bool:
        """What an operator's only format allows says nothing of the primary answers."""
        fault, dtype = faults[cell.fault], cell.dtype
        everywhere = all(fault.exemption(dtype, name) for name in FORMATS)
        return bool(everywhere or fault.exemption(dtype, cell.format))

    return cheapest_catches(subjects, set(filter(is_claimed, cells_of(subjects, views))))


def cheapest_catches(
    subjects: Iterable[Subject], cells: Collection[Cell], own: Sequence[OwnTolerance] = ()
) -> dict[Cell, str]:
    wanted, caught = set(cells), dict[Cell, str]()
    for subject in sorted(subjects, key=lambda each: (each.case.elements, each.case.id)):
        found = catches(subject, wanted, own)
        caught |= dict.fromkeys(found, subject.case.id)
        wanted -= found
    return caught


def cells_of(subjects: Sequence[Subject], views: Collection[str | None]) -> dict[Cell, str | None]:
    """Every cell for the types and formats that the cases have, with any reason to exempt it."""
    formats: dict[DType, set[str]] = defaultdict(set)
    for subject in subjects:
        formats[subject.case.dtype].update(subject.formats)
    op = subjects[0].case.op
    cells: dict[Cell, str | None] = {}
    for fault in operator_named(op).catalogue:
        for dtype in filter(formats.__contains__, DType):
            reasons = {name: fault.exemption(dtype, name) for name in sorted(formats[dtype])}
            # The primary answers must catch whatever any format can get wrong, unless exempt.
            overall = next(iter(reasons.values())) if all(reasons.values()) else None
            overall = overall or fault.exemption(dtype, None)
            for view, reason in [(None, overall), *reasons.items()]:
                if view in views:
                    cells[Cell(op, fault.name, dtype, view)] = reason
    return cells


def catches(
    subject: Subject, wanted: Collection[Cell], own: Sequence[OwnTolerance] = ()
) -> set[Cell]:
    """Those of the wanted cells that the case catches."""
    case, load = subject.case, cache(subject.load)

    @cache
    def passes_without_fault(view: str | None) -> bool:
        primary = load()[None].answers
        return not primary or fits(case, primary[0].values, load()[view].answers)

    found = set()
    for fault in operator_named(case.op).catalogue:
        cells = [Cell(case.op, fault.name, case.dtype, view) for view in (None, *subject.formats)]
        cells = [cell for cell in cells if cell in wanted or cell.by_default in wanted]
        if not cells or not fault.reaches(case):
            continue
        outcome = fault.outcome(case, load()[None].operands)
        is_wrong = not fits(case, outcome, load()[None].answers)
        for cell in cells:
            grounds = load()[cell.format]
            # A format's own arithmetic can reject the exact values too; that is no catch.
            attributable = is_wrong or (cell.format and passes_without_fault(cell.format))
            if not attributable or (cell.format and fits(case, outcome, grounds.answers)):
                continue
            found.add(cell)
            if cell.by_default in wanted and not excuse(case, outcome, replace(grounds, own=own)):
                found.add(cell.by_default)
    return {cell for cell in found if cell in wanted}
