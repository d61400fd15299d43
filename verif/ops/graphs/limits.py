"""Between stored answers and the real limits that a graph carries from node to node."""

from dataclasses import replace

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, Interval, between
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import on_stored_scale, scale_of, zero_point_of
from verif.ops.kit.arithmetic.response import hull
from verif.ops.kit.arithmetic.steps import load, store

OFF_GRID = 2.0**-10
"""In steps. A result this near to a stored value is not rounded to the next one."""


def exactly(spec: TensorSpec, stored: Array) -> Interval:
    real = load(spec, stored)
    return Interval(real, real)


def limits_of(spec: TensorSpec, expected: Expected) -> Interval:
    """A point if only one value is accepted everywhere."""
    content = expected.values.tobytes()
    if all(end.tobytes() == content for interval in expected.intervals for end in interval):
        return exactly(spec, expected.values)
    return hull([Interval(load(spec, low), load(spec, high)) for low, high in expected.intervals])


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


def within_type(spec: TensorSpec, limits: Interval) -> Interval:
    """A quantized tensor saturates, even where its rounding is fused away."""
    if not spec.dtype.is_quantized:
        return limits
    ends = (spec.dtype.lowest, spec.dtype.highest)
    lowest, highest = ((end - zero_point_of(spec)) * scale_of(spec) for end in ends)
    return Interval(*(np.asarray(np.clip(end, lowest, highest)) for end in limits))


def unrounded(dtype: DType, limits: Interval) -> Interval:
    """With what a fused kernel may hold of a float that it never stores. A zero stays zero."""
    below, above = (np.where(end == 0, 0.0, dtype.spacing(end)) for end in limits)
    return widened(limits, below, above)


def in_float32(case: Case) -> Case:
    """The same call on the real numbers that its quantized tensors stand for."""

    def real(spec: TensorSpec) -> TensorSpec:
        return replace(spec, dtype=DType.F32, quantization=None) if spec.quantization else spec

    operands, outputs = tuple(map(real, case.operands)), tuple(map(real, case.outputs))
    return case.but(dtype=DType.F32, operands=operands, outputs=outputs)
