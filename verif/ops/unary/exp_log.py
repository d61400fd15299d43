"""exp and log."""

import math

import numpy as np

from verif.core.answer import Computation
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.elementary import LN2, exp, log, polynomial
from verif.ops.kit.types import F32, QI8, QI16
from verif.ops.unary import faults
from verif.ops.unary.accuracy import bounded_by, exp_bound
from verif.ops.unary.defects import WIDE, XNNPACK, bug, tolerated, with_data
from verif.ops.unary.family import float_nodes, unary
from verif.ops.unary.faults import F32_ONLY, NOT_NEGATIVE, WIDE_BOUND, computing, in_f32
from verif.ops.unary.kernels import tabulated

_VERSIONS = {F32: 1, QI8: 2, QI16: 2}


def _series(x: Array, ln2: float = LN2, terms: int = 12) -> Array:
    """e^x, as a power of two times a series."""
    power = np.nan_to_num(np.rint(x / LN2)).clip(-200, 200)
    series = polynomial(x - power * ln2, [1 / math.factorial(n) for n in range(terms)])
    return np.where(np.abs(power) < 200, np.ldexp(series, power.astype(int)), exp(x))


EXP = unary(
    "exp",
    exp,
    float_nodes("Exp", _VERSIONS),
    bounded_by(exp_bound),
    span=(-6, 3),
    # Where range reduction steps, and where each type overflows and underflows.
    hard_points=[LN2 * n for n in (2**-24, 0.5, 1.5, 14, 16, 25, 126, 127, 127.5, 128, 150)],
    faults=(
        in_f32(
            "ln2_of_12_bits",
            "range reduction uses a short ln 2",
            lambda x: _series(x, 0.693115234375),
        ),
        computing("series_of_3_terms", "the series is too short", lambda x: _series(x, terms=3)),
        in_f32("series_of_6_terms", "the series is one term short", lambda x: _series(x, terms=6)),
        in_f32(
            "overflows_early",
            "the power of two overflows before the result does",
            lambda x: np.where(x > 127.5 * LN2, np.inf, exp(x)),
        ),
        in_f32("underflows_early", "inputs below -80 give zero", lambda x: exp(x) * ~(x < -80)),
        faults.clamped_input(exp, 8),
        faults.clamped_input(exp, 88, F32_ONLY),
        *faults.coarse_kernels(exp, spacing=0.5, bits=20),
    ),
    exemptions=(
        WIDE_BOUND,
        NOT_NEGATIVE,
        Exemption("the result overflows or underflows either way").of("infinity_saturated"),
    ),
    defects=(
        tolerated("exp_of_nan_is_zero", XNNPACK, "an f32 EXP of NaN is 0", with_data("nan")),
        bug(
            "exp_overflows_early",
            XNNPACK,
            "an f32 EXP is infinite from 88.38, though results are finite up to 88.72",
            WIDE,
            lambda x, got, right: (x > 88.37) & (got == np.inf),
        ),
    ),
)


def _log_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return np.maximum(relative(dtype, exact, 5), epsilon(dtype) / 2)


def _log_by_a_line(x: Array) -> Array:
    fraction, power = np.frexp(x)
    return np.where(x > 0, (power + 2 * fraction - 2) * LN2, log(x))


LOG = unary(
    "log",
    log,
    float_nodes("Log", _VERSIONS),
    bounded_by(_log_bound),
    computation=Computation.APPROXIMATED,
    span=(0, 16),
    hard_points=(0.5, math.sqrt(2) / 2, math.sqrt(2), 2, math.e),
    kernels=tabulated(log, at_zero=QI16.lowest),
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
