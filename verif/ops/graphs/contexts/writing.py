"""What the contexts share in writing their graphs."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import GRAPH
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.graphs.answers import require_bounds
from verif.ops.graphs.builder import Builder, Tensor
from verif.ops.graphs.data import SAMPLE_SEED, drawn
from verif.ops.graphs.models import formats_of_nodes


class Inapplicable(Exception):
    """Says why an operator cannot have a context."""


def operands_for(graph: Builder, case: Case) -> list[Tensor]:
    return [graph.input(spec) for spec in case.operands]


def alone(case: Case) -> Call:
    """The graph of that one node."""
    graph = Builder(case.dtype)
    return graph.call(*graph.add(case.op, case, operands_for(graph, case)))


def has_lengths_from_data(case: Case) -> bool:
    """Its values are then drawn to give the declared shapes."""
    return any(spec.dynamic for spec in case.outputs) and not case.parameters


def require_bounds_on_sample(call: Call) -> None:
    """It takes a while, so contexts ask only where they have reason to doubt."""
    case = as_case(call)
    require_bounds(case, drawn(case, SAMPLE_SEED))


def first_lossless(case: Case, writers: Sequence[Callable[[], Call]]) -> Call:
    """The first legal graph that has a model in every format in which the case alone has one.

    Failing that, it is the last one.
    """
    formats = operator_named(case.op).formats_of(case)
    for write in writers[:-1]:
        with suppress(IllegalCall):
            if formats_of_nodes(call := write(), formats) == formats:
                return call
    return writers[-1]()


def as_case(call: Call) -> Case:
    return operator_named(GRAPH).case_of(call)
