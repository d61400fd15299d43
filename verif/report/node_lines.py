"""A graph's nodes, written out for a reader."""

from verif.core.case import output_name
from verif.core.errors import one_line
from verif.core.tensor import TensorSpec, shape_name
from verif.diagnose.traits import value_text
from verif.suite.case_file import operand_names
from verif.suite.dag_entry import tensor_names
from verif.suite.read import StoredCase

_LONGEST_LINE = 400


def node_lines(stored: StoredCase) -> list[str]:
    """Such as `node 1: output_0 = relu(value_0) -> f32 2x3`. Only a graph has any."""
    if not (dag := stored.case.dag):
        return []
    first = stored.case.invocation()
    names = tensor_names(dag, operand_names(first))
    for index, tensor in enumerate(dag.outputs):
        names[tensor] = output_name(index)
    for tensor, spec in enumerate(first.operands):
        names[tensor] += f": {_described(spec)}"
    lines = []
    for place, (node, results) in enumerate(dag.with_results()):
        stated = node.case.attributes.stated.items()
        given = [names[tensor] for tensor in node.inputs]
        given += (f"{name}={value_text(value)}" for name, value in stated)
        made = ", ".join(names[tensor] for tensor in results)
        kinds = ", ".join(map(_described, node.case.outputs))
        line = f"node {place}: {made} = {node.case.op}({', '.join(given)}) -> {kinds}"
        lines.append(one_line(line, _LONGEST_LINE))
    if stored.case.invocations > 1:
        lines.append(f"invoked {stored.case.invocations} times, and the outputs are numbered on")
    return lines


def _described(spec: TensorSpec) -> str:
    return f"{spec.dtype} {shape_name(spec.shape)}{' dynamic' * bool(spec.dynamic)}"
