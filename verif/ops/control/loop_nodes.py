"""The models of a `while`."""

from collections.abc import Sequence
from dataclasses import replace

from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.control.bodies import Body
from verif.ops.control.loops import BOOLEAN, While
from verif.ops.control.nodes import Block, OnValues, conditional, is_below, is_zero, onnx_subgraph
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import unknown_lengths
from verif.ops.kit.types import BOOL, I64


def loop_nodes(write: Writer[While], counter: Value, *values: Value) -> list[Value]:
    return _loop(write, counter, values, write.attributes.depth)


def _loop(write: Writer[While], counter: Value, values: Sequence[Value], depth: int) -> list[Value]:
    """The counter, the values but for an invariant one, and any scan output."""
    stated = write.attributes
    if write.format == "onnx":
        return _onnx_loop(write, counter, values, depth)

    def condition(inner: Writer[While], count: Value, *_: Value) -> list[Value]:
        if write.case.rule == BOOLEAN:
            return [OnValues(inner).add(count, inner.number(-stated.limit, count))]
        return [is_below(inner, count, stated.limit)]

    def body(inner: Writer[While], count: Value, *given: Value) -> list[Value]:
        return [_incremented(inner, count), *_trip(inner, count, given, depth)]

    inputs, declared = (counter, *values), [counter, *_declared(write, values)]
    cond_graph, body_graph = write.subgraph(declared, condition), write.subgraph(declared, body)
    results = [value.spec for value in declared]
    if write.format == "tosa":
        outputs = write.several(
            "WHILE_LOOP", *inputs, results=results, cond_graph=cond_graph, body_graph=body_graph
        )
    elif write.format == "tflite":
        outputs = write.several(
            "WHILE",
            *inputs,
            results=results,
            options="WhileOptions",
            condSubgraphIndex=cond_graph,
            bodySubgraphIndex=body_graph,
        )
    else:
        outputs = write.several(
            "StatelessWhile" if stated.stateless else "While",
            *inputs,
            results=results,
            T=inputs,
            cond=cond_graph,
            body=body_graph,
            output_shapes=results,
        )
    return stated.carried(outputs)


def _onnx_loop(
    write: Writer[While], counter: Value, values: Sequence[Value], depth: int
) -> list[Value]:
    stated = write.attributes
    carried = stated.carried(values)
    captured = values[len(carried) :]

    def body(
        inner: Writer[While], number: Value, goes_on: Value, count: Value, *given: Value
    ) -> list[Value]:
        first, *others = stated.carried(_trip(inner, count, [*given, *captured], depth))
        if stated.adds_trip_number:
            step = inner("Cast", _incremented(inner, number), result=dtype, to=dtype)
            first = OnValues(inner).add(first, step)
        count = _incremented(inner, count)
        goes_on = goes_on if stated.counted else is_below(inner, count, stated.limit)
        return [goes_on, count, first, *others, *[first] * stated.scan_output]

    dtype, trip_count, condition = write.case.dtype, None, None
    if stated.counted:
        start = write("Cast", counter, result=I64, to=I64)
        trip_count = write("Sub", write.integers(stated.limit), start)
    else:
        condition = is_below(write, counter, stated.limit)
    if stated.max_trips is not None:
        trip_count = write.integers(stated.max_trips)
    declared = [counter, *_declared(write, carried)]
    implicit = [Value("", TensorSpec(each, ())) for each in (I64, BOOL)]
    results = [value.spec for value in declared] + [write.case.outputs[-1]] * stated.scan_output
    graph = onnx_subgraph(write, [*implicit, *declared], body)
    inputs = (trip_count, condition, counter, *carried)
    return write.several("Loop", *inputs, results=results, body=graph)


def _trip(write: Writer[While], counter: Value, values: Sequence[Value], depth: int) -> list[Value]:
    stated = write.attributes
    invariant = values[len(stated.carried(values)) :]
    if depth > 1:
        _, *carried = _loop(write, counter, values, depth - 1)
        return [*carried, *invariant]

    def block(body: Body) -> Block:
        return lambda inner, *given: stated.carried(OnValues(inner).applied(body, given))

    if stated.first_body is None:
        return [*block(stated.body)(write, *values), *invariant]
    blocks = block(stated.first_body), block(stated.body)
    results = [value.spec for value in stated.carried(values)]
    condition = is_zero(write, counter)
    return [*conditional(write, condition, values, *blocks, results, stated.stateless), *invariant]


def _declared(write: Writer[While], values: Sequence[Value]) -> list[Value]:
    """As the subgraphs declare them: with unknown lengths, if the results have such."""
    outputs = write.case.outputs
    if not any(
        spec.dynamic for spec in (outputs[:-1] if write.attributes.scan_output else outputs)
    ):
        return list(values)
    specs = unknown_lengths(value.spec for value in values)
    return [replace(value, spec=spec) for value, spec in zip(values, specs, strict=True)]


def _incremented(write: Writer, counter: Value) -> Value:
    return OnValues(write).add(counter, write.number(1, counter))
