"""The mathematics of softmax and log_softmax, and bounds from TOSA's rules for their steps."""

import math
from functools import partial
from typing import Any, Literal

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Float32, filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import dot_product, precision
from verif.ops.kit.arithmetic.elementary import exp, expm1, log
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.types import F32
from verif.ops.reductions.lines import AlongAxes, Axes, along_lines


class Normalizing(AlongAxes):
    """All that log_softmax has."""

    axis: int = filled_in(-1)
    """Negative counts from the end."""
    opset: Literal[11] | None = None
    """ONNX before opset 13, which normalizes over the axis and all later ones together."""
    omit_defaults: bool = False
    """Each model leaves out the attributes that equal its format's default."""

    def stated_axes(self, rank: int) -> Axes:
        later = range(rank)[self.axis :][1:] if self.opset else ()
        return (self.axis, *later)


class Softmax(Normalizing):
    beta: Float32 = 1.0
    """The input is multiplied by it."""
    output: Literal["f32", "f16", "qi8", "qu8", "qi16"] | None = None
    """The output's type: the input's, or qi16 from an 8-bit input."""

    def defaults(self, call: Call) -> dict[str, Any]:
        return super().defaults(call) | {"output": str(call.dtype)}


def beta_of(call: Call) -> float:
    return call.attributes.beta if isinstance(call.attributes, Softmax) else 1.0


def exponents(case: Case, lines: Array) -> Array:
    return np.asarray(beta_of(case) * (lines - lines.max(1, keepdims=True)))


def normalized(terms: Array) -> Array:
    return np.asarray(terms / terms.sum(1, keepdims=True))


def softmax(case: Case, lines: Array) -> Array:
    return normalized(exp(exponents(case, lines)))


def log_softmax(case: Case, lines: Array) -> Array:
    shifted = exponents(case, lines)
    return np.asarray(shifted - log(exp(shifted).sum(1, keepdims=True)))


def softmax_error(case: Case, lines: Array) -> Array:
    _, of_terms, of_sum = _step_errors(case, lines)
    relative = expm1(np.minimum(of_terms + of_sum + 3 * _rounding(case), 100))
    distance = softmax(case, lines) * relative + precision(case).smallest_normal
    return np.where(lines == -np.inf, 0.0, distance)


def log_softmax_error(case: Case, lines: Array) -> Array:
    of_exponents, _, of_sum = _step_errors(case, lines)
    exact, unit = log_softmax(case, lines), _rounding(case)
    of_log = 2 * unit * np.maximum(-5 * exact.max(1, keepdims=True), 0.5)
    return np.asarray(of_exponents + expm1(of_sum) + of_log + unit * _finite(exact))


def _step_errors(case: Case, lines: Array) -> tuple[Array, Array, Array]:
    """The absolute error of each exponent, and the relative ones of each term and each sum."""
    dtype, unit, beta = precision(case), _rounding(case), beta_of(case)
    size = _finite(exponents(case, lines))
    # Dequantizing, or multiplying by beta, may come before the maximum is subtracted.
    early = case.dtype.is_quantized + (math.frexp(beta)[0] != 0.5)
    operands = beta * (_finite(lines) + _finite(lines.max(1, keepdims=True)))
    of_exponents = unit * (size + early * operands)
    of_terms = of_exponents + 2 * unit * ((3 if dtype is F32 else 1) + 2 * size)
    inherited = (softmax(case, lines) * of_terms).sum(1, keepdims=True)
    terms = int((lines != -np.inf).sum(1).max(initial=0))
    flushed, added = terms * dtype.smallest_normal, dot_product(case, np.ones(()), terms, dtype)
    return of_exponents, of_terms, inherited + flushed + added


def _rounding(case: Case) -> float:
    return 2.0 ** (-1 - precision(case).fraction_bits)


def _finite(values: Array) -> Array:
    """Magnitudes. An infinity carries no error."""
    return np.where(np.isfinite(values), abs(values), 0.0)


def _after_underflow(case: Case, operands: Arrays) -> list[Expected] | None:
    """ONNX's text defines LogSoftmax as Log(Softmax), and its reference evaluator computes it so.

    That loses the results whose softmax is below the type's smallest normal number.
    """
    dtype = case.dtype
    if not dtype.is_float:
        return None
    real, two_ulps = dtype.to_real(operands[0]), 2.0 ** (1 - dtype.fraction_bits)

    def rounded_softmax(side: int, case: Case, lines: Array) -> Array:
        """At its least, on the side -1, or its most. An exponent's error grows with its size."""
        shifted = exponents(case, lines)
        moved = rounded_to(dtype, exp(shifted * (1 - side * two_ulps)))
        return rounded_to(dtype, moved / exp(shifted).sum(1, keepdims=True))

    with np.errstate(all="ignore"):
        exact = along_lines(log_softmax)(case, real)
        least, most = (along_lines(partial(rounded_softmax, s))(case, real) for s in (-1, 1))
        underflows = np.isfinite(exact) & (least < dtype.smallest_normal)
        if not underflows.any():
            return None
        lower = log(np.maximum(least, dtype.spacing(0.0))) * (1 + two_ulps)
        upper = log(most) * (1 - two_ulps)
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
