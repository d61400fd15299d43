"""Quantization that makes the sums fill the output's range."""

import math
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.rule import require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.dot_products.reference import Product, sum_factor, sum_scale
from verif.ops.dot_products.values import drawn_ranges, usual_sum
from verif.ops.kit.arithmetic.activation import activation_of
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
_BIAS_SCALE_TOLERANCE = 1e-4
"""Relative. Converters work the scale out before they round the other two to float32."""

ZeroPoints = tuple[int | None, int | None, int | None]
"""For the input, the weights and the output, as steps above the type's minimum."""


def weight_type(dtype: DType) -> DType:
    return QI8 if dtype is QI16 else dtype


def bias_type(dtype: DType) -> DType:
    return dtype if dtype.is_float else I64 if dtype is QI16 else I32


def calibrate(call: Call[Product]) -> Call[Product]:
    if not call.dtype.is_quantized:
        return call
    for spec in (*call.operands[:2], *call.outputs):
        is_moderate = scale_of(spec).min() >= 2**-60 and scale_of(spec).max() <= 2**30
        require(is_moderate, "a scale must lie from 2^-60 to 2^30")
    if given := call.operands[1].quantization:
        axis = call.attributes.channel_axis
        require(given.axis in (None, axis), f"the weights' scales must lie along axis {axis}")
        require(len(set(given.zero_point)) == 1, "the weights must have one zero point")
    if not all(spec.quantization for spec in (*call.operands, *call.outputs)):
        call = with_scales(call)
    NO_ZERO_POINT.require(not has_16_bit_zero_point(*call.operands, *call.outputs))
    for bias in call.operands[2:]:
        scales, wanted = np.ravel(scale_of(bias)), sum_scale(call)
        fits = len(scales) == len(wanted) and np.allclose(scales, wanted, _BIAS_SCALE_TOLERANCE, 0)
        rule = "the bias must have the input's scale times the weights', and no zero point"
        require(fits and not zero_point_of(bias).any(), rule)
    # A channel of nearly zero weights has a tiny factor, which 32-bit sums may take for zero.
    least = 0 if call.dtype is QI16 else 2**-32
    require_factors(np.maximum(sum_factor(call), least), below=2**7)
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
    reach = usual_sum(call, drawn_ranges(data, weights, call.data))

    top = _size_of(output) if given_output.quantization else zoom * _OUTPUT_RANGE[1]
    if factor:
        data, output = _with_scales(data, [0.25]), _with_scales(output, [0.0625])
        weights = _with_scales(weights, [factor / 4] * (channels if per_channel else 1), axis)
    elif not given_weights.quantization:
        scale = top / reach / float(scale_of(data))
        if not per_channel:  # LiteRT's releases differ on rounding the product of these to float32.
            data = or_else(given_data, _with_scales(data, [_short(float(scale_of(data)))]))
            scale = _short(scale)
        scales = scale * np.resize(_CHANNEL_SCALES, channels if per_channel else 1)
        weights = _with_scales(weights, scales.tolist(), axis)
    elif not given_data.quantization:
        data = _with_scales(data, [top / reach / float(scale_of(weights).max())])
    else:
        largest = reach * float(scale_of(data) * scale_of(weights).max())
        if largest < top or activation_of(call) in ("none", "relu"):
            output = or_else(given_output, spanning(dtype, (), -0.84 * largest, largest))
    products = np.ravel(scale_of(data) * scale_of(weights)).tolist()
    bias = [or_else(spec, _with_scales(quantized(spec.dtype, (), 1), products, 0)) for spec in bias]
    return call.but(operands=(data, weights, *bias), outputs=(output,))


def _size_of(spec: TensorSpec) -> float:
    return max(map(abs, real_range(spec)))


def _short(scale: float) -> float:
    """With 12 bits, so that the product of two is exact in float32."""
    fraction, exponent = math.frexp(scale)
    return math.ldexp(int(fraction * 2**12) | 1, exponent - 12)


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
