"""asin, acos and atan, and asinh, acosh and atanh."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected, between
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.elementary import acos, acosh, asin, asinh, atan, atanh, log
from verif.ops.kit.arithmetic.response import ELEMENTWISE
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.operator import Operator
from verif.ops.kit.slabs import in_slabs
from verif.ops.unary.accuracy import ALL_FLOATS, Function, bounded_by
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import (
    LEVELS_OFF,
    NO_OVERFLOW,
    WIDE_BOUND,
    WIDE_BOUND_IN_F16,
    clamped_input,
    computing,
    in_f32,
    short_result,
)
from verif.ops.unary.log import log_bound

_STEEP = 1 / 8
"""Further from 1, the bound itself has room for a rounded input."""
_NAN_OUTSIDE = Exemption("every input past 1 gives NaN").of("infinity_saturated")


def _bound(dtype: DType, exact: Array, x: Array) -> Array:
    """Each is a logarithm, of a real or a complex number. A result of zero is exact."""
    return np.where(exact == 0, 0.0, log_bound(dtype, exact, x))


def _input_rounded(function: Function) -> ToleratedAnswer:
    """For a function that is steep at 1: its formulas round x² or a quotient, which moves x."""

    def accepted(dtype: DType, x: Array) -> Expected:
        to_one = np.where(np.isfinite(x), np.sign(x) - x, 0.0)
        shift = np.nan_to_num(epsilon(dtype) * np.abs(x), posinf=0)
        nearer = x + np.sign(to_one) * np.minimum(shift, np.abs(to_one) / 2)
        further = x - np.sign(to_one) * shift
        exact, ends = function(x), (function(nearer), function(further))
        error = np.where(np.isfinite(exact), _bound(dtype, exact, x), 0.0)
        return between(exact, np.minimum(*ends) - error, np.maximum(*ends) + error, dtype)

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        x = case.dtype.to_real(operands[0])
        with np.errstate(all="ignore"):
            if not (np.abs(1 - np.abs(x)) < _STEEP).any():
                return None
            return [in_slabs(partial(accepted, case.dtype), x)]

    reason = "the input is off by a rounding, which the steep slope beside 1 magnifies"
    return ToleratedAnswer("input_rounded", OUTSIDE_TOSA, reason, compute)


def _inverse(
    function: Function,
    span: tuple[float, float],
    faults: Sequence[Fault],
    *exemptions: Exemption,
    is_steep_at_one: bool = False,
) -> Operator:
    name = function.__name__
    return unary(
        name,
        function,
        (tf(name.capitalize(), ALL_FLOATS), *onnx_floats(name.capitalize())),
        bounded_by(_bound, rounds_everywhere=True),
        computation=Computation.APPROXIMATED,
        span=span,
        # Where libraries change from one formula to another, and where a square overflows.
        hard_points=(2**-12, math.sqrt(2) - 1, 0.5, 2, math.sqrt(2) + 1, 2**8, 2**64),
        is_lean=True,
        tolerated_answers=[_input_rounded(function)] if is_steep_at_one else [],
        response=ELEMENTWISE,
        faults=(*faults, short_result(function, 19)),
        exemptions=(WIDE_BOUND, *exemptions),
    )


def _sign_ignored(function: Function) -> Fault:
    return computing("sign_ignored", "the input's sign is not read", lambda x: function(np.abs(x)))


def _square_overflows(function: Function) -> Fault:
    def wrong(x: Array) -> Array:
        return np.asarray(function(x) * np.where(np.abs(x) >= 2.0**64, np.inf, 1))

    return in_f32("square_overflows", "x² is formed, whatever the input", wrong)


def _asinh_by_formula(x: Array) -> Array:
    """In float32, the sum cancels for a negative input."""
    root = np.sqrt(x * x + 1).astype(np.float32)
    return log(x + root)


ASIN = _inverse(
    asin,
    (-1, 1),
    [_sign_ignored(asin), clamped_input(asin, 1)],
    _NAN_OUTSIDE,
    NO_OVERFLOW,
    is_steep_at_one=True,
)
ACOS = _inverse(
    acos,
    (-1, 1),
    [
        computing(
            "half_turn_lost",
            "a plain arctangent gives a negative angle for a negative input",
            lambda x: acos(x) - math.pi * (x < 0),
        ),
        clamped_input(acos, 1),
    ],
    _NAN_OUTSIDE,
    NO_OVERFLOW,
    is_steep_at_one=True,
)
ATAN = _inverse(
    atan,
    (-8, 8),
    [
        computing(
            "not_reflected",
            "past 1, the reciprocal's angle is not taken from a quarter turn",
            lambda x: atan(np.where(np.abs(x) > 1, 1 / x, x)),
        ),
        _sign_ignored(atan),
        clamped_input(atan, 8),
    ],
    LEVELS_OFF,
    WIDE_BOUND_IN_F16,
)
ASINH = _inverse(
    asinh,
    (-8, 8),
    [
        in_f32("cancels_below_zero", "ln(x + √(x² + 1)) is formed as written", _asinh_by_formula),
        _sign_ignored(asinh),
        _square_overflows(asinh),
    ],
)
ACOSH = _inverse(
    acosh,
    (1, 9),
    [
        computing("zero_below_1", "the input is raised to 1", lambda x: acosh(np.maximum(x, 1))),
        _sign_ignored(acosh),
        _square_overflows(acosh),
    ],
    Exemption("zero gives NaN too").of("nan_read_as_zero"),
    is_steep_at_one=True,
)
ATANH = _inverse(
    atanh,
    (-1, 1),
    [
        computing("not_halved", "the logarithm is not halved", lambda x: 2 * atanh(x)),
        _sign_ignored(atanh),
        clamped_input(atanh, 1),
    ],
    _NAN_OUTSIDE,
    is_steep_at_one=True,
)
