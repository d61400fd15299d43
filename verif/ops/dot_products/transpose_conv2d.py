"""transpose_conv2d: each input element adds a window to the output."""

from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.ops.dot_products import convolution_family as family
from verif.ops.dot_products import convolution_readers as readers
from verif.ops.dot_products import nodes
from verif.ops.dot_products.channels_first import exchanged_channels, with_channels_first
from verif.ops.dot_products.convolution import (
    FAULTS,
    OUTPUTS_LAST,
    RIGHT,
    Transposed,
    TransposedPlane,
    mistapping,
    taps_of,
)
from verif.ops.dot_products.integer_sums import with_integer_sums
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.nodes.forms import tf, when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.types import F32, QI8, QI16, QU8
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, window_of
from verif.ops.kit.windows.rules import POSITIVE_STRIDE

_UNDILATED = "the format's transposed convolution has no dilation"
_VERSIONS = {F32: 1, QU8: 1, QI8: 2, QI16: 2}
_VARIANTS = nodes.Variants(narrow_bias=5)


def _by_input(write: Writer[Transposed], weights: Value) -> Value:
    """By input channel, output channel within its group, and the kernel's axes."""
    (outputs, *kernel, depth), groups = weights.spec.shape, write.attributes.group_count
    last = len(kernel) + 1
    if groups == 1:
        return layout.rearranged(write, weights, (last, *range(last)))
    if weights.data is not None:
        stored = exchanged_channels(np.moveaxis(weights.data, -1, 1), groups)
        return write.graph.constant(stored, weights.spec.dtype, weights.spec.quantization)
    split = write.reshape(weights, (groups, outputs // groups, *kernel, depth))
    turned = write.transposed(split, (0, last + 1, *range(1, last + 1)))
    return write.reshape(turned, (groups * depth, outputs // groups, *kernel))


def _tf(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    shape = write.integers(write.case.outputs[0].shape)
    if write.attributes.group_count == 1:
        filters = layout.rearranged(write, weights, (1, 2, 0, 3))
    else:
        filters = layout.rearranged(write, _by_input(write, weights), (2, 3, 1, 0))
    return family.tf_convolution(write, "Conv2DBackpropInput", shape, filters, image, bias=bias)


def _tflite(write: Writer[Transposed], image: Value, weights: Value, *bias: Value) -> Value:
    """A padding that TFLite has no name for is cut off a `valid` result."""
    case = write.case
    (output,), padding = case.outputs, str(case.attributes.padding)
    shape = output.shape
    if padding not in layout.TFLITE_PADDING:
        padding, shape = "valid", padded_shape(shape, layout.stated_pads(case))
    version = 4 if tflite_activation(case) else 3 if bias else _VERSIONS[case.dtype]
    whole = write(
        "TRANSPOSE_CONV",
        write.integers(shape),
        weights,
        image,
        *bias,
        result=output.reshaped(shape),
        options="TransposeConvOptions",
        quantizedBiasType=nodes.named_bias_type(case),
        version=max(version, _VARIANTS.version(case) or 1),
        **family.tflite_options(case, padding),
    )
    starts = tuple(axis.before for axis in window_of(case))
    return layout.cropped(write, whole, starts, output.shape[1:-1])


def _onnx(write: Writer[Transposed], *operands: Value) -> Value:
    """`auto_pad` implies one output size, so another is reached by `pads` and `output_padding`."""
    window, is_same = window_of(write.case), write.attributes.padding.startswith("same")
    is_implied = all(a.length == a.places * a.stride and a.overhang >= 0 for a in window)
    settings: dict[str, Any] = {}
    if not (is_same and is_implied):
        unreached = [axis.after - axis.overhang for axis in window]
        settings["output_padding"] = unreached if any(unreached) else None
    if is_same and not is_implied:
        pads = [axis.before for axis in window] + [axis.after for axis in window]
        settings |= {"auto_pad": None, "pads": pads}
    return family.onnx_convolution(write, "ConvTranspose", *operands, **settings)


def _tosa(write: Writer[Transposed], *operands: Value) -> Value:
    out_pad = [-n for axis in window_of(write.case) for n in (axis.before, axis.overhang)]
    window = {"out_pad": out_pad, "stride": list(write.attributes.strides)}
    shape = write.case.outputs[0].shape
    return nodes.tosa_convolution(write, "TRANSPOSE_CONV2D", operands, shape, **window)


_DILATED = when(lambda case: case.attributes.is_dilated, _UNDILATED)
_WIDELY_PADDED = when(
    lambda case: any(max(axis.before, axis.overhang) >= axis.kernel for axis in window_of(case)),
    "TOSA cuts less than a kernel's length off the output",
)
ONNX_FORM = nodes.onnx_form(family.in_either_layout(_onnx, _by_input), "ConvTranspose")
_FORMS = (
    tf(_tf, IEEE_AND_BF16).named("Conv2DBackpropInput"),
    nodes.tflite_layer(_tflite, "TRANSPOSE_CONV", _VERSIONS, _VARIANTS).unless(_DILATED),
    ONNX_FORM,
    *nodes.tosa_forms(
        _tosa,
        ["TRANSPOSE_CONV2D"],
        _DILATED,
        _WIDELY_PADDED,
        family.GROUPED,
        layout.tosa_window_obstacle,
    ),
)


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


(_ODD_PADDING,) = common.named(FAULTS, "odd_padding_at_start")
OWN_FAULTS = (
    replace(_ODD_PADDING, report="https://github.com/microsoft/onnxruntime/issues/9370"),
    OUTPUTS_LAST,
    mistapping(
        "input_repeated", "the input is upsampled by repeating it, not with zeros", _undivided
    ),
    mistapping(
        "overlap_overwritten", "overlapping windows overwrite each other", _last_writer_only
    ),
    mistapping(
        "unreached_end_repeats",
        "outputs past the last window repeat the last one that it reaches",
        _unreached_repeats,
    ),
)
_CHANNELS_LAST = family.convolving("transpose_conv2d", TransposedPlane, _FORMS).extended(
    readers=[readers.TRANSPOSE_CONV],
    faults=OWN_FAULTS,
    exemptions=[
        Exemption(_UNDILATED, formats=("tflite", "tosa")).of(
            "dilation_ignored dilations_reversed dilation_lost_with_stride dilation_of_1_bit"
            " same_padding_ignores_dilation"
        )
    ],
    defects=[
        family.SHORT_BIAS,
        family.NO_DILATION,
        Defect(
            "no_grouped_transposed_convolution",
            "tensorflow",
            "2.20",
            "the CPU kernel of Conv2DBackpropInput has no groups",
            lambda case: case.attributes.group_count > 1,
            "gap",
        ),
        Defect(
            "xnnpack_crashes_on_stride",
            "litert-xnnpack",
            "2.4.1",
            "a TRANSPOSE_CONV with stride 0 crashes the process, though LiteRT's own kernel "
            "rejects it",
            lambda case: case.rule == POSITIVE_STRIDE and case.dtype is not QI16,
            "unsafe",
        ),
    ],
)
TRANSPOSE_CONV2D = with_channels_first(with_integer_sums(_CHANNELS_LAST, RIGHT), RIGHT.run)
