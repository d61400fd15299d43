"""A tensor as a matrix, in which each line holds the elements that share their statistics."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from verif.core.dtypes import Array
from verif.core.tensor import Shape
from verif.ops.kit.arithmetic.exact_sums import exact_sums


@dataclass(frozen=True)
class Lines:
    shape: Shape
    """The tensor's, or a view of it in which an axis is split."""
    axes: tuple[int, ...]
    """Those of `shape` along which a line runs, in rising order."""

    @property
    def length(self) -> int:
        return math.prod(self.shape[axis] for axis in self.axes)

    @property
    def count(self) -> int:
        return math.prod(self.shape[axis] for axis in self._other_axes)

    def of(self, tensor: Array) -> Array:
        moved = tensor.reshape(self.shape).transpose(*self._other_axes, *self.axes)
        return moved.reshape(self.count, self.length)

    def restored(self, matrix: Array, shape: Shape) -> Array:
        """The inverse of `of`, for a tensor of that shape."""
        order = (*self._other_axes, *self.axes)
        moved = matrix.reshape([self.shape[axis] for axis in order])
        return np.ascontiguousarray(moved.transpose(np.argsort(order))).reshape(shape)

    @property
    def _other_axes(self) -> list[int]:
        return [axis for axis in range(len(self.shape)) if axis not in self.axes]


def along(shape: Shape, axes: Iterable[int]) -> Lines:
    """Negative axes count from the end."""
    return Lines(shape, tuple(sorted({axis % len(shape) for axis in axes})))


def sums(matrix: Array) -> Array:
    """Of each line, as a column."""
    return exact_sums(lambda part: part.sum(1, keepdims=True), matrix.shape[1], matrix)


def means(matrix: Array) -> Array:
    return np.asarray(sums(matrix) / max(matrix.shape[1], 1))
