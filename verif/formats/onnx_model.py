"""ONNX model, at the graph's `opset`.

Node attributes are the operator's own; a DType becomes a TensorProto type, a constant a
tensor, and a subgraph a GraphProto. Quantized tensors are their stored integers.
"""

from typing import Any

from onnx import AttributeProto, GraphProto, NodeProto, TensorProto, ValueInfoProto, helper

from verif.core.dtypes import Array, DType
from verif.core.graph import Graph, Node, Value


def serialize(graph: Graph) -> bytes:
    opsets = [helper.make_opsetid("", graph.opset)]
    # The oldest container that knows the operator set: the default moves with each onnx release.
    ir_version = helper.find_min_ir_version_for(opsets)
    domains = {n.custom.domain: n.custom.version for n in graph.all_nodes() if n.custom}
    opsets += [helper.make_opsetid(*each) for each in domains.items()]
    model = helper.make_model(
        _graph(graph), opset_imports=opsets, ir_version=ir_version, producer_name="opverif"
    )
    return bytes(model.SerializeToString())


def _graph(graph: Graph) -> GraphProto:
    return helper.make_graph(
        [_node(f"{graph.prefix}node_{index}", node) for index, node in enumerate(graph.nodes)],
        graph.name,
        [_declaration(value) for value in graph.inputs],
        [_declaration(value) for value in graph.outputs],
        [_initializer(value) for value in graph.constants],
    )


def _node(name: str, node: Node) -> NodeProto:
    made = helper.make_node(
        node.op,
        ["" if value is None else value.name for value in node.inputs],
        [value.name for value in node.outputs],
        name=name,
        domain=node.custom.domain if node.custom else None,
    )
    for key, setting in sorted(node.attributes.items()):
        kind = AttributeProto.INTS if setting == [] else None  # An empty list shows no type.
        made.attribute.append(helper.make_attribute(key, _attribute(setting), attr_type=kind))
    return made


def _type(dtype: DType) -> int:
    return int(getattr(TensorProto, dtype.in_format("onnx")))


def _attribute(setting: Any) -> Any:
    if isinstance(setting, Graph):
        return _graph(setting)
    if isinstance(setting, Value):
        return _initializer(setting)
    return _type(setting) if isinstance(setting, DType) else setting


def _declaration(value: Value) -> ValueInfoProto:
    lengths = [
        f"{value.name}_axis_{axis}" if length < 0 else length
        for axis, length in enumerate(value.spec.declared_shape)
    ]
    return helper.make_tensor_value_info(value.name, _type(value.spec.dtype), lengths)


def _initializer(value: Value) -> TensorProto:
    assert value.data is not None
    return tensor_proto(value.name, value.spec.dtype, value.data)


def tensor_proto(name: str, dtype: DType, values: Array) -> TensorProto:
    content = dtype.packed(values)
    return TensorProto(name=name, data_type=_type(dtype), dims=values.shape, raw_data=content)
