"""Segment reductions: slices of the data that have the same id are combined into one."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec

IDS_MATCH_DATA = Rule(
    "the shape of segment_ids is the start of the data's shape", ("tf", "tflite"), demanded_by=()
)
ID_IN_RANGE = Rule(
    "every id is less than num_segments", ("tf", "tflite"), demanded_by=(), fault="id_unchecked"
)
IDS_SORTED = Rule("the ids are sorted", ("tf", "tflite"), demanded_by=(), fault="order_unchecked")


class Segments(Attributes):
    num_segments: int
    """The length of the output's first axis, and so one more than the last of the sorted ids."""


class UnsortedSegments(Segments):
    num_segments: int
    """The length of the output's first axis."""
    fed: bool = False
    """The models take num_segments as an input."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("num_segments",) if self.fed else ()


def is_sorted(call: Call) -> bool:
    return not isinstance(call.attributes, UnsortedSegments)


def slice_shape(call: Call) -> Shape:
    data, ids = call.tensors
    return data.shape[len(ids.shape) :]


def infer(call: Call[Segments]) -> list[TensorSpec]:
    (data, ids), count = call.tensors, call.attributes.num_segments
    rank = len(ids.shape)
    require(rank == 1 or not is_sorted(call), "segment_ids must have one axis")
    require(rank >= 1, "segment_ids must have at least one axis")
    IDS_MATCH_DATA.require(data.shape[:rank] == ids.shape)
    require(count >= 0, "num_segments must not be negative")
    if is_sorted(call):
        require(bool(count) == bool(ids.size), "num_segments must be 0 exactly if there are no ids")
    is_open = not ids.constant if is_sorted(call) else bool(call.parameters)
    unknown = [0] * is_open + [axis - rank + 1 for axis in data.dynamic if axis >= rank]
    return [call.output((count, *slice_shape(call)), unknown)]


def check_ids(case: Case[Segments], operands: Arrays) -> None:
    ids, count = operands[1].ravel(), case.attributes.num_segments
    if not is_sorted(case):
        ID_IN_RANGE.require((ids < count).all())
    elif ids.size:
        IDS_SORTED.require((ids[1:] >= ids[:-1]).all())
        require(ids[0] >= 0, "sorted ids must not be negative")
        require(ids[-1] == count - 1, "num_segments must be one more than the last id")


def as_rows(case: Case, data: Array) -> Array:
    """One for each id."""
    return data.reshape(case.tensors[1].size, math.prod(slice_shape(case)))


def combined(combine: np.ufunc, start: float, case: Case, data: Array, ids: Array) -> Array:
    """In the order of the ids. A slice with a negative id is dropped."""
    rows, ids = as_rows(case, data), ids.ravel()
    results = np.full((case.attributes.num_segments, rows.shape[1]), start, data.dtype)
    with np.errstate(all="ignore"):
        combine.at(results, ids[ids >= 0], rows[ids >= 0])
    # Which zero a maximum gives depends on the processor, and adding 0 makes it +0.
    return np.asarray(results + 0).reshape(case.outputs[0].shape)


def summed(case: Case, data: Array, ids: Array) -> Array:
    return combined(np.add, 0, case, data, ids)


def counted(case: Case, marks: Array, ids: Array) -> Array:
    return summed(case, marks.astype(np.int64), ids)


@dataclass(frozen=True)
class Combination:
    combine: np.ufunc
    of_nothing: Callable[[DType], float]
    """The result of a segment that no id names."""

    def __call__(self, case: Case, data: Array, ids: Array, *count: Array) -> Array:
        start = self.of_nothing(case.dtype)
        if case.dtype.is_float and self.combine in (np.maximum, np.minimum):
            found = combined(self.combine, math.copysign(np.inf, start), case, data, ids)
            return np.where(counted(case, np.ones(data.shape), ids), found, start)
        return combined(self.combine, start, case, data, ids)
