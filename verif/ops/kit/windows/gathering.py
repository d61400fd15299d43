"""Reading every window of an image, in slabs, since together they can be far larger than it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from verif.core.dtypes import Array
from verif.ops.kit.windows.geometry import OUTSIDE

_SLAB = 2**21


class Windows(NamedTuple):
    image: Array
    taps: Sequence[Array]
    """For each spatial axis, a table by output position and tap."""
    fill: float = 0
    """What a tap outside the image reads."""

    def folded(self, fold: Callable[[Array], Array]) -> Array:
        """`fold` gets the elements of some windows, and must return them without the taps' axis.

        They are by batch, position on each axis, tap (all axes' in row-major order) and channel.
        """
        image, taps = self.image, self.taps
        if len(image) * math.prod(table.size for table in taps) * image.shape[-1] > _SLAB:
            for axis, outer in enumerate((image, *taps)):
                if len(outer) > 1:
                    halves = (self._with(axis, half) for half in np.array_split(outer, 2))
                    return np.concatenate([half.folded(fold) for half in halves], axis)
        return fold(self._gathered())

    def _with(self, axis: int, part: Array) -> "Windows":
        if axis == 0:
            return self._replace(image=part)
        return self._replace(taps=[*self.taps[: axis - 1], part, *self.taps[axis:]])

    def _gathered(self) -> Array:
        batch, *lengths, channels = self.image.shape
        pixels, rank = math.prod(lengths), len(lengths)
        index = np.zeros((), np.int64)
        for axis, (length, table) in enumerate(zip(lengths, self.taps, strict=True)):
            shape = [1] * (2 * rank)
            shape[axis], shape[rank + axis] = table.shape
            # So far below zero that no other axis brings the index back.
            index = index * length + np.where(table == OUTSIDE, -pixels, table).reshape(shape)
        index = index.reshape(*index.shape[:rank], -1)
        elements = self.image.reshape(batch, pixels, channels).take(index, axis=1, mode="clip")
        elements[:, index < 0] = self.fill
        return elements
