"""Arithmetic on short vectors of axis lengths, for models that learn them only at run time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.nodes.writer import Writer

_BINARY = {
    "subtract": {"tf": "Sub", "tflite": "SUB", "onnx": "Sub"},
    "minimum": {"tf": "Minimum", "tflite": "MINIMUM", "onnx": "Min"},
    # ONNX truncates, which is the same for lengths.
    "divide": {"tf": "FloorDiv", "tflite": "FLOOR_DIV", "onnx": "Div"},
}


@dataclass(frozen=True)
class Lengths:
    """Adds nodes to a tf, tflite or onnx graph. TOSA 1.0 has no such arithmetic."""

    write: Writer

    @property
    def format(self) -> str:
        return self.write.format

    @property
    def dtype(self) -> DType:
        return DType.I64 if self.format == "onnx" else DType.I32

    def converted(self, value: Value) -> Value:
        """An integer tensor, in the type that the format uses for lengths."""
        source, shape = value.spec.dtype, value.spec.shape
        if source is self.dtype:
            return value
        if self.format == "tf":
            return self._node("Cast", [value], shape, T=None, SrcT=source, DstT=self.dtype)
        if self.format == "tflite":
            return self._node("CAST", [value], shape)
        return self._node("Cast", [value], shape, to=self.dtype)

    def shape_of(self, value: Value) -> Value:
        shape = (len(value.spec.shape),)
        if self.format == "tf":
            return self._node("Shape", [value], shape, out_type=self.dtype)
        if self.format == "tflite":
            return self._node("SHAPE", [value], shape, options="ShapeOptions", outType=self.dtype)
        return self._node("Shape", [value], shape)

    def pick(self, vector: Value, positions: Sequence[int]) -> Value:
        inputs, shape = [vector, self.write.integers(positions)], (len(positions),)
        if self.format == "tf":
            types = dict.fromkeys(("Tparams", "Tindices", "Taxis"), self.dtype)
            return self._node("GatherV2", [*inputs, self.write.integers(0)], shape, T=None, **types)
        if self.format == "tflite":
            return self._node("GATHER", inputs, shape, options="GatherOptions")
        return self._node("Gather", inputs, shape)

    def join(self, *vectors: Value) -> Value:
        shape = (sum(vector.spec.size for vector in vectors),)
        if self.format == "tf":
            inputs = [*vectors, self.write.integers(0)]
            return self._node("ConcatV2", inputs, shape, N=len(vectors), Tidx=self.dtype)
        if self.format == "tflite":
            return self._node("CONCATENATION", vectors, shape, options="ConcatenationOptions")
        return self._node("Concat", vectors, shape, axis=0)

    def paddings(self, before: Value, after: Value) -> Value:
        """The amounts to pad on both sides of each axis, as the format lays them out."""
        inputs, shape = [before, after], (before.spec.size, 2)
        if self.format == "tf":
            return self._node("Pack", inputs, shape, N=2, axis=1)
        if self.format == "tflite":
            return self._node("PACK", inputs, shape, options="PackOptions", valuesCount=2, axis=1)
        return self.join(before, after)

    def subtract(self, left: Value, right: Value) -> Value:
        options = {"options": "SubOptions"} if self.format == "tflite" else {}
        return self._binary("subtract", left, right, **options)

    def minimum(self, left: Value, right: Value) -> Value:
        return self._binary("minimum", left, right)

    def halve(self, vector: Value) -> Value:
        """Rounds down."""
        return self._binary("divide", vector, self.write.integers(2))

    def _binary(self, name: str, left: Value, right: Value, **attributes: Any) -> Value:
        return self._node(_BINARY[name][self.format], [left, right], left.spec.shape, **attributes)

    def _node(self, op: str, inputs: Sequence[Value], shape: Shape, /, **attributes: Any) -> Value:
        return self.write(op, *inputs, result=TensorSpec(self.dtype, shape), **attributes)


def parameter(write: Writer, name: str) -> Value:
    """An integer attribute as a node's operand: the input that carries it, or else a constant."""
    if name not in write.run_time:
        return write.integers(getattr(write.attributes, name))
    value = write.run_time[name]
    return value if write.format == "tf" else Lengths(write).converted(value)
