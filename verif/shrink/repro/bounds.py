"""What a script accepts: as nearly as ranges can say it, what a run would not fail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verif.check.examination import Terms
from verif.check.judge import stored_form
from verif.check.tolerance import Grounds, accepted_practice, where_unspecified
from verif.core.answer import Answer, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.formats import OUTSIDE_TOSA
from verif.shrink.bench import Trial
from verif.shrink.repro.literals import comparable

Ranges = list[list[Interval]]
"""Of one answer: for each output, the intervals in any of which an element passes."""


@dataclass(frozen=True)
class Bounds:
    answers: dict[str, Ranges]
    orders_zeros: bool = False
    """Whether -0 lies below +0. Otherwise they are equal."""


def expected_values(trial: Trial, terms: Terms) -> list[Array]:
    """Of the answer that the device came nearest to."""
    if name := trial.verdict.answer:
        return trial.stored.answer(name).values
    return next((answer.values for answer in terms.answers(trial.stored)), [])


def bounds_for(trial: Trial, terms: Terms) -> Bounds:
    """With the tolerances, unless that would hide the failure, as with errors that lean one way."""
    grounds, case = terms.grounds(trial.stored), trial.case
    if not terms.strict:
        answers = (*grounds.answers, *grounds.tolerated)
        wide = {answer.name: _tolerated(answer, case, grounds) for answer in answers}
        if not _accepts(wide, trial):
            return Bounds(_without_repeats(wide))
    narrow = {answer.name: _exact(answer, case) for answer in grounds.answers}
    orders_zeros = _accepts(narrow, trial)
    return Bounds(narrow if orders_zeros else _without_repeats(narrow), orders_zeros)


def _exact(answer: Answer, case: Case) -> Ranges:
    return [
        [each for stored in expected.accepted for each in _comparable(stored, spec.dtype)]
        for expected, spec in zip(answer.outputs, case.outputs, strict=True)
    ]


def _comparable(stored: Interval, dtype: DType) -> list[Interval]:
    """In E4M3 an interval can reach from a number to the NaN that stands for an overflow."""
    low, high = (comparable(end, dtype) for end in stored)
    if dtype is not DType.F8E4M3 or np.array_equal(*stored):
        return [Interval(low, high)]
    has_nan = np.isnan(low) | np.isnan(high)
    low = np.where(np.isnan(low) & np.signbit(low), dtype.lowest, low)
    high = np.where(np.isnan(high) & ~np.signbit(high), dtype.highest, high)
    nans = Interval(np.where(has_nan, np.nan, low), np.where(has_nan, np.nan, high))
    return [Interval(low, high), *[nans] * bool(has_nan.any())]


def _tolerated(answer: Answer, case: Case, grounds: Grounds) -> Ranges:
    ranges, computation = _exact(answer, case), answer.computation
    is_lenient = grounds.format in (None, *OUTSIDE_TOSA) and not grounds.is_exacting
    for intervals, right, spec in zip(ranges, answer.values, case.outputs, strict=True):
        dtype, real = spec.dtype, spec.dtype.to_real(right)
        practice = accepted_practice(right, dtype, computation) if computation else None
        own = [each for each in grounds.own if each.covers(case) and (each.op or practice)]
        for tolerance in [*own, *([practice] if practice and is_lenient else [])]:
            allowance = tolerance.allowance(right, dtype)
            allowance = allowance if dtype.is_float else np.floor(allowance)
            ends = (dtype.from_real(real + sign * allowance) for sign in (-1, 1))
            _widen(intervals, np.isfinite(real), *(comparable(end, dtype) for end in ends))
        if computation and is_lenient and dtype.is_float:
            # The formats leave open a flushed subnormal, a clamped infinity, and what NaN gives.
            for probe in (0.0, dtype.lowest, dtype.highest):
                values = dtype.from_real(np.full(real.shape, probe))
                marks = where_unspecified(values, right, dtype, computation, grounds.format)
                is_open = np.any(list(marks.values()), axis=0)
                _widen(intervals, is_open & ~np.isnan(real), *[comparable(values, dtype)] * 2)
            if (is_open := is_open & np.isnan(real)).any():
                low, high = intervals[0]
                intervals.append(
                    Interval(np.where(is_open, -np.inf, low), np.where(is_open, np.inf, high))
                )
    return ranges


def _widen(intervals: list[Interval], where: Array, lower: Array, upper: Array) -> None:
    low, high = intervals[0]
    intervals[0] = Interval(
        np.where(where & (lower < low), lower, low), np.where(where & (upper > high), upper, high)
    )


def _holds(ranges: Ranges, outputs: Sequence[Array]) -> bool:
    """The script's own comparison."""
    return all(
        np.any(
            [(low <= got) & (got <= high) | (got != got) & (low != low) for low, high in intervals],
            axis=0,
        ).all()
        for intervals, got in zip(ranges, outputs, strict=True)
    )


def _accepts(answers: dict[str, Ranges], trial: Trial) -> bool:
    if not (trial.verdict.cause == "values" and isinstance(trial.outcome, Sequence)):
        return False
    pairs = zip(trial.outcome, trial.case.outputs, strict=True)
    outputs = [comparable(stored_form(got, spec), spec.dtype) for got, spec in pairs]
    return any(_holds(ranges, outputs) for ranges in answers.values())


def _without_repeats(answers: dict[str, Ranges]) -> dict[str, Ranges]:
    """Leaves out each answer that lies within an earlier one."""
    kept: dict[str, Ranges] = {}
    for name, ranges in answers.items():
        if not any(_lies_within(ranges, earlier) for earlier in kept.values()):
            kept[name] = ranges
    return kept


def _lies_within(inner: Ranges, outer: Ranges) -> bool:
    return all(
        any(_holds([[wider]] * 2, interval) for wider in others)
        for intervals, others in zip(inner, outer, strict=True)
        for interval in intervals
    )
