"""What mul and prelu share: a product of two quantized values in fixed point."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.activation import activated_steps
from verif.ops.kit.arithmetic.fixed_point import (
    Rounding,
    factor_of,
    litert_answers,
    require_factors,
    tosa_answer,
)
from verif.ops.kit.arithmetic.quantization import centred, scale_of


def scale_ratio(case: Call, count: int = 2, precision: type = np.float64) -> float:
    """The first operands' scales over the output's."""
    specs = (*case.operands[:count], *case.outputs)
    *scales, last = (precision(scale_of(spec)) for spec in specs)
    return float(np.prod(scales) / last)


def require_product(call: Call, count: int = 2) -> None:
    """Of the first operands. TOSA's RESCALE needs one more bit of room than LiteRT does."""
    ratio = scale_ratio(call, count)
    require_factors(ratio)
    ends = (centred(s, np.array([s.dtype.lowest, s.dtype.highest])) for s in call.operands[:count])
    largest = np.prod([np.abs(each).max() for each in ends])
    rule = "the output's scale must not be so fine that a scaled product overflows 32 bits"
    require(largest < 2 ** (int(factor_of(ratio).shift) - 1), rule)


def product_answers(emulate: Callable[..., Array]) -> list[FormatAnswer]:
    """LiteRT's Python package divides the scales in float64, but its source says float32."""

    def in_float32(case: Case, operands: Arrays, rounding: Rounding) -> Array | None:
        stored = emulate(case, operands, rounding, np.float32)
        return None if np.array_equal(stored, emulate(case, operands, rounding)) else stored

    narrow = [
        replace(own, name=f"{own.name}_f32", source=f"{own.source} and a float32 ratio of scales")
        for own in litert_answers(in_float32)
    ]
    return [*litert_answers(emulate), *narrow, tosa_answer(emulate)]


def fixed_point_mul(
    case: Case, operands: Arrays, rounding: Rounding, precision: type = np.float64
) -> Array:
    left, right = map(centred, case.operands, operands)
    return activated_steps(case, rounding(left * right, factor_of(scale_ratio(case, 2, precision))))
