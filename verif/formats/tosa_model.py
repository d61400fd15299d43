"""TOSA 1.0 flatbuffer.

A node's op is an Op name, and its attributes come in the specification's order. Enumerations are
given by name, and a DType becomes TOSA's. Integers are signless, so u8 is stored as INT8.
A custom node is a CUSTOM, with its attributes as a JSON object in `implementation_attrs`.
A subgraph becomes a region.

A VARIABLE's output stands for the variable, and its attribute `initial_value` may be left out. That
output is the first input of VARIABLE_READ and VARIABLE_WRITE. The flatbuffer has them as Arm's
tools do: a tensor that is marked as a variable, and an IDENTITY from or to it.
"""

import json
from dataclasses import replace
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
    for each in graph.graphs():
        if each is not graph:
            serializer.startRegion(each.name)
            serializer.addBasicBlock(each.name)
        _fill(serializer.currRegion.currBasicBlock, each)
    return bytes(serializer.serialize())


def _fill(block: Any, graph: Graph) -> None:
    for value in graph.inputs:
        _declare(block, value)
        block.addInput(value.name)
    for value in graph.constants:
        _declare(block, value)
        _add_operator(block, "CONST_SHAPE" if value.is_shape else "CONST", [], [value.name], [])
    for node in graph.nodes:
        _add_node(block, node)
    for value in graph.outputs:
        block.addOutput(value.name)


def _add_node(block: Any, node: Node) -> None:
    op = "CUSTOM" if node.custom else node.op
    if op == "VARIABLE":
        variable = replace(node.outputs[0], data=node.attributes.get("initial_value"))
        _declare(block, variable, variable=True, variable_name=variable.name)
        return
    for value in node.outputs:
        _declare(block, value)
    inputs = [value.name for value in node.inputs if value is not None]
    outputs = [value.name for value in node.outputs]
    if op == "VARIABLE_READ":
        _add_operator(block, "IDENTITY", inputs, outputs, [])
    elif op == "VARIABLE_WRITE":
        variable_name, source = inputs
        _add_operator(block, "IDENTITY", [source], [variable_name], [])
    else:
        _add_operator(block, op, inputs, outputs, _settings(node))


def _type(dtype: DType) -> Any:
    return getattr(tosa.DType, dtype.in_format("tosa"))


def _declare(block: Any, value: Value, **marks: Any) -> None:
    spec, data = value.spec, value.data
    if value.is_shape:
        block.addShape(value.name, spec.size, data)
        return
    if data is not None:
        data = signless(spec.dtype.to_native(data))
    block.addTensor(value.name, spec.shape, _type(spec.dtype), data, **marks)


def _settings(node: Node) -> list[Any]:
    if node.custom:
        return [node.op, node.custom.domain, list(json.dumps(dict(node.attributes)).encode())]
    return [_attribute(key, setting) for key, setting in node.attributes.items()]


def _attribute(key: str, setting: Any) -> Any:
    if isinstance(setting, Graph):
        return setting.name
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
