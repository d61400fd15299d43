"""gather_nd: the slices that tuples of indices name in the first axes after the batch."""

from collections.abc import Iterator
from functools import partial

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.fault import only_formats
from verif.core.graph import Value
from verif.ops.indexing import indices as index
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.lookup import (
    TUPLE_FITS,
    GatherNd,
    gathered,
    in_tosa,
    indexed_lengths,
    looking_up,
)
from verif.ops.kit.movement.family import Refused, Tables
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_call = partial(index.indexing, GatherNd)


_NO_BATCHES = "the format's node has no batch axes"


def _onnx(write: Writer, data: Value, indices: Value) -> Value:
    wide = Lengths(write).converted(indices)
    return write("GatherND", data, wide, result=(), **write.attributes.stated)


def _tf(write: Writer, data: Value, indices: Value) -> Value:
    types = {"T": None, "Tparams": data.spec.dtype, "Tindices": indices.spec.dtype}
    return write("GatherNd", data, indices, result=(), **types)


def _obstacle(case: Case[GatherNd]) -> str | None:
    if case.operands[1].size and not case.operands[0].size:
        return "the format's node takes no indices into an empty tensor"
    return _NO_BATCHES if case.attributes.batch_dims else index.has_negative(case)


_VERSIONS = by_type({1: (F32, I8, I32, I64, U8, QI8, QU8), 3: (I16, QI16), 5: (BOOL,)})
_FORMS = [
    tf(_tf, TYPES_WITH_I64).named("GatherNd").unless(_obstacle, index.tuples_in_tf),
    tflite("GATHER_ND", _VERSIONS, options="GatherNdOptions", result=()).unless(_obstacle),
    onnx(_onnx, TYPES_WITH_I64).named("GatherND"),
    in_tosa(),
]


def _sweep() -> Iterator[Call]:
    shape = (3, 2, 5, 4)
    for depth in range(1, 5):
        for picks in ((), (5,), (2, 3)):
            yield _call(shape, (*picks, depth), constant=len(picks) == depth % 3)
    for batch_dims, depth in ((0, 2), (1, 1), (1, 3), (2, 1), (2, 2)):
        yield _call(shape, (3, 2, depth), batch_dims=batch_dims)
    yield _call(shape, (3, 4, 2), "negative", batch_dims=1, wide=True)
    yield _call((4, 3, 2), (14, 2), "ascending", wide=True)
    yield _call((9, 5), (4, 2)).with_operand(0, constant=True)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    picks = (stream.integer(1, 4) for _ in range(stream.integer(0, 2)))
    yield _call(shape, (*picks, stream.integer(1, len(shape))))


_TABLES = Tables(
    directed={
        "tuples": [_call((2, 3, 275), (2, 3, 2), "repeated"), _call((3, 4, 5), (40, 3))],
        "batches": [_call((3, 4, 5, 2), (3, 7, 2), batch_dims=1)],
        "negative": [_call((5, 7, 3), (9, 2), "negative")],
        "rank_5": [_call((2, 3, 2, 4, 3), (9, 4), constant=True)],
        "empty": [_call((3, 4), (0, 1))],
        "long": [_call(LONG_COLUMN, LONG_COLUMN)],
        "dynamic": [_call((7, 5, 3), (9, 2), wide=True, dynamic=(0,))],
    },
    edges=_call((6, 10), (60, 2)),
    classic=lambda shape: [_call(shape, (2, 3, (len(shape) + 1) // 2), constant=True)],
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    refusals=[
        *index.range_refusals(_call((4, 5), (3, 2)).with_outputs((3,)), ("tflite", "onnx")),
        Refused(TUPLE_FITS, _call((4, 5), (2, 3)).with_outputs((2,))),
    ],
)
GATHER_ND = looking_up("gather_nd", _FORMS, _TABLES).extended(
    operands=[Operand("data"), index.COORDINATES],
    attributes=GatherNd,
    readers=[plain_reader("onnx", "GatherND")],
    faults=index.tuple_faults(gathered, indexed_lengths),
    exemptions=[
        only_formats(("onnx", "tosa"), _NO_BATCHES).of(
            "indices_shared_by_batches data_shared_by_batches"
        )
    ],
)
