"""From a user's TFLite flatbuffer to a `Model` of its main subgraph."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from verif.core.dtypes import Array, DType
from verif.core.errors import InputError, one_line
from verif.core.graph import Custom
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
from verif.core.tensor import Quantization, Shape
from verif.formats.tflite_model import CUSTOM_OPTIONS
from verif.formats.tflite_sparsity import densified


def _names_in(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if isinstance(code, int)}


_OPERATORS, _OPTIONS = _names_in(schema.BuiltinOperator), _names_in(schema.BuiltinOptions)
_TYPE_NAMES = _names_in(schema.TensorType)
_TYPES = {t.element.tflite: t for t in DType if t.element.tflite and not t.is_quantized}
_LARGEST_MAP = 4096
_BYTES_PER_SCALE = 100
"""As Python holds one, with its zero point."""


def type_numbered(code: int) -> DType | None:
    return _TYPES.get(_TYPE_NAMES.get(code, ""))


def is_tflite(content: bytes) -> bool:
    return content[4:8] == b"TFL3"


def parse(content: bytes, allowance: Allowance) -> Model:
    root = schema.Model.GetRootAs(content)
    if not root.SubgraphsLength():
        raise InputError("it has no graph")
    graph = root.Subgraphs(0)
    signatures = (root.SignatureDefs(at) for at in range(root.SignatureDefsLength()))
    entries = sorted({each.SubgraphIndex() for each in signatures} - {0})
    further = [root.Subgraphs(_index(at, root.SubgraphsLength())) for at in entries]
    require_count(sum(each.OperatorsLength() for each in (graph, *further)), NODE_LIMIT, "nodes")
    require_count(graph.TensorsLength(), MODEL_TENSOR_LIMIT, "tensors")
    stated = [schema.TensorT.InitFromObj(graph.Tensors(at)) for at in range(graph.TensorsLength())]
    file = _File(root, content, stated, allowance)
    tensors = dict(enumerate(map(file.tensor, stated)))
    stored_shapes = {tensors[at]: _lengths(each.shape) for at, each in enumerate(stated)}

    nodes = []
    for position in range(graph.OperatorsLength()):
        operator = schema.OperatorT.InitFromObj(graph.Operators(position))
        node = file.node(position, operator, tensors)
        if node.op == "DENSIFY" and not node.custom:  # Every constant is dense already.
            tensors[operator.outputs[0]] = tensors[operator.inputs[0]]
        else:
            nodes.append(node)
        for at in _lengths(operator.outputs) if node.custom else ():
            if at >= 0 and not (stored_shapes.get(tensors[at]) or stated[at].hasRank):
                tensors[at].shape = None  # It is no scalar: the kernel gives it a shape.
                stored_shapes.pop(tensors[at], None)
    nodes += file.unread_nodes(further, graph.OperatorsLength())
    inputs = [tensors[graph.Inputs(at)] for at in range(graph.InputsLength())]
    outputs = [tensors[graph.Outputs(at)] for at in range(graph.OutputsLength())]
    return Model("tflite", inputs, outputs, nodes, stored_shapes=stored_shapes)


class _File:
    def __init__(self, root: Any, content: bytes, tensors: list[Any], allowance: Allowance) -> None:
        self._root, self._content = root, content
        self._tensors, self._allowance = tensors, allowance

    def tensor(self, stated: Any) -> ModelTensor:
        shape, signature = _lengths(stated.shape), _lengths(stated.shapeSignature)
        require_count(len(shape), AXIS_LIMIT, "axes in one tensor")
        if min(shape, default=0) < 0:
            raise ValueError("a tensor has a negative length")
        tensor = ModelTensor(_text(stated.name), shape=shape, is_variable=bool(stated.isVariable))
        if len(signature) == len(shape):
            pairs = zip(signature, shape, strict=True)
            tensor.shape = tuple(UNKNOWN if declared < 0 else n for declared, n in pairs)
        type_name = _TYPE_NAMES.get(stated.type, str(stated.type))
        if (dtype := _TYPES.get(type_name)) is None:
            tensor.obstacle = f"opverif has no type {type_name}"
        elif stated.externalBuffer:
            tensor.obstacle = "a constant lies in another file"
        elif not dtype.is_float and not _is_readable(stated.quantization, len(shape)):
            tensor.obstacle = "opverif does not read a tensor's kind of quantization"
        else:
            tensor.quantization = None if dtype.is_float else self._quantization(stated)
            tensor.dtype = dtype.quantized if tensor.quantization else dtype
            tensor.data = None if tensor.is_variable else self._data(stated)
        return tensor

    def node(self, position: int, operator: Any, tensors: dict[int, ModelTensor]) -> ModelNode:
        code = self._code(operator.opcodeIndex)
        op = _operator_name(code)
        inputs, outputs, inner = (
            tuple(None if at == -1 else tensors[at] for at in _lengths(each))
            for each in (operator.inputs, operator.outputs, operator.intermediates)
        )
        name = outputs[0].name if outputs and outputs[0] else ""
        if custom := _custom(code):
            origin, options = Origin(position, op, name), self._custom_options(operator)
            attributes = _custom_attributes(options) | {CUSTOM_OPTIONS: options}
            return ModelNode(origin, inputs, outputs, attributes, [CUSTOM_OPTIONS], custom=custom)
        attributes, at_default = {"version": code.Version()}, ["version", "options"]
        if (table := operator.builtinOptions) is not None:
            fields, defaults = _fields(table), _fields(type(table)())
            attributes |= {"options": _OPTIONS[operator.builtinOptionsType], **fields}
            at_default += [key for key in fields if fields[key] == defaults[key]]
        node = ModelNode(Origin(position, op, name), inputs, outputs, attributes, at_default, inner)
        if operator.builtinOptions2Type or (operator.builtinOptionsType and table is None):
            node.obstacle = "opverif does not read its kind of options"
        if any(key.lower().endswith(("subgraph", "subgraphindex")) for key in attributes):
            node.obstacle = "opverif does not read subgraphs"
        return node

    def unread_nodes(self, graphs: Sequence[Any], first_position: int) -> Iterator[ModelNode]:
        """Those of the other signatures, so that they count as not covered."""
        operators = (
            graph.Operators(at) for graph in graphs for at in range(graph.OperatorsLength())
        )
        for position, operator in enumerate(operators, first_position):
            code = self._code(operator.OpcodeIndex())
            origin = Origin(position, _operator_name(code))
            obstacle = "it belongs to another signature, and opverif reads only the first subgraph"
            yield ModelNode(origin, (), (), custom=_custom(code), obstacle=obstacle)

    def _code(self, index: int) -> Any:
        return self._root.OperatorCodes(_index(index, self._root.OperatorCodesLength()))

    def _custom_options(self, operator: Any) -> bytes:
        if (start := operator.largeCustomOptionsOffset) > 1:
            options = self._content[start : start + operator.largeCustomOptionsSize]
        else:
            options = b"" if operator.customOptions is None else bytes(operator.customOptions)
        self._allowance.spend(len(options))
        return options

    def _quantization(self, stated: Any) -> Quantization | None:
        given, shape = stated.quantization, _lengths(stated.shape)
        if given is None:
            return None
        if isinstance(blocks := given.details, schema.BlockwiseQuantizationT):
            scales = self._block_parameters(blocks.scales)
            has_zeros = blocks.zeroPoints >= 0
            zeros = self._block_parameters(blocks.zeroPoints) if has_zeros else [0] * len(scales)
            return Quantization(tuple(scales), tuple(zeros), len(shape) - 1, blocks.blockSize)
        if given.scale is None or not len(given.scale):
            return None
        self._allowance.spend(_BYTES_PER_SCALE * len(given.scale))
        scale, zero_point = tuple(given.scale.tolist()), _lengths(given.zeroPoint) or (0,)
        if len(scale) == 1:
            return Quantization(scale, zero_point[:1])
        # Early converters gave a depthwise layer's bias the axis of its weights.
        axis = 0 if len(shape) == 1 else given.quantizedDimension
        return Quantization(scale, zero_point * (len(scale) // len(zero_point)), axis)

    def _block_parameters(self, index: int) -> list[Any]:
        values = self._data(self._tensors[_index(index, len(self._tensors))])
        if values is None:
            raise ValueError("the scales of blocks are not constant")
        self._allowance.spend(_BYTES_PER_SCALE * values.size)
        return list(values.ravel().tolist())

    def _data(self, stated: Any) -> Array | None:
        dtype, shape = _TYPES[_TYPE_NAMES[stated.type]], _lengths(stated.shape)
        buffer = self._root.Buffers(_index(stated.buffer, self._root.BuffersLength()))
        if buffer.Offset() > 1:  # Large models keep their constants after the flatbuffer.
            content = memoryview(self._content)[buffer.Offset() :][: buffer.Size()]
        elif buffer.DataLength():
            content = buffer.DataAsNumpy().data
        elif math.prod(shape) or not stated.buffer:
            return None
        else:
            content = memoryview(b"")
        self._allowance.spend(math.prod(shape) * dtype.storage.itemsize)
        if stated.sparsity:
            return densified(np.frombuffer(content, dtype.storage), shape, stated.sparsity)
        if len(content) < dtype.packed_size(math.prod(shape)):
            raise ValueError("a constant has fewer bytes than its shape needs")
        return dtype.unpacked(content[: dtype.packed_size(math.prod(shape))], shape)


def _is_readable(quantization: Any, rank: int) -> bool:
    """Otherwise its integers would be taken for plain ones, or get the wrong parameters."""
    if quantization is None:
        return True
    if isinstance(blocks := quantization.details, schema.BlockwiseQuantizationT):
        return _lengths(blocks.blockShape) in ((), (1,) * (rank - 1) + (blocks.blockSize,))
    scales, zero_points = (
        0 if each is None else len(each) for each in (quantization.scale, quantization.zeroPoint)
    )
    return not quantization.detailsType and (not scales or zero_points in (0, 1, scales))


def _number(code: Any) -> int:
    return int(max(code.BuiltinCode(), code.DeprecatedBuiltinCode()))


def _custom(code: Any) -> Custom | None:
    return Custom("", code.Version()) if _number(code) == schema.BuiltinOperator.CUSTOM else None


def _operator_name(code: Any) -> str:
    if _custom(code):
        return _text(code.CustomCode())
    return _OPERATORS.get(_number(code), f"builtin {_number(code)}")


def _custom_attributes(options: bytes) -> dict[str, Any]:
    """They are a FlexBuffer map by convention. Other bytes are one attribute, `options`."""
    with suppress(Exception):
        if len(options) <= _LARGEST_MAP:
            return dict(flexbuffers.Loads(options))
    return {"options": options} if options else {}


def _fields(table: Any) -> dict[str, Any]:
    return {
        key: setting.tolist() if isinstance(setting, np.ndarray) else setting
        for key, setting in vars(table).items()
    }


def _lengths(vector: Sequence[int] | None) -> Shape:
    if vector is None:
        return ()
    require_count(len(vector), MODEL_TENSOR_LIMIT, "items in one list")
    return tuple(map(int, vector))


def _index(index: int, count: int) -> int:
    """Generated accessors would read past their vector."""
    if not 0 <= index < count:
        raise IndexError(f"index {index} is outside a list of {count}")
    return index


def _text(content: bytes | None) -> str:
    return one_line((content or b"").decode(errors="replace"))
