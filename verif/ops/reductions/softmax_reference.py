"""The mathematics of softmax and log_softmax, and bounds from TOSA's rules for their steps."""

import math

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.bounds import dot_product, precision
from verif.ops.kit.arithmetic.elementary import exp, expm1, log
from verif.ops.kit.types import F32


def beta_of(case: Case) -> float:
    return float(case.attributes.get("beta", 1.0))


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
