"""The models of split."""

from verif.core.case import Case
from verif.core.graph import Value
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.nodes import slicing
from verif.ops.kit.nodes.forms import Form, by_type, onnx, tf
from verif.ops.kit.nodes.lengths import Lengths, parameter
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, I8, I16, I32, QI8, QI16, QU8, U8
from verif.ops.split.reference import INFERRED, Split, axis_of, is_uneven, lengths_of, part_starts

_SPLIT = by_type({1: (F32, U8, QU8), 2: (I8, QI8, QI16), 3: (I32,), 4: (I16,)})
_SPLIT_V = _SPLIT | {I32: 1, I16: 1}


def _length_is_unknown(case: Case[Split]) -> bool:
    return axis_of(case) in case.operands[0].dynamic


def is_by_count(case: Case[Split]) -> bool:
    return case.attributes.count is not None and not is_uneven(case)


def _sizes(write: Writer[Split], data: Value) -> Value:
    """The parts' sizes, as the tensor that the format's operator takes."""
    case, split, lengths = write.case, write.attributes, Lengths(write)

    def whole_length() -> Value:
        if _length_is_unknown(case):
            return lengths.pick(lengths.shape_of(data), [axis_of(case)])
        return write.integers([data.spec.shape[axis_of(case)]])

    if split.fed == "sizes":
        return parameter(write, "sizes")
    if split.fed == "indices":
        indices = lengths.converted(write.run_time["indices"])
        ends = lengths.join(indices, whole_length())
        return lengths.subtract(ends, lengths.join(write.integers([0]), indices))

    sizes = list(split.sizes or lengths_of(case))
    if split.indices is not None and _length_is_unknown(case):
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


def _tf(write: Writer[Split], data: Value) -> list[Value]:
    axis, outputs = parameter(write, "axis"), write.case.outputs
    if is_by_count(write.case):
        settings = {"T": data.spec.dtype, "num_split": write.attributes.count}
        return write.several("Split", axis, data, results=outputs, **settings)
    sizes = _sizes(write, data)
    settings = {"Tlen": sizes.spec.dtype, "num_split": len(outputs)}
    return write.several("SplitV", data, sizes, axis, results=outputs, **settings)


def _tflite(write: Writer[Split], data: Value) -> list[Value]:
    axis, case = parameter(write, "axis"), write.case
    if is_by_count(case):
        op, inputs, version = "SPLIT", [axis, data], _SPLIT[case.dtype]
        settings = {"options": "SplitOptions", "numSplits": write.attributes.count}
    else:
        op, inputs, version = "SPLIT_V", [data, _sizes(write, data), axis], _SPLIT_V[case.dtype]
        settings = {"options": "SplitVOptions", "numSplits": len(case.outputs)}
    return write.several(op, *inputs, results=case.outputs, version=version, **settings)


def _onnx(write: Writer[Split], data: Value) -> list[Value]:
    split = write.attributes
    write.require_opset(split.opset)
    has_sizes = split.sizes is not None or split.indices is not None
    return write.several(
        "Split",
        *([data, _sizes(write, data)] if has_sizes else [data]),
        results=write.case.outputs,
        axis=split.stated.get("axis"),
        num_outputs=split.count if split.opset >= 18 else None,
    )


def _tosa(write: Writer[Split], data: Value) -> list[Value]:
    axis, lengths, parts = axis_of(write.case), lengths_of(write.case), []
    for offset, length, part in zip(part_starts(lengths), lengths, write.case.outputs, strict=True):
        start, size = [0] * len(part.shape), list(part.shape)
        start[axis], size[axis] = offset, length
        parts.append(slicing.slice_at(write, data, start, size, part))
    return parts


def _needs_equal_parts(case: Case[Split]) -> str | None:
    is_open = is_uneven(case) and _length_is_unknown(case)
    return "the operator splits by count only into equal parts" if is_open else None


def _tflite_obstacle(case: Case[Split]) -> str | None:
    if case.dtype not in _SPLIT:
        return f"TFLite's SPLIT and SPLIT_V do not take {case.dtype}"
    return _needs_equal_parts(case)


def _onnx_obstacle(case: Case[Split]) -> str | None:
    split = case.attributes
    if split.fed == "sizes" and INFERRED in (split.sizes or ()):
        return "ONNX infers no size"
    return "ONNX takes the axis only as an attribute" if split.fed == "axis" else None


FORMS = (
    tf(_tf, TYPES).named("Split", "SplitV").unless(_needs_equal_parts),
    Form("tflite", TYPES, _tflite, _tflite_obstacle).named("SPLIT", "SPLIT_V"),
    onnx(_onnx, TYPES).named("Split").unless(_onnx_obstacle),
    Form("tosa", TYPES, _tosa, slicing.tosa_obstacle),
)
