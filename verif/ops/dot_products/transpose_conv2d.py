"""transpose_conv2d: each input element adds a window to the output."""

from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.ops.dot_products import convolution_forms as forms
from verif.ops.dot_products.convolution import (
    POSITIVE_STRIDE,
    Transposed,
    taps_of,
)
from verif.ops.dot_products.convolution_family import NO_DILATION, SHORT_BIAS, convolving
from verif.ops.dot_products.convolution_faults import (
    OF_ANY,
    OF_DENSE,
    mistapping,
)
from verif.ops.kit import faults as common
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.types import QI16
from verif.ops.kit.windows.geometry import (
    OUTSIDE,
    Axis,
)

_UNDILATED = "the format's transposed convolution has no dilation"


def _undilated(form: Form) -> Form:
    return form.unless(lambda case: _UNDILATED if case.attributes.is_dilated else None)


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


_FORMS = (
    forms.TF.named("Conv2DBackpropInput"),
    _undilated(forms.TFLITE_TRANSPOSED.named("TRANSPOSE_CONV")),
    forms.ONNX.named("ConvTranspose"),
    *map(_undilated, forms.tosa_forms("TRANSPOSE_CONV2D")),
)
(_ODD_PADDING,) = common.named(OF_ANY, "odd_padding_at_start")
_FAULTS = (
    replace(_ODD_PADDING, report="https://github.com/microsoft/onnxruntime/issues/9370"),
    *OF_DENSE,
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
TRANSPOSE_CONV2D = convolving("transpose_conv2d", Transposed, _FORMS).extended(
    faults=_FAULTS,
    exemptions=[
        Exemption(_UNDILATED, formats=("tflite", "tosa")).of(
            "dilation_ignored dilations_reversed dilation_lost_with_stride dilation_of_1_bit"
            " same_padding_ignores_dilation"
        )
    ],
    defects=[
        SHORT_BIAS,
        NO_DILATION,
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
