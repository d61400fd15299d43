"""The answers: exact values, and how far float32 may stray from them.

docs/operators/grid_sample.md derives each term.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.grid_sample.attributes import TAPS, Axis, Plan, plan_of
from verif.ops.grid_sample.reference import EXACT, REACH, Steps, Taps, blend, load, pick, store
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import interpolation
from verif.ops.kit.arithmetic.half_precision import F16_ROUNDING, accumulation_error, f16_arithmetic
from verif.ops.kit.slabs import SLAB, in_slabs

# For one axis: the roundings of weights and sums, and the largest sum of the weights' magnitudes.
_ROUNDINGS = {"linear": 5, "cubic": 52}
_GAIN = {"linear": 1.0, "cubic": interpolation.CUBIC_GAIN}

_LARGEST_F16_DRIFT = 2.0**-5
"""In pixels. On a long axis, float16 cannot tell one pixel from the next, which is no near miss."""
_ROUND_FIRST = replace(EXACT, pad_point=lambda plan, axis, at: at)


class Points(NamedTuple):
    """Coordinates along one axis and their errors, as (batch, point)."""

    axis: Axis
    at: Array
    slack: Array


def primary_answer(case: Case, operands: Arrays) -> list[Expected]:
    answer = _nearest if plan_of(case).kernel == "nearest" else _blended
    return [answer(case, operands, EXACT)]


def computation(case: Case) -> Computation:
    return Computation.MOVED if plan_of(case).kernel == "nearest" else Computation.APPROXIMATED


def coordinate_error(
    plan: Plan, axis: Axis, normalized: Array, grid_type: DType, in_f16: bool = False
) -> Array:
    """How far float32 arithmetic, or else float16's, may move each point, in pixels."""
    at = EXACT.unnormalize(axis, normalized)
    from_centre, from_edge = normalized * axis.span / 2, (normalized + 1) * axis.span / 2
    formed = [normalized + 1, from_centre, from_edge, at, at % 1]
    roundings = np.maximum(2 * np.abs(from_edge), np.abs(from_centre)) + np.abs(at) + 1
    if plan.padding == "reflection":
        period = 2 * axis.span
        formed += [(normalized + 1) % 4, from_edge % (period or 1), at % (period or 1)]
        roundings += np.abs(from_edge) + 3 * axis.span
    else:
        roundings *= np.abs(at - axis.centre) < axis.centre + REACH

    def error_in(dtype: DType, rounding: float) -> Array:
        exact = np.all([dtype.from_real(each) == each for each in formed], axis=0)
        return np.asarray(rounding * roundings * ~exact * (axis.span > 0))

    error = error_in(DType.F32, FLOAT32_ROUNDING)
    if in_f16:
        error = np.maximum(error, np.minimum(error_in(DType.F16, F16_ROUNDING), _LARGEST_F16_DRIFT))
    flushed = np.abs(from_centre) * (np.abs(normalized) < grid_type.smallest_normal)
    return np.asarray(error + flushed)


def _rounded_before_reflecting(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    if (plan.kernel, plan.padding) != ("nearest", "reflection"):
        return None
    points = zip(plan.axes, EXACT.locate(plan, operands[1]), strict=True)
    agree = (
        np.array_equal(EXACT.nearest(plan, axis, at), _ROUND_FIRST.nearest(plan, axis, at))
        for axis, at in points
    )
    return None if all(agree) else [_nearest(case, operands, _ROUND_FIRST)]


def _point_clamped(case: Case, operands: Arrays) -> list[Expected] | None:
    """Devices differ in how far out a point must be, and on which axes, so any choice passes."""
    plan = plan_of(case)
    if (plan.kernel, plan.padding) != ("cubic", "border"):
        return None
    choices = product((True, False), repeat=len(plan.axes))
    readings = [_blended(case, operands, _clamping(choice)) for choice in choices]
    intervals = tuple(interval for each in readings for interval in each.accepted)
    return [Expected(readings[0].values, intervals)]


def _clamping(on_axes: Sequence[bool]) -> Steps:
    def pad_point(plan: Plan, axis: Axis, at: Array) -> Array:
        if any(axis is chosen for chosen in compress(plan.axes, on_axes)):
            return np.asarray(np.clip(at, 0, axis.length - 1))
        return EXACT.pad_point(plan, axis, at)

    return replace(EXACT, pad_point=pad_point)


def _in_f16(case: Case, operands: Arrays) -> list[Expected] | None:
    if plan_of(case).kernel != "nearest":
        return [_blended(case, operands, EXACT, in_f16=True)]
    if case.operands[1].dtype is not DType.F16:
        return None
    return [_nearest(case, operands, EXACT, in_f16=True)]


def _points(case: Case, plan: Plan, grid: Array, in_f16: bool) -> list[Points]:
    grid_type, points = case.operands[1].dtype, []
    in_f16 = in_f16 and grid_type is DType.F16
    for axis, values in zip(plan.axes, EXACT.components(grid), strict=True):
        error = partial(coordinate_error, plan, axis, grid_type=grid_type, in_f16=in_f16)
        points.append(Points(axis, EXACT.unnormalize(axis, values), in_slabs(error, values)))
    return points


def _nearest(case: Case, operands: Arrays, steps: Steps, in_f16: bool = False) -> Expected:
    plan, (image, grid), shape = plan_of(case), operands, case.outputs[0].shape
    pixels, inside = load(plan, image), load(plan, np.ones(image.shape, bool))
    expected = Expected(steps.sample(plan, image, grid, shape))
    bits = f"u{image.itemsize}"
    sides = [
        [steps.nearest(plan, axis, at + sign * slack) for sign in (-1, 1)]
        for axis, at, slack in _points(case, plan, grid, in_f16)
    ]
    padded = np.zeros(shape, bool)
    for indices in product(*([a] if np.array_equal(a, b) else [a, b] for a, b in sides)):
        neighbour = store(plan, pick(pixels, indices), shape)
        differs = neighbour.view(bits) != expected.values.view(bits)
        expected = expected.also(differs, neighbour, neighbour)
        padded |= ~store(plan, pick(inside, indices), shape)
    return expected.also(padded, case.dtype.from_real(-0.0), case.dtype.from_real(0.0))


def _blended(case: Case, operands: Arrays, steps: Steps, in_f16: bool = False) -> Expected:
    plan, dtype, (image, grid) = plan_of(case), case.dtype, operands
    pixels = load(plan, dtype.to_real(image))
    non_finite = ~np.isfinite(pixels)
    finite = np.where(non_finite, 0.0, pixels)
    sizes, subnormal = np.abs(finite), interpolation.subnormal_sizes(dtype, finite)
    has_subnormals, has_non_finite = subnormal.any(), non_finite.any()

    all_points = _points(case, plan, grid, in_f16)
    shape = (*all_points[0].at.shape, pixels.shape[-1])
    exact, error, peak = (np.empty(shape) for _ in range(3))
    near_non_finite = np.zeros(shape, bool)
    for slab in _slabs(*shape):
        batches, points = slab[0], [Points(a, at[slab], slack[slab]) for a, at, slack in all_points]
        taps = [steps.taps(plan, axis, at) for axis, at, _ in points]
        windows = [_window(steps, plan, *each) for each in points]
        exact[slab], peak[slab] = blend(pixels[batches], taps), _peak(sizes[batches], windows)
        error[slab] = _error(steps, plan, finite[batches], points, taps, peak[slab])
        if has_subnormals:
            magnitudes = [Taps(each.indices, np.abs(each.weights)) for each in taps]
            error[slab] += blend(subnormal[batches], magnitudes)
        if has_non_finite:
            near_non_finite[slab] = _peak(non_finite[batches], windows)

    if in_f16:
        error += accumulation_error(exact, peak, TAPS[plan.kernel] ** len(plan.axes))
    stored = partial(store, plan, shape=case.outputs[0].shape)
    expected = in_slabs(partial(within, dtype=dtype), stored(exact), stored(error))
    is_inexact = np.any([each.slack > 0 for each in all_points], axis=0)[..., None]
    return interpolation.near_non_finite_pixels(
        expected, dtype, stored(near_non_finite), stored(near_non_finite & is_inexact)
    )


def _slabs(batch: int, points: int, channels: int) -> Iterator[tuple[slice, slice]]:
    """Runs of batches and of points, for which the taps and temporaries stay small."""
    run = max(SLAB // 8 // max(channels, 1), 1)
    batches = max(run // max(points, 1), 1)
    for first, at in product(range(0, batch, batches), range(0, points, run)):
        yield slice(first, first + batches), slice(at, at + run)


def _error(
    steps: Steps, plan: Plan, pixels: Array, points: list[Points], taps: list[Taps], peak: Array
) -> Array:
    """Of the arithmetic, and of each coordinate in turn being off by its whole slack."""
    centre = blend(pixels, taps)
    drift = np.zeros(centre.shape)
    for index, (axis, at, slack) in enumerate(points):
        if slack.any():
            moved = (steps.taps(plan, axis, at + sign * slack) for sign in (-1, 1))
            results = [blend(pixels, [*taps[:index], each, *taps[index + 1 :]]) for each in moved]
            drift += np.abs(np.array(results) - centre).max(axis=0)
    rank = len(plan.axes)
    roundings = _ROUNDINGS[plan.kernel] * rank * _GAIN[plan.kernel] ** (rank - 1)
    second_order = (4 * np.sum([each.slack for each in points], axis=0)[..., None]) ** 2
    relative = roundings * FLOAT32_ROUNDING + second_order
    return np.asarray(peak * relative + (drift + roundings * DType.F32.smallest_normal))


def _window(steps: Steps, plan: Plan, axis: Axis, at: Array, slack: Array) -> list[Array]:
    """Every index that a correct implementation may read for each point."""
    centres = [steps.pad_point(plan, axis, at + sign * slack) for sign in (-1, 1)]
    if plan.padding == "reflection":
        # At a whole coordinate, mirrored taps reach one pixel to the other side.
        centres += [at - slack, at + slack]
    if plan.padding != "zeros" and plan.kernel == "linear":
        # One that clamps the point keeps a full window at the edge.
        centres.append(np.clip(centres[0], 0, max(axis.length - 2, 0)))
    indices = np.concatenate([steps.weigh(plan, each).indices for each in centres])
    read = steps.pad_taps(plan, axis, indices)
    # Most of these repeat, and the work grows with the product of the counts.
    columns = [read.min(axis=0)]
    while (later := read > columns[-1]).any():
        columns.append(np.where(later, read, read.max(axis=0)).min(axis=0))
    return columns


def _peak(sizes: Array, windows: Sequence[Sequence[Array]]) -> Array:
    return np.asarray(reduce(np.maximum, (pick(sizes, indices) for indices in product(*windows))))


FORMAT_ANSWERS = (
    FormatAnswer(
        "onnx_round_first",
        "onnx",
        "nearest rounds a tie before reflecting it: ONNX states no order",
        _rounded_before_reflecting,
        is_other_reading=True,
    ),
    FormatAnswer(
        "onnx_point_clamped",
        "onnx",
        "cubic may move a point beyond the end pixels to them: ONNX says only to use border values",
        _point_clamped,
        is_other_reading=True,
    ),
)
TOLERATED_ANSWERS = (f16_arithmetic(_in_f16),)
