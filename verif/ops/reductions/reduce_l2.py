"""reduce_l2: the square root of the sum of each line's squares."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.response import BY_SIZE
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I32
from verif.ops.reductions import patterns
from verif.ops.reductions.accumulating import ZEROS_ADD_NOTHING, Steps
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.composites import composite
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.faults import carried_over, wrong_fold
from verif.ops.reductions.lines import along_lines, axes_of, real_lines
from verif.ops.reductions.reduce_sum_square import (
    FLOAT32_HOLDS_ROOTS,
    SQUARE_PATTERNS,
    error_of_squares,
    sum_of_squares,
)

_ROOT_ULPS = 2
"""TOSA has no square root, so this is its rule for RSQRT."""


def l2_norm(case: Case, lines: Array) -> Array:
    """Storing it as an integer rounds toward zero."""
    return np.asarray(np.sqrt(sum_of_squares(case, lines)))


def _error(steps: Steps, case: Case, lines: Array) -> Array:
    total, off = sum_of_squares(case, lines), error_of_squares(steps, case, lines)
    root, low, high = np.sqrt(total), np.sqrt(np.maximum(total - off, 0)), np.sqrt(total + off)
    own = np.where(total == 0, 0.0, _ROOT_ULPS * F32.spacing(high))
    return np.asarray(np.maximum(root - low, high - root) + own)


def _check_values(case: Case, operands: Arrays) -> None:
    """ONNX's definition squares in the input's type, and a device may use a wider one."""
    lines = real_lines(case, operands[0]).astype(np.float64)
    sums = sum_of_squares(case, lines[np.isfinite(lines).all(1)])
    require((sums <= case.dtype.highest).all(), "a sum of squares must fit in the type")


def _rounded_either_way(case: Case, operands: Arrays) -> list[Expected] | None:
    if case.dtype is not I32:
        return None
    root = along_lines(l2_norm)(case, operands[0].astype(np.int64))
    down, up = I32.from_real(np.floor(root)), I32.from_real(np.ceil(root))
    return [Expected(down, (Interval(down, up),))]


def _far_from_one(case: Case, stream: Stream) -> Array:
    """Lines whose squares lie toward either end of the type's range."""
    require(case.dtype.is_float, "wide is only for floats")
    lines = patterns.ONE_SIGN(case, stream) / patterns.FLOAT_REACH
    reach = np.sqrt(case.dtype.highest / max(lines.shape[1], 16)) / 2
    return np.asarray(lines * np.resize([reach, reach, 1 / reach, 1 / reach], (len(lines), 1)))


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((2, 1031), (1,), "long", "onesign")
    if dtype.is_float:
        yield call((8, 5), (1,), "extremes", "wide")


REDUCE_L2 = composite(
    "reduce_l2",
    "ReduceL2",
    (*ALL_FLOATS, I32),
    l2_norm,
    _error,
    patterns=SQUARE_PATTERNS | {"wide": _far_from_one},
    further_calls=_calls,
    check_values=_check_values,
    response=BY_SIZE.only_if(axes_of),
    faults=[
        carried_over(l2_norm, np.hypot),
        wrong_fold("root_omitted", "the sum of the squares is returned", sum_of_squares),
        wrong_fold("root_before_sum", "each square's root is taken", lambda _, x: np.abs(x).sum(1)),
        wrong_fold(
            "squares_averaged",
            "the sum is divided by the line's length, as for a root mean square",
            lambda case, lines: np.sqrt(sum_of_squares(case, lines) / lines.shape[1]),
        ),
        wrong_fold(
            "epsilon_under_root",
            "1e-6 is added before the root, as in a normalization",
            lambda case, lines: np.sqrt(sum_of_squares(case, lines) + 1e-6),
        ).within(FLOAT_TYPES),
        wrong_fold(
            "root_by_reciprocal",
            "the sum is multiplied by its reciprocal root, which gives NaN for zero",
            lambda case, lines: sum_of_squares(case, lines) / l2_norm(case, lines),
        ).within(FLOAT_TYPES),
    ],
    tolerated_answers=[
        ToleratedAnswer(
            "rounded_either_way",
            ("onnx",),
            "an integer root is rounded up, and ONNX does not say which way it goes",
            _rounded_either_way,
        )
    ],
    exemptions=[ZEROS_ADD_NOTHING, FLOAT32_HOLDS_ROOTS],
)
