"""The nodes that declare, read and write variables in each format."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic

from verif.core.graph import RESOURCE, Value
from verif.core.tensor import TensorSpec
from verif.ops.control.bodies import T
from verif.ops.control.nodes import conditional
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, I32


class Store(ABC, Generic[T]):
    """A call's variables, by their numbers."""

    @abstractmethod
    def read(self, number: int) -> T: ...

    @abstractmethod
    def assign(self, number: int, value: T) -> None: ...


class GraphStore(Store[Value]):
    def __init__(self, write: Writer, initials: Sequence[Value | None]) -> None:
        """None stands for a variable without an initial value."""
        self.write, self.initials, self.spec = write, list(initials), write.case.outputs[0]
        # Names must differ from those of any other call in the graph.
        call = f"{write.graph.prefix}state_{len(write.graph.nodes)}"
        self.handles = self.declare([f"{call}_{number}" for number in range(len(initials))])

    @abstractmethod
    def declare(self, names: Sequence[str]) -> list[Value]: ...


class TosaStore(GraphStore):
    def declare(self, names: Sequence[str]) -> list[Value]:
        return [
            self.write("VARIABLE", result=self.spec, initial_value=initial and initial.data)
            for initial in self.initials
        ]

    def read(self, number: int) -> Value:
        return self.write("VARIABLE_READ", self.handles[number])

    def assign(self, number: int, value: Value) -> None:
        self.write.several("VARIABLE_WRITE", self.handles[number], value, results=[])


class TfliteStore(GraphStore):
    def declare(self, names: Sequence[str]) -> list[Value]:
        def handle(write: Writer, name: str) -> Value:
            return _handle(
                write, "VAR_HANDLE", options="VarHandleOptions", container="", sharedName=name
            )

        def initializer(inner: Writer) -> list[Value]:
            for name, initial in zip(names, self.initials, strict=True):
                assert initial
                inputs = handle(inner, name), _embedded(inner, initial)
                inner.several("ASSIGN_VARIABLE", *inputs, results=[])
            return []

        if all(self.initials):
            graph = self.write.subgraph([], initializer)
            self.write.several(
                "CALL_ONCE", results=[], options="CallOnceOptions", initSubgraphIndex=graph
            )
        return [handle(self.write, name) for name in names]

    def read(self, number: int) -> Value:
        return self.write("READ_VARIABLE", self.handles[number], result=self.spec)

    def assign(self, number: int, value: Value) -> None:
        self.write.several("ASSIGN_VARIABLE", self.handles[number], value, results=[])


class TensorFlowStore(GraphStore):
    """No run initializes a variable, so a read takes the initial value until one is assigned."""

    def declare(self, names: Sequence[str]) -> list[Value]:
        settings = {"dtype": self.spec.dtype, "shape": self.spec}
        return [_handle(self.write, "VarHandleOp", shared_name=name, **settings) for name in names]

    def read(self, number: int) -> Value:
        write, handle, initial = self.write, self.handles[number], self.initials[number]

        def stored(inner: Writer, own: Value) -> list[Value]:
            settings = {"T": None, "dtype": self.spec.dtype, "output_arg": "value"}
            return [inner("ReadVariableOp", own, result=self.spec, **settings)]

        if initial is None:
            return stored(write, handle)[0]
        is_assigned = write("VarIsInitializedOp", handle, result=BOOL, T=None)
        blocks = stored, lambda inner, own: [_embedded(inner, initial)]
        return conditional(write, is_assigned, [handle], *blocks, [self.spec], stateless=False)[0]

    def assign(self, number: int, value: Value) -> None:
        inputs = self.handles[number], value
        self.write.several("AssignVariableOp", *inputs, results=[], T=None, dtype=self.spec.dtype)
        self.initials[number] = None


def _handle(write: Writer, op: str, **attributes: object) -> Value:
    handle = write.graph.node(op, [], TensorSpec(I32, ()), **attributes)
    handle.native_type = RESOURCE
    return handle


def _embedded(inner: Writer, constant: Value) -> Value:
    """A subgraph's own copy."""
    assert constant.data is not None
    return inner.graph.constant(constant.data, constant.spec.dtype, constant.spec.quantization)
