"""reduce_l1: the sum of each line's absolute values."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.ops.kit.arithmetic.response import BY_SIZE
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I32
from verif.ops.reductions.accumulating import ZEROS_ADD_NOTHING, added_in_order
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.composites import composite, error_of_sum
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.faults import carried_over, wrong_fold
from verif.ops.reductions.lines import axes_of, real_lines
from verif.ops.reductions.summing import PATTERNS


def l1_norm(case: Case, lines: Array) -> Array:
    return added_in_order(np.abs(lines))


def _check_values(case: Case, operands: Arrays) -> None:
    if case.dtype is I32:
        norms = l1_norm(case, real_lines(case, operands[0]))
        require((norms <= I32.highest).all(), "the result must fit in i32")


def _symmetric(pattern: str, case: Case, stream: Stream) -> Array:
    """Halved in i32, whose minimum has no absolute value."""
    lines = PATTERNS[pattern](case, stream)
    return lines // 2 if case.dtype is I32 else lines


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((2, 1031), (1,), "long", "onesign")
    yield call((48, 3), (1,), "extremes", "level" if dtype.is_float else "extremes")


REDUCE_L1 = composite(
    "reduce_l1",
    "ReduceL1",
    (*ALL_FLOATS, I32),
    l1_norm,
    lambda steps, case, lines: error_of_sum(steps, np.abs(lines)),
    patterns={
        name: partial(_symmetric, name)
        for name in ("distinct", "needle", "onesign", "extremes", "level", "special")
    },
    further_calls=_calls,
    check_values=_check_values,
    response=BY_SIZE.only_if(axes_of),
    faults=[
        carried_over(l1_norm, np.add),
        wrong_fold("signs_kept", "the elements are added as they are", lambda _, x: x.sum(1)),
        wrong_fold(
            "absolute_value_of_sum",
            "the absolute value is taken after the sum",
            lambda _, lines: np.abs(lines.sum(1)),
        ),
    ],
    exemptions=[ZEROS_ADD_NOTHING],
)
