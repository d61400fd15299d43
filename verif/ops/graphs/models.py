"""A graph's model in each format: its nodes' own forms, written one after the other."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.graph import Graph, Node, Value
from verif.ops import operator_named
from verif.ops.graphs.evaluation import dag_of
from verif.ops.kit.nodes.forms import Form, write_call
from verif.ops.kit.nodes.writer import Writer

_USUAL_OPSET = Graph().opset
_RESPELT_IN = {"DFT": 20, "GridSample": 20}
"""The ONNX operator sets from which a node that was written for an older one is illegal."""
_AXES_AS_INPUT = _SPLIT_COUNTS = 18


def forms(types: Sequence[DType]) -> list[Form]:
    return [Form(name, types, _write_nodes, partial(_obstacle, name)) for name in FORMATS]


def formats_of_nodes(call: Call, among: Sequence[str]) -> list[str]:
    """Those that have a model of one invocation of the graph."""
    return [name for name in among if _obstacle(name, call) is None]


def _write_nodes(write: Writer, *operands: Value) -> list[Value]:
    dag, tensors = dag_of(write.case), list(operands)
    opset = _common_opset(write.case) if write.format == "onnx" else _USUAL_OPSET
    for node in dag.nodes:
        write.graph.opset = opset
        given = [tensors[tensor] for tensor in node.inputs]
        tensors += _write_node(write.graph, write.format, node.case, given)
    write.graph.opset = opset
    return [tensors[tensor] for tensor in dag.outputs]


def _write_node(graph: Graph, format_name: str, case: Case, given: Sequence[Value]) -> list[Value]:
    own = [form for form in operator_named(case.op).forms if form.format == format_name]
    return write_call(own, graph, case, given)


def _obstacle(format_name: str, case: Call) -> str | None:
    nodes = [node.case for node in dag_of(case).nodes]
    for node in nodes:
        if reason := operator_named(node.op).obstacle(node, format_name):
            return f"{node.op}: {reason}"
    return _obstacle_in_opsets(nodes) if format_name == "onnx" else None


def _obstacle_in_opsets(nodes: Sequence[Case]) -> str | None:
    """A model has one operator set, the newest that any node needs."""
    owns = list(map(_own_opset, nodes))
    for node, own in zip(nodes, owns, strict=True):
        if own < (opset := max(owns)) and not _suits(node, own, opset):
            return f"{node.op}: its node is not that of operator set {opset}"
    return None


def _common_opset(case: Case) -> int:
    return max(_own_opset(node.case) for node in dag_of(case).nodes)


def _own_opset(case: Case) -> int:
    return _alone(case, _USUAL_OPSET).opset


def _suits(case: Case, own: int, opset: int) -> bool:
    """Whether a call that needs only the set `own` can be written for a later one."""
    if own < _USUAL_OPSET:
        return False
    return not any(own < _respelt_in(node) <= opset for node in _alone(case, opset).all_nodes())


def _respelt_in(node: Node) -> int:
    """0 if every later operator set takes the node as it is."""
    if node.op.startswith("Reduce") and "axes" in node.attributes:
        return _AXES_AS_INPUT
    if node.op == "Split" and len(node.inputs) == 1 and "num_outputs" not in node.attributes:
        return _SPLIT_COUNTS
    return _RESPELT_IN.get(node.op, 0)


@lru_cache(maxsize=256)
def _alone(case: Case, opset: int) -> Graph:
    """The node's ONNX form in a model of at least that operator set. No value decides the set."""
    graph = Graph(case, [np.zeros(spec.shape, spec.dtype.storage) for spec in case.operands])
    graph.opset = opset
    _write_node(graph, "onnx", case, graph.operands)
    return graph
