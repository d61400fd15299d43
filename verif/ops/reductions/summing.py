"""What reduce_sum and reduce_mean share."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_kernels
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.bounds import dot_product, epsilon, precision
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, QUANTIZED_TYPES, ZERO_POINT_TYPES
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    require_factors,
    tosa_answer,
    wrapped,
)
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    centred,
    input_step,
    quantized,
    real_range,
    saturated,
    scale_of,
    spanning,
    zero_point_of,
)
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import or_else
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I32, I64, QI8, QI16, QU8
from verif.ops.reductions import faults, nodes, patterns
from verif.ops.reductions.calls import LONG, call_along
from verif.ops.reductions.family import (
    accuracy_of,
    bounded_reduction,
    f16_steps,
    fitting_values,
    infer,
    with_usual,
)
from verif.ops.reductions.faults import wrong_fold
from verif.ops.reductions.lines import Fold, along_lines, axes_of, line_length, real_lines, to_lines
from verif.ops.reductions.patterns import Pattern

TYPES = (F32, F16, BF16, I32)
INFINITIES = (np.inf,), (-np.inf,), (np.inf, -np.inf), (np.nan,), ()
_LONGEST_SHIFT = 62
_OPTIMIZED_STEPS = 0.75
"""Half a step for the rounded bias, and a quarter for the first of two roundings."""


def _calibrate(is_mean: bool, call: Call) -> Call:
    """The output's range is that of the results, so that a small error shows."""
    dtype, length = call.dtype, max(line_length(call), 1)
    divisor = length if is_mean else 1
    usual = spanning(dtype, (), *((0, 9) if call.data == "zeropoints" else (-5, 7)))
    has_ties = call.data in ("ties", "halves")
    source = or_else(
        call.operands[0], quantized(dtype, (), 0.25, usual.stored_zero) if has_ties else usual
    )
    if call.values:
        output = fitting_values(call, source, lambda lines: lines.sum(1) / divisor)
    elif has_ties:  # With `halves`, every odd sum gives a tie, even in a mean.
        scale = 2 * float(scale_of(source)) / (divisor if call.data == "halves" else 1)
        output = quantized(dtype, (), scale, source.stored_zero)
    elif call.data == "samescale":
        output = source
    else:
        stretch = float(scale_of(source) / scale_of(usual))
        middle = 0.0 if dtype is QI16 else 1.0
        if call.operands[0].quantization:
            middle = sum(real_range(source)) / 2 / stretch
        span = _span_of_sums(call.data, length, middle)
        output = spanning(dtype, (), *(end * stretch / divisor for end in span))
    call = with_usual(call, source, output)
    require_factors(scale_of(source) / scale_of(call.outputs[0]), below=2**30)
    if call.data == USUAL_DATA and not call.values:
        _require_rescalable(is_mean, call, length * (2**15 if dtype is QI16 else 2**8))
    return call


def _span_of_sums(data: str, length: int, middle: float) -> tuple[float, float]:
    """For an input with the usual scale, whose range has that middle."""
    # Rounding the zero point moves the middle a little, which tells in a very long line.
    centre, spread = middle * length, max(9 * math.sqrt(length), abs(middle) * length / 50)
    return {
        "distinct": (centre - spread, centre + spread),
        "needle": (-1, 7.3),
        "extremes": (-4.1, 5.9),
        "level": (-4.1 * length, 5.9 * length),
        "onesign": (-5.3 * length, 7.1 * length),
        "zeropoints": (0, 9.4 * length),
    }[data]


def _check_values(is_mean: bool, case: Case, operands: Arrays) -> None:
    """No format says what an integer overflow gives, or in which order floats are added."""
    if case.dtype.is_quantized:
        sums = _steps(case, operands).cumsum(1)
        require(np.abs(sums).max(initial=0) < 2**31, "a sum of stored values must fit in 32 bits")
        _require_rescalable(is_mean, case, np.abs(sums[:, -1:]).max(initial=0))
        return
    lines = real_lines(case, operands[0])
    is_open = can_overflow(F32 if is_mean and case.dtype is F16 else case.dtype, lines)
    if case.dtype.is_float and not is_mean:  # Terms of one sign overflow in every order.
        is_open &= (lines > 0).any(1) & (lines < 0).any(1)
    require(not is_open.any(), "a partial sum must not overflow, in any order of the terms")


def can_overflow(dtype: DType, lines: Array) -> Array:
    """Marks the lines whose finite elements, in some order, have a partial sum outside the type."""
    if dtype is I64:  # Python's integers do not wrap.
        up, down = (each.astype(object).sum(1) for each in (lines.clip(min=0), lines.clip(max=0)))
        return np.asarray((up > dtype.highest) | (down < dtype.lowest), bool)
    above = lines.sum(1, where=(lines > 0) & (lines < np.inf))
    below = lines.sum(1, where=(lines < 0) & (lines > -np.inf))
    return np.asarray((above > dtype.highest) | (below < dtype.lowest))


def _require_rescalable(is_mean: bool, call: Call, largest_sum: int) -> None:
    """TOSA's RESCALE demands it, and LiteRT's would overflow soon after."""
    limit = 2 ** (int(_factor(is_mean, call).shift) - 1)
    require(largest_sum < limit, "the output's scale must not be so fine that rescaling overflows")


def total(case: Case, lines: Array) -> Array:
    return np.asarray(lines.sum(1))


def mean(case: Case, lines: Array) -> Array:
    return divided(lines.sum(1), line_length(case))


def divided(sums: Array, count: int) -> Array:
    """Integers are rounded toward zero."""
    is_whole = sums.dtype.kind == "i"
    return np.asarray(np.sign(sums) * (abs(sums) // count) if is_whole else sums / count)


def terms(case: Case, lines: Array) -> Array:
    """Adding a zero is"""
    return np.asarray(np.count_nonzero(lines, axis=1))


def total_error(case: Case, lines: Array) -> Array:
    """TOSA sums bf16 in f32, and the other floats in their own type."""
    accumulator = F32 if precision(case) is BF16 else precision(case)
    return dot_product(case, np.abs(lines).sum(1), lines.shape[1], accumulator)


def mean_error(case: Case, lines: Array) -> Array:
    length = lines.shape[1]
    return dot_product(case, np.abs(lines).sum(1) / length, length + 1, precision(case))


def total_error_to_nearest(case: Case, lines: Array) -> Array:
    """Each addition may be rounded or flushed."""
    additions = np.maximum(terms(case, lines) - 1, 0)
    each = np.maximum(np.abs(lines).sum(1) * epsilon(case.dtype) / 2, case.dtype.smallest_normal)
    return np.where(additions, additions * each, 0.0)


def _is_exact_in_float32(is_mean: bool, case: Case, operands: Arrays) -> bool:
    """For a mean, a device may multiply by the count's reciprocal."""
    fits = bool((np.abs(_steps(case, operands)).sum(1) < 2**24).all())
    divides_exactly = not is_mean or line_length(case).bit_count() == 1
    return fits and divides_exactly and has_power_of_two_scales(case.operands[0])


def _steps(case: Case, operands: Arrays) -> Array:
    return to_lines(case, centred(case.operands[0], operands[0]))


def _factor(is_mean: bool, call: Call) -> Factor:
    """For a mean, LiteRT divides the multiplier by the length, and rounds that down."""
    multiplier, shift = factor_of(scale_of(call.operands[0]) / scale_of(call.outputs[0]))
    divisor = line_length(call) if is_mean else 1
    spare = min(divisor.bit_length() - 1, _LONGEST_SHIFT - int(shift))
    return Factor((multiplier << spare) // divisor, shift + spare)


def _emulate(is_mean: bool, case: Case, operands: Arrays, rounding: Rounding) -> Array:
    """An i32 sum of centred values, multiplied once by a factor."""
    steps = rounding(_steps(case, operands).sum(1), _factor(is_mean, case))
    return saturated(case.outputs[0], steps).reshape(case.outputs[0].shape)


def _optimized_mean(case: Case, operands: Arrays) -> list[Expected] | None:
    is_image = rank_of(case) == 4 and axes_of(case) == (1, 2) and case.attributes.keep_dims
    if not (is_image and case.dtype in (QI8, QU8)):
        return None
    slack = _OPTIMIZED_STEPS * scale_of(case.outputs[0])
    accuracy = accuracy_of(lambda case, lines: mean_error(case, lines) + slack)
    return Arithmetic(along_lines(mean), accuracy).reference(case, operands)


def _tosa_quantized(is_mean: bool, write: Writer, output: TensorSpec, data: Value) -> Value:
    summed = nodes.tosa_reduced(write, "REDUCE_SUM", tosa_steps(write, data))
    return rescale(write.graph, summed, _factor(is_mean, write.case), output)


def without_overflow(pattern: Pattern) -> Pattern:
    def draw(case: Case, stream: Stream) -> Array:
        lines, length = pattern(case, stream), line_length(case)
        if case.dtype is F16:
            return lines / (1 << int(patterns.FLOAT_REACH * length / F16.highest).bit_length())
        return divided(lines, length) if case.dtype in (I32, I64) else lines

    return draw


_ANYWHERE = without_overflow(patterns.ANYWHERE)
PATTERNS: dict[str, Pattern] = {
    **dict.fromkeys(("distinct", "ties", "halves", "samescale"), _ANYWHERE),
    "needle": patterns.needle(patterns.constant(0), patterns.unmistakable(patterns.band(0.8, 1))),
    "infinite_needle": patterns.INFINITE_NEEDLE,
    "onesign": without_overflow(patterns.ONE_SIGN),
    "zeropoints": patterns.by_turns(patterns.band(0.8, 1), patterns.ANYWHERE),
    "extremes": patterns.planted(lambda *args: 0 * patterns.level(*args)),
    "level": patterns.level,
    "special": patterns.planted(patterns.ANYWHERE, INFINITIES),
}


def _calls(is_mean: bool, operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((2, 1031), (1,), "long", "onesign")
    yield call((23, 29, 2), (0, 1), "long", "onesign", keep=True)
    yield call((48, 3), (1,), "extremes", "extremes")
    if dtype.is_float:
        yield call((25, 5), (1,), "special", "special")
    if dtype is BF16:
        yield call((LONG,), (0,), "needle", "infinite_needle")
    if dtype.is_quantized:
        yield call((4, 40), (0,), "ties", "ties")
        yield call((2, 256), (0,), "ties", "halves")
        yield call((3, 7, 7, 9), (1, 2), "quantization", "samescale", keep=True)
    if dtype in (QI8, QU8):
        yield call((LONG,), (0,), "long", "zeropoints")
        yield call((12, 5), (1,), "zero_point", "zeropoints")
    # Whether a sum may overflow on the way to a mean that does not is left open for f32 and bf16.
    if dtype not in (I32, I64) and not (is_mean and dtype in (F32, BF16)):
        yield call((24, 3), (1,), "extremes", "level")
    if not is_mean:
        yield call((3, 0), (1,), "empty")


def _accumulating_faults(fold: Fold) -> Iterator[Fault]:
    def summing(name: str, explanation: str, add: Fold) -> Fault:
        return wrong_fold(name, explanation, lambda case, x: fold(case, add(case, x)[:, None]))

    def wrapping(bits: int) -> Fault:
        def add(case: Case, lines: Array) -> Array:
            kept = wrapped(np.rint(lines.sum(1) / input_step(case)).astype(np.int64), bits)
            return np.asarray(kept * input_step(case) if case.dtype.is_quantized else kept)

        fault = summing(f"accumulator_of_{bits}_bits", f"the sum wraps at {bits} bits", add)
        return fault.within(
            only_kernels((I32, I64, *QUANTIZED), "floats have no integer accumulator")
        )

    yield faults.carried_over(fold, np.add)
    yield faults.first_counted_twice(fold)
    yield faults.SINGLE_ELEMENT_COPIED
    yield from map(wrapping, (16, 24))
    yield summing(
        "accumulator_of_f16",
        "each partial sum is rounded to f16",
        lambda case, lines: lines.astype(np.float16).cumsum(1)[:, -1].astype(np.float64),
    ).within(FLOAT_TYPES)
    yield summing(
        "zero_point_subtracted_once",
        "the input's zero point is taken from the sum once, not once for each element",
        lambda case, lines: (
            lines.sum(1) + (lines.shape[1] - 1) * zero_point_of(case.operands[0]) * input_step(case)
        ),
    ).within(ZERO_POINT_TYPES)
    yield wrong_fold(
        "rescaling_omitted",
        "the output is taken to have the input's scale",
        lambda case, lines: fold(case, lines) * scale_of(case.outputs[0]) / input_step(case),
    ).within(QUANTIZED_TYPES)


_LANES_OF_16_BITS = Defect(
    "sum_lanes_of_16_bits",
    "litert-xnnpack",
    "2.4.1",
    "with AVX2, a sum of more than 8,192 adjacent qi8 values wraps as 32 lanes of 16 bits would",
    lambda case: case.dtype is QI8 and line_length(case) > 8192 and case.data != "needle",
    depends_on_processor=True,
)


I64_THROUGH_FLOAT64 = [
    Defect(
        "i64_through_float64",
        device,
        "1.32.0",
        "a sum or product of i64 is formed in float64, and so loses digits past 2^53",
        lambda case: case.dtype is I64,
        elements=lambda x, got, right: abs(right) >= 2**53,
    )
    for device in ("onnxruntime", "onnxruntime-unoptimized")
]


def sum_operator(
    word: str, versions: dict[DType, int], in_tosa: Form, half_errors: dict[str, Fold]
) -> Operator:
    is_mean = word == "Mean"
    in_onnx = nodes.onnx_reduce(f"Reduce{word}", TYPES if is_mean else (*TYPES, I64))
    fold, emulate = mean if is_mean else total, partial(_emulate, is_mean)
    optimized = FormatAnswer(
        "litert_optimized",
        "tflite",
        "LiteRT's mean over height and width, which rounds the zero point's share apart",
        _optimized_mean,
    )
    return bounded_reduction(
        f"reduce_{word.lower()}",
        fold,
        (
            nodes.tf_reduce(word, TYPES),
            nodes.tflite_reduce(word.upper(), versions),
            in_onnx,
            quantized_onnx(in_onnx),
            in_tosa,
            quantized_tosa(partial(_tosa_quantized, is_mean)).unless(nodes.tosa_obstacle),
        ),
        mean_error if is_mean else total_error,
        half_errors,
        partial(_is_exact_in_float32, is_mean),
        infer=partial(infer, takes_empty=not is_mean),
        calibrate=partial(_calibrate, is_mean),
        check_values=partial(_check_values, is_mean),
        computation=Computation.APPROXIMATED,
        format_answers=[*litert_answers(emulate), tosa_answer(emulate), *[optimized] * is_mean],
        tolerated_answers=[f16_steps(fold, terms)],
        neutral=lambda dtype: 0,
        patterns=PATTERNS,
        further_calls=partial(_calls, is_mean),
        classic_types=(F32, *QUANTIZED) if is_mean else (F32,),
        response=RISING,
        faults=_accumulating_faults(fold),
        exemptions=[Exemption("adding zero changes nothing").of("line_padded_with_zeros")],
        defects=[_LANES_OF_16_BITS],
    )
