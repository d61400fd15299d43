"""What the convolutions share as operators: their nodes, and defects that several of them meet.

Weights are stored as TFLite has them, but for CONV_3D.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import DType
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.tensor import Quantization, shape_name
from verif.ops.dot_products import (
    convolution,
    convolution_readers,
    exported_convolutions,
    nodes,
    variant_faults,
)
from verif.ops.dot_products.channels_first import (
    as_channels_first,
    as_channels_last,
    is_channels_first,
)
from verif.ops.dot_products.convolution import FAULTS, FORWARD_FAULTS, RIGHT, Convolution
from verif.ops.dot_products.convolution_calls import Convolutions
from verif.ops.dot_products.data_sets import convolution_with_sets
from verif.ops.dot_products.family import BIAS_PER_CHANNEL, as_layer, dot_product
from verif.ops.dot_products.faults import unknown_length_taken_for_1
from verif.ops.dot_products.group_faults import GROUP_FAULTS, GROUP_SCALES
from verif.ops.dot_products.narrow_faults import nibble_faults
from verif.ops.dot_products.reference import integer_parameters, sum_scale
from verif.ops.dot_products.values import bias_type
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.faults import without
from verif.ops.kit.nodes.forms import Form, Recipe, tflite, when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, QI8, QI16, QU8
from verif.ops.kit.windows import auto_pad, layout
from verif.ops.kit.windows.geometry import leaves_unread, pads_of, window_of
from verif.ops.kit.windows.rules import NO_CROPPING, POSITIVE_DILATION, POSITIVE_STRIDE

# TFLiteConverter stamps 16 bits as it does 8.
TFLITE_VERSIONS = {F32: 1, QU8: 1, QI8: 3, QI16: 3}
_OF_SEVERAL_AXES = """strides_reversed one_stride_for_all_axes dilations_reversed kernel_transposed
    pads_in_other_order padding_of_axes_reversed"""
_NO_GROUPS = "the format's operator has no groups"


def convolving(
    name: str, kind: type[Convolution], forms: Sequence[Form], rank: int = 2
) -> Operator:
    infer, table = partial(convolution.infer, rank), Convolutions(name, kind, rank)
    tables = replace(table.tables(), exported=partial(exported_convolutions.calls, table))
    operator = as_layer(dot_product(name, RIGHT, infer, forms, tables, _words), RIGHT).extended(
        attributes=kind,
        integer_parameters=_integer_parameters,
        rules=[POSITIVE_STRIDE, convolution.SYMMETRIC_16_BITS],
        faults=FAULTS if rank > 1 else without(FAULTS, _OF_SEVERAL_AXES),
    )
    operator = _with_variants(operator, table)
    if rank == 1:  # Only ONNX has it, whose own order is channels-first.
        operator = operator.extended(calls=lambda op: map(as_channels_first, tables.calls(op)))
    if table.is_in_tosa:
        operator = convolution_with_sets(operator, table)
    if table.transposed:
        return operator.extended(readers=[convolution_readers.onnx_transposed(rank)])
    if not table.depthwise:  # ONNX's depthwise layer is one with groups.
        operator = operator.extended(readers=convolution_readers.onnx_readers(rank))
    with_readings = auto_pad.with_negative_padding(operator)
    if rank == 1:  # That is no fault in ONNX, its only format.
        faults = without(operator.faults, "same_padding_negative")
        with_readings = replace(with_readings, faults=faults, exemptions=operator.exemptions)
    return with_readings.extended(
        rules=[POSITIVE_DILATION, NO_CROPPING, convolution.ENDS_EXACTLY],
        faults=[*FORWARD_FAULTS, unknown_length_taken_for_1(RIGHT)],
        defects=[*_OF_AUTO_PAD, *variant_faults.saturating_pairs(_sums_channels)],
    )


def _with_variants(operator: Operator, table: Convolutions) -> Operator:
    """With the faults, rules and defects of what `exported_convolutions` tests."""
    is_conv2d = table.rank == 2 and not table.transposed
    faults = [variant_faults.F16_ACCUMULATOR_REFUSED, variant_faults.GLOBAL_BOUND_REFUSED]
    faults += nibble_faults(RIGHT, table.nibble_types)
    if table.rank == 2:
        faults.append(variant_faults.f16_weights_fault(RIGHT))
    if is_conv2d:
        faults.append(variant_faults.hybrid_fault(RIGHT))
    if table.depthwise:
        return operator.extended(faults=faults)
    lacking = ["tosa", *["tflite"] * (not is_conv2d), *["tf"] * (table.rank == 3)]
    no_groups = Exemption(_NO_GROUPS, formats=lacking)
    faults.append(variant_faults.NARROW_BIAS_REFUSED)
    faults += [fault.within(no_groups) for fault in GROUP_FAULTS]
    if table.transposed:
        return operator.extended(faults=faults)
    return operator.extended(
        rules=[convolution.GROUPS_DIVIDE],
        exemptions=[no_groups.of("uneven_groups_accepted")],
        faults=[*faults, GROUP_SCALES.within(no_groups), variant_faults.qlinear_fault(RIGHT)],
    )


def _sums_channels(case: Case) -> bool:
    """ONNX Runtime has another kernel where each group has one input and one output."""
    image, output = case.operands[0].shape[-1], case.outputs[0].shape[-1]
    groups = (
        image if isinstance(case.attributes, convolution.Depthwise) else case.attributes.group_count
    )
    return not image == output == groups


def _integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    return {} if case.expects_refusal else {"window.pads": pads_of(case)} | integer_parameters(case)


def _words(call: Call[Convolution]) -> tuple[str, ...]:
    shape = call.outputs[0].shape
    target = shape[1:] if call.attributes.is_transposed else shape[-1:]
    groups = call.attributes.stated.get("groups")
    return f"to{shape_name(target)}", *call.attributes.words(), f"g{groups}" if groups else ""


def tf_convolution(
    write: Writer[Convolution], op: str, *inputs: Value, bias: Sequence[Value], padding: str = ""
) -> Value:
    """`padding` is what a pad node leaves to do, if there is one."""
    case, sliding = write.case, write.attributes
    window: dict[str, Any] = {
        "strides": (1, *sliding.strides, 1),
        "dilations": (1, *sliding.dilations, 1),
    }
    if (padding := padding or sliding.padding) not in layout.TFLITE_PADDING:
        window["explicit_paddings"] = [n for pair in layout.stated_pads(case) for n in pair]
        padding = "explicit"
    result = case.outputs[0]
    sums = write(op, *inputs, result=result, T=case.dtype, padding=padding.upper(), **window)
    return nodes.tf_finished(write, sums, bias)


def tflite_options(case: Case[Convolution], padding: str) -> dict[str, Any]:
    options = {
        "padding": layout.TFLITE_PADDING[padding],
        "fusedActivationFunction": tflite_activation(case),
    }
    for letter, axis in zip("WHD", reversed(window_of(case)), strict=False):
        options[f"stride{letter}"] = axis.stride
        if not case.attributes.is_transposed:
            options[f"dilation{letter}Factor"] = axis.dilation
    return options


def _zero_bias(write: Writer) -> Value:
    """Some of TFLite's kernels require a bias."""
    case = write.case
    scales = tuple(sum_scale(case).astype(np.float32).tolist())
    quantization = Quantization(scales, (0,) * len(scales), 0) if case.dtype.is_quantized else None
    zeros = np.zeros(case.outputs[0].shape[-1])
    return write.graph.constant(zeros, bias_type(case.dtype), quantization)


def tflite_form(
    op: str, versions: Mapping[DType, int], variants: nodes.Variants, **options: Any
) -> Form:
    """`options` are the node's, beside those of its window."""

    def recipe(
        write: Writer, image: Value, weights: Value, *bias: Value
    ) -> Value | Sequence[Value]:
        image, padding = layout.with_named_padding(write, image)
        if op == "CONV_3D":
            weights = layout.rearranged(write, weights, (1, 2, 3, 4, 0))
        version = max(versions[write.case.dtype], variants.version(write.case) or 1)
        if op == "DEPTHWISE_CONV_2D" and write.attributes.is_dilated:
            version = max(version, 2)
        settings = options | tflite_options(write.case, padding) | {"version": version}
        node = tflite(op, versions, result=write.case.outputs[0], **settings)
        return node.recipe(write, image, weights, bias[0] if bias else _zero_bias(write))

    return nodes.tflite_layer(recipe, op, versions, variants)


def onnx_convolution(write: Writer, op: str, *operands: Value, **settings: Any) -> Value:
    """The operands and the result have ONNX's layout, and the writer's case is channels-last."""
    (output,), stated = write.case.outputs, write.attributes.stated
    shape = layout.channels_first_shape(output.shape)
    settings = layout.onnx_window(write.case) | {"group": stated.get("groups")} | settings
    if write.attributes.is_qlinear:
        inputs = nodes.qlinear_inputs(write, *operands)
        return write(op, *inputs, result=output.reshaped(shape), **settings)
    sums = write(op, *nodes.onnx_reals(write, *operands), result=shape, **settings)
    return nodes.onnx_finished(write, sums)


def in_either_layout(
    node: Callable[..., Value], filters: Callable[[Writer, Value], Value]
) -> Recipe:
    """`node` works in ONNX's layout, which `filters` gives to channels-last weights."""

    def recipe(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
        if is_channels_first(write.case):
            return node(replace(write, case=as_channels_last(write.case)), image, weights, *bias)
        weights = filters(write, weights)
        made = node(write, layout.channels_first(write, image), weights, *bias)
        return layout.channels_last(write, made)

    return recipe


def tosa_forms(op: str, rearrange: Callable[[Writer, Value], Value] = lambda _, w: w) -> list[Form]:
    """`rearrange` gives the weights the operator's layout."""

    def sums(write: Writer[Convolution], image: Value, weights: Value, *bias: Value) -> Value:
        image, pad = layout.tosa_fitted(write, image)
        steps = {"stride": [*write.attributes.strides], "dilation": [*write.attributes.dilations]}
        operands, shape = (image, rearrange(write, weights), *bias), write.case.outputs[0].shape
        return nodes.tosa_convolution(write, op, operands, shape, pad=pad, **steps)

    return nodes.tosa_forms(sums, [op], GROUPED, layout.tosa_window_obstacle)


def _is_shifted_by_ort(case: Case) -> bool:
    # A smaller shortfall is rounded to no shift.
    least = {"same": 3, "same_lower": 4}.get(case.attributes.padding)
    return least is not None and not case.attributes.is_dilated and leaves_unread(case) >= least


GROUPED = when(lambda case: case.attributes.group_count > 1, _NO_GROUPS)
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
        layout.has_dilated_auto_pad,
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


def _onnx_forward(op: str) -> Recipe:
    return in_either_layout(
        lambda write, *operands: onnx_convolution(write, op, *operands), layout.channels_first
    )


ONNX_CONV = (
    nodes.onnx_form(_onnx_forward("Conv"), "Conv"),
    nodes.qlinear_form(_onnx_forward("QLinearConv"), "QLinearConv"),
)
