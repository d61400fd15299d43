"""A convolution's attributes, its output's shape, and how it becomes a product of matrices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.dot_products.calls import CHANNELS_MATCH
from verif.ops.dot_products.reference import Product
from verif.ops.kit.arithmetic.activation import (
    Activation,
)
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
)
from verif.ops.kit.types import QI16
from verif.ops.kit.windows.geometry import (
    OUTSIDE,
    Axis,
    Sliding,
    Window,
    gathered,
    window_of,
    window_over,
)

_WITH_WINDOW_RULES = ("tf", "tflite", "tosa")
POSITIVE_STRIDE = Rule(
    "a stride must be at least 1", _WITH_WINDOW_RULES, word="stride0", fault="zero_stride_accepted"
)
POSITIVE_DILATION = Rule(
    "a dilation must be at least 1",
    _WITH_WINDOW_RULES,
    word="dilation0",
    fault="zero_dilation_accepted",
)
NO_CROPPING = Rule(
    "padding must not be negative", word="negative", fault="negative_padding_accepted"
)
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

    def output_lengths(self, image: Shape) -> Shape:
        return tuple(axis.places for axis in window_over(image, self))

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

    def output_lengths(self, image: Shape) -> Shape:
        return self.output_size


def output_shape(rank: int, call: Call[Convolution]) -> Shape:
    """For `rank` spatial axes."""
    window, (image, weights, *_) = call.attributes, (spec.shape for spec in call.operands)
    require(len(image) == len(weights) == rank + 2, f"input and weights must have {rank + 2} axes")
    require(min(image[1:] + weights) > 0, "only the batch may be empty")
    window.require_axes(rank)
    require(window.kernel == weights[1:-1], "the kernel must have the weights' spatial lengths")
    POSITIVE_STRIDE.require(min(window.strides) > 0)
    POSITIVE_DILATION.require(min(window.dilations) > 0)
    NO_CROPPING.require(min(window.pads or [0]) >= 0)
    outputs = weights[window.channel_axis or 0]
    CHANNELS_MATCH.require(weights == window.weights_shape(image[-1], outputs))
    lengths = window.output_lengths(image[1:-1])
    if window.is_transposed:
        fits = len(lengths) == rank and Convolution.output_lengths(window, lengths) == image[1:-1]
        require(fits, "a convolution over output_size must give the input's height and width")
    require(min(lengths) > 0, "the kernel must fit in the padded input")
    return (image[0], *lengths, outputs)


def spread_taps(axis: Axis) -> Array:
    """A transposed window's taps: by image element and tap, the placement that puts it there."""
    starts = np.arange(axis.length)[:, None] + axis.before - np.arange(axis.kernel) * axis.dilation
    place, rest = np.divmod(starts, axis.stride)
    return np.where((rest == 0) & (place >= 0) & (place < axis.places), place, OUTSIDE)


def taps_of(case: Call[Sliding], axis: Axis) -> Array:
    return spread_taps(axis) if case.attributes.is_transposed else axis.taps()


def zero_padded(case: Case, image: Array, taps: Sequence[Array]) -> Array:
    return gathered(image, taps)


@dataclass(frozen=True)
class Patches:
    """For any number of spatial axes. A fault is a copy with one step replaced."""

    window: Callable[[Case], Window] = window_of
    taps: Callable[[Case, Axis], Array] = taps_of
    gather: Callable[[Case, Array, Sequence[Array]], Array] = zero_padded

    def __call__(self, case: Case, image: Array, weights: Array) -> tuple[Array, Array]:
        patches = self.gather(case, image, [self.taps(case, axis) for axis in self.window(case)])
        *places, taps, channels = patches.shape
        rows = math.prod(places)
        if not isinstance(case.attributes, Depthwise):
            return patches.reshape(rows, taps * channels), weights.reshape(len(weights), -1).T
        # One small product for each output position and input channel.
        left = patches.reshape(rows, 1, taps, channels).transpose(0, 3, 1, 2)
        return left, weights.reshape(taps, channels, -1).swapaxes(0, 1)
