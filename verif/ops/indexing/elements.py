"""What gather_elements and scatter_elements share: an index for each element, along one axis."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.indexing import indices as index
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.faults import named
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, axis_faults, checked_axis
from verif.ops.kit.movement.faults import Move
from verif.ops.kit.movement.lean import refusal
from verif.ops.kit.shapes import random_shape

SAME_RANK = Rule("the indices must have the data's rank", ("onnx",), fault="rank_unchecked")
_INSIDE = Rule("the indices must be no longer than the data, except along the axis", ("onnx",))
_IN_RANGE = Rule(index.IN_RANGE.text, ("onnx",), demanded_by=("onnx",), fault="index_unchecked")


def indexed_length(call: Call) -> Shape:
    return (input_shape(call)[call.attributes.axis],)


def require_fitting_indices(call: Call) -> None:
    data, indices = input_shape(call), call.operands[-1].shape
    axis = checked_axis(call.attributes.axis, rank_of(call))
    SAME_RANK.require(len(indices) == len(data))
    _INSIDE.require(all(indices[at] <= data[at] for at in range(len(data)) if at != axis))
    index.IN_RANGE.require(data[axis] or 0 in indices)


def positions(case: Case, indices: Array) -> Array:
    """In the flattened data. A negative index counts from the end; a faulty one wraps round."""
    if not indices.size:
        return np.zeros(indices.shape, np.int64)
    coordinates = list(np.indices(indices.shape, sparse=True))
    coordinates[case.attributes.axis] = indices
    return np.asarray(np.ravel_multi_index(coordinates, input_shape(case), mode="wrap"))


def unrepeated(shape: Shape, axis: int, length: int, stream: Stream) -> Array:
    """Indices below `length` that differ along the axis. The first line has the last position."""
    lines = math.prod(shape) // max(shape[axis], 1)
    keys = stream.uniform(lines * length).reshape(lines, length)
    keys[:1, -1:] = -1
    picks = np.argsort(keys, axis=1, kind="stable")[:, : shape[axis]]
    if not picks.size:
        return np.zeros(shape, np.int64)
    return np.moveaxis(picks.reshape(*np.delete(shape, axis), shape[axis]), -1, axis).copy()


def random_shapes(stream: Stream) -> tuple[Shape, Shape, int]:
    """Of the data and the indices, and the axis."""
    shape = random_shape(stream)
    indices = tuple(stream.integer(1, length) for length in shape)
    return shape, indices, stream.integer(-len(shape), len(shape) - 1)


def element_refusals(call: Call) -> Iterator[Call]:
    """From a legal call of rank 2."""
    for pattern in ("above", "below"):
        yield refusal(_IN_RANGE, call.but(data=pattern))
    for axis in (2, -3):
        yield refusal(replace(AXIS_IN_RANGE, formats=("onnx",)), call.with_attributes(axis=axis))


def element_faults(move: Move) -> list[Fault]:
    return [
        *named(
            index.index_faults(move, indexed_length),
            "index_of_8_bits indices_from_1 last_position_lost i64_indices_read_as_i32"
            " negative_index_is_0",
        ),
        *named(axis_faults(move), "axis_ignored axis_always_last negative_axis_one_too_low"),
    ]
