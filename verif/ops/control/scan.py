"""scan: a body for each slice of some sequences, with states that pass from one to the next."""

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.control.bodies import BODIES, Body, InPlace, OnShapes, Sums, adds
from verif.ops.control.family import (
    IN_F32,
    LONG,
    Semantics,
    control,
    edge_patterns,
    fault,
    require_summable,
)
from verif.ops.control.nodes import PLAIN_TYPES, OnValues, onnx_subgraph
from verif.ops.kit.calls import call_of
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand, unknown_lengths
from verif.ops.kit.operator import Operator
from verif.ops.kit.refusable import refusable
from verif.ops.kit.shapes import counted_forward, random_shape
from verif.ops.kit.types import BOOL, I8

_ONE_LENGTH = refusable("the sequences must have one length", "lengths_unchecked")
_AXIS_IN_RANGE = refusable("each axis must be one of its tensor's", "axis_unchecked")
_LONGEST = 4096
_LISTS = ("scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions")


class Scan(Attributes):
    body: Body
    """It gets the states and then a slice of each sequence. Its first values are the new states."""
    num_scan_inputs: int
    """How many of the last inputs are sequences."""
    scan_outputs: int = 1
    """How many of the body's first values are also stacked, each into an output."""
    scan_input_axes: tuple[int, ...] | None = None
    """For each sequence; 0 unless stated."""
    scan_input_directions: tuple[int, ...] | None = None
    """For each sequence, 1 if it is read from its end."""
    scan_output_axes: tuple[int, ...] | None = None
    scan_output_directions: tuple[int, ...] | None = None

    def count_for(self, name: str) -> int:
        return self.num_scan_inputs if name.startswith("scan_input") else self.scan_outputs

    def listed(self, name: str) -> tuple[int, ...]:
        return getattr(self, name) or (0,) * self.count_for(name)


def _state_count(call: Call[Scan]) -> int:
    return len(call.operands) - call.attributes.num_scan_inputs


def _without_axis(shape: Shape, axis: int) -> Shape:
    return tuple(n for at, n in enumerate(shape) if at != counted_forward(axis, len(shape)))


def _body_shapes(call: Call[Scan]) -> list[Shape]:
    """Of the body's inputs."""
    shapes, count = [spec.shape for spec in call.operands], _state_count(call)
    axes = call.attributes.listed("scan_input_axes")
    return [*shapes[:count], *map(_without_axis, shapes[count:], axes)]


def _is_body_dynamic(call: Call[Scan]) -> bool:
    """Whether any length is unknown besides that of the sequences."""
    count, axes = _state_count(call), call.attributes.listed("scan_input_axes")
    shapes = [spec.declared_shape for spec in call.operands]
    return any(
        -1 in shape for shape in (*shapes[:count], *map(_without_axis, shapes[count:], axes))
    )


def _infer(call: Call[Scan]) -> Sequence[TensorSpec]:
    stated, total, count = call.attributes, len(call.operands), _state_count(call)
    require(0 <= count < total, "num_scan_inputs must be from 1 to the number of inputs")
    require(0 <= stated.scan_outputs <= total, "scan_outputs must not exceed the number of inputs")
    require(count + stated.scan_outputs, "there must be a state or a scan output")
    for name in _LISTS:
        entries = stated.stated.get(name, stated.listed(name))
        require(len(entries) == stated.count_for(name), f"{name} needs an entry for each tensor")
        require(name.endswith("axes") or set(entries) <= {0, 1}, "a direction must be 0 or 1")
    if adds(stated.body):
        require_summable(call)
    lengths = set()
    for spec, axis in zip(call.operands[count:], stated.listed("scan_input_axes"), strict=True):
        _AXIS_IN_RANGE.require(-len(spec.shape) <= axis < len(spec.shape))
        lengths.add(spec.shape[axis])
    _ONE_LENGTH.require(len(lengths) == 1)
    (length,), given = lengths, _body_shapes(call)
    require(1 <= length <= _LONGEST, f"a sequence must have from 1 to {_LONGEST} slices")
    results = OnShapes().applied(stated.body, given)
    require(results[:count] == given[:count], "the body must keep the shape of each state")
    outputs = [call.output(shape) for shape in results[:count]]
    is_length_unknown = any(spec.dynamic for spec in call.operands)
    for shape, axis in zip(results, stated.listed("scan_output_axes"), strict=False):
        _AXIS_IN_RANGE.require(-len(shape) - 1 <= axis <= len(shape))
        at = counted_forward(axis, len(shape) + 1)
        outputs.append(call.output((*shape[:at], length, *shape[at:]), [at] * is_length_unknown))
    return unknown_lengths(outputs) if _is_body_dynamic(call) else outputs


def _run(
    case: Case[Scan],
    operands: Arrays,
    sums: Sums,
    next_states: Callable[[Arrays, Arrays], Arrays] = lambda old, new: new,
) -> list[Array]:
    stated, count = case.attributes, _state_count(case)
    input_axes, input_directions, output_axes, output_directions = map(stated.listed, _LISTS)
    sequences = [
        np.moveaxis(np.flip(values, axis) if is_reversed else values, axis, 0)
        for values, axis, is_reversed in zip(
            operands[count:], input_axes, input_directions, strict=True
        )
    ]
    states, steps = operands[:count], []
    for slices in zip(*sequences, strict=True):
        steps.append(sums.applied(stated.body, [*states, *map(np.asarray, slices)]))
        states = next_states(states, steps[-1][:count])
    outputs = steps[-1][:count]
    for at, (axis, is_reversed) in enumerate(zip(output_axes, output_directions, strict=True)):
        rows = [results[at] for results in steps]
        outputs.append(np.stack(rows[::-1] if is_reversed else rows, axis))
    return outputs


def _onnx(write: Writer[Scan], *operands: Value) -> list[Value]:
    case, stated = write.case, write.attributes

    def body(inner: Writer[Scan], *given: Value) -> list[Value]:
        results = OnValues(inner).applied(stated.body, given)
        return [*results[: _state_count(case)], *results[: stated.scan_outputs]]

    specs: Sequence[TensorSpec] = [case.output(shape) for shape in _body_shapes(case)]
    if _is_body_dynamic(case):
        specs = unknown_lengths(specs)
    return write.several(
        "Scan",
        *operands,
        results=case.outputs,
        body=onnx_subgraph(write, [Value("", spec) for spec in specs], body),
        num_scan_inputs=stated.num_scan_inputs,
        **{name: getattr(stated, name) or None for name in _LISTS},
    )


def _scan(body: Body, states: Sequence[Shape], *sequences: Shape, **more: Any) -> Call[Scan]:
    return call_of(Scan, *states, *sequences, body=body, num_scan_inputs=len(sequences), **more)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        directed = [_scan("rotate", [(19,), (19,)], (4, 19), scan_outputs=3)]
        directed += [_scan("add", [(19,)], (3, 19))] * (dtype is not BOOL)
        yield from (call.in_type(dtype).tagged("directed") for call in directed)
        edges = _scan("keep", [], (2, 19)).in_type(dtype).tagged("values")
        yield from (edges.but(data=data) for data in edge_patterns(dtype))
    yield _scan("keep", [], (1, *LONG)).in_type(I8).tagged("long")

    summing = _scan("add", [(3, 3)], (3, 3, 3))
    sweep = [
        *(summing.with_attributes(scan_input_axes=(axis,)) for axis in (-3, -1, 0, 1, 2)),
        *(summing.with_attributes(scan_output_axes=(axis,)) for axis in (-3, -1, 0, 1, 2)),
        *(
            summing.with_attributes(scan_input_directions=(read,), scan_output_directions=(put,))
            for read, put in product((0, 1), repeat=2)
        ),
        summing.with_attributes(scan_outputs=0),
        summing.with_attributes(scan_outputs=2, scan_output_directions=(0, 1)),
        summing.with_operand(0, constant=True),
        summing.with_operand(1, dynamic=(0,)).variant("dynamic"),
        summing.with_operand(0, dynamic=(0,)).with_operand(1, dynamic=(1,)),
        _scan("add", [(2, 3)], (2, 4, 3), scan_input_axes=(1,), scan_output_axes=(-1,)),
        _scan("add", [], (4, 3), (3, 4), scan_input_axes=(0, 1), scan_input_directions=(1, 0)),
        _scan("keep", [(2,)], (4, 3), (4, 5), scan_outputs=3, scan_output_axes=(0, 1, -2)),
        _scan("fibonacci", [(2,), (2,)], (5, 2), scan_outputs=3),
        _scan("add", [()], (300,)),
        _scan("add", [(2,)], (1, 2)),
    ]
    yield from (call.tagged("sweep") for call in sweep)

    def refused(call: Call, *outputs: Shape) -> Call:
        return call.but(outputs=unknown_lengths(map(call.output, outputs)))

    yield refused(_scan("add", [], (4, 3), (5, 3)), (4, 3)).breaking(_ONE_LENGTH)
    beyond = summing.with_attributes(scan_output_axes=(3,))
    yield refused(beyond, (3, 3), (3, 3, 3)).breaking(_AXIS_IN_RANGE)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, highest_rank=3)
    axis, direction = stream.integer(-1, 1), stream.integer(0, 1)
    call = _scan(stream.choice(BODIES), [shape], (stream.integer(1, 4), *shape))
    call = call.with_attributes(scan_output_axes=(axis,), scan_input_directions=(direction,))
    return (call.in_type(each) for each in operator.types if each is not BOOL)


def _ignoring(name: str) -> Fault:
    def run(case: Case[Scan], operands: Arrays, sums: Sums) -> list[Array]:
        return _run(case.with_attributes(**{name: None}), operands, sums)

    def applies(case: Case[Scan]) -> bool:
        # Along other axes, slices of other shapes would not fit the body.
        lengths = {length for spec in case.operands for length in spec.shape}
        return any(case.attributes.listed(name)) and (name != _LISTS[0] or len(lengths) == 1)

    return fault(f"{name}_ignored", f"each entry of {name} is taken to be 0", run, applies, IN_F32)


def _reversed_with_input(case: Case[Scan], operands: Arrays, sums: Sums) -> list[Array]:
    directions = (1,) * case.attributes.scan_outputs
    return _run(case.with_attributes(scan_output_directions=directions), operands, sums)


_FAULTS = (
    *map(_ignoring, _LISTS),
    fault(
        "states_not_fed_back",
        "every step reads the initial states",
        lambda case, operands, sums: _run(case, operands, sums, lambda old, new: old),
        _state_count,
    ),
    fault(
        "states_overwritten",
        "a new state is stored over one that has yet to be read",
        _run,
        lambda case: case.attributes.body == "rotate" and _state_count(case),
        sums=InPlace,
    ),
    fault(
        "outputs_follow_input_direction",
        "the outputs are filled from their end whenever the first sequence is read from its end",
        _reversed_with_input,
        lambda case: case.attributes.listed("scan_input_directions")[0],
        IN_F32,
    ),
)
SCAN = control(
    Semantics(_run, lambda call: adds(call.attributes.body)),
    name="scan",
    operands=[Operand("states_and_sequences", count="one or more")],
    attributes=Scan,
    infer=_infer,
    forms=[onnx(_onnx, PLAIN_TYPES).named("Scan")],
    calls=_calls,
    random_calls=_random_calls,
    rules=[_ONE_LENGTH, _AXIS_IN_RANGE],
    faults=_FAULTS,
)
