"""What gather and gather_nd both are: in each batch, a look-up along some middle axes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.indexing import indices as index
from verif.ops.kit.movement.family import Tables, movement
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.nodes.forms import Form, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator

SAME_BATCHES = Rule(
    "the data and the indices differ along a batch axis",
    ("tf", "tflite"),
    fault="batch_lengths_unchecked",
)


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


@dataclass(frozen=True)
class Lookup:
    axes: Callable[[Call], Axes]
    check: Callable[[Call], None]
    """Raises for a call that has no such axes."""

    def operator(self, name: str, forms: Sequence[Form], tables: Tables, **own: Any) -> Operator:
        return movement(
            name,
            self.move,
            self._shapes,
            forms,
            tables,
            operands=[Operand("data"), index.INDICES],
            check_values=lambda case, values: index.require_in_range(values[1], self.indexed(case)),
            fill=self._fill,
            words=index.words,
            **own,
        )

    def indexed(self, case: Case) -> Shape:
        return self.axes(case).indexed

    def move(self, case: Case, data: Array, indices: Array) -> Array:
        axes = self.axes(case)
        batches, outer, room, inner, count = axes.sizes
        positions = index.flat_positions(indices, axes.indexed).reshape(batches, 1, count, 1)
        picked = np.take_along_axis(data.reshape(batches, outer, room, inner), positions, 2)
        return picked.reshape(axes.output)

    def tosa_form(self) -> Form:
        form = tosa(self._tosa, index.TOSA_TYPES)
        return form.unless(index.has_negative).unless(index.i64_in_tosa)

    def faults(self, *without_batches: Exemption) -> list[Fault]:
        def batches(case: Case) -> int:
            return math.prod(self.axes(case).batch)

        def first_batch(case: Case, values: Array) -> Array:
            return np.resize(values.reshape(batches(case), -1)[0], values.shape)

        return [
            *index.index_faults(self.move, self.indexed),
            index.misread_indices(
                self.move,
                "indices_shared_by_batches",
                "every batch uses the first batch's indices",
                first_batch,
                lambda case: batches(case) > 1,
            ).within(*without_batches),
            misplacing(
                "data_shared_by_batches",
                "every batch's indices read the first batch's data",
                lambda case, data, indices: self.move(case, first_batch(case, data), indices),
                lambda case: batches(case) > 1,
            ).within(*without_batches),
            misplacing(
                "adjacent_repeat_skipped",
                "an index that equals the one before it is not fetched, and gives zero",
                self._repeats_skipped,
                lambda case: math.prod(self.axes(case).picks) > 1,
            ),
            misplacing(
                "one_element_for_each_index",
                "an index fetches the first element of its slice, which fills the whole slice",
                self._first_elements,
                lambda case: math.prod(self.axes(case).inner) > 1,
            ),
        ]

    def _shapes(self, call: Call) -> list[Shape]:
        self.check(call)
        axes, indices = self.axes(call), call.operands[1]
        SAME_BATCHES.require(indices.shape[: len(axes.batch)] == axes.batch)
        index.IN_RANGE.require(all(axes.indexed) or not indices.size)
        return [axes.output]

    def _fill(self, case: Case, stream: Stream) -> Arrays:
        data = PATTERNS.get(case.data, distinct)(case.operands[0], stream)
        return [data, index.drawn(case, self.indexed(case), stream)]

    def _repeats_skipped(self, case: Case, data: Array, indices: Array) -> Array:
        batches, outer, _, inner, count = self.axes(case).sizes
        positions = index.flat_positions(indices, self.indexed(case)).reshape(batches, 1, count, 1)
        result = self.move(case, data, indices).reshape(batches, outer, count, inner)
        return np.where(np.diff(positions, axis=2, prepend=-1), result, np.zeros_like(result))

    def _first_elements(self, case: Case, data: Array, indices: Array) -> Array:
        inner = math.prod(self.axes(case).inner)
        return self.move(case, data, indices).reshape(-1, inner)[:, :1].repeat(inner, 1)

    def _tosa(self, write: Writer, data: Value, indices: Value) -> Value:
        """GATHER has no outer axes, so they are moved inside and back."""
        axes = self.axes(write.case)
        batches, outer, room, inner, count = axes.sizes
        positions, swap = index.tosa_positions(write, indices, axes.indexed, batches), (0, 2, 1, 3)
        if outer > 1:
            data = write.transposed(write.reshaped(data, (batches, outer, room, inner)), swap)
        table = write.reshaped(data, (batches, room, outer * inner))
        picked = write("GATHER", table, positions, result=(batches, count, outer * inner))
        if outer > 1:
            picked = write.transposed(write.reshape(picked, (batches, count, outer, inner)), swap)
        return write.reshaped(picked, axes.output)
