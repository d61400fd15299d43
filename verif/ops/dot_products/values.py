"""Operands, and quantization that makes their sums fill the output's range.

Floats lie on one grid, so that a single product of matrices sums them exactly.
Besides `distinct`, `extremes` and `special`, the patterns are:

- `aligned`, `opposed`: large factors, whose products are all positive, or all negative.
- `small`: integers within 3 of the zero point. `halfway`: within 1, and a bias of ±7984.
- `boundaries`: equal weights, and inputs that put each result just past a half step.
- `reduced`: weights of 7 bits. `pairs`: inputs of 250 and 240 in turn, and weights of 120.
- `huge`, `tiny`: a float input at the top of its type's range, or partly subnormal.
- `codes`, `weightcodes`: every code of fp8 in turn, in the input or in the weights, times 1/2.
- `sparse`: a float input that is mostly zero, and no bias, so that most sums have a term or none.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, extremes, special
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.dot_products.mixed_types import bias_types, is_hybrid, weight_types
from verif.ops.dot_products.reference import Product, sum_factor, sum_limit, sum_scale, terms_of
from verif.ops.kit.arithmetic.activation import activation_of, require_limits
from verif.ops.kit.arithmetic.fixed_point import require_factors
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
    has_16_bit_zero_point,
    quantized,
    real_range,
    saturated,
    scale_of,
    spanning,
    zero_point_of,
)
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import FP8, QI4, QI8, QI16, QU8

Range = tuple[int, int]
HALFWAY_SUM, HALFWAY_FACTOR = 7984, 1583594044 / 2**40
"""Their product is 11.4991, which double rounding makes 12."""
BOUNDARY_TERMS, _BOUNDARY_WEIGHT = 16, 119
BOUNDARY_FACTOR = (1 + 6e-6) / (BOUNDARY_TERMS * _BOUNDARY_WEIGHT)
"""Makes a sum a little more than the mean of its inputs. Rounded or cut to 15 or 16 significant
bits, the factor makes it a little less.
"""
_BOUNDARY_MEANS = (84, 120)
"""From 84 on, the distance to the half step is more than double rounding can bridge."""
_NEAR_ZERO = {"small": 3, "halfway": 1}
_SIGNS = {"aligned": 1, "opposed": -1}
_LARGE = 0.6
"""Of its range, the least that a factor of an aligned product has."""
_CODED_OPERAND = {"codes": 0, "weightcodes": 1}
_EXACT_BITS = 50
_REDUCED = 64
_PAIR, _PAIR_WEIGHT = (250, 240), 120
_SPREAD = 2.2
"""The standard deviations of a sum that fit in the output."""
# Their exponents differ, so that each channel needs its own shift as well as its own multiplier.
_CHANNEL_SCALES = (1.0, 0.61, 0.83, 0.23, 1.37, 0.47, 0.71)
_OUTPUT_RANGE = (-6.1, 7.3)
"""Wide enough to hold both limits of relu6."""
_BIAS_SCALE_TOLERANCE = 1e-4
"""Relative. Converters work the scale out before they round the other two to float32."""
ZeroPoints = tuple[int | None, int | None, int | None]
"""For the input, the weights and the output, as steps above the type's minimum."""


def fill(case: Case, stream: Stream) -> Arrays:
    if case.data == "boundaries":
        is_possible = len(case.operands) == 2 and case.operands[0].size
        require(is_possible, "boundaries data needs an input that is not empty, and no bias")
        return _boundaries(case, stream)
    if case.data in _CODED_OPERAND:
        return _codes(case)
    return (_floats if case.dtype.is_float else _integers)(case, stream)


def _drawn_ranges(data: TensorSpec, weights: TensorSpec, pattern: str) -> list[Range]:
    """For quantized operands, the least and the greatest value, less the zero point."""
    if pattern in _NEAR_ZERO:
        return [(-_NEAR_ZERO[pattern], _NEAR_ZERO[pattern])] * 2
    ranges = []
    for spec in (data, weights):
        zero = spec.stored_zero
        is_narrow = spec.dtype is QI8 or (spec.dtype is QI4 and pattern != "extremes")
        is_symmetric = spec is weights and is_narrow and zero == 0
        low, high = int(spec.dtype.lowest) + is_symmetric - zero, int(spec.dtype.highest) - zero
        if pattern == "reduced" and spec is weights:
            low, high = max(low, -_REDUCED - zero), min(high, _REDUCED - zero)
        if pattern in _SIGNS:
            is_negative = spec is weights and _SIGNS[pattern] < 0
            low, high = (low, int(_LARGE * low)) if is_negative else (int(_LARGE * high), high)
        ranges.append((low, high))
    return ranges


def _usual_sum(call: Call[Product], ranges: Sequence[Range]) -> float:
    """How large sums get, when each factor is uniform in its range."""
    mean = math.prod((low + high) / 2 for low, high in ranges)
    square = math.prod((low * low + low * high + high * high) / 3 for low, high in ranges)
    terms = max(call.attributes.real_terms(call), 1)
    return max(1.3 * terms * abs(mean) + _SPREAD * math.sqrt(terms * (square - mean * mean)), 1)


def _narrowed(case: Case, ranges: Sequence[Range]) -> list[Range]:
    """Where given scales would saturate most results, or a sum could overflow."""
    (output,) = case.outputs
    fitting = _size_of(output) / float(scale_of(output))
    excess = _usual_sum(case, ranges) * float(np.median(sum_factor(case))) / fitting
    largest = terms_of(case) * math.prod(max(-low, high) for low, high in ranges)
    divisor = math.sqrt(max(excess if excess > 2 else 1, 2 * largest / sum_limit(case).min()))
    return [(math.floor(low / divisor), math.ceil(high / divisor)) for low, high in ranges]


def _integers(case: Case, stream: Stream) -> Arrays:
    data, weights, *bias = case.operands
    values, ranges = [], _drawn_ranges(data, weights, case.data)
    if case.data == USUAL_DATA and not case.expects_refusal:
        ranges = _narrowed(case, ranges)
    for spec, ends in zip((data, weights), ranges, strict=True):
        if case.data == "extremes":
            values.append(np.maximum(extremes(spec, stream), saturated(spec, np.array(ends[0]))))
        elif case.data == "pairs":
            steps = np.resize(_PAIR if spec is data else _PAIR_WEIGHT, spec.shape)
            values.append(saturated(spec, steps))
        else:
            values.append(saturated(spec, stream.integers(spec.size, *ends).reshape(spec.shape)))
    (output,) = case.outputs
    for spec in bias:
        reach = (output.dtype.highest - output.dtype.lowest) / 8 * scale_of(output) / scale_of(spec)
        reach = np.minimum(reach, sum_limit(case) / 4)
        sizes = HALFWAY_SUM if case.data == "halfway" else reach * stream.uniform(spec.size, 0.1, 1)
        values.append(spec.dtype.from_real(sizes * np.resize((1, -1), spec.size)))
    return values


def _boundaries(case: Case, stream: Stream) -> Arrays:
    """The inputs of each row are half k and half k + 1. Every other row is negated."""
    data, weights = case.operands
    rows = data.shape[0]
    row_length = data.size // rows
    first_half = np.arange(row_length) < row_length // 2
    sizes = stream.integers(rows, *_BOUNDARY_MEANS)[:, None] + first_half
    steps = sizes * np.resize((1, -1), (rows, 1))
    return [
        saturated(data, steps.reshape(data.shape)),
        saturated(weights, np.full(weights.shape, _BOUNDARY_WEIGHT)),
    ]


def _codes(case: Case) -> Arrays:
    values = [spec.dtype.from_real(np.full(spec.shape, 0.5)) for spec in case.operands]
    position = _CODED_OPERAND[case.data]
    values[position] = np.resize(np.arange(256, dtype=np.uint8), values[position].shape)
    return values


def _floats(case: Case, stream: Stream) -> Arrays:
    data, weights, *bias = case.operands
    dtype, terms = case.dtype, max(terms_of(case), 1)
    bits = min(dtype.fraction_bits + 1, (_EXACT_BITS - terms.bit_length()) // 2)

    def draw(spec: TensorSpec, limit: float) -> Array:
        """Multiples of one power of two, up to `limit`."""
        least = int(_LARGE * 2**bits) if case.data in _SIGNS else 1 - 2**bits
        steps = stream.integers(spec.size, least, 2**bits - 1).reshape(spec.shape)
        return np.asarray(steps * (limit / 2**bits))

    # So that sums are as large as relu6's upper limit, however many terms they have.
    data_limit, weight_limit = 4.0, 2.0 ** (1 - (terms // 4).bit_length() // 2)
    if case.data == "huge":
        data_limit, weight_limit = 2.0 ** math.frexp(dtype.highest)[1], 2.0**-6
        weight_limit = max(weight_limit, 64 * dtype.smallest_normal)
    elif case.data == "tiny":
        data_limit, weight_limit = 4 * dtype.smallest_normal, min(2.0**12, dtype.highest)
    elif case.data in _SIGNS:
        weight_limit = _SIGNS[case.data]
    values = [draw(data, data_limit), draw(weights, weight_limit)]
    values[0] = np.clip(values[0], dtype.lowest, dtype.highest)
    values += [draw(spec, 4.0) for spec in bias]

    if case.data == "special":
        planted = dtype.to_real(special(data, stream))
        values[0] = np.where(np.isfinite(planted) & (planted != 0), values[0], planted)
        values[1].flat[::5] = 0
    elif case.data == "sparse":
        values[0].flat[stream.permutation(data.size)[1 + data.size // terms :]] = -0.0
    if case.data != "tiny" and dtype not in FP8:
        values = [np.where((x != 0) & (np.abs(x) < dtype.smallest_normal), 0, x) for x in values]
    if is_hybrid(case):
        values[1] = values[1] / abs(weight_limit) * QI8.highest
    return [spec.dtype.from_real(x) for spec, x in zip(case.operands, values, strict=True)]


def weight_type(dtype: DType) -> DType:
    return weight_types(dtype)[0]


def bias_type(dtype: DType) -> DType:
    return bias_types(dtype)[0]


def calibrate(call: Call[Product]) -> Call[Product]:
    if call.dtype.is_float:
        return _calibrate_floats(call)
    for spec in (*call.operands[:2], *call.outputs):
        is_moderate = scale_of(spec).min() >= 2**-60 and scale_of(spec).max() <= 2**30
        require(is_moderate, "a scale must lie from 2^-60 to 2^30")
    _require_weight_scales(call)
    if not all(spec.quantization for spec in (*call.operands, *call.outputs)):
        call = with_scales(call)
    NO_ZERO_POINT.require(not has_16_bit_zero_point(*call.operands, *call.outputs))
    for bias in call.operands[2:]:
        scales, wanted = np.ravel(scale_of(bias)), sum_scale(call)
        fits = len(scales) == len(wanted) and np.allclose(scales, wanted, _BIAS_SCALE_TOLERANCE, 0)
        rule = "the bias must have the input's scale times the weights', and no zero point"
        require(fits and not zero_point_of(bias).any(), rule)
    require_limits(call)
    # A channel of nearly zero weights has a tiny factor, which 32-bit sums may take for zero.
    least = 0 if call.dtype is QI16 else 2**-32
    require_factors(np.maximum(sum_factor(call), least), below=2**7)
    return call


def _require_weight_scales(call: Call[Product]) -> None:
    if given := call.operands[1].quantization:
        axis = call.attributes.scale_axis(call)
        require(given.axis in (None, axis), f"the weights' scales must lie along axis {axis}")
        is_allowed = given.axis is None or call.attributes.has_channel_scales
        require(is_allowed, "these weights must have one scale")
        require(len(set(given.zero_point)) == 1, "the weights must have one zero point")


def _calibrate_floats(call: Call[Product]) -> Call[Product]:
    plain = (spec for spec in call.operands if spec.dtype.is_float)
    require(not any(spec.quantization for spec in plain), "a float has no quantization")
    if not is_hybrid(call):
        return call
    _require_weight_scales(call)
    scales = scale_of(call.operands[1])
    is_moderate = scales.min() >= 2**-30 and scales.max() <= 2**30
    require(is_moderate, "a scale must lie from 2^-30 to 2^30")
    return call if call.operands[1].quantization else with_hybrid_scales(call)


def with_hybrid_scales(call: Call[Product], per_channel: bool = True) -> Call[Product]:
    count = call.outputs[0].shape[-1] if per_channel and call.attributes.has_channel_scales else 1
    scales = np.resize(_CHANNEL_SCALES, count) / (50 * math.sqrt(terms_of(call)))
    weights = _with_scales(quantized(QI8, (), 1), scales.tolist(), call.attributes.channel_axis)
    return call.with_operand(1, quantization=weights.quantization)


def with_scales(
    call: Call[Product],
    per_channel: bool = True,
    zero_points: ZeroPoints = (None, None, None),
    factor: float | None = None,
) -> Call[Product]:
    """Chooses what the call leaves open. `factor` is from a sum to the output, in every channel."""
    (given_data, given_weights, *bias), (given_output,) = call.operands, call.outputs
    dtype, axis, channels = call.dtype, call.attributes.channel_axis, given_output.shape[-1]
    is_unsigned = given_weights.dtype is QU8
    per_channel &= axis is not None and call.attributes.has_channel_scales
    per_channel &= channels > 1 and not is_unsigned
    zoom = 0.25 if activation_of(call) == "relu_n1_to_1" else 1.0
    if axis is None and given_weights.dtype is dtype:
        usual_weights = spanning(dtype, (), -1, 1.06)
    else:  # TFLite's signed weights are symmetric.
        usual_weights = quantized(given_weights.dtype, (), 1, 124 if is_unsigned else 0)
    usual = (
        spanning(dtype, (), -3.3, 4.7),
        usual_weights,
        spanning(dtype, (), *(zoom * end for end in _OUTPUT_RANGE)),
    )
    given = given_data, given_weights, given_output
    data, weights, output = map(or_else, given, map(_with_zero_point, usual, zero_points))
    reach = _usual_sum(call, _drawn_ranges(data, weights, call.data))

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
