"""compress: the slices along an axis, or the elements, for which a condition holds."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.filtering.masks import drawn_mask
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.deciding_values import counted_output, deciding_values, shuffled
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, checked_axis
from verif.ops.kit.movement.faults import running
from verif.ops.kit.movement.lean import TYPES_WITH_I64, LeanTables, lean_movement, refusal
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import random_shape, with_length
from verif.ops.kit.types import BF16, BOOL, I8


class Compress(Attributes):
    axis: int | None = None
    """Without it, the data is flattened."""


def _compress(case: Case[Compress], data: Array, condition: Array) -> Array:
    return data.take(np.flatnonzero(condition), case.attributes.axis)


def _length(call: Call[Compress]) -> int:
    axis = call.attributes.axis
    return call.operands[0].size if axis is None else input_shape(call)[axis]


def _draw(call: Call[Compress], stream: Stream) -> Arrays:
    """The data decides nothing. Past its end, the condition is false."""
    (length,) = call.operands[1].shape
    condition = np.zeros(length, bool)
    inside = min(length, _length(call))
    condition[:inside] = drawn_mask((inside,), call.data, stream)
    return [np.empty(0), condition]


def _infer(call: Call[Compress]) -> list[TensorSpec]:
    axis = call.attributes.axis
    require(rank_of(call), "the data must have an axis")
    require(len(call.operands[1].shape) == 1, "the condition must have one axis")
    shape, at = (
        ((0,), 0) if axis is None else (input_shape(call), checked_axis(axis, rank_of(call)))
    )
    _, condition = deciding_values(call, _draw)
    require(not condition[_length(call) :].any(), "the condition must select nothing past the end")
    return [counted_output(call, call.dtype, with_length(shape, at, int(condition.sum())), at)]


def _fill(case: Case[Compress], stream: Stream) -> Arrays:
    data = PATTERNS.get(case.data, distinct)(case.operands[0], stream)
    if case.rule:  # There is no axis to draw for.
        return [data, distinct(case.operands[1], stream)]
    inside, beyond = np.split(deciding_values(case, _draw)[1], [_length(case)])
    return [data, np.concatenate([shuffled(inside, stream), beyond])]


def _call(shape: Shape, length: int, pattern: str = "distinct", **attributes: Any) -> Call:
    return call_of(Compress, shape, TensorSpec(BOOL, (length,)), **attributes).but(data=pattern)


def _random(stream: Stream) -> Call:
    shape = random_shape(stream)
    axis = stream.integer(-len(shape), len(shape) - 1)
    return _call(shape, shape[axis], axis=axis)


_TABLES = LeanTables(
    every_type=[
        _call((3, 2, 4, 25, 17), 22, axis=-2).tagged("rank_5"),
        _call((4, 5, 3), 60),
        _call((4, 5), 4, "none", axis=0).tagged("empty"),
    ],
    edges=_call((40, 16), 40, axis=0),
    sweep=[
        *(_call((5, 6, 7), (5, 6, 7)[axis], axis=axis) for axis in range(-3, 3)),
        _call((4, 5), 5, "all", axis=1),
        _call((4, 5), 0, axis=1),
        _call((4, 5), 8, axis=1),
        _call((4, 5), 7),
        _call((1,), 1, "all"),
        _call((3, 0), 3, axis=0),
        _call((4, 5), 5, axis=1).with_operand(1, constant=True),
        _call((4, 5), 5, axis=1).with_operand(0, constant=True),
        _call((4, 5), 5, axis=1).with_dynamic(0),
        _call((140001,), 140001).in_type(I8).tagged("long"),
    ],
    refusals=[
        refusal(replace(AXIS_IN_RANGE, formats=("onnx",)), _call((4, 4), 4, axis=axis))
        for axis in (2, -3)
    ],
    random=_random,
)


def _misreading(
    name: str, text: str, read: Callable[[Case, Array], Array], applies: Condition = lambda c: True
) -> Fault:
    def move(case: Case, data: Array, condition: Array) -> Array:
        return _compress(case, data, read(case, condition[: _length(case)]))

    return Fault(name, text, running(move), applies)


def _extended(case: Case, condition: Array) -> Array:
    return np.append(condition, np.ones(_length(case) - len(condition), bool))


_FAULTS = [
    _misreading("condition_inverted", "the other slices are kept", lambda _, mask: ~mask),
    _misreading(
        "first_slices_kept",
        "the right number of slices is kept, but from the start",
        lambda _, mask: np.sort(mask)[::-1],
    ),
    _misreading(
        "short_condition_keeps_the_rest",
        "slices past the end of the condition are kept",
        _extended,
        lambda case: case.operands[1].size < _length(case),
    ),
    Fault(
        "axis_ignored",
        "the data is always flattened",
        lambda case, operands: [operands[0].take(np.flatnonzero(operands[1]))],
        lambda case: (
            case.attributes.axis is not None and rank_of(case) > 1 and case.outputs[0].size
        ),
    ),
    Fault(
        "flattened_column_major",
        "without an axis, the data is flattened with the first axis fastest",
        lambda case, operands: [_compress(case, operands[0].T, operands[1])],
        lambda case: case.attributes.axis is None and rank_of(case) > 1,
    ),
]

COMPRESS = lean_movement(
    "compress",
    _compress,
    _infer,
    [
        onnx(
            "Compress",
            [dtype for dtype in TYPES_WITH_I64 if dtype is not BF16],
            axis=lambda case: case.attributes.axis,
            result=(),
        )
    ],
    _TABLES,
    operands=[Operand("data"), Operand("condition", [BOOL])],
    attributes=Compress,
    fill=_fill,
    faults=_FAULTS,
)
