"""Quantized sums and means: an i32 sum of centred values, multiplied once by a factor."""

import math
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    require_factors,
    tosa_answer,
)
from verif.ops.kit.arithmetic.quantization import (
    centred,
    quantized,
    real_range,
    saturated,
    scale_of,
    spanning,
)
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import QI8, QI16, QU8
from verif.ops.reductions.bounds import accuracy_of
from verif.ops.reductions.family import fitting_values, with_usual
from verif.ops.reductions.lines import along_lines, axes_of, line_length, to_lines
from verif.ops.reductions.nodes import tosa_obstacle, tosa_reduced
from verif.ops.reductions.reduce_sum_mean.reference import mean, mean_error

_LONGEST_SHIFT = 62
_OPTIMIZED_STEPS = 0.75
"""Half a step for the rounded bias, and a quarter for the first of two roundings."""


def calibrate(is_mean: bool, call: Call) -> Call:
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
    require_factors(_ratio(call), below=2**30)
    if call.data == USUAL_DATA and not call.values:
        _require_rescalable(is_mean, call, length * (2**15 if dtype is QI16 else 2**8))
    return call


def check_values(is_mean: bool, case: Case, operands: Arrays) -> None:
    sums = to_lines(case, centred(case.operands[0], operands[0])).cumsum(1)
    require(np.abs(sums).max(initial=0) < 2**31, "a sum of stored values must fit in 32 bits")
    _require_rescalable(is_mean, case, np.abs(sums[:, -1:]).max(initial=0))


def answers(is_mean: bool) -> list[FormatAnswer]:
    emulate = partial(_emulate, is_mean)
    return [*litert_answers(emulate), tosa_answer(emulate), *([_OPTIMIZED_MEAN] if is_mean else [])]


def tosa_form(is_mean: bool) -> Form:
    def recipe(write: Writer, output: TensorSpec, data: Value) -> Value:
        summed = tosa_reduced(write, "REDUCE_SUM", tosa_steps(write, data))
        return rescale(write.graph, summed, _factor(is_mean, write.case), output)

    return quantized_tosa(recipe).unless(tosa_obstacle)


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


def _ratio(call: Call) -> Array:
    return np.asarray(scale_of(call.operands[0]) / scale_of(call.outputs[0]))


def _factor(is_mean: bool, call: Call) -> Factor:
    """For a mean, LiteRT divides the multiplier by the length, and rounds that down."""
    multiplier, shift = factor_of(_ratio(call))
    divisor = line_length(call) if is_mean else 1
    spare = min(divisor.bit_length() - 1, _LONGEST_SHIFT - int(shift))
    return Factor((multiplier << spare) // divisor, shift + spare)


def _require_rescalable(is_mean: bool, call: Call, largest_sum: int) -> None:
    """TOSA's RESCALE demands it, and LiteRT's would overflow soon after."""
    limit = 2 ** (int(_factor(is_mean, call).shift) - 1)
    require(largest_sum < limit, "the output's scale must not be so fine that rescaling overflows")


def _emulate(is_mean: bool, case: Case, operands: Arrays, rounding: Rounding) -> Array:
    sums = to_lines(case, centred(case.operands[0], operands[0])).sum(1)
    output = case.outputs[0]
    return saturated(output, rounding(sums, _factor(is_mean, case))).reshape(output.shape)


def _optimized_mean(case: Case, operands: Arrays) -> list[Expected] | None:
    is_image = rank_of(case) == 4 and axes_of(case) == (1, 2) and case.attributes.keep_dims
    if not (is_image and case.dtype in (QI8, QU8)):
        return None
    slack = _OPTIMIZED_STEPS * scale_of(case.outputs[0])
    accuracy = accuracy_of(lambda case, lines: mean_error(case, lines) + slack)
    return Arithmetic(along_lines(mean), accuracy).reference(case, operands)


_OPTIMIZED_MEAN = FormatAnswer(
    "litert_optimized",
    "tflite",
    "LiteRT's mean over height and width, which rounds the zero point's share apart",
    _optimized_mean,
)
