"""Faults in reading ONNX's scales, sizes, axes and region."""

import math
from dataclasses import replace
from fractions import Fraction

from verif.core.case import Case
from verif.ops.resize.conventions import length_ratio_plan
from verif.ops.resize.faults.kit import (
    any_axis,
    both,
    changing,
    crops,
    each_axis,
    fault,
    onnx_fault,
    planned,
    reading,
    states,
    transform_of,
    with_axes,
)
from verif.ops.resize.plan import Axis, Plan
from verif.ops.resize.reference import is_outside

_POLICY = "keep_aspect_ratio_policy"
_OPPOSITE = {"not_larger": "not_smaller", "not_smaller": "not_larger"}


def _listed_axes(case: Case) -> list[int]:
    rank = len(case.operands[0].shape)
    return [index % rank for index in case.attributes.get("axes", range(rank))]


def _length_rounded_up(axis: Axis) -> Axis:
    return replace(axis, count=math.ceil(axis.length / axis.step))


def _has_fractional_length(case: Case) -> bool:
    if "scales" not in case.attributes:
        return False
    pairs = zip(_listed_axes(case), case.attributes["scales"], strict=True)
    return any(case.operands[0].shape[index] * scale % 1 for index, scale in pairs)


def _steps_by_scale(case: Case) -> bool:
    return transform_of(case) not in ("align_corners", "tf_crop_and_resize")


def _keeps_aspect(case: Case) -> bool:
    return case.attributes.get(_POLICY) in _OPPOSITE


def _counts_from_back(case: Case) -> bool:
    return bool(min(case.attributes.get("axes", (0,))) < 0)


def _copied(axis: Axis) -> Axis:
    return Axis.copied(axis.index, axis.length)


def _single_output_at_start(case: Case) -> Plan:
    starts = dict(zip(_listed_axes(case), case.attributes["roi"], strict=False))
    axes = [axis for axis in planned(case).axes if axis.count == 1 and axis.index in starts]
    return with_axes(
        case, *(replace(a, start=Fraction(starts[a.index]) * (a.length - 1)) for a in axes)
    )


def _region_ascending(case: Case) -> Plan:
    roi = case.attributes["roi"]
    starts, ends = roi[: len(roi) // 2], roi[len(roi) // 2 :]
    return planned(case, roi=(*map(min, starts, ends), *map(max, starts, ends)))


FAULTS = [
    onnx_fault(
        "scale_replaced_by_ratio",
        "coordinates use output length over input length instead of the given scale",
        _has_fractional_length,
        plan=length_ratio_plan,
        report="Tencent/ncnn/issues/6836",
    ),
    onnx_fault(
        "output_length_rounded_up",
        "input length times scale is rounded up instead of down",
        both(_has_fractional_length, _steps_by_scale),
        plan=each_axis(_length_rounded_up),
    ),
    onnx_fault(
        "aspect_policy_ignored",
        "keep_aspect_ratio_policy is ignored",
        _keeps_aspect,
        plan=reading(**{_POLICY: None}),
    ),
    onnx_fault(
        "aspect_policies_swapped",
        "not_larger and not_smaller are swapped",
        _keeps_aspect,
        plan=lambda case: planned(case, **{_POLICY: _OPPOSITE[case.attributes[_POLICY]]}),
    ),
    onnx_fault(
        "axes_order_ignored",
        "axes are taken in ascending order, whatever order they are listed in",
        lambda case: _listed_axes(case) != sorted(_listed_axes(case)),
        plan=lambda case: planned(case, axes=tuple(sorted(_listed_axes(case)))),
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
