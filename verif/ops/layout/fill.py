"""fill: a tensor of a given shape that holds one value."""

from collections.abc import Iterator

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.ops.kit import faults as common
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.family import cases_of
from verif.ops.kit.movement.faults import (
    FED_PARAMETER_REFUSED,
    WIDER_THAN_A_BYTE,
    lowest_byte_repeated,
    misplacing,
    misshaping,
)
from verif.ops.kit.movement.faults import LONG_COLUMN, narrow_lengths
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.movement.faults import running
from verif.ops.kit.movement.scalars import scalar_edges, scalar_value
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I16, I32, I64, QI8, QI16
from verif.ops.layout.repeating import tosa_broadcast

_VERSIONS = by_type({1: (F32, I32), 2: (BOOL,), 3: (I8, I16, QI8, QI16), 4: (F16,)})
_WORD = 4


def fill(case: Case, value: Array) -> Array:
    return np.full(case.attributes["shape"], value)


def _operands(case: Case, stream: Stream) -> Arrays:
    if case.data in ("extremes", "special"):
        return fill_operands(case, stream)
    return [scalar_value(case.operands[0], case.data, stream)]


def _tf(write: Writer, value: Value, *fed: Value) -> Value:
    types = {"T": write.case.dtype, "index_type": index_type(write.case)}
    return write("Fill", parameter(write, "shape"), value, result=value.spec, **types)


def _tflite(write: Writer, value: Value, *fed: Value) -> Value:
    settings = {"version": _VERSIONS[write.case.dtype], "options": "FillOptions"}
    return write("FILL", parameter(write, "shape"), value, result=value.spec, **settings)


def _onnx(write: Writer, value: Value, *fed: Value) -> Value:
    if value.data is None:
        return write("Expand", value, parameter(write, "shape"), result=())
    write.require_opset(20 if write.case.dtype is BF16 else 13)
    held = write.graph.constant(value.data.reshape(1), value.spec.dtype)
    return write("ConstantOfShape", parameter(write, "shape"), result=value.spec, value=held)


def _edge_cases() -> Iterator[Case]:
    for dtype in TYPES:
        for name in scalar_edges(dtype):
            use = call((), shape=(3, 5)).but(data=name)
            yield from cases_of(FILL, use, [dtype], "directed", "extremes")


def _partial_word_dropped(case: Case, value: Array) -> Array:
    filled = fill(case, value).ravel()
    filled[len(filled) // _WORD * _WORD :] = 0
    return filled


def _sweep() -> Iterator[Call]:
    yield from (call((), shape=(3, 2, 5, 4, 1, 2)[:rank]) for rank in range(1, 7))
    yield call((), shape=(3, 5)).but(fed=("shape",), fed_type=I64)
    yield call((), shape=(2, 0)).but(fed=("shape",))


FILL: Movement = Movement(
    "fill",
    fill,
    forms=[
        tf(_tf, TYPES),
        tflite(_tflite, _VERSIONS),
        onnx(_onnx, TYPES),
        tosa(tosa_broadcast, TYPES),
    ],
    directed={
        "scalar": [call((), shape=())],
        "tails": [call((), shape=(3, 259))],
        "rank_5": [call((), shape=(2, 3, 1, 2, 3))],
        "empty": [call((), shape=(3, 0, 2))],
        "long": [call((), shape=LONG_COLUMN)],
        "dynamic": [
            call((), shape=(2, 3, 5)).but(fed=("shape",)),
            call((), shape=(4, 3)).but(fed=("shape",), constant=(0,)),
        ],
    },
    edges=call((), shape=(2, 3)),
    classic=lambda shape: [call((), shape=shape)],
    classic_types=(F32, I32),
    random=lambda stream: [call((), shape=random_shape(stream))],
    sweep=_sweep,
    further_cases=_edge_cases,
    operands=_operands,
    rules=[
        Rule(
            "negative_length_unchecked",
            "a length is negative",
            [call((), shape=(3, -2)).but(outputs=((3, 2),), fed=fed) for fed in ((), ("shape",))],
            ("tf", "tflite"),
            demanded_by=("tf",),
        )
    ],
    faults=[
        misplacing(
            "value_ignored",
            "the output is always zero",
            lambda case, value: np.zeros_like(value),
            lambda case: True,
        ),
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
        Fault(
            "constant_value_ignored",
            "a value that the model embeds is taken as zero",
            common.after(running(fill), lambda dtype, values: np.zeros_like(values)),
            lambda case: case.operands[0].constant,
            FED_PARAMETER_REFUSED.exemptions,
        ),
        Fault(
            "rank_5_refused",
            common.RANK_5_REFUSED.explanation,
            common.refusing,
            lambda case: len(case.outputs[0].shape) > 4,
        ),
        *narrow_lengths(fill),
        FED_PARAMETER_REFUSED,
    ],
    harmless=[Harmless("first_batch_repeated address_of_16_bits", "the input is one value")],
)
