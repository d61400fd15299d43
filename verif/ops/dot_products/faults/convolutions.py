"""Faults of gathering a convolution's taps and of addressing its weights."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, only_formats, only_types
from verif.ops.dot_products.arrangements import Convolution, taps_of
from verif.ops.dot_products.faults.kit import accepted, with_weights
from verif.ops.dot_products.reference import DotProduct
from verif.ops.kit import common_faults as common
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES, limited
from verif.ops.kit.arithmetic.quantization import zero_point_of
from verif.ops.kit.common_faults import Condition
from verif.ops.kit.types import QI16
from verif.ops.kit.windows.faults import window_faults
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, gathered, window_of

_RIGHT = DotProduct(Convolution())
_NOT_IN_ONNX = Exemption("ONNX states no such rule", lambda _, format_name: format_name == "onnx")


def _tapping(name: str, explanation: str, wrong: Callable[[Case, Axis], Array]) -> Fault:
    def applies(case: Case) -> bool:
        return any((wrong(case, axis) != taps_of(case, axis)).any() for axis in window_of(case))

    return Fault(name, explanation, DotProduct(Convolution(taps=wrong)).run, applies)


def _reading(
    name: str, explanation: str, change: Callable[[Case, Array], Array], applies: Condition
) -> Fault:
    return Fault(name, explanation, with_weights(_RIGHT, change).run, applies)


def _stored_as(order: Callable[[int], Sequence[int]]) -> Callable[[Case, Array], Array]:
    """The weights' memory is taken to hold their axes in this order."""

    def change(case: Case, weights: Array) -> Array:
        axes = order(weights.ndim)
        return weights.reshape([weights.shape[axis] for axis in axes]).transpose(np.argsort(axes))

    return change


def _has_taps(case: Case) -> bool:
    return any(length > 1 for length in case.attributes["kernel"])


def _padded_with_stored_zero(case: Case, image: Array, taps: Sequence[Array]) -> Array:
    return gathered(image, taps, -float(zero_point_of(case.operands[0])))


def _channels_in_eights(case: Case, image: Array, taps: Sequence[Array]) -> Array:
    channels = image.shape[-1]
    return gathered(np.where(np.arange(channels) < channels // 8 * 8, image, 0), taps)


def _rows_run_on(case: Case, image: Array, taps: Sequence[Array]) -> Array:
    """The image gets margins that hold what precedes and follows each row in memory."""
    axis = window_of(case)[-1]
    first = -axis.before
    columns = np.arange(first, axis.length + max(axis.overhang, 0))
    pixels = image.reshape(-1, image.shape[-1])
    index = np.arange(0, len(pixels), axis.length)[:, None] + columns
    widened = pixels.take(index, axis=0, mode="clip")
    widened = widened.reshape(*image.shape[:-2], len(columns), image.shape[-1])
    return gathered(widened, [*taps[:-1], axis.positions() - first])


def _edge_only(case: Case, axis: Axis) -> Array:
    return np.where(axis.taps()[:, -1:] == OUTSIDE, OUTSIDE, axis.taps())


def _undivided(case: Case, axis: Axis) -> Array:
    starts = np.arange(axis.length)[:, None] + axis.before - np.arange(axis.kernel) * axis.dilation
    place = starts // axis.stride
    return np.where((place >= 0) & (place < axis.places), place, OUTSIDE)


def _last_writer_only(case: Case, axis: Axis) -> Array:
    taps = taps_of(case, axis)
    return np.where(taps == taps.max(axis=1, keepdims=True), taps, OUTSIDE)


def _unreached_repeats(case: Case, axis: Axis) -> Array:
    reached = min(axis.length + axis.overhang, axis.length)
    return np.asarray(taps_of(case, axis)[np.minimum(np.arange(axis.length), reached - 1)])


_ANY = (
    *window_faults(lambda window: DotProduct(Convolution(window)).run).values(),
    _tapping("kernel_flipped", "the kernel is mirrored", lambda c, a: taps_of(c, a)[:, ::-1]),
    _tapping(
        "tap_counter_of_3_bits",
        "only the first 8 taps of an axis are summed",
        lambda case, axis: np.where(np.arange(axis.kernel) < 8, taps_of(case, axis), OUTSIDE),
    ),
    _tapping(
        "coordinate_of_7_bits",
        "an input coordinate wraps at 128",
        lambda case, axis: np.fmod(taps_of(case, axis), 128),
    ),
    _reading(
        "kernel_transposed",
        "the kernel's rows are read as its columns",
        _stored_as(lambda rank: (*range(rank - 3), rank - 2, rank - 3, rank - 1)),
        lambda case: min(case.attributes["kernel"][-2:]) > 1,
    ),
    _reading(
        "weights_channels_first",
        "the weights' channels are taken to come before their taps",
        _stored_as(lambda rank: (0, rank - 1, *range(1, rank - 1))),
        _has_taps,
    ),
    limited(
        Fault(
            "padding_ignores_zero_point",
            "a tap outside the input reads a stored 0, not the zero point",
            DotProduct(Convolution(gather=_padded_with_stored_zero)).run,
            lambda case: any((taps_of(case, axis) == OUTSIDE).any() for axis in window_of(case)),
        ),
        ZERO_POINT_TYPES,
    ),
    Fault(
        "channels_past_8_dropped",
        "input channels are read in vectors of 8, and a partial last one is left out",
        DotProduct(Convolution(gather=_channels_in_eights)).run,
        lambda case: case.operands[0].shape[-1] > 8 and case.operands[0].shape[-1] % 8,
    ),
    accepted("zero_stride_accepted", "a stride of 0 is run", "stride0", _NOT_IN_ONNX),
    accepted(
        "zero_point_of_16_bits_accepted",
        "a 16-bit input with a zero point is run",
        "zeropoint",
        only_types((QI16,), "it is a rule of qi16"),
        only_formats(("tflite", "tosa"), "the format has no such rule"),
    ),
)
FORWARD = (
    *_ANY,
    _tapping(
        "edge_repeated",
        "padding repeats the image's edge",
        lambda _, axis: np.clip(axis.positions(), 0, axis.length - 1),
    ),
    _tapping(
        "overhanging_window_skipped", "a window past the image's end sums nothing", _edge_only
    ),
    Fault(
        "rows_run_on",
        "padding on the innermost axis reads the neighbouring row",
        DotProduct(Convolution(gather=_rows_run_on)).run,
        lambda case: (window_of(case)[-1].taps() == OUTSIDE).any(),
    ),
    accepted("zero_dilation_accepted", "a dilation of 0 is run", "dilation0", _NOT_IN_ONNX),
    accepted("negative_padding_accepted", "negative padding crops the input", "negative"),
    accepted(
        "inexact_division_accepted",
        "a stride that does not divide the padded input is run",
        "inexact",
        only_formats(("tosa",), "only TOSA has that rule"),
    ),
)
DENSE = (
    _reading(
        "weights_outputs_last",
        "the weights' output channel is taken to be their innermost axis",
        _stored_as(lambda rank: (*range(1, rank), 0)),
        lambda case: case.operands[1].shape[0] > 1,
    ),
)
DEPTHWISE = (
    _reading(
        "multiplier_outermost",
        "the weights are read by multiplier and then by input channel",
        lambda case, weights: weights.reshape(
            *weights.shape[:-1], case.attributes["depth_multiplier"], -1
        ).mT.reshape(weights.shape),
        lambda case: 1 < case.attributes["depth_multiplier"] < case.outputs[0].shape[-1],
    ),
    Fault(
        "multiplier_refused",
        "a depth multiplier above 1 is refused",
        common.refusing,
        lambda case: case.attributes["depth_multiplier"] > 1,
    ),
)
TRANSPOSED = (
    *(
        replace(fault, report="https://github.com/microsoft/onnxruntime/issues/9370")
        if fault.name == "odd_padding_at_start"
        else fault
        for fault in _ANY
    ),
    _tapping(
        "input_repeated", "the input is upsampled by repeating it, not with zeros", _undivided
    ),
    _tapping("overlap_overwritten", "overlapping windows overwrite each other", _last_writer_only),
    _tapping(
        "unreached_end_repeats",
        "outputs past the last window repeat the last one that it reaches",
        _unreached_repeats,
    ),
)
