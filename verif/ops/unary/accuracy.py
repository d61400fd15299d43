"""TOSA's accuracy rules for the functions, and those composed from them (see the doc page)."""

import math
from collections.abc import Callable, Collection

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import elementary
from verif.ops.kit.arithmetic.bounds import Accuracy, precision
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import FLOATS
from verif.ops.unary.row import Function, computing

Rule = Callable[..., Array]
"""From a float type, the exact result, the input and any attributes to the distance allowed."""


def ruled(rule: Rule) -> Accuracy:
    """TOSA lists the results of zeros and infinities, so those are exact."""

    def accuracy(case: Case, exact: Array, x: Array) -> Array:
        distance = rule(precision(case), exact, x, **case.attributes)
        return np.where(np.isfinite(x) & (x != 0), distance, 0.0)

    return accuracy


def epsilon(dtype: DType) -> float:
    return 2.0**-dtype.fraction_bits


def exp_rule(dtype: DType, exact: Array, x: Array) -> Array:
    return _relative(dtype, exact, _exp_roundings(dtype, x))


def log_rule(dtype: DType, exact: Array, x: Array) -> Array:
    return np.maximum(_relative(dtype, exact, 5), epsilon(dtype) / 2)


def angle_rule(dtype: DType, exact: Array, x: Array) -> Array:
    """As for EXP, but the rounding of an angle moves the result by as much, whatever its size."""
    moved = np.minimum(2 * epsilon(dtype) * np.abs(x), 2)
    return np.asarray(moved + exp_rule(dtype, exact, np.zeros(())))


def sin_rule(dtype: DType, exact: Array, x: Array) -> Array:
    return np.asarray(
        np.maximum(2 * math.sqrt(epsilon(dtype)) * np.abs(x), math.pi * dtype.smallest_normal)
    )


def cos_rule(dtype: DType, exact: Array, x: Array) -> Array:
    return np.asarray(math.sqrt(epsilon(dtype)) * (1 + np.abs(x)))


def erf_rule(dtype: DType, exact: Array, x: Array) -> Array:
    return 5 * dtype.spacing(exact)


def sigmoid_rule(dtype: DType, exact: Array, x: Array) -> Array:
    return _relative(dtype, exact, 2 * (1 + _capped(dtype, x)))


def tanh_rule(dtype: DType, exact: Array, x: Array) -> Array:
    return np.maximum(_relative(dtype, exact, 4 * _exp_roundings(dtype, x)), epsilon(dtype) / 2)


def flattening(rule: Rule, slope: Callable[[Array], Array]) -> Rule:
    """In f16, the argument's rounding counts only as far as the function's slope passes it on."""

    def flattened(dtype: DType, exact: Array, x: Array) -> Array:
        return rule(dtype, exact, x * np.minimum(slope(exact), 1) if dtype is DType.F16 else x)

    return flattened


def tosa_rule(function: Function, rule: Rule, types: Collection[DType] = FLOATS) -> FormatAnswer:
    """For a rule that is looser than the primary answer's, and so binds TOSA alone."""
    right = Arithmetic(computing(function), ruled(rule))

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        return right.reference(case, operands) if case.dtype in types else None

    return FormatAnswer("tosa", "tosa", "TOSA 1.0's accuracy rule", compute, replaces_primary=True)


def constant_error(dtype: DType, constant: float) -> float:
    """Relative, from rounding an attribute to the type."""
    return abs(float(dtype.from_real(constant)) / constant - 1) if constant else 0.0


def _relative(dtype: DType, exact: Array, count: Array | float) -> Array:
    return np.asarray(count * epsilon(dtype) * np.maximum(np.abs(exact), dtype.smallest_normal))


def _exp_roundings(dtype: DType, x: Array) -> Array:
    return np.asarray((3 if dtype is DType.F32 else 1) + 2 * _capped(dtype, x))


def _capped(dtype: DType, x: Array) -> Array:
    """|x| stands for the rounding of the argument, which is lost once e^-|x| rounds to zero."""
    _, exponent = math.frexp(dtype.smallest_normal * epsilon(dtype))
    return np.asarray(np.minimum(np.abs(x), (2 - exponent) * elementary.LN2))
