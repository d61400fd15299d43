"""reverse_sequence: in each batch, the first so many steps turned round, and the rest as it is."""

from collections.abc import Callable
from typing import Any

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, rank_of, usual_words
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.nodes.forms import onnx, tf, tflite, when
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, F32, I16, I32, I64, QI16, QU8, U8

_TWO_AXES = Rule("the batch and time axes must differ", OUTSIDE_TOSA, fault="axes_unchecked")
_ONE_PER_BATCH = Rule(
    "there must be one length for each batch", OUTSIDE_TOSA, fault="count_unchecked"
)
_LENGTH_FITS = Rule(
    "a length must be from 0 to that of the time axis", OUTSIDE_TOSA, fault="length_unchecked"
)


class ReverseSequence(Attributes):
    batch_axis: int = 1
    time_axis: int = 0


def _reading(
    source: Callable[[Array, Array, int], Array],
) -> Callable[[Case[ReverseSequence], Array, Array], Array]:
    """`source` has the steps, each batch's length and the axis's, and gives the steps to read."""

    def move(case: Case[ReverseSequence], data: Array, lengths: Array) -> Array:
        axes = case.attributes.batch_axis, case.attributes.time_axis
        batches, steps = (np.arange(data.shape[axis]) for axis in axes)
        read = source(steps, lengths[:, None], len(steps)) % max(len(steps), 1)
        moved = np.moveaxis(data, axes, (0, 1))[batches[:, None], read]
        return np.array(np.moveaxis(moved, (0, 1), axes), order="C")

    return move


def _source(steps: Array, lengths: Array, total: int) -> Array:
    return np.where(steps < lengths, lengths - 1 - steps, steps)


def _infer(call: Call[ReverseSequence]) -> list[TensorSpec]:
    own, shape = call.attributes, input_shape(call)
    in_range = all(0 <= axis < len(shape) for axis in (own.batch_axis, own.time_axis))
    require(in_range, "batch_axis and time_axis must be from 0 to the rank less 1")
    _TWO_AXES.require(own.batch_axis != own.time_axis)
    _ONE_PER_BATCH.require(call.operands[1].shape == (shape[own.batch_axis],))
    return moved_output(call, shape)


def _total(case: Case[ReverseSequence]) -> int:
    return input_shape(case)[case.attributes.time_axis]


def _check_values(case: Case[ReverseSequence], operands: Arrays) -> None:
    _LENGTH_FITS.require(((operands[1] >= 0) & (operands[1] <= _total(case))).all())


def _fill(case: Case[ReverseSequence], stream: Stream) -> Arrays:
    """The lengths begin with half of the axis, all of it, and 1, or what the pattern names."""
    (data, spec), total = case.operands, _total(case)
    lengths = stream.integers(spec.size, min(1, total), total)
    last = {"zero": 0, "above": total + 1}.get(case.data, min(1, total))
    lengths[:3] = [(total + 1) // 2, total, last][: spec.size]
    return [PATTERNS.get(case.data, distinct)(data, stream), lengths.astype(spec.dtype.storage)]


def _onnx(write: Writer[ReverseSequence], data: Value, lengths: Value) -> Value:
    return write("ReverseSequence", data, lengths, result=data.spec, **write.attributes.stated)


def _onnx_obstacle(case: Case[ReverseSequence]) -> str | None:
    if max(case.attributes.batch_axis, case.attributes.time_axis) > 1:
        return "ONNX's batch and time axes are the first two"
    return None if case.operands[1].dtype is I64 else "ONNX's lengths are i64"


_FORMS = [
    tf(
        "ReverseSequence",
        TYPES_WITH_I64,
        seq_dim=lambda case: case.attributes.time_axis,
        batch_dim=lambda case: case.attributes.batch_axis,
        Tlen=lambda case: case.operands[1].dtype,
        result=(),
    ).unless(when(lambda case: rank_of(case) > 5, "TensorFlow's operator stops at rank 5")),
    tflite(
        "REVERSE_SEQUENCE",
        dict.fromkeys((F32, I16, I32, I64, U8, QU8, QI16), 1),
        options="ReverseSequenceOptions",
        seqDim=lambda case: case.attributes.time_axis,
        batchDim=lambda case: case.attributes.batch_axis,
        result=(),
    ),
    onnx(_onnx, [dtype for dtype in TYPES_WITH_I64 if dtype is not BF16])
    .named("ReverseSequence")
    .unless(_onnx_obstacle),
]


def _call(shape: Shape, kind: DType = I64, **attributes: Any) -> Call:
    lengths = TensorSpec(kind, (shape[attributes.get("batch_axis", 1)],))
    return call_of(ReverseSequence, shape, lengths, **attributes)


_SMALL = _call((5, 4))
_TABLES = LeanTables(
    every_type=[
        _call((9, 5, 3, 2, 17)).tagged("rank_5"),
        _call((4, 300), batch_axis=0, time_axis=1),
        _call((3, 2, 0)).tagged("empty"),
    ],
    edges=_call((6, 10)),
    sweep=[
        *(
            _call((4, 5, 6), I32 if batch + time > 1 else I64, batch_axis=batch, time_axis=time)
            for batch in range(3)
            for time in range(3)
            if batch != time
        ),
        _call((3, 4, 2, 5), batch_axis=3, time_axis=1),
        _call((1, 1)),
        _call((5, 4), I32),
        _SMALL.but(data="zero"),
        _SMALL.with_operand(1, constant=True),
        _SMALL.with_dynamic(0),
        _call((65571, 2)).in_type(U8).tagged("long"),
    ],
    refusals=[
        refusal(_TWO_AXES, _call((4, 4), batch_axis=0, time_axis=0)),
        refusal(_ONE_PER_BATCH, _SMALL.with_operand(1, shape=(3,))),
        refusal(_LENGTH_FITS, _SMALL.but(data="above")),
    ],
    random=lambda stream: _call(random_shape(stream, lowest_rank=2)),
)


def _misreading(name: str, text: str, lengths: Callable[[Array, int], Array]) -> Fault:
    move = _reading(lambda steps, own, total: _source(steps, lengths(own, total), total))
    return misplacing(name, text, move, lambda case: case.outputs[0].size)


def _read_tflite(node: Reading) -> Call:
    batch_axis, time_axis = node.attribute("batchDim", 0), node.attribute("seqDim", 0)
    return node.call(ReverseSequence, 0, 1, batch_axis=batch_axis, time_axis=time_axis)


REVERSE_SEQUENCE = lean_movement(
    "reverse_sequence",
    _reading(_source),
    _infer,
    _FORMS,
    _TABLES,
    operands=[Operand("data"), Operand("lengths", (I64, I32))],
    attributes=ReverseSequence,
    check_values=_check_values,
    fill=_fill,
    words=lambda call: [*usual_words(call), "i32" * (call.operands[1].dtype is I32)],
    readers=[
        Reader("tflite", "REVERSE_SEQUENCE", _read_tflite),
        plain_reader("onnx", "ReverseSequence"),
    ],
    faults=[
        _misreading("lengths_ignored", "the whole axis is reversed", lambda own, n: own * 0 + n),
        _misreading("first_length_shared", "every batch has the first length", lambda x, _: x[:1]),
        _misreading("length_is_last_index", "one step too many is reversed", lambda x, _: x + 1),
        _misreading("length_of_8_bits", "a length wraps at 256", lambda own, _: own % 2**8),
        misplacing(
            "rest_reversed_too",
            "the steps past a batch's length are turned round as well",
            _reading(lambda steps, lengths, total: lengths - 1 - steps),
            lambda case: case.outputs[0].size,
        ),
    ],
)
