"""The formats' own arithmetic for an average."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.activation import activated_steps
from verif.ops.kit.arithmetic.fixed_point import Factor, Rounding, tosa_answer
from verif.ops.kit.arithmetic.half_precision import accumulation_error, f16_arithmetic
from verif.ops.kit.arithmetic.onnx_ties import onnx_ties
from verif.ops.kit.arithmetic.quantization import centred, zero_point_of
from verif.ops.kit.types import F16
from verif.ops.pooling.reference import (
    AVERAGE,
    accumulator_of,
    average,
    average_within,
    by_tosa_rule,
    window_size,
)

LONGEST_F16_SUM = 256
"""Past this many taps, the bound for f16 steps is more than a quarter of the result."""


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
    return by_tosa_rule(accumulator_of(case), case, operands) if case.dtype is F16 else None


def _tf_f16(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    if case.dtype is not F16 or window_size(case) > LONGEST_F16_SUM:
        return None
    return by_tosa_rule(F16, case, operands)


def _either_neighbour(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    if "ties" not in case.attributes:
        return None
    untied = {name: value for name, value in case.attributes.items() if name != "ties"}
    return average(replace(case, attributes=untied), operands)


def _f16_error(case: Case, exact: Array, image: Array) -> Array:
    return accumulation_error(exact, AVERAGE.pooled(case, np.abs(image)), window_size(case))


OF_AVERAGE = (
    FormatAnswer("litert", "tflite", "LiteRT's integer division", _litert, emulates_witness=True),
    tosa_answer(_tosa),
    onnx_ties(average, AVERAGE.arithmetic.real_results),
    FormatAnswer("tf_f16", "tf", "the same bound, with every step rounded to f16", _tf_f16),
    FormatAnswer("tosa_f16", "tosa", "TOSA's rule for dot products", _tosa_f16),
)
TOLERATED_OF_AVERAGE = (
    f16_arithmetic(partial(average_within, _f16_error)),
    ToleratedAnswer(
        "other_ties", ("tflite",), "TFLite does not say how a tie is rounded", _either_neighbour
    ),
)
