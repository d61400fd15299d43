"""A case's answers: the primary one, those of one format's own arithmetic, and ONNX's readings.

ONNX leaves some things open, or says them in two ways. docs/operators/resize.md argues each.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.interpolation import CUBIC_GAIN
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.slabs import in_slabs
from verif.ops.resize import litert, tosa
from verif.ops.resize.accuracy import accept_blend, answer_for, blend_with_error, within_reach
from verif.ops.resize.flags import method_of
from verif.ops.resize.onnx import OnnxResize, length_ratio_plan
from verif.ops.resize.plan import Axis, Plan, plan_for, plan_of
from verif.ops.resize.reference import EXACT

_EITHER_INTEGER = 0.5
"""This much more than rounding to nearest reaches the integer on either side."""


def primary_answer(case: Case, operands: Arrays) -> list[Expected]:
    plan = plan_of(case)
    # What only TOSA can state has integer coordinates, so nothing but a float blend may vary.
    only_tosa = isinstance(case.attributes, tosa.TosaResize) and method_of(case) is None
    if only_tosa and plan.kernel == "nearest":
        return [Expected(EXACT.pick(plan, operands[0]))]
    if tosa.returns_accumulator(case):
        return _tosa(case, operands)
    return [answer_for(plan, case.dtype, operands[0])]


def computation(case: Case) -> Computation:
    if plan_of(case).kernel == "nearest":
        return Computation.MOVED
    return Computation.EXACT if tosa.returns_accumulator(case) else Computation.APPROXIMATED


def _xnnpack(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    is_blended = plan.kernel != "nearest" and case.dtype in (DType.QI8, DType.QU8)
    if not is_blended or plan.is_exact_in_float32:
        return None
    return [answer_for(plan, case.dtype, operands[0], weight_error=2.0**-12)]


def _in_f16(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    if plan.kernel == "nearest":
        return None
    blended = blend_with_error(plan, case.dtype, operands[0])
    terms = sum(taps.weights.shape[1] for taps in EXACT.taps(plan))
    error = accumulation_error(blended.exact, blended.peak, terms)
    return [accept_blend(plan, blended._replace(error=blended.error + error), case.dtype)]


def _tosa(case: Case, operands: Arrays) -> list[Expected]:
    plan, dtype, image = plan_of(case), case.dtype, operands[0]
    if plan.kernel == "nearest":
        flushed = tosa_flushing(EXACT.run).compute(case, operands)
        return list(flushed or [Expected(EXACT.pick(plan, image))])
    if dtype.is_float:
        values = dtype.to_real(image)
        peak = np.abs(values[np.isfinite(values)]).max(initial=0)
        ulps = 20 * 2.0**-dtype.fraction_bits * max(peak, dtype.smallest_normal)
        blended = blend_with_error(plan, dtype, image)
        error = np.asarray(max(ulps, 0.006 * peak))
        return [accept_blend(plan, blended._replace(error=error), dtype)]
    ratios = tosa.ratios_of(case)
    if tosa.returns_accumulator(case):
        total = tosa.accumulate(plan, ratios, image)
        return [Expected(total.astype(case.outputs[0].dtype.storage))]
    multiplier, shift = tosa.divider(ratios, dtype)
    bias = 128 if dtype.plain is DType.U8 else 0
    total = tosa.accumulate(plan, ratios, image.astype(np.int64) - bias)
    scaled = ((total * multiplier + 2 ** (shift - 1)) >> shift) + bias
    return [Expected(in_slabs(dtype.from_real, scaled))]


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
    reading = own.but(opset=11, coordinate_transformation_mode=transform, nearest_mode=rounding)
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
    extra_error = max(between_axes, _EITHER_INTEGER)
    return [answer_for(plan, case.dtype, operands[0], extra_error, weight_error=2.0**-10)]


FORMAT_ANSWERS = (
    FormatAnswer(
        "litert",
        "tflite",
        "LiteRT's bilinear with 10-bit coordinates",
        litert.bilinear,
        emulates_witness=True,
    ),
    FormatAnswer(
        "litert_optimized",
        "tflite",
        "nearest with a 16-bit step",
        litert.optimized_nearest,
        is_other_reading=True,
    ),
    FormatAnswer("xnnpack", "tflite", "bilinear with weights rounded to 11 bits", _xnnpack),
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
    FormatAnswer("tosa", "tosa", "TOSA 1.0's arithmetic and error bound", _tosa, True),
)
TOLERATED_ANSWERS = (
    f16_arithmetic(_in_f16),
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
