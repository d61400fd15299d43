"""A tensor as a matrix of lines. A line holds the elements that differ only on the reduced axes."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal

import numpy as np

from verif.core.attributes import Attributes, filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.tensor import Shape
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.calls import input_shape, rank_of

Axes = tuple[int, ...]
Fold = Callable[[Case, Array], Array]
"""From the lines to one value for each, or to one value for each element."""


class AlongAxes(Attributes):
    def stated_axes(self, rank: int) -> Axes:
        """As the call gives them: in any order, and perhaps negative."""
        raise NotImplementedError


class Reducing(AlongAxes):
    """Of an operator that gives one value for each line."""

    keep_dims: bool = filled_in(False)
    """Reduced axes stay, with length 1."""
    fed: bool = False
    """The models take the axes as an input."""
    omit_defaults: bool = False
    """Each model leaves out the attributes that equal its format's default."""


class Reduce(Reducing):
    axes: Axes | None = None
    """In any order; negative counts from the end. Unstated means all, and empty means none."""
    opset: Literal[18] | None = None
    """The ONNX model has at least this opset, and so takes the axes as a tensor."""

    def stated_axes(self, rank: int) -> Axes:
        return tuple(range(rank)) if self.axes is None else self.axes

    def defaults(self, call: Call) -> dict[str, Any]:
        return {"axes": tuple(range(rank_of(call)))} | super().defaults(call)

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("axes",) if self.fed else ()


def stated_axes(call: Call[AlongAxes]) -> Axes:
    return call.attributes.stated_axes(rank_of(call))


def ascending(axes: Iterable[int], rank: int) -> Axes:
    """Each once, and counted from the front."""
    return tuple(sorted({axis % rank for axis in axes if rank}))


def axes_of(call: Call) -> Axes:
    return ascending(stated_axes(call), rank_of(call))


def reduced_shape(call: Call, keep_dims: bool) -> Shape:
    axes, lengths = axes_of(call), enumerate(input_shape(call))
    return tuple(1 if axis in axes else n for axis, n in lengths if keep_dims or axis not in axes)


def line_length(call: Call) -> int:
    return math.prod(input_shape(call)[axis] for axis in axes_of(call))


def line_count(call: Call) -> int:
    return math.prod(reduced_shape(call, False))


def matrix_shape(call: Call) -> tuple[int, int]:
    return line_count(call), line_length(call)


def to_lines(call: Call, values: Array) -> Array:
    return values.transpose(moved_last(axes_of(call), values.ndim)).reshape(matrix_shape(call))


def real_lines(call: Call, stored: Array) -> Array:
    return to_lines(call, load(call.operands[0], stored))


def from_lines(call: Call, lines: Array) -> Array:
    order, shape = moved_last(axes_of(call), rank_of(call)), input_shape(call)
    return lines.reshape([shape[axis] for axis in order]).transpose(np.argsort(order)).copy()


def moved_last(axes: Axes, rank: int) -> list[int]:
    return [*(axis for axis in range(rank) if axis not in axes), *axes]


def along_lines(fold: Fold) -> Callable[..., Array]:
    """The same function, from the input tensor to the output tensor."""

    def compute(case: Case, values: Array, *axes: Array) -> Array:
        results = fold(case, to_lines(case, values))
        if results.ndim == 2:
            return from_lines(case, results)
        return results.reshape(reduced_shape(case, case.attributes.keep_dims))

    return compute
