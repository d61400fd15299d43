"""A convolution's attributes, its output's shape, and how it becomes a product of matrices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.dot_products.calls import CHANNELS_MATCH
from verif.ops.dot_products.reference import Multiply, Product
from verif.ops.kit.arithmetic.activation import Activation
from verif.ops.kit.arithmetic.quantization import NO_ZERO_POINT
from verif.ops.kit.types import QI16
from verif.ops.kit.windows import rules
from verif.ops.kit.windows.gathering import Windows
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Sliding, Window, window_of, window_over

ENDS_EXACTLY = Rule(
    "the last window must end exactly where the padded input does",
    ("tosa",),
    word="inexact",
    fault="inexact_division_accepted",
    binds_only_models=True,
)
SYMMETRIC_16_BITS = replace(
    NO_ZERO_POINT, word="zeropoint", fault="zero_point_of_16_bits_accepted", types=[QI16]
)


class Convolution(Sliding, Product):
    """The weights are by output channel, the kernel's axes and input channel."""

    activation: Activation = "none"

    def weights_shape(self, channels: int, outputs: int) -> Shape:
        return (outputs, *self.kernel, channels)

    def real_terms(self, call: Call) -> float:
        read = math.prod(float((taps_of(call, axis) != OUTSIDE).sum()) for axis in window_of(call))
        depth = self.terms(call) // math.prod(self.kernel)
        return depth * read / max(math.prod(call.outputs[0].shape[1:-1]), 1)


class Volume(Convolution):
    strides: Shape = (1, 1, 1)
    dilations: Shape = (1, 1, 1)


class Depthwise(Convolution):
    """The weights are 1 by the kernel's axes and output channel."""

    depth_multiplier: int = 1
    """How many output channels each input channel has."""

    @property
    def channel_axis(self) -> int:
        return 3

    def weights_shape(self, channels: int, outputs: int) -> Shape:
        return (1, *self.kernel, channels * self.depth_multiplier)

    def terms(self, call: Call) -> int:
        return math.prod(self.kernel)


class Transposed(Convolution):
    output_size: Shape
    """The height and width over which a convolution with this window gives the input's."""

    @property
    def is_transposed(self) -> bool:
        return True


def infer(rank: int, call: Call[Convolution]) -> TensorSpec:
    """For `rank` spatial axes."""
    sliding, image, weights = call.attributes, call.operands[0], call.operands[1].shape
    rules.require_sliding(call, rank)
    require(len(weights) == rank + 2, f"the weights must have {rank + 2} axes")
    require(min(weights) > 0, "the weights must not be empty")
    require(sliding.kernel == weights[1:-1], "the kernel must have the weights' spatial lengths")
    channels = weights[sliding.channel_axis or 0]
    CHANNELS_MATCH.require(weights == sliding.weights_shape(image.shape[-1], channels))
    if isinstance(sliding, Transposed):
        lengths, dynamic = sliding.output_size, {0}
        require(len(lengths) == rank and min(lengths) > 0, "output_size must be a height and width")
        window = window_over(lengths, sliding)
        fits = tuple(axis.places for axis in window) == image.shape[1:-1]
        require(fits, "a convolution over output_size must give the input's height and width")
    else:
        window = window_over(image.shape[1:-1], sliding)
        lengths, dynamic = tuple(axis.places for axis in window), set(range(rank + 1))
    rules.require_fitting(call, window)
    return call.output((image.shape[0], *lengths, channels), sorted(dynamic & set(image.dynamic)))


def spread_taps(axis: Axis) -> Array:
    """A transposed window's taps: by image element and tap, the placement that puts it there."""
    starts = np.arange(axis.length)[:, None] + axis.before - np.arange(axis.kernel) * axis.dilation
    place, rest = np.divmod(starts, axis.stride)
    return np.where((rest == 0) & (place >= 0) & (place < axis.places), place, OUTSIDE)


def taps_of(case: Call[Sliding], axis: Axis) -> Array:
    return spread_taps(axis) if case.attributes.is_transposed else axis.taps()


@dataclass(frozen=True)
class Patches:
    """For any number of spatial axes. A fault is a copy with one step replaced."""

    window: Callable[[Case], Window] = window_of
    taps: Callable[[Case, Axis], Array] = taps_of
    gather: Callable[[Case, Array, Sequence[Array]], Windows] = lambda _, x, taps: Windows(x, taps)

    def __call__(self, case: Case, multiply: Multiply, image: Array, weights: Array) -> Array:
        def fold(patches: Array) -> Array:
            *places, taps, channels = patches.shape
            if isinstance(case.attributes, Depthwise):
                # One small product for each output position and input channel.
                left = patches.reshape(-1, 1, taps, channels).transpose(0, 3, 1, 2)
                right = weights.reshape(taps, channels, -1).swapaxes(0, 1)
            else:
                left = patches.reshape(-1, taps * channels)
                right = weights.reshape(-1, taps * channels).T
            return multiply(left, right).reshape(*places, case.outputs[0].shape[-1])

        tables = [self.taps(case, axis) for axis in self.window(case)]
        return self.gather(case, image, tables).folded(fold)
