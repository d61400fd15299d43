"""celu: alpha (e^(x / alpha) - 1) for a negative input."""

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.rule import require
from verif.ops.kit.arithmetic.bounds import relative
from verif.ops.kit.arithmetic.elementary import exp, expm1
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.types import F32
from verif.ops.unary.accuracy import (
    alpha_of,
    bounded_by,
    capped,
    exp_bound,
    or_real,
    require_normal_attributes,
    single,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import stated, unary
from verif.ops.unary.faults import WIDE_BOUND, coarse_kernels, computing, misreading

_EXP_OVERFLOWS = 88.7228


class Celu(Attributes):
    alpha: Float32 = 1.0
    """Not zero. If it is positive, the results fall toward -alpha."""


def _celu(x: Array, alpha: float) -> Array:
    return np.where(x < 0, single(alpha) * expm1(x / single(alpha)), x)


def _bound(dtype: DType, exact: Array, x: Array, alpha: float) -> Array:
    """The quotient, by RECIPROCAL and MUL, moves the exponent by 1.5 epsilons of itself."""
    t = x / alpha
    in_power = exp_bound(dtype, exp(t), t) + relative(dtype, exp(t), 1.5 * capped(dtype, t))
    return np.where(x < 0, abs(alpha) * in_power + relative(dtype, exact, 1), 0.0)


def _require_alpha(call: Call[Celu]) -> None:
    require(alpha_of(call) != 0, "alpha must not be zero")
    require_normal_attributes(call)


def _power_may_overflow(case: Case[Celu], expected: Expected, x: Array) -> Expected:
    """With an alpha from -1 to 0, the formula's power does so before the result."""
    return or_real(case, expected, (x < 0) & (x / alpha_of(case) > _EXP_OVERFLOWS), -np.inf)


CELU = unary(
    "celu",
    _celu,
    [onnx("Celu", [F32], alpha=stated("alpha"))],
    bounded_by(_bound),
    computation=Computation.APPROXIMATED,
    span=(-6, 3),
    hard_points=(2**-11, 0.3466, 17.33, 88.72),
    attributes=Celu,
    check=_require_alpha,
    variants=Variants(Celu(), brief=[Celu(alpha=a) for a in (2.5, -2.0, 0.001, 1000.0)]),
    refine=_power_may_overflow,
    is_lean=True,
    response=RISING,
    faults=(
        misreading("alpha_ignored", "alpha is always 1", _celu, alpha=1),
        computing(
            "run_as_elu",
            "the exponent is not divided by alpha",
            lambda x, alpha: np.where(x < 0, alpha * expm1(x), x),
        ),
        computing(
            "alpha_unsigned", "alpha's sign is dropped", lambda x, alpha: _celu(x, abs(alpha))
        ),
        *coarse_kernels(_celu, spacing=0.5, bits=20),
    ),
    exemptions=[WIDE_BOUND],
)
