"""gather_nd: the slices that some tuples of indices name along the first axes."""

from collections.abc import Iterator

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.fault import only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.indices import (
    data_and_indices,
    for_lengths,
    has_negative,
    indexing,
    tuple_faults,
)
from verif.ops.indexing.lookup import Axes, Lookup, range_rules
from verif.ops.kit.movement.call import Call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, QI8, QI16, QU8, U8

_VERSIONS = by_type({1: (F32, I8, I32, U8, QI8, QU8), 3: (I16, QI16), 5: (BOOL,)})
_NO_BATCHES = "the format's node has no batch axes"


def _axes(case: Case) -> Axes:
    (*picks, depth), batch = case.operands[1].shape, case.attributes.get("batch_dims", 0)
    shape = case.operands[0].shape
    # Only a refusal's tuples are longer than the rank.
    indexed = (*shape[batch:], *[1] * depth)[:depth]
    return Axes(shape[:batch], (), indexed, shape[batch + depth :], tuple(picks[batch:]))


_LOOKUP = Lookup(_axes)


def _native_obstacle(case: Case) -> str | None:
    return _NO_BATCHES if case.attributes.get("batch_dims") else has_negative(case)


def _tf(write: Writer, data: Value, indices: Value) -> Value:
    types = {"T": None, "Tparams": data.spec.dtype, "Tindices": indices.spec.dtype}
    return write("GatherNd", data, indices, result=(), **types)


def _onnx(write: Writer, data: Value, indices: Value) -> Value:
    batch_dims = write.case.attributes.get("batch_dims")
    return write("GatherND", data, for_lengths(write, indices), result=(), batch_dims=batch_dims)


def _sweep() -> Iterator[Call]:
    shape = (3, 2, 5, 4)
    for depth in range(1, 5):
        for picks in ((), (5,), (2, 3)):
            yield indexing(shape, (*picks, depth), constant=len(picks) == depth % 3)
    for batch_dims, depth in ((0, 2), (1, 1), (1, 3), (2, 1), (2, 2)):
        yield indexing(shape, (3, 2, depth), batch_dims=batch_dims)
    yield indexing(shape, (3, 4, 2), "negative", batch_dims=1, wide=True)
    yield indexing((4, 3, 2), (14, 2), "ascending", wide=True)
    yield indexing((9, 5), (4, 2)).but(constant=(0,))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    picks = (stream.integer(1, 4) for _ in range(stream.integer(0, 2)))
    yield indexing(shape, (*picks, stream.integer(1, len(shape))))


def _classic(shape: Shape) -> Iterator[Call]:
    yield indexing(shape, (2, 3, (len(shape) + 1) // 2), constant=True)


GATHER_ND = Movement(
    "gather_nd",
    _LOOKUP.move,
    forms=[
        tf(_tf, TYPES).unless(_native_obstacle),
        tflite("GATHER_ND", _VERSIONS, options="GatherNdOptions", result=()).unless(
            _native_obstacle
        ),
        onnx(_onnx, TYPES),
        _LOOKUP.tosa_form(),
    ],
    directed={
        "tuples": [indexing((2, 3, 275), (2, 3, 2), "repeated"), indexing((3, 4, 5), (40, 3))],
        "batches": [indexing((3, 4, 5, 2), (3, 7, 2), batch_dims=1)],
        "negative": [indexing((5, 7, 3), (9, 2), "negative")],
        "rank_5": [indexing((2, 3, 2, 4, 3), (9, 4), constant=True)],
        "empty": [indexing((3, 4), (0, 1))],
        "long": [indexing(LONG_COLUMN, LONG_COLUMN)],
        "dynamic": [indexing((7, 5, 3), (9, 2), wide=True, dynamic=(0,))],
    },
    edges=indexing((6, 10), (60, 2)),
    classic=_classic,
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    operands=data_and_indices(_LOOKUP.indexed),
    rules=[
        *range_rules(indexing((4, 5), (3, 2)).but(outputs=((3,),)), ("tflite", "onnx")),
        Rule(
            "tuple_length_unchecked",
            "a tuple has more indices than the data has axes",
            [indexing((4, 5), (2, 3)).but(outputs=((2,),))],
            OUTSIDE_TOSA,
            demanded_by=("onnx",),
        ),
    ],
    faults=[
        *_LOOKUP.faults(only_formats(("onnx", "tosa"), _NO_BATCHES)),
        *tuple_faults(_LOOKUP.move, _LOOKUP.indexed),
    ],
)
