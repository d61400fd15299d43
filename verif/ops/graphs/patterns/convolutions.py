"""Convolutions, with what compilers fold into them from either side.

Most results have as many rows and columns as channels, so a fold along the wrong axis still fits.
"""

from dataclasses import replace

import numpy as np

from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.patterns.chains import Source
from verif.ops.graphs.patterns.table import REAL_TYPES, Pattern
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8

_IMAGE = Source((1, 5, 5, 3))
_CUBE = Source((1, 5, 5, 5))
"""For layers that keep the channels."""
_EVEN = Source((1, 6, 6, 6))
"""For two groups."""
_SMALL = Source((1, 3, 3, 6))
"""For transposed convolutions, which double the lengths."""
_IMAGE_NCHW, _CUBE_NCHW, _EVEN_NCHW, _SMALL_NCHW = (
    replace(source, layout="NCHW") for source in (_IMAGE, _CUBE, _EVEN, _SMALL)
)
_BLOCKED_8, _BLOCKED_16, _BLOCKED_32 = (Source((1, 3, 4, n), "NCHW") for n in (8, 16, 32))
"""Runtimes change these to a layout with blocks of channels, which has fusions of its own."""
_LINE, _VOLUME = Source((2, 7, 7), "NCHW"), Source((1, 2, 3, 5, 5), "NCHW")

_SCALES_AND_BIASES = [
    *_IMAGE.patterns(REAL_TYPES, "conv.unbiased add", "conv mul"),
    *_IMAGE.patterns((F32, QI8), "conv sub", "conv div", "conv mul.signed add relu"),
    *_IMAGE.patterns((F32, F16), "conv batch_norm relu"),
    *_IMAGE.near_misses(REAL_TYPES, "conv add.columns", "conv sub.swapped", "conv.relu add"),
    *_IMAGE.near_misses((F32, QI8), "conv mul.rows"),
    *_IMAGE.near_misses((F32, QU8), "conv.relu6 mul", "conv relu mul.negative"),
    *_IMAGE.near_misses((F32,), "conv.positive div.swapped", "conv mul.input", "conv add.batch"),
    *_CUBE.patterns((F32, QI8, QU8), "depthwise mul add"),
    *_IMAGE.patterns((F32, QI8), "depthwise.doubling mul.signed"),
    *_EVEN.patterns((F32, QI8, F16), "conv.grouped mul.signed"),
    *_SMALL.patterns((F32, QI8), "deconv.unbiased add", "deconv mul.signed"),
    *_IMAGE_NCHW.patterns((F32, F16), "conv batch_norm relu", taps=2),
    *_IMAGE_NCHW.patterns((F32, QI8), "conv mul add", taps=2),
    *_IMAGE_NCHW.patterns((F32, QU8), "conv.unbiased add.fullrank", "conv mul.scalar"),
    *_IMAGE_NCHW.patterns(
        (F32,),
        "conv.unbiased batch_norm",
        "conv.unbiased mul.swapped add.swapped",
        "conv sub.fullrank div.fullrank",
        "conv add.scalar batch_norm batch_norm",
        "depthwise.doubling batch_norm",
    ),
    *_IMAGE_NCHW.near_misses((F32, QU8), "conv add.columns", "conv mul.columns"),
    *_IMAGE_NCHW.near_misses(
        (F32,),
        "conv mul.rows",
        "conv add.each",
        "conv mul.higher",
        "conv mul.batch",
        "conv sub.swapped.fullrank",
        "conv.positive div.swapped.fullrank",
        "conv relu batch_norm",
        "conv batch_norm.input",
        "conv.input batch_norm",
        "conv.input_bias mul",
        "conv add.input",
    ),
    *_EVEN_NCHW.patterns((F32,), "conv.grouped batch_norm", "conv.grouped.doubling mul add"),
    *_SMALL_NCHW.patterns(
        (F32,),
        "deconv batch_norm relu",
        "deconv.grouped batch_norm",
        "deconv.grouped.doubling mul add",
    ),
    *_SMALL_NCHW.patterns((QI8,), "deconv.grouped mul.signed"),
    *_SMALL_NCHW.near_misses((F32,), "deconv add.columns"),
    *_LINE.patterns((F32,), "conv batch_norm relu", "deconv batch_norm"),
    *_LINE.patterns((F32, QI8), "depthwise mul add"),
    *_LINE.near_misses((F32,), "conv add.columns", "conv mul.batch"),
    *_VOLUME.patterns((F32,), "conv batch_norm relu"),
    *_VOLUME.near_misses((F32,), "conv mul.columns"),
    *Source((1, 2, 3, 5, 3)).patterns((F32, QI8), "conv mul add relu"),
    *Source((1, 2, 2, 2, 3)).patterns((F32,), "deconv.unbiased add relu"),
]
_ACTIVATIONS = [
    *_IMAGE.patterns(REAL_TYPES, "conv relu6", taps=1),
    *_IMAGE.patterns((QI8, F32, QU8, QI16), "conv relu", taps=1),
    *_IMAGE.patterns((F32, QI8, QI16), "conv leaky_relu"),
    *_IMAGE.patterns((F32, QI8), "conv prelu"),
    *_IMAGE.patterns((F32, QI8, QU8), "conv hard_swish", "conv max min"),
    *_IMAGE.patterns((F32, QU8), "conv.small sigmoid"),
    *_IMAGE.patterns((F32, QI8), "conv.small tanh", "conv gelu"),
    *_IMAGE.patterns((F32, F16), "conv clip", "conv swish"),
    *_IMAGE.near_misses((F32, QI8), "conv.relu6 relu", "conv.relu min", "conv max.channels"),
    *_CUBE.patterns((F32, QI8, QU8), "depthwise relu6"),
    *_CUBE.patterns((F32, QI8), "depthwise hard_swish"),
    *_SMALL.patterns((F32, QI8, QU8), "deconv relu"),
    *_IMAGE_NCHW.patterns((F32, QI8), "conv relu", "conv relu6"),
    *_IMAGE_NCHW.patterns((F32, QU8), "conv leaky_relu", "conv prelu.signed", "conv hard_swish"),
    *_IMAGE_NCHW.patterns((F32, F16), "conv hard_sigmoid"),
    *_IMAGE_NCHW.patterns((F32,), "conv.small sigmoid", "conv.small tanh", "conv gelu", "conv elu"),
    *_IMAGE_NCHW.patterns((QU8,), "conv.qlinear relu", "conv.signed.relu6 max_pool"),
    *_IMAGE_NCHW.near_misses(
        (F32,),
        "conv clip.upper",
        "conv relu clip",
        "conv.relu6 clip.positive",
        "conv leaky_relu.steep",
        "conv prelu.columns",
    ),
    *_LINE.patterns((QU8,), "conv relu6"),
    *_VOLUME.patterns((QI8,), "conv relu"),
]
_RESIDUALS = [
    *_CUBE.patterns(REAL_TYPES, "conv skip relu", taps=2),
    *_CUBE.patterns((F32, QI8), "depthwise skip.relu6", "conv residual.swapped"),
    *_CUBE.near_misses((F32, QI8), "conv residual.rows", "conv.relu skip", "conv add.itself"),
    *_CUBE_NCHW.patterns((F32, QI8, QU8), "conv skip relu"),
    *_CUBE_NCHW.near_misses((F32, QU8), "conv residual.fullrank relu", "conv residual.batch"),
    *_BLOCKED_16.patterns((F32,), "pointwise fork conv skip relu", taps=3),
    *_BLOCKED_16.near_misses(
        (F32,), "pointwise fork conv.relu skip", "pointwise fork conv skip skip"
    ),
    *_BLOCKED_8.patterns((F32, QU8), "conv residual relu6"),
    *_BLOCKED_16.patterns((F32,), "depthwise batch_norm hard_swish", "conv max_pool batch_norm"),
    *_BLOCKED_16.patterns((F32, QI8), "pointwise.relu skip relu"),
    *_BLOCKED_32.patterns((F32,), "pointwise relu batch_norm", "conv.grouped mul.signed relu"),
    *_BLOCKED_16.near_misses((F32,), "conv residual.fullrank relu", "conv mul.columns"),
]
_POOLS = [
    *_IMAGE.patterns((F32, QI8, QU8, QI16), "conv relu max_pool"),
    *_IMAGE.patterns((F32, QI8, F16), "conv max_pool relu", "conv avg_pool"),
    *_IMAGE.near_misses((F32, QI8), "conv max_pool mul.signed", "conv avg_pool relu"),
    *_IMAGE_NCHW.patterns((F32, QU8), "conv max_pool mul", "pointwise avg_pool.padded"),
    *_IMAGE_NCHW.near_misses((F32, QU8), "conv mul.negative.scalar max_pool"),
    *_IMAGE_NCHW.near_misses(
        (F32,), "conv max_pool batch_norm", "conv avg_pool.padded.counting add"
    ),
]
_PADS = [
    *_IMAGE.patterns(REAL_TYPES, "pad conv.valid", taps=1),
    *_EVEN.patterns((F32, QI8), "pad.zero conv.valid.strided relu"),
    *_CUBE.patterns((QI8, F32, QU8), "pad depthwise.valid", taps=1),
    *_IMAGE.near_misses(REAL_TYPES, "pad.nonzero conv.valid"),
    *_IMAGE.near_misses((F32, QI8), "mirrorpad conv.valid"),
    *_IMAGE.near_misses((F32, QU8), "pad.channels conv.valid", "pad conv.strided"),
    *_IMAGE.near_misses((F32, QI8), "pad.batch conv.valid"),
    *_IMAGE.near_misses((QU8,), "pad.lowest conv.valid"),
    *_IMAGE_NCHW.patterns((F32, QU8), "pad conv", taps=1),
    *_IMAGE_NCHW.patterns((F32,), "pad.zero conv.dilated", "pad pad depthwise.strided"),
    *_IMAGE_NCHW.near_misses((F32, QI8), "pad.nonzero conv"),
    *_IMAGE_NCHW.near_misses(
        (F32,),
        "pad.edge conv",
        "pad.channels conv",
        "pad.cropping conv",
        "pad conv.same.strided",
    ),
    *Source((1, 2, 2, 3), "NCHW").near_misses((F32,), "pad deconv"),
    *_LINE.patterns((F32,), "pad conv"),
    *_VOLUME.patterns((F32,), "pad conv.valid"),
    *_IMAGE.near_misses((F32, QI8), "pad max_pool.valid", "pad avg_pool.valid"),
    *_IMAGE.near_misses(REAL_TYPES, "pad max_pool"),
    *_IMAGE_NCHW.patterns((F32, QU8), "pad.lowest max_pool.padded", "pad avg_pool.padded.counting"),
    *_IMAGE_NCHW.near_misses((F32, QI8), "pad max_pool.padded", "pad avg_pool.padded"),
    *_IMAGE_NCHW.near_misses((F32,), "pad max_pool.valid", "pad avg_pool.valid"),
    *Source((1, 7, 7, 3), "NCHW").near_misses((F32,), "pad avg_pool.ceil"),
]
_BEFORE = [
    *_CUBE.patterns((F32, QI8), "mul conv", "add pointwise"),
    *_CUBE.near_misses((F32, QI8), "add depthwise"),
    *_CUBE_NCHW.patterns((F32,), "mul conv", "mul.signed depthwise", "batch_norm conv.valid"),
    # Padding is zero after the offset, so the offset cannot become part of the bias.
    *_CUBE_NCHW.near_misses((F32,), "batch_norm conv", "sub div conv", "mul.columns conv"),
    *_CUBE_NCHW.near_misses((QU8,), "sub depthwise"),
    *_EVEN_NCHW.patterns((F32,), "mul conv.grouped"),
    *_SMALL_NCHW.patterns((F32,), "mul deconv.grouped"),
    # The factors have the shape of one filter.
    *Source((1, 3, 3, 7), "NCHW").near_misses((F32,), "mul.each conv"),
    *_CUBE_NCHW.patterns((F32, QI8, QU8, F16), "relayout conv.relu relayout"),
    *_CUBE.patterns((F32, QU8), "relayout conv relayout add"),
    *_CUBE_NCHW.near_misses((F32, QI8), "relayout.mirrored conv relayout", "transpose conv"),
    *_CUBE.near_misses((F32, QI8), "transpose conv", "conv transpose mul"),
    *_IMAGE_NCHW.patterns((F32,), "conv reshape.vector reverse"),
]


def _folded_groups(graph: Builder) -> Tensor:
    """Weights of 4x2x1x1 are by input channel, so a fold into them must find each group's outputs.

    [1, 2, 3, 4] gives [3, 6, 21, 28].
    """
    ramp, ones, zeros = np.arange(1, 5), np.ones(4), np.zeros(4)
    x = graph.given(ramp.reshape(1, 4, 1, 1), constant=False)
    window = {"kernel": (1, 1), "output_size": (1, 1), "layout": "NCHW"}
    y = graph("transpose_conv2d", x, graph.given(np.ones((4, 2, 1, 1))), groups=2, **window)
    return graph("batch_norm", y, *map(graph.given, (ramp, zeros, zeros, ones)), epsilon=0.0)


PATTERNS = [
    *_SCALES_AND_BIASES,
    *_ACTIVATIONS,
    *_RESIDUALS,
    *_POOLS,
    *_PADS,
    *_BEFORE,
    Pattern("folded_groups", _folded_groups, (F32,), taps=0),
]
