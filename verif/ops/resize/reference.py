"""The specification's steps, one axis at a time: locate, weigh, handle the edge, blend."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from verif.core.dtypes import Array
from verif.ops.resize.plan import Axis, Plan


class Positions(NamedTuple):
    """Input coordinates, as whole numbers and fractions in [0, 1)."""

    whole: Array
    part: Array

    def moved(self, distance: Array) -> "Positions":
        part = self.part + distance
        carry = np.floor(part)
        return Positions(self.whole + carry.astype(np.int64), part - carry)


class Taps(NamedTuple):
    """For each output position (row), the input indices that it reads and their weights."""

    indices: Array
    weights: Array


@lru_cache(maxsize=256)
def locate(axis: Axis) -> Positions:
    """Divides in unbounded integers, so a coordinate on a tie is exactly on it."""
    unit = math.lcm(axis.start.denominator, axis.step.denominator)
    scaled = np.arange(axis.count, dtype=object) * int(axis.step * unit) + int(axis.start * unit)
    return Positions((scaled // unit).astype(np.int64), (scaled % unit / unit).astype(np.float64))


def weigh(plan: Plan, axis: Axis, at: Positions) -> Taps:
    if plan.kernel == "nearest":
        up = (at.part >= 0.5) & (plan.rounding == "round_prefer_ceil")
        return Taps((at.whole + up)[:, None], np.ones((axis.count, 1)))
    return Taps(at.whole[:, None] + np.arange(2), np.stack([1 - at.part, at.part], axis=1))


def handle_edge(plan: Plan, axis: Axis, taps: Taps) -> Taps:
    return Taps(np.clip(taps.indices, 0, axis.length - 1), taps.weights)


def taps_at(plan: Plan, axis: Axis, at: Positions) -> Taps:
    return handle_edge(plan, axis, weigh(plan, axis, at))


def blend(values: Array, axis: Axis, taps: Taps) -> Array:
    """The weighted sum along one axis. A tap of weight zero is not read, even if it is NaN."""
    total = np.zeros((), values.dtype)
    with np.errstate(invalid="ignore"):
        for indices, weights in zip(taps.indices.T, taps.weights.T, strict=True):
            term = values.take(indices, axis.index)
            term *= along(axis, weights, values.ndim)
            term.swapaxes(0, axis.index)[weights == 0] = 0
            term += total
            total = term
    return total


def blend_all(values: Array, axes: Sequence[Axis], taps: Sequence[Taps]) -> Array:
    for axis, axis_taps in zip(axes, taps, strict=True):
        values = blend(values, axis, axis_taps)
    return values


def pick_all(values: Array, axes: Sequence[Axis], taps: Sequence[Taps]) -> Array:
    """Nearest neighbour moves stored values, so that every bit survives."""
    for axis, axis_taps in zip(axes, taps, strict=True):
        values = values.take(axis_taps.indices[:, 0], axis.index)
    return values


def exact_taps(plan: Plan) -> list[Taps]:
    return [taps_at(plan, axis, locate(axis)) for axis in plan.axes]


def along(axis: Axis, vector: Array, rank: int) -> Array:
    """A vector shaped to broadcast along one axis of a tensor."""
    return vector.reshape(-1, *[1] * (rank - 1 - axis.index))
