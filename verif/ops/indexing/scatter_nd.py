"""scatter_nd: its models and cases."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.ops.kit.operator import Operator
from verif.core.tensor import Quantization, Shape
from verif.ops.indexing import defects, scatter
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.indices import (
    for_lengths,
    has_negative,
    indexing,
    tosa_positions,
    wide_in_tosa,
)
from verif.ops.indexing.lookup import TOSA_TYPES, range_rules
from verif.ops.indexing.scatter import has_repeats, indexed, update_count
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.cases import variant
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.call import Call
from verif.ops.kit.movement.family import TYPES, requantized
from verif.ops.kit.movement.family import cases_of, operator_of
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, BOOL, F32, I8, I32, I64, QI8, QU8, U8

_PLAIN = [dtype for dtype in TYPES if dtype not in QUANTIZED]
_VERSIONS = dict.fromkeys((F32, I8, I32, U8, BOOL, QI8, QU8), 1)


def _tf(write: Writer, updates: Value, indices: Value, *fed: Value) -> Value:
    index_type = indices.spec.dtype
    shape = fed[0] if fed else write.graph.constant(write.case.attributes["shape"], index_type)
    types = {"T": updates.spec.dtype, "Tindices": index_type}
    return write("ScatterNd", indices, updates, shape, result=updates.spec, **types)


def _tflite(write: Writer, updates: Value, indices: Value, *fed: Value) -> Value:
    inputs = for_lengths(write, indices), updates, parameter(write, "shape")
    return write("SCATTER_ND", *inputs, result=updates.spec, options="ScatterNdOptions")


def _onnx(write: Writer, updates: Value, indices: Value, *fed: Value) -> Value:
    spec, adds = updates.spec, has_repeats(write.case)
    write.require_opset(20 if spec.dtype is BF16 else 16 if adds else 13)
    zero = write.graph.constant([0], spec.dtype)
    zeros = write("ConstantOfShape", parameter(write, "shape"), result=spec, value=zero)
    inputs = zeros, for_lengths(write, indices), updates
    return write("ScatterND", *inputs, result=spec, reduction="add" if adds else None)


def _onnx_obstacle(case: Case) -> str | None:
    return scatter.NO_BOOLEAN_SUM if case.dtype is BOOL and has_repeats(case) else None


def _tosa(write: Writer, updates: Value, indices: Value) -> Value:
    case, output = write.case, write.case.outputs[0]
    room = math.prod(indexed(case))
    table = (1, room, output.size // room)
    zero = write.graph.constant([[[output.stored_zero]]], output.dtype, output.quantization)
    zeros = write("TILE", zero, write.integers(table), result=table)
    rows = write.reshaped(updates, (1, update_count(case), table[2]))
    positions = tosa_positions(write, indices, indexed(case), 1)
    return write.reshaped(write("SCATTER", zeros, positions, rows, result=table), output.shape)


def _tosa_obstacle(case: Case) -> str | None:
    if has_repeats(case):
        return "TOSA's SCATTER forbids repeated indices"
    return has_negative(case) or wide_in_tosa(case)


def _into(shape: Shape, indices: Shape, pattern: str = "distinct", **options: Any) -> Call:
    updates = (*indices[:-1], *shape[indices[-1] :])
    return indexing(updates, indices, pattern, **options).but(attributes={"shape": shape})


_SUMS = _into((5, 4, 19), (18, 2), "repeated")
_TUPLES = _into((3, 4, 5), (4, 9, 3))


def _centred_on_zero() -> Iterator[Case]:
    """LiteRT's kernel is right only where the zero point is 0."""
    for use in (_SUMS, _TUPLES):
        for case in cases_of(_ROW, use, (QI8, QU8), "directed", "zero_point"):
            yield requantized(variant(case, "zeropoint_0"), Quantization((0.25,), (0,)))


def _sweep() -> Iterator[Call]:
    for depth in range(1, 5):
        for picks in ((1,), (4,), (2, 3)):
            yield _into((7, 2, 5, 3), (*picks, depth), constant=len(picks) == depth % 3)
    yield _into((2, 5), (20, 1))
    yield _into((6, 5), (4, 1)).but(fed=("shape",))
    yield _into((9,), (12, 1), "repeated", wide=True)
    yield _into((4, 3, 2), (12, 2), "ascending")
    yield _into((3, 2), (14, 2), "negative")


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    yield _into(shape, (stream.integer(1, 9), stream.integer(1, len(shape))))


def _classic(shape: Shape) -> Iterator[Call]:
    depth = (len(shape) + 1) // 2
    yield _into(shape, (min(math.prod(shape[:depth]), 5), depth), constant=True)


_ONNX = onnx(_onnx, _PLAIN).unless(_onnx_obstacle)

_ROW: Movement = Movement(
    "scatter_nd",
    scatter.scatter_nd,
    forms=[
        tf(_tf, _PLAIN).unless(has_negative),
        tflite(_tflite, _VERSIONS).unless(has_negative),
        _ONNX,
        quantized_onnx(_ONNX),
        tosa(_tosa, TOSA_TYPES).unless(_tosa_obstacle),
    ],
    directed={
        "sums": [_SUMS],
        "tuples": [_TUPLES],
        "tails": [_into((3, 275), (2, 1))],
        "negative": [_into((5, 7, 3), (9, 2), "negative")],
        "rank_5": [_into((5, 3, 2, 4, 3), (3, 1), constant=True)],
        "empty": [_into((3, 4), (0, 1))],
        "long": [_into((LONG_COLUMN[0] + 9, 1), LONG_COLUMN)],
        "dynamic": [
            _into((7, 5, 3), (9, 2), wide=True, dynamic=(0,)).but(fed=("shape",), fed_type=I64)
        ],
    },
    edges=_into((8, 10), (6, 1)),
    classic=_classic,
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    sweep_types=CLASSIC_TYPES,
    further_cases=_centred_on_zero,
    operands=scatter.operands,
    rules=[
        *range_rules(_into((4, 5), (3, 2)).but(outputs=((4, 5),)), ("tflite",)),
        Rule(
            "updates_unchecked",
            "there is not one update for each tuple",
            [indexing((2, 5), (3, 1)).but(attributes={"shape": (4, 5)}, outputs=((4, 5),))],
            OUTSIDE_TOSA,
        ),
    ],
    faults=scatter.FAULTS,
    harmless=[Harmless("negative_zero_lost subnormals_flushed", "an update is added to zero")],
    defects=defects.OF_SCATTER_ND,
)
SCATTER_ND: Operator = replace(
    operator_of(_ROW), reference=scatter.primary_answer, computation=scatter.computation
)
