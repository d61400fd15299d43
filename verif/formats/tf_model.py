"""Binary GraphDef.

Node attributes are the op's own, type attributes such as `T` included: a DType, bool, int, float,
str, or a tuple of ints. Quantized tensors are their stored integers.
"""

from typing import Any

from verif.core.dtypes import Array, DType
from verif.core.graph import Graph
from verif.core.tensor import Shape
from verif.core.tf_messages import encoded

_PRODUCER = 1882  # The GraphDef version of TensorFlow 2.17.

_Message = dict[str, Any]


def serialize(graph: Graph) -> bytes:
    nodes = []
    for value in graph.inputs:
        shape = {"shape": _shape(value.spec.declared_shape)}
        attributes = {"dtype": _attribute(value.spec.dtype), "shape": shape}
        nodes.append(_node(value.name, "Placeholder", [], attributes))
    for value in graph.constants:
        assert value.data is not None
        content = {"tensor": _tensor(value.spec.dtype, value.data)}
        attributes = {"dtype": _attribute(value.spec.dtype), "value": content}
        nodes.append(_node(value.name, "Const", [], attributes))

    # A node's results are known by the node's name, so each graph output gets an Identity.
    source = {value: value.name for value in (*graph.inputs, *graph.constants)}
    for index, node in enumerate(graph.nodes):
        name = f"node_{index}"
        inputs = [source[value] for value in node.inputs if value is not None]
        attributes = {key: _attribute(setting) for key, setting in node.attributes.items()}
        nodes.append(_node(name, node.op, inputs, attributes))
        for port, value in enumerate(node.outputs):
            source[value] = f"{name}:{port}" if port else name
    for value in graph.outputs:
        attributes = {"T": _attribute(value.spec.dtype)}
        nodes.append(_node(value.name, "Identity", [source[value]], attributes))
    return encoded("GraphDef", node=nodes, versions={"producer": _PRODUCER})


def as_text(model: bytes) -> bytes:
    """The text form of a serialized graph. This alone needs TensorFlow's Python package."""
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
