"""sinh and cosh."""

import numpy as np

from verif.core.answer import Computation
from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.bounds import relative
from verif.ops.kit.arithmetic.elementary import cosh, exp, sinh
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.operator import Operator
from verif.ops.unary import faults
from verif.ops.unary.accuracy import ALL_FLOATS, Function, bounded_by, exp_bound
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import LARGEST_OVERFLOWS, WIDE_BOUND, computing, in_f32


def _bound(dtype: DType, exact: Array, x: Array) -> Array:
    """EXP's bound of both halves, whose sizes add up to cosh, and the rounding of their sum."""
    return np.asarray(exp_bound(dtype, cosh(x), x) + relative(dtype, exact, 0.5))


def _hyperbolic(
    name: str, function: Function, other: Function, computation: Computation
) -> Operator:
    return unary(
        name,
        function,
        (tf(name.capitalize(), ALL_FLOATS), *onnx_floats(name.capitalize())),
        bounded_by(_bound),
        computation=computation,
        span=(-4, 4),
        hard_points=(2**-12, 9, 11.09, 11.78, 88.72, 89, 89.41),
        is_lean=True,
        response=elementwise(0),
        faults=(
            computing("other_sign", "e^-x has the wrong sign", other),
            computing("not_halved", "the sum is not halved", lambda x: 2 * function(x)),
            computing(
                "small_term_dropped",
                "only the larger power is formed",
                lambda x: np.sign(function(x)) * exp(np.abs(x)) / 2,
            ),
            in_f32(
                "overflows_early",
                "e^|x| overflows before it is halved",
                lambda x: function(x) * np.where(np.abs(x) > 88.7229, np.inf, 1),
            ),
            faults.clamped_input(function, 8),
            faults.short_result(function, 19),
        ),
        exemptions=(WIDE_BOUND, LARGEST_OVERFLOWS),
    )


SINH = _hyperbolic("sinh", sinh, cosh, Computation.APPROXIMATED)
COSH = _hyperbolic("cosh", cosh, sinh, Computation.ROUNDED)
