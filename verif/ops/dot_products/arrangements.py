"""How each operator's operands become two stacks of matrices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Window, gathered, is_transposed, window_of


def spread_taps(axis: Axis) -> Array:
    """A transposed window's taps: by image element and tap, the placement that puts it there."""
    starts = np.arange(axis.length)[:, None] + axis.before - np.arange(axis.kernel) * axis.dilation
    place, rest = np.divmod(starts, axis.stride)
    return np.where((rest == 0) & (place >= 0) & (place < axis.places), place, OUTSIDE)


def taps_of(case: Case, axis: Axis) -> Array:
    return spread_taps(axis) if is_transposed(case) else axis.taps()


def zero_padded(case: Case, image: Array, taps: Sequence[Array]) -> Array:
    return gathered(image, taps)


@dataclass(frozen=True)
class Convolution:
    """For any number of spatial axes. A fault is a copy with one step replaced."""

    window: Callable[[Case], Window] = window_of
    taps: Callable[[Case, Axis], Array] = taps_of
    gather: Callable[[Case, Array, Sequence[Array]], Array] = zero_padded

    def __call__(self, case: Case, image: Array, weights: Array) -> tuple[Array, Array]:
        patches = self.gather(case, image, [self.taps(case, axis) for axis in self.window(case)])
        *places, taps, channels = patches.shape
        rows = math.prod(places)
        if "depth_multiplier" not in case.attributes:
            return patches.reshape(rows, taps * channels), weights.reshape(len(weights), -1).T
        # One small product for each output position and input channel.
        left = patches.reshape(rows, 1, taps, channels).transpose(0, 3, 1, 2)
        return left, weights.reshape(taps, channels, -1).swapaxes(0, 1)


def matrices(case: Case, a: Array, b: Array) -> tuple[Array, Array]:
    return (
        a.mT if case.attributes["transpose_a"] else a,
        b.mT if case.attributes["transpose_b"] else b,
    )


def rows_by_units(case: Case, rows: Array, weights: Array) -> tuple[Array, Array]:
    return rows, weights.T
