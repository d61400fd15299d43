"""The values that a graph is given, as its nodes meet them."""

from bisect import bisect_left

import numpy as np

from verif.core.call import Call
from verif.core.case import WHOLE_DOMAIN, Case
from verif.core.dtypes import Array, Arrays
from verif.core.errors import InputError
from verif.core.rule import IllegalCall, require
from verif.generate.custom.subgraphs import subgraph
from verif.ops import operator_named
from verif.ops.graphs.data import SAMPLE_SEED, drawn
from verif.ops.graphs.evaluation import dag_of, invocations_of, nearest_values, obstacles_in_values
from verif.ops.graphs.inference import with_inferred_nodes


def given_to(call: Call) -> dict[int, Array]:
    """By tensor, those that every invocation has. They can decide a node's scales and formats."""
    is_once = call.invocations == 1
    return {at: each for at, each in call.values.items() if is_once or call.operands[at].constant}


def require_bound(case: Case, seed: int) -> None:
    """Of a user's graph, on the data that it will have."""
    operator = operator_named(case.op)
    require_results(case, drawn(case, SAMPLE_SEED))
    operands = operator.operand_values(case, seed)
    require_results(case, operands)
    if (problem := _problem(case, operands)) is None:
        return
    nodes = dag_of(case).nodes
    counts = range(1, len(nodes))
    place = bisect_left(counts, True, key=lambda n: bool(_problem_of_first(n, case, operands)))
    raise InputError(
        f"nodes[{place}] ({nodes[place].case.op}): no bound is known from here on, since "
        f"{_problem_of_first(place + 1, case, operands) or problem}. Give the inputs a range or "
        "values that keep clear of that, or end the graph before this node"
    )


def _problem(case: Case, operands: Arrays) -> str | None:
    try:
        operator_named(case.op).check_values(case, operands)
    except IllegalCall as error:
        return str(error)
    return None


def _problem_of_first(count: int, case: Case, operands: Arrays) -> str | None:
    """Of a graph that ends after that many nodes."""
    for call, values in invocations_of(case, operands):
        _, results = list(dag_of(call).with_results())[count - 1]
        dag, read = subgraph(dag_of(call), range(count), results)
        first = call.but(operands=tuple(call.operands[at] for at in read), dag=dag, values={})
        if problem := _problem(with_inferred_nodes(first), [values[at] for at in read]):
            return problem
    return None


def require_results(case: Case, operands: Arrays) -> None:
    for call, values in invocations_of(case, operands):
        tensors = list(values)
        for place, node in enumerate(dag_of(call).nodes):
            try:
                tensors += results_of(node.case, [tensors[tensor] for tensor in node.inputs])
            except IllegalCall as error:
                raise IllegalCall.saying(f"in nodes[{place}] ({node.case.op}), {error}") from error


def taking(node: Case, operands: Arrays) -> Case:
    """A format with no result for these values, such as a negative index, gets no model."""
    try:
        operator_named(node.op).check_values(node, operands)
    except IllegalCall:
        operator_named(node.op).check_values(node := node.tagged(WHOLE_DOMAIN), operands)
    lost = obstacles_in_values(node, operands, operator_named(node.op).formats_of(node))
    return node.but(meant_for=tuple(name for name in node.meant_for if name not in lost))


def results_of(node: Case, operands: Arrays) -> list[Array]:
    """A node's lengths and parameters were settled before any value reached it."""
    carried = operands[len(node.tensors) :]
    for (name, spec), values in zip(node.parameters.items(), carried, strict=True):
        stated = spec.dtype.from_real(np.array(getattr(node.attributes, name)))
        is_same = np.array_equal(stated.ravel(), values.ravel())
        require(is_same, f"the input for {name} must have that attribute's value")
    operator_named(node.op).check_values(node, operands)
    results = nearest_values(node, operands)
    is_as_inferred = [each.shape for each in results] == [spec.shape for spec in node.outputs]
    require(is_as_inferred, "inputs whose values decide an output's length must be given")
    return results
