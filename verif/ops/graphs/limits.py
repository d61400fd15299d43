"""Between stored answers and the real limits that a graph carries from node to node."""

from dataclasses import replace

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, Interval, between
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.ops.graphs.memo import content
from verif.ops.kit.arithmetic.quantization import on_stored_scale, scale_of, zero_point_of
from verif.ops.kit.arithmetic.response import hull
from verif.ops.kit.arithmetic.steps import either, load, store

OFF_GRID = 2.0**-10
"""In steps. A result this near to a stored value is not rounded to the next one."""


def exactly(spec: TensorSpec, stored: Array) -> Interval:
    real = load(spec, stored)
    return Interval(real, real)


def limits_of(spec: TensorSpec, expected: Expected) -> Interval:
    """A point if only one number is accepted everywhere, even if that is a zero of either sign."""
    if _is_single(expected):
        return exactly(spec, expected.values)
    ends = hull([Interval(load(spec, low), load(spec, high)) for low, high in expected.intervals])
    return exactly(spec, expected.values) if np.array_equal(*ends) else ends


def _ends(expected: Expected) -> list[Array]:
    return [end for interval in expected.accepted for end in interval]


def _is_single(expected: Expected) -> bool:
    return len(set(content([expected.values, *_ends(expected)]))) == 1


def with_other_zeros(spec: TensorSpec, expected: Expected) -> Array:
    """The values, with each zero that may have either sign turned. The same array if none may."""
    if not spec.dtype.is_float or _is_single(expected):
        return expected.values
    real, *ends = map(spec.dtype.to_real, (expected.values, *_ends(expected)))
    is_open = (real == 0) & np.any([np.signbit(end) != np.signbit(real) for end in ends], axis=0)
    turned = np.where(is_open, spec.dtype.from_real(-real), expected.values)
    return turned if is_open.any() else expected.values


def either_if_different(expected: Expected, other: Expected) -> Expected:
    return (
        expected if content(_ends(expected)) == content(_ends(other)) else either(expected, other)
    )


def accepting(spec: TensorSpec, values: Array, limits: Interval) -> Expected:
    """Whatever a number within the limits rounds to."""
    if spec.quantization and not spec.dtype.is_float:
        low, high = (on_stored_scale(spec, end) for end in limits)
        # Float32 rounds the scale's reciprocal, the product, and the sum with the zero point.
        error = 3 * FLOAT32_ROUNDING * (np.maximum(abs(low), abs(high)) + abs(zero_point_of(spec)))
        return Expected(values, between(low, low - error, high + error, spec.dtype).intervals)
    if spec.dtype.is_float:
        low, high = (end / scale_of(spec) for end in limits)
        return Expected(values, between(low, low, high, spec.dtype).intervals)
    return Expected(values, (Interval(*(store(spec, end) for end in limits)),))


def rounded_either_way(spec: TensorSpec, limits: Interval) -> Interval:
    """The quantized values next below and next above. Anything unrounded lies between them."""
    low, high = (on_stored_scale(spec, end) for end in limits)
    ends = np.floor(low + OFF_GRID), np.ceil(high - OFF_GRID)
    return Interval(*(load(spec, spec.dtype.from_real(end)) for end in ends))


def widened(limits: Interval, below: Array | float, above: Array | float) -> Interval:
    return Interval(np.asarray(limits.lower - below), np.asarray(limits.upper + above))


def in_8_bits(limits: Interval) -> Interval:
    """After a kernel has quantized the tensor as it runs, with any scale that holds all of it."""
    half_step = max(np.max(abs(end), initial=0) for end in limits) / (2 * DType.QI8.highest)
    return widened(limits, half_step, half_step)


def within_type(spec: TensorSpec, limits: Interval, steps_above: int = 0) -> Interval:
    """A quantized tensor saturates, even where its rounding is fused away."""
    if not spec.dtype.is_quantized:
        return limits
    ends = (spec.dtype.lowest, spec.dtype.highest + steps_above)
    lowest, highest = ((end - zero_point_of(spec)) * scale_of(spec) for end in ends)
    return Interval(*(np.asarray(np.clip(end, lowest, highest)) for end in limits))


def unrounded(spec: TensorSpec, values: Array, limits: Interval) -> Interval:
    """With what a fused kernel may hold of a float that it never stores.

    A zero stays zero, except that in f16 it may be a number of its sign that underflowed.
    """
    dtype = spec.dtype
    below, above = (np.where(end == 0, 0.0, dtype.spacing(end)) for end in limits)
    if dtype is DType.F16:
        is_negative = np.signbit(values)
        below = np.where(is_negative, dtype.spacing(limits.lower), below)
        above = np.where(is_negative, above, dtype.spacing(limits.upper))
    return widened(limits, below, above)


def in_float32(case: Case) -> Case:
    """The same call on the real numbers that its quantized tensors stand for."""

    def real(spec: TensorSpec) -> TensorSpec:
        return replace(spec, dtype=DType.F32, quantization=None) if spec.quantization else spec

    operands, outputs = tuple(map(real, case.operands)), tuple(map(real, case.outputs))
    return case.but(dtype=DType.F32, operands=operands, outputs=outputs)
