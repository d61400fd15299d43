"""Wrong implementations of grid_sample. Most replace one of the reference's steps."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Fault, Implementation
from verif.ops.grid_sample import reference
from verif.ops.grid_sample.attributes import KERNELS, Axis, Plan, plan_of
from verif.ops.grid_sample.reference import EXACT, Taps
from verif.ops.kit import faults as common
from verif.ops.kit.calls import input_shape, rank_of

_FIELD = 2**16
_CHANNEL_BLOCK = 64


def _replacing(**steps: Any) -> Implementation:
    faulty = replace(EXACT, **steps)

    def run(case: Case, operands: Arrays) -> Arrays:
        image, grid = operands
        result = faulty.sample(plan_of(case), image, grid, case.outputs[0].shape)
        return [result.astype(case.dtype.storage)]

    return run


_correct = _replacing()
_misreading = partial(common.misreading, _correct)


def _moving(change: Callable[[Array], Array]) -> Implementation:
    """Spoils each point's pixel coordinates."""
    return _replacing(unnormalize=lambda axis, grid: change(reference.unnormalize(axis, grid)))


def _using(*kernels: str, padding: str | None = None) -> Condition:
    """Whether a case has one of any kernels named, and any padding named."""
    return lambda case: (
        case.attributes.kernel in (kernels or KERNELS)
        and padding in (None, case.attributes.padding_mode)
    )


def _wrong_default(attribute: str, value: object) -> Fault:
    return Fault(
        f"{attribute}_defaults_to_{value}",
        f"an omitted {attribute} is taken as {value}",
        _misreading(**{attribute: value}),
        lambda case: attribute not in case.attributes.stated,
    )


def _in_float16(axis: Axis, grid: Array) -> Array:
    from_edge = (grid.astype(np.float16) + 1) * np.float16(min(axis.span / 2, DType.F16.highest))
    at = from_edge + np.float16(axis.centre - axis.span / 2)
    return np.asarray(np.nan_to_num(at), np.float64)


def _reflected_once(plan: Plan, axis: Axis, at: Array) -> Array:
    reach = 1.5 * axis.span
    return reference.reflect(axis, np.clip(at, axis.centre - reach, axis.centre + reach))


def _outside_dropped(plan: Plan, axis: Axis, at: Array) -> Array:
    return np.where((at < 0) | (at > axis.length - 1), -reference.REACH, at)


def _truncated(plan: Plan, at: Array) -> Taps:
    first = np.trunc(at)
    return Taps(np.stack([first, first + 1]), np.stack([1 - (at - first), at - first]))


def _coarse_weights(plan: Plan, at: Array) -> Taps:
    indices, weights = reference.weigh(plan, at)
    return Taps(indices, np.rint(weights * 2**10) / 2**10)


def _masked_by_weight(case: Case, operands: Arrays) -> Arrays:
    (right,) = _correct(case, operands)
    (clamped,) = _misreading(padding_mode="border")(case, operands)
    return [np.where(np.isfinite(right), right + 0 * clamped, right)]


def _as_channels_first(plan: Plan, image: Array) -> Array:
    planar = image.reshape(len(image), image.shape[-1], *image.shape[1:-1])
    return reference.load(replace(plan, channels_last=False), planar)


def _whole_channel_blocks(plan: Plan, image: Array) -> Array:
    pixels = reference.load(plan, image)
    pixels[..., pixels.shape[-1] // _CHANNEL_BLOCK * _CHANNEL_BLOCK :] = 0
    return pixels


def _first_points(plan: Plan, result: Array, shape: tuple[int, ...]) -> Array:
    result[:, _FIELD:] = 0
    return reference.store(plan, result, shape)


def _float_edges() -> list[Fault]:
    """Only nearest moves data, and so must keep subnormals and the sign of zero."""
    faults, of_moves = common.float_edge_faults(_correct), "negative_zero_lost subnormals_flushed"
    moved = (replace(each, applies=_using("nearest")) for each in common.named(faults, of_moves))
    return [*common.without(faults, of_moves), *moved]


_ties_away = _replacing(round=lambda at: np.trunc(at + np.copysign(0.5, at)))

FAULTS = (
    # Attributes.
    Fault(
        "new_mode_names_run_as_nearest",
        "opset 20's linear and cubic are not known, and run as nearest",
        _misreading(mode="nearest"),
        lambda case: case.attributes.stated.get("mode") in ("linear", "cubic"),
        report="https://github.com/onnx/onnx-tensorrt/pull/1060",
    ),
    Fault(
        "align_corners_ignored",
        "align_corners is ignored",
        _misreading(align_corners=None),
        lambda case: case.attributes.align_corners,
    ),
    Fault(
        "padding_mode_ignored",
        "padding_mode is ignored",
        _misreading(padding_mode=None),
        lambda case: case.attributes.padding_mode != "zeros",
    ),
    _wrong_default("mode", "nearest"),
    _wrong_default("padding_mode", "border"),
    _wrong_default("align_corners", 1),
    Fault(
        "volumes_refused",
        "the input is assumed to have four axes",
        common.refusing,
        lambda case: rank_of(case) == 5,
        report="https://github.com/apache/tvm/issues/19688",
    ),
    # Kernels.
    Fault(
        "ties_away_from_zero", "nearest rounds a tie away from zero", _ties_away, _using("nearest")
    ),
    Fault(
        "volume_ties_away_from_zero",
        "nearest rounds a tie away from zero in volumes, though to even in images",
        _ties_away,
        lambda case: rank_of(case) == 5 and case.attributes.kernel == "nearest",
        report="https://github.com/pytorch/pytorch/pull/97000",
    ),
    Fault(
        "ties_down",
        "nearest rounds a tie down",
        _replacing(round=lambda at: np.ceil(at - 0.5)),
        _using("nearest"),
    ),
    Fault(
        "negative_coordinate_truncated",
        "linear rounds a coordinate towards zero instead of down",
        _replacing(weigh=_truncated),
        _using("linear"),
    ),
    Fault(
        "cubic_coefficient_of_a_half",
        "the cubic coefficient is -0.5, not -0.75",
        _replacing(weigh=partial(reference.weigh, a=-0.5)),
        _using("cubic"),
    ),
    # Padding.
    Fault(
        "outside_point_not_blended",
        "a point past the end pixels is zero, even if some of its taps are inside",
        _replacing(pad_point=_outside_dropped),
        _using(padding="zeros"),
    ),
    Fault(
        "reflected_once",
        "a point is reflected once and then clamped",
        _replacing(pad_point=_reflected_once),
        _using(padding="reflection"),
    ),
    Fault(
        "reflected_taps_clamped",
        "cubic reflects the point, but clamps its taps",
        _replacing(
            pad_taps=lambda plan, *rest: reference.pad_taps(replace(plan, padding="border"), *rest)
        ),
        _using("cubic", padding="reflection"),
    ),
    Fault(
        "mirror_ignores_align_corners",
        "a point is always reflected at the centres of the end pixels",
        _replacing(pad_point=lambda plan, axis, at: reference.reflect(Axis(axis.length, True), at)),
        lambda case: _using(padding="reflection")(case) and not case.attributes.align_corners,
    ),
    Fault(
        "reflection_period_of_zero",
        "reflection on an aligned axis of length 1 divides by zero, and gives NaN",
        common.after(_correct, lambda _, values: np.full_like(values, np.nan)),
        lambda case: (
            (plan := plan_of(case)).padding == "reflection"
            and any(axis.span == 0 for axis in plan.axes)
        ),
    ),
    Fault(
        "nan_leaks_into_padding",
        "a tap in the zero padding reads the edge with a weight of zero, so NaN leaks",
        _masked_by_weight,
        lambda case: case.data == "special" and _using("linear", "cubic", padding="zeros")(case),
    ),
    # Narrow fields, addressing and special values.
    Fault(
        "coordinate_in_float16",
        "coordinates are computed in float16",
        _replacing(unnormalize=_in_float16),
        report="https://github.com/pytorch/pytorch/issues/96429",
    ),
    Fault(
        "coordinate_of_8_fraction_bits",
        "a coordinate has 8 fraction bits",
        _moving(lambda at: np.rint(at * 2**8) / 2**8),
    ),
    Fault(
        "coordinate_of_16_whole_bits",
        "a coordinate wraps at 32,768 pixels",
        _moving(lambda at: at - np.floor(at / _FIELD + 0.5) * _FIELD),
    ),
    Fault(
        "weights_of_10_bits",
        "weights have 10 fraction bits",
        _replacing(weigh=_coarse_weights),
        _using("linear", "cubic"),
    ),
    common.address_of_16_bits(_correct),
    Fault(
        "point_counter_of_16_bits",
        "only the first 65,536 points of a batch are written",
        _replacing(store=_first_points),
        lambda case: math.prod(case.operands[1].shape[1:-1]) > _FIELD,
    ),
    Fault(
        "grid_axes_in_tensor_order",
        "a point is read as (y, x), not (x, y)",
        _replacing(components=lambda grid: reference.components(grid)[::-1]),
    ),
    Fault(
        "first_grid_repeated",
        "every batch uses the first batch's grid",
        _replacing(components=lambda grid: reference.components(grid[:1].repeat(len(grid), 0))),
        lambda case: case.operands[1].shape[0] > 1,
    ),
    Fault(
        "layout_ignored",
        "a channels-last image is read as channels-first",
        _replacing(load=_as_channels_first),
        lambda case: case.attributes.channels_last,
    ),
    Fault(
        "channel_tail_dropped",
        f"channels are done in blocks of {_CHANNEL_BLOCK}, and a partial last one is left zero",
        _replacing(load=_whole_channel_blocks),
        lambda case: input_shape(case)[-1 if case.attributes.channels_last else 1] > _CHANNEL_BLOCK,
    ),
    common.tail_dropped(_correct, 16),
    common.first_batch_repeated(_correct),
    *_float_edges(),
)
