"""The subnormals that a TOSA device may lose while it only moves data.

TOSA's table of number formats lets f16, bf16 and f32 be flushed to a zero of the same sign, and
that holds for an operator whose results "must be exact" too.
"""

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Implementation
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.steps import flushed_to_zero


def tosa_flushing(correct: Implementation) -> FormatAnswer:
    """For an operator whose every output element is a copy of an operand's, or a constant."""

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        if not case.dtype.is_float:
            return None
        pairs = zip(case.outputs, correct(case, operands), strict=True)
        outputs = [_kept_or_flushed(spec.dtype, np.array(values)) for spec, values in pairs]
        return outputs if any(each.intervals for each in outputs) else None

    return FormatAnswer("tosa", "tosa", "TOSA 1.0 may flush subnormals", compute)


def _kept_or_flushed(dtype: DType, kept: Array) -> Expected:
    if not dtype.is_float:
        return Expected(kept)
    real = dtype.to_real(kept)
    flushed = flushed_to_zero(dtype, real)
    zeros = dtype.from_real(flushed)
    return Expected(kept).also((flushed == 0) & (real != 0), zeros, zeros)
