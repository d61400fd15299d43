"""softplus: ln(1 + e^x)."""

import numpy as np

from verif.core.answer import Computation
from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.elementary import exp, log1p
from verif.ops.kit.nodes.forms import tf
from verif.ops.unary.accuracy import ALL_FLOATS, bounded_by, exp_bound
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


SOFTPLUS = unary(
    "softplus",
    softplus,
    (tf("Softplus", ALL_FLOATS), *onnx_floats("Softplus")),
    bounded_by(softplus_bound, rounds_everywhere=True),
    computation=Computation.APPROXIMATED,
    hard_points=(4.93, 11.09, 13.94, 16.64, 20, 88.72),
    is_lean=True,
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
