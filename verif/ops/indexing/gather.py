"""gather: the slices that some indices name along one axis."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.ops.indexing import indices as index
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.lookup import (
    SAME_BATCHES,
    Gather,
    axes_of,
    batch_dims_of,
    in_tosa,
    looking_up,
)
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, misread_axes
from verif.ops.kit.movement.family import Refused, Tables
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F32, FP8, I8, I16, I32, I64, QI8, QI16, QU8, U8

_call = partial(index.indexing, Gather)


def _tf(write: Writer[Gather], data: Value, indices: Value) -> Value:
    types = {"T": None, "Tparams": data.spec.dtype, "Tindices": indices.spec.dtype, "Taxis": I32}
    axis = write.integers(write.attributes.axis)
    batch_dims = write.attributes.stated.get("batch_dims")
    return write("GatherV2", data, indices, axis, result=(), batch_dims=batch_dims, **types)


def _onnx(write: Writer[Gather], data: Value, indices: Value) -> Value:
    if batch_dims := batch_dims_of(write.case):
        wide = Lengths(write).converted(indices)
        tuples = write("Unsqueeze", wide, write.integers([-1]), result=())
        return write("GatherND", data, tuples, result=(), batch_dims=batch_dims)
    return write("Gather", data, indices, result=(), axis=write.attributes.stated.get("axis"))


def _onnx_obstacle(case: Case[Gather]) -> str | None:
    is_apart = batch_dims_of(case) and axes_of(case).outer
    return "GatherND indexes the axis right after the batch axes" if is_apart else None


_VERSIONS = by_type({1: (F32, I32, I64, U8, QU8), 2: (I8, QI8, QI16), 3: (BOOL,), 4: (I16,)})
_FORMS = [
    tf(_tf, TYPES_WITH_I64).named("GatherV2").unless(index.has_negative),
    tflite(
        "GATHER",
        _VERSIONS,
        version=lambda case: 5 if case.attributes.batch_dims else _VERSIONS[case.dtype],
        options="GatherOptions",
        axis=lambda case: case.attributes.axis,
        batchDims=lambda case: case.attributes.batch_dims,
        result=(),
    ).unless(index.has_negative),
    onnx(_onnx, TYPES_WITH_I64).named("Gather").unless(_onnx_obstacle),
    in_tosa((*index.TOSA_TYPES, *FP8)).named("GATHER"),
]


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
        Refused(SAME_BATCHES, _call((4, 5), (3, 2), axis=1, batch_dims=1)),
    ],
)


def _along(name: str, text: str, taken: Callable[[Case], int], differs: Condition) -> Fault:
    def move(case: Case, data: Array, indices: Array) -> Array:
        axis = taken(case)
        rows = data.reshape(-1, *data.shape[axis:])
        # Along the wrong axis the whole result can be vast, and only its start fits the output.
        needed = case.outputs[0].size // (indices.size * rows[0, 0].size) + 1
        return np.asarray(rows[:needed].take(indices % data.shape[axis], 1))

    return misplacing(
        name, text, move, lambda c: c.outputs[0].size and not batch_dims_of(c) and differs(c)
    )


GATHER = looking_up("gather", _FORMS, _TABLES).extended(
    attributes=Gather,
    faults=[_along(*each) for each in misread_axes()],
    readers=[plain_reader("onnx", "Gather")],
)
