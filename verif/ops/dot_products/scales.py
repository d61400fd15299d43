"""Quantization that makes the sums fill the output's range."""

import math
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.dot_products.reference import Product, sum_scale
from verif.ops.dot_products.values import drawn_ranges
from verif.ops.kit.arithmetic.activation import (
    activation_of,
)
from verif.ops.kit.arithmetic.fixed_point import require_factors
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
    has_16_bit_zero_point,
    quantized,
    real_range,
    scale_of,
    spanning,
    zero_point_of,
)
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import I32, I64, QI8, QI16, QU8

# Their exponents differ, so that each channel needs its own shift as well as its own multiplier.
_CHANNEL_SCALES = (1.0, 0.61, 0.83, 0.23, 1.37, 0.47, 0.71)
_OUTPUT_RANGE = (-6.1, 7.3)
"""Wide enough to hold both limits of relu6."""
_SPREAD = 2.2
"""The standard deviations of a sum that fit in the output."""


ZeroPoints = tuple[int | None, int | None, int | None]
"""For the input, the weights and the output, as steps above the type's minimum."""


def weight_type(dtype: DType) -> DType:
    return QI8 if dtype is QI16 else dtype


def bias_type(dtype: DType) -> DType:
    return dtype if dtype.is_float else I64 if dtype is QI16 else I32


def calibrate(call: Call[Product]) -> Call[Product]:
    if not call.dtype.is_quantized:
        return call
    if not all(spec.quantization for spec in (*call.operands, *call.outputs)):
        call = with_scales(call)
    (data, weights, *bias), (output,) = call.operands, call.outputs
    NO_ZERO_POINT.require(not has_16_bit_zero_point(data, weights, output))
    axis = call.attributes.channel_axis
    if axis is not None and weights.dtype is QI8:
        require(not zero_point_of(weights).any(), "signed weights must have no zero point")
    if weights.quantization and weights.quantization.axis is not None:
        is_possible = weights.dtype is QI8 and weights.quantization.axis == axis
        require(is_possible, f"only qi8 weights may have several scales, along their axis {axis}")
    for spec in bias:
        scales = np.ravel(scale_of(spec))
        fits = len(scales) == len(sum_scale(call)) and np.allclose(scales, sum_scale(call), 1e-6, 0)
        rule = "the bias must have the input's scale times the weights', and no zero point"
        require(fits and not zero_point_of(spec).any(), rule)
    require_factors(sum_scale(call) / scale_of(output), below=2**13)
    return call


def with_scales(
    call: Call[Product],
    per_channel: bool = True,
    zero_points: ZeroPoints = (None, None, None),
    factor: float | None = None,
) -> Call[Product]:
    """Chooses what the call leaves open. `factor` is from a sum to the output, in every channel."""
    (given_data, given_weights, *bias), (given_output,) = call.operands, call.outputs
    dtype, axis, channels = call.dtype, call.attributes.channel_axis, given_output.shape[-1]
    per_channel = per_channel and axis is not None and channels > 1 and dtype is not QU8
    zoom = 0.25 if activation_of(call) == "relu_n1_to_1" else 1.0
    if axis is None:
        usual_weights = spanning(dtype, (), -1, 1.06)
    else:  # TFLite's signed weights are symmetric.
        usual_weights = quantized(given_weights.dtype, (), 1, 124 if dtype is QU8 else 0)
    usual = (
        spanning(dtype, (), -3.3, 4.7),
        usual_weights,
        spanning(dtype, (), *(zoom * end for end in _OUTPUT_RANGE)),
    )
    given = given_data, given_weights, given_output
    data, weights, output = map(or_else, given, map(_with_zero_point, usual, zero_points))
    reach = _reach(call.attributes.real_terms(call), *drawn_ranges(data, weights, call.data))

    if factor:
        data, output = _with_scales(data, [0.25]), _with_scales(output, [0.0625])
        weights = _with_scales(weights, [factor / 4] * (channels if per_channel else 1), axis)
    elif not given_weights.quantization:
        top = _size_of(output) if given_output.quantization else zoom * _OUTPUT_RANGE[1]
        scale = top / reach / float(scale_of(data))
        if not per_channel:  # LiteRT's releases differ on rounding the product of these to float32.
            data = or_else(given_data, _with_scales(data, [_short(float(scale_of(data)))]))
            scale = _short(scale)
        scales = scale * np.resize(_CHANNEL_SCALES, channels if per_channel else 1)
        weights = _with_scales(weights, scales.tolist(), axis)
    elif activation_of(call) in ("none", "relu"):
        top = reach * float(scale_of(data) * scale_of(weights).max())
        output = or_else(given_output, spanning(dtype, (), -0.84 * top, top))
    products = np.ravel(scale_of(data) * scale_of(weights)).tolist()
    bias = [or_else(spec, _with_scales(quantized(spec.dtype, (), 1), products, 0)) for spec in bias]
    return call.but(operands=(data, weights, *bias), outputs=(output,))


def _size_of(spec: TensorSpec) -> float:
    return max(map(abs, real_range(spec)))


def _short(scale: float) -> float:
    """With 12 bits, so that the product of two is exact in float32."""
    fraction, exponent = math.frexp(scale)
    return math.ldexp(int(fraction * 2**12) | 1, exponent - 12)


def _reach(terms: float, data: tuple[int, int], weights: tuple[int, int]) -> float:
    """How large sums get, when each factor is uniform in its range."""
    (data_mean, data_square), (weight_mean, weight_square) = (
        ((low + high) / 2, (low * low + low * high + high * high) / 3)
        for low, high in (data, weights)
    )
    mean = data_mean * weight_mean
    variance = data_square * weight_square - mean * mean
    terms = max(terms, 1)
    return 1.3 * terms * abs(mean) + _SPREAD * math.sqrt(terms * variance)


def _with_zero_point(spec: TensorSpec, above_minimum: int | None) -> TensorSpec:
    if above_minimum is None:
        return spec
    zero_point = int(spec.dtype.lowest) + above_minimum
    return quantized(spec.dtype, spec.shape, float(scale_of(spec)), zero_point)


def _with_scales(spec: TensorSpec, scales: list[float], axis: int | None = None) -> TensorSpec:
    assert spec.quantization is not None
    rounded = tuple(np.array(scales, np.float32).tolist())
    zero_points = spec.quantization.zero_point * len(scales)
    axis = axis if len(scales) > 1 else None
    return replace(spec, quantization=Quantization(rounded, zero_points, axis))
