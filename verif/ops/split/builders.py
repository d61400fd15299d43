"""Each format's graph for a case, and what keeps a format from expressing one."""

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.operator import Builder
from verif.ops.kit.nodes import slicing
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.writer import Writer
from verif.ops.split.reference import INFERRED, axis_of, is_uneven, lengths_of, part_starts
from verif.ops.split.refusals import RULES

# The types that TFLiteConverter writes SPLIT and SPLIT_V for, and the versions it stamps.
_TFLITE_VERSIONS = {
    DType.F32: (1, 1),
    DType.U8: (1, 1),
    DType.QU8: (1, 1),
    DType.I8: (2, 2),
    DType.QI8: (2, 2),
    DType.QI16: (2, 2),
    DType.I32: (3, 1),
    DType.I16: (4, 1),
}


def _length_is_unknown(case: Case) -> bool:
    return axis_of(case) in case.operands[0].dynamic


def _sizes(write: Writer) -> Value:
    """The parts' sizes, as the tensor that the format's operator takes."""
    case, lengths = write.case, Lengths(write)
    attributes, (data, *fed) = case.attributes, write.graph.operands

    def whole_length() -> Value:
        if _length_is_unknown(case):
            return lengths.pick(lengths.shape_of(data), [axis_of(case)])
        return write.integers([data.spec.shape[axis_of(case)]])

    if attributes.get("fed") == "sizes":
        return fed[0] if write.format == "tf" else lengths.converted(fed[0])
    if attributes.get("fed") == "indices":
        indices = lengths.converted(fed[0])
        ends = lengths.join(indices, whole_length())
        return lengths.subtract(ends, lengths.join(write.integers([0]), indices))

    sizes = list(attributes.get("sizes") or lengths_of(case))
    if "indices" in attributes and _length_is_unknown(case):
        sizes[-1] = INFERRED
    if write.format != "onnx" or INFERRED not in sizes:
        return write.integers(sizes)
    # ONNX infers no size, so the graph works it out.
    if not _length_is_unknown(case):
        return write.integers(lengths_of(case))
    at = sizes.index(INFERRED)
    before, after = sizes[:at], sizes[at + 1 :]
    rest = lengths.subtract(whole_length(), write.integers([sum(before + after)]))
    head, tail = ([write.integers(side)] if side else [] for side in (before, after))
    return lengths.join(*head, rest, *tail)


def _axis_operand(graph: Graph, case: Case) -> Value:
    if case.attributes.get("fed") == "axis":
        return graph.operands[1]
    return graph.constant(case.attributes.get("axis", 0), DType.I32)


def _rule_obstacle(case: Case, format_name: str) -> str | None:
    if case.rule is None or format_name in RULES[case.rule].formats:
        return None
    return "the format has no such rule"


def _tensorflow_obstacle(case: Case, format_name: str) -> str | None:
    if is_uneven(case) and _length_is_unknown(case):
        return "the operator splits by count only into equal parts"
    return _rule_obstacle(case, format_name)


def _tf(graph: Graph, case: Case) -> list[Value]:
    data, axis = graph.operands[0], _axis_operand(graph, case)
    if "count" in case.attributes and not is_uneven(case):
        count = case.attributes["count"]
        return graph.multi_node("Split", [axis, data], case.outputs, T=case.dtype, num_split=count)
    sizes = _sizes(Writer(graph, case, "tf"))
    settings = {"T": case.dtype, "Tlen": sizes.spec.dtype, "num_split": len(case.outputs)}
    return graph.multi_node("SplitV", [data, sizes, axis], case.outputs, **settings)


def _tflite_obstacle(case: Case) -> str | None:
    if case.dtype not in _TFLITE_VERSIONS:
        return f"TFLite's SPLIT and SPLIT_V do not take {case.dtype}"
    return _tensorflow_obstacle(case, "tflite")


def _tflite(graph: Graph, case: Case) -> list[Value]:
    data, axis = graph.operands[0], _axis_operand(graph, case)
    by_count, by_sizes = _TFLITE_VERSIONS[case.dtype]
    if "count" in case.attributes and not is_uneven(case):
        settings = {"options": "SplitOptions", "numSplits": case.attributes["count"]}
        return graph.multi_node("SPLIT", [axis, data], case.outputs, version=by_count, **settings)
    inputs = [data, _sizes(Writer(graph, case, "tflite")), axis]
    settings = {"options": "SplitVOptions", "numSplits": len(case.outputs)}
    return graph.multi_node("SPLIT_V", inputs, case.outputs, version=by_sizes, **settings)


def _onnx_obstacle(case: Case) -> str | None:
    if case.attributes.get("fed") == "axis":
        return "ONNX takes the axis only as an attribute"
    return _rule_obstacle(case, "onnx")


def _onnx(graph: Graph, case: Case) -> list[Value]:
    attributes, inputs = case.attributes, [graph.operands[0]]
    graph.opset = attributes["opset"]
    settings = {"axis": attributes["axis"]} if "axis" in attributes else {}
    if "count" in attributes and graph.opset >= 18:
        settings["num_outputs"] = attributes["count"]
    if "sizes" in attributes or "indices" in attributes:
        inputs.append(_sizes(Writer(graph, case, "onnx")))
    return graph.multi_node("Split", inputs, case.outputs, **settings)


def _tosa_obstacle(case: Case) -> str | None:
    return _rule_obstacle(case, "tosa") or slicing.tosa_obstacle(case)


def _tosa(graph: Graph, case: Case) -> list[Value]:
    data, axis, lengths = graph.operands[0], axis_of(case), lengths_of(case)
    parts = []
    for offset, length, output in zip(part_starts(lengths), lengths, case.outputs, strict=True):
        start, size = [0] * len(output.shape), list(output.shape)
        start[axis], size[axis] = offset, length
        parts.append(slicing.slice_at(Writer(graph, case, "tosa"), data, start, size, output))
    return parts


BUILDERS = {
    "tf": Builder(_tf, lambda case: _tensorflow_obstacle(case, "tf")),
    "tflite": Builder(_tflite, _tflite_obstacle),
    "onnx": Builder(_onnx, _onnx_obstacle),
    "tosa": Builder(_tosa, _tosa_obstacle),
}
