"""gather: the slices that some indices name along one axis."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.indices import (
    data_and_indices,
    for_lengths,
    has_negative,
    indexing,
)
from verif.ops.indexing.lookup import Axes, Lookup, range_rules
from verif.ops.kit.calls import rank_of
from verif.core.fault import Condition
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, misread_axes, stated_axis
from verif.ops.kit.movement.call import Call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, QI8, QI16, QU8, U8

_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8, QI16), 3: (BOOL,), 4: (I16,)})


def _batch_dims(case: Case) -> int:
    """A negative count is taken from the indices' rank."""
    stated = int(case.attributes.get("batch_dims", 0))
    return stated + len(case.operands[1].shape) * (stated < 0)


def _axes(case: Case) -> Axes:
    shape, batch, axis = (
        case.operands[0].shape,
        _batch_dims(case),
        stated_axis(case) % rank_of(case),
    )
    picks = case.operands[1].shape[batch:]
    return Axes(shape[:batch], shape[batch:axis], (shape[axis],), shape[axis + 1 :], picks)


_LOOKUP = Lookup(_axes)


def _tf(write: Writer, data: Value, indices: Value) -> Value:
    types = {"T": None, "Tparams": data.spec.dtype, "Tindices": indices.spec.dtype, "Taxis": I32}
    axis, batch_dims = (
        write.integers(stated_axis(write.case)),
        write.case.attributes.get("batch_dims"),
    )
    return write("GatherV2", data, indices, axis, result=(), batch_dims=batch_dims, **types)


def _onnx(write: Writer, data: Value, indices: Value) -> Value:
    if batch_dims := _batch_dims(write.case):
        tuples = write("Unsqueeze", for_lengths(write, indices), write.integers([-1]), result=())
        return write("GatherND", data, tuples, result=(), batch_dims=batch_dims)
    return write("Gather", data, indices, result=(), axis=write.case.attributes.get("axis"))


def _onnx_obstacle(case: Case) -> str | None:
    is_apart = _batch_dims(case) and _axes(case).outer
    return "GatherND indexes the axis right after the batch axes" if is_apart else None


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


def _sweep() -> Iterator[Call]:
    shape = (3, 2, 5, 4)
    for axis in range(-4, 4):
        yield indexing(shape, ((), (3,), (2, 3))[axis % 3], axis=axis, constant=axis % 2 == 1)
    for batch_dims, axis in ((1, 2), (1, -1), (2, 2), (2, 3), (-1, 2)):
        yield indexing(shape, (3, 2, 3), axis=axis, batch_dims=batch_dims)
    yield indexing(shape, (3,), axis=1, batch_dims=1)
    yield indexing(shape, (3, 4), "negative", axis=1, batch_dims=1, wide=True)
    yield indexing((7,), ())
    yield indexing((1, 3), (4,), axis=0)
    yield indexing((9, 3), (12,), "ascending", wide=True)
    yield indexing((3, 0), (2,), axis=0)
    yield indexing((9, 5), (2, 3)).but(constant=(0,))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.integer(0, len(shape) - 1)
    batch_dims = stream.integer(0, axis)
    picks = tuple(stream.integer(1, 4) for _ in range(stream.integer(0, 2)))
    yield indexing(shape, (*shape[:batch_dims], *picks), axis=axis, batch_dims=batch_dims)


def _classic(shape: Shape) -> Iterator[Call]:
    yield indexing(shape, (7,), axis=len(shape) // 2, constant=True)


GATHER = Movement(
    "gather",
    _LOOKUP.move,
    forms=[
        tf(_tf, TYPES).unless(has_negative),
        tflite(
            "GATHER",
            _VERSIONS,
            version=lambda case: 5 if _batch_dims(case) else _VERSIONS[case.dtype],
            options="GatherOptions",
            axis=stated_axis,
            batchDims=lambda case: case.attributes.get("batch_dims", 0),
            result=(),
        ).unless(has_negative),
        onnx(_onnx, TYPES).unless(_onnx_obstacle),
        _LOOKUP.tosa_form(),
    ],
    directed={
        "axes": [
            indexing((4, 5, 6), (2, 6), "repeated", axis=-2),
            indexing((2, 5, 3, 4), (), axis=1, constant=True),
        ],
        "batches": [indexing((2, 3, 275), (2, 4), axis=1, batch_dims=1)],
        "negative": [indexing((5, 7), (9,), "negative", axis=1)],
        "rank_5": [indexing((2, 3, 2, 4, 3), (5,), axis=3)],
        "empty": [indexing((3, 4), (0,), axis=1)],
        "long": [indexing(LONG_COLUMN, LONG_COLUMN[:1])],
        "dynamic": [indexing((5, 7), (9,), axis=1, wide=True, dynamic=(0,))],
    },
    edges=indexing((6, 10), (7,)),
    classic=_classic,
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    operands=data_and_indices(_LOOKUP.indexed),
    rules=[
        *range_rules(indexing((4, 5), (5,), axis=1), ("tflite", "onnx")),
        Rule(
            "axis_unchecked",
            AXIS_IN_RANGE,
            [indexing((4, 4), (4,), axis=axis) for axis in (2, -3)],
            OUTSIDE_TOSA,
        ),
        Rule(
            "batch_lengths_unchecked",
            "the data and the indices differ along a batch axis",
            [indexing((4, 5), (3, 2), axis=1, batch_dims=1)],
            ("tf", "tflite"),
        ),
    ],
    faults=[
        *_LOOKUP.faults(),
        *(_along(*each) for each in misread_axes()),
    ],
)
