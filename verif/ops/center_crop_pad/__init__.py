"""center_crop_pad: each axis cut or padded at both ends (see docs/operators/center_crop_pad.md).

Only ONNX has the operator. The other formats slice and then pad.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Exemption, Fault, Implementation, only_types
from verif.core.graph import Value
from verif.ops.center_crop_pad import calls
from verif.ops.center_crop_pad.reference import (
    CenterCropPad,
    Offset,
    axes_of,
    centred,
    crops,
    infer,
    is_static,
    overlaps,
    pads,
)
from verif.ops.kit.arithmetic.quantization import real_range
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import not_in_tosa, refusing
from verif.ops.kit.movement.family import TYPES, copying
from verif.ops.kit.movement.faults import Move, running, stride_of_16_bits
from verif.ops.kit.nodes import slicing
from verif.ops.kit.nodes.forms import Form, onnx, tf
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import linear_parameters
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, I32, I64, QI8, QU8

_FIELD = 2**16
_NEEDS_PAD = Exemption(
    "TFLite's PAD does not take this type",
    frozenset(DType).difference(slicing.TFLITE_VERSIONS["PAD"]),
    ["tflite"],
)


def _onnx(write: Writer[CenterCropPad], data: Value) -> Value:
    stated, (output,) = write.attributes, write.case.outputs
    constant = write.graph.constant
    shape = write.run_time.get("shape") or constant(stated.shape, DType(stated.shape_type))
    if not output.stored_zero:
        return write("CenterCropPad", data, shape, result=output, axes=stated.axes)
    # The operator pads with a stored 0, so it has to see the real values.
    quantization = linear_parameters(write, output)
    real = write("DequantizeLinear", data, *quantization, result=F32)
    real = write("CenterCropPad", real, shape, result=output.shape, axes=stated.axes)
    return write("QuantizeLinear", real, *quantization, result=output)


def _onnx_obstacle(case: Case) -> str | None:
    (output,) = case.outputs
    overflows = output.stored_zero and max(map(abs, real_range(output))) > F32.highest
    return "the real values, which ONNX has to pad, overflow float32" if overflows else None


def _sliced_and_padded(write: Writer[CenterCropPad], data: Value) -> Value:
    return (_with_constants if is_static(write.case) else _with_arithmetic)(write, data)


def _with_constants(write: Writer[CenterCropPad], value: Value) -> Value:
    case, output = write.case, write.case.outputs[0]
    spans = overlaps(value.spec.shape, output.shape)
    kept = tuple(span.kept for span in spans)
    if kept != value.spec.shape or not pads(case):
        start = [span.source for span in spans]
        value = slicing.slice_at(write, value, start, kept, output.reshaped(kept))
    if not pads(case):
        return value
    amounts = [
        (span.destination, target - span.destination - span.kept)
        for span, target in zip(spans, output.shape, strict=True)
    ]
    return slicing.pad_at(write, value, amounts, output)


def _with_arithmetic(write: Writer[CenterCropPad], data: Value) -> Value:
    lengths, output = Lengths(write), write.case.outputs[0]
    rank = len(output.shape)
    shape = lengths.shape_of(data)
    if write.run_time:
        targets = lengths.converted(write.run_time["shape"])
    else:
        targets = write.integers(write.attributes.shape)
    if write.attributes.axes is not None:
        axes = axes_of(write.case)
        positions = [rank + axes.index(axis) if axis in axes else axis for axis in range(rank)]
        targets = lengths.pick(lengths.join(shape, targets), positions)

    kept = lengths.minimum(shape, targets)
    start = lengths.halve(lengths.subtract(shape, kept))
    overlap = replace(output, dynamic=tuple(range(rank)))
    value = slicing.slice_by(write, data, start, kept, overlap)
    added = lengths.subtract(targets, kept)
    before = lengths.halve(added)
    amounts = lengths.paddings(before, lengths.subtract(added, before))
    return slicing.pad_by(write, value, amounts, output)


def _tflite_obstacle(case: Case[CenterCropPad]) -> str | None:
    # Every type that PAD takes, SLICE takes too.
    op = "SLICE" if is_static(case) and not pads(case) else "PAD"
    if rank_of(case) > 5:
        return f"TFLite's {op} stops at rank 5"
    return slicing.tflite_obstacle(op, case.dtype)


_FORMS = (
    tf(_sliced_and_padded, TYPES),
    Form("tflite", TYPES, _sliced_and_padded, _tflite_obstacle),
    onnx(_onnx, TYPES, opset=18).named("CenterCropPad").unless(_onnx_obstacle),
    Form("tosa", TYPES, _sliced_and_padded, slicing.tosa_obstacle),
)


def _padding(name: str, text: str, move: Move, applies: Condition = lambda case: True) -> Fault:
    """A fault that only a call that pads can meet."""
    return Fault(name, text, running(move), lambda c: pads(c) and applies(c), (_NEEDS_PAD,))


def _offset_faults(name: str, text: str, offset: Offset) -> tuple[Fault, Fault]:
    """The same slip in cropping and in padding. `offset` gets the longer length first."""
    crop = partial(centred, crop=lambda length, target: offset(length, min(length, target)))
    pad = partial(centred, pad=lambda length, target: offset(target, min(length, target)))
    return (
        Fault(f"crop_{name}", f"a crop {text}", running(crop), crops),
        _padding(f"pad_{name}", f"padding {text}", pad),
    )


def _with_axes(axes: Callable[[Case], list[int]]) -> Implementation:
    """Where there are fewer axes than targets, the last targets are used."""

    def run(case: Case, operands: Arrays) -> Arrays:
        wrong = axes(case)
        misread = case.with_attributes(axes=wrong, shape=case.attributes.shape[-len(wrong) :])
        return [centred(misread, operands[0])]

    return run


def _odd_padding_lost(case: Case, data: Array) -> Array:
    lengths = zip(data.shape, case.outputs[0].shape, strict=True)
    kept = tuple(slice(target - max(target - length, 0) % 2) for length, target in lengths)
    return centred(case, data)[kept]


def _edge_repeated(case: Case, data: Array) -> Array:
    shape = case.outputs[0].shape
    for axis, span in enumerate(overlaps(data.shape, shape)):
        data = data.take(np.arange(shape[axis]) + span.source - span.destination, axis, mode="clip")
    return data


_FAULTS = (
    *_offset_faults(
        "odd_element_first",
        "puts the odd element at the start",
        lambda longer, shorter: (longer - shorter + 1) // 2,
    ),
    *_offset_faults(
        "lengths_halved_apart",
        "halves each length and then subtracts",
        lambda longer, shorter: longer // 2 - shorter // 2,
    ),
    *_offset_faults(
        "offset_rounded_to_even",
        "rounds half an odd difference to even, not down",
        lambda longer, shorter: round((longer - shorter) / 2),
    ),
    *_offset_faults(
        "offset_of_16_bits",
        "has an offset that wraps at 65,536",
        lambda longer, shorter: (longer - shorter) // 2 % _FIELD,
    ),
    Fault(
        "odd_padding_lost",
        "both sides get half the padding, rounded down, so the output is one short",
        running(_odd_padding_lost),
        pads,
        (_NEEDS_PAD,),
        "https://github.com/huggingface/transformers/issues/30922",
    ),
    _padding(
        "crop_off_centre_when_padding",
        "if another axis is padded, a crop starts at 0",
        partial(centred, crop=lambda length, target: 0),
        crops,
    ),
    _padding(
        "equal_size_copied",
        "an output with as many elements as the input is a plain copy",
        lambda case, data: data.reshape(case.outputs[0].shape),
        lambda case: case.operands[0].size == case.outputs[0].size,
    ),
    _padding(
        "edge_repeated",
        "the padding repeats the edge instead of being zero",
        _edge_repeated,
        lambda case: case.operands[0].size,
    ),
    Fault(
        "zero_point_ignored",
        "the padding is a stored 0, not the zero point",
        lambda case, operands: [centred(case.with_operand(0, quantization=None), operands[0])],
        lambda case: case.outputs[0].stored_zero and pads(case),
        (only_types((QI8, QU8), "the type's zero is a stored 0"),),
    ),
    Fault(
        "axes_ignored",
        "axes is ignored, and shape applies to the first axes",
        _with_axes(lambda case: list(range(len(axes_of(case))))),
        lambda case: case.attributes.axes,
    ),
    Fault(
        "axes_sorted",
        "axes is sorted, but shape is left in its order",
        _with_axes(lambda case: sorted(axes_of(case))),
        lambda case: axes_of(case) != sorted(axes_of(case)),
    ),
    Fault(
        "default_axes_are_last_two",
        "without axes, only the last two axes change",
        _with_axes(lambda case: [-2, -1]),
        lambda case: not case.attributes.axes and rank_of(case) > 2,
    ),
    Fault(
        "negative_axes_read_as_unsigned",
        "a negative axis is read as unsigned, and so changes no axis",
        _with_axes(lambda case: [axis % _FIELD for axis in case.attributes.axes]),
        lambda case: min(case.attributes.axes or [0]) < 0,
    ),
    Fault(
        "fed_shape_refused",
        "a shape that is not a constant is refused",
        refusing,
        lambda case: case.parameters,
        # A model that learns its shape at run time must be able to pad.
        (*not_in_tosa("run-time shapes"), _NEEDS_PAD),
    ),
    stride_of_16_bits(running(centred)),
)


def _has_one_input_length_for_many_axes(case: Case[CenterCropPad]) -> bool:
    return bool(case.parameters) and len(case.attributes.shape) == 1 < len(axes_of(case))


def _read_onnx(node: Reading) -> Call:
    shape, shape_type = node.integers(1), node.spec(1).dtype.value
    return node.call(
        CenterCropPad, 0, shape=shape, shape_type=shape_type, axes=node.attribute("axes")
    )


CENTER_CROP_PAD = copying("center_crop_pad", centred, infer, _FORMS, calls.all_calls).extended(
    attributes=CenterCropPad,
    parameters={"shape": [I64, I32]},
    random_calls=calls.random_calls,
    words=calls.words,
    tags=calls.tags,
    rules=calls.REFUSALS,
    readers=[Reader("onnx", "CenterCropPad", _read_onnx)],
    faults=_FAULTS,
    defects=[
        Defect(
            "ort_refuses_int32_shape",
            "onnxruntime-unoptimized",
            "1.32",
            "an int32 shape is refused, because the operator is expanded into a function that "
            "takes the maximum of that shape and the input's int64 shape",
            lambda case: case.attributes.shape_type == I32,
            kind="gap",
        ),
        Defect(
            "ort_broadcasts_shape",
            "onnxruntime-unoptimized",
            "1.32",
            "a run-time shape with one length is applied to every axis instead of being refused",
            _has_one_input_length_for_many_axes,
            kind="tolerated",
        ),
    ],
)
