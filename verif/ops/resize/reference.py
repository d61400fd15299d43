"""The specification's steps: plan, locate, weigh, handle the edge, normalize, blend, store."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.arithmetic.interpolation import cubic_weights
from verif.ops.resize.plan import Axis, Plan, plan_of

_ROUNDS_UP: dict[str, Callable[[Array], Array]] = {
    "floor": lambda part: part >= 1,
    "ceil": lambda part: part > 0,
    "round_prefer_floor": lambda part: part > 0.5,
    "round_prefer_ceil": lambda part: part >= 0.5,
}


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
    """The kernel's taps, which may lie outside the input and need not sum to one."""
    if plan.kernel == "nearest":
        up = _ROUNDS_UP[plan.rounding](at.part)
        return Taps((at.whole + up)[:, None], np.ones((axis.count, 1)))
    reach = math.ceil(axis.stretch * (2 if plan.kernel == "cubic" else 1))
    offsets = np.arange(1 - reach, reach + 1)
    t = np.abs(offsets - at.part[:, None]) / float(axis.stretch)
    weights = np.maximum(1 - t, 0) if plan.kernel == "linear" else cubic_weights(t, plan.cubic_a)
    return Taps(at.whole[:, None] + offsets, weights)


def handle_edge(plan: Plan, axis: Axis, taps: Taps) -> Taps:
    indices = np.clip(taps.indices, 0, axis.length - 1)
    excluded = (indices != taps.indices) & plan.exclude_outside
    return Taps(indices, np.where(excluded, 0.0, taps.weights))


def normalize(plan: Plan, axis: Axis, taps: Taps) -> Taps:
    if axis.stretch == 1 and not plan.exclude_outside:
        return taps
    total = row_sums(taps.weights)
    return Taps(taps.indices, taps.weights / np.where(total == 0, 1, total)[:, None])


def row_sums(table: Array) -> Array:
    """Adds from left to right: the order of NumPy's own sum depends on its release."""
    return np.asarray(np.cumsum(table, axis=1)[:, -1])


def is_outside(axis: Axis, at: Positions) -> Array:
    return np.asarray((at.whole < 0) | (at.whole + (at.part > 0) >= axis.length))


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


def blend_image(dtype: DType, image: Array, axes: Sequence[Axis], taps: Sequence[Taps]) -> Array:
    """From stored values to float64, not yet rounded."""
    return blend_all(dtype.to_real(image), axes, taps)


def store(case: Case, blended: Array) -> Array:
    """TOSA's integer accumulator is the blend times both of the scale's numerators."""
    result = case.outputs[0].dtype
    gain = 1 if result is case.dtype else math.prod(case.attributes.scale[::2])
    return result.from_real(blended * gain)


def along(axis: Axis, vector: Array, rank: int) -> Array:
    """A vector shaped to broadcast along one axis of a tensor."""
    return vector.reshape(-1, *[1] * (rank - 1 - axis.index))


@dataclass(frozen=True)
class Steps:
    """The steps in order. Replacing one gives a faulty implementation."""

    plan: Callable[[Case], Plan] = plan_of
    locate: Callable[[Axis], Positions] = locate
    weigh: Callable[[Plan, Axis, Positions], Taps] = weigh
    edge: Callable[[Plan, Axis, Taps], Taps] = handle_edge
    normalize: Callable[[Plan, Axis, Taps], Taps] = normalize
    outside: Callable[[Axis, Positions], Array] = is_outside
    blend: Callable[[DType, Array, Sequence[Axis], Sequence[Taps]], Array] = blend_image
    store: Callable[[Case, Array], Array] = store

    def taps_at(self, plan: Plan, axis: Axis, at: Positions) -> Taps:
        return self.normalize(plan, axis, self.edge(plan, axis, self.weigh(plan, axis, at)))

    def taps(self, plan: Plan) -> list[Taps]:
        return [self.taps_at(plan, axis, self.locate(axis)) for axis in plan.axes]

    def pick(self, plan: Plan, image: Array) -> Array:
        return pick_all(image, plan.axes, self.taps(plan))

    def extrapolate(self, plan: Plan, values: Array, fill: Array) -> Array:
        for axis in plan.axes:
            outside = self.outside(axis, self.locate(axis))
            values = np.where(along(axis, outside, values.ndim), fill, values)
        return values

    def run(self, case: Case, operands: Arrays) -> Arrays:
        """The output's values in stored form, without their bounds."""
        plan, image = self.plan(case), operands[0]
        if plan.kernel == "nearest":
            values = self.pick(plan, image)
        else:
            values = self.store(case, self.blend(case.dtype, image, plan.axes, self.taps(plan)))
        if plan.extrapolation is not None:
            values = self.extrapolate(plan, values, case.dtype.from_real(plan.extrapolation))
        return [values]


EXACT = Steps()
