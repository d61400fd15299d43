"""A pooling of one or three spatial axes, from that of two."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.data_set_family import SET_FAULTS
from verif.ops.kit.dynamic_operands import DYNAMIC_OPERAND_REFUSED
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32
from verif.ops.kit.windows.geometry import leaves_unread
from verif.ops.pooling import calls, lean_calls, reference
from verif.ops.pooling.channels_first import (
    as_channels_first,
    as_channels_last,
    infer_in_either_layout,
)
from verif.ops.pooling.family import ACTIVATION_FAULTS
from verif.ops.pooling.readers import onnx_readers

_OF_ACTIVATIONS = f"{ACTIVATION_FAULTS} activation_before_pooling"
_OF_TWO_AXES = (
    "kernel_transposed strides_reversed dilations_reversed one_stride_for_all_axes"
    " pads_in_other_order padding_of_axes_reversed"
)
_ABOUT_VALUES = {"long", "extremes", "special", "ties", "quantization", "rounding"}


def _same_works_out_negative(case: Case) -> bool:
    return case.attributes.padding == "same" and leaves_unread(as_channels_last(case)) > 1


TF_CROPS_VOLUME = Defect(
    "pool3d_same_padding_negative",
    "tensorflow",
    "2.20",
    "where the stride exceeds the kernel, a 3-D pool lets `SAME` padding go below zero",
    _same_works_out_negative,
)


def at_rank(planar: Operator, axes: int, forms: Sequence[Form]) -> Operator:
    def infer(call: Call) -> list[TensorSpec]:
        require(call.attributes.activation == "none", "only a 2-D pool has a fused activation")
        return reference.infer(call, axes)

    impossible = [DYNAMIC_OPERAND_REFUSED, *_OF_ACTIVATIONS.split()] + (
        _OF_TWO_AXES.split() if axes == 1 else []
    )
    impossible += SET_FAULTS.split()  # TOSA pools only two axes.
    return replace(
        planar,
        name=planar.name.replace("2d", f"{axes}d"),
        operands=planar.operands[:1],
        infer=infer_in_either_layout(infer),
        forms=forms,
        readers=[*onnx_readers(planar.names_in("onnx")[0], axes)],
        calls=partial(_table_calls, axes),
        random_calls=lambda operator, stream: lean_calls.random_calls(operator, stream, axes),
        rules=[reference.NO_CROPPING],
        faults=[fault for fault in planar.faults if fault.name not in impossible],
        exemptions=[each for each in planar.exemptions if not set(each.faults) <= set(impossible)],
    )


def _table_calls(axes: int, operator: Operator) -> Iterator[Call]:
    native = [*lean_calls.table_calls(operator, axes), *_value_calls(operator, axes)]
    yield from native
    if not operator.names_in("tf"):
        return
    twins = [as_channels_last(call) for call in native if call.dtype is F32 and not call.rule]
    for call in (*twins, *(row.call(operator, F32, axes) for row in lean_calls.NAMED_PADDINGS)):
        tags = tuple(tag for tag in call.tags if tag != "nchw")
        yield call.variant("tf", tags=tags, meant_for=("tf",))


def _value_calls(operator: Operator, axes: int) -> Iterator[Call]:
    """Those of the 2-D table, with their two axes made one, or another put between them."""

    def lengths(pair: Shape) -> Shape:
        return (math.prod(pair),) if axes == 1 else (pair[0], 1, pair[1])

    for call in calls.table_calls(operator):
        if _ABOUT_VALUES.isdisjoint(call.tags):
            continue
        (image,), pool = call.operands, call.attributes
        image = image.reshaped((image.shape[0], *lengths(image.shape[1:-1]), image.shape[-1]))
        call = call.with_attributes(kernel=lengths(pool.kernel), strides=lengths(pool.strides))
        yield as_channels_first(
            call.but(operands=(image,), outputs=tuple(s.reshaped(()) for s in call.outputs))
        ).tagged("nchw")
