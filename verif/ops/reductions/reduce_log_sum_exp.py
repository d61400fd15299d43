"""reduce_log_sum_exp: the natural logarithm of the sum of each line's exponentials."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.elementary import exp, log
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.operator import Operator
from verif.ops.kit.slabs import in_slabs
from verif.ops.kit.types import F32
from verif.ops.reductions import patterns
from verif.ops.reductions.accumulating import Steps, added_in_order
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.composites import composite, error_of_sum
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.faults import EMPTY_LINE_GIVES_ZERO, carried_over, wrong_fold
from verif.ops.reductions.lines import along_lines
from verif.ops.reductions.patterns import ANYWHERE, band
from verif.ops.reductions.reduce_log_sum import error_of_log
from verif.ops.reductions.summing import INFINITIES

_FLOAT64_OVERFLOWS, _FLOAT64_UNDERFLOWS = 709.78, -708.39
"""The logarithms of the largest and the smallest normal float64."""
_LARGEST_SHARE = 0.5
"""Of the sum, by which it may be off. Only a line of millions of elements reaches it."""


def _shifts(lines: Array) -> Array:
    """Each line's largest element, or 0 if that is not finite."""
    largest = lines.max(1, initial=-np.inf)
    return np.where(np.isfinite(largest), largest, 0.0)


def _terms(lines: Array) -> Array:
    return in_slabs(exp, lines - _shifts(lines)[:, None])


def log_sum_exp(case: Case, lines: Array) -> Array:
    return np.asarray(_shifts(lines) + log(added_in_order(_terms(lines))))


def _error(steps: Steps, case: Case, lines: Array) -> Array:
    """It covers the exponentials of the elements, and those of their distances from the largest."""
    terms, exact = _terms(lines), log_sum_exp(case, lines)
    total, gaps = added_in_order(terms), _shifts(lines)[:, None] - lines
    sizes = np.where(terms > 0, np.maximum(gaps, np.abs(lines)), 0.0)
    inherited = added_in_order(terms * FLOAT32_ROUNDING * (6 + 5 * sizes))
    share = np.minimum((inherited + error_of_sum(steps, terms)) / total, _LARGEST_SHARE)
    of_log = error_of_log(np.maximum(np.abs(exact), log(total)))
    return np.asarray(-log(1 - share) + of_log + FLOAT32_ROUNDING * np.abs(exact))


def _through_float64(case: Case, operands: Arrays) -> list[Expected] | None:
    """ONNX's function body subtracts no maximum, and works in float64."""
    dtype = case.dtype
    with np.errstate(all="ignore"):
        exact = along_lines(log_sum_exp)(case, dtype.to_real(operands[0]))
    is_high = np.isfinite(exact) & (exact > _FLOAT64_OVERFLOWS)
    is_low = np.isfinite(exact) & (exact < _FLOAT64_UNDERFLOWS)
    if not (is_high | is_low).any():
        return None
    (usual,) = _OPERATOR.reference(case, operands)
    infinity = dtype.from_real(np.copysign(np.inf, exact))
    return [usual.also(is_high | is_low, infinity, infinity)]


def _around(*centres: float) -> patterns.Pattern:
    def draw(case: Case, stream: Stream) -> Array:
        lines = ANYWHERE(case, stream)
        return np.asarray(lines / 2 + np.resize(centres, (len(lines), 1)))

    return draw


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((2, 1031), (1,), "long", "onesign")
    yield call((8, 13), (1,), "large", "large")
    yield call((15, 4), (1,), "special", "masked")
    if dtype is F32:
        yield call((4, 13), (1,), "large", "huge")


def _faults() -> Iterator[Fault]:
    def shifted_by(name: str, explanation: str, shift: Callable[[Array], Array]) -> Fault:
        def fold(case: Case, lines: Array) -> Array:
            terms = rounded_to(F32, np.exp(lines - shift(lines)[:, None]))
            return np.asarray(shift(lines) + np.log(terms.sum(1)))

        return wrong_fold(name, explanation, fold)

    yield EMPTY_LINE_GIVES_ZERO
    yield carried_over(log_sum_exp, np.logaddexp)
    yield shifted_by(
        "maximum_not_subtracted",
        "large inputs overflow float32's exponential",
        lambda lines: np.zeros(len(lines)),
    )
    yield shifted_by(
        "maximum_starts_from_zero",
        "the maximum is never below zero, so very negative lines underflow",
        lambda lines: _shifts(lines).clip(min=0),
    )
    yield shifted_by(
        "infinite_maximum_subtracted",
        "a line whose maximum is infinite gives NaN",
        lambda lines: lines.max(1),
    )
    yield wrong_fold(
        "maximum_not_added_back",
        "the maximum is subtracted, and never added again",
        lambda case, lines: log_sum_exp(case, lines) - _shifts(lines),
    )
    yield wrong_fold("maximum_returned", "the result is the line's maximum", lambda _, x: x.max(1))


_OPERATOR = composite(
    "reduce_log_sum_exp",
    "ReduceLogSumExp",
    ALL_FLOATS,
    log_sum_exp,
    _error,
    neutral=-np.inf,
    patterns={
        "distinct": ANYWHERE,
        "needle": patterns.needle(band(0, 0.125), band(0.875, 1)),
        "onesign": patterns.ONE_SIGN,
        "large": _around(95, -110, 600, -600),
        "huge": _around(1000, -1000),
        "masked": patterns.planted(ANYWHERE, [(-np.inf,), (-np.inf,) * 4, (-10000.0,)]),
        "special": patterns.planted(ANYWHERE, INFINITIES),
    },
    further_calls=_calls,
    response=RISING,
    faults=_faults(),
    exemptions=[
        Exemption("the logarithm undoes the exponential").of("no_axes_copied single_element_copied")
    ],
)
REDUCE_LOG_SUM_EXP = _OPERATOR.extended(
    tolerated_answers=[
        ToleratedAnswer(
            "float64_exponentials",
            ("onnx",),
            "the exponentials leave float64's range, as they do in ONNX's function body",
            _through_float64,
        )
    ]
)
