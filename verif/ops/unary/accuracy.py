"""A function, and the parts of TOSA's accuracy rules that several share (see the doc page)."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from verif.core.answer import Expected, Interval, within
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import only_kernels
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import require
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import Accuracy, epsilon, precision, relative
from verif.ops.kit.arithmetic.elementary import LN2
from verif.ops.kit.arithmetic.quantization import on_stored_scale, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic, either
from verif.ops.kit.types import BF16, F16, F32, FLOATS, I64, SIGNED

ALL_FLOATS = (*FLOATS, BF16)
NUMBERS = (*ALL_FLOATS, *SIGNED)
Function = Callable[..., Array]
"""From real values, and each attribute by name, to real values."""


def keywords(attributes: Attributes) -> dict[str, Any]:
    """Stated or not, every attribute that has a value."""
    values = {name: getattr(attributes, name) for name in attributes.fields()}
    return {name: value for name, value in values.items() if value is not None}


def applied(function: Function) -> Callable[[Call, Array], Array]:
    return lambda call, x: function(x, **keywords(call.attributes))


Bound = Callable[..., Array]
"""From a float type, the exact result, the input and any attributes to the distance allowed."""
_ABSOLUTE_ERROR = 4
"""In epsilons."""
_SMALL_RESULT = {F32: 0.05, F16: 0.8}
"""A case with a result of this size has as much room under the general tolerance."""


def bounded_by(bound: Bound, *, rounds_everywhere: bool = False) -> Accuracy:
    """TOSA lists the results of zeros and infinities, so those are exact.

    rounds_everywhere: for a function that is irrational there, as acos is at zero.
    """

    def accuracy(case: Case, exact: Array, x: Array) -> Array:
        distance = bound(precision(case), exact, x, **keywords(case.attributes))
        return np.where(rounds_everywhere | np.isfinite(x) & (x != 0), distance, 0.0)

    return accuracy


def only_in_tosa(
    function: Function, bound: Bound, types: Collection[DType] = ALL_FLOATS
) -> FormatAnswer:
    """For a bound that is looser than the primary answer's, and so binds TOSA alone."""
    right = Arithmetic(applied(function), bounded_by(bound), is_elementwise=True)

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        return right.reference(case, operands) if case.dtype in types else None

    return FormatAnswer("tosa", "tosa", "TOSA 1.0's accuracy rule", compute, replaces_primary=True)


def absolute_errors(right: Arithmetic) -> list[ToleratedAnswer]:
    """Sigmoid(-8) is no easier without a larger result beside it, or on a very fine scale.

    Only in ONNX is a quantized model a float node, whose error a fine output then shows.
    """

    def widened(case: Case, operands: Arrays) -> list[Expected] | None:
        (output,), error = case.outputs, _ABSOLUTE_ERROR * epsilon(precision(case))
        with np.errstate(all="ignore"):
            (exact,) = right.real_results(case, operands)
        if output.quantization:
            exact, error = on_stored_scale(output, exact), error / float(scale_of(output))
        elif not (exact.size and (np.abs(exact) < _SMALL_RESULT[case.dtype]).all()):
            return None
        (expected,) = right.reference(case, operands)
        return [either(expected, within(exact, error, case.dtype))]

    def of_floats(case: Case, operands: Arrays) -> list[Expected] | None:
        return widened(case, operands) if case.dtype in _SMALL_RESULT else None

    def of_steps(case: Case, operands: Arrays) -> list[Expected] | None:
        return widened(case, operands) if _error_in_steps(case) > 1 and operands[0].size else None

    reason = "the error is a few last places of 1, as that of any common kernel is"
    return [
        ToleratedAnswer("absolute_error", OUTSIDE_TOSA, reason, of_floats),
        ToleratedAnswer("absolute_error", ("onnx",), reason, of_steps),
    ]


def drowned_in_error(case: Case) -> str | None:
    """An obstacle: where that error spans much of the output, no result could be called wrong."""
    is_drowned = _error_in_steps(case) > 2**case.dtype.bits / 32
    return "the output's range is hardly wider than the float node's error" if is_drowned else None


def _error_in_steps(case: Call) -> float:
    return _ABSOLUTE_ERROR * epsilon(F32) / float(scale_of(case.outputs[0]))


def nan_from_zero_times_infinity(case: Case, expected: Expected, x: Array) -> Expected:
    if not case.dtype.is_float:
        return expected
    return or_real(case, expected, np.isinf(x) & (case.dtype.to_real(expected.values) == 0), np.nan)


def or_real(case: Case, expected: Expected, where: Array, real: Array | float) -> Expected:
    """The marked elements may also be that number."""
    stored = case.dtype.from_real(real)
    return expected.also(np.asarray(where), stored, stored)


def exp_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return relative(dtype, exact, (3 if dtype is F32 else 1) + 2 * capped(dtype, x))


def capped(dtype: DType, x: Array) -> Array:
    """|x| stands for the rounding of the argument, which is lost once e^-|x| rounds to zero."""
    _, exponent = math.frexp(dtype.smallest_normal * epsilon(dtype))
    return np.asarray(np.minimum(np.abs(x), (2 - exponent) * LN2))


PLAIN_INTEGERS_ONLY = only_kernels((*SIGNED, I64), "it is a fault of plain integers")


def with_signed_zeros(case: Case, expected: Expected, x: Array) -> Expected:
    """A zero's result has a definite sign. The lowest integer's opposite may wrap or saturate."""
    dtype = case.dtype
    if dtype.is_float:
        limits = (np.where(x == 0, expected.values, limit) for limit in expected.intervals[0])
        return Expected(expected.values, (Interval(*limits),))
    if dtype.is_quantized:
        return expected
    highest = dtype.from_real(dtype.highest)
    return expected.also(x == dtype.lowest, highest, highest)


def held_in(dtype: DType, attribute: float) -> float:
    return float(dtype.to_real(dtype.from_real(attribute)))


def alpha_error(dtype: DType, alpha: float) -> float:
    """Relative, from rounding that attribute to the type."""
    return abs(held_in(dtype, alpha) / alpha - 1) if alpha else 0.0


def require_normal_attributes(call: Call) -> None:
    """A device may hold each in the type, and flush it if it is subnormal."""
    held = call.dtype if call.dtype.is_float else F32
    for name, value in keywords(call.attributes).items():
        size = abs(single(value))
        is_normal = held.smallest_normal <= size <= held.highest
        require(is_normal or not size, f"{name} must be zero, or a normal number of {held}")


def single(value: float) -> float:
    """An attribute as a model holds it."""
    return float(np.float32(value))


def alpha_of(call: Call) -> float:
    return single(call.attributes.alpha)
