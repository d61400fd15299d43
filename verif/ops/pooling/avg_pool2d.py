"""avg_pool2d: the mean of each window of an image."""

from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.activation import activated, activated_steps, clamped
from verif.ops.kit.arithmetic.bounds import Accuracy, dot_product, from_float32
from verif.ops.kit.arithmetic.exact_sums import exact_sums
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding, require_factors, tosa_answer
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import (
    centred,
    has_16_bit_zero_point,
    scale_of,
    with_power_of_two,
    zero_point_of,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import F16, F32, QI8, QU8
from verif.ops.kit.windows.geometry import window_of
from verif.ops.pooling import forms
from verif.ops.pooling.avg_pool2d_faults import EXEMPTIONS, average_faults
from verif.ops.pooling.family import pooling
from verif.ops.pooling.reference import AVERAGE, Average, accumulator_of, counted_taps, window_size
from verif.ops.pooling.rules import SYMMETRIC_16_BITS, usual_tensor

_LONGEST_F16_SUM = 256
"""Past this many taps, the bound for f16 steps is more than a quarter of the result."""


def _calibrate(call: Call[Average]) -> Call[Average]:
    """A tensor without quantization gets the other's, or else the usual one."""
    (image,), (output,), pool = call.operands, call.outputs, call.attributes
    is_short_f16 = call.dtype is F16 and window_size(call) <= _LONGEST_F16_SUM
    rule = f"an f16 accumulator needs f16, and at most {_LONGEST_F16_SUM} taps"
    require(is_short_f16 or not pool.accumulator, rule)
    require(call.dtype.is_quantized or not pool.ties, "ties needs a quantized type")
    if not call.dtype.is_quantized:
        return call
    usual = usual_tensor(call.dtype, ())
    usual = with_power_of_two(usual) if pool.ties == "even" else usual
    image = or_else(image, or_else(output, usual))
    output = or_else(output, image)
    SYMMETRIC_16_BITS.require(not has_16_bit_zero_point(image, output))
    require_factors(scale_of(image) / scale_of(output))
    if pool.ties == "even":  # Then float32 rounds nothing before QuantizeLinear does.
        counts = np.concatenate([counted_taps(call, axis) for axis in window_of(call)])
        is_exact = has_power_of_two_scales(image, output) and not (counts & (counts - 1)).any()
        rule = "ties to even need scales and divisors that are powers of two, the latter up to 512"
        require(is_exact and window_size(call) <= 512, rule)
    return call.but(operands=(image,), outputs=(output,))


def _meant_for(call: Call[Average]) -> Collection[str]:
    """TFLite changes neither the scale nor the zero point, and TOSA only the latter."""
    (image,), (output,), pool = call.operands, call.outputs, call.attributes
    formats = set(FORMATS)
    if image.quantization != output.quantization:
        formats &= {"onnx", "tosa"} if scale_of(image) == scale_of(output) else {"onnx"}
    if pool.ties == "away":  # LiteRT rounds away from a stored 0, and TOSA from the zero point.
        formats &= {"tosa"} if image.stored_zero else {"tflite", "tosa"}
    if pool.ties == "even":
        formats &= {"onnx"}
    return {"tosa"} if pool.accumulator else formats


def _check_values(case: Case[Average], operands: Arrays) -> None:
    sizes = np.abs(case.dtype.to_real(operands[0]) - case.operands[0].stored_zero)
    sums = AVERAGE.folded(case, np.where(np.isfinite(sizes), sizes, 0))
    accumulator = accumulator_of(case)
    rule = f"the absolute values of a window must add up to no more than {accumulator} holds"
    require(sums.max(initial=0) <= accumulator.highest, rule)


def _mean(case: Case, image: Array) -> Array:
    sums = exact_sums(partial(AVERAGE.folded, case), window_size(case), image)
    return AVERAGE.divided(case, sums)


def _mean_within(accuracy: Accuracy, case: Case[Average], operands: Arrays) -> list[Expected]:
    (expected,) = Arithmetic(_mean, accuracy).reference(case, operands)
    return [clamped(case, Expected(expected.values) if case.attributes.ties else expected)]


def _dot_product_error(accumulator: DType, case: Case, exact: Array, image: Array) -> Array:
    return dot_product(case, _mean(case, np.abs(image)), window_size(case), accumulator)


def _by_tosa_rule(accumulator: DType, case: Case, operands: Arrays) -> list[Expected]:
    return _mean_within(partial(_dot_product_error, accumulator), case, operands)


def _reference(case: Case[Average], operands: Arrays) -> list[Expected]:
    if accumulator_of(case) is F16:
        return _by_tosa_rule(F16, case, operands)
    return _mean_within(from_float32(partial(_dot_product_error, F32)), case, operands)


def _centred_sums(case: Case, operands: Arrays) -> Array:
    return AVERAGE.folded(case, centred(case.operands[0], operands[0])).astype(np.int64)


def _litert(case: Case, operands: Arrays) -> list[Expected] | None:
    if not case.dtype.is_quantized:
        return None
    zero, counts = zero_point_of(case.operands[0]), AVERAGE.divisors(case)
    sums = _centred_sums(case, operands) + zero * counts
    stored = np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
    return [Expected(activated_steps(case, stored - zero))]


def _reciprocal(counts: Array) -> Factor:
    """TOSA's `reciprocal_scale`."""
    bits = np.frexp(counts - 1)[1].astype(np.int64)
    return Factor(((2**30 + 1) << bits) // counts, 30 + bits)


def _tosa(case: Case, operands: Arrays, rounding: Rounding) -> Array:
    factor = _reciprocal(AVERAGE.divisors(case))
    return activated_steps(case, rounding(_centred_sums(case, operands), factor))


def _tosa_f16(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    return _by_tosa_rule(accumulator_of(case), case, operands) if case.dtype is F16 else None


def _tf_f16(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    if case.dtype is not F16 or window_size(case) > _LONGEST_F16_SUM:
        return None
    return _by_tosa_rule(F16, case, operands)


def _either_neighbour(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    return _reference(case.with_attributes(ties=None), operands) if case.attributes.ties else None


def _f16_error(case: Case, exact: Array, image: Array) -> Array:
    return accumulation_error(exact, _mean(case, np.abs(image)), window_size(case))


def _outgrows_f16(case: Case) -> bool:
    if case.dtype is not F16:
        return False
    if window_size(case) > _LONGEST_F16_SUM:
        return case.data not in ("needles", "infinite_end")
    largest = np.nanmax(np.abs(case.values.get(0, 0)), initial=0)
    return case.data == "plateaus" or float(largest) * window_size(case) > F16.highest


def _counts_beside_an_overhang(case: Case[Average]) -> bool:
    return case.attributes.count_include_pad and any(a.overhang > a.after for a in window_of(case))


_ACTIVATED = Arithmetic(lambda case, image: activated(case, _mean(case, image)))
_ANSWERS = (
    FormatAnswer("litert", "tflite", "LiteRT's integer division", _litert, emulates_witness=True),
    tosa_answer(_tosa),
    onnx_ties(_reference, _ACTIVATED.real_results),
    FormatAnswer("tf_f16", "tf", "the same bound, with every step rounded to f16", _tf_f16),
    FormatAnswer("tosa_f16", "tosa", "TOSA's rule for dot products", _tosa_f16),
)
_TOLERATED = (
    f16_arithmetic(partial(_mean_within, _f16_error)),
    ToleratedAnswer(
        "other_ties", ("tflite",), "TFLite does not say how a tie is rounded", _either_neighbour
    ),
)
_DEFECTS = (
    Defect(
        "avg_pool_sums_in_f16",
        "tensorflow",
        "2.20",
        "AvgPool keeps an f16 sum and its count in f16, so they overflow or stop growing",
        _outgrows_f16,
    ),
    Defect(
        "avg_pool_clamps_nan",
        "litert-xnnpack",
        "2.4.1",
        "with no fused activation, an average that is NaN is clamped to -inf",
        lambda case: case.data in ("infinities", "nan"),
        "tolerated",
    ),
    Defect(
        "fused_average_refuses_dilations",
        "onnxruntime",
        "1.32",
        "the optimizer makes a QLinearAveragePool, and then refuses it for its `dilations`",
        lambda case: case.dtype in (QI8, QU8) and case.attributes.is_dilated,
    ),
    Defect(
        "fused_average_rounds_ties_to_odd",
        "onnxruntime",
        "1.32",
        "the fused QLinearAveragePool adds the zero point first, so an odd one moves a tie a step",
        lambda case: case.dtype in (QI8, QU8) and case.attributes.ties == "even",
        "tolerated",
    ),
    Defect(
        "fused_average_counts_overhang",
        "onnxruntime",
        "1.32",
        "the fused QLinearAveragePool counts what `ceil_mode` lets hang over the padding",
        lambda case: case.dtype in (QI8, QU8) and _counts_beside_an_overhang(case),
    ),
)
AVG_POOL2D = pooling(
    "avg_pool2d",
    AVERAGE,
    attributes=Average,
    calibrate=_calibrate,
    check_values=_check_values,
    meant_for=_meant_for,
    reference=_reference,
    computation=Computation.APPROXIMATED,
    format_answers=_ANSWERS,
    tolerated_answers=_TOLERATED,
    forms=forms.OF_AVERAGE,
).extended(
    rules=[SYMMETRIC_16_BITS], faults=average_faults(), exemptions=EXEMPTIONS, defects=_DEFECTS
)
