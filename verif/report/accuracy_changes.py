"""How the accuracy datasheets of two reports differ, beyond noise."""

from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass

from verif.check.judge import Status
from verif.check.statistics import STATISTICS
from verif.report.saved import SavedCase, SavedReport
from verif.suite.schema import Document

_FACTOR = 2
"""By which the worst or the mean error must change."""
_LEAST_WORST = {"ulps": 2, "steps": 1}
_LEAST_MEAN = 0.25
"""Half of what truncation gives."""
_LEAST_EXACT_SHARE = 0.1

_Kind = tuple[str, str]
"""An operator and a type."""


@dataclass(frozen=True)
class Figure:
    text: str
    is_worse: bool


@dataclass(frozen=True)
class AccuracyChange:
    op: str
    dtype: str
    figures: tuple[Figure, ...]
    growth: float
    """Of the worst error, as a factor."""

    @property
    def is_worse(self) -> bool:
        return any(figure.is_worse for figure in self.figures)


def accuracy_changes(
    old: SavedReport, new: SavedReport, selected: Set[str], same_data: Set[str]
) -> tuple[list[AccuracyChange], int]:
    """The changes, worst first, and how many rows cannot be compared.

    A row sums up its cases, so both reports must have measured the same ones, all of them
    `selected`, of an operator in `same_data`.
    """
    old_rows, new_rows = _rows(old), _rows(new)
    old_cases, new_cases = _measured(old), _measured(new)
    changes, incomparable = [], 0
    for key in sorted(old_rows.keys() & new_rows.keys()):
        op, dtype, _ = key
        before, after = old_cases[op, dtype], new_cases[op, dtype]
        if selected.isdisjoint([*before, *after]):
            continue
        if op not in same_data or before.keys() != after.keys() or not selected >= after.keys():
            incomparable += 1
            continue
        is_noisy = all(any(c.may_be_noise for c in cases.values()) for cases in (before, after))
        if figures := tuple(_figures(old_rows[key], new_rows[key], is_noisy)):
            growth = (new_rows[key]["worst_error"] + 1) / (old_rows[key]["worst_error"] + 1)
            changes.append(AccuracyChange(op, dtype, figures, 1 if is_noisy else growth))
    return sorted(changes, key=lambda change: (not change.is_worse, -change.growth)), incomparable


def _rows(report: SavedReport) -> dict[tuple[str, str, str], Document]:
    rows = report.document.get("accuracy", ())
    return {(row["op"], row["dtype"], row["unit"]): row for row in rows}


def _measured(report: SavedReport) -> dict[_Kind, dict[str, SavedCase]]:
    """The cases that gave values. A refusal that passes has a message, and no other pass has."""
    cases: dict[_Kind, dict[str, SavedCase]] = defaultdict(dict)
    for case in report.cases.values():
        is_refusal = bool(case.message) and not case.has_stale_waiver
        if (case.status is Status.PASS and not is_refusal) or case.cause in ("values", STATISTICS):
            cases[case.op, case.dtype][case.id] = case
    return cases


def _figures(old: Document, new: Document, is_noisy: bool) -> Iterator[Figure]:
    unit = new["unit"]
    before, after = old["worst_error"], new["worst_error"]
    if not is_noisy and _has_moved(before, after, _LEAST_WORST[unit]):
        yield Figure(f"worst {before:.3g} -> {after:.3g} {unit}", after > before)
    before, after = old["mean_error"], new["mean_error"]
    if not is_noisy and _has_moved(abs(before), abs(after), _LEAST_MEAN):
        yield Figure(f"mean {before:+.2g} -> {after:+.2g} {unit}", abs(after) > abs(before))
    before, after = old["exact_share"], new["exact_share"]
    if abs(after - before) >= _LEAST_EXACT_SHARE:
        yield Figure(f"exact {int(100 * before)}% -> {int(100 * after)}%", after < before)
    before, after = old["not_finite"], new["not_finite"]
    if not is_noisy and _has_moved(before, after, 1):
        yield Figure(f"not finite {before} -> {after}", after > before)


def _has_moved(before: float, after: float, least: float) -> bool:
    low, high = sorted((before, after))
    return high >= _FACTOR * low and high - low >= least
