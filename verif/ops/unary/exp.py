"""exp: the exponential."""

import math

import numpy as np

from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.ops.kit.arithmetic.elementary import LN2, exp, polynomial
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.unary import faults
from verif.ops.unary.accuracy import bounded_by, exp_bound
from verif.ops.unary.defects import WIDE, XNNPACK, bug, tolerated, with_data
from verif.ops.unary.family import float_nodes, unary
from verif.ops.unary.faults import (
    F32_ONLY,
    NOT_NEGATIVE,
    WIDE_BOUND,
    WIDE_BOUND_IN_BF16,
    computing,
    in_f32,
)
from verif.ops.unary.kernels import TABLE_VERSIONS


def _series(x: Array, ln2: float = LN2, terms: int = 12) -> Array:
    """e^x, as a power of two times a series."""
    power = np.nan_to_num(np.rint(x / LN2)).clip(-200, 200)
    series = polynomial(x - power * ln2, [1 / math.factorial(n) for n in range(terms)])
    return np.where(np.abs(power) < 200, np.ldexp(series, power.astype(int)), exp(x))


EXP = unary(
    "exp",
    exp,
    float_nodes("Exp", TABLE_VERSIONS),
    bounded_by(exp_bound),
    span=(-6, 3),
    # Where range reduction steps, and where each type overflows and underflows.
    hard_points=[LN2 * n for n in (2**-24, 0.5, 1.5, 14, 16, 25, 126, 127, 127.5, 128, 150)],
    response=RISING,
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
        WIDE_BOUND_IN_BF16.of("series_of_3_terms"),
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
