"""mish: x tanh(softplus(x))."""

import numpy as np

from verif.core.answer import Computation
from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.elementary import tanh
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.unary.accuracy import bounded_by, capped, nan_from_zero_times_infinity
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import (
    WIDE_BOUND,
    WIDE_BOUND_IN_F16,
    clamped_input,
    computing,
    short_result,
)
from verif.ops.unary.s_curves import sigmoid
from verif.ops.unary.softplus import softplus, softplus_bound
from verif.ops.unary.tanh import tanh_bound


def _mish(x: Array) -> Array:
    return np.where(x == -np.inf, -0.0, x * tanh(softplus(x)))


def _bound(dtype: DType, exact: Array, x: Array) -> Array:
    """Where e^x rounds to zero so does the gate, and its error grows with x no further."""
    inner = softplus(x)
    gate = tanh(inner)
    slope = 1 - gate * gate
    in_gate = slope * softplus_bound(dtype, inner, x) + tanh_bound(dtype, gate, slope * inner)
    return np.asarray(np.where(x < 0, capped(dtype, x), x) * in_gate + dtype.spacing(exact) / 2)


MISH = unary(
    "mish",
    _mish,
    onnx_floats("Mish", opset=18),
    bounded_by(_bound),
    computation=Computation.APPROXIMATED,
    span=(-6, 4),
    hard_points=(1.1924, 5.55, 11.09, 20, 44.36, 88.72),
    refine=nan_from_zero_times_infinity,
    is_lean=True,
    response=elementwise(-1.19243121),
    faults=(
        computing("run_as_swish", "the gate is a sigmoid", lambda x: x * sigmoid(x)),
        computing("softplus_dropped", "the gate is tanh(x)", lambda x: x * tanh(x)),
        computing(
            "square_of_exp_overflows",
            "the gate is a quotient with e^2x in both parts, which becomes ∞ / ∞",
            lambda x: np.where(x > 44.36, np.nan, _mish(x)),
        ),
        clamped_input(_mish, 8),
        short_result(_mish, 17),
    ),
    exemptions=(WIDE_BOUND, WIDE_BOUND_IN_F16),
)
