"""flatten: a matrix, whose rows are counted by the axes before `axis`."""

import math
from functools import partial

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.data import Stream
from verif.core.rule import Rule
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.axes import AXIS_IN_RANGE
from verif.ops.kit.movement.faults import misshaping
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import I8
from verif.ops.layout.reshaping import ORDER_FAULTS, reshaped

_AXIS_IN_RANGE = Rule(AXIS_IN_RANGE.text, ("onnx",), fault=AXIS_IN_RANGE.fault)


class Flatten(Attributes):
    axis: int = 1
    """The first that goes into the columns. It may equal the rank."""


def _matrix(call: Call, axis: int) -> Shape:
    shape = input_shape(call)
    return math.prod(shape[:axis]), math.prod(shape[axis:])


def _infer(call: Call[Flatten]) -> list[TensorSpec]:
    _AXIS_IN_RANGE.require(abs(call.attributes.axis) <= rank_of(call))
    return moved_output(call, _matrix(call, call.attributes.axis))


def _random(stream: Stream) -> Call:
    shape = random_shape(stream)
    return _call(shape, axis=stream.integer(-len(shape), len(shape)))


_call = partial(call_of, Flatten)
_TABLES = LeanTables(
    every_type=[
        _call((3, 8, 11, 3, 7), axis=-2).tagged("rank_5"),
        _call((3, 0, 2), axis=2).tagged("empty"),
        _call((2, 3, 4, 5)),
    ],
    edges=_call((3, 2, 10)),
    sweep=[
        *(_call((2, 3, 4, 5), axis=axis) for axis in range(-4, 5)),
        _call((), axis=0),
        _call((7,)),
        _call((3, 0, 2), axis=1),
        _call((2, 3, 4)).with_dynamic(0),
        _call(PAST_COUNTERS, axis=0).in_type(I8).tagged("long"),
    ],
    refusals=[refusal(_AXIS_IN_RANGE, _call((3, 4), axis=axis)) for axis in (3, -3)],
    random=_random,
)

FLATTEN = lean_movement(
    "flatten",
    reshaped,
    _infer,
    [onnx("Flatten", TYPES_WITH_I64, axis=lambda case: case.attributes.stated.get("axis"))],
    _TABLES,
    attributes=Flatten,
    faults=[
        *ORDER_FAULTS,
        misshaping("axis_ignored", "the axis is always 1", reshaped, lambda c: _matrix(c, 1)),
        misshaping(
            "negative_axis_one_too_high",
            "a negative axis is counted from the rank plus 1, since the rank itself is legal",
            reshaped,
            lambda case: _matrix(case, case.attributes.axis + rank_of(case) + 1),
            lambda case: case.attributes.axis < 0,
        ),
    ],
)
