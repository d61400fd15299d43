"""The primary answer: exact values, and how far float32 may stray from them.

docs/operators/resize.md derives each term.
"""

import math
from functools import reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, Interval, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.resize.plan import Axis, Plan, plan_of
from verif.ops.resize.reference import (
    Taps,
    along,
    blend,
    blend_all,
    exact_taps,
    locate,
    pick_all,
    taps_at,
)

_COORDINATE_ROUNDINGS = 4
_LINEAR_ROUNDINGS = 5


class Blended(NamedTuple):
    exact: Array
    error: Array
    near_non_finite: Array
    """Where a NaN or an infinity is among the taps, whatever its weight."""


def primary_answer(case: Case, operands: Arrays) -> list[Expected]:
    plan, image = plan_of(case), operands[0]
    if plan.kernel == "nearest":
        return [_nearest(plan, image)]
    blended = blend_with_error(plan, case.dtype, image)
    return [accept_blend(plan, blended, case.dtype)]


def accept_blend(plan: Plan, blended: Blended, dtype: DType) -> Expected:
    expected = within(blended.exact, blended.error, dtype)
    if not blended.near_non_finite.any():
        return expected
    # Correct implementations compute 0 * inf and inf - inf here.
    nan = dtype.from_real(np.nan)
    expected = expected.also(blended.near_non_finite, nan, nan)
    if all(map(is_exact_in_float32, plan.axes)):
        return expected
    return expected.also(blended.near_non_finite, dtype.from_real(-np.inf), dtype.from_real(np.inf))


def is_exact_in_float32(axis: Axis) -> bool:
    """Only a power of two is exact both as a factor and as a divisor."""
    parts = (axis.step.numerator, axis.step.denominator, axis.start.denominator)
    return axis.length == 1 or all(abs(part).bit_count() <= 1 for part in parts)


def coordinate_error(axis: Axis) -> Array:
    if is_exact_in_float32(axis):
        return np.zeros(axis.count)
    at = locate(axis)
    error = _COORDINATE_ROUNDINGS * FLOAT32_ROUNDING * (np.abs(at.whole + at.part) + 1)
    if axis.start == 0:
        error[0] = 0  # Zero times any scale.
    return np.asarray(error)


def blend_with_error(plan: Plan, dtype: DType, image: Array, weight_error: float = 0) -> Blended:
    """`weight_error` is for kernels whose weights are coarser than float32."""
    values = dtype.to_real(image)
    taps = exact_taps(plan)
    exact = blend_all(values, plan.axes, taps)

    finite = np.where(np.isfinite(values), values, 0.0)
    sizes = [Taps(each.indices, np.abs(each.weights)) for each in taps]
    peak = np.abs(values)
    error = np.zeros(exact.shape)
    drifts = []
    for rank, axis in enumerate(plan.axes):
        slack = coordinate_error(axis) + (0 if is_exact_in_float32(axis) else weight_error)
        below, above = _either_side(plan, axis, slack)
        peak = _window_peak(peak, axis, below, above)
        if slack.any():
            drifts.append(4 * slack.max())
            centre = blend(finite, axis, taps[rank])
            shift = np.maximum(*(np.abs(blend(finite, axis, t) - centre) for t in (below, above)))
            others = [other for other in range(len(taps)) if other != rank]
            error += blend_all(shift, [plan.axes[o] for o in others], [sizes[o] for o in others])

    near_non_finite = ~np.isfinite(peak)
    peak[near_non_finite] = np.abs(finite).max()
    roundings = _LINEAR_ROUNDINGS * len(plan.axes)
    cross_terms = math.prod(1 + drift for drift in drifts) - 1 - sum(drifts)
    error += peak * (roundings * FLOAT32_ROUNDING + cross_terms)
    if dtype.is_float:
        error += roundings * DType.F32.smallest_normal
        subnormal = np.abs(finite) * (np.abs(finite) < dtype.smallest_normal)
        if subnormal.any():
            error += blend_all(subnormal, plan.axes, sizes)
    return Blended(exact, error, near_non_finite)


def _nearest(plan: Plan, image: Array) -> Expected:
    values = pick_all(image, plan.axes, exact_taps(plan))
    choices = []
    for axis in plan.axes:
        below, above = _either_side(plan, axis, coordinate_error(axis))
        choices.append([below] if np.array_equal(below.indices, above.indices) else [below, above])
    neighbours = [pick_all(image, plan.axes, taps) for taps in product(*choices)]
    if len(neighbours) == 1:
        return Expected(values)
    return Expected(values, tuple(Interval(each, each) for each in neighbours))


def _either_side(plan: Plan, axis: Axis, slack: Array) -> tuple[Taps, Taps]:
    at = locate(axis)
    return taps_at(plan, axis, at.moved(-slack)), taps_at(plan, axis, at.moved(slack))


def _window_peak(sizes: Array, axis: Axis, below: Taps, above: Taps) -> Array:
    """The largest magnitude that an implementation may read or form for each output."""
    width = min(below.indices.shape[1], axis.length)
    # One that clamps the coordinate instead of the taps keeps a full window at the edge.
    first = np.minimum(below.indices[:, 0], axis.length - width)
    last = np.maximum(above.indices[:, -1], width - 1)
    columns = (np.minimum(first + k, last) for k in range(int((last - first).max()) + 1))
    peak = reduce(np.maximum, (sizes.take(column, axis.index) for column in columns))
    # One that clamps only the taps weighs the first element by 1 + d and -d at coordinate -d.
    at = locate(axis)
    overhang = np.clip(-(at.whole + at.part), 0, 0.5)
    return np.asarray(peak * along(axis, 1 + 2 * overhang, sizes.ndim))
