"""ceil and floor."""

from collections.abc import Mapping

import numpy as np

from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32
from verif.ops.unary import faults
from verif.ops.unary.accuracy import with_signed_zeros
from verif.ops.unary.family import float_nodes, unary
from verif.ops.unary.faults import EXACT_RESULT, F32_ONLY, computing, in_f32
from verif.ops.unary.negate import zero_sign_lost

_POWERS_OF_TWO = [2**bits for bits in (9, 10, 11, 15, 22, 23, 24, 31, 32, 63)]


def _rounding(
    name: str, function: np.ufunc, outward: int, versions: Mapping[DType, int]
) -> Operator:
    """`outward` is the direction in which the function moves a fraction."""

    def by_half(x: Array) -> Array:
        return np.asarray(np.rint((x + outward / 2).astype(np.float32)), np.float64)

    def by_adding(x: Array) -> Array:
        nearest = (x.astype(np.float32) + np.float32(2**23) - np.float32(2**23)).astype(np.float64)
        return np.asarray(np.copysign(nearest + outward * (outward * (x - nearest) > 0), x))

    own = (
        computing("truncated", "fractions are dropped toward zero", np.trunc),
        computing("rounded_to_nearest", "the nearest whole number is taken", np.rint),
        computing(
            "by_rounding_past_half", "a half is added or taken, then rounded to even", by_half
        ),
        computing(
            "whole_numbers_moved",
            "a whole number is moved on like a fraction",
            lambda x: np.where(outward * x > 0, np.trunc(x) + outward, function(x)),
        ),
        computing(
            "tiny_fraction_lost",
            "the input goes through fixed point with 12 fraction bits",
            lambda x: function(np.trunc(x * 2**12) / 2**12),
        ),
        in_f32("by_adding_2_to_23", "2^23 is added and taken, whatever the input", by_adding),
        faults.clamped_input(function, 2**15),
        faults.wrapped_input(function, 2**31, F32_ONLY),
        zero_sign_lost(function),
    )
    return unary(
        name,
        function,
        float_nodes(name.capitalize(), versions),
        hard_points=(0.5, 1.5, 2.5, 3, *_POWERS_OF_TWO),
        refine=with_signed_zeros,
        response=RISING,
        faults=own,
        exemptions=[EXACT_RESULT],
    )


CEIL = _rounding("ceil", np.ceil, 1, {F32: 1})
FLOOR = _rounding("floor", np.floor, -1, {F32: 1, F16: 1, BF16: 1})
