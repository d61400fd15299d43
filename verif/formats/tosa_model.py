"""TOSA 1.0 flatbuffer.

A node's op is an Op name, and its attributes come in the specification's order. Enumerations are
given by name, and a DType becomes TOSA's. Integers are signless, so u8 is stored as INT8.
A custom node is a CUSTOM, with its attributes as a JSON object in `implementation_attrs`.
"""

import json
from typing import Any

from tosa_tools import tosa_serializer as tosa

from verif.core.dtypes import DType, signless
from verif.core.graph import Graph, Node, Value

_ENUMERATIONS = {
    "mode": tosa.ResizeMode,
    "nan_mode": tosa.NanPropagationMode,
    "rounding_mode": tosa.RoundingMode,
}


def serialize(graph: Graph) -> bytes:
    serializer = tosa.TosaSerializer(targetMinor=0, targetDraft=False)
    block = serializer.currRegion.currBasicBlock
    for value in graph.inputs:
        _declare(block, value)
        block.addInput(value.name)
    for value in graph.constants:
        _declare(block, value)
        _add_operator(block, "CONST_SHAPE" if value.is_shape else "CONST", [], [value.name], [])
    for node in graph.nodes:
        for value in node.outputs:
            _declare(block, value)
        _add_operator(
            block,
            "CUSTOM" if node.custom else node.op,
            [value.name for value in node.inputs if value is not None],
            [value.name for value in node.outputs],
            _settings(node),
        )
    for value in graph.outputs:
        block.addOutput(value.name)
    return bytes(serializer.serialize())


def _type(dtype: DType) -> Any:
    return getattr(tosa.DType, dtype.in_format("tosa"))


def _declare(block: Any, value: Value) -> None:
    spec, data = value.spec, value.data
    if value.is_shape:
        block.addShape(value.name, spec.size, data)
        return
    if data is not None:
        data = signless(spec.dtype.to_native(data))
    block.addTensor(value.name, spec.shape, _type(spec.dtype), data)


def _settings(node: Node) -> list[Any]:
    if node.custom:
        return [node.op, node.custom.domain, list(json.dumps(dict(node.attributes)).encode())]
    return [_attribute(key, setting) for key, setting in node.attributes.items()]


def _attribute(key: str, setting: Any) -> Any:
    if isinstance(setting, DType):
        return _type(setting)
    return getattr(_ENUMERATIONS[key], setting) if isinstance(setting, str) else setting


def _add_operator(
    block: Any, op: str, inputs: list[str], outputs: list[str], settings: list[Any]
) -> None:
    code = getattr(tosa.Op, op)
    attribute = tosa.TosaSerializerAttribute()
    attribute.setAttribute(code, *settings)
    block.addOperator(code, inputs, outputs, attribute)
