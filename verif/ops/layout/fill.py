"""fill: a tensor of a given shape that holds one value."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, rank_of
from verif.ops.kit.faults import RANK_5_REFUSED
from verif.ops.kit.movement.family import TYPES, Feedable, Refused, Tables, in_types, movement
from verif.ops.kit.movement.faults import (
    FED_PARAMETER_REFUSED,
    LONG_COLUMN,
    WIDER_THAN_A_BYTE,
    lowest_byte_repeated,
    misplacing,
    misshaping,
    narrow_lengths,
)
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.movement.scalars import scalar_edges, scalar_value
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I16, I32, I64, QI8, QI16
from verif.ops.layout.broadcastto import tosa_broadcast

_VERSIONS = by_type({1: (F32, I32, I64), 2: (BOOL,), 3: (I8, I16, QI8, QI16), 4: (F16,)})
_WORD = 4
_NOT_NEGATIVE = Rule(
    "a length is negative", ("tf", "tflite"), demanded_by=("tf",), fault="negative_length_unchecked"
)


class Fill(Feedable):
    shape: tuple[int, ...]


def _call(*shape: int) -> Call:
    return call_of(Fill, (), shape=shape)


def _shapes(call: Call[Fill]) -> list[Shape]:
    require(rank_of(call) == 0, "the value must be a scalar")
    _NOT_NEGATIVE.require(min(call.attributes.shape, default=0) >= 0)
    return [call.attributes.shape]


def fill(case: Case[Fill], value: Array) -> Array:
    return np.full(case.attributes.shape, value)


def _values(case: Case[Fill], stream: Stream) -> Arrays:
    if case.data in ("extremes", "special"):
        return fill_operands(case, stream)
    return [scalar_value(case.operands[0], case.data, stream)]


def _tf(write: Writer[Fill], value: Value) -> Value:
    types = {"T": write.case.dtype, "index_type": index_type(write.case)}
    return write("Fill", parameter(write, "shape"), value, result=value.spec, **types)


def _tflite(write: Writer[Fill], value: Value) -> Value:
    settings = {"version": _VERSIONS[write.case.dtype], "options": "FillOptions"}
    return write("FILL", parameter(write, "shape"), value, result=value.spec, **settings)


def _onnx(write: Writer[Fill], value: Value) -> Value:
    if value.data is None:
        return write("Expand", value, parameter(write, "shape"), result=())
    write.require_opset(20 if write.case.dtype is BF16 else 13)
    held = write.graph.constant(value.data.reshape(1), value.spec.dtype)
    return write("ConstantOfShape", parameter(write, "shape"), result=value.spec, value=held)


def _edge_calls(operator: Operator) -> Iterator[Call]:
    for dtype in TYPES:
        calls = (_call(3, 5).but(data=name) for name in scalar_edges(dtype))
        yield from in_types(operator, calls, [dtype], "directed", "extremes")


def _sweep() -> Iterator[Call]:
    yield from (_call(*(3, 2, 5, 4, 1, 2)[:rank]) for rank in range(1, 7))
    yield _call(3, 5).at_run_time(I64, fed=("shape",))
    yield _call(2, 0).at_run_time(fed=("shape",))


_NEGATIVE = _call(3, -2).with_outputs((3, 2))
_TABLES = Tables(
    directed={
        "scalar": [_call()],
        "tails": [_call(3, 259)],
        "rank_5": [_call(2, 3, 1, 2, 3)],
        "empty": [_call(3, 0, 2)],
        "long": [_call(*LONG_COLUMN)],
        "dynamic": [
            _call(2, 3, 5).at_run_time(fed=("shape",)),
            _call(4, 3).at_run_time(fed=("shape",)).with_operand(0, constant=True),
        ],
    },
    edges=_call(2, 3),
    classic=lambda shape: [_call(*shape)],
    classic_types=(F32, I32),
    random=lambda stream: [_call(*random_shape(stream))],
    sweep=_sweep,
    further=_edge_calls,
    refusals=[Refused(_NOT_NEGATIVE, _NEGATIVE, also=[_NEGATIVE.at_run_time(fed=("shape",))])],
)


def _zero(case: Case[Fill], value: Array) -> Array:
    return np.zeros_like(value)


def _partial_word_dropped(case: Case[Fill], value: Array) -> Array:
    filled = fill(case, value).ravel()
    filled[len(filled) // _WORD * _WORD :] = 0
    return filled


def _read_tflite(node: Reading) -> Call:
    return node.call(Fill, 1, shape=node.integers(0))


def _read_onnx(node: Reading) -> Call:
    if (stated := node.attribute("value")) is None:
        value = node.given(F32.from_real(0), F32)
    else:
        require(stated.spec.size == 1, "its value must have one element")
        value = node.given(stated.data.reshape(()), stated.spec.dtype)
    return node.call(Fill, value, shape=node.integers(0))


FILL = movement(
    "fill",
    fill,
    _shapes,
    [
        tf(_tf, TYPES_WITH_I64).named("Fill"),
        tflite(_tflite, _VERSIONS).named("FILL"),
        onnx(_onnx, TYPES_WITH_I64).named("ConstantOfShape"),
        tosa(tosa_broadcast, TYPES),
    ],
    _TABLES,
    operands=[Operand("value")],
    attributes=Fill,
    parameters=["shape"],
    fill=_values,
    readers=[Reader("tflite", "FILL", _read_tflite), Reader("onnx", "ConstantOfShape", _read_onnx)],
    faults=[
        misplacing("value_ignored", "the output is always zero", _zero, lambda case: True),
        misplacing(
            "lowest_byte_repeated",
            "every byte is set to the value's lowest, as by memset",
            lambda case, value: lowest_byte_repeated(value),
            lambda case: case.dtype.storage.itemsize > 1,
            WIDER_THAN_A_BYTE,
        ),
        misplacing(
            "partial_word_dropped",
            f"it is filled {_WORD} elements at a time, and the rest is left zero",
            _partial_word_dropped,
            lambda case: case.outputs[0].size % _WORD,
        ),
        misshaping(
            "shape_reversed",
            "the lengths are read innermost first",
            fill,
            lambda case: case.outputs[0].shape[::-1],
        ),
        misplacing(
            "constant_value_ignored",
            "a value that the model embeds is taken as zero",
            _zero,
            lambda case: case.operands[0].constant,
            *FED_PARAMETER_REFUSED.exemptions,
        ),
        replace(RANK_5_REFUSED, applies=lambda case: len(case.attributes.shape) > 4),
        *narrow_lengths(fill),
    ],
    exemptions=[Exemption("the input is one value").of("first_batch_repeated address_of_16_bits")],
)
