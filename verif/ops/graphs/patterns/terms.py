"""The small terms from which functions are written out."""

from collections.abc import Iterator
from dataclasses import replace

from verif.core.call import Call
from verif.core.case import WHOLE_DOMAIN
from verif.core.dag import CallNode
from verif.core.tensor import Shape
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.evaluation import dag_of
from verif.ops.graphs.patterns.layers import USUAL
from verif.ops.graphs.patterns.table import Pattern
from verif.ops.kit.types import BOOL, I8, I32

CUBE = (5, 5, 5)
"""With equal lengths, whatever is done along the wrong axis still fits."""
MATRIX = (7, 11)
POSITIVE = (0.5, 4.0)
Axes = tuple[int, ...]
_INTEGER_RANGES = {I32: (-99, 99), I8: (-99, 99), BOOL: (0, 1)}


class SignedPowers(Pattern):
    """Its `pow` nodes may have negative bases, as exporters' do. TOSA then has no model of it."""

    def calls(self) -> Iterator[Call]:
        for call in super().calls():
            dag = dag_of(call)
            yield call.but(dag=replace(dag, nodes=tuple(map(_for_any_base, dag.nodes))))


def _for_any_base(node: CallNode) -> CallNode:
    return replace(node, case=node.case.tagged(WHOLE_DOMAIN)) if node.case.op == "pow" else node


def usual(graph: Builder, shape: Shape) -> Tensor:
    """An input. Integers need a wider range to have many values."""
    return graph.input(shape, _INTEGER_RANGES.get(graph.dtype, USUAL))


def binary(graph: Builder, op: str, left: Tensor, right: Tensor, exchanged: bool) -> Tensor:
    return graph(op, right, left) if exchanged else graph(op, left, right)


def with_number(
    graph: Builder, op: str, x: Tensor, number: float, shape: Shape = (), exchanged: bool = False
) -> Tensor:
    return binary(graph, op, x, graph.number(number, shape), exchanged)


def number_like(graph: Builder, x: Tensor, number: float, shape: Shape = ()) -> Tensor:
    """With the quantization of `x`, which min, max and pad need of all their operands."""
    return graph.constant(x.spec.reshaped(shape), (number, number))


def again(graph: Builder, x: Tensor, other_input: bool) -> Tensor:
    """For a pattern's second use of its input, where a near miss has another."""
    return graph.input(x.shape, USUAL) if other_input else x


def squared(graph: Builder, x: Tensor, square: str, exponent: float = 2) -> Tensor:
    """By the operator `pow`, `mul` or `square`."""
    if square == "pow":
        return with_number(graph, "pow", x, exponent)
    return graph("mul", x, x) if square == "mul" else graph("square", x)


def part(graph: Builder, x: Tensor, axis: int, start: int, stop: int) -> Tensor:
    begin, size = [0] * len(x.shape), list(x.shape)
    begin[axis], size[axis] = start, stop - start
    return graph("slice", x, begin=tuple(begin), size=tuple(size))
