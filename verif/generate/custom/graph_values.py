"""The values that a graph is given, as its nodes meet them."""

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import IllegalCall, require
from verif.ops import operator_named
from verif.ops.graphs.evaluation import dag_of, invocations_of, nearest_values


def given_to(call: Call) -> dict[int, Array]:
    """By tensor, those that every invocation has. They can decide a node's scales and formats."""
    is_once = call.invocations == 1
    return {at: each for at, each in call.values.items() if is_once or call.operands[at].constant}


def require_results(case: Case, operands: Arrays) -> None:
    for call, values in invocations_of(case, operands):
        tensors = list(values)
        for place, node in enumerate(dag_of(call).nodes):
            try:
                tensors += results_of(node.case, [tensors[tensor] for tensor in node.inputs])
            except IllegalCall as error:
                raise IllegalCall.saying(f"in nodes[{place}] ({node.case.op}), {error}") from error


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
