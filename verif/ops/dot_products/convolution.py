"""A convolution's attributes and rules, how it becomes a product of matrices, and its faults."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, only_kernels
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.dot_products.family import CHANNELS_MATCH
from verif.ops.dot_products.integer_sums import TosaZeroPoints
from verif.ops.dot_products.reference import DotProduct, Multiply, Weighted
from verif.ops.kit.arithmetic.activation import Activation
from verif.ops.kit.arithmetic.quantization import NO_ZERO_POINT, zero_point_of
from verif.ops.kit.types import F32, I8, QI8, QI16, QU8
from verif.ops.kit.windows import rules
from verif.ops.kit.windows.faults import window_faults
from verif.ops.kit.windows.gathering import Windows
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Sliding, Window, window_of, window_over

ENDS_EXACTLY = Rule(
    "the last window must end exactly where the padded input does",
    ("tosa",),
    word="inexact",
    fault="inexact_division_accepted",
    binds_only_models=True,
)
GROUPS_DIVIDE = Rule(
    "the groups must divide the output's channels",
    ("tf", "tflite", "onnx"),
    demanded_by=(),
    word="groups",
    fault="uneven_groups_accepted",
    types=[F32],
)
SYMMETRIC_16_BITS = replace(
    NO_ZERO_POINT, word="zeropoint", fault="zero_point_of_16_bits_accepted", types=[QI16]
)


class Convolution(Sliding, Weighted):
    """The weights are by output channel, the kernel's axes and input channel."""

    activation: Activation = "none"
    acc_type: Literal["f32", "f16"] | None = None
    """TOSA's accumulator for a float sum. Unstated, it is f32."""
    local_bound: bool | None = None
    """If false, TOSA's bound takes every input to be as large as the largest. Unstated, true."""

    @property
    def accumulator(self) -> DType:
        return DType(self.acc_type or F32)

    @property
    def has_local_bound(self) -> bool:
        return self.local_bound is not False

    def hybrid_run(self, call: Call) -> int:
        return math.prod(call.operands[0].shape[1:])

    def weights_shape(self, channels: int, outputs: int) -> Shape:
        return (outputs, *self.kernel, channels // self.group_count)

    def real_terms(self, call: Call) -> float:
        read = math.prod(float((taps_of(call, axis) != OUTSIDE).sum()) for axis in window_of(call))
        depth = self.terms(call) // math.prod(self.kernel)
        return depth * read / max(math.prod(call.outputs[0].shape[1:-1]), 1)


class Dense(Convolution):
    groups: int | None = None
    """The channels are cut into this many runs, and each run of outputs reads its run of inputs."""
    layout: Literal["NHWC", "NCHW"] | None = None
    """With NCHW, at any rank, the input, weights and output have ONNX's order of axes."""

    @property
    def group_count(self) -> int:
        return 1 if self.groups is None else self.groups


class Forward(Dense):
    qlinear: bool | None = None
    """Whether the ONNX model is a QLinearConv node."""

    @property
    def is_qlinear(self) -> bool:
        return bool(self.qlinear)


class Line(Forward):
    strides: Shape = (1,)
    dilations: Shape = (1,)


class Volume(Forward, TosaZeroPoints):
    strides: Shape = (1, 1, 1)
    dilations: Shape = (1, 1, 1)


class Depthwise(Convolution, TosaZeroPoints):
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


class Transposed(Dense):
    output_size: Shape
    """The height and width over which a convolution with this window gives the input's."""

    @property
    def is_transposed(self) -> bool:
        return True

    @property
    def has_channel_scales(self) -> bool:
        """In groups, no axis of ONNX's weights has all the output's channels."""
        return self.group_count == 1


class TransposedLine(Transposed):
    strides: Shape = (1,)
    dilations: Shape = (1,)


class TransposedPlane(Transposed, TosaZeroPoints):
    pass


class TransposedVolume(Transposed):
    strides: Shape = (1, 1, 1)
    dilations: Shape = (1, 1, 1)


def infer(rank: int, call: Call[Convolution]) -> TensorSpec:
    """For `rank` spatial axes."""
    sliding, image, weights = call.attributes, call.operands[0], call.operands[1].shape
    rules.require_sliding(call, rank)
    require(len(weights) == rank + 2, f"the weights must have {rank + 2} axes")
    require(min(weights) > 0, "the weights must not be empty")
    require(sliding.kernel == weights[1:-1], "the kernel must have the weights' spatial lengths")
    channels = weights[sliding.channel_axis or 0]
    require(sliding.group_count > 0, "groups must be at least 1")
    CHANNELS_MATCH.require(image.shape[-1] % sliding.group_count == 0)
    GROUPS_DIVIDE.require(channels % sliding.group_count == 0)
    CHANNELS_MATCH.require(weights == sliding.weights_shape(image.shape[-1], channels))
    if isinstance(sliding, Transposed):
        lengths, dynamic = sliding.output_size, {0}
        wanted = ("one length", "a height and width", "a depth, height and width")[rank - 1]
        require(len(lengths) == rank and min(lengths) > 0, f"output_size must be {wanted}")
        window = window_over(lengths, sliding)
        fits = tuple(axis.places for axis in window) == image.shape[1:-1]
        require(fits, "a convolution over output_size must give the input's height and width")
    else:
        window = window_over(image.shape[1:-1], sliding)
        lengths, dynamic = tuple(axis.places for axis in window), set(range(rank + 1))
    rules.require_fitting(call, window)
    return call.output((image.shape[0], *lengths, channels), sorted(dynamic & set(image.dynamic)))


def taps_of(case: Call[Sliding], axis: Axis) -> Array:
    """A transposed window has, by image element and tap, the placement that puts it there."""
    if not case.attributes.is_transposed:
        return axis.taps()
    starts = np.arange(axis.length)[:, None] + axis.before - np.arange(axis.kernel) * axis.dilation
    place, rest = np.divmod(starts, axis.stride)
    return np.where((rest == 0) & (place >= 0) & (place < axis.places), place, OUTSIDE)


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
            elif (groups := case.attributes.group_count) > 1:
                depth = channels // groups
                by_group = np.moveaxis(patches.reshape(-1, taps, groups, depth), 2, 0)
                left = by_group.reshape(groups, -1, taps * depth)
                sums = multiply(left, weights.reshape(groups, -1, taps * depth).mT)
                return sums.swapaxes(0, 1).reshape(*places, case.outputs[0].shape[-1])
            else:
                left = patches.reshape(-1, taps * channels)
                right = weights.reshape(-1, taps * channels).T
            return multiply(left, right).reshape(*places, case.outputs[0].shape[-1])

        tables = [self.taps(case, axis) for axis in self.window(case)]
        return self.gather(case, image, tables).folded(fold)


RIGHT = DotProduct(Patches())


def mistapping(name: str, explanation: str, wrong: Callable[[Case, Axis], Array]) -> Fault:
    def applies(case: Case) -> bool:
        return any((wrong(case, axis) != taps_of(case, axis)).any() for axis in window_of(case))

    return Fault(name, explanation, DotProduct(Patches(taps=wrong)).run, applies)


def _stored_as(order: Callable[[int], Sequence[int]]) -> Callable[[Case, Array], Array]:
    """The weights' memory is taken to hold their axes in this order."""

    def change(case: Case, weights: Array) -> Array:
        axes = order(weights.ndim)
        return weights.reshape([weights.shape[axis] for axis in axes]).transpose(np.argsort(axes))

    return change


def _padded_with_stored_zero(case: Case, image: Array, taps: Sequence[Array]) -> Windows:
    return Windows(image, taps, -float(zero_point_of(case.operands[0])))


def _channels_in_eights(case: Case, image: Array, taps: Sequence[Array]) -> Windows:
    channels = image.shape[-1]
    return Windows(np.where(np.arange(channels) < channels // 8 * 8, image, 0), taps)


def _rows_run_on(case: Case, image: Array, taps: Sequence[Array]) -> Windows:
    """The image gets margins that hold what precedes and follows each row in memory."""
    axis = window_of(case)[-1]
    first = -axis.before
    columns = np.arange(first, axis.length + max(axis.overhang, 0))
    pixels = image.reshape(-1, image.shape[-1])
    index = np.arange(0, len(pixels), axis.length)[:, None] + columns
    widened = pixels.take(index, axis=0, mode="clip")
    widened = widened.reshape(*image.shape[:-2], len(columns), image.shape[-1])
    return Windows(widened, [*taps[:-1], axis.positions() - first])


FAULTS = (
    *window_faults(lambda window: DotProduct(Patches(window)).run),
    mistapping("kernel_flipped", "the kernel is mirrored", lambda c, a: taps_of(c, a)[:, ::-1]),
    mistapping(
        "tap_counter_of_3_bits",
        "only the first 8 taps of an axis are summed",
        lambda case, axis: np.where(np.arange(axis.kernel) < 8, taps_of(case, axis), OUTSIDE),
    ),
    mistapping(
        "coordinate_of_7_bits",
        "an input coordinate wraps at 128",
        lambda case, axis: np.fmod(taps_of(case, axis), 128),
    ),
    RIGHT.misreading_weights(
        "kernel_transposed",
        "the kernel's rows are read as its columns",
        _stored_as(lambda rank: (*range(rank - 3), rank - 2, rank - 3, rank - 1)),
        lambda case: min(case.attributes.kernel[-2:]) > 1,
    ),
    RIGHT.misreading_weights(
        "weights_channels_first",
        "the weights' channels are taken to come before their taps",
        _stored_as(lambda rank: (0, rank - 1, *range(1, rank - 1))),
        lambda case: max(case.attributes.kernel) > 1,
    ),
    Fault(
        "padding_ignores_zero_point",
        "a tap outside the input reads a stored 0, not the zero point",
        DotProduct(Patches(gather=_padded_with_stored_zero)).run,
        lambda case: any((taps_of(case, axis) == OUTSIDE).any() for axis in window_of(case)),
    ).within(only_kernels((I8, QI8, QU8), "only 8-bit integers have a zero point")),
    Fault(
        "channels_past_8_dropped",
        "input channels are read in vectors of 8, and a partial last one is left out",
        DotProduct(Patches(gather=_channels_in_eights)).run,
        lambda case: case.operands[0].shape[-1] > 8 and case.operands[0].shape[-1] % 8,
    ),
)
FORWARD_FAULTS = (
    mistapping(
        "edge_repeated",
        "padding repeats the image's edge",
        lambda _, axis: np.clip(axis.positions(), 0, axis.length - 1),
    ),
    mistapping(
        "overhanging_window_skipped",
        "a window past the image's end sums nothing",
        lambda _, axis: np.where(axis.taps()[:, -1:] == OUTSIDE, OUTSIDE, axis.taps()),
    ),
    Fault(
        "rows_run_on",
        "padding on the innermost axis reads the neighbouring row",
        DotProduct(Patches(gather=_rows_run_on)).run,
        lambda case: (window_of(case)[-1].taps() == OUTSIDE).any(),
    ),
)
OUTPUTS_LAST = RIGHT.misreading_weights(
    "weights_outputs_last",
    "the weights' output channel is taken to be their innermost axis",
    _stored_as(lambda rank: (*range(1, rank), 0)),
    lambda case: case.operands[1].shape[0] > 1,
)
