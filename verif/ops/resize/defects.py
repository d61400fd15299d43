"""Where runtimes depart from the specifications."""

from collections.abc import Callable
from typing import Any

from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.kit.types import F32, I8, QI8, QU8, U8
from verif.ops.resize import litert
from verif.ops.resize.flags import NOT_BOTH_FLAGS
from verif.ops.resize.onnx import OnnxResize
from verif.ops.resize.plan import Plan, plan_of


def _filters(case: Case) -> bool:
    return isinstance(own := case.attributes, OnnxResize) and own.blends and own.antialias == 1


def _scaled_axes(case: Case) -> set[int]:
    """ONNX Runtime picks its kernel by these, even where a scale moves nothing."""
    own, before, after = case.attributes, case.operands[0].shape, case.outputs[0].shape
    if not isinstance(own, OnnxResize):
        return {index for index, length in enumerate(before) if length != after[index]}
    scales = zip(own.listed_axes(len(before)), own.exact_scales(before), strict=True)
    return {index for index, scale in scales if scale != 1}


def _is_channels_last(case: Case) -> bool:
    return len(case.operands[0].shape) == 4 and 1 in _scaled_axes(case)


def _has_coarse_weights(case: Case, plan: Plan) -> bool:
    eight_bit_linear = case.dtype.storage.itemsize == 1 and plan.kernel == "linear"
    plain = _is_channels_last(case) and not _filters(case)
    return eight_bit_linear and plain and not plan.is_exact_in_float32


def _borrows_faulty_filter(case: Case, plan: Plan) -> bool:
    is_plain_cubic = plan.kernel == "cubic" and not _filters(case)
    grows = all(axis.count >= axis.length for axis in plan.axes)
    shows = case.dtype.bits == 8 or plan.extrapolation is not None
    return is_plain_cubic and _is_channels_last(case) and grows and shows


def _has_no_kernel(case: Case, plan: Plan) -> bool:
    if plan.kernel == "nearest":
        return False
    rank = len(case.operands[0].shape)
    moved = _scaled_axes(case) | {axis.index for axis in plan.axes if not axis.is_identity}
    images = rank == 2 or (rank == 4 and moved <= {2, 3})
    channels_last = rank == 4 and moved <= {1, 2}
    if plan.kernel == "cubic":
        plain_integers = not case.dtype.is_float and not _filters(case)
        return plain_integers or not (images or (channels_last and _filters(case)))
    volumes = rank == 3 or (rank == 5 and moved <= {2, 3, 4})
    excludes = plan.exclude_outside and not _filters(case)
    return excludes or not (images or channels_last or volumes)


def _ort(name: str, reason: str, condition: Callable[[Case, Plan], object], **rest: Any) -> Defect:
    def applies(case: Case) -> bool:
        return not case.expects_refusal and bool(condition(case, plan_of(case)))

    return Defect(f"ort_{name}", "onnxruntime-unoptimized", "1.32", reason, applies, **rest)


DEFECTS = (
    Defect(
        "litert_reads_past_input",
        "litert",
        "2.4.1",
        "int8 and int16 bilinear round the step to 10 bits, and read past the input when that "
        "carries a coordinate beyond its end, as from 1 to 55",
        litert.reads_past_input,
        kind="unsafe",
        example='op = "resize", dtype = "qi8", inputs = [{ shape = [1, 1, 1, 1] }], '
        "attributes = { size = [1, 55] }",
    ),
    _ort(
        "no_resize_kernel",
        "no kernel for linear over these axes, linear exclude_outside without antialias, cubic "
        "on anything but channels-first images, or integer cubic without antialias",
        _has_no_kernel,
        kind="gap",
    ),
    _ort(
        "no_nearest_with_filter_settings",
        "nearest is refused with antialias or exclude_outside, which have no effect on it",
        lambda case, plan: (
            isinstance(own := case.attributes, OnnxResize)
            and not own.blends
            and (own.antialias or own.exclude_outside)
        ),
        kind="gap",
        example='op = "resize", dtype = "f32", inputs = [{ shape = [1] }], '
        "attributes = { sizes = [2], antialias = 1 }",
    ),
    _ort(
        "coarse_integer_weights",
        "8-bit channels-last linear cuts its weights to 10 bits and then truncates the sum, so a "
        "result can be neither of the integers around the true value",
        _has_coarse_weights,
        kind="tolerated",
    ),
    _ort(
        "antialias_rounds_between_axes",
        "uint8 antialias rounds after each axis, which adds up three roundings in a volume",
        lambda case, plan: _filters(case) and case.dtype.plain is U8 and len(plan.axes) > 2,
        kind="tolerated",
    ),
    _ort(
        "policy_ignores_negative_axes",
        "with keep_aspect_ratio_policy, axes counted from the back are not resized",
        lambda case, plan: (
            isinstance(own := case.attributes, OnnxResize)
            and own.keeps_aspect
            and min(own.axes or [0]) < 0
        ),
    ),
    _ort(
        "crop_ignores_roi_at_same_length",
        "tf_crop_and_resize copies an axis that keeps its length, whatever its region",
        lambda case, plan: (
            plan.extrapolation is not None
            and any(axis.count == axis.length and not axis.is_identity for axis in plan.axes)
        ),
    ),
    _ort(
        "antialias_misplaces_extrapolation",
        "channels-last antialias puts extrapolation_value at the wrong elements",
        lambda case, plan: (
            _filters(case) and plan.extrapolation is not None and _is_channels_last(case)
        ),
    ),
    _ort(
        "antialias_treats_int8_as_unsigned",
        "int8 antialias clamps to [0, 255], so negative results become 0",
        lambda case, plan: _filters(case) and case.dtype.plain is I8,
    ),
    _ort(
        "antialias_narrows_between_axes",
        "uint8 antialias saturates after each axis, which loses cubic's overshoot",
        lambda case, plan: _filters(case) and case.dtype.plain is U8 and plan.kernel == "cubic",
    ),
    _ort(
        "cubic_upscale_has_antialias_bugs",
        "a channels-last cubic upscale runs the antialias kernel, which clamps 8-bit values to "
        "[0, 255] after each axis and misplaces extrapolation_value",
        _borrows_faulty_filter,
        example='op = "resize", dtype = "i8", inputs = [{ shape = [1, 2, 2, 2] }], '
        'attributes = { mode = "cubic", sizes = [1, 3, 3, 2] }',
    ),
    Defect(
        "xnnpack_runs_both_flags",
        "litert-xnnpack",
        "2.4.1",
        "bilinear with both flags set runs, though LiteRT's own kernel rejects it",
        lambda case: case.rule == NOT_BOTH_FLAGS and case.dtype in (F32, QI8, QU8),
        kind="tolerated",
    ),
)
