"""The fixed point of functions made of straight lines: one multiplication for each line."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.graph import Value
from verif.ops.kit.answers import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import Limits, limits_as_stored
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    round_once,
    tosa_answer,
)
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.nodes.clamping import clamp
from verif.ops.kit.nodes.forms import Recipe
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign, tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import QI8, QU8
from verif.ops.unary.nodes import tosa_negate
from verif.ops.unary.row import FixedPoint

DEFAULT_ALPHA = 0.01
Times = Callable[[Array, float], Array]
"""From the input's steps and a slope's size to the output's steps."""
Lines = Callable[[Case, Array, Times], Array]
"""From the input's steps to the stored output."""


def alpha_of(case: Case) -> float:
    return float(np.float32(case.attributes.get("alpha", DEFAULT_ALPHA)))


def clamping(limits: Limits) -> FixedPoint:
    def lines(case: Case, steps: Array, times: Times) -> Array:
        (output,) = case.outputs
        return np.asarray(
            np.clip(saturated(output, times(steps, 1)), *limits_as_stored(limits, output))
        )

    def in_tosa(write: Writer, output: TensorSpec, x: Value) -> Value:
        return clamp(write, rescale(write.graph, x, _factor(write.case), output), limits)

    return _fixed_point(lines, in_tosa)


def absolute() -> FixedPoint:
    def lines(case: Case, steps: Array, times: Times) -> Array:
        return saturated(case.outputs[0], times(np.abs(steps), 1))

    def in_tosa(write: Writer, output: TensorSpec, x: Value) -> Value:
        return rescale(write.graph, write("ABS", tosa_steps(write, x)), _factor(write.case), output)

    return _fixed_point(lines, in_tosa)


def leaky() -> FixedPoint:
    def lines(case: Case, steps: Array, times: Times) -> Array:
        alpha = alpha_of(case)
        below = int(np.sign(alpha)) * times(steps, abs(alpha))
        return saturated(case.outputs[0], np.where(steps < 0, below, times(steps, 1)))

    def in_tosa(write: Writer, output: TensorSpec, x: Value) -> Value:
        alpha = alpha_of(write.case)
        above, below = (tosa_steps(write, x, _factor(write.case, size)) for size in (1, abs(alpha)))
        below = tosa_negate(write, below) if alpha < 0 else below
        chosen = tosa_by_sign(write, tosa_steps(write, x), below, above)
        return rescale(write.graph, chosen, factor_of(1.0), output)

    source = "XNNPACK's fixed point, whose factors have 8 fraction bits"
    return _fixed_point(
        lines, in_tosa, FormatAnswer("xnnpack", "tflite", source, _leaky_in_xnnpack)
    )


def _leaky_in_xnnpack(case: Case, operands: Arrays) -> list[Expected] | None:
    if case.dtype not in (QI8, QU8):
        return None
    above = np.float32(_ratio(case, 1, np.float32))
    below = above * np.float32(alpha_of(case))
    if not all(2**-8 <= abs(factor) <= 2**7 for factor in (above, below)):
        return None  # LiteRT's own kernel runs.
    steps = centred(case.operands[0], operands[0])
    multipliers = np.rint(np.where(steps < 0, below, above) * 2**8).astype(np.int64)
    return [
        Expected(saturated(case.outputs[0], round_once(steps, Factor(multipliers, np.array(8)))))
    ]


def _fixed_point(lines: Lines, in_tosa: Recipe, *further: FormatAnswer) -> FixedPoint:
    """Releases of LiteRT divide the scales in float64 or in float32, and either result passes."""

    def emulate(precision: type, case: Case, operands: Arrays, rounding: Rounding) -> Array:
        def times(steps: Array, slope: float) -> Array:
            return rounding(steps, factor_of(_ratio(case, slope, precision)))

        return lines(case, centred(case.operands[0], operands[0]), times)

    wide, narrow = (partial(emulate, precision) for precision in (np.float64, np.float32))
    litert = map(_or_else, litert_answers(wide), litert_answers(narrow))
    return FixedPoint((*litert, tosa_answer(wide), *further), quantized_tosa(in_tosa))


def _or_else(answer: FormatAnswer, other: FormatAnswer) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        first, second = answer.compute(case, operands), other.compute(case, operands)
        if not (first and second):
            return None
        values = second[0].values
        return [first[0].also(values != first[0].values, values, values)]

    return replace(answer, compute=compute)


def _ratio(case: Case, slope: float, precision: type = np.float64) -> float:
    source, output = (precision(scale_of(spec)) for spec in (*case.operands, *case.outputs))
    return float(source * precision(slope) / output)


def _factor(case: Case, slope: float = 1) -> Factor:
    return factor_of(_ratio(case, slope))
