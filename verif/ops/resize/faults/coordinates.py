"""Faults in where an output samples the input: coordinates, rounding and ONNX's parameters."""

import math
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from verif.core.case import Case
from verif.core.fault import Condition, Fault
from verif.ops.resize.faults.kit import (
    Planner,
    any_axis,
    blends,
    both,
    changing,
    crops,
    each_axis,
    fault,
    is_cubic,
    is_plain_linear,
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
from verif.ops.resize.forms import tosa_obstacle
from verif.ops.resize.onnx import CROP, POLICY, OnnxResize, length_ratio_plan
from verif.ops.resize.plan import HALF, ZERO, Axis, Plan, plan_of
from verif.ops.resize.reference import Positions, Taps, is_outside, locate
from verif.ops.resize.tosa import Ratio, ratios_of

_OPPOSITE = {"not_larger": "not_smaller", "not_smaller": "not_larger"}
_HALF_PIXELS = uses("half_pixel", "pytorch_half_pixel", "half_pixel_symmetric")


def _is_single_output(axis: Axis) -> bool:
    return axis.count == 1 < axis.length


def _states_half_pixel(case: Case) -> object:
    return states("half_pixel")(case) or _HALF_PIXELS(case)


def _ignoring(flag: str) -> Planner:
    """With both flags set, the other one stays."""
    return lambda case: (
        misread(case, **{flag: False}) if states(flag)(case) else transformed("asymmetric")(case)
    )


def _single_output_at(coordinate: Callable[[Axis], Fraction]) -> Planner:
    return each_axis(lambda axis: replace(axis, start=coordinate(axis)), _is_single_output)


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


def _rounds(*roundings: str) -> Condition:
    return lambda case: picks(case) and plan_of(case).rounding in roundings


def _is_whole_upscale(case: Case) -> bool:
    return all(axis.count % axis.length == 0 for axis in plan_of(case).axes)


def _repeating(case: Case) -> Plan:
    def repeated(axis: Axis) -> Axis:
        return replace(axis, start=ZERO, step=Fraction(axis.length, axis.count))

    return replace(each_axis(repeated)(case), rounding="floor")


def _misread_ratio(name: str, explanation: str, misread: Callable[[Ratio], Ratio]) -> Fault:
    """It acts on every case that has a TOSA model, and in any format: compilers lower to TOSA."""

    def applies(case: Case) -> bool:
        if tosa_obstacle(case):
            return False
        return any(misread(ratio) != ratio for ratio in ratios_of(case))

    def plan(case: Case) -> Plan:
        axes = []
        for axis, ratio in zip(plan_of(case).axes, ratios_of(case), strict=True):
            n, d, offset, _ = misread(ratio)
            shift = Fraction(offset, n) - Fraction(ratio.offset, ratio.n)
            axes.append(replace(axis, start=axis.start + shift, step=Fraction(d, n)))
        return with_axes(case, *axes)

    return fault(name, explanation, applies, plan=plan)


def _listed_axes(case: Case[OnnxResize]) -> list[int]:
    return case.attributes.listed_axes(len(case.operands[0].shape))


def _length_rounded_up(axis: Axis) -> Axis:
    return replace(axis, count=math.ceil(axis.length / axis.step)) if axis.step else axis


def _has_fractional_length(case: Case[OnnxResize]) -> bool:
    pairs = zip(_listed_axes(case), case.attributes.scales or (), strict=True)
    return any(case.operands[0].shape[index] * scale % 1 for index, scale in pairs)


def _copied(axis: Axis) -> Axis:
    return Axis.copied(axis.index, axis.length)


def _single_output_at_start(case: Case) -> Plan:
    starts = dict(zip(_listed_axes(case), case.attributes.roi, strict=False))
    return each_axis(
        lambda axis: replace(axis, start=Fraction(starts[axis.index]) * (axis.length - 1)),
        where=lambda axis: axis.count == 1 and axis.index in starts,
    )(case)


def _region_ascending(case: Case) -> Plan:
    roi = case.attributes.roi
    starts, ends = roi[: len(roi) // 2], roi[len(roi) // 2 :]
    return misread(case, roi=(*map(min, starts, ends), *map(max, starts, ends)))


_has_single_output = any_axis(_is_single_output)
_fractional = both(states("scales"), _has_fractional_length)
_keeps_aspect = both(states(POLICY), lambda case: case.attributes.keeps_aspect)
_counts_from_back = both(states("axes"), lambda case: min(case.attributes.axes) < 0)
FAULTS = [
    fault(
        "half_pixel_ignored",
        "half_pixel is ignored",
        _states_half_pixel,
        plan=_ignoring("half_pixel"),
    ),
    fault(
        "half_pixel_ignored_by_nearest",
        "half_pixel is ignored in nearest mode only",
        both(picks, _states_half_pixel),
        plan=_ignoring("half_pixel"),
    ),
    fault(
        "half_pixel_ignored_on_width",
        "the half-pixel offset is missing on the innermost resized axis",
        _HALF_PIXELS,
        plan=lambda case: with_axes(case, replace(plan_of(case).axes[-1], start=ZERO)),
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
        plan=_single_output_at(lambda axis: Fraction(axis.length - 1)),
    ),
    fault(
        "single_output_reads_first",
        "under half_pixel, an axis with one output reads the first element instead of the centre",
        both(uses("half_pixel"), _has_single_output),
        plan=_single_output_at(lambda axis: ZERO),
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
        plan=_single_output_at(lambda axis: -HALF),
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
        plan=each_axis(
            lambda axis: replace(axis, step=Fraction(math.floor(axis.step))),
            where=lambda axis: axis.step > 1,
        ),
    ),
    *map(_fixed_point_step, (8, 12, 16)),
    fault("float16_coordinates", "coordinates are held in float16", moves, locate=_in_float16),
    fault(
        "negative_coordinate_truncated",
        "a negative coordinate is truncated instead of floored, so the edge is extrapolated",
        both(is_plain_linear, any_axis(lambda axis: axis.start < 0)),
        weigh=_truncating,
        report="llvm/llvm-project/pull/193821",
    ),
    fault(
        "nearest_always_floors",
        "nearest takes the floor, whatever rounding is asked for",
        _rounds("ceil", "round_prefer_floor", "round_prefer_ceil"),
        plan=changing(rounding="floor"),
    ),
    fault(
        "nearest_never_floors",
        "nearest rounds to the closest element where it must take the floor",
        _rounds("floor"),
        plan=changing(rounding="round_prefer_ceil"),
    ),
    fault(
        "nearest_ties_to_even",
        "nearest rounds a tie to the even index",
        _rounds("round_prefer_floor", "round_prefer_ceil"),
        weigh=_ties_to_even,
    ),
    fault(
        "nearest_ties_go_down",
        "nearest rounds a tie down where it must go up",
        _rounds("round_prefer_ceil"),
        plan=changing(rounding="round_prefer_floor"),
    ),
    onnx_fault(
        "nearest_ties_go_up",
        "round_prefer_floor rounds a tie up",
        _rounds("round_prefer_floor"),
        plan=changing(rounding="round_prefer_ceil"),
    ),
    onnx_fault(
        "ceil_is_floor_plus_one",
        "ceil moves on even from a whole coordinate",
        _rounds("ceil"),
        weigh=lambda plan, axis, at: Taps(at.whole[:, None] + 1, np.ones((axis.count, 1))),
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
    # ONNX's scales, sizes, axes and region.
    onnx_fault(
        "scale_replaced_by_ratio",
        "coordinates use output length over input length instead of the given scale",
        _fractional,
        plan=length_ratio_plan,
        report="Tencent/ncnn/issues/6836",
    ),
    onnx_fault(
        "output_length_rounded_up",
        "input length times scale is rounded up instead of down",
        both(_fractional, lambda case: case.attributes.transform not in ("align_corners", CROP)),
        plan=each_axis(_length_rounded_up),
    ),
    onnx_fault(
        "aspect_policy_ignored",
        "keep_aspect_ratio_policy is ignored",
        _keeps_aspect,
        plan=reading(**{POLICY: None}),
    ),
    onnx_fault(
        "aspect_policies_swapped",
        "not_larger and not_smaller are swapped",
        _keeps_aspect,
        plan=lambda case: misread(case, **{POLICY: _OPPOSITE[case.attributes.stated[POLICY]]}),
    ),
    onnx_fault(
        "axes_order_ignored",
        "axes are taken in ascending order, whatever order they are listed in",
        both(states("axes"), lambda case: _listed_axes(case) != sorted(_listed_axes(case))),
        plan=lambda case: misread(case, axes=tuple(sorted(_listed_axes(case)))),
    ),
    onnx_fault(
        "negative_axes_skipped",
        "axes counted from the back are not resized",
        _counts_from_back,
        plan=each_axis(_copied),
    ),
    onnx_fault(
        "aspect_policy_skips_negative_axes",
        "with keep_aspect_ratio_policy, axes counted from the back are not resized",
        both(_keeps_aspect, _counts_from_back),
        plan=each_axis(_copied),
    ),
    fault(
        "channels_first_assumed",
        "the tensor is taken as channels-first, so its second axis is never resized",
        any_axis(lambda axis: axis.index == 1 and not axis.is_identity),
        plan=each_axis(_copied, where=lambda axis: axis.index < 2),
    ),
    onnx_fault("region_ignored", "roi is ignored", crops, plan=reading(roi=None)),
    onnx_fault(
        "region_never_flips",
        "a region that ends before it starts is not mirrored",
        both(crops, any_axis(lambda axis: axis.step < 0)),
        plan=_region_ascending,
    ),
    onnx_fault(
        "region_ignored_at_same_length",
        "tf_crop_and_resize copies an axis that keeps its length",
        both(crops, any_axis(lambda axis: axis.count == axis.length)),
        plan=each_axis(_copied, where=lambda axis: axis.count == axis.length),
    ),
    onnx_fault(
        "single_output_at_region_start",
        "an axis with one output samples its region's start instead of the centre",
        both(crops, any_axis(lambda axis: axis.count == 1)),
        plan=_single_output_at_start,
    ),
    onnx_fault(
        "extrapolation_value_ignored",
        "extrapolation_value is ignored, and zero is written",
        both(crops, states("extrapolation_value")),
        plan=changing(extrapolation=0.0),
    ),
    onnx_fault(
        "extrapolation_reads_edge",
        "a cropped coordinate outside the input reads the edge instead of extrapolation_value",
        crops,
        plan=changing(extrapolation=None),
    ),
    onnx_fault(
        "last_element_extrapolated",
        "a cropped coordinate exactly on the last element counts as outside",
        crops,
        outside=lambda axis, at: is_outside(axis, at) | (at.whole == axis.length - 1),
    ),
]
IMAGE_FAULTS = [
    _misread_ratio("offset_ignored", "TOSA's offset is ignored", lambda r: r._replace(offset=0)),
    _misread_ratio(
        "offset_read_as_unsigned",
        "TOSA's negative offset is read as an unsigned 16-bit number",
        lambda r: r._replace(offset=r.offset % 2**16),
    ),
    _misread_ratio(
        "numerator_wraps_at_8_bits",
        "TOSA's scale numerator is held in 8 bits",
        lambda r: r._replace(n=(r.n - 1) % 2**8 + 1),
    ),
]
