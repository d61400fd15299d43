"""reduce_log_sum: the natural logarithm of each line's sum."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.ops.kit.arithmetic.elementary import log
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32
from verif.ops.reductions import patterns
from verif.ops.reductions.accumulating import ZEROS_ADD_NOTHING, Steps, added_in_order, in_float32
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.composites import composite, error_of_sum
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.faults import EMPTY_LINE_GIVES_ZERO, carried_over, wrong_fold
from verif.ops.reductions.lines import real_lines
from verif.ops.reductions.summing import INFINITIES, can_overflow, without_overflow


def log_sum(case: Case, lines: Array) -> Array:
    return log(added_in_order(lines))


def error_of_log(result: Array) -> Array:
    """TOSA's rule for LOG in f32."""
    return np.asarray(FLOAT32_ROUNDING * np.maximum(10 * np.abs(result), 1))


def _error(steps: Steps, case: Case, lines: Array) -> Array:
    total = added_in_order(lines)
    least = np.maximum(total - error_of_sum(steps, lines), np.minimum(total, F32.smallest_normal))
    return np.asarray(log(total) - log(least) + error_of_log(log(total)))


def _check_values(case: Case, operands: Arrays) -> None:
    lines = real_lines(case, operands[0])
    require(not can_overflow(case.dtype, lines).any(), "a partial sum must not overflow")
    mixed = lines[np.isfinite(lines).all(1) & (lines > 0).any(1) & (lines < 0).any(1)]
    is_clear = np.abs(added_in_order(mixed)) > 2 * error_of_sum(in_float32(case), mixed)
    require(is_clear.all(), "terms must not cancel so far that rounding decides the sum's sign")


_POSITIVE = without_overflow(patterns.band(0.52, 1))


def _wide(case: Case, stream: Stream) -> Array:
    """Sums toward either end of the type's range, and near 1."""
    lines = patterns.band(0.8, 1)(case, stream) / patterns.FLOAT_REACH
    sizes = np.array([case.dtype.highest / 2, case.dtype.smallest_normal * 2**6, 1.25])
    return np.asarray(lines * np.resize(sizes / lines.shape[1], (len(lines), 1)))


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((2, 1031), (1,), "long")
    yield call((9, 5), (1,), "extremes", "wide")
    yield call((8, 5), (1,), "signs", "signs")


REDUCE_LOG_SUM = composite(
    "reduce_log_sum",
    "ReduceLogSum",
    ALL_FLOATS,
    log_sum,
    _error,
    patterns={
        "distinct": _POSITIVE,
        "needle": patterns.needle(patterns.constant(0), patterns.band(0.8, 1)),
        "wide": _wide,
        "signs": patterns.planted(patterns.ONE_SIGN, [(-1.0,)]),
        "special": patterns.planted(_POSITIVE, INFINITIES),
    },
    further_calls=_calls,
    check_values=_check_values,
    response=RISING,
    faults=[
        EMPTY_LINE_GIVES_ZERO,
        carried_over(log_sum, np.logaddexp),
        wrong_fold("sum_of_logs", "each element's logarithm is taken", lambda _, x: log(x).sum(1)),
        wrong_fold("log_of_base_2", "the logarithm has base 2", lambda _, x: np.log2(x.sum(1))),
        wrong_fold(
            "epsilon_inside_log",
            "1e-6 is added before the logarithm",
            lambda _, lines: log(lines.sum(1) + 1e-6),
        ),
        wrong_fold(
            "signs_dropped", "absolute values are added", lambda case, x: log_sum(case, np.abs(x))
        ),
    ],
    exemptions=[ZEROS_ADD_NOTHING],
)
