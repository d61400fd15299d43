"""if: one of two bodies, as a condition decides."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.control.bodies import BODIES, DEEPEST, Arithmetic, Body, OnShapes, Sums, T, adds
from verif.ops.control.family import (
    IN_F32,
    LONG,
    LONG_TYPES,
    Program,
    Semantics,
    control,
    edge_patterns,
    fault,
    in_each_invocation,
    require_summable,
)
from verif.ops.control.nodes import Block, OnValues, conditional, negated, subgraph_forms
from verif.ops.kit.calls import call_of
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.refusable import refusable
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, I8

_FALSE = "false"
"""The data in which the condition starts false."""
_ONE_CONDITION = refusable(
    "the condition must have one element", "condition_size_unchecked", ("tflite", "onnx", "tosa")
)
_BOOLEAN = refusable(
    "the condition must be a boolean", "condition_type_unchecked", ("tflite", "onnx", "tosa")
)
_BRANCH_INPUTS = refusable(
    "both branches must take the shapes of the node's inputs",
    "branch_inputs_unchecked",
    ("tosa",),
    binds_only_models=True,
    word="misdeclared",
)
_BRANCH_OUTPUTS = refusable(
    "both branches must give the shapes of the node's outputs",
    "branch_outputs_unchecked",
    ("tosa",),
    binds_only_models=True,
)


class If(Attributes):
    then_branch: Body
    else_branch: Body
    results: int | None = None
    """How many of its body's values a branch returns; all unless stated."""
    depth: int = 1
    """Past 1, the branch that a true condition takes goes on to an `if` on the opposite."""
    stateless: bool = True
    """False asks for TensorFlow's If in place of its StatelessIf."""


def _taken(stated: If, condition: bool, values: Sequence[T], arithmetic: Arithmetic[T]) -> list[T]:
    bodies = (stated.then_branch, stated.else_branch)
    path = [bodies[level % 2] for level in range(stated.depth)] if condition else [bodies[1]]
    for body in path:
        values = arithmetic.applied(body, values)
    return list(values[: stated.results])


def _run(case: Case[If], operands: Arrays, sums: Sums) -> list[Array]:
    condition, *values = operands
    return _taken(case.attributes, condition.item(), values, sums)


def _computes(call: Call[If]) -> bool:
    return adds(call.attributes.then_branch, call.attributes.else_branch)


def _first_condition(call: Call) -> bool:
    return bool(call.values[0].item()) if 0 in call.values else call.data != _FALSE


def _shapes_if(call: Call[If], condition: bool) -> list[Shape]:
    shapes = [spec.shape for spec in call.invocation().operands[1:]]
    return _taken(call.attributes, condition, shapes, OnShapes())


def _shapes_differ(call: Call[If]) -> bool:
    return _shapes_if(call, True) != _shapes_if(call, False)


def _infer(call: Call[If]) -> Sequence[TensorSpec]:
    (condition, *values), stated = call.operands, call.attributes
    _ONE_CONDITION.require(condition.size == 1)
    require(not condition.dynamic, "the condition's shape must be known")
    require(1 <= stated.depth <= DEEPEST, f"depth must be from 1 to {DEEPEST}")
    require(
        stated.results is None or 1 <= stated.results <= len(values),
        "results must be from 1 to the number of values",
    )
    require(
        stated.depth == 1 or len({spec.shape for spec in values}) == 1,
        "nested branches need values of one shape",
    )
    if _computes(call):
        require_summable(call)
    ranks = [list(map(len, _shapes_if(call, each))) for each in (True, False)]
    require(ranks[0] == ranks[1], "both branches must give the same ranks")
    outputs = [call.output(shape) for shape in _shapes_if(call, _first_condition(call))]
    is_open = _shapes_differ(call) or any(spec.dynamic for spec in values)
    return unknown_lengths(outputs) if is_open else outputs


def _conditions(case: Case[If]) -> dict[int, Array]:
    """From the first on: the same, the opposite, the opposite, the same, and so on."""
    may_change = case.invocations > 1 and not _shapes_differ(case)
    first = case.expects_refusal or _first_condition(case)
    conditions: dict[int, Array] = {}
    for turn, (position, *_) in enumerate(case.by_invocation(range(len(case.operands)))):
        spec, is_opposite = case.operands[position], may_change and turn.bit_count() % 2 == 1
        conditions.setdefault(
            position, np.full(spec.shape, first != is_opposite, spec.dtype.storage)
        )
    return conditions


def _check_conditions(case: Case[If], operands: Arrays) -> None:
    declared = [spec.shape for spec in case.invocation().outputs]
    for condition, *_ in case.by_invocation(operands):
        is_alike = _shapes_if(case, condition.item()) == declared
        require(is_alike, "every invocation must give the same shapes")


def _nodes(write: Writer[If], condition: Value, *values: Value, level: int = 1) -> list[Value]:
    stated = write.attributes
    is_last = level == stated.depth

    def branch(body: Body, nests: bool) -> Block:
        def block(inner: Writer[If], *given: Value) -> list[Value]:
            results = OnValues(inner).applied(body, given[: len(values)])
            if nests and not is_last:
                return _nodes(inner, negated(inner, given[-1]), *results, level=level + 1)
            return results[: stated.results]

        return block

    passed = values if is_last else (*values, condition)
    blocks = branch(stated.then_branch, level % 2 == 1), branch(stated.else_branch, level % 2 == 0)
    outputs = conditional(write, condition, passed, *blocks, write.case.outputs, stated.stateless)
    if write.case.rule == _BRANCH_INPUTS:
        unused = write.graph.nodes[-1].attributes["else_graph"].inputs[-1]
        unused.spec = replace(unused.spec, shape=unused.spec.shape[::-1])
    return outputs


def _if(then_branch: Body, else_branch: Body, *shapes: Shape, **more: Any) -> Call[If]:
    condition = TensorSpec(BOOL, ())
    return call_of(If, condition, *shapes, then_branch=then_branch, else_branch=else_branch, **more)


def _both_ways(*calls: Call) -> Iterator[Call]:
    return (call.but(data=data) for call in calls for data in (USUAL_DATA, _FALSE))


def _calls(operator: Operator) -> Iterator[Call]:
    wide, small = (2, 19), (2, 3)
    for dtype in operator.types:
        moving = _if("rotate", "keep", wide, wide, wide).in_type(dtype).tagged("directed")
        yield from _both_ways(moving)
        yield moving.invoked(4)
        edges = _if("keep", "rotate", wide, wide).in_type(dtype).tagged("values")
        yield from (edges.but(data=data) for data in edge_patterns(dtype))
        if dtype is not BOOL:
            yield _if("add", "fibonacci", wide, wide).in_type(dtype).tagged("directed")
    yield from (_if("keep", "keep", LONG).in_type(each).tagged("long") for each in LONG_TYPES)

    pair = _if("add", "fibonacci", small, small)
    chosen = _if("keep", "rotate", (5,), (5,), results=1)
    directed = _both_ways(
        pair,
        pair.with_attributes(stateless=False),
        pair.with_operand(0, constant=True),
        pair.with_operand(2, constant=True),
        pair.with_dynamic(0).variant("dynamic"),
        chosen.with_operand(1, constant=True).with_operand(2, constant=True),
        _if("add", "keep", small, (4,), small),
        _if("keep", "rotate", small, (4, 1)),
        _if("keep", "rotate", small, (0, 3), results=1),
        _if("add", "keep", ()),
        _if("add", "rotate", small, small, small, depth=2),
    )
    yield from (call.tagged("directed") for call in directed)
    yield pair.invoked(4).but(data=_FALSE).tagged("directed")
    yield _if("add", "rotate", small, small, depth=3).invoked(2).tagged("directed")
    yield from (pair.with_attributes(depth=depth).tagged("sweep") for depth in (6, 7))
    yield from (pair.with_operand(0, shape=shape).tagged("sweep") for shape in ((1,), (1, 1, 1)))
    yield _if("rotate", "keep", *[(2,)] * 63).tagged("sweep")
    yield _if("add", "keep", (2, 1, 2, 1, 2, 3)).tagged("sweep")

    declared = pair.with_outputs(small, small)
    yield declared.with_operand(0, shape=(2,)).breaking(_ONE_CONDITION)
    yield declared.with_operand(0, dtype=I8).variant("i8").breaking(_BOOLEAN)
    yield _if("keep", "keep", (3,), small, results=1).with_outputs((3,)).breaking(_BRANCH_INPUTS)
    uneven = _if("keep", "rotate", small, (3, 2)).with_outputs(small, (3, 2))
    yield uneven.breaking(_BRANCH_OUTPUTS)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shapes = [random_shape(stream)] * stream.integer(1, 3)
    call = _if(stream.choice(BODIES), stream.choice(BODIES), *shapes, depth=stream.integer(1, 3))
    call = call.but(data=stream.choice((USUAL_DATA, _FALSE)))
    return (call.in_type(each) for each in operator.types if each is not BOOL)


def _deciding(decide: Callable[[Array], Array]) -> Program:
    """With another condition, from the right one."""
    return in_each_invocation(
        lambda case, operands, sums: _run(case, [decide(operands[0]), *operands[1:]], sums)
    )


def _first_condition_kept(case: Case, operands: Arrays, sums: Sums) -> list[Array]:
    return _deciding(lambda _: operands[0])(case, operands, sums)


def _only_first_result(case: Case, operands: Arrays, sums: Sums) -> list[Array]:
    first, *others = _run(case, operands, sums)
    return [first, *map(np.zeros_like, others)]


def _passed_values_unwritten(case: Case, operands: Arrays, sums: Sums) -> list[Array]:
    results = _run(case, operands, sums)
    return [np.zeros_like(x) if any(x is each for each in operands) else x for x in results]


def _outer_condition_reused(case: Case[If], operands: Arrays, sums: Sums) -> list[Array]:
    """The second level takes its `then`, which holds no third."""
    (condition, *values), stated = operands, case.attributes
    if not condition.item():
        return _run(case, operands, sums)
    return _taken(stated.but(else_branch=stated.then_branch, depth=2), True, values, sums)


def _sized_by_then(case: Case, operands: Arrays, sums: Sums) -> list[Array]:
    return list(map(np.resize, _run(case, operands, sums), _shapes_if(case, True)))


_FAULTS = (
    fault("branches_swapped", "a true condition takes the else branch", _deciding(np.logical_not)),
    fault("then_always_taken", "the condition is taken to be true", _deciding(np.ones_like)),
    fault("else_always_taken", "the condition is taken to be false", _deciding(np.zeros_like)),
    fault(
        "condition_cached",
        "every invocation takes the branch that the first took",
        _first_condition_kept,
        lambda case: case.invocations > 1,
    ),
    fault(
        "only_first_result_copied",
        "only a branch's first result reaches the node's outputs",
        in_each_invocation(_only_first_result),
    ),
    fault(
        "passed_value_unwritten",
        "an output is left zero if the branch returns one of its inputs for it",
        in_each_invocation(_passed_values_unwritten),
    ),
    fault(
        "outer_condition_reused",
        "a nested conditional is decided by the condition of the one around it",
        in_each_invocation(_outer_condition_reused),
        lambda case: case.attributes.depth > 1,
        IN_F32,
    ),
    fault(
        "outputs_sized_by_then",
        "the outputs have the shapes that the then branch gives, whichever runs",
        in_each_invocation(_sized_by_then),
        _shapes_differ,
        IN_F32,
        *not_in_tosa("branches that give different shapes"),
    ),
)
_NAMES = {"tf": ["StatelessIf", "If"], "tflite": ["IF"], "onnx": ["If"], "tosa": ["COND_IF"]}
IF = control(
    Semantics(in_each_invocation(_run), _computes, _conditions, _check_conditions),
    name="if",
    operands=[
        Operand("condition", (BOOL,), type_rule=_BOOLEAN),
        Operand("values", count="one or more"),
    ],
    attributes=If,
    infer=_infer,
    keeps_state=True,
    forms=[*subgraph_forms(_nodes, _NAMES, _computes, lambda case: case.attributes.depth).values()],
    meant_for=lambda call: FORMATS if call.attributes.stateless else ["tf"],
    calls=_calls,
    random_calls=_random_calls,
    rules=[_ONE_CONDITION, _BOOLEAN, _BRANCH_INPUTS, _BRANCH_OUTPUTS],
    faults=_FAULTS,
)
