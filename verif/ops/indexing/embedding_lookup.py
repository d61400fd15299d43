"""embedding_lookup: the rows of a table that a list of indices names, dequantized on request."""

from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected, within
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import only_types
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.indexing import indices as index
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.faults import named
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.movement.lean import LeanTables, lean_movement, moved_output, refusal
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, shared_quantization
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F32, I8, I32, QI8, QU8, U8

_RANKS = Rule(
    "the table must have at least two axes, and the indices one",
    ("tflite",),
    fault="rank_unchecked",
)
_IN_RANGE = Rule(index.IN_RANGE.text, ("tflite",), fault="index_unchecked")
_USUAL_SCALE = Quantization((0.0123291015625,), (0,))


class EmbeddingLookup(Attributes):
    dequantize: bool = False
    """Whether the rows of a qi8 table come out in f32."""


def _scales(case: Case) -> Array:
    """Of each row, in float32 as the model holds them."""
    quantization = case.operands[0].quantization
    assert quantization
    return np.broadcast_to(np.array(quantization.scale, np.float32), input_shape(case)[:1])


def _scaled(rows: Array, scales: Array) -> Array:
    return F32.from_real((rows.T.astype(np.float64) * scales).T)


def _looked_up(case: Case[EmbeddingLookup], table: Array, indices: Array) -> Array:
    """A faulty index wraps round."""
    rows = table.take(indices, 0, mode="wrap")
    if case.attributes.dequantize:
        return _scaled(rows, _scales(case).take(indices, mode="wrap"))
    return rows


def _reference(case: Case[EmbeddingLookup], operands: Arrays) -> list[Expected]:
    rows = _looked_up(case, *operands)
    return [within(F32.to_real(rows), 0.0, F32) if case.attributes.dequantize else Expected(rows)]


def _infer(call: Call[EmbeddingLookup]) -> list[TensorSpec]:
    table, indices = call.operands
    _RANKS.require(rank_of(call) >= 2 and len(indices.shape) == 1)
    _IN_RANGE.require(table.shape[0] or not indices.size)
    (output,) = moved_output(call, (indices.size, *table.shape[1:]))
    if call.attributes.dequantize:
        require(call.dtype is QI8, "only a qi8 table can be dequantized")
        return [replace(output, dtype=F32)]
    require(not table.quantization or call.dtype.is_quantized, "a plain table has no quantization")
    is_per_row = table.quantization and table.quantization.axis is not None
    require(not is_per_row, "a table with a scale for each row must be dequantized")
    return [output]


def _calibrate(call: Call[EmbeddingLookup]) -> Call:
    if not call.attributes.dequantize:
        return shared_quantization(call)
    own = call.operands[0].quantization or _USUAL_SCALE
    require(not any(own.zero_point), "a table that is dequantized must have a zero point of 0")
    require(own.axis in (None, 0), "the scales must lie along the first axis")
    return call.with_operand(0, quantization=own)


def _check_values(case: Case, operands: Arrays) -> None:
    _IN_RANGE.require(((operands[1] >= 0) & (operands[1] < input_shape(case)[0])).all())


def _fill(case: Case, stream: Stream) -> Arrays:
    table = PATTERNS.get(case.data, distinct)(case.operands[0], stream)
    return [table, index.drawn(case, input_shape(case)[:1], stream)]


def _tflite(write: Writer, table: Value, indices: Value) -> Value:
    quantization = table.spec.quantization
    version = 4 if quantization and len(quantization.scale) > 1 else 1
    return write("EMBEDDING_LOOKUP", indices, table, result=table.spec, version=version)


_call = partial(index.indexing, EmbeddingLookup)


def _dequantizing(shape: Shape, count: int, pattern: str, is_per_row: bool) -> Call:
    scales = tuple(float(np.float32(0.003 * (1 + row % 11))) for row in range(shape[0]))
    own = Quantization(scales, (0,) * len(scales), 0) if is_per_row else _USUAL_SCALE
    call = _call(shape, (count,), pattern, dequantize=True).in_type(QI8)
    call = call.with_operand(0, quantization=own, constant=True)
    return call.variant("per_row") if is_per_row else call


_TABLES = LeanTables(
    every_type=[
        _call((300, 19), (270,)),
        _call((5, 2, 3, 2, 4), (9,), "repeated").tagged("rank_5"),
        _call((4, 3), (0,)).tagged("empty"),
    ],
    edges=_call((6, 10), (7,)),
    sweep=[
        _call((1, 1), (3,)),
        _call((9, 4, 5), (1,)),
        _call((9, 5), (4,), constant=True),
        *(_call((9, 5), (4,)).in_type(t).with_operand(0, constant=True) for t in (F32, QI8)),
        _call((9, 5), (4,), dynamic=(0,)),
        _call(LONG_COLUMN, (300,)).in_type(QI8).tagged("long"),
        *(
            _dequantizing(shape, 9, pattern, is_per_row)
            for shape, pattern in (((7, 19), "distinct"), ((5, 3, 4), "extremes"))
            for is_per_row in (False, True)
        ),
    ],
    refusals=[
        *(refusal(_IN_RANGE, _call((4, 5), (3,), each)) for each in ("above", "negative")),
        refusal(_RANKS, _call((4,), (3,))),
        refusal(_RANKS, _call((4, 5), (3, 2))),
    ],
    random=lambda stream: _call(random_shape(stream, lowest_rank=2), (stream.integer(1, 20),)),
)


def _read_tflite(node: Reading) -> Call:
    gives_floats = any(output and output.dtype is F32 for output in node.outputs)
    dequantize = gives_floats and node.spec(1).dtype is not F32
    return node.call(EmbeddingLookup, 1, 0, dequantize=dequantize or None)


EMBEDDING_LOOKUP = lean_movement(
    "embedding_lookup",
    _looked_up,
    _infer,
    [tflite(_tflite, dict.fromkeys((F32, I8, I32, U8, QI8, QU8), 1)).named("EMBEDDING_LOOKUP")],
    _TABLES,
    operands=[Operand("table"), Operand("indices", [I32])],
    attributes=EmbeddingLookup,
    freely_quantized=["table"],
    calibrate=_calibrate,
    check_values=_check_values,
    reference=_reference,
    fill=_fill,
    readers=[Reader("tflite", "EMBEDDING_LOOKUP", _read_tflite)],
    faults=[
        *named(
            index.index_faults(_looked_up, lambda case: input_shape(case)[:1]),
            "index_of_8_bits indices_from_1 last_position_lost indices_sorted"
            " index_list_wraps_at_256",
        ),
        misplacing(
            "scale_of_the_output_row",
            "a row is scaled by its position in the output, not in the table",
            lambda case, table, at: _scaled(table[at], np.resize(_scales(case), at.size)),
            lambda case: case.attributes.dequantize,
            only_types([QI8], "only a qi8 table is dequantized"),
        ),
    ],
)
