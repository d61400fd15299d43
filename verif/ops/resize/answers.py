"""A case's answers: the primary one, and those of one format's own arithmetic."""

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Arrays, DType
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.kit.slabs import in_slabs
from verif.ops.resize import litert, onnx_answers, tosa
from verif.ops.resize.accuracy import accept_blend, answer_for, blend_with_error
from verif.ops.resize.convention import plan_of
from verif.ops.resize.flags import method_of
from verif.ops.resize.reference import EXACT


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


def _litert(case: Case, operands: Arrays) -> list[Expected] | None:
    if not litert.uses_fixed_point(case) or litert.reads_past_input(case):
        return None
    return [Expected(litert.fixed_point_bilinear(case, operands[0]))]


def _litert_optimized(case: Case, operands: Arrays) -> list[Expected] | None:
    values = litert.fixed_point_nearest(case, operands[0])
    return None if values is None else [Expected(values)]


def _xnnpack(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    if plan.kernel == "nearest" or case.dtype not in (DType.QI8, DType.QU8):
        return None
    if plan.is_exact_in_float32:
        return None
    blended = blend_with_error(plan, case.dtype, operands[0], weight_error=2.0**-12)
    return [accept_blend(plan, blended, case.dtype)]


def _in_f16(case: Case, operands: Arrays) -> list[Expected] | None:
    plan = plan_of(case)
    if plan.kernel == "nearest":
        return None
    blended = blend_with_error(plan, case.dtype, operands[0])
    terms = sum(taps.weights.shape[1] for taps in EXACT.taps(plan))
    error = accumulation_error(blended.exact, blended.peak, terms)
    return [accept_blend(plan, blended.widened(error), case.dtype)]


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
        return [
            Expected(tosa.accumulate(plan, ratios, image).astype(case.outputs[0].dtype.storage))
        ]
    multiplier, shift = tosa.divider(ratios, dtype)
    bias = 128 if dtype.plain is DType.U8 else 0
    total = tosa.accumulate(plan, ratios, image.astype(np.int64) - bias)
    scaled = ((total * multiplier + 2 ** (shift - 1)) >> shift) + bias
    return [Expected(in_slabs(dtype.from_real, scaled))]


FORMAT_ANSWERS = (
    FormatAnswer(
        "litert",
        "tflite",
        "LiteRT's bilinear with 10-bit coordinates",
        _litert,
        emulates_witness=True,
    ),
    FormatAnswer(
        "litert_optimized",
        "tflite",
        "nearest with a 16-bit step",
        _litert_optimized,
        is_other_reading=True,
    ),
    FormatAnswer("xnnpack", "tflite", "bilinear with weights rounded to 11 bits", _xnnpack),
    *onnx_answers.FORMAT_ANSWERS,
    FormatAnswer("tosa", "tosa", "TOSA 1.0's arithmetic and error bound", _tosa, True),
)
TOLERATED_ANSWERS = (f16_arithmetic(_in_f16), *onnx_answers.TOLERATED_ANSWERS)
