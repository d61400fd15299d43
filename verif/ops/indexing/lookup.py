"""What gather and gather_nd share: in each batch, the slices that some indices name."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.indexing import indices as index
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.axes import checked_axis
from verif.ops.kit.movement.family import Tables, movement
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.nodes.forms import Form, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import counted_forward

SAME_BATCHES = Rule(
    "the data and the indices differ along a batch axis",
    ("tf", "tflite"),
    fault="batch_lengths_unchecked",
)
TUPLE_FITS = Rule(
    "a tuple has more indices than the data has axes",
    OUTSIDE_TOSA,
    demanded_by=("onnx",),
    fault="tuple_length_unchecked",
)


class Gather(Attributes):
    axis: int = 0
    batch_dims: int = 0
    """How many first axes both operands share. If negative, the indices' rank is added."""


class GatherNd(Attributes):
    batch_dims: int = 0
    """How many first axes the data and the indices share. Only ONNX and TOSA can have any."""


class Axes(NamedTuple):
    """The data is batch, outer, indexed, inner. The output has `picks` in place of `indexed`."""

    batch: Shape
    outer: Shape
    indexed: Shape
    inner: Shape
    picks: Shape

    @property
    def sizes(self) -> list[int]:
        return [math.prod(shape) for shape in self]

    @property
    def output(self) -> Shape:
        return (*self.batch, *self.outer, *self.picks, *self.inner)


def batch_dims_of(call: Call[Gather | GatherNd]) -> int:
    return counted_forward(call.attributes.batch_dims, len(call.operands[1].shape))


def axes_of(call: Call[Gather | GatherNd]) -> Axes:
    (data, indices), batch = (spec.shape for spec in call.operands), batch_dims_of(call)
    if isinstance(call.attributes, Gather):
        at = call.attributes.axis % len(data)
        return Axes(data[:batch], data[batch:at], (data[at],), data[at + 1 :], indices[batch:])
    depth = indices[-1]
    indexed = (*data[batch:], *[1] * depth)[:depth]  # Only a refusal's tuples outrun the rank.
    return Axes(data[:batch], (), indexed, data[batch + depth :], indices[batch:-1])


def indexed_lengths(case: Case) -> Shape:
    return axes_of(case).indexed


def _shapes(call: Call[Gather | GatherNd]) -> list[Shape]:
    own, indices, batch = call.attributes, call.operands[1].shape, batch_dims_of(call)
    if isinstance(own, Gather):
        axis = checked_axis(own.axis, rank_of(call))
        require(0 <= batch <= len(indices), "batch_dims must fit the indices' rank")
        require(batch <= axis, "the axis must come after the batch axes")
    else:
        require(indices and indices[-1], "the indices' last axis must hold at least one index")
        fits = 0 <= own.batch_dims < len(indices)
        require(fits, "batch_dims must be from 0 to the indices' rank less 1")
        TUPLE_FITS.require(batch + indices[-1] <= rank_of(call))
    axes = axes_of(call)
    SAME_BATCHES.require(indices[:batch] == axes.batch)
    index.IN_RANGE.require(all(axes.indexed) or 0 in indices)
    return [axes.output]


def gathered(case: Case, data: Array, indices: Array) -> Array:
    axes = axes_of(case)
    batches, outer, room, inner, count = axes.sizes
    positions = index.flat_positions(indices, axes.indexed).reshape(batches, 1, count, 1)
    picked = np.take_along_axis(data.reshape(batches, outer, room, inner), positions, 2)
    return picked.reshape(axes.output)


def _tosa(write: Writer, data: Value, indices: Value) -> Value:
    """GATHER has no outer axes, so they are moved inside and back."""
    axes = axes_of(write.case)
    batches, outer, room, inner, count = axes.sizes
    positions, swap = index.tosa_positions(write, indices, axes.indexed, batches), (0, 2, 1, 3)
    if outer > 1:
        data = write.transposed(write.reshaped(data, (batches, outer, room, inner)), swap)
    table = write.reshaped(data, (batches, room, outer * inner))
    picked = write("GATHER", table, positions, result=(batches, count, outer * inner))
    if outer > 1:
        picked = write.transposed(write.reshape(picked, (batches, count, outer, inner)), swap)
    return write.reshaped(picked, axes.output)


def in_tosa(types: Collection[DType] = index.TOSA_TYPES) -> Form:
    return tosa(_tosa, types).unless(index.has_negative, index.i64_in_tosa)


def _fill(case: Case, stream: Stream) -> Arrays:
    data = PATTERNS.get(case.data, distinct)(case.operands[0], stream)
    return [data, index.drawn(case, indexed_lengths(case), stream)]


def _first_batch(case: Case, values: Array) -> Array:
    return np.resize(values.reshape(math.prod(axes_of(case).batch), -1)[0], values.shape)


def _repeats_skipped(case: Case, data: Array, indices: Array) -> Array:
    batches, outer, _, inner, count = axes_of(case).sizes
    positions = index.flat_positions(indices, indexed_lengths(case)).reshape(batches, 1, count, 1)
    result = gathered(case, data, indices).reshape(batches, outer, count, inner)
    return np.where(np.diff(positions, axis=2, prepend=-1), result, np.zeros_like(result))


def _first_elements(case: Case, data: Array, indices: Array) -> Array:
    inner = math.prod(axes_of(case).inner)
    return gathered(case, data, indices).reshape(-1, inner)[:, :1].repeat(inner, 1)


_FAULTS = [
    *index.index_faults(gathered, indexed_lengths),
    index.misread_indices(
        gathered,
        "indices_shared_by_batches",
        "every batch uses the first batch's indices",
        _first_batch,
        lambda case: math.prod(axes_of(case).batch) > 1,
    ),
    misplacing(
        "data_shared_by_batches",
        "every batch's indices read the first batch's data",
        lambda case, data, indices: gathered(case, _first_batch(case, data), indices),
        lambda case: math.prod(axes_of(case).batch) > 1,
    ),
    misplacing(
        "adjacent_repeat_skipped",
        "an index that equals the one before it is not fetched, and gives zero",
        _repeats_skipped,
        lambda case: math.prod(axes_of(case).picks) > 1,
    ),
    misplacing(
        "one_element_for_each_index",
        "an index fetches the first element of its slice, which fills the whole slice",
        _first_elements,
        lambda case: math.prod(axes_of(case).inner) > 1,
    ),
]


def looking_up(name: str, forms: Sequence[Form], tables: Tables) -> Operator:
    return movement(name, gathered, _shapes, forms, tables).extended(
        operands=[Operand("data"), index.INDICES],
        check_values=lambda case, values: index.require_in_range(values[1], indexed_lengths(case)),
        fill=_fill,
        words=index.words,
        faults=_FAULTS,
    )
