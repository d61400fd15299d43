"""TOSA 1.0 flatbuffer.

A node's op is an Op name, and its attributes come in the specification's order. Enumerations are
given by name, and a DType becomes TOSA's. Integers are signless, so u8 is stored as INT8.
"""

from typing import Any

import ml_dtypes
from tosa_tools import tosa_serializer as tosa

from verif.core.dtypes import DType
from verif.core.graph import Graph, Value

_TYPES = {
    DType.F32: tosa.DType.FP32,
    DType.F16: tosa.DType.FP16,
    DType.BF16: tosa.DType.BF16,
    DType.I8: tosa.DType.INT8,
    DType.U8: tosa.DType.INT8,
    DType.I16: tosa.DType.INT16,
    DType.I32: tosa.DType.INT32,
    DType.I48: tosa.DType.INT48,
    DType.BOOL: tosa.DType.BOOL,
}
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
            node.op,
            [value.name for value in node.inputs if value is not None],
            [value.name for value in node.outputs],
            [_attribute(key, setting) for key, setting in node.attributes.items()],
        )
    for value in graph.outputs:
        block.addOutput(value.name)
    return bytes(serializer.serialize())


def type_name(dtype: DType) -> str:
    return str(_TYPES[dtype.plain].name)


def _declare(block: Any, value: Value) -> None:
    spec, data = value.spec, value.data
    if value.is_shape:
        block.addShape(value.name, spec.size, data)
        return
    if data is not None and spec.dtype is DType.BF16:
        data = data.view(ml_dtypes.bfloat16)
    elif data is not None and spec.dtype.plain is DType.U8:
        data = data.view("i1")
    block.addTensor(value.name, spec.shape, _TYPES[spec.dtype.plain], data)


def _attribute(key: str, setting: Any) -> Any:
    if isinstance(setting, DType):
        return _TYPES[setting.plain]
    return getattr(_ENUMERATIONS[key], setting) if isinstance(setting, str) else setting


def _add_operator(
    block: Any, op: str, inputs: list[str], outputs: list[str], settings: list[Any]
) -> None:
    code = getattr(tosa.Op, op)
    attribute = tosa.TosaSerializerAttribute()
    attribute.setAttribute(code, *settings)
    block.addOperator(code, inputs, outputs, attribute)
