"""Quantized sums and means: an i32 sum of centred values, multiplied once by a factor."""

from collections.abc import Callable
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.ops.kit.answers import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    tosa_answer,
)
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import QI8, QU8
from verif.ops.reductions.lines import Fold, along_lines, axes_of, line_length, to_lines
from verif.ops.reductions.nodes import axis_by_axis, tosa_obstacle

FactorOf = Callable[[Case], Factor]
_LONGEST_SHIFT = 62
_OPTIMIZED_STEPS = 0.75
"""Half a step for the rounded bias, and a quarter for the first of two roundings."""


def divided(sums: Array, count: int) -> Array:
    """Integers are rounded toward zero."""
    return np.asarray(
        np.sign(sums) * (abs(sums) // count) if sums.dtype.kind == "i" else sums / count
    )


def sum_factor(case: Case) -> Factor:
    return factor_of(scale_of(case.operands[0]) / scale_of(case.outputs[0]))


def mean_factor(case: Case) -> Factor:
    """LiteRT divides the multiplier by the length, and rounds that down."""
    multiplier, shift = sum_factor(case)
    length = line_length(case)
    spare = min(length.bit_length() - 1, _LONGEST_SHIFT - int(shift))
    return Factor((multiplier << spare) // length, shift + spare)


def answers(factor: FactorOf) -> tuple[FormatAnswer, ...]:
    emulate = partial(_emulate, factor)
    return (*litert_answers(emulate), tosa_answer(emulate))


def tosa_form(factor: FactorOf) -> Form:
    def recipe(write: Writer, output: TensorSpec, data: Value) -> Value:
        wide = tosa_steps(write, data)
        summed = write.reshaped(axis_by_axis(write, "REDUCE_SUM", wide), output.shape)
        return rescale(write.graph, summed, factor(write.case), output)

    return quantized_tosa(recipe).unless(tosa_obstacle)


def optimized_mean_answer(mean: Fold, error: Fold) -> FormatAnswer:
    def accuracy(case: Case, exact: Array, *operands: Array) -> Array:
        slack = _OPTIMIZED_STEPS * scale_of(case.outputs[0])
        return along_lines(lambda case, lines: error(case, lines) + slack)(case, *operands)

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        is_image = rank_of(case) == 4 and axes_of(case) == (1, 2) and case.attributes["keep_dims"]
        if not (is_image and case.dtype in (QI8, QU8)):
            return None
        return Arithmetic(along_lines(mean), accuracy).reference(case, operands)

    source = "LiteRT's mean over height and width, which rounds the zero point's share apart"
    return FormatAnswer("litert_optimized", "tflite", source, compute)


def _emulate(factor: FactorOf, case: Case, operands: Arrays, rounding: Rounding) -> Array:
    sums = to_lines(case, centred(case.operands[0], operands[0])).sum(1)
    output = case.outputs[0]
    return saturated(output, rounding(sums, factor(case))).reshape(output.shape)
