"""Faults in reading ONNX's scales, sizes, axes and region."""

import math
from dataclasses import replace
from fractions import Fraction

from verif.core.case import Case
from verif.ops.resize.convention import plan_of
from verif.ops.resize.faults.kit import (
    any_axis,
    both,
    changing,
    crops,
    each_axis,
    fault,
    misread,
    onnx_fault,
    reading,
    states,
    with_axes,
)
from verif.ops.resize.onnx import CROP, POLICY, OnnxResize, length_ratio_plan
from verif.ops.resize.plan import Axis, Plan
from verif.ops.resize.reference import is_outside

_OPPOSITE = {"not_larger": "not_smaller", "not_smaller": "not_larger"}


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
    axes = [axis for axis in plan_of(case).axes if axis.count == 1 and axis.index in starts]
    return with_axes(
        case, *(replace(a, start=Fraction(starts[a.index]) * (a.length - 1)) for a in axes)
    )


def _region_ascending(case: Case) -> Plan:
    roi = case.attributes.roi
    starts, ends = roi[: len(roi) // 2], roi[len(roi) // 2 :]
    return misread(case, roi=(*map(min, starts, ends), *map(max, starts, ends)))


_fractional = both(states("scales"), _has_fractional_length)
_keeps_aspect = both(states(POLICY), lambda case: case.attributes.keeps_aspect)
_counts_from_back = both(states("axes"), lambda case: min(case.attributes.axes) < 0)
FAULTS = [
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
        plan=each_axis(lambda axis: _copied(axis) if axis.index < 2 else axis),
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
        plan=each_axis(lambda axis: _copied(axis) if axis.count == axis.length else axis),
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
