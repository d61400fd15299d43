"""What makes a graph legal, and its tensors' types and shapes, from each node's own operator."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

from verif.core.call import Call
from verif.core.case import INVOCATIONS, Case
from verif.core.dag import GRAPH, CallNode, Dag
from verif.core.rule import IllegalCall, require
from verif.core.tensor import TensorSpec
from verif.ops import operator_named

NODE_LIMIT = 64
C = TypeVar("C", bound=Call)


def with_inferred_nodes(call: C) -> C:
    """Of one invocation. A node whose operands have changed gets its outputs again."""
    if call.dag is None:
        raise IllegalCall.saying("a graph must have nodes")
    _require_wiring(call.dag, len(call.operands))
    for op in call.dag.ops if INVOCATIONS in call.tags else ():
        # Each invocation is evaluated afresh, which would give such a node wrong results.
        require(not operator_named(op).keeps_state, f"a graph with {op} must have one invocation")
    specs, nodes = list(call.operands), []
    for place, node in enumerate(call.dag.nodes):
        operands = tuple(specs[tensor] for tensor in node.inputs)
        try:
            case = node.case if operands == node.case.operands else _again(node.case, operands)
        except IllegalCall as error:
            raise IllegalCall.saying(f"in node {place} ({node.case.op}), {error}") from error
        nodes.append(CallNode(case, node.inputs))
        specs += [replace(spec, constant=False) for spec in case.outputs]
    outputs = tuple(specs[tensor] for tensor in call.dag.outputs)
    return call.but(dag=replace(call.dag, nodes=tuple(nodes)), outputs=outputs)


def infer(call: Call) -> Sequence[TensorSpec]:
    return with_inferred_nodes(call).outputs


@lru_cache(maxsize=256)  # Each step of a build asks again for each invocation's nodes.
def _again(case: Case, operands: tuple[TensorSpec, ...]) -> Case:
    call = Call(case.dtype, operands, case.attributes, case.outputs, data=case.data)
    again = operator_named(case.op).case_of(call)
    require(again.operands == operands, "every quantized input must have its quantization")
    return again


def _require_wiring(dag: Dag, operand_count: int) -> None:
    require(dag.operand_count == operand_count, f"there must be {dag.operand_count} inputs")
    require(0 < len(dag.nodes) <= NODE_LIMIT, f"a graph must have from 1 to {NODE_LIMIT} nodes")
    require(GRAPH not in dag.ops, "a node must not be a graph")
    require(all(node.case.invocations == 1 for node in dag.nodes), "a node is invoked once")
    read = {tensor for node in dag.nodes for tensor in node.inputs}
    require(read.issuperset(range(operand_count)), "every input must be read by a node")
    require(dag.outputs, "a graph must have an output")
    require(min(dag.outputs) >= operand_count, "an output must be made by a node")
    require(len(set(dag.outputs)) == len(dag.outputs), "an output must be listed only once")
