"""Grouping equal elements or slices."""

from typing import Literal, NamedTuple

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.dtypes import Array, DType


class Unique(Attributes):
    axis: int | None = None
    """Whole slices along it are compared. Without it, the elements of the flattened input are."""
    sorted: bool = True
    """Whether the results ascend. If not, they are in the order in which they first occur."""
    outputs: Literal["all", "values", "inverse", "counts", "first", "first_inverse"] = "all"
    """`inverse` gives the values too, and `counts` both of those. `all` adds the first indices.

    `first` and `first_inverse` are the first two and three outputs of `all`.
    """
    index_type: Literal["i64", "i32"] = "i64"
    """Of every output but the values."""


class Groups(NamedTuple):
    """Of equal slices."""

    first: Array
    """For each group, the position of its first slice."""
    inverse: Array
    """For each slice, its group."""
    counts: Array


INDEX_OUTPUTS = {
    "all": ("first", "inverse", "counts"),
    "values": (),
    "first": ("first",),
    "first_inverse": ("first", "inverse"),
    "inverse": ("inverse",),
    "counts": ("inverse", "counts"),
}


def keys_of(call: Call[Unique], data: Array) -> Array:
    """A row of numbers for each slice. Adding zero makes the two zeros one."""
    return rows_of(call, call.dtype.to_real(data) + 0.0 if call.dtype.is_float else data)


def rows_of(call: Call[Unique], data: Array) -> Array:
    if (axis := call.attributes.axis) is None:
        return data.reshape(-1, 1)
    slices = np.moveaxis(data, axis, 0)
    return slices.reshape(len(slices), slices[:1].size)


def grouped(keys: Array, is_sorted: bool) -> Groups:
    order = np.lexsort(keys.T[::-1]) if keys.size else np.arange(len(keys))
    is_new = np.ones(len(keys), bool)
    is_new[1:] = (keys[order[1:]] != keys[order[:-1]]).any(1)
    first = order[is_new]  # The sort is stable.
    inverse = np.empty(len(keys), np.int64)
    inverse[order] = np.cumsum(is_new) - 1
    if not is_sorted:
        first, inverse = np.sort(first), np.argsort(np.argsort(first))[inverse]
    return Groups(first, inverse, np.bincount(inverse))


def groups_of(call: Call[Unique], data: Array) -> Groups:
    return grouped(keys_of(call, data), call.attributes.sorted)


def outputs_of(call: Call[Unique], data: Array, groups: Groups) -> list[Array]:
    own = call.attributes
    indices = (getattr(groups, name) for name in INDEX_OUTPUTS[own.outputs])
    values = data.take(groups.first, own.axis)
    return [values, *(each.astype(DType(own.index_type).storage) for each in indices)]
