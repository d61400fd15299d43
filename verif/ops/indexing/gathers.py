"""gather and gather_nd: in each batch, the slices that some indices name.

gather looks along any one axis, and gather_nd takes tuples for the first axes after the batch.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault, only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.indexing import indices as index
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, checked_axis, misread_axes
from verif.ops.kit.movement.family import TYPES, Refused, Tables, movement
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.nodes.forms import Form, by_type, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import counted_forward, random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, QI8, QI16, QU8, U8

_NO_BATCHES = "the format's node has no batch axes"

_SAME_BATCHES = Rule(
    "the data and the indices differ along a batch axis",
    ("tf", "tflite"),
    fault="batch_lengths_unchecked",
)
_TUPLE_FITS = Rule(
    "a tuple has more indices than the data has axes",
    OUTSIDE_TOSA,
    demanded_by=("onnx",),
    fault="tuple_length_unchecked",
)


class Gather(Attributes):
    axis: int = 0
    batch_dims: int = 0
    """How many first axes both operands share. If negative, the indices' rank is added."""


class GatherNd(Attributes):
    batch_dims: int = 0
    """How many first axes the data and the indices share. Only ONNX and TOSA can have any."""


class Axes(NamedTuple):
    """The data is batch, outer, indexed, inner. The output has `picks` in place of `indexed`."""

    batch: Shape
    outer: Shape
    indexed: Shape
    inner: Shape
    picks: Shape

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self]

    @property
    def output(self) -> Shape:
        return (*self.batch, *self.outer, *self.picks, *self.inner)


def _batch_dims(call: Call[Gather | GatherNd]) -> int:
    return counted_forward(call.attributes.batch_dims, len(call.operands[1].shape))


def _axes(call: Call[Gather | GatherNd]) -> Axes:
    (data, indices), batch = (spec.shape for spec in call.operands), _batch_dims(call)
    if isinstance(call.attributes, Gather):
        at = call.attributes.axis % len(data)
        return Axes(data[:batch], data[batch:at], (data[at],), data[at + 1 :], indices[batch:])
    depth = indices[-1]
    indexed = (*data[batch:], *[1] * depth)[:depth]  # Only a refusal's tuples outrun the rank.
    return Axes(data[:batch], (), indexed, data[batch + depth :], indices[batch:-1])


def _indexed(case: Case) -> Shape:
    return _axes(case).indexed


def _shapes(call: Call[Gather | GatherNd]) -> list[Shape]:
    own, indices, batch = call.attributes, call.operands[1].shape, _batch_dims(call)
    if isinstance(own, Gather):
        axis = checked_axis(own.axis, rank_of(call))
        require(0 <= batch <= len(indices), "batch_dims must fit the indices' rank")
        require(batch <= axis, "the axis must come after the batch axes")
    else:
        require(indices and indices[-1], "the indices' last axis must hold at least one index")
        fits = 0 <= own.batch_dims < len(indices)
        require(fits, "batch_dims must be from 0 to the indices' rank less 1")
        _TUPLE_FITS.require(batch + indices[-1] <= rank_of(call))
    axes = _axes(call)
    _SAME_BATCHES.require(indices[:batch] == axes.batch)
    index.IN_RANGE.require(all(axes.indexed) or 0 in indices)
    return [axes.output]


def _gather(case: Case, data: Array, indices: Array) -> Array:
    axes = _axes(case)
    batches, outer, room, inner, count = axes.sizes
    positions = index.flat_positions(indices, axes.indexed).reshape(batches, 1, count, 1)
    picked = np.take_along_axis(data.reshape(batches, outer, room, inner), positions, 2)
    return picked.reshape(axes.output)


def _tf(write: Writer[Gather], data: Value, indices: Value) -> Value:
    types = {"T": None, "Tparams": data.spec.dtype, "Tindices": indices.spec.dtype, "Taxis": I32}
    axis = write.integers(write.attributes.axis)
    batch_dims = write.attributes.stated.get("batch_dims")
    return write("GatherV2", data, indices, axis, result=(), batch_dims=batch_dims, **types)


def _onnx(write: Writer[Gather], data: Value, indices: Value) -> Value:
    if batch_dims := _batch_dims(write.case):
        wide = Lengths(write).converted(indices)
        tuples = write("Unsqueeze", wide, write.integers([-1]), result=())
        return write("GatherND", data, tuples, result=(), batch_dims=batch_dims)
    return write("Gather", data, indices, result=(), axis=write.attributes.stated.get("axis"))


def _onnx_nd(write: Writer, data: Value, indices: Value) -> Value:
    wide = Lengths(write).converted(indices)
    return write("GatherND", data, wide, result=(), **write.attributes.stated)


def _tosa(write: Writer, data: Value, indices: Value) -> Value:
    """GATHER has no outer axes, so they are moved inside and back."""
    axes = _axes(write.case)
    batches, outer, room, inner, count = axes.sizes
    positions, swap = index.tosa_positions(write, indices, axes.indexed, batches), (0, 2, 1, 3)
    if outer > 1:
        data = write.transposed(write.reshaped(data, (batches, outer, room, inner)), swap)
    table = write.reshaped(data, (batches, room, outer * inner))
    picked = write("GATHER", table, positions, result=(batches, count, outer * inner))
    if outer > 1:
        picked = write.transposed(write.reshape(picked, (batches, count, outer, inner)), swap)
    return write.reshaped(picked, axes.output)


def _tf_nd(write: Writer, data: Value, indices: Value) -> Value:
    types = {"T": None, "Tparams": data.spec.dtype, "Tindices": indices.spec.dtype}
    return write("GatherNd", data, indices, result=(), **types)


def _onnx_obstacle(case: Case[Gather]) -> str | None:
    is_apart = _batch_dims(case) and _axes(case).outer
    return "GatherND indexes the axis right after the batch axes" if is_apart else None


def _nd_obstacle(case: Case[GatherNd]) -> str | None:
    if case.operands[1].size and not case.operands[0].size:
        return "the format's node takes no indices into an empty tensor"
    return _NO_BATCHES if case.attributes.batch_dims else index.has_negative(case)


_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8, QI16), 3: (BOOL,), 4: (I16,)})
_ND_VERSIONS = by_type({1: (F32, I8, I32, U8, QI8, QU8), 3: (I16, QI16), 5: (BOOL,)})
_TOSA = tosa(_tosa, index.TOSA_TYPES).unless(index.has_negative, index.i64_in_tosa)
_FORMS = [
    tf(_tf, TYPES).named("GatherV2").unless(index.has_negative),
    tflite(
        "GATHER",
        _VERSIONS,
        version=lambda case: 5 if case.attributes.batch_dims else _VERSIONS[case.dtype],
        options="GatherOptions",
        axis=lambda case: case.attributes.axis,
        batchDims=lambda case: case.attributes.batch_dims,
        result=(),
    ).unless(index.has_negative),
    onnx(_onnx, TYPES).named("Gather").unless(_onnx_obstacle),
    _TOSA.named("GATHER"),
]
_ND_FORMS = [
    tf(_tf_nd, TYPES).named("GatherNd").unless(_nd_obstacle, index.tuples_in_tf),
    tflite("GATHER_ND", _ND_VERSIONS, options="GatherNdOptions", result=()).unless(_nd_obstacle),
    onnx(_onnx_nd, TYPES).named("GatherND"),
    _TOSA,
]
_call, _nd = partial(index.indexing, Gather), partial(index.indexing, GatherNd)


def _sweep() -> Iterator[Call]:
    shape = (3, 2, 5, 4)
    for axis in range(-4, 4):
        yield _call(shape, ((), (3,), (2, 3))[axis % 3], axis=axis, constant=axis % 2 == 1)
    for batch_dims, axis in ((1, 2), (1, -1), (2, 2), (2, 3), (-1, 2)):
        yield _call(shape, (3, 2, 3), axis=axis, batch_dims=batch_dims)
    yield _call(shape, (3,), axis=1, batch_dims=1)
    yield _call(shape, (3, 4), "negative", axis=1, batch_dims=1, wide=True)
    yield _call((7,), ())
    yield _call((1, 3), (4,), axis=0)
    yield _call((9, 3), (12,), "ascending", wide=True)
    yield _call((3, 0), (2,), axis=0)
    yield _call((9, 5), (2, 3)).with_operand(0, constant=True)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.integer(0, len(shape) - 1)
    batch_dims = stream.integer(0, axis)
    picks = tuple(stream.integer(1, 4) for _ in range(stream.integer(0, 2)))
    yield _call(shape, (*shape[:batch_dims], *picks), axis=axis, batch_dims=batch_dims)


_TABLES = Tables(
    directed={
        "axes": [
            _call((4, 5, 6), (2, 6), "repeated", axis=-2),
            _call((2, 5, 3, 4), (), axis=1, constant=True),
        ],
        "batches": [_call((2, 3, 275), (2, 4), axis=1, batch_dims=1)],
        "negative": [_call((5, 7), (9,), "negative", axis=1)],
        "rank_5": [_call((2, 3, 2, 4, 3), (5,), axis=3)],
        "empty": [_call((3, 4), (0,), axis=1)],
        "long": [_call(LONG_COLUMN, LONG_COLUMN[:1])],
        "dynamic": [_call((5, 7), (9,), axis=1, wide=True, dynamic=(0,))],
    },
    edges=_call((6, 10), (7,)),
    classic=lambda shape: [_call(shape, (7,), axis=len(shape) // 2, constant=True)],
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    refusals=[
        *index.range_refusals(_call((4, 5), (5,), axis=1), ("tflite", "onnx")),
        Refused(AXIS_IN_RANGE, _call((4, 4), (4,), axis=2), also=[_call((4, 4), (4,), axis=-3)]),
        Refused(_SAME_BATCHES, _call((4, 5), (3, 2), axis=1, batch_dims=1)),
    ],
)


def _nd_sweep() -> Iterator[Call]:
    shape = (3, 2, 5, 4)
    for depth in range(1, 5):
        for picks in ((), (5,), (2, 3)):
            yield _nd(shape, (*picks, depth), constant=len(picks) == depth % 3)
    for batch_dims, depth in ((0, 2), (1, 1), (1, 3), (2, 1), (2, 2)):
        yield _nd(shape, (3, 2, depth), batch_dims=batch_dims)
    yield _nd(shape, (3, 4, 2), "negative", batch_dims=1, wide=True)
    yield _nd((4, 3, 2), (14, 2), "ascending", wide=True)
    yield _nd((9, 5), (4, 2)).with_operand(0, constant=True)


def _nd_random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    picks = (stream.integer(1, 4) for _ in range(stream.integer(0, 2)))
    yield _nd(shape, (*picks, stream.integer(1, len(shape))))


_ND_TABLES = Tables(
    directed={
        "tuples": [_nd((2, 3, 275), (2, 3, 2), "repeated"), _nd((3, 4, 5), (40, 3))],
        "batches": [_nd((3, 4, 5, 2), (3, 7, 2), batch_dims=1)],
        "negative": [_nd((5, 7, 3), (9, 2), "negative")],
        "rank_5": [_nd((2, 3, 2, 4, 3), (9, 4), constant=True)],
        "empty": [_nd((3, 4), (0, 1))],
        "long": [_nd(LONG_COLUMN, LONG_COLUMN)],
        "dynamic": [_nd((7, 5, 3), (9, 2), wide=True, dynamic=(0,))],
    },
    edges=_nd((6, 10), (60, 2)),
    classic=lambda shape: [_nd(shape, (2, 3, (len(shape) + 1) // 2), constant=True)],
    classic_types=CLASSIC_TYPES,
    random=_nd_random,
    sweep=_nd_sweep,
    refusals=[
        *index.range_refusals(_nd((4, 5), (3, 2)).with_outputs((3,)), ("tflite", "onnx")),
        Refused(_TUPLE_FITS, _nd((4, 5), (2, 3)).with_outputs((2,))),
    ],
)


def _fill(case: Case, stream: Stream) -> Arrays:
    data = PATTERNS.get(case.data, distinct)(case.operands[0], stream)
    return [data, index.drawn(case, _indexed(case), stream)]


def _first_batch(case: Case, values: Array) -> Array:
    return np.resize(values.reshape(math.prod(_axes(case).batch), -1)[0], values.shape)


def _repeats_skipped(case: Case, data: Array, indices: Array) -> Array:
    batches, outer, _, inner, count = _axes(case).sizes
    positions = index.flat_positions(indices, _indexed(case)).reshape(batches, 1, count, 1)
    result = _gather(case, data, indices).reshape(batches, outer, count, inner)
    return np.where(np.diff(positions, axis=2, prepend=-1), result, np.zeros_like(result))


def _first_elements(case: Case, data: Array, indices: Array) -> Array:
    inner = math.prod(_axes(case).inner)
    return _gather(case, data, indices).reshape(-1, inner)[:, :1].repeat(inner, 1)


def _along(name: str, text: str, taken: Callable[[Case], int], differs: Condition) -> Fault:
    def move(case: Case, data: Array, indices: Array) -> Array:
        axis = taken(case)
        rows = data.reshape(-1, *data.shape[axis:])
        # Along the wrong axis the whole result can be vast, and only its start fits the output.
        needed = case.outputs[0].size // (indices.size * rows[0, 0].size) + 1
        return np.asarray(rows[:needed].take(indices % data.shape[axis], 1))

    return misplacing(
        name, text, move, lambda c: c.outputs[0].size and not _batch_dims(c) and differs(c)
    )


_FAULTS = [
    *index.index_faults(_gather, _indexed),
    index.misread_indices(
        _gather,
        "indices_shared_by_batches",
        "every batch uses the first batch's indices",
        _first_batch,
        lambda case: math.prod(_axes(case).batch) > 1,
    ),
    misplacing(
        "data_shared_by_batches",
        "every batch's indices read the first batch's data",
        lambda case, data, indices: _gather(case, _first_batch(case, data), indices),
        lambda case: math.prod(_axes(case).batch) > 1,
    ),
    misplacing(
        "adjacent_repeat_skipped",
        "an index that equals the one before it is not fetched, and gives zero",
        _repeats_skipped,
        lambda case: math.prod(_axes(case).picks) > 1,
    ),
    misplacing(
        "one_element_for_each_index",
        "an index fetches the first element of its slice, which fills the whole slice",
        _first_elements,
        lambda case: math.prod(_axes(case).inner) > 1,
    ),
]


def _operator(name: str, forms: Sequence[Form], tables: Tables) -> Operator:
    return movement(name, _gather, _shapes, forms, tables).extended(
        operands=[Operand("data"), index.INDICES],
        check_values=lambda case, values: index.require_in_range(values[1], _indexed(case)),
        fill=_fill,
        words=index.words,
        faults=_FAULTS,
    )


GATHER = _operator("gather", _FORMS, _TABLES).extended(
    attributes=Gather, faults=[_along(*each) for each in misread_axes()]
)
GATHER_ND = _operator("gather_nd", _ND_FORMS, _ND_TABLES).extended(
    attributes=GatherNd,
    faults=index.tuple_faults(_gather, _indexed),
    exemptions=[
        only_formats(("onnx", "tosa"), _NO_BATCHES).of(
            "indices_shared_by_batches data_shared_by_batches"
        )
    ],
)
