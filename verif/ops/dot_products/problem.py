"""From shapes and attributes to a case of some type, with scales that fill the output's range."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from verif.core.case import RUNTIME_PARAMETERS, Case, case_id
from verif.core.dtypes import DType
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.dot_products.operands import drawn_ranges
from verif.ops.kit.arithmetic.quantization import quantized, scale_of, spanning
from verif.ops.kit.types import I32, I64, QI8, QI16, QU8

# Their exponents differ, so that each channel needs its own shift as well as its own multiplier.
_CHANNEL_SCALES = (1.0, 0.61, 0.83, 0.23, 1.37, 0.47, 0.71)
_OUTPUT_RANGE = (-6.1, 7.3)
"""Wide enough to hold both limits of relu6."""
_SPREAD = 2.2
"""The standard deviations of a sum that fit in the output."""


@dataclass(frozen=True)
class Problem:
    op: str
    input: Shape
    weights: Shape
    output: Shape
    terms: float
    """How many products of an average sum are not with padding."""
    words: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    channel_axis: int | None = 0
    """The weights' axis of output channels; None if they are a second input, with no bias."""
    bias: bool = True
    activation: str = "none"
    per_channel: bool = True
    fed: bool = False
    """Whether the weights and the bias are run-time inputs."""
    dynamic: bool = False
    """Whether the models leave the input's first length unknown."""


class Values(NamedTuple):
    """What a case holds, beyond its shapes."""

    word: str = ""
    data: str = "distinct"
    zero_points: tuple[int | None, int | None, int | None] = (None, None, None)
    """For the input, the weights and the output, as steps above the type's minimum."""
    factor: float | None = None
    """From a sum to the output in every channel, in place of one that fills the output's range."""


USUAL = Values()


def case_of(problem: Problem, dtype: DType, tag: str, values: Values = USUAL) -> Case:
    is_layer = problem.channel_axis is not None
    has_bias = is_layer and problem.bias
    has_channels = is_layer and problem.output[-1] > 1 and dtype in (QI8, QI16)
    per_channel = has_channels and problem.per_channel
    specs = [TensorSpec(dtype, problem.input), TensorSpec(dtype, problem.weights)]
    specs += [TensorSpec(dtype, problem.output[-1:]), TensorSpec(dtype, problem.output)]
    if dtype.is_quantized:
        specs = _quantized(problem, dtype, values, per_channel)
    data, weights, bias, output = specs
    dynamic = (0,) if problem.dynamic else ()
    parameters = (weights, bias) if has_bias else (weights,)
    words = (
        *problem.words,
        "bias" * has_bias,
        problem.activation * (problem.activation != "none"),
        "perchannel" * per_channel,
        ("fed" if is_layer else "") if problem.fed else ("" if is_layer else "constant"),
        "dynamic" * problem.dynamic,
        values.word,
    )
    return Case(
        case_id(problem.op, problem.input, dtype, *words),
        problem.op,
        dtype,
        (
            replace(data, dynamic=dynamic),
            *(replace(spec, constant=not problem.fed) for spec in parameters),
        ),
        (replace(output, dynamic=dynamic),),
        {**problem.attributes, **({"activation": problem.activation} if is_layer else {})},
        (tag, RUNTIME_PARAMETERS) if is_layer and problem.fed else (tag,),
        values.data,
    )


def _quantized(
    problem: Problem, dtype: DType, values: Values, per_channel: bool
) -> list[TensorSpec]:
    """The input, the weights, the bias and the output."""
    zoom = 0.25 if problem.activation == "relu_n1_to_1" else 1.0
    if problem.channel_axis is None:
        weights = spanning(dtype, problem.weights, -1, 1.06)
    else:  # TFLite's signed weights are symmetric.
        weights = quantized(*((QU8, (), 1, 124) if dtype is QU8 else (QI8, (), 1)))
    usual = (
        spanning(dtype, problem.input, -3.3, 4.7),
        weights.reshaped(problem.weights),
        spanning(dtype, problem.output, *(zoom * end for end in _OUTPUT_RANGE)),
    )
    data, weights, output = map(_with_zero_point, usual, values.zero_points)

    if values.factor:
        data, output = _with_scales(data, [0.25]), _with_scales(output, [0.0625])
        scale = values.factor / 4
    else:
        reach = _reach(problem.terms, *drawn_ranges(data, weights, values.data))
        scale = zoom * _OUTPUT_RANGE[1] / reach / float(scale_of(data))
        if not per_channel:  # LiteRT's releases differ on rounding the product of these to float32.
            data, scale = _with_scales(data, [_short(float(scale_of(data)))]), _short(scale)
    ratios = (1.0,) if values.factor else _CHANNEL_SCALES
    scales = scale * np.resize(ratios, problem.output[-1] if per_channel else 1)
    weights = _with_scales(weights, scales.tolist(), problem.channel_axis)
    bias = quantized(I64 if dtype is QI16 else I32, problem.output[-1:], 1)
    bias = _with_scales(bias, np.ravel(scale_of(data) * scale_of(weights)).tolist(), 0)
    return [data, weights, bias, output]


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
