"""variable: tensors that last from one invocation of a model to the next."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.control.bodies import Arithmetic, Sums, T
from verif.ops.control.family import (
    LONG,
    LONG_TYPES,
    Program,
    Semantics,
    control,
    edge_patterns,
    fault,
    require_summable,
    sums_for,
)
from verif.ops.control.nodes import PLAIN_TYPES, TYPES, OnValues, without_sums
from verif.ops.control.stores import GraphStore, Store, TensorFlowStore, TfliteStore, TosaStore
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.calls import call_of
from verif.ops.kit.nodes.forms import Recipe, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F16, F32, I8, QI8, QU8, U8


class Variable(Attributes):
    update: Literal["replace", "accumulate"]
    """With what comes in: the input for the first variable, and the one before for the others."""
    reads: Literal["before", "after", "both"]
    """The outputs are the variables before they are written, after it, or both in that order."""


def _count(call: Call) -> int:
    """Without an initial value there is one variable."""
    return max(1, len(call.operands) - len(call.inputs))


def _accumulates(call: Call[Variable]) -> bool:
    return call.attributes.update == "accumulate"


def _infer(call: Call[Variable]) -> list[TensorSpec]:
    (value, *initials), stated = call.operands, call.attributes
    require(not value.constant, "the first input must not be a constant")
    require(all(spec.constant for spec in initials), "initial values must be constants")
    require(all(s.shape == value.shape for s in initials), "the inputs must have one shape")
    require(value.size and not value.dynamic, "a variable must have elements, and a known shape")
    require(
        initials or (stated.update, stated.reads) == ("replace", "after"),
        "a variable without an initial value must be written before it is read",
    )
    if _accumulates(call):
        require_summable(call)
    return [call.output(value.shape)] * _count(call) * (2 if stated.reads == "both" else 1)


def _invocation(case: Case[Variable], value: T, store: Store[T], sums: Arithmetic[T]) -> list[T]:
    reads, numbers = case.attributes.reads, range(_count(case))
    is_last_unread = reads == "after" and not _accumulates(case)
    before = [store.read(number) for number in (numbers[:-1] if is_last_unread else numbers)]
    for number, incoming in zip(numbers, [value, *before], strict=False):
        store.assign(number, sums.add(before[number], incoming) if _accumulates(case) else incoming)
    after = [] if reads == "before" else [store.read(number) for number in numbers]
    return after if reads == "after" else [*before, *after]


class _Memory(Store[Array]):
    """The reference. A fault overrides one of its steps."""

    def __init__(self, initials: Arrays, zero: Array) -> None:
        self.initials, self.zero = list(initials) or [zero], zero
        self.held = list(self.initials)

    def read(self, number: int) -> Array:
        return self.held[number]

    def assign(self, number: int, value: Array) -> None:
        self.held[number] = value

    def end_invocation(self) -> None:
        pass


def _keeping(kind: type[_Memory]) -> Program:
    def run(case: Case[Variable], operands: Arrays, sums: Sums) -> list[Array]:
        invocations = case.by_invocation(operands)
        first, *initials = invocations[0]
        memory, outputs = kind(initials, np.zeros_like(first)), []
        for value, *_ in invocations:
            outputs += _invocation(case, value, memory, sums)
            memory.end_invocation()
        return outputs

    return run


def _nodes(kind: type[GraphStore]) -> Recipe:
    def recipe(write: Writer[Variable], value: Value, *initials: Value) -> list[Value]:
        return _invocation(write.case, value, kind(write, initials or [None]), OnValues(write))

    return recipe


def _variable(shape: Shape, count: int, update: str, reads: str) -> Call[Variable]:
    initials = [TensorSpec(F32, shape, constant=True)] * count
    return call_of(Variable, shape, *initials, update=update, reads=reads)


def _calls(operator: Operator) -> Iterator[Call]:
    wide, small = (2, 19), (2, 3)
    for dtype in operator.types:
        directed = [
            _variable(wide, 1, "replace", "both").invoked(3),
            _variable(wide, 2, "replace", "before").invoked(4),
            _variable(small, 0, "replace", "after"),
        ]
        if dtype is not BOOL:
            directed += [_variable(wide, 1, "accumulate", "before").invoked(4)]
        yield from (call.in_type(dtype).tagged("directed") for call in directed)
        edges = _variable(wide, 1, "replace", "before").in_type(dtype).invoked(2).tagged("values")
        yield from (edges.but(data=data) for data in edge_patterns(dtype))
    long = _variable(LONG, 0, "replace", "after").tagged("long")
    yield from map(long.in_type, LONG_TYPES)
    sweep = [
        _variable(small, 1, "replace", "before"),
        _variable(small, 1, "replace", "after").invoked(2),
        _variable(small, 0, "replace", "after").invoked(2),
        _variable(small, 1, "accumulate", "after").invoked(3),
        _variable(small, 2, "accumulate", "both").invoked(3),
        _variable(small, 2, "accumulate", "before").invoked(4),
        _variable(small, 2, "replace", "after").invoked(3),
        _variable((2,), 5, "replace", "before").invoked(6),
        *(_variable(s, 1, "accumulate", "before").invoked(3) for s in ((), (2, 1, 2, 1, 2, 3))),
    ]
    yield from (call.tagged("sweep") for call in sweep)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    update, reads = stream.choice(("replace", "accumulate")), stream.choice(("before", "both"))
    call = _variable(random_shape(stream), stream.integer(1, 2), update, reads).invoked(3)
    return (call.in_type(each) for each in operator.types if each is not BOOL)


class _Reinitialized(_Memory):
    def end_invocation(self) -> None:
        self.held = list(self.initials)


class _Cleared(_Memory):
    def end_invocation(self) -> None:
        self.held = [self.zero] * len(self.held)


class _Uninitialized(_Memory):
    def __init__(self, initials: Arrays, zero: Array) -> None:
        super().__init__([zero] * len(initials), zero)


class _Aliased(_Memory):
    def read(self, number: int) -> Array:
        return self.held[-1]

    def assign(self, number: int, value: Array) -> None:
        self.held[-1] = value


class _WrittenAtTheEnd(_Memory):
    def __init__(self, initials: Arrays, zero: Array) -> None:
        super().__init__(initials, zero)
        self.pending = list(self.held)

    def assign(self, number: int, value: Array) -> None:
        self.pending[number] = value

    def end_invocation(self) -> None:
        self.held = list(self.pending)


class _ReadByReference(_Memory):
    def __init__(self, initials: Arrays, zero: Array) -> None:
        super().__init__(list(map(np.array, initials)), np.array(zero))

    def assign(self, number: int, value: Array) -> None:
        self.held[number][...] = value

    def end_invocation(self) -> None:
        self.held = list(map(np.array, self.held))


def _reads_before(case: Case[Variable]) -> bool:
    return case.attributes.reads != "after"


def _reads_after(case: Case[Variable]) -> bool:
    return case.attributes.reads != "before"


def _in_another_order(
    name: str, what: str, kind: type[_Memory], applies: Condition
) -> ToleratedAnswer:
    def compute(case: Case[Variable], operands: Arrays) -> Sequence[Expected] | None:
        if not applies(case):
            return None
        return list(map(Expected, _keeping(kind)(case, operands, sums_for(case))))

    reason = f"{what}; TOSA's text orders two nodes only if one takes the other's result"
    return ToleratedAnswer(name, ("tosa",), reason, compute, is_other_reading=True)


_OTHER_ORDERS = (
    _in_another_order(
        "reads_first", "every read comes before the writes", _WrittenAtTheEnd, _reads_after
    ),
    _in_another_order(
        "writes_first",
        "each variable is written before it is read",
        _ReadByReference,
        lambda case: not _accumulates(case) and (_reads_before(case) or _count(case) > 1),
    ),
)
_FAULTS = (
    fault(
        "initializer_rerun",
        "every invocation starts from the initial values",
        _keeping(_Reinitialized),
        lambda case: case.invocations > 1,
    ),
    fault(
        "state_lost",
        "the variables are cleared after each invocation",
        _keeping(_Cleared),
        lambda case: case.invocations > 1,
    ),
    fault("initial_value_ignored", "variables start as zeros", _keeping(_Uninitialized)),
    fault(
        "variables_aliased",
        "all variables of one shape and type share their memory",
        _keeping(_Aliased),
        lambda case: _count(case) > 1,
    ),
    fault(
        "write_deferred",
        "a write takes effect only when the invocation ends",
        _keeping(_WrittenAtTheEnd),
        _reads_after,
    ),
    fault(
        "read_not_copied",
        "a read gives the variable's own memory, which a later write changes",
        _keeping(_ReadByReference),
    ),
)
_FORMS = (
    tf(_nodes(TensorFlowStore), PLAIN_TYPES).named(
        "VarHandleOp", "ReadVariableOp", "AssignVariableOp"
    ),
    tflite(_nodes(TfliteStore), dict.fromkeys(TYPES, 1)).named(
        "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE"
    ),
    tosa(_nodes(TosaStore), (F32, F16, I8, U8, QI8, QU8)).named(
        "VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE"
    ),
)
VARIABLE = control(
    Semantics(_keeping(_Memory), _accumulates),
    name="variable",
    operands=[Operand("input_and_initial_values", count="one or more")],
    attributes=Variable,
    infer=_infer,
    keeps_state=True,
    tolerated_answers=_OTHER_ORDERS,
    forms=[form.unless(without_sums(form.format, _accumulates)) for form in _FORMS],
    calls=_calls,
    random_calls=_random_calls,
    faults=_FAULTS,
)
