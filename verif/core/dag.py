"""Several calls joined by their tensors, which make a graph case (see docs/graphs.md)."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verif.core.case import Case

GRAPH = "graph"
"""The operator of every graph case, and their tag."""
Range = tuple[float, float]


@dataclass(frozen=True)
class CallNode:
    case: "Case"
    """A call of one operator, as it would be tested alone."""
    inputs: tuple[int, ...]
    """The tensor that each of its operands is."""


@dataclass(frozen=True)
class Dag:
    """Tensors are numbered: the operands of one invocation, and then each node's outputs."""

    nodes: tuple[CallNode, ...]
    """Each comes after those that it reads."""
    outputs: tuple[int, ...]
    ranges: tuple[Range | None, ...]
    """For each operand, the real numbers that it is drawn from. None leaves that to its node."""

    @property
    def operand_count(self) -> int:
        return len(self.ranges)

    @property
    def ops(self) -> list[str]:
        return [node.case.op for node in self.nodes]

    def with_results(self) -> Iterator[tuple[CallNode, range]]:
        """Each node, and the tensors that it makes."""
        first = self.operand_count
        for node in self.nodes:
            results = range(first, first + len(node.case.outputs))
            yield node, results
            first = results.stop

    def outputs_after(self, places: Collection[int]) -> set[int]:
        """The positions among `outputs` of those that depend on a node in one of these places."""
        reached = set[int]()
        for place, (node, results) in enumerate(self.with_results()):
            if place in places or reached.intersection(node.inputs):
                reached.update(results)
        return {index for index, tensor in enumerate(self.outputs) if tensor in reached}

    def readers(self, tensor: int) -> list[int]:
        """The places of the nodes that take it."""
        return [place for place, node in enumerate(self.nodes) if tensor in node.inputs]
