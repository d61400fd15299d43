"""Adding one format's nodes to a graph, with the defaults that most nodes share."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.shapes import broadcast, with_rank


@dataclass(frozen=True)
class Writer:
    graph: Graph
    case: Case
    format: str

    def __call__(
        self,
        op: str,
        /,
        *inputs: Value | None,
        result: TensorSpec | DType | Shape | None = None,
        **attributes: Any,
    ) -> Value:
        """Add a node. Its result is like its first input, broadcast, but for what `result` says.

        TensorFlow's `T` is the first input's type unless given. An attribute of None is left out.
        """
        given = [value.spec for value in inputs if value is not None]
        if not isinstance(result, TensorSpec):
            shape = result if isinstance(result, tuple) else broadcast(*(s.shape for s in given))
            like = TensorSpec(result, shape) if isinstance(result, DType) else given[0]
            result = replace(like, shape=shape)
        if self.format == "tf":
            attributes = {"T": given[0].dtype} | attributes
        settings = {key: setting for key, setting in attributes.items() if setting is not None}
        return self.graph.node(op, inputs, result, **settings)

    def require_opset(self, opset: int) -> None:
        self.graph.opset = max(self.graph.opset, opset)

    def integers(self, values: ArrayLike) -> Value:
        """Axes, lengths or amounts, as the format takes them: for TOSA, a shape operand."""
        if self.format == "tosa":
            return self.graph.shape(np.ravel(values).tolist())
        return self.graph.constant(values, DType.I64 if self.format == "onnx" else DType.I32)

    def number(self, number: float, like: Value) -> Value:
        """A constant to combine with `like`; on its stored scale, if that is quantized."""
        spec = like.spec
        shape = with_rank((), len(spec.shape) if self.format == "tosa" else 0)
        stored = spec.dtype.from_real(number).reshape(shape)
        return self.graph.constant(stored, spec.dtype, spec.quantization)

    def reshaped(self, value: Value, shape: Shape) -> Value:
        """No node is added if the value has that shape."""
        if value.spec.shape == shape:
            return value
        op = "Reshape" if self.format in ("tf", "onnx") else "RESHAPE"
        return self(op, value, self.integers(shape), result=shape)

    def transposed(self, value: Value, order: tuple[int, ...]) -> Value:
        shape = tuple(value.spec.shape[axis] for axis in order)
        if self.format == "onnx":
            return self("Transpose", value, result=shape, perm=order)
        if self.format == "tosa":
            return self("TRANSPOSE", value, result=shape, perms=list(order))
        op = "Transpose" if self.format == "tf" else "TRANSPOSE"
        return self(op, value, self.integers(order), result=shape)

    def of_equal_rank(self, *values: Value) -> list[Value]:
        """TOSA broadcasts lengths but not ranks."""
        rank = max(len(value.spec.shape) for value in values)
        return [self.reshaped(value, with_rank(value.spec.shape, rank)) for value in values]
