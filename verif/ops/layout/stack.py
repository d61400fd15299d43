"""stack: tensors of one shape joined along a new axis."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.axes import AXIS_AS_TF_DEMANDS, axis_faults, axis_refused, checked_axis
from verif.ops.kit.movement.family import TYPES, Refused, Tables, movement
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape, with_new_axis
from verif.ops.kit.types import F32, I32
from verif.ops.layout.concat import PACK_VERSIONS, PAST_TOSA_LEVEL, input_faults, tosa_concat

_ONE_SHAPE = Rule("the inputs differ in shape", fault="shapes_unchecked")


class Stack(Attributes):
    axis: int = 0
    """The new one, counted in the output."""


_call = partial(call_of, Stack)


def _shapes(call: Call[Stack]) -> list[Shape]:
    shape = input_shape(call)
    _ONE_SHAPE.require(all(spec.shape == shape for spec in call.operands))
    axis = checked_axis(call.attributes.axis, len(shape) + 1)
    return [(*shape[:axis], len(call.operands), *shape[axis:])]


def stack(case: Case[Stack], *parts: Array) -> Array:
    return np.stack(parts, case.attributes.axis)


def _count(case: Case[Stack]) -> int:
    return len(case.operands)


def _tosa(write: Writer[Stack], *parts: Value) -> Value:
    shapes = (with_new_axis(part.spec.shape, write.attributes.axis) for part in parts)
    return tosa_concat(write, *map(write.reshape, parts, shapes))


def _onnx(write: Writer[Stack], *parts: Value) -> Value:
    axis = write.attributes.axis
    axes = write.integers([axis])
    slabs = [write("Unsqueeze", part, axes, result=()) for part in parts]
    return write("Concat", *slabs, result=(), axis=axis)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.integer(-len(shape) - 1, len(shape))
    yield _call(*[shape] * stream.integer(2, 4), axis=axis)


def _sweep() -> Iterator[Call]:
    yield _call((3, 5), axis=1)
    for rank in range(5):
        yield from (_call(*[(4, 2, 5, 6)[:rank]] * 3, axis=a) for a in range(-rank - 1, rank + 1))


_TABLES = Tables(
    directed={
        "axes": [_call(*[(3, 3)] * 3, axis=-2), _call(*[(2, 2, 259)] * 2, axis=1)],
        "scalar": [_call((), (), ())],
        "rank_5": [_call(*[(2, 3, 2, 1, 3)] * 3, axis=-1).with_operand(1, constant=True)],
        "empty": [_call((0, 3), (0, 3), axis=1)],
        "many": [_call(*[(19,)] * 33, axis=1)],
        "long": [_call(LONG_COLUMN, LONG_COLUMN, axis=0)],
        "dynamic": [_call((3, 5), (3, 5)).with_dynamic(0, 1)],
    },
    edges=_call((5, 7), (5, 7), axis=2),
    classic=lambda shape: [_call(*[shape] * 4, axis=len(shape) - 1)],
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    refusals=[
        Refused(
            _ONE_SHAPE,
            _call((3, 4), (4, 3), axis=0).with_outputs((2, 3, 4)),
            also=[_call((3, 4), (1, 4), axis=0).with_outputs((2, 3, 4))],
        ),
        axis_refused(AXIS_AS_TF_DEMANDS, _call((3, 4), (3, 4), axis=3).with_outputs((3, 4, 2))),
    ],
)


def _read_tflite(node: Reading) -> Call:
    parts = node.take_all()
    node.expect("valuesCount", len(parts))
    return node.call(Stack, *parts, axis=node.attribute("axis", 0))


STACK = movement(
    "stack",
    stack,
    _shapes,
    [
        tf("Pack", TYPES_WITH_I64, N=_count, axis=lambda case: case.attributes.stated.get("axis")),
        tflite(
            "PACK",
            PACK_VERSIONS,
            options="PackOptions",
            valuesCount=_count,
            axis=lambda case: case.attributes.axis,
        ),
        onnx(_onnx, TYPES_WITH_I64),
        tosa(_tosa, TYPES).unless(PAST_TOSA_LEVEL),
    ],
    _TABLES,
    operands=[Operand("inputs", count="one or more")],
    attributes=Stack,
    readers=[Reader("tflite", "PACK", _read_tflite)],
    faults=[*axis_faults(stack, added=1), *input_faults(stack)],
)
