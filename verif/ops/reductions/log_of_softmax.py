"""ONNX's text defines LogSoftmax as Log(Softmax), and its reference evaluator computes it so.

That loses the results whose softmax is below the type's smallest normal number.
"""

from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.elementary import exp, log
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.reductions.lines import along_lines
from verif.ops.reductions.softmax_reference import exponents, log_softmax


def _step_error(dtype: DType) -> float:
    """Relative: two ulps."""
    return 2.0 ** (1 - dtype.fraction_bits)


def _rounded_softmax(side: int, case: Case, lines: Array) -> Array:
    """At its least, on the side -1, or its most. An exponent's error grows with its size."""
    shifted, dtype = exponents(case, lines), case.dtype
    moved = exp(shifted * (1 - side * _step_error(dtype)))
    return rounded_to(dtype, rounded_to(dtype, moved) / exp(shifted).sum(1, keepdims=True))


def _after_underflow(case: Case, operands: Arrays) -> list[Expected] | None:
    dtype = case.dtype
    if not dtype.is_float:
        return None
    real = dtype.to_real(operands[0])
    with np.errstate(all="ignore"):
        exact = along_lines(log_softmax)(case, real)
        least, most = (along_lines(partial(_rounded_softmax, s))(case, real) for s in (-1, 1))
        underflows = np.isfinite(exact) & (least < dtype.smallest_normal)
        if not underflows.any():
            return None
        lower = log(np.maximum(least, dtype.spacing(0.0))) * (1 + _step_error(dtype))
        upper = log(most) * (1 - _step_error(dtype))
    of_zero = dtype.from_real(np.full(exact.shape, -np.inf))
    subnormal = Expected(dtype.from_real(exact)).also(
        underflows & (most > 0), dtype.from_real(lower), dtype.from_real(upper)
    )
    return [subnormal.also(underflows, of_zero, of_zero)]


LOG_OF_SOFTMAX = ToleratedAnswer(
    "log_of_softmax",
    ("onnx",),
    "the logarithm is taken of a softmax that underflows, as in ONNX's formula and its reference",
    _after_underflow,
)
