"""Binary GraphDef.

Node attributes are the op's own, type attributes such as `T` included: a DType, bool, int, float,
str, or a tuple of ints. A spec becomes its shape, and a list of specs their shapes. A list of
values becomes their types. Quantized tensors are their stored integers.

A subgraph becomes a function. There a node's result is known by its name in the op's definition,
which the node gives as `output_arg` unless it is "output".

Nodes that take a variable's handle run in their order, and the graph's outputs wait for them.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from verif.core.case import output_name
from verif.core.dtypes import Array, DType
from verif.core.graph import RESOURCE, Graph, Value
from verif.core.tensor import Shape, TensorSpec
from verif.core.tf_messages import encoded
from verif.core.tf_settings import before_loading_tensorflow

_PRODUCER = 1882  # The GraphDef version of TensorFlow 2.17.
_DT_RESOURCE = 20

_Message = dict[str, Any]


def serialize(graph: Graph) -> bytes:
    nodes = []
    for value in graph.inputs:
        attributes = {"dtype": _attribute(value.spec.dtype), "shape": _attribute(value.spec)}
        nodes.append(_node(value.name, "Placeholder", [], attributes))
    body = _body(graph, is_function=False)
    nodes += body.nodes
    # A node's results are known by the node's name, so each graph output gets an Identity.
    for value in graph.outputs:
        attributes = {"T": _attribute(value.spec.dtype)}
        nodes.append(
            _node(value.name, "Identity", [body.source[value], *body.last_use], attributes)
        )
    functions = [_function(each) for each in graph.graphs() if each is not graph]
    library = {"function": functions} if functions else None
    return encoded("GraphDef", node=nodes, library=library, versions={"producer": _PRODUCER})


class _Body(NamedTuple):
    nodes: list[_Message]
    source: dict[Value, str]
    """How a node's input names each value."""
    last_use: list[str]
    """A control input from the last node that uses a variable, if any does."""


def _body(graph: Graph, is_function: bool) -> _Body:
    nodes, last_use = [], list[str]()
    source = {value: value.name for value in graph.inputs}
    for value in graph.constants:
        assert value.data is not None
        content = {"tensor": _tensor(value.spec.dtype, value.data)}
        attributes = {"dtype": _attribute(value.spec.dtype), "value": content}
        nodes.append(_node(value.name, "Const", [], attributes))
        source[value] = f"{value.name}:output:0" if is_function else value.name
    for index, node in enumerate(graph.nodes):
        name, settings = f"{graph.prefix}node_{index}", dict(node.attributes)
        output_arg = settings.pop("output_arg", "output")
        inputs = [source[value] for value in node.inputs if value is not None]
        if _has_handle(node.inputs):
            inputs, last_use = inputs + last_use, [f"^{name}"]
        attributes = {key: _attribute(setting) for key, setting in settings.items()}
        nodes.append(_node(name, node.op, inputs, attributes))
        for port, value in enumerate(node.outputs):
            in_graph = f"{name}:{port}" if port else name
            source[value] = f"{name}:{output_arg}:{port}" if is_function else in_graph
    return _Body(nodes, source, last_use)


def _function(graph: Graph) -> _Message:
    body = _body(graph, is_function=True)
    results = {graph.prefix + output_name(at): value for at, value in enumerate(graph.outputs)}
    signature = {
        "name": graph.name,
        "input_arg": [{"name": value.name, "type": _type(value)} for value in graph.inputs],
        "output_arg": [{"name": name, "type": _type(value)} for name, value in results.items()],
        "is_stateful": _has_handle(graph.inputs),
    }
    returned = [{"key": name, "value": body.source[value]} for name, value in results.items()]
    return {"signature": signature, "node_def": body.nodes, "ret": returned}


def _has_handle(values: Iterable[Value | None]) -> bool:
    return any(value and value.native_type == RESOURCE for value in values)


def _type(value: Value) -> int:
    return _DT_RESOURCE if value.native_type == RESOURCE else value.spec.dtype.in_format("tf")


def as_text(model: bytes) -> bytes:
    """The text form of a serialized graph. This alone needs TensorFlow's Python package."""
    before_loading_tensorflow()
    from google.protobuf import text_format
    from tensorflow.core.framework.graph_pb2 import GraphDef

    text: str = text_format.MessageToString(GraphDef.FromString(model))
    return text.encode()


def _node(name: str, op: str, inputs: list[str], attributes: dict[str, _Message]) -> _Message:
    entries = [{"key": key, "value": attributes[key]} for key in sorted(attributes)]
    return {"name": name, "op": op, "input": inputs, "attr": entries}


def _attribute(setting: Any) -> _Message:
    match setting:
        case DType():
            return {"type": setting.in_format("tf")}
        case bool():
            return {"b": setting}
        case int():
            return {"i": setting}
        case float():
            return {"f": setting}
        case str():
            return {"s": setting.encode()}
        case Graph():
            return {"func": {"name": setting.name}}
        case TensorSpec():
            return {"shape": _shape(setting.declared_shape)}
        case [TensorSpec(), *_]:
            return {"list": {"shape": [_shape(spec.declared_shape) for spec in setting]}}
        case [Value(), *_]:
            return {"list": {"type": [_type(value) for value in setting]}}
        case _:
            return {"list": {"i": setting}}


def _shape(shape: Shape) -> _Message:
    return {"dim": [{"size": length} for length in shape]}


def _tensor(dtype: DType, data: Array) -> _Message:
    return {
        "dtype": dtype.in_format("tf"),
        "tensor_shape": _shape(data.shape),
        "tensor_content": data.tobytes(),
    }
