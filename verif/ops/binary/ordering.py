"""Faults of a comparator, for the operators that compare their operands or choose between them."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_kernels
from verif.ops.binary.faults import formula_fault
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.types import SIGNED

_SIGNED = only_kernels(SIGNED, "it is a fault of signed integers")
ORDER_ONLY = "signed_compared_as_unsigned difference_wraps"


def float_bits(case: Case, real: Array) -> Array:
    stored = case.dtype.from_real(real)
    return stored.view(f"<i{stored.itemsize}")


def ordering_faults(decide: Callable[[Array, Array, Array, Array], Array]) -> list[Fault]:
    """`decide` takes the two numbers that the comparator sees, and then the operands."""

    def seeing(key: Callable[[Case, Array], Array]) -> Callable[..., Array]:
        return lambda case, left, right: decide(key(case, left), key(case, right), left, right)

    def by_difference(case: Case, left: Array, right: Array) -> Array:
        return decide((left - right).astype(case.dtype.storage), np.asarray(0), left, right)

    return [
        formula_fault(
            "negative_floats_reversed",
            "floats are compared as signed integers",
            seeing(float_bits),
            FLOAT_TYPES,
        ),
        formula_fault(
            "lowest_bit_not_compared",
            "the last bit of a float's fraction is not compared",
            seeing(_without_last_bit),
            FLOAT_TYPES,
        ),
        formula_fault(
            "signed_compared_as_unsigned",
            "signed integers are compared as unsigned",
            seeing(lambda case, real: real.astype(np.uint64)),
            _SIGNED,
        ),
        formula_fault(
            "difference_wraps",
            "the order is read from the sign of a difference, which overflows",
            by_difference,
            _SIGNED,
        ),
    ]


def _without_last_bit(case: Case, real: Array) -> Array:
    return np.asarray(float_bits(case, real) & -2).view(case.dtype.storage)
