"""Adding one format's nodes to a graph, with the defaults that most nodes share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from verif.core.call import A
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.shapes import broadcast, with_rank


@dataclass(frozen=True)
class Writer(Generic[A]):
    """For one call. It knows that call's specs and attributes, and nothing else in the graph."""

    graph: Graph
    case: Case[A]
    format: str
    run_time: Mapping[str, Value]
    """The inputs that carry attributes, by their names."""

    @property
    def attributes(self) -> A:
        return self.case.attributes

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
        return self.several(op, *inputs, results=[result], **attributes)[0]

    def several(
        self, op: str, /, *inputs: Value | None, results: Sequence[TensorSpec], **attributes: Any
    ) -> list[Value]:
        """Add a node with any number of outputs."""
        if self.format == "tf":
            attributes = {"T": next(filter(None, inputs)).spec.dtype} | attributes
        settings = {key: setting for key, setting in attributes.items() if setting is not None}
        return self.graph.multi_node(op, inputs, results, **settings)

    def subgraph(self, inputs: Sequence[Value], recipe: Callable[..., Sequence[Value]]) -> Graph:
        """For a node's attribute. `recipe` gets a writer, and values like `inputs`."""
        inner = self.graph.subgraph(inputs)
        inner.outputs = list(recipe(replace(self, graph=inner), *inner.inputs))
        self.require_opset(inner.opset)
        return inner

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

    def product(self, left: Value, right: Value) -> Value:
        """In TensorFlow, ONNX or TOSA. TOSA needs operands of one rank."""
        if self.format != "tosa":
            return self("Mul", left, right)
        shape = broadcast(left.spec.shape, right.spec.shape)
        return self("MUL", left, right, self.graph.constant([0], DType.I8), result=shape)

    def reshaped(self, value: Value, shape: Shape) -> Value:
        """No node is added if the value has that shape."""
        return value if value.spec.shape == shape else self.reshape(value, shape)

    def reshape(self, value: Value, shape: Shape, inferred: int | None = None) -> Value:
        """Always a node. It leaves the length of the axis `inferred` to run time."""
        op = "Reshape" if self.format in ("tf", "onnx") else "RESHAPE"
        stated = [-1 if axis == inferred else length for axis, length in enumerate(shape)]
        result = replace(value.spec, shape=shape)
        if inferred is not None:
            result = replace(result, dynamic=(inferred,))
        if self.format == "onnx" and 0 in shape:  # By default a 0 copies the input's length.
            self.require_opset(14)
            return self(op, value, self.integers(stated), result=result, allowzero=1)
        return self(op, value, self.integers(stated), result=result)

    def transposed(self, value: Value, order: tuple[int, ...]) -> Value:
        shape = tuple(value.spec.shape[axis] for axis in order)
        if self.format == "onnx":
            return self("Transpose", value, result=shape, perm=order)
        if self.format == "tosa":
            return self("TRANSPOSE", value, result=shape, perms=list(order))
        if self.format == "tf":
            return self("Transpose", value, self.integers(order), result=shape)
        version = transpose_version(value.spec)
        return self("TRANSPOSE", value, self.integers(order), result=shape, version=version)

    def of_equal_rank(self, *values: Value) -> list[Value]:
        """TOSA broadcasts lengths but not ranks."""
        rank = max(len(value.spec.shape) for value in values)
        return [self.reshaped(value, with_rank(value.spec.shape, rank)) for value in values]


def transpose_version(spec: TensorSpec) -> int:
    """What TFLiteConverter stamps on TRANSPOSE."""
    by_type = {DType.I8: 2, DType.BOOL: 3, DType.I16: 5, DType.F16: 9}.get(spec.dtype.plain, 1)
    return max(by_type, {5: 4, 6: 6, 7: 8, 8: 8}.get(len(spec.shape), 1))
