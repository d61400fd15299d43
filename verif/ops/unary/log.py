"""log: the natural logarithm."""

import math

import numpy as np

from verif.core.answer import Computation
from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.elementary import LN2, log
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.types import QI16
from verif.ops.unary import faults
from verif.ops.unary.accuracy import bounded_by
from verif.ops.unary.defects import XNNPACK, bug, tolerated, with_data
from verif.ops.unary.family import float_nodes, unary
from verif.ops.unary.faults import WIDE_BOUND, computing, in_f32
from verif.ops.unary.kernels import TABLE_VERSIONS, tabulated


def log_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return np.maximum(relative(dtype, exact, 5), epsilon(dtype) / 2)


def _log_by_a_line(x: Array) -> Array:
    fraction, power = np.frexp(x)
    return np.where(x > 0, (power + 2 * fraction - 2) * LN2, log(x))


LOG = unary(
    "log",
    log,
    float_nodes("Log", TABLE_VERSIONS),
    bounded_by(log_bound),
    computation=Computation.APPROXIMATED,
    span=(0, 16),
    hard_points=(0.5, math.sqrt(2) / 2, math.sqrt(2), 2, math.e),
    kernels=tabulated(log, at_zero=QI16.lowest),
    response=RISING,
    faults=(
        *faults.pole_faults(log),
        computing("straight_line", "a straight line joins the powers of two", _log_by_a_line),
        in_f32(
            "ln2_of_12_bits",
            "the exponent is scaled by a short ln 2",
            lambda x: log(x) - 3.2e-5 * np.frexp(x)[1],
        ),
        in_f32(
            "exponent_of_7_bits",
            "the exponent is held in 7 bits",
            lambda x: log(x) - 128 * LN2 * ((np.frexp(x)[1] + 64) // 128),
        ),
        faults.interpolated(log, 0.25),
        faults.short_result(log, 19),
    ),
    exemptions=[WIDE_BOUND],
    defects=(
        tolerated("log_of_nan_is_finite", XNNPACK, "an f32 LOG of NaN is finite", with_data("nan")),
        tolerated(
            "log_is_inexact",
            XNNPACK,
            "an f32 LOG near 1 is up to 2.4e-7 off",
            with_data("distinct spots"),
        ),
        bug(
            "log_fails_at_the_top",
            XNNPACK,
            "an f32 LOG is wrong past 2^127, and finite for infinity",
            "edges infinities exponents",
            lambda x, got, right: x > 2.0**127,
        ),
    ),
)
