"""What left_shift and right_shift share."""

from collections.abc import Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary
from verif.ops.binary.faults import formula_fault
from verif.ops.binary.values import Domain, OfReals
from verif.ops.kit.nodes.forms import Form, onnx, tf
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import INTEGERS, U8, width


def shift_operator(
    name: str, compute: OfReals, forms: Sequence[Form], pairs: Pairs, *faults: Fault
) -> Operator:
    def short_amount(case: Case, values: Array, amounts: Array) -> Array:
        return compute(case, values, amounts % (width(case.dtype) // 2))

    def rotated(case: Case, values: Array, amounts: Array) -> Array:
        bits = width(case.dtype)
        unsigned = values & (2**bits - 1)
        up = amounts if name == "left_shift" else (bits - amounts) % bits
        return np.asarray(unsigned << up | unsigned >> (bits - up))

    direction = name.removesuffix("_shift").upper()
    return binary(
        name,
        compute,
        (
            tf(name.title().replace("_", ""), INTEGERS),
            onnx("BitShift", (U8,), direction=direction),
            *forms,
        ),
        domain=Domain(
            defined=lambda case, values, amounts: (amounts >= 0) & (amounts < width(case.dtype)),
            rule="an amount must be at least 0, and less than the type's width",
            amounts=lambda dtype: np.arange(width(dtype)).astype(dtype.storage),
        ),
        pairs=pairs,
        faults=(
            *faults,
            formula_fault("amount_one_bit_short", "the amount's highest bit is lost", short_amount),
            formula_fault(
                "bits_rotated", "bits that leave at one end come in at the other", rotated
            ),
            formula_fault(
                "shift_by_zero_moves",
                "an amount of 0 shifts by 1",
                lambda case, values, amounts: compute(case, values, np.maximum(amounts, 1)),
            ),
        ),
    )
