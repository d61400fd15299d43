"""reduce_sum_square: the sum of each line's squares."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption
from verif.core.rule import require
from verif.ops.kit.arithmetic.response import BY_SIZE
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, I32
from verif.ops.reductions import patterns
from verif.ops.reductions.accumulating import ZEROS_ADD_NOTHING, Steps, added_in_order
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.composites import composite, error_of_sum
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.faults import carried_over, wrong_fold
from verif.ops.reductions.lines import axes_of, line_length, real_lines
from verif.ops.reductions.patterns import FLOAT_REACH, Pattern
from verif.ops.reductions.summing import PATTERNS, divided

FLOAT32_HOLDS_ROOTS = Exemption("float32 holds any integer whose square fits").of("i32_read_as_f32")


def sum_of_squares(case: Case, lines: Array) -> Array:
    return added_in_order(lines * lines)


def error_of_squares(steps: Steps, case: Case, lines: Array) -> Array:
    return error_of_sum(steps, lines * lines)


def _check_values(case: Case, operands: Arrays) -> None:
    if case.dtype is I32:
        sums = sum_of_squares(case, real_lines(case, operands[0]).astype(np.float64))
        require((sums <= I32.highest).all(), "the result must fit in i32")


def _fitting(pattern: Pattern, terms: int | None = None) -> Pattern:
    """Small enough for the sum of that many squares, or else of a line's, to fit in the type."""

    def draw(case: Case, stream: Stream) -> Array:
        lines, count = pattern(case, stream), terms or line_length(case)
        if case.dtype is I32:
            return divided(lines * math.isqrt(int(I32.highest) // count), 2**31)
        if case.dtype is F16:
            return lines / (1 << math.isqrt(int(FLOAT_REACH**2 * count / F16.highest)).bit_length())
        return lines

    return draw


SQUARE_PATTERNS: dict[str, Pattern] = {
    "distinct": _fitting(patterns.ANYWHERE),
    "needle": patterns.needle(patterns.constant(0), _fitting(patterns.band(0.9, 1), terms=1)),
    "onesign": _fitting(patterns.ONE_SIGN),
    "special": PATTERNS["special"],
}


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((2, 1031), (1,), "long", "onesign")
    if dtype.is_float:
        yield call((24, 3), (1,), "extremes", "level")


REDUCE_SUM_SQUARE = composite(
    "reduce_sum_square",
    "ReduceSumSquare",
    (*ALL_FLOATS, I32),
    sum_of_squares,
    error_of_squares,
    patterns=SQUARE_PATTERNS | {"level": patterns.level},
    further_calls=_calls,
    check_values=_check_values,
    response=BY_SIZE.only_if(axes_of),
    faults=[
        carried_over(sum_of_squares, np.add),
        wrong_fold("square_of_sum", "the sum is squared", lambda _, x: x.sum(1) ** 2),
        wrong_fold(
            "squares_averaged",
            "the sum is divided by the line's length",
            lambda case, lines: divided(sum_of_squares(case, lines), lines.shape[1]),
        ),
    ],
    exemptions=[
        ZEROS_ADD_NOTHING,
        FLOAT32_HOLDS_ROOTS,
        Exemption("the largest value's square overflows too").of("infinity_saturated"),
    ],
)
