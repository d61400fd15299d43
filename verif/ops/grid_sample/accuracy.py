"""The answers: exact values, and how far float32 may stray from them.

docs/operators/grid_sample.md derives each term.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import compress, product

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer
from verif.ops.grid_sample.plan import Axis, Plan, plan_of
from verif.ops.grid_sample.reference import (
    EXACT,
    REACH,
    Steps,
    Taps,
    blend,
    components,
    load,
    pad_taps,
    pick,
    store,
    unnormalize,
    weigh,
)
from verif.ops.kit.arithmetic.half_precision import F16_ROUNDING, accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.interpolation import subnormal_sizes

# For one axis: the roundings of weights and sums, and the largest sum of the weights' magnitudes.
_ROUNDINGS = {"linear": 5, "cubic": 52}
_GAIN = {"linear": 1.0, "cubic": 1.375}

_LARGEST_F16_DRIFT = 2.0**-5
"""In pixels. On a long axis, float16 cannot tell one pixel from the next, which is no near miss."""
_ROUND_FIRST = replace(EXACT, pad_point=lambda plan, axis, at: at)


def primary_answer(case: Case, operands: Arrays) -> list[Expected]:
    if plan_of(case).kernel == "nearest":
        return [_nearest(case, operands, EXACT)]
    return [_blended(case, operands, EXACT)]


def computation(case: Case) -> Computation:
    return Computation.MOVED if plan_of(case).kernel == "nearest" else Computation.APPROXIMATED


def coordinate_error(
    plan: Plan, axis: Axis, normalized: Array, grid_type: DType, in_f16: bool = False
) -> Array:
    """How far float32 arithmetic, or else float16's, may move each point, in pixels."""
    at = unnormalize(axis, normalized)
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


def _points(case: Case, plan: Plan, grid: Array, in_f16: bool) -> list[tuple[Axis, Array, Array]]:
    """Each axis with its coordinates and their errors."""
    grid_type = case.operands[1].dtype
    in_f16 = in_f16 and grid_type is DType.F16
    return [
        (axis, unnormalize(axis, values), coordinate_error(plan, axis, values, grid_type, in_f16))
        for axis, values in zip(plan.axes, components(grid), strict=True)
    ]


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
    shape, rank = case.outputs[0].shape, len(plan.axes)
    pixels = load(plan, dtype.to_real(image))
    finite = np.where(np.isfinite(pixels), pixels, 0.0)
    points = _points(case, plan, grid, in_f16)
    taps = [steps.taps(plan, axis, at) for axis, at, _ in points]
    windows = [_window(steps, plan, *point) for point in points]

    roundings = _ROUNDINGS[plan.kernel] * rank * _GAIN[plan.kernel] ** (rank - 1)
    second_order = (4 * np.sum([slack for *_, slack in points], axis=0)[..., None]) ** 2
    peak = _peak(np.abs(finite), windows)
    error = peak * (roundings * FLOAT32_ROUNDING + second_order)
    error += _drift(steps, plan, finite, points, taps) + roundings * DType.F32.smallest_normal
    subnormal = subnormal_sizes(dtype, finite)
    if subnormal.any():
        error += blend(subnormal, [Taps(each.indices, np.abs(each.weights)) for each in taps])

    exact, error = steps.sample(plan, image, grid, shape), store(plan, error, shape)
    if in_f16:
        terms = math.prod(len(each.weights) for each in taps)
        error += accumulation_error(exact, store(plan, peak, shape), terms)
    expected = within(exact, error, dtype)
    if np.isfinite(pixels).all():
        return expected
    # Correct implementations compute 0 * inf and inf - inf here.
    nan = dtype.from_real(np.nan)
    return expected.also(store(plan, _peak(~np.isfinite(pixels), windows), shape), nan, nan)


def _drift(
    steps: Steps,
    plan: Plan,
    pixels: Array,
    points: Sequence[tuple[Axis, Array, Array]],
    taps: Sequence[Taps],
) -> Array:
    """The change in the result when each coordinate in turn is off by its whole error."""
    centre = blend(pixels, taps)
    drift = np.zeros(centre.shape)
    for index, (axis, at, slack) in enumerate(points):
        if slack.any():
            moved = (steps.taps(plan, axis, at + sign * slack) for sign in (-1, 1))
            results = [blend(pixels, [*taps[:index], each, *taps[index + 1 :]]) for each in moved]
            drift += np.abs(np.array(results) - centre).max(axis=0)
    return drift


def _window(steps: Steps, plan: Plan, axis: Axis, at: Array, slack: Array) -> list[Array]:
    """Every index that a correct implementation may read for each point."""
    centres = [steps.pad_point(plan, axis, at + sign * slack) for sign in (-1, 1)]
    if plan.padding == "reflection":
        # At a whole coordinate, mirrored taps reach one pixel to the other side.
        centres += [at - slack, at + slack]
    if plan.padding != "zeros" and plan.kernel == "linear":
        # One that clamps the point keeps a full window at the edge.
        centres.append(np.clip(centres[0], 0, max(axis.length - 2, 0)))
    read = np.concatenate([pad_taps(plan, axis, weigh(plan, each).indices) for each in centres])
    # Most of these repeat, and the work grows with the product of the counts.
    columns = [read.min(axis=0)]
    while (later := read > columns[-1]).any():
        columns.append(np.where(later, read, read.max(axis=0)).min(axis=0))
    return columns


def _peak(sizes: Array, windows: Sequence[Sequence[Array]]) -> Array:
    return np.asarray(reduce(np.maximum, (pick(sizes, indices) for indices in product(*windows))))


FURTHER_ANSWERS = (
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
