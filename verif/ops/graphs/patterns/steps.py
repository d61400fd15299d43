"""The steps of a chain that stand before or after a layer, and that compilers fold into it."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from verif.core.dag import Range
from verif.core.tensor import Shape
from verif.ops.graphs.builder import Tensor
from verif.ops.graphs.patterns.flow import FUSED, WIDE, Flow, Step
from verif.ops.graphs.patterns.table import Options
from verif.ops.kit.arithmetic.quantization import real_range
from verif.ops.kit.types import F32

Along = Literal["channels", "fullrank", "rows", "columns", "batch", "each", "scalar", "higher"]
Reshaped = Literal["rows", "flat", "vector", "stacked", "reversed"]
_OFFSETS = (-3.0, 3.0)
_FACTORS = (0.7, 1.8)
_PADS = ((1, 0), (2, 1), (0, 1))
"""For each spatial axis. They differ from axis to axis, and from end to end."""


def _operand_shape(flow: Flow, x: Tensor, along: Along) -> Shape:
    """An operand along one axis has no more axes than it needs, unless it is `fullrank`."""
    rank, channels = len(x.shape), flow.channel_axis(x)
    if along in ("each", "scalar", "higher"):
        return {"each": x.shape, "scalar": (), "higher": (1,) * (rank + 1)}[along]
    if along == "batch":  # It broadcasts a batch of one.
        return (max(x.shape[0], 2), *(1,) * (rank - 1))
    others = [axis for axis in range(rank) if axis != channels]
    rows = others[-2] if rank > 3 else others[-1]  # A matrix's columns are its channels.
    axis = {"rows": rows, "columns": others[-1]}.get(along, channels)
    leading = axis if along == "fullrank" else 0
    return (*(1,) * leading, x.shape[axis], *(1,) * (rank - 1 - axis))


def _binary(
    op: str,
    flow: Flow,
    x: Tensor,
    *,
    ends: Range,
    along: Along = "channels",
    origin: Literal["constant", "input", "signed", "source", "itself"] = "constant",
    is_swapped: bool = False,
    **attributes: Any,
) -> Tensor:
    graph, shape = flow.graph, _operand_shape(flow, x, along)
    if origin == "signed":
        sizes = ends[0] + (ends[1] - ends[0]) * np.arange(np.prod(shape)) / np.prod(shape)
        other = graph.given((sizes * np.resize((-1, 1), sizes.size)).reshape(shape))
    elif origin in ("source", "itself"):
        other = flow.source if origin == "source" else x
    else:
        other = (graph.input if origin == "input" else graph.constant)(shape, ends)
    return graph(op, *((other, x) if is_swapped else (x, other)), **attributes)


def _limit(op: str, flow: Flow, x: Tensor, *, ends: Range, along: Along = "scalar") -> Tensor:
    """max and min, whose operands share their quantization."""
    limit = flow.graph.constant(x.spec.reshaped(_operand_shape(flow, x, along)), ends)
    return flow.graph(op, x, limit)


def _batch_norm(flow: Flow, x: Tensor, *, is_constant: bool = True) -> Tensor:
    """Its epsilon is large enough to be missed."""
    graph, axis = flow.graph, 1 if flow.layout or len(x.shape) < 4 else -1
    shape = (x.shape[axis],)
    dtype = F32 if axis == -1 else None  # As TensorFlow wants them, beside an f16 image too.
    scales = np.resize((1.3, -0.9, 1.7, -1.5, 0.6, 1.1, -2.0), shape)
    scale = graph.given(scales, dtype, is_constant)
    rest = (graph.constant(shape, ends, dtype) for ends in (_OFFSETS, _OFFSETS, (0.4, 2.0)))
    return graph("batch_norm", x, scale, *rest, epsilon=2**-6, channel_axis=axis)


def _plain(op: str, flow: Flow, x: Tensor, **attributes: Any) -> Tensor:
    return flow.graph(op, x, **attributes)


def _pool(op: str, flow: Flow, x: Tensor, *, kernel: int = 2, **attributes: Any) -> Tensor:
    return flow.graph(op, x, kernel=(kernel, kernel), layout=flow.layout, **attributes)


def _global_pool(flow: Flow, x: Tensor) -> Tensor:
    kernel = tuple(x.shape[axis] for axis in flow.spatial_axes(x))
    return flow.graph("avg_pool2d", x, kernel=kernel, layout=flow.layout, is_global=True)


def _mean(flow: Flow, x: Tensor, *, keep_dims: bool = True) -> Tensor:
    return flow.graph("reduce_mean", x, axes=flow.spatial_axes(x), keep_dims=keep_dims)


def _pad(
    op: str,
    flow: Flow,
    x: Tensor,
    *,
    also: Literal["batch", "channels"] | None = None,
    is_cropping: bool = False,
    value: float | Literal["lowest"] | None = None,
    **attributes: Any,
) -> Tensor:
    pads = dict(zip(flow.spatial_axes(x), _PADS, strict=False))
    if is_cropping:
        pads[flow.spatial_axes(x)[0]] = (-1, 1)
    if also:
        pads[0 if also == "batch" else flow.channel_axis(x)] = (1, 0)
    amounts = tuple(pads.get(axis, (0, 0)) for axis in range(len(x.shape)))
    if value is None:
        return flow.graph(op, x, pads=amounts, **attributes)
    if value == "lowest":
        value = real_range(x.spec)[0] if x.spec.quantization else WIDE[0]
    scalar = flow.graph.constant(x.spec.reshaped(()), (value, value))
    return flow.graph(op, x, scalar, pads=amounts, **attributes)


def _transpose(flow: Flow, x: Tensor, *, exchanged: tuple[int, int] = (-2, -1)) -> Tensor:
    perm, (one, other) = list(range(len(x.shape))), exchanged
    perm[one], perm[other] = perm[other], perm[one]
    return flow.graph("transpose", x, perm=tuple(perm))


def _relayout(flow: Flow, x: Tensor, *, is_mirrored: bool = False) -> Tensor:
    """To the other layout. Mirrored, the rows and the columns change places as well."""
    spatial = flow.spatial_axes(x)[:: -1 if is_mirrored else 1]
    perm = (0, *spatial, 1) if flow.layout else (0, flow.channel_axis(x), *spatial)
    flow.layout = None if flow.layout else "NCHW"
    return flow.graph("transpose", x, perm=perm)


def _reshape(flow: Flow, x: Tensor, *, to: Reshaped = "rows") -> Tensor:
    shapes = {
        "rows": (-1, x.shape[-1]),
        "flat": (x.shape[0], -1),
        "vector": (-1,),
        "stacked": (1, *x.shape),
        "reversed": x.shape[::-1],
    }
    return flow.graph("reshape", x, shape=shapes[to])


def _fork(flow: Flow, x: Tensor) -> Tensor:
    flow.source = x
    return x


def _quantize(flow: Flow, x: Tensor) -> Tensor:
    return flow.graph("quantize", x, result=flow.graph.dtype)


_ALONG: Mapping[str, Options] = {name: {"along": name} for name in get_args(Along)}
_BINARY: Mapping[str, Options] = {
    **FUSED,
    **_ALONG,
    **{name: {"origin": name} for name in ("input", "signed", "itself")},
    "swapped": {"is_swapped": True},
    "negative": {"ends": (-_FACTORS[1], -_FACTORS[0])},
}
_POOL: Mapping[str, Options] = {
    "valid": {"kernel": 3},
    "padded": {"kernel": 3, "padding": "explicit", "pads": (1, 1, 0, 1)},
    "ceil": {"kernel": 3, "strides": (2, 2), "ceil_mode": True},
    "counting": {"count_include_pad": True},
}
_PAD: Mapping[str, Options] = {
    "zero": {"value": 0.0},
    "nonzero": {"value": 2.5},
    "lowest": {"value": "lowest"},
    "edge": {"mode": "edge"},
    "channels": {"also": "channels"},
    "batch": {"also": "batch"},
    "cropping": {"is_cropping": True},
}
_CLIP: Mapping[str, Options] = {
    "positive": {"min": 1.0},
    "upper": {"min": None},
}
_ACTIVATIONS = ("relu", "relu6", "sigmoid", "tanh", "hard_swish", "gelu", "swish", "elu")
STEPS = {
    **{op: Step(partial(_binary, op, ends=_OFFSETS), _BINARY) for op in ("add", "sub")},
    **{op: Step(partial(_binary, op, ends=_FACTORS), _BINARY) for op in ("mul", "div")},
    "residual": Step(partial(_binary, "add", ends=WIDE, along="each", origin="input"), _BINARY),
    "skip": Step(partial(_binary, "add", ends=WIDE, origin="source"), _BINARY),
    "fork": Step(_fork),
    "addn": Step(partial(_binary, "addn", ends=WIDE, along="each", origin="input")),
    "batch_norm": Step(_batch_norm, {"input": {"is_constant": False}}),
    **{op: Step(partial(_plain, op)) for op in (*_ACTIVATIONS, "dequantize")},
    "clip": Step(partial(_plain, "clip", min=-2.5, max=4.0), _CLIP),
    "hard_sigmoid": Step(partial(_plain, "hard_sigmoid", alpha=1 / 6, beta=0.4)),
    "leaky_relu": Step(partial(_plain, "leaky_relu", alpha=0.2), {"steep": {"alpha": 1.5}}),
    "prelu": Step(partial(_binary, "prelu", ends=(0.1, 0.9)), _BINARY),
    "max": Step(partial(_limit, "max", ends=(-6.0, -3.0)), _ALONG),
    "min": Step(partial(_limit, "min", ends=(4.0, 6.0)), _ALONG),
    "max_pool": Step(partial(_pool, "max_pool2d"), _POOL),
    "avg_pool": Step(partial(_pool, "avg_pool2d"), _POOL),
    "global_pool": Step(_global_pool),
    "mean": Step(_mean, {"flat": {"keep_dims": False}}),
    "pad": Step(partial(_pad, "pad"), _PAD),
    "mirrorpad": Step(partial(_pad, "mirrorpad")),
    "transpose": Step(
        _transpose, {"batch": {"exchanged": (0, 1)}, "outer": {"exchanged": (0, -1)}}
    ),
    "relayout": Step(_relayout, {"mirrored": {"is_mirrored": True}}),
    "reshape": Step(_reshape, {name: {"to": name} for name in get_args(Reshaped)}),
    "reverse": Step(partial(_plain, "reverse", axes=(0,))),
    "quantize": Step(_quantize),
}
