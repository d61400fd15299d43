"""while: a body, again and again until a counter reaches its limit."""

from collections.abc import Collection, Iterator
from typing import Any

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.formats import FORMATS
from verif.core.tensor import Shape, TensorSpec
from verif.ops.control import loops
from verif.ops.control.bodies import BODIES, Body
from verif.ops.control.defects import WHILE_DEFECTS
from verif.ops.control.family import LONG, LONG_TYPES, Semantics, control, edge_patterns
from verif.ops.control.loop_faults import LOOP_FAULTS, running
from verif.ops.control.loop_nodes import loop_nodes
from verif.ops.control.loops import BOOLEAN, KEEPS_SHAPES, ONE_COUNTER, Loop, While
from verif.ops.control.nodes import subgraph_forms
from verif.ops.kit.calls import call_of, rank_of
from verif.ops.kit.nodes.forms import when
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, I32

_WIDE, _SMALL = (2, 19), (2, 3)


def _while(limit: int, body: Body, *shapes: Shape, **more: Any) -> Call[While]:
    return call_of(While, TensorSpec(I32, ()), *shapes, limit=limit, body=body, **more)


def _in_every_type(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        directed = [
            _while(0, "rotate", _SMALL, _SMALL),
            _while(2, "rotate", _WIDE, _WIDE, _WIDE),
            _while(3, "keep", _SMALL).invoked(3),
            _while(300, "keep", (3,)),
        ]
        if dtype is not BOOL:
            directed += [_while(3, "add", _WIDE, _WIDE, invariant=True)]
        yield from (call.in_type(dtype).tagged("directed") for call in directed)
        edges = _while(1, "keep", _WIDE).in_type(dtype).tagged("values")
        yield from (edges.but(data=data) for data in edge_patterns(dtype))
    yield from (_while(1, "keep", LONG).in_type(each).tagged("long") for each in LONG_TYPES)


def _in_f32() -> Iterator[Call]:
    two, three = [_SMALL] * 2, [_SMALL] * 3
    summing = _while(3, "add", *two)
    yield from (_while(limit, "add", *two) for limit in (-(2**31), -1, 0, 1, 2, 1000))
    yield from (summing.with_operand(position, constant=True) for position in range(3))
    yield from (summing.with_attributes(depth=depth, limit=2) for depth in (6, 7))
    yield from (summing.with_operand(0, shape=shape) for shape in ((1,), (1, 1, 1)))
    yield summing.with_attributes(stateless=False)
    yield summing.with_dynamic(0).variant("dynamic")
    yield summing.invoked(5)
    yield summing.with_attributes(depth=2, invariant=True)
    yield summing.with_attributes(first_body="fibonacci")
    yield summing.with_attributes(first_body="rotate", depth=2).invoked(3)
    yield _while(1, "rotate", *two)
    yield _while(1, "rotate", *three, invariant=True)
    yield _while(1, "rotate", *[(2,)] * 63)
    yield from (_while(limit, "rotate", _SMALL, (4, 1)) for limit in (0, 3))
    yield from (_while(limit, "fibonacci", *two) for limit in (1, 10))
    yield _while(4, "fibonacci", *three)
    yield _while(2, "add", _SMALL, (4,), _SMALL)
    yield from (_while(2, "add", shape) for shape in ((), (0, 3), (2, 1, 2, 1, 2, 3)))


def _in_onnx() -> Iterator[Call]:
    summing = _while(3, "add", _SMALL, _SMALL)
    yield from (summing.with_attributes(max_trips=n) for n in (-1, 0, 2, 3, 5, 2**63 - 1))
    yield summing.with_attributes(limit=2**31 - 1, max_trips=2)
    yield summing.with_attributes(limit=0, max_trips=2)
    yield from (summing.with_attributes(limit=n, counted=True) for n in (-2, 0, 1, 3))
    yield summing.with_attributes(counted=True).with_operand(0, constant=True)
    yield summing.with_attributes(counted=True, invariant=True).invoked(5)
    yield from (summing.with_attributes(limit=n, scan_output=True) for n in (0, 1, 3))
    yield summing.with_attributes(counted=True, scan_output=True, invariant=True)
    yield summing.with_attributes(max_trips=5, scan_output=True).invoked(2)
    yield _while(3, "rotate", (), (), scan_output=True)
    yield _while(9, "keep", (1,), max_trips=5, adds_trip_number=True, scan_output=True)
    yield _while(3, "keep", _SMALL, adds_trip_number=True).invoked(5)


def _refusals() -> Iterator[Call]:
    def declared(call: Call) -> Call:
        return call.but(outputs=call.operands)

    summing = _while(2, "add", _SMALL, _SMALL)
    yield declared(summing.with_operand(0, shape=(2,))).breaking(ONE_COUNTER)
    yield declared(summing).breaking(BOOLEAN)
    yield declared(_while(2, "rotate", _SMALL, (3, 2))).breaking(KEEPS_SHAPES)


def _calls(operator: Operator) -> Iterator[Call]:
    yield from _in_every_type(operator)
    yield from (call.tagged("sweep") for call in (*_in_f32(), *_in_onnx()))
    yield from _refusals()


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shapes = [random_shape(stream)] * stream.integer(1, 3)
    call = _while(stream.integer(0, 3), stream.choice(BODIES), *shapes)
    return (call.in_type(each) for each in operator.types if each is not BOOL)


def _meant_for(call: Call[While]) -> Collection[str]:
    formats = set(FORMATS if call.attributes.stateless else ["tf"])
    return formats & {"onnx"} if call.attributes.is_for_onnx else formats


def _nesting(case: Case[While]) -> int:
    return case.attributes.depth + (case.attributes.first_body is not None)


_NAMES = {
    "tf": ["StatelessWhile", "While"],
    "tflite": ["WHILE"],
    "onnx": ["Loop"],
    "tosa": ["WHILE_LOOP"],
}
_FORMS = subgraph_forms(loop_nodes, _NAMES, loops.computes, _nesting)
WHILE = control(
    Semantics(running(Loop), loops.computes, loops.starts, loops.check_starts),
    name="while",
    operands=[Operand("counter", (I32,)), Operand("values", count="one or more")],
    attributes=While,
    infer=loops.infer,
    keeps_state=True,
    forms=[
        _FORMS["tf"],
        _FORMS["tflite"].unless(
            when(lambda case: rank_of(case) > 1, "TFLite's condition has at most one axis")
        ),
        _FORMS["onnx"].unless(when(rank_of, "ONNX's condition is a scalar")),
        _FORMS["tosa"],
    ],
    meant_for=_meant_for,
    calls=_calls,
    random_calls=_random_calls,
    rules=[ONE_COUNTER, BOOLEAN, KEEPS_SHAPES],
    faults=LOOP_FAULTS,
    defects=WHILE_DEFECTS,
)
