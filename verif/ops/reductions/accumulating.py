"""The answers of an operator that accumulates, for each precision that its steps may have."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.bounds import dot_product
from verif.ops.kit.arithmetic.faults import storing_faults
from verif.ops.kit.arithmetic.half_precision import (
    F16_ROUNDING,
    accumulation_error,
    f16_arithmetic,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.faults import WIDER_THAN_A_STEP
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32

HALVES = (F16, BF16)
ZEROS_ADD_NOTHING = Exemption("adding zero changes nothing").of("line_padded_with_zeros")
TF_ACCUMULATES_IN_F16 = Exemption("the format accumulates in f16", [F16], ["tf"]).of(
    "accumulator_of_f16"
)


class Steps(NamedTuple):
    """How an implementation rounds."""

    rounding: float
    """The largest relative error of one operation."""
    sum_error: Callable[[Array, Array, Array], Array]
    """From a sum, the sum of its terms' sizes and their count to how far off it may be."""


Error = Callable[..., Array]
"""From the `Steps`, the case and the operands' real values to how far off each result may be."""


def added_in_order(lines: Array) -> Array:
    """The order in which NumPy's own sum adds may depend on the processor."""
    return np.asarray(lines.cumsum(1)[:, -1:].sum(1))


def in_float32(case: Case) -> Steps:
    widened = case.but(outputs=(TensorSpec(F32, ()),))

    def sum_error(total: Array, magnitude: Array, terms: Array) -> Array:
        return np.asarray((terms + 1) * dot_product(widened, magnitude, 0))

    return Steps(FLOAT32_ROUNDING, sum_error)


def _in_own_type(case: Case) -> Steps:
    """Each addition may be rounded to the nearest value, or flushed."""
    rounding = 2.0 ** (-1 - case.dtype.fraction_bits)

    def sum_error(total: Array, magnitude: Array, terms: Array) -> Array:
        each = np.maximum(magnitude * rounding, case.dtype.smallest_normal)
        return np.where(terms > 1, (terms - 1) * each, 0.0)

    return Steps(rounding, sum_error)


def _in_f16(case: Case) -> Steps:
    return Steps(F16_ROUNDING, accumulation_error)


def accumulating(operator: Operator, compute: Callable[..., Array], error: Error) -> Operator:
    """With its reference and further answers, and the faults of storing a result."""

    def arithmetic(steps: Callable[[Case], Steps], is_narrowed: bool = True) -> Arithmetic:
        def accuracy(case: Case, exact: Array, *reals: Array) -> Array:
            distance = error(steps(case), case, *reals)
            if case.dtype not in HALVES or not is_narrowed:
                return distance
            return np.asarray(distance + case.dtype.spacing(np.abs(exact) + distance) / 2)

        return Arithmetic(compute, accuracy)

    def in_tf(dtype: DType, case: Case, operands: Arrays) -> list[Expected] | None:
        own = arithmetic(_in_own_type, is_narrowed=False)
        return own.reference(case, operands) if case.dtype is dtype else None

    right = arithmetic(in_float32)
    return operator.extended(
        reference=right.reference,
        computation=Computation.APPROXIMATED,
        format_answers=[
            FormatAnswer(f"tf_{t}", "tf", f"every step is rounded to {t}", partial(in_tf, t))
            for t in HALVES
            if operator.names_in("tf")
        ],
        tolerated_answers=[f16_arithmetic(arithmetic(_in_f16).reference)],
        faults=storing_faults(right),
        exemptions=[Exemption(WIDER_THAN_A_STEP, [F32]).of("result_chopped")],
    )
