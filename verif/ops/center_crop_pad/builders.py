"""Each format's graph for a case. Only ONNX has the operator; the others slice and then pad."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.operator import Builder
from verif.ops.center_crop_pad.reference import overlaps, pads, resolve_axes
from verif.ops.kit.nodes import slicing
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.writer import Writer


def _onnx(graph: Graph, case: Case) -> list[Value]:
    graph.opset = 18
    attributes, (data, *fed), output = case.attributes, graph.operands, case.outputs[0]
    shape = fed[0] if fed else graph.constant(attributes["shape"], DType(attributes["shape_type"]))
    settings = {"axes": attributes["axes"]} if "axes" in attributes else {}
    zero = output.stored_zero
    if not zero:
        return [graph.node("CenterCropPad", [data, shape], output, **settings)]
    # The operator pads with a stored 0, so it has to see the real values.
    assert output.quantization
    scale = graph.constant(output.quantization.scale[0], DType.F32)
    quantization = [scale, graph.constant(zero, output.dtype.plain)]
    real_input, real_output = (
        replace(spec, dtype=DType.F32, quantization=None) for spec in (data.spec, output)
    )
    value = graph.node("DequantizeLinear", [data, *quantization], real_input)
    value = graph.node("CenterCropPad", [value, shape], real_output, **settings)
    return [graph.node("QuantizeLinear", [value, *quantization], output)]


def _is_static(case: Case) -> bool:
    return "fed" not in case.attributes and not case.operands[0].dynamic


def _lowered(format_name: str, graph: Graph, case: Case) -> list[Value]:
    recipe: Callable[..., Value] = _with_constants if _is_static(case) else _with_arithmetic
    return [recipe(Writer(graph, case, format_name), *graph.operands)]


def _with_constants(write: Writer, value: Value) -> Value:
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


def _with_arithmetic(write: Writer, data: Value, *fed: Value) -> Value:
    case, lengths, output = write.case, Lengths(write), write.case.outputs[0]
    rank = len(output.shape)
    shape = lengths.shape_of(data)
    targets = lengths.converted(fed[0]) if fed else write.integers(case.attributes["shape"])
    if "axes" in case.attributes:
        axes = resolve_axes(case.attributes["axes"], rank)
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


def _rule_obstacle(case: Case) -> str | None:
    return "the format has no such rule" if case.expects_refusal else None


def _tflite_obstacle(case: Case) -> str | None:
    # Every type that PAD takes, SLICE takes too.
    op = "SLICE" if _is_static(case) and not pads(case) else "PAD"
    return _rule_obstacle(case) or slicing.tflite_obstacle(op, case.dtype)


def _tosa_obstacle(case: Case) -> str | None:
    return _rule_obstacle(case) or slicing.tosa_obstacle(case)


BUILDERS = {
    "tf": Builder(partial(_lowered, "tf"), _rule_obstacle),
    "tflite": Builder(partial(_lowered, "tflite"), _tflite_obstacle),
    "onnx": Builder(_onnx),
    "tosa": Builder(partial(_lowered, "tosa"), _tosa_obstacle),
}
