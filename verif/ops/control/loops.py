"""What a `while` computes, and its rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.control.bodies import DEEPEST, Arithmetic, Body, OnShapes, Sums, T, adds
from verif.ops.control.family import require_summable
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.refusable import refusable
from verif.ops.kit.types import F32, I32, I64

ONE_COUNTER = refusable(
    "the counter, and so the condition, must have one element",
    "condition_size_unchecked",
    ("tflite", "tosa"),
)
BOOLEAN = refusable(
    "the condition must be a boolean",
    "condition_type_unchecked",
    ("tflite", "tosa"),
    binds_only_models=True,
    word="uncompared",
)
KEEPS_SHAPES = refusable(
    "the body must keep the shape of each value",
    "body_shapes_unchecked",
    ("tosa",),
    binds_only_models=True,
)
_MOST_BODIES = 4096


class While(Attributes):
    limit: int
    """The loop goes on while the counter is below this. Each trip adds 1 to the counter."""
    body: Body
    first_body: Body | None = None
    """An `if` in the loop takes this in place of `body` when the counter is 0."""
    invariant: bool = False
    """Whether the last value stays as it is, and has no output. ONNX's body captures it."""
    depth: int = 1
    """Past 1, a trip is a loop of its own, from the counter's present value to the limit."""
    stateless: bool = True
    """False asks for TensorFlow's While in place of its StatelessWhile."""
    counted: bool = False
    """Whether ONNX's Loop has no condition, and the trip count `limit` less the counter."""
    max_trips: int | None = None
    """The trip count that ONNX's Loop has beside its condition."""
    adds_trip_number: bool = False
    """Whether each trip ends by adding ONNX's iteration number, plus 1, to the first value."""
    scan_output: bool = False
    """Whether a last output, in ONNX, stacks the first value as each trip leaves it."""

    @property
    def is_for_onnx(self) -> bool:
        has_count = self.counted or self.max_trips is not None
        return has_count or self.adds_trip_number or self.scan_output

    def trips(self, start: int) -> int:
        most = math.inf if self.max_trips is None else self.max_trips
        return int(max(0, min(self.limit - start, most)))

    def carried(self, values: Sequence[T]) -> list[T]:
        return list(values[:-1] if self.invariant else values)

    def applied(self, body: Body, values: Sequence[T], arithmetic: Arithmetic[T]) -> list[T]:
        changed = self.carried(arithmetic.applied(body, values))
        return [*changed, *values[len(changed) :]]


@dataclass
class Loop:
    """The reference. A fault overrides one of its steps."""

    case: Case[While]
    sums: Sums

    def outputs(self, operands: Arrays) -> list[Array]:
        (counter, *values), stated = operands, self.case.attributes
        start = counter.item()
        states = self.states(start, values, stated.depth)
        final = np.full_like(counter, start + len(states) - 1)
        scanned = [self.scanned(states)] if stated.scan_output else []
        return [final, *stated.carried(states[-1]), *scanned]

    def states(self, start: int, values: Arrays, depth: int) -> list[Arrays]:
        """The values at the start, and after each trip."""
        states = [values]
        for number in range(self.trips(start)):
            states.append(self.trip(start + number, number, self.fed_back(states), depth))
        return states

    def trips(self, start: int) -> int:
        return self.case.attributes.trips(start)

    def fed_back(self, states: Sequence[Arrays]) -> Arrays:
        return states[-1]

    def trip(self, counter: int, number: int, values: Arrays, depth: int) -> Arrays:
        stated = self.case.attributes
        if depth > 1:
            return self.states(counter, values, depth - 1)[-1]
        body = stated.first_body if stated.first_body and counter == 0 else stated.body
        first, *others = stated.applied(body, values, self.sums)
        if stated.adds_trip_number:
            first = self.sums.add(first, np.full_like(first, number + 1))
        return [first, *others]

    def scanned(self, states: Sequence[Arrays]) -> Array:
        return np.stack([values[0] for values in states])[1:]


def computes(call: Call[While]) -> bool:
    stated = call.attributes
    return adds(stated.body, stated.first_body) or stated.adds_trip_number


def _value_shapes(call: Call) -> list[Shape]:
    return [spec.shape for spec in call.invocation().operands[1:]]


def changes_shapes(call: Call[While]) -> bool:
    stated, shapes = call.attributes, _value_shapes(call)
    bodies = filter(None, (stated.body, stated.first_body))
    results = [stated.applied(body, shapes, OnShapes()) for body in bodies]
    return any(each != shapes for each in results)


def _first_start(call: Call) -> int:
    return int(call.values[0].item()) if 0 in call.values else 0


def _require_few_trips(call: Call[While], start: int) -> None:
    stated = call.attributes
    bodies = math.comb(stated.trips(start) + stated.depth - 1, stated.depth)
    require(bodies <= _MOST_BODIES, f"the body may run at most {_MOST_BODIES} times")
    elements = sum(map(math.prod, _value_shapes(call)))
    require(bodies * elements <= 2**25, "the trips may carry at most 2^25 elements in all")


def _output_shapes(call: Call[While], start: int) -> list[Shape]:
    """But for the counter's."""
    stated, shapes = call.attributes, _value_shapes(call)
    scanned = [(stated.trips(start), *shapes[0])] if stated.scan_output else []
    for _ in range(stated.trips(start) if changes_shapes(call) else 0):
        shapes = stated.applied(stated.body, shapes, OnShapes())
    return [*stated.carried(shapes), *scanned]


def infer(call: Call[While]) -> list[TensorSpec]:
    (counter, *values), stated = call.operands, call.attributes
    ONE_COUNTER.require(counter.size == 1)
    require(not counter.dynamic, "the counter's shape must be known")
    require(I32.lowest <= stated.limit <= I32.highest, "limit must fit in i32")
    require(1 <= stated.depth <= DEEPEST, f"depth must be from 1 to {DEEPEST}")
    require(stated.carried(values), "the loop must carry a value besides an invariant one")
    require(not stated.counted or stated.max_trips is None, "counted excludes max_trips")
    require(stated.depth == 1 or not stated.is_for_onnx, "ONNX's own attributes need depth 1")
    require(
        not stated.adds_trip_number or call.dtype in (F32, I32, I64),
        "adds_trip_number needs f32, i32 or i64",
    )
    require(
        not stated.adds_trip_number or not adds(stated.body),
        "adds_trip_number needs a body that does not add",
    )
    if computes(call):
        require_summable(call)
    if changes_shapes(call):
        is_plain = stated.depth == 1 and not (stated.first_body or stated.scan_output)
        require(
            is_plain and not computes(call) and len({len(spec.shape) for spec in values}) == 1,
            "values may change shape only by rotating in a plain loop, and must have one rank",
        )
    _require_few_trips(call, _first_start(call))
    outputs = [call.output(shape) for shape in _output_shapes(call, _first_start(call))]
    if changes_shapes(call) or any(spec.dynamic for spec in values):
        outputs = list(unknown_lengths(outputs))
    elif stated.scan_output:
        outputs[-1] = call.output(outputs[-1].shape, dynamic=[0])
    return [TensorSpec(I32, counter.shape), *outputs]


def starts(case: Case[While]) -> dict[int, Array]:
    """The counter starts at 0. Later invocations make no trip, one, none, and two."""
    stated, first = case.attributes, _first_start(case)
    later = [stated.limit + offset for offset in (0, -1, 2, -2)]
    may_change = case.invocations > 1 and not (stated.scan_output or changes_shapes(case))
    cycle = np.clip([first, *later] if may_change else [first], I32.lowest, I32.highest)
    counters: dict[int, Array] = {}
    for turn, (position, *_) in enumerate(case.by_invocation(range(len(case.operands)))):
        shape = case.operands[position].shape
        counters.setdefault(position, np.full(shape, cycle[turn % len(cycle)], I32.storage))
    return counters


def check_starts(case: Case[While], operands: Arrays) -> None:
    declared = [spec.shape for spec in case.invocation().outputs[1:]]
    for counter, *_ in case.by_invocation(operands):
        _require_few_trips(case, counter.item())
        is_alike = _output_shapes(case, counter.item()) == declared
        require(is_alike, "every invocation must give the same shapes")
