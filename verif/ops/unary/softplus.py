"""softplus: ln(1 + e^x)."""

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.elementary import exp, log1p
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import tf
from verif.ops.unary.accuracy import ALL_FLOATS, bounded_by, exp_bound, or_real
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import WIDE_BOUND, WIDE_BOUND_IN_F16, coarse_kernels, computing, in_f32
from verif.ops.unary.log import log_bound
from verif.ops.unary.s_curves import sigmoid


def softplus(x: Array) -> Array:
    return np.asarray(np.maximum(x, 0) + log1p(exp(-np.abs(x))))


def softplus_bound(dtype: DType, exact: Array, x: Array) -> Array:
    """Of max(x, 0) + ln(1 + e^-|x|). The logarithm turns a relative error into an absolute one."""
    in_sum = exp_bound(dtype, sigmoid(-np.abs(x)), x) + epsilon(dtype) / 2
    return np.where(np.isinf(x), 0.0, in_sum + log_bound(dtype, exact, x))


def _as_onnx_function(case: Case, operands: Arrays) -> list[Expected] | None:
    x = np.nan_to_num(case.dtype.to_real(operands[0]), posinf=0, neginf=0)
    power = exp(np.minimum(x, 100))  # Past every type's range, and within float64's.
    overflows = power + exp_bound(case.dtype, power, x) > case.dtype.highest
    if not overflows.any():
        return None
    (expected,) = SOFTPLUS.reference(case, operands)
    return [or_real(case, expected, overflows, np.inf)]


_OVERFLOWS = "ONNX defines Softplus as a function whose Exp overflows in the input's type"
SOFTPLUS = unary(
    "softplus",
    softplus,
    (tf("Softplus", ALL_FLOATS), *onnx_floats("Softplus")),
    bounded_by(softplus_bound, rounds_everywhere=True),
    computation=Computation.APPROXIMATED,
    hard_points=(4.93, 11.09, 13.94, 16.64, 20, 88.72),
    is_lean=True,
    tolerated_answers=[ToleratedAnswer("exp_overflows", ("onnx",), _OVERFLOWS, _as_onnx_function)],
    response=RISING,
    faults=(
        computing(
            "exp_overflows",
            "e^x is formed in the type's range, whatever the input",
            lambda x: np.where(x > 88.72, np.inf, softplus(x)),
        ),
        computing("run_as_relu", "max(x, 0) stands in", lambda x: np.maximum(x, 0)),
        computing("max_dropped", "only ln(1 + e^-|x|) is formed", lambda x: softplus(-np.abs(x))),
        in_f32(
            "linear_too_early",
            "an input above 8 is returned as it is",
            lambda x: np.where(x > 8, x, softplus(x)),
        ),
        *coarse_kernels(softplus, spacing=2, bits=19),
    ),
    exemptions=(WIDE_BOUND, WIDE_BOUND_IN_F16),
)
