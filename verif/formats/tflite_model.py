"""TFLite flatbuffer.

A node's op is a BuiltinOperator name. Its attributes are `version` (default 1), `options` (the name
of its options table, if any) and that table's fields as the schema's Python classes spell them. A
DType becomes a TensorType, and a subgraph its index. `intermediates` lists values that only carry
the node's inner scales. A custom node's op is its custom code, and its attributes become a
FlexBuffer map.
"""

from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from verif.core.dtypes import DType
from verif.core.graph import Graph, Node, Value
from verif.core.tensor import TensorSpec
from verif.formats.flatbuffer_builder import Builder

CUSTOM_OPTIONS = "custom options"
"""The attribute that gives a custom node's options as bytes, in place of that map."""


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    """The schema asks for 16-byte alignment, which its Python writer leaves out."""

    def Pack(self, builder: Any) -> Any:
        builder.Prep(16, len(self.data))
        return super().Pack(builder)


def serialize(graph: Graph) -> bytes:
    graphs = list(graph.graphs())
    codes = list(dict.fromkeys(map(_code_key, graph.all_nodes())))

    model = schema.ModelT()
    model.version = 3
    model.description = "opverif"
    model.buffers = [schema.BufferT()]  # Buffer 0 stands for "no data".
    model.operatorCodes = [_operator_code(*code) for code in codes]
    model.subgraphs = []
    for each in graphs:
        index = _tensor_indices(each)
        subgraph = schema.SubGraphT()
        subgraph.name = each.name
        subgraph.tensors = [_tensor(value, model.buffers) for value in index]
        for value in each.variables:
            subgraph.tensors[index[value]].isVariable = True
        for value in each.constants:
            _add_block_scales(subgraph.tensors, model.buffers, value, index[value])
        subgraph.inputs = [index[value] for value in each.inputs]
        subgraph.outputs = [index[value] for value in each.outputs]
        subgraph.operators = [
            _operator(node, codes.index(_code_key(node)), index, graphs) for node in each.nodes
        ]
        model.subgraphs.append(subgraph)

    index = _tensor_indices(graph)
    signature = schema.SignatureDefT()
    signature.signatureKey = "serving_default"
    signature.inputs = [_port(value, index) for value in graph.inputs]
    signature.outputs = [_port(value, index) for value in graph.outputs]
    model.signatureDefs = [signature]
    return packed(model)


def _tensor_indices(graph: Graph) -> dict[Value, int]:
    results = [value for node in graph.nodes for value in node.outputs]
    results += [value for node in graph.nodes for value in _intermediates(node)]
    values = [*graph.inputs, *graph.constants, *graph.variables, *results]
    return {value: position for position, value in enumerate(values)}


def with_only_output(serialized: bytes, index: int) -> bytes:
    """A model of ours that computes all that it did, and returns one output."""
    model = schema.ModelT.InitFromPackedBuf(serialized)
    for owner in (model.subgraphs[0], model.signatureDefs[0]):
        owner.outputs = [owner.outputs[index]]
    model.buffers[1:] = [_aligned(buffer.data.tobytes()) for buffer in model.buffers[1:]]
    return packed(model)


def _aligned(content: bytes) -> Any:
    buffer = _AlignedBuffer()
    buffer.data = np.frombuffer(content, np.uint8)
    return buffer


def packed(model: Any) -> bytes:
    builder = Builder()
    return builder.finished(model.Pack(builder), b"TFL3")


def _code_key(node: Node) -> tuple[str, int, str | None]:
    if node.custom:
        return "CUSTOM", node.custom.version, node.op
    return node.op, node.attributes.get("version", 1), None


def _operator_code(op: str, version: int, custom_code: str | None) -> Any:
    code = schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, op)
    code.customCode = custom_code
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.version = version
    return code


def _type(dtype: DType) -> Any:
    return getattr(schema.TensorType, dtype.in_format("tflite"))


def _tensor(value: Value, buffers: list[Any]) -> Any:
    spec = value.spec
    tensor = schema.TensorT()
    tensor.name = value.name
    tensor.type = getattr(schema.TensorType, value.native_type or spec.dtype.in_format("tflite"))
    tensor.hasRank = True
    tensor.shape = [1 if length < 0 else length for length in spec.declared_shape]
    if spec.dynamic:
        tensor.shapeSignature = list(spec.declared_shape)
    if spec.quantization and not spec.quantization.block_size:
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale = list(spec.quantization.scale)
        tensor.quantization.zeroPoint = list(spec.quantization.zero_point)
        tensor.quantization.quantizedDimension = spec.quantization.axis or 0
    if value.data is not None:
        tensor.buffer = len(buffers)
        buffers.append(_aligned(spec.dtype.packed(value.data)))
    return tensor


def _add_block_scales(
    tensors: list[Any], buffers: list[Any], weights: Value, position: int
) -> None:
    """They are a tensor of their own, in f16. Blocks run along the last axis, and are symmetric."""
    quantization = weights.spec.quantization
    if quantization is None or quantization.block_size is None:
        return
    shape = quantization.parameter_shape(weights.spec.shape)
    scales = DType.F16.from_real(quantization.scale)
    stated = schema.QuantizationParametersT()
    stated.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    stated.details = schema.BlockwiseQuantizationT(len(tensors), -1, quantization.block_size)
    tensors[position].quantization = stated
    value = Value(f"{weights.name}_scales", TensorSpec(DType.F16, shape), scales)
    tensors.append(_tensor(value, buffers))


def _intermediates(node: Node) -> list[Value]:
    return [] if node.custom else list(node.attributes.get("intermediates", ()))


def _operator(node: Node, code_index: int, index: dict[Value, int], graphs: list[Graph]) -> Any:
    operator = schema.OperatorT()
    operator.opcodeIndex = code_index
    operator.inputs = [-1 if value is None else index[value] for value in node.inputs]
    operator.outputs = [index[value] for value in node.outputs]
    if node.custom:
        given = node.attributes.get(CUSTOM_OPTIONS)
        operator.customOptions = list(
            flexbuffers.Dumps(dict(node.attributes)) if given is None else given
        )
        return operator
    fields = {key: setting for key, setting in node.attributes.items() if key != "version"}
    if fields.pop("intermediates", None):
        operator.intermediates = [index[value] for value in _intermediates(node)]
    if table := fields.pop("options", None):
        fields = {k: _type(v) if isinstance(v, DType) else v for k, v in fields.items()}
        fields |= {k: graphs.index(v) for k, v in fields.items() if isinstance(v, Graph)}
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
        operator.builtinOptions = getattr(schema, f"{table}T")(**fields)
    return operator


def _port(value: Value, index: dict[Value, int]) -> Any:
    port = schema.TensorMapT()
    port.name = value.name
    port.tensorIndex = index[value]
    return port
