"""reduce_sum and reduce_mean."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected, Interval
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.ops.kit.answers import ToleratedAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import dot_product, precision
from verif.ops.kit.arithmetic.half_precision import F16_ROUNDING
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    centred,
    quantized,
    spanning,
    zero_point_of,
)
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F16, F32, I32, QI8, QI16, QU8
from verif.ops.reductions import defects, nodes, patterns, sum_faults
from verif.ops.reductions import sum_fixed_point as fixed
from verif.ops.reductions.cases import LONG, case_of
from verif.ops.reductions.lines import along_lines, line_length, to_lines
from verif.ops.reductions.reference import f16_steps
from verif.ops.reductions.row import Pattern, Reduction

_TYPES = (F32, F16, I32)
_INFINITIES = (np.inf,), (-np.inf,), (np.inf, -np.inf), (np.nan,), ()


def total(case: Case, lines: Array) -> Array:
    return np.asarray(lines.sum(1))


def mean(case: Case, lines: Array) -> Array:
    return fixed.divided(lines.sum(1), line_length(case))


def _total_size(case: Case, lines: Array) -> Array:
    return total(case, np.abs(lines))


def _mean_size(case: Case, lines: Array) -> Array:
    return mean(case, np.abs(lines))


def _terms(case: Case, lines: Array) -> Array:
    """Adding a zero is exact."""
    return np.asarray(np.count_nonzero(lines, axis=1))


def _total_error(case: Case, lines: Array) -> Array:
    return dot_product(case, np.abs(lines).sum(1), lines.shape[1], precision(case))


def _mean_error(case: Case, lines: Array) -> Array:
    length = lines.shape[1]
    return dot_product(case, np.abs(lines).sum(1) / length, length + 1, precision(case))


def _total_to_nearest(case: Case, lines: Array) -> Array:
    """Each addition may be rounded or flushed."""
    additions = np.maximum(_terms(case, lines) - 1, 0)
    each = np.maximum(np.abs(lines).sum(1) * F16_ROUNDING, F16.smallest_normal)
    return np.where(additions, additions * each, 0.0)


def _mean_to_nearest(case: Case, lines: Array) -> Array:
    """The count, its reciprocal and the product are rounded too."""
    of_sum, growth = _total_to_nearest(case, lines), (1 + F16_ROUNDING) ** 3 - 1
    return np.asarray((of_sum + (abs(lines.sum(1)) + of_sum) * growth) / lines.shape[1])


def _total_is_exact(case: Case, operands: Arrays) -> bool:
    source = case.operands[0]
    steps = _total_size(case, to_lines(case, centred(source, operands[0])))
    return has_power_of_two_scales(source) and bool((steps < 2**24).all())


def _mean_is_exact(case: Case, operands: Arrays) -> bool:
    """A device may multiply by the count's reciprocal."""
    return _total_is_exact(case, operands) and line_length(case).bit_count() == 1


def _either_whole_number(case: Case, operands: Arrays) -> list[Expected] | None:
    if case.dtype is not I32:
        return None
    sums, count = along_lines(total)(case, operands[0].astype(np.int64)), line_length(case)
    nominal, down, up = fixed.divided(sums, count), sums // count, -(-sums // count)
    return [Expected(I32.from_real(nominal), (Interval(I32.from_real(down), I32.from_real(up)),))]


_INTEGER_MEAN = ToleratedAnswer(
    "rounded_either_way",
    OUTSIDE_TOSA,
    "the format is silent on how an integer mean is rounded",
    _either_whole_number,
)


def _without_overflow(pattern: Pattern) -> Pattern:
    """No format says what an integer overflow gives."""

    def draw(case: Case, stream: Stream) -> Array:
        lines = pattern(case, stream)
        return fixed.divided(lines, max(lines.shape[1], 1)) if case.dtype is I32 else lines

    return draw


_ZERO = patterns.constant(0)
_PATTERNS: dict[str, Pattern] = {
    **dict.fromkeys(
        ("distinct", "ties", "halves", "samescale"), _without_overflow(patterns.ANYWHERE)
    ),
    "needle": patterns.needle(_ZERO, patterns.unmistakable(patterns.band(0.8, 1))),
    "onesign": _without_overflow(patterns.ONE_SIGN),
    "zeropoints": patterns.by_turns(patterns.band(0.8, 1), patterns.ANYWHERE),
    "extremes": patterns.planted(lambda *args: 0 * patterns.level(*args), patterns.edges),
    "level": patterns.level,
    "special": patterns.planted(patterns.ANYWHERE, patterns.groups_of(*_INFINITIES)),
}


def _calibrate(is_mean: bool, case: Case) -> tuple[TensorSpec, TensorSpec]:
    """The output's range is that of the results, so that a small error shows."""
    dtype, shape, result = case.dtype, case.operands[0].shape, case.outputs[0].shape
    length = max(line_length(case), 1)
    source = spanning(dtype, shape, *((0, 9) if case.data == "zeropoints" else (-5, 7)))
    share = length if is_mean else 1
    if case.data in ("ties", "halves"):
        # With `halves`, every odd sum gives a tie, even in a mean.
        scale, zero = 0.5 / share if case.data == "halves" else 0.5, int(zero_point_of(source))
        return quantized(dtype, shape, 0.25, zero), quantized(dtype, result, scale, zero)
    if case.data == "samescale":
        return source, source.reshaped(result)
    centre, spread = (0 if dtype is QI16 else length), 9 * math.sqrt(length)
    low, high = {
        "distinct": (centre - spread, centre + spread),
        "needle": (-1, 7.3),
        "extremes": (-4.1, 5.9),
        "level": (-4.1 * length, 5.9 * length),
        "onesign": (-5.3 * length, 7.1 * length),
        "zeropoints": (0, 9.4 * length),
    }[case.data]
    return source, spanning(dtype, result, low / share, high / share)


def _further_cases(row: Reduction, dtype: DType) -> Iterator[Case]:
    case = partial(case_of, row, dtype)
    yield case((2, 1031), (1,), "long", "onesign")
    yield case((23, 29, 2), (0, 1), "long", "onesign", keep=True)
    yield case((48, 3), (1,), "extremes", "extremes")
    if dtype.is_float:
        yield case((25, 5), (1,), "special", "special")
    if dtype.is_quantized:
        yield case((4, 40), (0,), "ties", "ties")
        yield case((3, 7, 7, 9), (1, 2), "quantization", "samescale", keep=True)
    if dtype in (QI8, QU8):
        yield case((LONG,), (0,), "long", "zeropoints")
        yield case((12, 5), (1,), "zero_point", "zeropoints")
    # Whether a sum may overflow on the way to a mean that does not is left open for f32.
    if dtype is not I32 and (row.fold is total or dtype is not F32):
        yield case((24, 3), (1,), "extremes", "level")
    if row.fold is total:
        yield case((3, 0), (1,), "empty")
    if dtype.is_quantized:
        yield case((2, 256), (0,), "ties", "halves")


def _tosa_mean(write: Writer, data: Value) -> Value:
    summed = nodes.axis_by_axis(write, "REDUCE_SUM", data)
    summed = write.reshaped(summed, write.case.outputs[0].shape)
    length = line_length(write.case)
    if data.spec.dtype is I32:
        return write("INTDIV", summed, write.number(length, summed))
    return write.product(summed, write.number(1 / length, summed))


_ADDING_ZERO = Harmless("line_padded_with_zeros", "adding zero changes nothing")
_SUM = Reduction(
    "reduce_sum",
    total,
    lambda dtype: 0,
    (
        nodes.tf_reduce("Sum", _TYPES),
        nodes.tflite_reduce("SUM", {F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 1}),
        nodes.onnx_reduce("ReduceSum", _TYPES),
        quantized_onnx(nodes.onnx_reduce("ReduceSum", ())),
        nodes.tosa_reduce("REDUCE_SUM", _TYPES),
        fixed.tosa_form(fixed.sum_factor),
    ),
    _PATTERNS,
    _further_cases,
    calibrate=partial(_calibrate, False),
    error=_total_error,
    computation=Computation.APPROXIMATED,
    error_to_nearest=_total_to_nearest,
    f16_steps_in=("tf", "tosa"),
    is_exact_in_float32=_total_is_exact,
    answers=fixed.answers(fixed.sum_factor),
    tolerated=(f16_steps(total, _total_size, _terms),),
    defects=(
        defects.LANES_OF_16_BITS,
        defects.EMPTY_SUM_IS_ZERO_BITS,
        defects.EMPTY_LINE_UNWRITTEN,
    ),
    faults=sum_faults.of_sum,
    harmless=(
        _ADDING_ZERO,
        Harmless("empty_line_gives_zero", "an empty sum is zero bits", (*_TYPES, QI16)),
        Harmless("accumulator_of_f16", "the format accumulates in f16", (F16,), ("tf", "tosa")),
    ),
)
_MEAN = replace(
    _SUM,
    name="reduce_mean",
    fold=mean,
    forms=(
        nodes.tf_reduce("Mean", _TYPES),
        nodes.tflite_reduce("MEAN", {F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 3}),
        nodes.onnx_reduce("ReduceMean", _TYPES),
        quantized_onnx(nodes.onnx_reduce("ReduceMean", ())),
        tosa(nodes.in_float32(_tosa_mean), _TYPES).unless(nodes.tosa_obstacle),
        fixed.tosa_form(fixed.mean_factor),
    ),
    calibrate=partial(_calibrate, True),
    error=_mean_error,
    error_to_nearest=_mean_to_nearest,
    f16_steps_in=("tf",),
    is_exact_in_float32=_mean_is_exact,
    classic_types=(F32, *QUANTIZED),
    answers=(*fixed.answers(fixed.mean_factor), fixed.optimized_mean_answer(mean, _mean_error)),
    tolerated=(f16_steps(mean, _mean_size, _terms), _INTEGER_MEAN),
    defects=(defects.LANES_OF_16_BITS, defects.F16_MEAN_OVERFLOWS),
    faults=sum_faults.of_mean,
    harmless=(_ADDING_ZERO,),
)
ROWS = (_SUM, _MEAN)
