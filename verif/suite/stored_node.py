"""The nodes of a stored graph, each as the case of one operator that it would be alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.suite.case_file import parse_defaults

if TYPE_CHECKING:
    from verif.suite.read import StoredCase


@dataclass(frozen=True, eq=False)
class StoredNode:
    whole: "StoredCase"
    place: int
    case: Case
    defaults: dict[str, Any]

    @property
    def op(self) -> str:
        return self.case.op

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def dtype(self) -> str:
        return str(self.case.dtype)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self.defaults | dict(self.case.attributes.stated)

    def __str__(self) -> str:
        return f"node {self.place} ({self.op})"


def stored_nodes(whole: "StoredCase", turn: int = 0) -> Iterator[StoredNode]:
    """In one invocation. Only the graph's own inputs and outputs record a later one's lengths."""
    call = whole.case.invocation(turn)
    if not (dag := call.dag):
        return
    specs = [*call.operands, *(spec for node in dag.nodes for spec in node.case.outputs)]
    for tensor, spec in zip(dag.outputs, call.outputs, strict=True):
        specs[tensor] = spec
    # What is said of the graph, and of no node in particular, holds for every node.
    of_nodes = {tag for node in dag.nodes for tag in node.case.tags}
    shared = (GRAPH, *(tag for tag in call.tags if tag not in of_nodes))
    entries = whole.document["graph"]["nodes"]
    for place, (node, results) in enumerate(dag.with_results()):
        case = node.case.but(
            operands=tuple(specs[tensor] for tensor in node.inputs),
            outputs=tuple(specs[tensor] for tensor in results),
            tags=(*node.case.tags, *shared),
            rule=call.rule,
        )
        yield StoredNode(whole, place, case, parse_defaults(entries[place]))
