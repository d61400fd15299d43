"""broadcast_args: the shape to which two shapes broadcast."""

from collections.abc import Callable

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays
from verif.core.fault import Fault
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of
from verif.ops.kit.movement.family import form_tags
from verif.ops.kit.movement.lean import LeanTables, moved_output
from verif.ops.kit.nodes.forms import tf, tflite
from verif.ops.kit.operands import RANK_LIMIT, Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import broadcast, broadcasts, with_rank
from verif.ops.kit.types import I32, I64

_COMPATIBLE = Rule(
    "two lengths must be equal, or one of them 1", ("tf",), fault="lengths_unchecked"
)


def _infer(call: Call) -> list[TensorSpec]:
    are_shapes = all(len(spec.shape) == 1 and spec.size <= RANK_LIMIT for spec in call.operands)
    require(are_shapes, f"each input must be a list of at most {RANK_LIMIT} lengths")
    return moved_output(call, (max(spec.size for spec in call.operands),))


def _shapes(operands: Arrays) -> list[Shape]:
    return [tuple(each.tolist()) for each in operands]


def _check_values(case: Case, operands: Arrays) -> None:
    are_lengths = all(((each >= 0) & (each <= I32.highest)).all() for each in operands)
    require(are_lengths, "a length must be from 0 to 2^31 - 1")
    _COMPATIBLE.require(broadcasts(*_shapes(operands)))


def _fill(case: Case, stream: Stream) -> Arrays:
    """From the last axis on, by turns, the first shape has a 1, the second has, and neither has."""
    rank = max(spec.size for spec in case.operands)
    lengths = stream.integers(rank, 2, 70000) * (case.data != "zeros")
    first, second = (np.where(np.arange(rank) % 3 == turn, 1, lengths) for turn in (0, 1))
    if case.data == "clashing":
        first[0] = second[0] + 1
    pairs = zip((first, second), case.operands, strict=True)
    return [each[: spec.size][::-1].astype(case.dtype.storage) for each, spec in pairs]


def _combining(combine: Callable[[Shape, Shape], Shape]) -> Callable[[Case, Arrays], Arrays]:
    return lambda case, operands: [np.array(combine(*_shapes(operands)), case.dtype.storage)]


def _larger(*shapes: Shape) -> Shape:
    rank = max(map(len, shapes))
    return tuple(map(max, zip(*(with_rank(shape, rank) for shape in shapes), strict=True)))


def _call(first: int, second: int) -> Call:
    return call_of(NoAttributes, (first,), (second,))


_TABLES = LeanTables(
    every_type=[
        *(_call(*ranks) for ranks in ((1, 1), (4, 4), (2, 5), (5, 2), (0, 3), (3, 0), (8, 8))),
        _call(0, 0).tagged("empty"),
        _call(3, 4).but(data="zeros"),
        _call(3, 4).with_operand(1, constant=True),
        _call(3, 3).but(data="clashing").with_outputs((3,)).breaking(_COMPATIBLE),
    ],
    sweep=[],
    random=lambda stream: _call(stream.integer(1, 6), stream.integer(1, 6)),
)

BROADCAST_ARGS = Operator(
    name="broadcast_args",
    operands=[Operand("first"), Operand("second")],
    infer=_infer,
    check_values=_check_values,
    reference=lambda case, operands: [Expected(x) for x in _combining(broadcast)(case, operands)],
    computation=Computation.EXACT,
    forms=[
        tf("BroadcastArgs", (I32, I64), result=()),
        tflite("BROADCAST_ARGS", {I32: 1, I64: 1}, result=()),
    ],
    calls=_TABLES.calls,
    random_calls=_TABLES.random_calls,
    fill=_fill,
    tags=form_tags,
    rules=[_COMPATIBLE],
    faults=[
        Fault("larger_length_taken", "a 1 against a 0 gives 1", _combining(_larger)),
        Fault(
            "aligned_at_the_front",
            "the shorter shape is padded with ones at its end",
            _combining(lambda first, second: broadcast(first[::-1], second[::-1])[::-1]),
        ),
        Fault(
            "longer_shape_taken",
            "the result is the shape with more axes, or else the first",
            _combining(lambda first, second: max(first, second, key=len)),
        ),
    ],
)
