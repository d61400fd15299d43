"""Exact values, and how far float32 may stray from them.

docs/operators/resize.md derives each term.
"""

import math
from functools import partial, reduce
from itertools import product
from typing import NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, Interval, within
from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.interpolation import near_non_finite_pixels, subnormal_sizes
from verif.ops.kit.slabs import in_slabs
from verif.ops.resize import reference
from verif.ops.resize.plan import Axis, Plan
from verif.ops.resize.reference import EXACT, Taps, along, blend, blend_all, is_outside, locate

_COORDINATE_ROUNDINGS = 4
_LINEAR_ROUNDINGS = 5
# The absolute error of one weight, in roundings.
_WEIGHT_ROUNDINGS = {"linear": 3, "cubic": 20}


class Blended(NamedTuple):
    exact: Array
    error: Array
    peak: Array
    """The largest magnitude among the taps."""
    near_non_finite: Array
    """Where a NaN or an infinity is among the taps, whatever its weight."""


def answer_for(
    plan: Plan, dtype: DType, image: Array, extra_error: float = 0, weight_error: float = 0
) -> Expected:
    if plan.kernel == "nearest":
        return _extrapolated(plan, _nearest(plan, image), dtype)
    blended = blend_with_error(plan, dtype, image, weight_error)
    return accept_blend(plan, blended._replace(error=blended.error + extra_error), dtype)


def accept_blend(plan: Plan, blended: Blended, dtype: DType) -> Expected:
    expected = in_slabs(partial(within, dtype=dtype), blended.exact, blended.error)
    near = blended.near_non_finite
    if near.any():
        loose = near & (not plan.is_exact_in_float32)
        expected = near_non_finite_pixels(expected, dtype, near, loose)
    return _extrapolated(plan, expected, dtype)


def coordinate_error(axis: Axis) -> Array:
    if axis.is_exact_in_float32:
        return np.zeros(axis.count)
    at = locate(axis)
    size = np.abs(at.whole + at.part) + 1 + axis.rounded_terms
    if axis.start == 0 and not axis.rounded_terms:
        size[0] = 0  # Zero times any scale.
    return np.asarray(_COORDINATE_ROUNDINGS * FLOAT32_ROUNDING * size)


def blend_with_error(plan: Plan, dtype: DType, image: Array, weight_error: float = 0) -> Blended:
    """`weight_error` is for kernels whose weights are coarser than float32."""
    values = dtype.to_real(image)
    taps = EXACT.taps(plan)
    exact = EXACT.blend(dtype, image, plan.axes, taps)

    finite = np.where(np.isfinite(values), values, 0.0)
    sizes = [Taps(each.indices, np.abs(each.weights)) for each in taps]
    peak = np.abs(values)
    error = np.zeros(exact.shape)
    drifts = []
    for rank, axis in enumerate(plan.axes):
        slack = coordinate_error(axis) + (0 if axis.is_exact_in_float32 else weight_error)
        below, above = _either_side(plan, axis, slack)
        peak = _window_peak(plan, axis, peak, below, above)
        if slack.any():
            drifts.append(4 * slack.max())
            centre = blend(finite, axis, taps[rank])
            shift = np.maximum(*(np.abs(blend(finite, axis, t) - centre) for t in (below, above)))
            others = [other for other in range(len(taps)) if other != rank]
            error += blend_all(shift, [plan.axes[o] for o in others], [sizes[o] for o in others])

    near_non_finite = ~np.isfinite(peak)
    peak[near_non_finite] = np.abs(finite).max(initial=0)
    roundings = _arithmetic_roundings(plan, sizes)
    cross_terms = math.prod(1 + drift for drift in drifts) - 1 - sum(drifts)
    error += peak * (roundings * FLOAT32_ROUNDING + cross_terms)
    if dtype.is_float:
        error += roundings * DType.F32.smallest_normal
        subnormal = subnormal_sizes(dtype, finite)
        if subnormal.any():
            error += blend_all(subnormal, plan.axes, sizes)
    return Blended(exact, error, peak, near_non_finite)


def within_reach(plan: Plan, marked: Array) -> Array:
    """Where a kernel over every axis, resized or not, may give a marked element a zero weight.

    At a whole coordinate, its window may lie to either side.
    """
    sampled = {axis.index: axis for axis in plan.axes}
    for index, length in enumerate(marked.shape):
        axis = sampled.get(index, Axis.copied(index, length))
        sides = _either_side(plan, axis, coordinate_error(axis) + FLOAT32_ROUNDING)
        marked = _window_peak(plan, axis, marked, *sides)
    return np.asarray(marked > 0)


def _arithmetic_roundings(plan: Plan, sizes: list[Taps]) -> float:
    """The error of weights, products and sums, in roundings of the largest tap."""
    if plan.kernel == "linear" and not plan.is_antialiased:
        # Runtimes blend at least two axes, even where one keeps its length.
        return _LINEAR_ROUNDINGS * max(len(plan.axes), 2)
    total, total_gain = 0.0, 1.0
    for axis, taps in zip(plan.axes, sizes, strict=True):
        at, count = locate(axis), taps.weights.shape[1]
        used = ~is_outside(axis, at) | (plan.extrapolation is None)
        gain = reference.row_sums(taps.weights)[used].max(initial=1)
        weights: float = count * _WEIGHT_ROUNDINGS[plan.kernel]
        if axis.stretch != 1 or plan.exclude_outside:
            sums = reference.row_sums(EXACT.edge(plan, axis, EXACT.weigh(plan, axis, at)).weights)
            weights *= (1 + gain) / sums[used].min(initial=np.inf)
        total += weights / gain + count + 2
        total_gain *= gain
    return total * total_gain


def _extrapolated(plan: Plan, inside: Expected, dtype: DType) -> Expected:
    """Put the fill where a coordinate is outside; accept both where float32 cannot tell."""
    if plan.extrapolation is None:
        return inside
    fill = dtype.from_real(plan.extrapolation)
    surely = maybe = np.zeros(inside.values.shape, bool)
    for axis in plan.axes:
        at, slack = locate(axis), coordinate_error(axis)
        below, above = (
            along(axis, is_outside(axis, at.moved(side * slack)), surely.ndim) for side in (-1, 1)
        )
        surely, maybe = surely | below & above, maybe | below | above
    values = EXACT.extrapolate(plan, inside.values, fill)
    if not inside.intervals and np.array_equal(surely, maybe):
        return Expected(values)
    intervals = tuple(
        Interval(np.where(surely, fill, lower), np.where(surely, fill, upper))
        for lower, upper in inside.accepted
    )
    return Expected(values, intervals).also(maybe & ~surely, fill, fill)


def _nearest(plan: Plan, image: Array) -> Expected:
    values = EXACT.pick(plan, image)
    choices = []
    for axis in plan.axes:
        below, above = _either_side(plan, axis, coordinate_error(axis))
        choices.append([below] if np.array_equal(below.indices, above.indices) else [below, above])
    neighbours = [reference.pick_all(image, plan.axes, taps) for taps in product(*choices)]
    if len(neighbours) == 1:
        return Expected(values)
    return Expected(values, tuple(Interval(each, each) for each in neighbours))


def _either_side(plan: Plan, axis: Axis, slack: Array) -> tuple[Taps, Taps]:
    at = locate(axis)
    return EXACT.taps_at(plan, axis, at.moved(-slack)), EXACT.taps_at(plan, axis, at.moved(slack))


def _window_peak(plan: Plan, axis: Axis, sizes: Array, below: Taps, above: Taps) -> Array:
    """The largest magnitude that an implementation may read or form for each output."""
    width = min(below.indices.shape[1], axis.length)
    # One that clamps the coordinate instead of the taps keeps a full window at the edge.
    first = np.minimum(below.indices[:, 0], axis.length - width)
    last = np.maximum(above.indices[:, -1], width - 1)
    columns = (np.minimum(first + k, last) for k in range(int((last - first).max()) + 1))
    peak = reduce(np.maximum, (sizes.take(column, axis.index) for column in columns))
    if plan.kernel != "linear":
        return np.asarray(peak)
    # One that clamps only the taps weighs the first element by 1 + d and -d at coordinate -d.
    at = locate(axis)
    overhang = np.clip(-(at.whole + at.part), 0, 0.5)
    return np.asarray(peak * along(axis, 1 + 2 * overhang, sizes.ndim))
