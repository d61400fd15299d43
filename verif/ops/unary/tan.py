"""tan: the tangent."""

import math

import numpy as np

from verif.core.answer import Computation, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.elementary import tan
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import tf
from verif.ops.unary import faults
from verif.ops.unary.accuracy import ALL_FLOATS, bounded_by, exp_bound
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import F32_ONLY, WIDE_BOUND, computing, in_f32


def _bound(dtype: DType, exact: Array, x: Array) -> Array:
    """A sine over a cosine, of an angle that is moved as theirs may be: perhaps past a pole."""
    turned = tan(np.minimum(2 * epsilon(dtype) * np.abs(x), math.pi / 2))
    to_pole = 1 - np.abs(exact) * turned
    moved = np.where(to_pole > 0, turned * (1 + exact * exact) / to_pole, np.inf)
    in_quotient = 2 * exp_bound(dtype, exact, np.zeros(())) + relative(dtype, exact, 1.5)
    return np.asarray(moved + in_quotient)


def _with_period(x: Array, period: float) -> Array:
    return tan(x - np.rint(x / period) * period)


def _is_between_poles(case: Case, angles: Interval) -> Array:
    return np.asarray(np.rint(angles.lower / math.pi) == np.rint(angles.upper / math.pi))


TAN = unary(
    "tan",
    tan,
    (tf("Tan", ALL_FLOATS), *onnx_floats("Tan")),
    bounded_by(_bound),
    computation=Computation.APPROXIMATED,
    span=(-5, 5),
    hard_points=[quarters * math.pi / 2 for quarters in (0.5, 1, 2, 3, 4, 21, 226)],
    is_lean=True,
    response=RISING.requiring(_is_between_poles, "an angle must not be near a pole"),
    faults=(
        computing(
            "cotangent_missed",
            "the angle is reduced by quarter turns, and odd ones are not inverted",
            lambda x: _with_period(x, math.pi / 2),
        ),
        computing("not_reduced", "the angle is clamped to 1.5", lambda x: tan(x.clip(-1.5, 1.5))),
        in_f32(
            "pi_of_4_decimals",
            "range reduction takes π as 3.1416",
            lambda x: _with_period(x, 3.1416),
        ),
        faults.wrapped_input(tan, 128, F32_ONLY),
        faults.short_result(tan, 18),
    ),
    exemptions=(
        WIDE_BOUND,
        Exemption("a result that large is within rounding of a pole").of("overflow_saturated"),
    ),
)
