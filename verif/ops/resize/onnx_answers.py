"""What ONNX leaves open, or says in two ways. docs/operators/resize.md argues each reading."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.interpolation import CUBIC_GAIN
from verif.ops.resize.accuracy import accept_blend, answer_for, blend_with_error, within_reach
from verif.ops.resize.convention import plan_for, plan_of
from verif.ops.resize.onnx import OnnxResize, length_ratio_plan
from verif.ops.resize.plan import Axis, Plan

_EITHER_INTEGER = 0.5
"""This much more than rounding to nearest reaches the integer on either side."""


def _read_as(plan: Plan, case: Case, image: Array) -> list[Expected] | None:
    if plan == plan_of(case):
        return None
    return [answer_for(plan, case.dtype, image, 0 if case.dtype.is_float else _EITHER_INTEGER)]


def _either_integer(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    if plan.kernel == "nearest" or case.dtype.is_float:
        return None
    return [answer_for(plan, case.dtype, operands[0], _EITHER_INTEGER)]


def _unchanged(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    if not isinstance(case.attributes, OnnxResize) or plan.extrapolation is not None:
        return None
    axes = tuple(
        Axis.copied(axis.index, axis.length) if axis.count == axis.length else axis
        for axis in plan.axes
    )
    return _read_as(replace(plan, axes=axes), case, operands[0])


def _zero_weights(case: Case, operands: Arrays) -> list[Expected] | None:
    plan, dtype, image = plan_of(case), case.dtype, operands[0]
    non_finite = ~np.isfinite(dtype.to_real(image))
    if plan.kernel == "nearest" or not non_finite.any():
        return None
    nan = dtype.from_real(np.nan)
    return [answer_for(plan, dtype, image).also(within_reach(plan, non_finite), nan, nan)]


def _fractional_length(case: Case, operands: Arrays) -> list[Expected] | None:
    if not isinstance(case.attributes, OnnxResize):
        return None
    plan = case.attributes.plan(case.operands[0].shape, fractional_lengths=True)
    return _read_as(plan, case, operands[0])


def _opset_10(transform: str, rounding: str, case: Case, operands: Arrays) -> list[Expected] | None:
    own = case.attributes
    if not isinstance(own, OnnxResize) or own.opset != 10 or own.blends:
        return None
    reading = own.but(coordinate_transformation_mode=transform, nearest_mode=rounding)
    return _read_as(plan_for(case.operands[0].shape, reading), case, operands[0])


def _length_ratio(case: Case, operands: Arrays) -> list[Expected] | None:
    # This transform exists only because the scale is not that ratio.
    is_symmetric = case.attributes.transform == "half_pixel_symmetric"
    if not isinstance(case.attributes, OnnxResize) or is_symmetric:
        return None
    return _read_as(length_ratio_plan(case), case, operands[0])


def _fixed_point(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    if plan.kernel == "nearest" or case.dtype.storage.itemsize > 1:
        return None
    gain = CUBIC_GAIN if plan.kernel == "cubic" else 1
    between_axes = sum(0.5 * gain**later for later in range(1, len(plan.axes)))
    if plan.is_exact_in_float32 and between_axes <= _EITHER_INTEGER:
        return None
    blended = blend_with_error(plan, case.dtype, operands[0], weight_error=2.0**-10)
    return [accept_blend(plan, blended.widened(max(between_axes, _EITHER_INTEGER)), case.dtype)]


FORMAT_ANSWERS = (
    FormatAnswer(
        "onnx_integer", "onnx", "either integer: ONNX states no rounding", _either_integer
    ),
    FormatAnswer(
        "onnx_unchanged",
        "onnx",
        "an axis that keeps its length is copied",
        _unchanged,
        is_other_reading=True,
    ),
    FormatAnswer("onnx_zero_weights", "onnx", "a NaN may leak along any axis", _zero_weights),
    FormatAnswer(
        "onnx_fractional_length",
        "onnx",
        "the resized length is the input's times the scale, unrounded, as in ONNX's node tests",
        _fractional_length,
        is_other_reading=True,
    ),
    *(
        FormatAnswer(
            f"onnx_{transform}_{rounding}",
            "onnx",
            f"{transform} with {rounding}: opset 10 states neither coordinates nor rounding",
            partial(_opset_10, transform, rounding),
            is_other_reading=True,
        )
        for transform, rounding in product(
            ("asymmetric", "align_corners"), ("round_prefer_floor", "round_prefer_ceil")
        )
    ),
)
TOLERATED_ANSWERS = (
    ToleratedAnswer(
        "onnx_length_ratio",
        ("onnx",),
        "output length over input length replaces the scale, which ONNX's text can be read to say, "
        "though its node tests do not",
        _length_ratio,
        is_other_reading=True,
    ),
    ToleratedAnswer(
        "onnx_fixed_point",
        ("onnx",),
        "an 8-bit blend has 10-bit weights or rounds after each axis, and ONNX states no precision",
        _fixed_point,
    ),
)
