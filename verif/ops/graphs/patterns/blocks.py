"""Layers that share an input or weights, and the small blocks that networks are made of."""

from dataclasses import replace
from functools import partial

from verif.ops.graphs.builder import Tensor
from verif.ops.graphs.patterns.chains import Source, through, whole
from verif.ops.graphs.patterns.flow import WIDE, Flow
from verif.ops.graphs.patterns.table import grid
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8

_MATRIX, _SQUARE = Source((9, 7)), Source((9, 9))
_IMAGE, _CUBE = Source((1, 5, 5, 3)), Source((1, 5, 5, 5))
_IMAGE_NCHW, _BLOCKED = replace(_IMAGE, layout="NCHW"), Source((1, 3, 4, 16), "NCHW")
_FEW_PIXELS = Source((3, 2, 2, 6))
"""Their means differ enough to open some gates and close others."""
_EXCITE = "pointwise.halving.relu pointwise.doubling"


def _siblings(flow: Flow, chains: str, join: str | None = None) -> list[Tensor]:
    """Two chains from one input. Compilers merge their layers, or find them to be the same."""
    both = [through(flow, flow.source, chain) for chain in chains.split(" and ")]
    return [flow.graph(join, *both)] if join else both


def _twins(flow: Flow, chains: str) -> list[Tensor]:
    """Two chains from two inputs. What is folded into tied weights must not reach the other."""
    first, second = chains.split(" and ")
    other = flow.graph.input(flow.source.shape, WIDE)
    return [through(flow, flow.source, first), through(flow, other, second)]


def _dilated_by_batches(
    flow: Flow, layer: str, crops: tuple[int, int] = (0, 0), back: tuple[int, int] = (2, 2)
) -> Tensor:
    """How TensorFlow writes a dilation of 2."""
    graph = flow.graph
    packed = graph("space_to_batch", flow.source, block=(2, 2), pads=((2, 2), (2, 2)))
    return graph("batch_to_space", through(flow, packed, layer), block=back, crops=(crops, (0, 0)))


def _squeeze_and_excite(flow: Flow, squeeze: str, gate: str, before: str = "") -> Tensor:
    x = through(flow, flow.source, before)
    return flow.graph("mul", x, through(flow, x, f"{squeeze} {_EXCITE} {gate}"))


def _upsample_and_concat(flow: Flow, mode: str, after: str, before: str = "") -> Tensor:
    graph, x = flow.graph, through(flow, flow.source, before)
    size = tuple(2 * x.shape[axis] for axis in flow.spatial_axes(x))
    layout = flow.layout or "NHWC"
    larger = graph("resize", x, mode=mode, size=size, half_pixel=True, layout=layout)
    lateral = through(flow, graph.input(larger.spec, WIDE), before)
    return through(flow, graph("concat", larger, lateral, axis=flow.channel_axis(x)), after)


_SHARING = [
    _IMAGE.pattern(
        "siblings",
        _siblings,
        (F32, QI8),
        [{"chains": "conv relu and conv relu"}, {"chains": "conv and pointwise", "join": "add"}],
        [
            {"chains": "conv.unbiased and conv.unbiased.tied.relu6"},
            {"chains": "pointwise and pointwise.small sigmoid", "join": "mul"},
        ],
    ),
    _BLOCKED.pattern(
        "siblings",
        _siblings,
        (F32,),
        [{"chains": "conv batch_norm and pointwise batch_norm", "join": "add"}],
        [
            {"chains": "conv.unbiased and conv.unbiased.tied.dilated"},
            {"chains": "conv.relu and conv", "join": "sub"},
        ],
    ),
    _MATRIX.pattern(
        "siblings",
        _siblings,
        (F32, QU8),
        [{"chains": "matmul add and matmul add"}],
        [{"chains": "linear and linear.tied relu"}],
    ),
    _IMAGE.pattern("twins", _twins, (F32, QI8, QI16), [{"chains": "conv mul and conv.tied"}]),
    _IMAGE_NCHW.pattern(
        "twins",
        _twins,
        (F32,),
        grid(chains=("conv batch_norm and conv.tied batch_norm", "conv add and conv.tied mul")),
    ),
    _SQUARE.pattern("twins", _twins, (F32, QI8), [{"chains": "matmul mul and matmul.tied.tb"}]),
]
_DILATIONS = [
    Source((1, 4, 6, 5)).pattern(
        "dilated_by_batches",
        _dilated_by_batches,
        (F32, QI8),
        grid(layer=("conv.valid", "depthwise.valid add")),
        [
            {"layer": "conv.valid", "back": (4, 1)},
            {"layer": "depthwise", "crops": (1, 2)},
        ],
        taps=2,
    ),
]
_INVERTED_RESIDUAL = "pointwise.doubling.relu6 depthwise.relu6 pointwise.halving skip"
_UNFOLDED_INVERTED_RESIDUAL = (
    "pointwise.doubling.unbiased batch_norm relu6 depthwise.unbiased batch_norm relu6 "
    "pointwise.halving.unbiased batch_norm skip"
)
_BLOCKS = [
    _CUBE.pattern("inverted_residual", partial(whole, _INVERTED_RESIDUAL), (F32, QI8, QU8, QI16)),
    _BLOCKED.pattern("inverted_residual", partial(whole, _UNFOLDED_INVERTED_RESIDUAL), (F32,)),
    *_CUBE.patterns((F32, QI8, F16), "depthwise.relu6 pointwise.relu6"),
    *_BLOCKED.patterns((F32,), "depthwise relu pointwise relu"),
    *_MATRIX.patterns((F32, QI8), "linear relu linear"),
    *Source((9, 3, 3, 3), "NCHW").patterns((F32,), "conv relu mean.flat linear"),
    _FEW_PIXELS.pattern(
        "squeeze_and_excite",
        _squeeze_and_excite,
        (F32, QI8, QU8, F16),
        [{"squeeze": "mean", "gate": "sigmoid"}],
    ),
    _BLOCKED.pattern(
        "squeeze_and_excite",
        _squeeze_and_excite,
        (F32,),
        [{"before": "pointwise", "squeeze": "global_pool", "gate": "hard_sigmoid"}],
    ),
    Source((1, 2, 3, 3)).pattern(
        "upsample_and_concat",
        _upsample_and_concat,
        (F32, QI8, QU8),
        [{"mode": "nearest", "after": "conv.relu"}, {"mode": "bilinear", "after": "depthwise"}],
    ),
    Source((1, 2, 2, 16), "NCHW").pattern(
        "upsample_and_concat",
        _upsample_and_concat,
        (F32,),
        grid(before=["pointwise"], mode=("nearest", "bilinear"), after=["pointwise.halving"]),
    ),
]
_FLOAT_ENDS = [
    *replace(_IMAGE, is_float=True).patterns((QI8,), "quantize conv.relu6 dequantize"),
    *replace(_IMAGE_NCHW, is_float=True).patterns((QU8,), "quantize conv max_pool dequantize"),
    *replace(_MATRIX, is_float=True).patterns((QI8, QU8), "quantize matmul dequantize"),
    *_IMAGE.patterns((F32,), "conv.dequantized relu"),
    *_IMAGE_NCHW.patterns((F32,), "conv.dequantized batch_norm"),
]
PATTERNS = [*_SHARING, *_DILATIONS, *_BLOCKS, *_FLOAT_ENDS]
