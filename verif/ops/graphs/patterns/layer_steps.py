"""The steps of a chain that have weights: convolutions and products of matrices."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, get_args

from verif.core.tensor import Shape
from verif.ops.graphs.builder import Tensor
from verif.ops.graphs.patterns.flow import FUSED, Flow, Step
from verif.ops.graphs.patterns.layers import filter_shape, weights
from verif.ops.graphs.patterns.table import Options
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.types import QI8

Origin = Literal["constant", "input", "tied", "signed", "dequantized"]
_LEAST_CHANNELS = 5
_REACH = 11.0
"""Of a quantized layer's results: about that of a float one's, and well past relu6's limit."""
_FAR_FROM_ZERO = (30.0, 40.0)
_STRIDE = 2


def _layer(
    flow: Flow,
    op: str,
    x: Tensor,
    shape: Shape,
    channels: int,
    *,
    bias: Literal["constant", "input", "large"] | None = "constant",
    origin: Origin = "constant",
    gain: float = 1.0,
    **attributes: Any,
) -> Tensor:
    """`shape` is that of the weights, and `origin` says where they come from."""
    graph, terms = flow.graph, math.prod(shape) // channels
    filters, *biases = weights(graph, op, shape, terms, channels if bias else None, gain)
    if bias == "input":
        biases = [_at_run_time(each) for each in biases]
    elif bias == "large":
        biases = [graph.constant((channels,), _FAR_FROM_ZERO)]
    if origin == "input":
        filters = _at_run_time(filters)
    elif origin == "tied":
        filters = flow.weights[0]
    elif origin == "signed":
        filters = graph.constant(shape, dtype=QI8)
    elif origin == "dequantized":
        assert filters.ends
        stored = quantized(QI8, shape, filters.ends[1] / QI8.highest)
        filters = graph("dequantize", graph.constant(stored, filters.ends))
    flow.weights = (filters, *biases)
    return graph(op, x, *flow.weights, about=(-gain * _REACH, gain * _REACH), **attributes)


def _at_run_time(operand: Tensor) -> Tensor:
    return replace(operand, spec=replace(operand.spec, constant=False))


def _output_channels(flow: Flow, x: Tensor, multiplier: float) -> int:
    """As many as a small image has rows and columns, so that a fold along any axis would fit."""
    if multiplier == 1:
        return max(flow.channels(x), _LEAST_CHANNELS)
    return int(flow.channels(x) * multiplier)


def _window(
    flow: Flow, x: Tensor, kernel: int, padding: str | None, stride: int, dilation: int
) -> Options:
    """By default the lengths are kept: by `same`, or in NCHW by the pads that exporters write."""
    rank = len(x.shape) - 2
    padding = padding or ("explicit" if flow.layout else "same")
    return {
        "kernel": (kernel,) * rank,
        "strides": (stride,) * rank,
        "dilations": (dilation,) * rank,
        "padding": padding,
        "pads": (kernel // 2 * dilation,) * 2 * rank if padding == "explicit" else None,
    }


def _conv(
    flow: Flow,
    x: Tensor,
    *,
    kernel: int = 3,
    padding: str | None = None,
    stride: int = 1,
    dilation: int = 1,
    multiplier: float = 1,
    groups: int | None = None,
    is_depthwise: bool = False,
    **options: Any,
) -> Tensor:
    channels = _output_channels(flow, x, multiplier)
    options |= _window(flow, x, kernel, padding, stride, dilation)
    if is_depthwise:
        groups, channels = flow.channels(x), int(flow.channels(x) * multiplier)
    if is_depthwise and not flow.layout:
        shape: Shape = (1, kernel, kernel, channels)
        options["depth_multiplier"] = int(multiplier)
        return _layer(flow, "depthwise_conv2d", x, shape, channels, **options)
    shape = filter_shape(x, channels, kernel, groups or 1, flow.layout)
    op = f"conv{len(x.shape) - 2}d"
    return _layer(flow, op, x, shape, channels, groups=groups, layout=flow.layout, **options)


def _transposed_conv(
    flow: Flow, x: Tensor, *, multiplier: float = 1, groups: int | None = None, **options: Any
) -> Tensor:
    """It doubles each length."""
    channels, kernel = _output_channels(flow, x, multiplier), 3
    options |= _window(flow, x, kernel, None, _STRIDE, 1)
    options["output_size"] = tuple(_STRIDE * x.shape[axis] for axis in flow.spatial_axes(x))
    shape = filter_shape(x, channels, kernel, groups or 1, flow.layout)
    if flow.layout:
        shape = (flow.channels(x), channels // (groups or 1), *shape[2:])
    op = f"transpose_conv{len(x.shape) - 2}d"
    return _layer(flow, op, x, shape, channels, groups=groups, layout=flow.layout, **options)


def _linear(flow: Flow, x: Tensor, **options: Any) -> Tensor:
    units = x.shape[-2] if x.shape[-2] > 1 else _LEAST_CHANNELS
    return _layer(flow, "dynamic_linear", x, (units, x.shape[-1]), units, **options)


def _matmul(flow: Flow, x: Tensor, *, is_batched: bool = False, **options: Any) -> Tensor:
    """The result is square, so that a constant would fit either axis."""
    rows, depth = x.shape[-2:][:: -1 if options.get("transpose_a") else 1]
    shape = (rows, depth) if options.get("transpose_b") else (depth, rows)
    batch = x.shape[:-2] if is_batched else ()
    return _layer(
        flow, "matmul", x, (*batch, *shape), math.prod(batch) * rows, bias=None, **options
    )


def _left_matmul(flow: Flow, x: Tensor) -> Tensor:
    """The constant is the first factor, so the channels are the result's rows."""
    rows, columns = x.shape[-2:]
    (left,) = weights(flow.graph, "matmul", (columns, rows), rows, None)
    return flow.graph("matmul", left, x)


def _gemm(flow: Flow, x: Tensor, **options: Any) -> Tensor:
    rows, depth = x.shape[:: -1 if options.get("trans_a") else 1]
    shape = (rows, depth) if options.get("trans_b") else (depth, rows)
    return _layer(flow, "gemm", x, shape, rows, **options)


_LAYER: Mapping[str, Options] = {
    **FUSED,
    "unbiased": {"bias": None},
    "small": {"gain": 0.3},  # For a curve that flattens early.
    "input_bias": {"bias": "input"},
    "positive": {"bias": "large"},
    **{name: {"origin": name} for name in get_args(Origin)},
    "qlinear": {"qlinear": True},
}
_CONV: Mapping[str, Options] = {
    **_LAYER,
    "valid": {"padding": "valid"},
    "same": {"padding": "same"},
    "strided": {"stride": _STRIDE},
    "dilated": {"dilation": 2},
    "grouped": {"groups": 2},
    "doubling": {"multiplier": 2},
    "halving": {"multiplier": 0.5},
}
_MATMUL: Mapping[str, Options] = {
    **_LAYER,
    "batched": {"is_batched": True},
    "ta": {"transpose_a": True},
    "tb": {"transpose_b": True},
}
_GEMM: Mapping[str, Options] = {
    **_LAYER,
    "scaled": {"alpha": 0.75, "beta": -1.5},
    "ta": {"trans_a": True},
    "tb": {"trans_b": True},
}
LAYER_STEPS = {
    "conv": Step(_conv, _CONV),
    "pointwise": Step(partial(_conv, kernel=1), _CONV),
    "depthwise": Step(partial(_conv, is_depthwise=True), _CONV),
    "deconv": Step(_transposed_conv, _CONV),
    "linear": Step(_linear, _LAYER),
    "matmul": Step(_matmul, _MATMUL),
    "left_matmul": Step(_left_matmul),
    "gemm": Step(_gemm, _GEMM),
}
