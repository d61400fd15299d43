"""What the convolutions share as operators, and the defects that several of them meet."""

from collections.abc import Sequence
from functools import partial

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.tensor import shape_name
from verif.ops.dot_products import convolution
from verif.ops.dot_products.answers import integer_parameters
from verif.ops.dot_products.calls import BIAS_PER_CHANNEL
from verif.ops.dot_products.convolution_calls import Convolutions
from verif.ops.dot_products.convolution_faults import OF_ANY, OF_FORWARD, RIGHT
from verif.ops.dot_products.family import as_layer, dot_product
from verif.ops.dot_products.faults import unknown_length_taken_for_1
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import QI16
from verif.ops.kit.windows import auto_pad
from verif.ops.kit.windows.geometry import Sliding, leaves_unread
from verif.ops.kit.windows.layout import window_parameters
from verif.ops.kit.windows.rules import NO_CROPPING, POSITIVE_DILATION, POSITIVE_STRIDE


def convolving(
    name: str, kind: type[convolution.Convolution], forms: Sequence[Form], rank: int = 2
) -> Operator:
    infer, tables = partial(convolution.infer, rank), Convolutions(name, kind, rank).tables()
    operator = as_layer(dot_product(name, RIGHT, infer, forms, tables, _words), RIGHT).extended(
        attributes=kind,
        integer_parameters=_integer_parameters,
        rules=[POSITIVE_STRIDE, convolution.SYMMETRIC_16_BITS],
        faults=OF_ANY,
    )
    if kind is convolution.Transposed:
        return operator
    return auto_pad.with_negative_padding(operator).extended(
        rules=[POSITIVE_DILATION, NO_CROPPING, convolution.ENDS_EXACTLY],
        faults=[*OF_FORWARD, unknown_length_taken_for_1(RIGHT)],
        defects=_OF_AUTO_PAD,
    )


def _integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    return {} if case.expects_refusal else window_parameters(case) | integer_parameters(case)


def _words(call: Call[Sliding]) -> tuple[str, ...]:
    shape = call.outputs[0].shape
    target = shape[1:] if call.attributes.is_transposed else shape[-1:]
    return f"to{shape_name(target)}", *call.attributes.words()


def _is_shifted_by_ort(case: Case) -> bool:
    # A smaller shortfall is rounded to no shift.
    least = {"same": 3, "same_lower": 4}.get(case.attributes.padding)
    return least is not None and not case.attributes.is_dilated and leaves_unread(case) >= least


SHORT_BIAS = Defect(
    "xnnpack_runs_short_bias",
    "litert-xnnpack",
    "2.4.1",
    "a convolution whose bias is too short runs, and reads past the bias's end",
    lambda case: case.rule == BIAS_PER_CHANNEL and case.dtype is not QI16,
    "unsafe",
)
NO_DILATION = Defect(
    "no_dilated_convolution",
    "tensorflow",
    "2.20",
    "the CPU kernels of Conv3D and Conv2DBackpropInput have no dilation",
    lambda case: case.attributes.is_dilated,
    "gap",
)
_OF_AUTO_PAD = (
    Defect(
        "no_dilated_auto_pad",
        "onnxruntime-unoptimized",
        "1.32",
        "Conv has no kernel for dilation together with SAME_UPPER or SAME_LOWER",
        lambda case: case.attributes.padding == "same_lower" and case.attributes.is_dilated,
        "gap",
    ),
    Defect(
        "auto_pad_below_zero",
        "onnxruntime-unoptimized",
        "1.32",
        "where `auto_pad` works out below zero, Conv cuts more off the end than off the start",
        _is_shifted_by_ort,
        "tolerated",
    ),
)
