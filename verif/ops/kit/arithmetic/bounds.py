"""TOSA's accuracy rules, as distances from the exact value (see docs/accuracy.md)."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import FLOAT32_ROUNDING, Expected, between
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.slabs import in_slabs

Accuracy = Callable[..., ArrayLike]
"""From the case, the exact result and the operands' real values to the distance allowed."""


def precision(case: Case) -> DType:
    """The float type whose rule applies. Quantized cases may be computed in float32."""
    output = case.outputs[0].dtype
    return output if output.is_float else DType.F32


def epsilon(dtype: DType) -> float:
    return 2.0**-dtype.fraction_bits


def finite_sizes(values: Array) -> Array:
    """Magnitudes. An infinity or a NaN carries no error."""
    return np.where(np.isfinite(values), np.abs(values), 0.0)


def relative(dtype: DType, exact: Array, count: Array | float) -> Array:
    """`count` epsilons of the result, whose size counts as at least the smallest normal number."""
    return np.asarray(count * epsilon(dtype) * np.maximum(np.abs(exact), dtype.smallest_normal))


def ulps(count: float) -> Accuracy:
    def accuracy(case: Case, exact: Array, *operands: Array) -> Array:
        return np.where(exact == 0, 0.0, count * precision(case).spacing(exact))

    return accuracy


def no_error(case: Case, exact: Array, *operands: Array) -> float:
    return 0.0


def dot_product(case: Case, magnitude: Array, terms: int, accumulator: DType = DType.F32) -> Array:
    """For a sum of `terms` products, accumulated in that type, and a bias.

    `magnitude` is the same sum over absolute values.
    """
    dtype = precision(case)
    spare_bits = accumulator.fraction_bits - dtype.fraction_bits
    roundings = math.ceil(terms / 2 ** (spare_bits / 2)) + 1
    unit = np.maximum(magnitude * 2.0 ** (-1 - dtype.fraction_bits), dtype.smallest_normal)
    return np.where(magnitude == 0, 0.0, 2 * roundings * unit)


def with_rounded_inputs(compute: Callable[..., Array], accuracy: Accuracy) -> Accuracy:
    """For an elementwise function: dequantizing in float32 moves each input by a rounding."""

    def widened(case: Case, exact: Array, *operands: Array) -> ArrayLike:
        distance = accuracy(case, exact, *operands)
        for index, spec in enumerate(case.operands):
            if spec.dtype.is_quantized:
                moved = list(operands)
                moved[index] = operands[index] * (1 + FLOAT32_ROUNDING)
                shift = np.abs(compute(case, *moved) - exact)
                distance = distance + np.where(np.isfinite(shift), shift, 0.0)
        return distance

    return widened


def from_float32(accuracy: Accuracy) -> Accuracy:
    """An f16 or bf16 result is the float32 one, rounded once."""

    def narrowed(case: Case, exact: Array, *operands: Array) -> ArrayLike:
        dtype = case.outputs[0].dtype
        if dtype not in (DType.F16, DType.BF16):
            return accuracy(case, exact, *operands)
        widened = replace(case, outputs=(TensorSpec(DType.F32, exact.shape),))
        distance = np.asarray(accuracy(widened, exact, *operands))
        return np.asarray(distance + dtype.spacing(np.abs(exact) + distance) / 2)

    return narrowed


def no_further_than(distance: ArrayLike, exact: Array, dtype: DType) -> Expected:
    """Accept the floats within `distance` of `exact`, and the nearest one in any case."""
    return in_slabs(partial(_no_further_than, dtype), distance, exact)


def _no_further_than(dtype: DType, distance: Array, exact: Array) -> Expected:
    margin = np.where(np.isfinite(exact), distance, 0.0)
    low, high = exact - margin, exact + margin
    low_step, high_step = dtype.spacing(low), dtype.spacing(high)
    low = np.where(low < dtype.lowest, -np.inf, np.ceil(low / low_step) * low_step)
    high = np.where(high > dtype.highest, np.inf, np.floor(high / high_step) * high_step)
    return between(exact, np.minimum(low, exact), np.maximum(high, exact), dtype)
