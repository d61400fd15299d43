"""The models. Only ONNX has the operator; the others slice and then pad."""

from dataclasses import replace

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.center_crop_pad.reference import CenterCropPad, axes_of, is_static, overlaps, pads
from verif.ops.kit.arithmetic.quantization import real_range
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.nodes import slicing
from verif.ops.kit.nodes.forms import Form, onnx, tf
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.requantizing import linear_parameters
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32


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


FORMS = (
    tf(_sliced_and_padded, TYPES),
    Form("tflite", TYPES, _sliced_and_padded, _tflite_obstacle),
    onnx(_onnx, TYPES, opset=18).named("CenterCropPad").unless(_onnx_obstacle),
    Form("tosa", TYPES, _sliced_and_padded, slicing.tosa_obstacle),
)
