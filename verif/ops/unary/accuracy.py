"""The parts of TOSA's accuracy rules that several functions share (see the doc page)."""

import math
from collections.abc import Callable, Collection

import numpy as np

from verif.core.answer import Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import require
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import Accuracy, precision
from verif.ops.kit.arithmetic.elementary import LN2
from verif.ops.kit.arithmetic.quantization import on_stored_scale, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic, either
from verif.ops.kit.types import F16, F32, FLOATS
from verif.ops.unary.function import Function, applied, keywords

Bound = Callable[..., Array]
"""From a float type, the exact result, the input and any attributes to the distance allowed."""
_ULPS_OF_ONE = 4
_SMALL_RESULT = {F32: 0.05, F16: 0.8}
"""A case with a result of this size has as much room under the general tolerance."""


def bounded_by(bound: Bound) -> Accuracy:
    """TOSA lists the results of zeros and infinities, so those are exact."""

    def accuracy(case: Case, exact: Array, x: Array) -> Array:
        distance = bound(precision(case), exact, x, **keywords(case.attributes))
        return np.where(np.isfinite(x) & (x != 0), distance, 0.0)

    return accuracy


def only_in_tosa(
    function: Function, bound: Bound, types: Collection[DType] = FLOATS
) -> FormatAnswer:
    """For a bound that is looser than the primary answer's, and so binds TOSA alone."""
    right = Arithmetic(applied(function), bounded_by(bound), is_elementwise=True)

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        return right.reference(case, operands) if case.dtype in types else None

    return FormatAnswer("tosa", "tosa", "TOSA 1.0's accuracy rule", compute, replaces_primary=True)


def absolute_error(right: Arithmetic) -> ToleratedAnswer:
    """Sigmoid(-8) is no easier without a larger result beside it, or on a very fine scale."""

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        (output,), error = case.outputs, _ULPS_OF_ONE * epsilon(precision(case))
        if not (case.dtype in _SMALL_RESULT or scale_of(output) < error):
            return None
        with np.errstate(all="ignore"):
            (exact,) = right.real_results(case, operands)
        is_small = output.quantization or (np.abs(exact) < _SMALL_RESULT[case.dtype]).all()
        if not (exact.size and is_small):
            return None
        (expected,) = right.reference(case, operands)
        on_scale = on_stored_scale(output, exact) if output.quantization else exact
        return [either(expected, within(on_scale, error / scale_of(output), case.dtype))]

    reason = "the error is a few last places of 1, as that of any common kernel is"
    return ToleratedAnswer("absolute_error", OUTSIDE_TOSA, reason, compute)


def nan_from_zero_times_infinity(case: Case, expected: Expected, x: Array) -> Expected:
    if not case.dtype.is_float:
        return expected
    nan = case.dtype.from_real(np.nan)
    return expected.also(np.isinf(x) & (expected.values == 0), nan, nan)


def epsilon(dtype: DType) -> float:
    return 2.0**-dtype.fraction_bits


def relative(dtype: DType, exact: Array, count: Array | float) -> Array:
    return np.asarray(count * epsilon(dtype) * np.maximum(np.abs(exact), dtype.smallest_normal))


def exp_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return relative(dtype, exact, (3 if dtype is F32 else 1) + 2 * capped(dtype, x))


def capped(dtype: DType, x: Array) -> Array:
    """|x| stands for the rounding of the argument, which is lost once e^-|x| rounds to zero."""
    _, exponent = math.frexp(dtype.smallest_normal * epsilon(dtype))
    return np.asarray(np.minimum(np.abs(x), (2 - exponent) * LN2))


def alpha_error(dtype: DType, alpha: float) -> float:
    """Relative, from rounding that attribute to the type."""
    return abs(float(dtype.from_real(alpha)) / alpha - 1) if alpha else 0.0


def require_normal_alpha(dtype: DType, alpha: float) -> None:
    """A device may hold it in the type, and flush it if it is subnormal."""
    held = dtype if dtype.is_float else F32
    is_normal = held.smallest_normal <= abs(alpha) <= held.highest
    require(is_normal or not alpha, f"alpha must be zero, or a normal number of {held}")
