"""A user's model as its file states it, in the format's own words."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from verif.core.dtypes import Array, DType
from verif.core.errors import InputError
from verif.core.graph import Custom
from verif.core.origin import Origin
from verif.core.tensor import Quantization, Shape

MODEL_BYTES_LIMIT = 2**30
"""Of the file. Also of its constants together, once they are dense, unpacked and folded."""
ACTIVATION_BYTES_LIMIT = 2**32
"""Of the layers' run-time inputs together, which are all in memory until the suite is written."""
NODE_LIMIT = 50_000
AXIS_LIMIT = 64
"""NumPy's."""
MODEL_TENSOR_LIMIT = 4 * NODE_LIMIT
UNKNOWN = -1
"""Stands for a length."""


@dataclass(eq=False)
class ModelTensor:
    name: str
    dtype: DType | None = None
    shape: Shape | None = None
    """None if not even the rank is stated."""
    quantization: Quantization | None = None
    data: Array | None = None
    is_variable: bool = False
    obstacle: str | None = None
    """Why no case can have such a tensor."""

    @property
    def has_known_shape(self) -> bool:
        return self.shape is not None and UNKNOWN not in self.shape


@dataclass(eq=False)
class ModelNode:
    origin: Origin
    inputs: tuple[ModelTensor | None, ...]
    outputs: tuple[ModelTensor | None, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """As the format's serializer takes them."""
    at_default: Collection[str] = ()
    """Those attributes that ask for nothing, so that a reader need not know them."""
    intermediates: tuple[ModelTensor | None, ...] = ()
    """In TFLite, tensors that only carry the node's inner scales."""
    custom: Custom | None = None
    obstacle: str | None = None
    """Why no case can have such a node."""
    source: bytes = b""
    """In ONNX, the node as it is in the file."""

    @property
    def op(self) -> str:
        return self.origin.op


@dataclass(frozen=True)
class Model:
    """Constants, and nodes that only pass a tensor on, are no nodes here."""

    format: str
    inputs: Sequence[ModelTensor]
    outputs: Sequence[ModelTensor]
    nodes: Sequence[ModelNode]
    opset: int = 0
    """ONNX's."""
    stored_shapes: Mapping[ModelTensor, Shape] = field(default_factory=dict)
    """In TFLite, the lengths that a tensor has unless an input is resized."""


class Allowance:
    """Counts the bytes that a model's constants take, before they are allocated."""

    def __init__(self) -> None:
        self._left = MODEL_BYTES_LIMIT

    def spend(self, count: int) -> None:
        self._left -= count
        if self._left < 0:
            raise InputError(f"its constants are past the limit of {MODEL_BYTES_LIMIT:,} bytes")


def require_count(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"it has {count:,} {what}, past the limit of {limit:,}")
