"""unique: each different element or slice once, where it first occurs, and how often."""

from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.filtering.unique.faults import FAULTS
from verif.ops.filtering.unique.reference import (
    INDEX_OUTPUTS,
    Groups,
    Unique,
    groups_of,
    outputs_of,
)
from verif.ops.kit.calls import call_of, rank_of
from verif.ops.kit.deciding_values import (
    counted_output,
    deciding_values,
    require_no_subnormals,
    shuffled,
)
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, checked_axis
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.movement.lean import PLAIN_TYPES, LeanTables, refusal
from verif.ops.kit.movement.nodes import within_tflite_quantization
from verif.ops.kit.nodes.forms import onnx, tf, tflite, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import edge_values
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8


def _reference(case: Case[Unique], operands: Arrays) -> list[Expected]:
    values, *indices = outputs_of(case, operands[0], groups_of(case, operands[0]))
    expected, dtype = Expected(values), case.dtype
    if dtype.is_float:  # No format says which of the two zeros stands for both.
        is_zero = dtype.to_real(values) == 0
        expected = expected.also(is_zero, dtype.from_real(-0.0), dtype.from_real(0.0))
    return [expected, *map(Expected, indices)]


def _infer(call: Call[Unique]) -> list[TensorSpec]:
    own = call.attributes
    axis = 0 if own.axis is None else checked_axis(own.axis, rank_of(call))
    (data,) = deciding_values(call, _draw)
    values, *indices = outputs_of(call, data, groups_of(call, data))
    specs = [counted_output(call, call.dtype, values.shape, axis)]
    for name, each in zip(INDEX_OUTPUTS[own.outputs], indices, strict=True):
        counted = () if name == "inverse" else (0,)
        specs.append(counted_output(call, DType(own.index_type), each.shape, *counted))
    return specs


def _check_values(case: Case, operands: Arrays) -> None:
    has_nan = np.isnan(case.dtype.to_real(operands[0])).any()
    require(not has_nan, "no value may be NaN, since no format says whether two of them are equal")
    require_no_subnormals(case.dtype, operands)


def _extremes(dtype: DType) -> Array:
    if dtype is BOOL:
        return np.array([True, False])
    if not dtype.is_float:
        return edge_values(dtype)
    real = dtype.to_real(edge_values(dtype))
    normal = real[np.abs(real) >= dtype.smallest_normal]
    return dtype.from_real([*normal, 0.0, np.inf, -np.inf])


def _draw(call: Call[Unique], stream: Stream) -> Arrays:
    spec, axis = call.operands[0], call.attributes.axis
    count = spec.size if axis is None else spec.shape[axis]
    if call.data == "extremes":
        return [np.resize(_extremes(spec.dtype), spec.shape)]
    if call.data == "zeros":
        return [np.resize(spec.dtype.from_real([0.0, -0.0, 1.0, -1.0]), spec.shape)]
    kinds = {"equal": 1, "unrepeated": count}.get(call.data, 1 + 2 * count // 5)
    picks = np.arange(count) if kinds == count else stream.integers(count, 0, kinds - 1)
    if axis is None:
        return [distinct(spec.reshaped((kinds,)), stream)[picks].reshape(spec.shape)]
    # Slices of two values, one of each sign, often begin alike.
    pair = spec.dtype.from_real([-3, 5]) if spec.dtype is not U8 else np.array([200, 5], np.uint8)
    shape = (kinds, *np.delete(spec.shape, axis))
    slices = pair[stream.integers(int(np.prod(shape)), 0, 1)].reshape(shape)
    return [np.ascontiguousarray(np.moveaxis(slices[picks], 0, axis))]


def _fill(case: Case[Unique], stream: Stream) -> Arrays:
    if case.rule:  # There is no axis to draw for.
        return [distinct(case.operands[0], stream)]
    return [shuffled(deciding_values(case, _draw)[0], stream, case.attributes.axis)]


def _onnx(write: Writer[Unique], data: Value) -> list[Value]:
    own, (values, *_) = write.attributes, write.case.outputs
    wanted = [1 + Groups._fields.index(name) for name in INDEX_OUTPUTS[own.outputs]]
    results = [values, *[TensorSpec(I64, ())] * max(wanted, default=0)]
    is_sorted = int(own.sorted) if "sorted" in own.stated else None
    made = write.several("Unique", data, results=results, axis=own.axis, sorted=is_sorted)
    return [made[position] for position in (0, *wanted)]


def _tf(write: Writer[Unique], data: Value) -> list[Value]:
    own = write.attributes
    op = "UniqueWithCounts" if own.outputs == "counts" else "Unique"
    node = partial(write.several, results=write.case.outputs, out_idx=DType(own.index_type))
    if own.axis is None:
        return node(op, data)
    return node(f"{op}V2", data, write.integers([own.axis]), Taxis=I32)


def _has_both_zeros(case: Case[Unique]) -> bool:
    if not case.values:
        return case.data == "zeros"
    real = case.dtype.to_real(case.values[0])
    return len(set(np.signbit(real[real == 0]))) == 2


def _tf_obstacle(case: Case[Unique]) -> str | None:
    own = case.attributes
    if _has_both_zeros(case):
        return "only ONNX, which follows NumPy, says that the two zeros are one value"
    if own.sorted:
        return "only ONNX sorts the results"
    if own.outputs not in ("inverse", "counts"):
        return "only ONNX has this choice of outputs"
    return "only ONNX flattens the input" if own.axis is None and rank_of(case) != 1 else None


_FORMS = [
    tf(_tf, PLAIN_TYPES)
    .named("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")
    .unless(_tf_obstacle),
    tflite(
        "UNIQUE",
        dict.fromkeys((F32, I8, I16, I32, I64, U8, QI8, QU8, QI16), 1),
        options="UniqueOptions",
        idxOutType=lambda case: DType(case.attributes.index_type),
    ).unless(
        _tf_obstacle,
        when(lambda case: case.attributes.axis is not None, "TFLite's operator has no axis"),
        when(lambda case: case.attributes.outputs == "counts", "TFLite's operator has no counts"),
    ),
    onnx(_onnx, [dtype for dtype in PLAIN_TYPES if not dtype.is_encoded])
    .named("Unique")
    .unless(when(lambda case: case.attributes.index_type == "i32", "ONNX's indices are i64")),
]

_call = partial(call_of, Unique)
_unsorted = partial(_call, sorted=False, outputs="inverse")
_TABLES = LeanTables(
    every_type=[
        _unsorted((67,)),
        _unsorted((67,)).but(data="extremes").tagged("extremes"),
        _unsorted((0,)).tagged("empty"),
        _unsorted((2, 37, 3), axis=-2, outputs="counts"),
        _call((2, 37, 3), axis=1),
    ],
    sweep=[
        *(
            _call((9, 8, 7), axis=axis, sorted=is_sorted).in_type(dtype)
            for axis in range(-3, 3)
            for is_sorted in (False, True)
            for dtype in (F32, I8)
        ),
        _call((19,)).but(data="zeros"),
        _call((19,), sorted=False).but(data="zeros"),
        *(
            _call(shape, sorted=is_sorted).in_type(dtype)
            for shape in ((1,), (19,), (3, 4, 5))
            for is_sorted in (False, True)
            for dtype in (F32, I64)
        ),
        *(_call((67,)).in_type(dtype).but(data="extremes") for dtype in (F32, I8, I64)),
        *(_call((19,), sorted=False).but(data=data) for data in ("equal", "unrepeated")),
        *(_unsorted((19,), index_type="i32").in_type(dtype) for dtype in (F32, I32, QI8)),
        _call(()),
        _call((0,)),
        *(_call((19,), outputs=outputs) for outputs in ("values", "first", "first_inverse")),
        _call((19,), axis=0),
        _call((2, 1, 2, 11, 2), axis=3).tagged("rank_5"),
        _unsorted((19,), outputs="counts"),
        _unsorted((19,), outputs="counts", index_type="i32"),
        _unsorted((19, 2), axis=0),
        _unsorted((19,)).with_dynamic(0),
        _unsorted((1500,)).tagged("long"),
        _unsorted((65571,), index_type="i32").in_type(I8).tagged("long"),
        _unsorted((300,), outputs="counts").but(data="equal"),
    ],
    refusals=[
        refusal(replace(AXIS_IN_RANGE, formats=("onnx",)), _call((3, 4), axis=a, outputs="values"))
        for a in (2, -3)
    ],
    random=lambda stream: _unsorted((stream.integer(1, 300),)),
)


def _has_empty_slices(case: Case[Unique]) -> bool:
    if case.rule or case.attributes.axis is None:
        return False
    length, *inner = case.operands[0].shape[case.attributes.axis :]
    return length > 0 and 0 in inner


def _read_tflite(node: Reading) -> Call:
    index_type = node.type_attribute("idxOutType", I32)
    require(index_type in (I32, I64), "its indices must be i32 or i64")
    call = node.call(Unique, 0, sorted=False, index_type=str(index_type))
    return call.with_attributes(outputs="inverse")


def _read_onnx(node: Reading) -> Call:
    wanted = tuple(name for at, name in enumerate(Groups._fields, 1) if node.has_output(at))
    outputs = next((key for key, names in INDEX_OUTPUTS.items() if names == wanted), None)
    require(outputs and node.has_output(0), "opverif cannot represent this choice of its outputs")
    axis, is_sorted = node.attribute("axis"), node.flag("sorted")
    return node.call(Unique, 0, axis=axis, sorted=is_sorted).with_attributes(outputs=outputs)


UNIQUE = Operator(
    name="unique",
    operands=[Operand("data")],
    attributes=Unique,
    infer=_infer,
    check_values=_check_values,
    reference=_reference,
    computation=Computation.EXACT,
    forms=within_tflite_quantization(_FORMS),
    readers=[Reader("tflite", "UNIQUE", _read_tflite), Reader("onnx", "Unique", _read_onnx)],
    calls=_TABLES.calls,
    random_calls=_TABLES.random_calls,
    fill=_fill,
    tags=form_tags,
    rules=_TABLES.rules,
    faults=FAULTS,
    defects=[
        Defect(
            "unique_aborts_on_empty_slices",
            "onnxruntime-unoptimized",
            "1.32",
            "Unique aborts the process if an axis after its own has no elements",
            _has_empty_slices,
            kind="unsafe",
            example='op = "unique", dtype = "f32", inputs = [{ shape = [2, 0] }], '
            "attributes = { axis = 0 }",
        )
    ],
)
