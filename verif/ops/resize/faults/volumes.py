"""Faults of a depth axis that was added to a kernel for images."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Arrays
from verif.core.fault import Fault
from verif.ops.resize.convention import plan_of
from verif.ops.resize.faults.kit import (
    Planner,
    blends,
    both,
    crops,
    fault,
    is_antialiased,
    is_cubic,
    reading,
    transformed,
    uses,
    with_axes,
)
from verif.ops.resize.plan import Axis, Plan
from verif.ops.resize.reference import EXACT, Positions, Taps, weigh


def _depth(plan: Plan) -> Axis:
    return plan.axes[-3]


def _on_depth(misread: Planner) -> Planner:
    return lambda case: with_axes(case, _depth(misread(case)))


def _depth_kernel(kernel: str) -> Callable[[Plan, Axis, Positions], Taps]:
    return lambda plan, axis, at: weigh(
        replace(plan, kernel=kernel) if axis is _depth(plan) else plan, axis, at
    )


def _depth_uses_height(case: Case) -> Plan:
    depth, height, _ = plan_of(case).axes[-3:]
    return with_axes(case, replace(depth, start=height.start, step=height.step))


def _depth_copied(case: Case) -> Plan:
    return with_axes(case, replace(_depth(plan_of(case)), start=Fraction(0), step=Fraction(1)))


def _slice_stride_from_output(case: Case, operands: Arrays) -> Arrays:
    depth, height, width = axes = plan_of(case).axes[-3:]
    spatial = [axis.index for axis in axes]
    volumes = np.moveaxis(operands[0], spatial, (-3, -2, -1))
    starts = np.arange(depth.length)[:, None] * height.count * width.count
    addresses = starts + np.arange(height.length * width.length)
    read = volumes.reshape(*volumes.shape[:-3], addresses.size).take(
        addresses, axis=-1, mode="wrap"
    )
    return EXACT.run(case, [np.moveaxis(read.reshape(volumes.shape), (-3, -2, -1), spatial)])


def _has_depth(case: Case) -> bool:
    return _depth(plan_of(case)).length > 1


FAULTS = [
    fault(
        "depth_not_sampled",
        "each output slice is resized from the input slice of the same index",
        _has_depth,
        plan=_depth_copied,
    ),
    fault(
        "depth_takes_nearest",
        "slices are blended in two dimensions, and depth takes the nearest",
        both(blends, _has_depth),
        weigh=_depth_kernel("nearest"),
    ),
    fault(
        "cubic_depth_is_linear",
        "cubic blends depth linearly",
        both(is_cubic, _has_depth),
        weigh=_depth_kernel("linear"),
    ),
    fault(
        "depth_uses_step_of_height",
        "depth uses the height's scale",
        _has_depth,
        plan=_depth_uses_height,
    ),
    fault(
        "depth_ignores_transform",
        "depth is sampled asymmetrically, whatever the coordinate transform",
        uses("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners"),
        plan=_on_depth(transformed("asymmetric")),
    ),
    fault(
        "depth_not_antialiased",
        "antialias skips the depth axis",
        is_antialiased,
        plan=_on_depth(reading(antialias=None)),
    ),
    fault("depth_not_cropped", "roi is ignored on depth", crops, plan=_on_depth(reading(roi=None))),
    Fault(
        "slice_stride_from_output",
        "the input's slice stride is the output's height times width",
        _slice_stride_from_output,
        _has_depth,
    ),
]
