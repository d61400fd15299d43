"""From a user's ONNX file to a `Model` of its main graph."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, NodeProto, TensorProto, helper, numpy_helper

from verif.core.dtypes import Array, DType
from verif.core.errors import InputError, one_line
from verif.core.graph import Custom, Value
from verif.core.model import (
    AXIS_LIMIT,
    MODEL_TENSOR_LIMIT,
    NODE_LIMIT,
    UNKNOWN,
    Allowance,
    Model,
    ModelNode,
    ModelTensor,
    require_count,
)
from verif.core.origin import Origin
from verif.core.tensor import Shape, TensorSpec

External = Callable[[str, int, int], bytes]
"""From a file's name as the model gives it, an offset and a length to the bytes there."""

OLDEST_OPSET = 7
"""Before it, operators broadcast by attributes."""
_OWN_DOMAINS = ("", "ai.onnx")
_TYPES = {
    getattr(TensorProto, t.element.onnx): t for t in DType if t.element.onnx and not t.is_quantized
}
_PLAIN_CONSTANTS = {
    "value_float": DType.F32,
    "value_floats": DType.F32,
    "value_int": DType.I64,
    "value_ints": DType.I64,
}


def parse(content: bytes, allowance: Allowance, external: External) -> Model:
    proto = onnx.load_model_from_string(content)
    versions = {each.domain: each.version for each in proto.opset_import}
    opset = next((versions[domain] for domain in _OWN_DOMAINS if domain in versions), None)
    if not proto.HasField("graph") or opset is None:
        raise ValueError("it has no graph, or names no operator set")
    newest = onnx.defs.onnx_opset_version()
    if not OLDEST_OPSET <= opset <= newest:
        raise InputError(f"it has operator set {opset}; opverif reads {OLDEST_OPSET} to {newest}")
    graph = proto.graph
    require_count(len(graph.node), NODE_LIMIT, "nodes")
    lists = (graph.input, graph.initializer, graph.sparse_initializer, graph.value_info)
    require_count(sum(map(len, lists)), MODEL_TENSOR_LIMIT, "tensors")

    file = _File(allowance, external, versions)
    file.declared = {each.name: each.type for each in (*graph.value_info, *graph.output)}
    file.used = {name for each in graph.node for name in each.input}
    file.used |= {each.name for each in graph.output}
    file.tensors = {each.name: declared_tensor(each.name, each.type) for each in graph.input}
    # An input that has an initializer too is optional, and exporters mean a weight by it.
    file.tensors |= {each.name: file.constant(each) for each in graph.initializer}
    file.tensors |= {each.values.name: file.sparse(each) for each in graph.sparse_initializer}
    constants = {each.name for each in graph.initializer}
    constants |= {each.values.name for each in graph.sparse_initializer}
    inputs = [file.tensors[each.name] for each in graph.input if each.name not in constants]
    nodes = [node for at, each in enumerate(graph.node) if (node := file.node(at, each))]
    return Model("onnx", inputs, [file.named(each.name) for each in graph.output], nodes, opset)


def declared_tensor(name: str, declared: onnx.TypeProto | None) -> ModelTensor:
    tensor = ModelTensor(one_line(name))
    if declared is None or not declared.WhichOneof("value"):
        return tensor
    if not declared.HasField("tensor_type"):
        tensor.obstacle = "a value is a sequence, a map or an optional, and no tensor"
        return tensor
    if code := declared.tensor_type.elem_type:
        tensor.dtype, tensor.obstacle = _TYPES.get(code), _type_obstacle(code)
    if declared.tensor_type.HasField("shape"):
        tensor.shape = tuple(
            each.dim_value if each.HasField("dim_value") and each.dim_value >= 0 else UNKNOWN
            for each in declared.tensor_type.shape.dim
        )
    return tensor


def type_numbered(code: int) -> DType | None:
    return _TYPES.get(code)


def _type_obstacle(code: int) -> str | None:
    return None if code in _TYPES else f"opverif has no type {TensorProto.DataType.Name(code)}"


class _File:
    def __init__(self, allowance: Allowance, external: External, versions: dict[str, int]) -> None:
        self._allowance, self._external, self._versions = allowance, external, versions
        self.declared: dict[str, onnx.TypeProto] = {}
        self.tensors: dict[str, ModelTensor] = {}
        self.used: set[str] = set()

    def named(self, name: str) -> ModelTensor:
        if name not in self.tensors:
            raise ValueError(f"{one_line(name, 60)!r} is used before anything computes it")
        return self.tensors[name]

    def node(self, position: int, proto: NodeProto) -> ModelNode | None:
        """None for one that computes nothing."""
        inputs = tuple(self.named(name) if name else None for name in proto.input)
        is_own = proto.domain in _OWN_DOMAINS
        _require_plain_attributes(position, proto)
        if is_own and proto.op_type == "Constant":
            (attribute,) = proto.attribute
            self.tensors[proto.output[0]] = self._stated_constant(attribute)
            return None
        if is_own and self._passes_on(proto, inputs):
            self.tensors[proto.output[0]] = self.named(proto.input[0])
            return None

        for name in filter(None, proto.output):
            self.tensors[name] = declared_tensor(name, self.declared.get(name))
        outputs = tuple(self.tensors[name] if name else None for name in proto.output)
        name = one_line(proto.name or next(filter(None, proto.output), ""))
        origin = Origin(position, one_line(proto.op_type, 100), name)
        node = ModelNode(origin, inputs, outputs, source=proto.SerializeToString())
        if not is_own:
            node.custom = Custom(one_line(proto.domain), self._versions.get(proto.domain, 1))
        node.attributes = {each.name: self._attribute(each, node) for each in proto.attribute}
        return node

    def constant(self, proto: TensorProto) -> ModelTensor:
        shape = _constant_shape(proto.dims)
        tensor = ModelTensor(one_line(proto.name), _TYPES.get(proto.data_type), shape)
        if (dtype := tensor.dtype) is None:
            tensor.obstacle = _type_obstacle(proto.data_type)
            return tensor
        self._allowance.spend(math.prod(shape) * dtype.storage.itemsize)
        if proto.data_location == TensorProto.EXTERNAL:
            place = {entry.key: entry.value for entry in proto.external_data}
            size = dtype.packed_size(math.prod(shape))
            if int(place.get("length", size)) < size:
                raise ValueError("a constant has fewer bytes than its shape needs")
            content = self._external(place["location"], int(place.get("offset", 0)), size)
            tensor.data = dtype.unpacked(content, shape)
        elif proto.HasField("raw_data"):
            tensor.data = dtype.unpacked(proto.raw_data, shape)
        else:
            values = numpy_helper.to_array(proto)
            tensor.data = (
                values.view(dtype.storage) if dtype.is_encoded else values.astype(dtype.storage)
            )
        return tensor

    def sparse(self, proto: onnx.SparseTensorProto) -> ModelTensor:
        tensor, indices = self.constant(proto.values), self.constant(proto.indices)
        tensor.shape = shape = _constant_shape(proto.dims)
        if tensor.data is not None and indices.data is not None:
            self._allowance.spend(math.prod(shape) * tensor.data.itemsize)
            dense: Array = np.zeros(shape, tensor.data.dtype)
            is_flat = indices.data.ndim == 1
            flat = indices.data if is_flat else np.ravel_multi_index(tuple(indices.data.T), shape)
            if flat.shape != tensor.data.shape or (flat < 0).any():
                raise ValueError("a sparse constant's indices do not match its values")
            dense.reshape(-1)[flat] = tensor.data
            tensor.data = dense
        return tensor

    def _passes_on(self, proto: NodeProto, inputs: tuple[ModelTensor | None, ...]) -> bool:
        """Exporters name a Dropout's mask even if nothing reads it."""
        if proto.op_type == "Dropout" and self.used.isdisjoint(filter(None, proto.output[1:])):
            training = inputs[2] if len(inputs) > 2 else None
            return training is None or (training.data is not None and not training.data.any())
        return bool(proto.op_type == "Identity")

    def _stated_constant(self, attribute: AttributeProto) -> ModelTensor:
        if attribute.name == "value":
            return self.constant(attribute.t)
        if attribute.name == "sparse_value":
            return self.sparse(attribute.sparse_tensor)
        if (dtype := _PLAIN_CONSTANTS.get(attribute.name)) is None:
            return ModelTensor("", obstacle=_type_obstacle(TensorProto.STRING))
        values = np.array(helper.get_attribute_value(attribute), dtype.storage)
        return ModelTensor("", dtype, values.shape, data=values)

    def _attribute(self, attribute: AttributeProto, node: ModelNode) -> Any:
        match attribute.type:
            case AttributeProto.INT | AttributeProto.INTS:
                return helper.get_attribute_value(attribute)
            case AttributeProto.FLOAT | AttributeProto.FLOATS:
                return helper.get_attribute_value(attribute)
            case AttributeProto.STRING:
                return attribute.s.decode(errors="replace")
            case AttributeProto.STRINGS:
                return [each.decode(errors="replace") for each in attribute.strings]
            case AttributeProto.TENSOR:
                tensor = self.constant(attribute.t)
                if tensor.dtype and tensor.data is not None:
                    return Value("value", TensorSpec(tensor.dtype, tensor.data.shape), tensor.data)
                node.obstacle = tensor.obstacle
            case AttributeProto.GRAPH | AttributeProto.GRAPHS:
                node.obstacle = "opverif does not read subgraphs"
            case _:
                node.obstacle = (
                    f"opverif does not read its attribute {one_line(attribute.name, 60)}"
                )
        return None


def _constant_shape(lengths: Sequence[int]) -> Shape:
    require_count(len(lengths), AXIS_LIMIT, "axes in one tensor")
    if min(lengths, default=0) < 0:
        raise ValueError("a constant has a negative length")
    return tuple(lengths)


def _require_plain_attributes(position: int, proto: NodeProto) -> None:
    """ONNX allows neither of these in a main graph, and any value read would be a guess."""
    if len({each.name for each in proto.attribute}) < len(proto.attribute):
        raise ValueError(f"node {position} states an attribute twice")
    if any(each.ref_attr_name for each in proto.attribute):
        raise ValueError(f"node {position} refers to a function's attribute, outside any function")
