"""The fixed point of functions made of straight lines: one multiplication for each line."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import fixed_point
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.nodes.forms import Recipe
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.unary.function import Kernels

Times = Callable[[Array, float], Array]
"""From the input's steps and a slope's size to the output's steps."""
Lines = Callable[[Case, Array, Times], Array]
"""From the input's steps to the stored output."""


def sloped(lines: Lines, in_tosa: Recipe, *further: FormatAnswer) -> Kernels:
    """Releases of LiteRT divide the scales in float64 or in float32, and either result passes."""

    def emulate(
        precision: type, case: Case, operands: Arrays, rounding: fixed_point.Rounding
    ) -> Array:
        def times(steps: Array, slope: float) -> Array:
            return rounding(steps, fixed_point.factor_of(ratio(case, slope, precision)))

        return lines(case, centred(case.operands[0], operands[0]), times)

    wide, narrow = (partial(emulate, precision) for precision in (np.float64, np.float32))
    litert = map(_or_else, fixed_point.litert_answers(wide), fixed_point.litert_answers(narrow))
    answers = (*litert, fixed_point.tosa_answer(wide), *further)
    return Kernels(answers, quantized_tosa(in_tosa), require_scales=require_slope)


def ratio(call: Call, slope: float = 1, precision: type = np.float64) -> float:
    source, output = (precision(scale_of(spec)) for spec in (*call.operands, *call.outputs))
    return float(source * precision(slope) / output)


def require_slope(call: Call, slope: float = 1) -> None:
    """With a larger factor, TOSA's RESCALE does not take every 16-bit value and its opposite."""
    fixed_point.require_factors(ratio(call, slope), below=2**14 - 1)


def _or_else(answer: FormatAnswer, other: FormatAnswer) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        first, second = answer.compute(case, operands), other.compute(case, operands)
        if not (first and second):
            return None
        values = second[0].values
        return [first[0].also(values != first[0].values, values, values)]

    return replace(answer, compute=compute)
