"""A graph's nodes, run in turn on single values."""

from collections.abc import Iterable, Iterator

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dag import Dag
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Implementation
from verif.ops import operator_named
from verif.ops.graphs.inference import with_inferred_nodes


def dag_of(call: Call) -> Dag:
    assert call.dag is not None
    return call.dag


def computation_of(case: Case) -> Computation:
    return operator_named(case.op).computation_of(case)


def rounds(case: Case) -> bool:
    return computation_of(case) in (Computation.ROUNDED, Computation.APPROXIMATED)


def invocations_of(case: Case, operands: Arrays) -> Iterator[tuple[Case, Arrays]]:
    """Each as a case of its own, whose nodes have that invocation's lengths."""
    for turn, values in enumerate(case.by_invocation(operands)):
        yield with_inferred_nodes(case.invocation(turn)), values


def nearest_values(case: Case, operands: Arrays) -> list[Array]:
    """Of one node's outputs."""
    return [expected.values for expected in operator_named(case.op).reference(case, operands)]


def obstacles_in_values(node: Case, operands: Arrays, formats: Iterable[str]) -> dict[str, str]:
    """By format, why a node has no model on these values, as with a negative index."""
    operator, given = operator_named(node.op), node.but(values=dict(enumerate(operands)))
    return {name: reason for name in formats if (reason := operator.obstacle(given, name))}


def evaluated(call: Case, operands: Arrays, run: Implementation = nearest_values) -> list[Array]:
    """Every tensor of one invocation, with `run` for each node."""
    tensors = list(operands)
    for node in dag_of(call).nodes:
        tensors += run(node.case, [tensors[tensor] for tensor in node.inputs])
    return tensors
