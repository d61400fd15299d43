"""one_hot: a new axis that holds `on` at each index and `off` elsewhere."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.indexing import common
from verif.ops.indexing import indices as index
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.faults import RANK_5_REFUSED, not_in_tosa
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, checked_axis, misread_axes
from verif.ops.kit.movement.family import TYPES, Feedable, Refused, Tables, movement
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, LONG_COLUMN, misplacing
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.reading import scalar
from verif.ops.kit.movement.scalars import scalar_edges, scalar_value
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.lengths import Lengths, parameter
from verif.ops.kit.nodes.reading import Reader, Reading, Taken
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape, with_length, with_new_axis
from verif.ops.kit.types import BF16, BOOL, F32, I8, I32, I64, QI8, QU8, U8

_VERSIONS = dict.fromkeys((F32, I8, I32, I64, U8, BOOL, QI8, QU8), 1)
_HAS_DEPTH = Rule("the depth is negative", ("tf", "tflite"), fault="depth_unchecked")
_OFF_EDGES = {
    "lowest": "highest",
    "infinity": "negative_zero",
    "negative_zero": "subnormal",
    "subnormal": "nan",
    "nan": "lowest",
}
"""Where the pattern makes `on` an edge of the type, that of `off`."""


class OneHot(Feedable):
    depth: int
    """The length of the new axis."""
    axis: int = -1
    negative: Literal["off", "wrap"] | None = None
    """An index from -depth to -1 sets nothing, or with wrap counts from the end as in ONNX."""


def _axis(call: Call[OneHot]) -> int:
    return checked_axis(call.attributes.axis, len(call.operands[2].shape) + 1)


def _shapes(call: Call[OneHot]) -> list[Shape]:
    on, off, indices = (spec.shape for spec in call.tensors)
    require(on == off == (), "on and off must be scalars")
    _HAS_DEPTH.require(call.attributes.depth >= 0)
    return [with_length(with_new_axis(indices, _axis(call)), _axis(call), call.attributes.depth)]


def _wraps(case: Case[OneHot]) -> str | None:
    return index.ONNX_COUNTS_BACK if case.attributes.negative == "wrap" else None


def one_hot(case: Case[OneHot], on: Array, off: Array, indices: Array) -> Array:
    if _wraps(case):
        indices = np.where(indices < 0, indices + case.attributes.depth, indices)
    is_on = indices[..., None] == np.arange(case.attributes.depth)
    return np.where(np.moveaxis(is_on, -1, _axis(case)), on, off)


def _on_and_off(case: Case, stream: Stream) -> Arrays:
    """Unless the pattern is `unit`, `on` is not 1, `off` is not 0, and they differ."""
    dtype, spec = case.dtype, case.operands[0]
    if case.data == "unit":
        return [dtype.from_real(1), dtype.from_real(0)]
    if case.data in scalar_edges(dtype):
        return [scalar_value(spec, name, stream) for name in (case.data, _OFF_EDGES[case.data])]
    if dtype is BOOL:
        return [np.array(False), np.array(True)]
    while True:
        on, off = (scalar_value(spec, case.data, stream) for _ in range(2))
        if on != off:
            return [on, off]


def _fill(case: Case[OneHot], stream: Stream) -> Arrays:
    depth, spec = case.attributes.depth, case.operands[2]
    indices = index.drawn(case, (max(depth, 1),), stream)
    if case.data == "outside":
        # Out of range in every format. Some come into range when cut to fewer bits.
        planted = [depth, -depth - 1, 2**8 + 1, 2**16 + 1, spec.dtype.highest, spec.dtype.lowest]
        planted += [2**32 + 1] * index.has_i64(case)
        indices.flat[: len(planted)] = planted[: spec.size]
    on, off = _on_and_off(case, stream)
    if case.values.get(0, on) == case.values.get(1, off):  # Only a given value can do that.
        on, off = off, on
    return [on, off, indices]


def _native(write: Writer[OneHot], on: Value, off: Value, indices: Value) -> Value:
    """The only negative axis that these nodes take is -1."""
    case, stated = write.case, write.attributes.axis
    axis = stated if stated == -1 or case.expects_refusal else _axis(case)
    inputs = indices, Lengths(write).converted(parameter(write, "depth")), on, off
    if write.format == "tflite":
        return write("ONE_HOT", *inputs, result=on.spec, options="OneHotOptions", axis=axis)
    settings = {"axis": axis} if "axis" in write.attributes.stated else {}
    return write("OneHot", *inputs, result=on.spec, T=case.dtype, TI=indices.spec.dtype, **settings)


def _onnx(write: Writer[OneHot], on: Value, off: Value, indices: Value) -> Value:
    own = write.attributes
    if on.data is not None and off.data is not None:
        values = write.graph.constant([off.data, on.data], on.spec.dtype)
    else:
        values = write("Concat", *(write.reshape(x, (1,)) for x in (off, on)), axis=0)
    depth = write.run_time.get("depth") or write.graph.constant(own.depth, indices.spec.dtype)
    return write("OneHot", indices, depth, values, result=on.spec, axis=own.stated.get("axis"))


def _onnx_obstacle(case: Case[OneHot]) -> str | None:
    own, given = case.attributes, index.given_indices(case)
    if not case.operands[2].shape or own.depth < 1:
        return "ONNX's OneHot takes neither a scalar index nor a depth of 0"
    counts_back = (
        case.data == "negative" if given is None else ((given < 0) & (given >= -own.depth)).any()
    )
    is_off = own.negative == "off" or (counts_back and not _wraps(case))
    return "ONNX counts a negative index from the end" if is_off else None


def _tosa(write: Writer[OneHot], on: Value, off: Value, indices: Value) -> Value:
    output, axis, depth = write.case.outputs[0], _axis(write.case), write.attributes.depth
    ones = (1,) * len(output.shape)
    positions = write.graph.constant(np.arange(depth).reshape(with_length(ones, axis, depth)), I32)
    indices = write.reshape(indices, with_new_axis(indices.spec.shape, axis))
    is_on = write("EQUAL", indices, positions, result=BOOL)
    return write("SELECT", is_on, *(write.reshape(x, ones) for x in (on, off)), result=output)


def _with_inputs(indices: Shape, depth: int, pattern: str = "distinct", **options: Any) -> Call:
    """`on` and `off` are inputs."""
    call = index.indexing(OneHot, (), indices, pattern, depth=depth, **options)
    return call.but(operands=(call.operands[0], *call.operands))


def _call(indices: Shape, depth: int, pattern: str = "distinct", **options: Any) -> Call:
    call = _with_inputs(indices, depth, pattern, **options)
    return call.with_operand(0, constant=True).with_operand(1, constant=True)


def _sweep() -> Iterator[Call]:
    for rank in range(4):
        for axis in range(-rank - 1, rank + 1):
            yield _call((3, 2, 4)[:rank], 5, axis=axis, wide=axis % 3 == 0)
    yield _call((5,), 1)
    yield _call((3,), 0, "outside")
    yield _with_inputs((2, 5), 4, constant=True)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, 1, 3)
    yield _call(shape, stream.integer(1, 9), axis=stream.integer(-1, len(shape)))


_PAST_LAST_AXIS = _call((3,), 4, axis=2).with_outputs((3, 4))
_TABLES = Tables(
    directed={
        "axes": [_call((4, 5), 6, axis=-2), _call((2, 3, 4), 5, axis=1)],
        "outside": [_call((20,), 7, "outside"), _call((20,), 7, "outside", wide=True)],
        "negative": [_call((9,), 5, "negative", negative=rule) for rule in ("off", "wrap")],
        "rank_5": [_call((3, 5, 2, 9), 19)],
        "empty": [_call((0, 3), 4)],
        "long": [_call((1,), LONG_COLUMN[0])],
        "dynamic": [_with_inputs((3, 4), 5, dynamic=(0,)).at_run_time(fed=("depth",))],
    },
    edges=_call((2, 3), 4),
    classic=lambda shape: [_call(shape, 3, "unit")],
    classic_types=common.CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    sweep_types=(F32,),
    further=lambda operator: common.scalar_edge_calls(_call((4,), 3), operator.types),
    refusals=[
        Refused(AXIS_IN_RANGE, _PAST_LAST_AXIS, also=[_PAST_LAST_AXIS.with_attributes(axis=-3)]),
        Refused(_HAS_DEPTH, _call((3,), -4, "outside").with_outputs((3, 4))),
    ],
)


def _comes_into_range_in_32_bits(case: Case[OneHot]) -> bool:
    if (given := index.given_indices(case)) is None:
        return case.data == "outside" and index.has_i64(case)
    cut = given.astype(np.int32)
    return bool(((cut != given) & (cut >= 0) & (cut < case.attributes.depth)).any())


def _misread_values(name: str, text: str, read: Callable[[Case, Array, Array], Arrays]) -> Fault:
    def move(case: Case, on: Array, off: Array, indices: Array) -> Array:
        on, off = read(case, on, off)
        return one_hot(case, on, off, indices)

    return misplacing(name, text, move, lambda case: True)


def _along(name: str, text: str, taken: Callable[[Case], int], differs: Condition) -> Fault:
    def of_indices(case: Case) -> Case:
        return case.but(operands=case.operands[2:])

    def move(case: Case, *operands: Array) -> Array:
        return one_hot(case.with_attributes(axis=taken(of_indices(case))), *operands)

    return misplacing(name, text, move, lambda case: differs(of_indices(case)))


_can_be_outside = index.or_if_custom(lambda case: case.data == "outside")
_misread = partial(index.misread_indices, one_hot)
_FAULTS = [
    *index.index_faults(one_hot, lambda case: (case.attributes.depth,), _wraps),
    index.narrow_index(one_hot, 8, lambda c: _can_be_outside(c) or c.attributes.depth > 2**8),
    index.narrow_index(one_hot, 16, lambda c: _can_be_outside(c) or c.attributes.depth > 2**16),
    index.narrow_index(one_hot, 32, lambda c: _can_be_outside(c) and index.has_i64(c)).within(
        *not_in_tosa("i64")
    ),
    _misread(
        "index_clamped",
        "an index out of range is clamped",
        lambda case, indices: np.clip(indices, 0, case.attributes.depth - 1),
        lambda case: _can_be_outside(case) and case.attributes.depth,
    ),
    _misread(
        "index_modulo_depth",
        "an index is taken modulo the depth",
        lambda case, indices: indices % case.attributes.depth,
        lambda case: _can_be_outside(case) and case.attributes.depth,
    ),
    _misread(
        "negative_index_wrapped",
        "a negative index counts from the end, as in ONNX",
        lambda case, indices: np.where(indices < 0, indices + case.attributes.depth, indices),
        index.or_if_custom(lambda case: case.attributes.negative == "off"),
    ).within(only_formats(("tf", "tflite", "tosa"), "in ONNX it does")),
    _misread(
        "negative_index_off",
        "a negative index sets nothing, as in TensorFlow",
        lambda case, indices: np.where(indices < 0, case.attributes.depth, indices),
        _wraps,
    ).within(common.onnx_alone("indices that count from the end")),
    _misread_values("values_swapped", "on and off are swapped", lambda _, on, off: [off, on]),
    _misread_values("on_is_1", "on is always 1", lambda c, _, off: [c.dtype.from_real(1), off]),
    _misread_values(
        "off_is_0",
        "off is always zero",
        lambda case, on, _: [on, case.dtype.from_real(case.operands[0].stored_zero)],
    ),
    *(_along(*each) for each in misread_axes(added=1)),
    replace(RANK_5_REFUSED, applies=lambda case: len(case.outputs[0].shape) > 4),
    FED_PARAMETER_REFUSED,
]

_ONNX_TYPES = [dtype for dtype in TYPES_WITH_I64 if dtype is not BF16 and not dtype.is_quantized]
_ONNX = onnx(_onnx, _ONNX_TYPES).named("OneHot").unless(_onnx_obstacle)


def _read_tflite(node: Reading) -> Call:
    on, off = scalar(node.take(2)), scalar(node.take(3))
    return node.call(OneHot, on, off, 0, depth=node.integer(1), axis=node.attribute("axis", 0))


def _read_onnx(node: Reading) -> Call:
    require(node.spec(2).shape == (2,), "its values must be a list of two")
    require(not node.spec(1).quantization, "its depth must not be quantized")
    spec, values = node.spec(2).reshaped(()), node.constant(2)
    on, off = (Taken(None, spec, values[at, ...]) for at in (1, 0))
    depth, negative = int(node.number(1)), "wrap" if node.opset >= 11 else None
    return node.call(
        OneHot, on, off, 0, depth=depth, axis=node.attribute("axis"), negative=negative
    )


_ONE_HOT = movement(
    "one_hot",
    one_hot,
    _shapes,
    [
        tf(_native, TYPES_WITH_I64).named("OneHot").unless(_wraps),
        tflite(_native, _VERSIONS).named("ONE_HOT").unless(_wraps),
        _ONNX,
        quantized_onnx(_ONNX),
        tosa(_tosa, TYPES).unless(_wraps, index.i64_in_tosa),
    ],
    _TABLES,
    operands=[Operand("on"), Operand("off"), index.INDICES],
    attributes=OneHot,
    parameters=["depth"],
    fill=_fill,
    words=index.words,
    readers=[Reader("tflite", "ONE_HOT", _read_tflite), Reader("onnx", "OneHot", _read_onnx)],
    faults=_FAULTS,
    exemptions=[Exemption("the data is two values").of("first_batch_repeated address_of_16_bits")],
    defects=in_both_literts(
        "one_hot_index_of_32_bits",
        "an i64 index is cut to 32 bits, so 2^32 + 1 sets position 1",
        _comes_into_range_in_32_bits,
    ),
)
ONE_HOT = common.with_scalar_constants(_ONE_HOT, 0, 1)
