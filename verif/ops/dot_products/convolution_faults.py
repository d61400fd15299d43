"""Faults of gathering a convolution's taps and of addressing its weights."""

from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault
from verif.ops.dot_products.convolution import Patches, taps_of
from verif.ops.dot_products.reference import DotProduct
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.arithmetic.quantization import zero_point_of
from verif.ops.kit.windows.faults import window_faults
from verif.ops.kit.windows.gathering import Windows
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, window_of

RIGHT = DotProduct(Patches())


def mistapping(name: str, explanation: str, wrong: Callable[[Case, Axis], Array]) -> Fault:
    def applies(case: Case) -> bool:
        return any((wrong(case, axis) != taps_of(case, axis)).any() for axis in window_of(case))

    return Fault(name, explanation, DotProduct(Patches(taps=wrong)).run, applies)


def misreading_weights(
    name: str, explanation: str, change: Callable[[Case, Array], Array], applies: Condition
) -> Fault:
    return Fault(name, explanation, RIGHT.with_weights(change).run, applies)


def _stored_as(order: Callable[[int], Sequence[int]]) -> Callable[[Case, Array], Array]:
    """The weights' memory is taken to hold their axes in this order."""

    def change(case: Case, weights: Array) -> Array:
        axes = order(weights.ndim)
        return weights.reshape([weights.shape[axis] for axis in axes]).transpose(np.argsort(axes))

    return change


def _has_taps(case: Case) -> bool:
    return any(length > 1 for length in case.attributes.kernel)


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


def _edge_only(case: Case, axis: Axis) -> Array:
    return np.where(axis.taps()[:, -1:] == OUTSIDE, OUTSIDE, axis.taps())


OF_ANY = (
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
    misreading_weights(
        "kernel_transposed",
        "the kernel's rows are read as its columns",
        _stored_as(lambda rank: (*range(rank - 3), rank - 2, rank - 3, rank - 1)),
        lambda case: min(case.attributes.kernel[-2:]) > 1,
    ),
    misreading_weights(
        "weights_channels_first",
        "the weights' channels are taken to come before their taps",
        _stored_as(lambda rank: (0, rank - 1, *range(1, rank - 1))),
        _has_taps,
    ),
    Fault(
        "padding_ignores_zero_point",
        "a tap outside the input reads a stored 0, not the zero point",
        DotProduct(Patches(gather=_padded_with_stored_zero)).run,
        lambda case: any((taps_of(case, axis) == OUTSIDE).any() for axis in window_of(case)),
    ).within(ZERO_POINT_TYPES),
    Fault(
        "channels_past_8_dropped",
        "input channels are read in vectors of 8, and a partial last one is left out",
        DotProduct(Patches(gather=_channels_in_eights)).run,
        lambda case: case.operands[0].shape[-1] > 8 and case.operands[0].shape[-1] % 8,
    ),
)
OF_FORWARD = (
    mistapping(
        "edge_repeated",
        "padding repeats the image's edge",
        lambda _, axis: np.clip(axis.positions(), 0, axis.length - 1),
    ),
    mistapping(
        "overhanging_window_skipped", "a window past the image's end sums nothing", _edge_only
    ),
    Fault(
        "rows_run_on",
        "padding on the innermost axis reads the neighbouring row",
        DotProduct(Patches(gather=_rows_run_on)).run,
        lambda case: (window_of(case)[-1].taps() == OUTSIDE).any(),
    ),
)
OF_DENSE = (
    misreading_weights(
        "weights_outputs_last",
        "the weights' output channel is taken to be their innermost axis",
        _stored_as(lambda rank: (*range(1, rank), 0)),
        lambda case: case.operands[1].shape[0] > 1,
    ),
)
