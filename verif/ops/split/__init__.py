"""split: a tensor cut into parts along one axis (see docs/operators/split.md)."""

from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Arrays
from verif.core.fault import Fault, Implementation
from verif.core.graph import Value
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.faults import not_in_tosa, refusing
from verif.ops.kit.movement.family import INDEX_TYPES, TYPES, copying, fed_tags
from verif.ops.kit.movement.faults import running, stride_of_16_bits
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes import slicing
from verif.ops.kit.nodes.forms import Form, by_type, onnx, tf, when
from verif.ops.kit.nodes.lengths import Lengths, parameter
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, I8, I16, I32, QI8, QI16, QU8, U8
from verif.ops.split import calls
from verif.ops.split.readers import READERS
from verif.ops.split.reference import (
    INFERRED,
    POSITIVE_COUNT,
    Split,
    axis_of,
    infer,
    is_uneven,
    lengths_by_count,
    lengths_by_indices,
    lengths_of,
    part_lengths,
    part_starts,
    parts,
    take_parts,
)

_SPLIT = by_type({1: (F32, U8, QU8), 2: (I8, QI8, QI16), 3: (I32,), 4: (I16,)})
_SPLIT_V = _SPLIT | {I32: 1, I16: 1}
_FIELD = 2**16


def _length_is_unknown(case: Case[Split]) -> bool:
    return axis_of(case) in case.operands[0].dynamic


def _is_by_count(case: Case[Split]) -> bool:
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
    if _is_by_count(write.case):
        settings = {"T": data.spec.dtype, "num_split": write.attributes.count}
        return write.several("Split", axis, data, results=outputs, **settings)
    sizes = _sizes(write, data)
    settings = {"Tlen": sizes.spec.dtype, "num_split": len(outputs)}
    return write.several("SplitV", data, sizes, axis, results=outputs, **settings)


def _tflite(write: Writer[Split], data: Value) -> list[Value]:
    axis, case = parameter(write, "axis"), write.case
    if _is_by_count(case):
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
    axis, lengths, slices = axis_of(write.case), lengths_of(write.case), []
    for offset, length, part in zip(part_starts(lengths), lengths, write.case.outputs, strict=True):
        start, size = [0] * len(part.shape), list(part.shape)
        start[axis], size[axis] = offset, length
        slices.append(slicing.slice_at(write, data, start, size, part))
    return slices


def _tflite_obstacle(case: Case[Split]) -> str | None:
    return None if case.dtype in _SPLIT else f"TFLite's SPLIT and SPLIT_V do not take {case.dtype}"


_UNEQUAL_PARTS = when(
    lambda case: is_uneven(case) and _length_is_unknown(case),
    "the operator splits by count only into equal parts",
)
_FORMS = (
    tf(_tf, TYPES_WITH_I64).named("Split", "SplitV").unless(_UNEQUAL_PARTS),
    Form("tflite", TYPES, _tflite, _tflite_obstacle)
    .named("SPLIT", "SPLIT_V")
    .unless(_UNEQUAL_PARTS),
    onnx(_onnx, TYPES_WITH_I64)
    .named("Split")
    .unless(
        when(
            lambda case: case.attributes.fed == "sizes" and INFERRED in case.attributes.sizes,
            "ONNX infers no size",
        ),
        when(
            lambda case: case.attributes.fed == "axis", "ONNX takes the axis only as an attribute"
        ),
    ),
    Form("tosa", TYPES, _tosa, slicing.tosa_obstacle),
)


def _with_lengths(lengths: Callable[[Case, int], Sequence[int]]) -> Implementation:
    """`lengths` gets the case and its axis's length."""

    def run(case: Case, operands: Arrays) -> Arrays:
        data, axis = operands[0], axis_of(case)
        wrong = [max(length, 0) for length in lengths(case, data.shape[axis])]
        return take_parts(data, axis, wrong)

    return run


def _with_starts(starts: Callable[[list[int]], Sequence[int]]) -> Implementation:
    """`starts` gets the parts' lengths. A read past the axis's end wraps around."""

    def run(case: Case, operands: Arrays) -> Arrays:
        lengths = lengths_of(case)
        return [
            operands[0].take(start + np.arange(length), axis_of(case), mode="wrap")
            for start, length in zip(starts(lengths), lengths, strict=True)
        ]

    return run


def _along_last_axis(case: Case, operands: Arrays) -> Arrays:
    data = operands[0]
    lengths = [max(length, 0) for length in part_lengths(data.shape[-1], case.attributes)]
    return take_parts(data, data.ndim - 1, lengths)


def _remainder_last(case: Case, length: int) -> list[int]:
    chunk, remainder = divmod(length, len(case.outputs))
    return [chunk] * (len(case.outputs) - 1) + [chunk + remainder]


def _remainder_spread(case: Case, length: int) -> list[int]:
    chunk, remainder = divmod(length, len(case.outputs))
    return [chunk + (part < remainder) for part in range(len(case.outputs))]


def _contiguous(case: Case, operands: Arrays) -> Arrays:
    runs = take_parts(operands[0].ravel(), 0, [spec.size for spec in case.outputs])
    return [run.reshape(spec.shape) for run, spec in zip(runs, case.outputs, strict=True)]


def _narrow_length(case: Case, operands: Arrays) -> Arrays:
    outputs, axis = parts(case, operands[0]), axis_of(case)
    for part in outputs:
        np.moveaxis(part, axis, 0)[part.shape[axis] % _FIELD :] = 0
    return outputs


_FAULTS = (
    Fault(
        "remainder_in_last_part",
        "an uneven count rounds the parts down, so 10 into 3 is 3, 3, 4",
        _with_lengths(_remainder_last),
        is_uneven,
        report="https://github.com/microsoft/onnxruntime/pull/19381",
    ),
    Fault(
        "remainder_spread",
        "an uneven count shares out the remainder, so 10 into 3 is 4, 3, 3",
        _with_lengths(_remainder_spread),
        is_uneven,
    ),
    Fault(
        "uneven_count_refused",
        "a count that does not divide the length is refused",
        refusing,
        is_uneven,
        report="https://github.com/apache/tvm/issues/18751",
    ),
    Fault(
        "sizes_ignored",
        "the sizes are ignored, and the parts are equal",
        _with_lengths(lambda case, length: lengths_by_count(length, len(case.outputs))),
        lambda case: not case.attributes.count,
        report="https://github.com/microsoft/onnxruntime/issues/14200",
    ),
    Fault(
        "sizes_read_as_indices",
        "each size is read as the index where a part starts",
        _with_lengths(lambda case, length: lengths_by_indices(length, lengths_of(case)[:-1])),
        lambda case: not case.attributes.count and len(case.outputs) > 2,
        report="https://github.com/apache/tvm/issues/2037",
    ),
    Fault(
        "inferred_size_takes_the_rest",
        "a size of -1 runs to the axis's end, whatever sizes follow it",
        _with_lengths(
            lambda case, length: [length if n == INFERRED else n for n in case.attributes.sizes]
        ),
        lambda case: INFERRED in (case.attributes.sizes or ()),
    ),
    Fault(
        "default_axis_is_last",
        "an omitted axis is taken as the last, not the first",
        _along_last_axis,
        lambda case: "axis" not in case.attributes.stated and rank_of(case) > 1,
    ),
    Fault(
        "negative_axis_is_last",
        "every negative axis is taken as -1",
        _along_last_axis,
        lambda case: case.attributes.axis < -1,
    ),
    Fault(
        "outer_axes_ignored",
        "each part is one contiguous run of the input, whatever the axis",
        _contiguous,
        lambda case: axis_of(case) > 0,
    ),
    Fault(
        "starts_assume_equal_parts",
        "part k starts at k times the first part's length",
        _with_starts(lambda lengths: [k * lengths[0] for k in range(len(lengths))]),
        lambda case: not case.attributes.count and len(case.outputs) > 2,
    ),
    Fault(
        "output_index_of_5_bits",
        "outputs from the 33rd on start where the first ones do",
        _with_starts(lambda lengths: np.resize(part_starts(lengths)[:32], len(lengths)).tolist()),
        lambda case: len(case.outputs) > 32,
    ),
    Fault(
        "start_of_16_bits",
        "a part's start wraps at 65,536",
        _with_starts(lambda lengths: [start % _FIELD for start in part_starts(lengths)]),
        lambda case: input_shape(case)[axis_of(case)] > _FIELD,
    ),
    Fault(
        "length_of_16_bits",
        "a part's length wraps at 65,536, and the rest of it is left zero",
        _narrow_length,
        lambda case: input_shape(case)[axis_of(case)] >= _FIELD,
    ),
    Fault(
        "unknown_length_refused",
        "an axis of unknown length cannot be split",
        refusing,
        _length_is_unknown,
        not_in_tosa("unknown lengths"),
    ),
    stride_of_16_bits(running(parts)),
)


def _sizes_miss_the_last_axis(case: Case[Split]) -> bool:
    has_sizes = case.attributes.fed == "axis" and not _is_by_count(case)
    return has_sizes and sum(lengths_of(case)) != input_shape(case)[-1]


def _infers_its_only_size(case: Case[Split]) -> bool:
    split = case.attributes
    return split.sizes == (INFERRED,) or (split.indices == () and bool(case.outputs[0].dynamic))


_DEFECTS = (
    Defect(
        "xnnpack_crashes_on_count",
        "litert-xnnpack",
        "2.4.1",
        "a SPLIT whose count is not positive crashes the process, though LiteRT's own kernel "
        "rejects it",
        lambda case: case.rule == POSITIVE_COUNT,
        kind="unsafe",
    ),
    Defect(
        "unknown_axis_taken_as_last",
        "tensorflow",
        "2.20",
        "where SplitV's axis is an input, constant sizes are checked against the last axis",
        _sizes_miss_the_last_axis,
        kind="gap",
        example='op = "split", dtype = "f32", inputs = [{ shape = [2, 1] }], '
        'attributes = { sizes = [1, 1], fed = "axis" }',
    ),
    Defect(
        "only_size_not_inferred",
        "tensorflow",
        "2.20",
        "a SplitV with one output refuses a size of -1",
        _infers_its_only_size,
        kind="gap",
        example='op = "split", dtype = "f32", inputs = [{ shape = [1] }], '
        "attributes = { sizes = [-1] }",
    ),
)
SPLIT = copying("split", parts, infer, _FORMS, calls.all_calls).extended(
    attributes=Split,
    parameters={"sizes": INDEX_TYPES, "indices": INDEX_TYPES, "axis": [I32]},
    random_calls=calls.random_calls,
    words=calls.words,
    tags=fed_tags,
    rules=calls.REFUSALS_IN_EVERY_TYPE,
    readers=READERS,
    faults=_FAULTS,
    defects=_DEFECTS,
)
