"""What the two kinds of pooling share as operators: ids, faults and defects."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, Implementation, only_formats, only_types
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.activation import activation_faults, require_limits
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES, loading_faults
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32
from verif.ops.kit.windows.auto_pad import with_negative_padding
from verif.ops.kit.windows.faults import each_axis, reversing, window_faults
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Sliding, leaves_unread, pads_of, window_of
from verif.ops.kit.windows.layout import channels_first_shape, has_dilated_auto_pad
from verif.ops.pooling import calls, lean_calls, reference
from verif.ops.pooling.channels_first import walking_faults
from verif.ops.pooling.reference import TAPS, Pool, Pooling, window_size

_ONNX_ONLY = only_formats(("onnx",), "only ONNX dilates a pooling window")
ACTIVATED_TYPES = only_types((F32, *QUANTIZED), "TFLite fuses no activation in this type")
ACTIVATION_FAULTS = "activation_ignored relu6_unbounded relu_bounded relu1_as_relu"
_FLAG_WORDS = {
    "ceil_mode": "ceil",
    "count_include_pad": "countpad",
    "is_global": "global",
    "p": "p",
    "is_averaged": "averaged",
}


def pooling(
    name: str, right: Pooling, quantized: Callable[[Call], Call], **fields: Any
) -> Operator:
    """`quantized` chooses what a call leaves open. `fields` are the rest of an `Operator`'s."""

    def calibrate(call: Call) -> Call:
        require_limits(call := quantized(call))
        return call

    operator = Operator(
        name=name,
        operands=[Operand("input")],
        infer=reference.infer,
        calibrate=calibrate,
        integer_parameters=lambda case: {"window.pads": pads_of(case)},
        calls=lambda operator: chain(
            calls.table_calls(operator), lean_calls.window_calls(operator, 2)
        ),
        random_calls=calls.random_calls,
        fill=calls.fill,
        words=_words,
        rules=reference.SHARED_RULES,
        faults=list(_shared_faults(right)),
        defects=_DEFECTS,
        **fields,
    )
    return with_negative_padding(operator)


def _words(call: Call[Pool]) -> Iterator[str]:
    yield from call.attributes.words()
    for name, value in call.attributes.stated.items():
        if name in _FLAG_WORDS:
            yield f"{_FLAG_WORDS[name]}{int(value)}"
        elif name not in Sliding.fields():
            is_plain = name in ("activation", "layout")
            yield value.lower() if is_plain else name.removesuffix("_mode") + value


def _shared_faults(right: Pooling) -> Iterator[Fault]:
    for fault in window_faults(
        lambda window: replace(right, window=window).run,
        ("kernel_transposed", "the kernel's height and width are exchanged", reversing("kernel")),
        (
            "stride_is_kernel",
            "windows always lie side by side",
            each_axis("stride", lambda a: a.kernel),
        ),
    ):
        yield fault.within(_ONNX_ONLY) if "dilation" in fault.name else fault
    yield from _counting_faults(right)
    yield from _reading_faults(right)
    yield from walking_faults(right.run)
    yield from activation_faults(right.run, ACTIVATED_TYPES)
    yield from loading_faults(right.arithmetic)
    yield common.minimum_saturated(right.run)


def _counting_faults(right: Pooling) -> Iterator[Fault]:
    def adding(windows: Callable[[Axis], int]) -> Implementation:
        def run(case: Case, operands: Arrays) -> Arrays:
            batch, *_, channels = case.outputs[0].shape
            shape = (batch, *(axis.places + windows(axis) for axis in window_of(case)), channels)
            return right.run(case.but(outputs=(case.outputs[0].reshaped(shape),)), operands)

        return run

    floored = adding(lambda axis: -(axis.overhang > axis.after))
    yield Fault(
        "ceil_mode_ignored",
        "the number of windows is always rounded down",
        floored,
        reference.overhangs,
    )
    yield Fault(
        "window_past_the_input",
        "`ceil_mode` keeps a last window that starts past the input",
        adding(lambda axis: axis.overhang < axis.after),
        reference.drops_a_window,
        report="https://github.com/pytorch/pytorch/issues/45357",
    )


def _reading_faults(right: Pooling) -> Iterator[Fault]:
    def tapping(name: str, explanation: str, taps: Callable[[Axis], Array]) -> Fault:
        def applies(case: Case) -> bool:
            return any((taps(axis) != axis.taps()).any() for axis in window_of(case))

        return right.fault(name, explanation, applies, taps=taps)

    def skipping(name: str, explanation: str, skipped: slice) -> Fault:
        def fold(case: Case, windows: Array) -> Array:
            return right.fold(case, np.delete(windows, skipped, TAPS))

        def applies(case: Case) -> bool:
            return 0 < len(range(window_size(case))[skipped]) < window_size(case)

        return right.fault(name, explanation, applies, fold=fold)

    def carried(case: Case, windows: Array) -> Array:
        own = right.fold(case, windows)
        before = np.roll(own, 1, axis=-2)
        before[..., 0, :] = right.neutral(case)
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
    yield right.fault(
        "accumulator_not_cleared",
        "each window also takes in the one before it",
        lambda case: case.outputs[0].shape[-2] > 1,
        fold=carried,
    )
    yield right.fault(
        "padding_is_stored_zero",
        "a tap outside the input reads a stored 0",
        reference.reads_padding,
        neutral=lambda case: float(load(case.operands[0], np.zeros(()))),
    ).within(ZERO_POINT_TYPES)
    yield Fault(
        "channels_taken_for_planes",
        "the input is read as if its channels came before its rows",
        common.before(
            right.run, lambda _, x: np.moveaxis(x.reshape(channels_first_shape(x.shape)), 1, -1)
        ),
        lambda case: case.operands[0].shape[-1] > 1,
    )


def _pads_past_kernel(case: Case[Pool]) -> bool:
    is_wide = any(max(axis.before, axis.after) >= axis.kernel for axis in window_of(case))
    return is_wide and case.attributes.is_dilated


_DEFECTS = (
    litert_clamps_infinity(lambda case: case.data in ("infinities", "bottomless")),
    Defect(
        "no_pooling_past_auto_pad",
        "onnxruntime-unoptimized",
        "1.32",
        "float pooling is refused where `auto_pad` works out to less than zero",
        lambda case: case.attributes.padding.startswith("same") and leaves_unread(case) > 0,
        "gap",
    ),
    Defect(
        "auto_pad_ignores_dilation",
        "onnxruntime-unoptimized",
        "1.32",
        "pooling works out `auto_pad` from the undilated kernel, so the output is too small",
        has_dilated_auto_pad,
        example='op = "max_pool2d", dtype = "f32", inputs = [{ shape = [1, 1, 3, 1] }], '
        'attributes = { kernel = [1, 2], dilations = [1, 2], padding = "same_lower" }',
    ),
    Defect(
        "no_padding_past_undilated_kernel",
        "onnxruntime-unoptimized",
        "1.32",
        "padding as long as the kernel is refused, though dilation makes the window longer",
        _pads_past_kernel,
        "gap",
        example='op = "max_pool2d", dtype = "f32", inputs = [{ shape = [1, 1, 2, 1] }], '
        'attributes = { kernel = [1, 2], dilations = [1, 2], padding = "explicit", '
        "pads = [0, 0, 2, 0] }",
    ),
)
