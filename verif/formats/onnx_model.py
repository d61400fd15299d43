"""ONNX model, at the graph's `opset`.

Node attributes are the operator's own; a DType becomes a TensorProto type, and a constant a
tensor. Quantized tensors are their stored integers.
"""

from typing import Any

from onnx import AttributeProto, NodeProto, TensorProto, ValueInfoProto, helper

from verif.core.dtypes import Array, DType
from verif.core.graph import Graph, Node, Value


def serialize(graph: Graph) -> bytes:
    body = helper.make_graph(
        [_node(f"node_{index}", node) for index, node in enumerate(graph.nodes)],
        "main",
        [_declaration(value) for value in graph.inputs],
        [_declaration(value) for value in graph.outputs],
        [_initializer(value) for value in graph.constants],
    )
    opsets = [helper.make_opsetid("", graph.opset)]
    # The oldest container that knows the operator set: the default moves with each onnx release.
    ir_version = helper.find_min_ir_version_for(opsets)
    domains = {node.custom.domain: node.custom.version for node in graph.nodes if node.custom}
    opsets += [helper.make_opsetid(*each) for each in domains.items()]
    model = helper.make_model(
        body, opset_imports=opsets, ir_version=ir_version, producer_name="opverif"
    )
    return bytes(model.SerializeToString())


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
