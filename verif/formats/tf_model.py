"""Binary GraphDef.

Node attributes are the op's own, type attributes such as `T` included: a DType, bool, int, float,
str, or a tuple of ints. Quantized tensors are their stored integers.
"""

from typing import Any

from verif.core.dtypes import Array, DType
from verif.core.graph import Graph
from verif.core.tensor import Shape
from verif.core.tf_types import TF_TYPES
from verif.core.wire import integer, nested, single

_PRODUCER = 1882  # The GraphDef version of TensorFlow 2.17.


def serialize(graph: Graph) -> bytes:
    nodes = []
    for value in graph.inputs:
        shape = nested(7, _shape(value.spec.declared_shape))
        attributes = {"dtype": _attribute(value.spec.dtype), "shape": shape}
        nodes.append(_node(value.name, "Placeholder", [], attributes))
    for value in graph.constants:
        assert value.data is not None
        content = nested(8, _tensor(value.spec.dtype, value.data))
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
    return b"".join(nodes) + nested(4, integer(1, _PRODUCER))


def as_text(model: bytes) -> bytes:
    """The text form of a serialized graph. This alone needs TensorFlow's Python package."""
    from google.protobuf import text_format
    from tensorflow.core.framework.graph_pb2 import GraphDef

    text: str = text_format.MessageToString(GraphDef.FromString(model))
    return text.encode()


def _node(name: str, op: str, inputs: list[str], attributes: dict[str, bytes]) -> bytes:
    return nested(
        1,
        nested(1, name.encode()),
        nested(2, op.encode()),
        *(nested(3, source.encode()) for source in inputs),
        *(
            nested(5, nested(1, key.encode()), nested(2, attributes[key]))
            for key in sorted(attributes)
        ),
    )


def _attribute(setting: Any) -> bytes:
    match setting:
        case DType():
            return integer(6, TF_TYPES[setting.plain])
        case bool():
            return integer(5, setting)
        case int():
            return integer(3, setting)
        case float():
            return single(4, setting)
        case str():
            return nested(2, setting.encode())
        case _:
            return nested(1, *(integer(3, item) for item in setting))


def _shape(shape: Shape) -> bytes:
    return b"".join(nested(2, integer(1, length)) for length in shape)


def _tensor(dtype: DType, data: Array) -> bytes:
    return (
        integer(1, TF_TYPES[dtype.plain])
        + nested(2, _shape(data.shape))
        + nested(4, data.tobytes())
    )
