"""A tensor as a matrix of lines. A line holds the elements that differ only on the reduced axes."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.tensor import Shape
from verif.ops.kit.calls import rank_of

Fold = Callable[[Case, Array], Array]
"""From the lines to one value for each, or to one value for each element."""


def stated_axes(attributes: Mapping[str, Any], rank: int) -> tuple[int, ...]:
    """As the case gives them: in any order, and perhaps negative."""
    if "axes" in attributes:
        return tuple(attributes["axes"])
    if "axis" not in attributes:
        return tuple(range(rank))
    if is_flattening(attributes):
        return tuple(range(attributes["axis"] % rank, rank))
    return (attributes["axis"],)


def is_flattening(attributes: Mapping[str, Any]) -> bool:
    """Before opset 13, ONNX normalizes over the axis and all later ones."""
    return bool(attributes.get("opset", 13) < 13)


def reduced_axes(attributes: Mapping[str, Any], rank: int) -> tuple[int, ...]:
    return tuple(sorted({axis % rank for axis in stated_axes(attributes, rank) if rank}))


def output_shape(attributes: Mapping[str, Any], shape: Shape) -> Shape:
    if "keep_dims" not in attributes:
        return shape
    axes = reduced_axes(attributes, len(shape))
    if attributes["keep_dims"]:
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))
    return tuple(length for axis, length in enumerate(shape) if axis not in axes)


def axes_of(case: Case) -> tuple[int, ...]:
    return reduced_axes(case.attributes, rank_of(case))


def line_length(case: Case) -> int:
    return math.prod(case.operands[0].shape[axis] for axis in axes_of(case))


def line_count(case: Case) -> int:
    axes = axes_of(case)
    return math.prod(n for axis, n in enumerate(case.operands[0].shape) if axis not in axes)


def to_lines(case: Case, values: Array) -> Array:
    return values.transpose(_order(case)).reshape(line_count(case), line_length(case))


def from_lines(case: Case, lines: Array) -> Array:
    order, shape = _order(case), case.operands[0].shape
    return lines.reshape([shape[axis] for axis in order]).transpose(np.argsort(order)).copy()


def along_lines(fold: Fold) -> Callable[..., Array]:
    """The same function, from the input tensor to the output tensor."""

    def compute(case: Case, values: Array, *axes: Array) -> Array:
        results = fold(case, to_lines(case, values))
        if results.ndim == 2:
            return from_lines(case, results)
        return results.reshape(output_shape(case.attributes, values.shape))

    return compute


def _order(case: Case) -> list[int]:
    axes = axes_of(case)
    return [*(axis for axis in range(rank_of(case)) if axis not in axes), *axes]
