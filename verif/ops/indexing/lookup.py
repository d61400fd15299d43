"""What gather and gather_nd both are: in each batch, a look-up along some middle axes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.indexing.indices import (
    flat_positions,
    has_negative,
    index_faults,
    misread_indices,
    tosa_positions,
    wide_in_tosa,
)
from verif.ops.kit.movement.call import Call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.row import Rule
from verif.ops.kit.nodes.forms import Form, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL

OUT_OF_RANGE = "an index is out of range"
NEGATIVE = "an index is negative"
TOSA_TYPES = tuple(dtype for dtype in TYPES if dtype is not BOOL)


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


@dataclass(frozen=True)
class Lookup:
    axes: Callable[[Case], Axes]

    def indexed(self, case: Case) -> Shape:
        return self.axes(case).indexed

    def move(self, case: Case, data: Array, indices: Array) -> Array:
        axes = self.axes(case)
        batches, outer, room, inner, count = axes.sizes
        positions = flat_positions(indices, axes.indexed).reshape(batches, 1, count, 1)
        picked = np.take_along_axis(data.reshape(batches, outer, room, inner), positions, 2)
        return picked.reshape((*axes.batch, *axes.outer, *axes.picks, *axes.inner))

    def tosa_form(self) -> Form:
        return tosa(self._tosa, TOSA_TYPES).unless(has_negative).unless(wide_in_tosa)

    def faults(self, *without_batches: Exemption) -> list[Fault]:
        def first_batch(case: Case, indices: Array) -> Array:
            return np.resize(indices.reshape(self.axes(case).sizes[0], -1)[0], indices.size)

        def first_table(case: Case, data: Array, indices: Array) -> Array:
            first = data.reshape(self.axes(case).sizes[0], -1)[0]
            return self.move(case, np.resize(first, data.shape), indices)

        def has_batches(case: Case) -> bool:
            return self.axes(case).sizes[0] > 1

        return [
            *index_faults(self.move, self.indexed),
            misread_indices(
                self.move,
                "indices_shared_by_batches",
                "every batch uses the first batch's indices",
                first_batch,
                has_batches,
                *without_batches,
            ),
            misplacing(
                "data_shared_by_batches",
                "every batch's indices read the first batch's data",
                first_table,
                has_batches,
                *without_batches,
            ),
            misplacing(
                "adjacent_repeat_skipped",
                "an index that equals the one before it is not fetched, and gives zero",
                self._repeats_skipped,
                lambda case: self.axes(case).sizes[-1] > 1,
            ),
            misplacing(
                "one_element_for_each_index",
                "an index fetches the first element of its slice, which fills the whole slice",
                self._first_elements,
                lambda case: self.axes(case).sizes[3] > 1,
            ),
        ]

    def _repeats_skipped(self, case: Case, data: Array, indices: Array) -> Array:
        batches, outer, _, inner, count = self.axes(case).sizes
        positions = flat_positions(indices, self.indexed(case)).reshape(batches, 1, count, 1)
        result = self.move(case, data, indices).reshape(batches, outer, count, inner)
        return np.where(np.diff(positions, axis=2, prepend=-1), result, np.zeros_like(result))

    def _first_elements(self, case: Case, data: Array, indices: Array) -> Array:
        inner = self.axes(case).sizes[3]
        return self.move(case, data, indices).reshape(-1, inner)[:, :1].repeat(inner, 1)

    def _tosa(self, write: Writer, data: Value, indices: Value) -> Value:
        """GATHER has no outer axes, so they are moved inside and back."""
        axes = self.axes(write.case)
        batches, outer, room, inner, count = axes.sizes
        positions, swap = tosa_positions(write, indices, axes.indexed, batches), (0, 2, 1, 3)
        if outer > 1:
            data = write.transposed(write.reshaped(data, (batches, outer, room, inner)), swap)
        table = write.reshaped(data, (batches, room, outer * inner))
        picked = write("GATHER", table, positions, result=(batches, count, outer * inner))
        if outer > 1:
            picked = write.transposed(write.reshape(picked, (batches, count, outer, inner)), swap)
        return write.reshaped(picked, write.case.outputs[0].shape)


def range_rules(use: Call, strict: tuple[str, ...]) -> list[Rule]:
    """The formats that are not `strict` leave an index out of range to the device.

    Of the others, only ONNX calls it an error.
    """
    above, below = use.but(data="above"), use.but(data="below")
    lenient = tuple(name for name in ("tf", "onnx") if name not in strict)
    return [
        Rule("index_unchecked", OUT_OF_RANGE, [above, below], strict, demanded_by=("onnx",)),
        Rule("", OUT_OF_RANGE, [above], lenient, advisory=True),
        Rule("negative_index_unchecked", NEGATIVE, [use.but(data="negative")], ("tflite",)),
    ]
