"""What a form writes on: a list of one format's native nodes, ready to be serialized."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from verif.core.case import Case, input_name, output_name
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import Quantization, TensorSpec

RESOURCE = "RESOURCE"
"""The `native_type` of a variable's handle, in TensorFlow and TFLite."""


@dataclass(eq=False)
class Value:
    """A tensor in a graph. `data` is set for a constant."""

    name: str
    spec: TensorSpec
    data: Array | None = None
    is_shape: bool = False
    """Whether this is a TOSA shape operand instead of a tensor."""
    native_type: str | None = None
    """For a value within a model, a type of the format's that no case has: a complex number."""


@dataclass(frozen=True)
class Custom:
    """Marks a node of an operator that its format does not define."""

    domain: str
    version: int = 1


@dataclass(frozen=True)
class Node:
    op: str
    inputs: tuple[Value | None, ...]
    outputs: tuple[Value, ...]
    attributes: Mapping[str, Any]
    custom: Custom | None = None


class Graph:
    """Operator and attribute names are the format's own; each serializer documents its rules.

    An attribute may be a `subgraph`. Only in ONNX may that use the values of the graphs around it.
    """

    def __init__(self, case: Case | None = None, operands: Arrays = ()) -> None:
        self.name = "main"
        self.prefix = ""
        """Begins the names within a subgraph, so that none occurs twice in a model."""
        self._subgraph_numbers = count()
        self.opset = 13
        """The ONNX operator set; other formats ignore it."""
        self.inputs: list[Value] = []
        self.constants: list[Value] = []
        self.variables: list[Value] = []
        self.nodes: list[Node] = []
        self.outputs: list[Value] = []
        self.operands = [
            self._embed(spec, values) if spec.constant else self._feed(spec)
            for spec, values in zip(case.operands if case else (), operands, strict=True)
        ]

    def subgraph(self, inputs: Sequence[Value]) -> "Graph":
        """An empty graph with inputs like these. Set its `outputs`, which may be any values."""
        inner = Graph()
        inner.name = f"graph_{next(self._subgraph_numbers)}"
        inner.prefix, inner._subgraph_numbers = f"{inner.name}_", self._subgraph_numbers
        for value in inputs:
            inner._feed(replace(value.spec, constant=False)).native_type = value.native_type
        return inner

    def graphs(self) -> Iterator["Graph"]:
        """Itself, and then its subgraphs at any depth, each once."""
        yield self
        settings = (setting for node in self.nodes for setting in node.attributes.values())
        for inner in dict.fromkeys(each for each in settings if isinstance(each, Graph)):
            yield from inner.graphs()

    def all_nodes(self) -> list[Node]:
        """With those of its subgraphs."""
        return [node for graph in self.graphs() for node in graph.nodes]

    def constant(
        self, values: ArrayLike, dtype: DType, quantization: Quantization | None = None
    ) -> Value:
        """Embed values that are already in the type's stored form."""
        data = np.asarray(values, dtype.storage)
        return self._embed(TensorSpec(dtype, data.shape, quantization), data)

    def variable(self, spec: TensorSpec) -> Value:
        """A tensor that lasts from one invocation to the next. In TFLite it starts at zero."""
        self.variables.append(Value(f"{self.prefix}variable_{len(self.variables)}", spec))
        return self.variables[-1]

    def shape(self, lengths: Sequence[int]) -> Value:
        """Embed a TOSA shape operand."""
        value = self.constant(lengths, DType.I64)
        value.is_shape = True
        return value

    def node(
        self, op: str, inputs: Sequence[Value | None], result: TensorSpec, /, **attributes: Any
    ) -> Value:
        """Add a node with one output. `None` is an omitted optional input."""
        return self.multi_node(op, inputs, [result], **attributes)[0]

    def multi_node(
        self,
        op: str,
        inputs: Sequence[Value | None],
        results: Sequence[TensorSpec],
        custom: Custom | None = None,
        /,
        **attributes: Any,
    ) -> list[Value]:
        outputs = [
            Value(f"{self.prefix}value_{len(self.nodes)}_{index}", replace(spec, constant=False))
            for index, spec in enumerate(results)
        ]
        self.nodes.append(Node(op, tuple(inputs), tuple(outputs), attributes, custom))
        return outputs

    def finish(self, outputs: Sequence[Value]) -> None:
        """Name the graph's outputs, none of which is an input, and drop unused constants."""
        self.outputs = list(outputs)
        used = {value for node in self.all_nodes() for value in node.inputs} | set(outputs)
        self.constants = [value for value in self.constants if value in used]
        for index, value in enumerate(outputs):
            value.name = output_name(index)

    def _feed(self, spec: TensorSpec) -> Value:
        self.inputs.append(Value(self.prefix + input_name(len(self.inputs)), spec))
        return self.inputs[-1]

    def _embed(self, spec: TensorSpec, data: Array) -> Value:
        self.constants.append(Value(f"{self.prefix}constant_{len(self.constants)}", spec, data))
        return self.constants[-1]
