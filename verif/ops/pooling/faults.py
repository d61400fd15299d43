"""Faults that either kind of pooling can have."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, Implementation, only_formats, only_types
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.activation import activation_faults
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES, loading_faults
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.types import F32
from verif.ops.kit.windows.faults import Placing, misplacing, window_faults
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Window, window_of
from verif.ops.kit.windows.layout import channels_first_shape
from verif.ops.pooling.reference import TAPS, Pooling, drops_a_window, window_size

_NOT_FOR_IMAGES = "element_counter_of_16_bits scalar_refused rank_5_refused empty_tensor_refused"
_ONNX_ONLY = only_formats(("onnx",), "only ONNX dilates a pooling window")
ACTIVATED_TYPES = only_types((F32, *QUANTIZED), "TFLite fuses no activation in this type")


def reads_padding(case: Case) -> bool:
    return any(axis.before > 0 or axis.overhang > 0 for axis in window_of(case))


def shared_faults(right: Pooling) -> Iterator[Fault]:
    for fault in window_faults(partial(_placed_by, right)):
        yield fault.within(_ONNX_ONLY) if "dilation" in fault.name else fault
    yield from _placing(right)
    yield from _reading(right)
    yield from common.without(layout_faults(right.run), _NOT_FOR_IMAGES)
    yield from activation_faults(right.run, ACTIVATED_TYPES)
    yield from loading_faults(right.arithmetic)
    yield common.minimum_saturated(right.run)


def _placed_by(right: Pooling, window: Placing) -> Implementation:
    return replace(right, window=window).run


def _resized(right: Pooling, places: Callable[[Case, Window], list[int]]) -> Implementation:
    def run(case: Case, operands: Arrays) -> Arrays:
        (output,) = case.outputs
        shape = (output.shape[0], *places(case, window_of(case)), output.shape[-1])
        return right.run(replace(case, outputs=(output.reshaped(shape),)), operands)

    return run


def _placing(right: Pooling) -> Iterator[Fault]:
    def floored(case: Case, window: Window) -> list[int]:
        return [axis.places - (axis.overhang > axis.after) for axis in window]

    def undropped(case: Case, window: Window) -> list[int]:
        return [a.places + extra for a, extra in zip(window, drops_a_window(case), strict=True)]

    def turned(case: Case) -> Window:
        rows, columns = window_of(case)
        return rows._replace(kernel=columns.kernel), columns._replace(kernel=rows.kernel)

    def tiled(case: Case) -> Window:
        return tuple(axis._replace(stride=axis.kernel) for axis in window_of(case))

    yield Fault(
        "ceil_mode_ignored",
        "the number of windows is always rounded down",
        _resized(right, floored),
        lambda case: any(axis.overhang > axis.after for axis in window_of(case)),
    )
    yield Fault(
        "window_past_the_input",
        "`ceil_mode` keeps a last window that starts past the input",
        _resized(right, undropped),
        lambda case: any(drops_a_window(case)),
        report="https://github.com/pytorch/pytorch/issues/45357",
    )
    placed_by = partial(_placed_by, right)
    explanation = "the kernel's height and width are exchanged"
    yield misplacing(placed_by, "kernel_transposed", explanation, turned)
    yield misplacing(placed_by, "stride_is_kernel", "windows always lie side by side", tiled)


def _reading(right: Pooling) -> Iterator[Fault]:
    def tapping(name: str, explanation: str, taps: Callable[[Axis], Array]) -> Fault:
        def applies(case: Case) -> bool:
            return any((taps(axis) != axis.taps()).any() for axis in window_of(case))

        return Fault(name, explanation, replace(right, taps=taps).run, applies)

    def skipping(name: str, explanation: str, skipped: slice) -> Fault:
        def fold(case: Case, windows: Array) -> Array:
            return right.fold(case, np.delete(windows, skipped, TAPS))

        def applies(case: Case) -> bool:
            return 0 < len(range(window_size(case))[skipped]) < window_size(case)

        return Fault(name, explanation, replace(right, fold=fold).run, applies)

    def carried(case: Case, windows: Array) -> Array:
        own = right.fold(case, windows)
        before = np.roll(own, 1, axis=2)
        before[:, :, 0] = right.neutral(case)
        return right.fold(case, np.stack([own, before], TAPS))

    yield skipping("first_tap_skipped", "a window's first element is skipped", slice(1))
    yield skipping("last_tap_skipped", "a window's last element is skipped", slice(-1, None))
    for bits in (8, 16):
        explanation = f"only the first {2**bits:,} elements of a window are read"
        yield skipping(f"tap_counter_of_{bits}_bits", explanation, slice(2**bits, None))
    yield tapping(
        "kernel_of_3_bits",
        "only the first 8 taps of an axis are read",
        lambda axis: np.where(np.arange(axis.kernel) < 8, axis.taps(), OUTSIDE),
    )
    yield tapping(
        "coordinate_of_8_bits", "an input coordinate wraps at 256", lambda a: np.fmod(a.taps(), 256)
    )
    yield tapping(
        "padding_wraps_around",
        "a tap outside the image reads its other side",
        lambda axis: axis.positions() % axis.length,
    )
    yield Fault(
        "accumulator_not_cleared",
        "each window also takes in the one before it",
        replace(right, fold=carried).run,
        lambda case: case.outputs[0].shape[2] > 1,
    )
    yield Fault(
        "padding_is_stored_zero",
        "a tap outside the input reads a stored 0",
        replace(right, neutral=lambda case: float(load(case.operands[0], np.zeros(())))).run,
        reads_padding,
    ).within(ZERO_POINT_TYPES)
    yield Fault(
        "channels_taken_for_planes",
        "the input is read as if its channels came before its rows",
        common.before(right.run, _from_planes),
        lambda case: case.operands[0].shape[-1] > 1,
    )


def _from_planes(dtype: DType, image: Array) -> Array:
    return np.moveaxis(image.reshape(channels_first_shape(image.shape)), 1, -1)
