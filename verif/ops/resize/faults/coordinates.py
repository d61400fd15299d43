"""Faults in where an output samples the input, and in which element is nearest."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from verif.core.case import Case
from verif.core.fault import Fault
from verif.ops.resize.convention import plan_of
from verif.ops.resize.faults.kit import (
    Planner,
    any_axis,
    blends,
    both,
    changing,
    each_axis,
    fault,
    is_cubic,
    is_linear,
    misread,
    moves,
    onnx_fault,
    picks,
    positions,
    reading,
    states,
    transformed,
    uses,
    with_axes,
)
from verif.ops.resize.plan import HALF, Axis, Plan
from verif.ops.resize.reference import Positions, Taps, locate

_HALF_PIXELS = uses("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")
_has_single_output = any_axis(lambda axis: axis.count == 1 < axis.length)


def _ignoring(flag: str) -> Planner:
    """With both flags set, the other one stays."""
    return lambda case: (
        misread(case, **{flag: False}) if states(flag)(case) else transformed("asymmetric")(case)
    )


def _innermost_asymmetric(case: Case) -> Plan:
    return with_axes(case, replace(plan_of(case).axes[-1], start=Fraction(0)))


def _single_output_at(coordinate: Fraction, axis: Axis) -> Axis:
    return replace(axis, start=coordinate) if axis.count == 1 < axis.length else axis


def _step_shared(case: Case) -> Plan:
    *_, rows, columns = plan_of(case).axes
    return with_axes(case, replace(columns, start=rows.start, step=rows.step))


def _fixed_point_step(bits: int) -> Fault:
    def cut(axis: Axis) -> Axis:
        return replace(axis, step=Fraction(int(axis.step * 2**bits), 2**bits))

    return fault(
        f"step_cut_to_{bits}_bits",
        f"the step between samples keeps {bits} fraction bits, so coordinates drift",
        any_axis(lambda axis: 2**bits % axis.step.denominator),
        plan=each_axis(cut),
    )


def _in_float16(axis: Axis) -> Positions:
    at = locate(axis)
    return positions((at.whole + at.part).astype(np.float16).astype(np.float64))


def _truncating(plan: Plan, axis: Axis, at: Positions) -> Taps:
    coordinates = at.whole + at.part
    lower = np.trunc(coordinates).astype(np.int64)
    part = coordinates - lower
    return Taps(np.stack([lower, lower + 1], axis=1), np.stack([1 - part, part], axis=1))


def _ties_to_even(plan: Plan, axis: Axis, at: Positions) -> Taps:
    return Taps(np.rint(at.whole + at.part).astype(np.int64)[:, None], np.ones((axis.count, 1)))


def _next_element(plan: Plan, axis: Axis, at: Positions) -> Taps:
    return Taps(at.whole[:, None] + 1, np.ones((axis.count, 1)))


def _rounds(case: Case, *roundings: str) -> bool:
    return picks(case) and plan_of(case).rounding in roundings


def _is_whole_upscale(case: Case) -> bool:
    return all(axis.count % axis.length == 0 for axis in plan_of(case).axes)


def _repeating(case: Case) -> Plan:
    axes = (
        replace(axis, start=Fraction(0), step=Fraction(axis.length, axis.count))
        for axis in plan_of(case).axes
    )
    return replace(with_axes(case, *axes), rounding="floor")


def _whole_step(axis: Axis) -> Axis:
    return replace(axis, step=Fraction(math.floor(axis.step))) if axis.step > 1 else axis


FAULTS = [
    fault(
        "half_pixel_ignored",
        "half_pixel is ignored",
        lambda case: states("half_pixel")(case) or _HALF_PIXELS(case),
        plan=_ignoring("half_pixel"),
    ),
    fault(
        "half_pixel_ignored_by_nearest",
        "half_pixel is ignored in nearest mode only",
        both(picks, lambda case: states("half_pixel")(case) or _HALF_PIXELS(case)),
        plan=_ignoring("half_pixel"),
    ),
    fault(
        "half_pixel_ignored_on_width",
        "the half-pixel offset is missing on the innermost resized axis",
        _HALF_PIXELS,
        plan=_innermost_asymmetric,
    ),
    fault(
        "half_pixel_forced",
        "half_pixel is applied although it is off",
        uses("asymmetric"),
        plan=transformed("half_pixel"),
    ),
    fault(
        "half_pixel_not_taken_back",
        "half a pixel is added before scaling and never subtracted",
        both(blends, _HALF_PIXELS),
        plan=each_axis(lambda axis: replace(axis, start=axis.start + HALF)),
    ),
    fault(
        "align_corners_ignored",
        "align_corners is ignored",
        lambda case: states("align_corners")(case) or uses("align_corners")(case),
        plan=_ignoring("align_corners"),
    ),
    fault(
        "align_corners_divides_by_zero",
        "align_corners divides by zero for one output, which then reads the last element",
        both(uses("align_corners"), _has_single_output),
        plan=each_axis(lambda axis: _single_output_at(Fraction(axis.length - 1), axis)),
    ),
    fault(
        "single_output_reads_first",
        "under half_pixel, an axis with one output reads the first element instead of the centre",
        both(uses("half_pixel"), _has_single_output),
        plan=each_axis(lambda axis: _single_output_at(Fraction(0), axis)),
    ),
    onnx_fault(
        "pytorch_half_pixel_as_half_pixel",
        "pytorch_half_pixel lacks its rule for one output",
        both(uses("pytorch_half_pixel"), _has_single_output),
        plan=transformed("half_pixel"),
    ),
    onnx_fault(
        "pytorch_single_output_at_minus_half",
        "cubic pytorch_half_pixel samples one output at -0.5 instead of 0",
        both(is_cubic, both(uses("pytorch_half_pixel"), _has_single_output)),
        plan=each_axis(lambda axis: _single_output_at(-HALF, axis)),
    ),
    onnx_fault(
        "symmetric_as_half_pixel",
        "half_pixel_symmetric runs as half_pixel",
        uses("half_pixel_symmetric"),
        plan=transformed("half_pixel"),
    ),
    fault(
        "width_uses_step_of_height",
        "both axes use the height's scale",
        lambda case: len({axis.step for axis in plan_of(case).axes[-2:]}) > 1,
        plan=_step_shared,
    ),
    fault(
        "downscale_step_is_whole",
        "a downscale's step comes from an integer division",
        any_axis(lambda axis: axis.step > 1 and axis.step.denominator > 1),
        plan=each_axis(_whole_step),
    ),
    *map(_fixed_point_step, (8, 12, 16)),
    fault("float16_coordinates", "coordinates are held in float16", moves, locate=_in_float16),
    fault(
        "negative_coordinate_truncated",
        "a negative coordinate is truncated instead of floored, so the edge is extrapolated",
        lambda case: (
            is_linear(case)
            and not plan_of(case).is_antialiased
            and any(axis.start < 0 for axis in plan_of(case).axes)
        ),
        weigh=_truncating,
        report="llvm/llvm-project/pull/193821",
    ),
    fault(
        "nearest_always_floors",
        "nearest takes the floor, whatever rounding is asked for",
        lambda case: picks(case) and not _rounds(case, "floor"),
        plan=changing(rounding="floor"),
    ),
    fault(
        "nearest_never_floors",
        "nearest rounds to the closest element where it must take the floor",
        lambda case: _rounds(case, "floor"),
        plan=changing(rounding="round_prefer_ceil"),
    ),
    fault(
        "nearest_ties_to_even",
        "nearest rounds a tie to the even index",
        lambda case: _rounds(case, "round_prefer_floor", "round_prefer_ceil"),
        weigh=_ties_to_even,
    ),
    fault(
        "nearest_ties_go_down",
        "nearest rounds a tie down where it must go up",
        lambda case: _rounds(case, "round_prefer_ceil"),
        plan=changing(rounding="round_prefer_floor"),
    ),
    onnx_fault(
        "nearest_ties_go_up",
        "round_prefer_floor rounds a tie up",
        lambda case: _rounds(case, "round_prefer_floor"),
        plan=changing(rounding="round_prefer_ceil"),
    ),
    onnx_fault(
        "ceil_is_floor_plus_one",
        "ceil moves on even from a whole coordinate",
        lambda case: _rounds(case, "ceil"),
        weigh=_next_element,
    ),
    onnx_fault(
        "nearest_mode_defaults_to_floor",
        "an omitted nearest_mode is taken as floor",
        lambda case: picks(case) and states("opset")(case) and not states("nearest_mode")(case),
        plan=reading(nearest_mode="floor"),
    ),
    fault(
        "whole_upscale_repeats_pixels",
        "nearest at a whole scale repeats pixels, whatever the coordinates and rounding",
        both(picks, _is_whole_upscale),
        plan=_repeating,
        report="apache/tvm/pull/18835",
    ),
]
