"""The bodies that a branch or a loop can have, and the exact sums that they take."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar, get_args

import numpy as np

from verif.core.dtypes import Array
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec

T = TypeVar("T")
Body = Literal["keep", "rotate", "add", "fibonacci"]
BODIES: tuple[Body, ...] = get_args(Body)
DEEPEST = 8
"""How far subgraphs may nest."""


def adds(*bodies: Body | None) -> bool:
    return "add" in bodies or "fibonacci" in bodies


class Arithmetic(ABC, Generic[T]):
    """A body runs on arrays for the reference, on shapes for inference, and on a graph's values."""

    @abstractmethod
    def add(self, left: T, right: T) -> T: ...

    def applied(self, body: Body, values: Sequence[T]) -> list[T]:
        first, *others = values
        match body:
            case "keep":
                return [first, *others]
            case "rotate":
                return [*others, first]
            case "add":
                return [self.add(first, values[-1]), *others]
            case "fibonacci":
                return [*others, self.add(first, values[-1])]


class OnShapes(Arithmetic[Shape]):
    def add(self, left: Shape, right: Shape) -> Shape:
        require(left == right, "a body that adds needs a first and a last value of one shape")
        return left


@dataclass(frozen=True)
class Sums(Arithmetic[Array]):
    """Of stored values that share a type and a quantization."""

    spec: TensorSpec

    def add(self, left: Array, right: Array) -> Array:
        dtype = self.spec.dtype
        if dtype.is_float:
            return np.asarray(dtype.from_real(dtype.to_real(left) + dtype.to_real(right)))
        total = np.add(left, right, dtype=np.int64) - self.spec.stored_zero
        return np.asarray(total).astype(dtype.storage)


class CheckedSums(Sums):
    """Rejects a sum in which two correct devices could differ."""

    def add(self, left: Array, right: Array) -> Array:
        dtype = self.spec.dtype
        with np.errstate(all="ignore"):
            total = super().add(left, right)
        if not dtype.is_float:
            # A sum that wraps moves against the sign of what is added.
            step = right.astype(np.int64) - self.spec.stored_zero
            is_in_range = np.where(step < 0, total < left, total >= left)
            require(is_in_range.all(), "no sum may overflow")
            return total
        a, b, c = map(dtype.to_real, (left, right, total))
        sizes = np.abs([a, b, c])
        is_normal = np.isfinite(sizes) & ((sizes == 0) | (sizes >= dtype.smallest_normal))
        require(is_normal.all(), "sums and their terms must be finite, and not subnormal")
        require(((c - a == b) & (c - b == a)).all(), "every sum must be exact in the call's type")
        return total


class InPlace(Sums):
    """The fault of storing each result over its input, before the later results are read."""

    def applied(self, body: Body, values: Sequence[Array]) -> list[Array]:
        results = super().applied(body, values)
        if body == "rotate":
            results[-1] = results[0]
        return results
