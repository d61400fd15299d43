"""erf: the error function."""

import numpy as np

from verif.core.answer import Computation
from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.elementary import erf, exp, polynomial, tanh
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import onnx, tf, tosa
from verif.ops.unary import faults
from verif.ops.unary.accuracy import ALL_FLOATS, bounded_by
from verif.ops.unary.defects import ORDINARY, tolerated, with_data
from verif.ops.unary.family import unary
from verif.ops.unary.faults import F32_ONLY, LEVELS_OFF, WIDE_BOUND, computing, in_f32

PAST_5_ULPS = tolerated(
    "erf_past_5_ulps",
    "tensorflow",
    "an f32 Erf is now and then more than 5 ulps off for sizes from 2.2 to 3.9",
    with_data(ORDINARY),
)


def erf_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return 5 * dtype.spacing(exact)


def _by_handbook(x: Array) -> Array:
    """Abramowitz and Stegun's 7.1.26, which has only an absolute error."""
    terms = [0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429]
    tail = polynomial(1 / (1 + 0.3275911 * np.abs(x)), terms) * exp(-x * x)
    return np.asarray(np.sign(x) * (1 - tail))


ERF = unary(
    "erf",
    erf,
    (tf("Erf", ALL_FLOATS), onnx("Erf", ALL_FLOATS), tosa("ERF", ALL_FLOATS)),
    bounded_by(erf_bound),
    computation=Computation.APPROXIMATED,
    span=(-4.5, 4.5),
    hard_points=(2**-12, 0.5, 0.84375, 1.25, 2, 3.5140789, 3.92, 6),
    response=RISING,
    faults=(
        in_f32("cancels_near_zero", "the result is formed as 1 less a tail", _by_handbook),
        computing("by_tanh", "tanh(1.2 x) stands in for the function", lambda x: tanh(1.2 * x)),
        computing("sign_lost", "the result is never negative", lambda x: erf(np.abs(x))),
        faults.clamped_input(erf, 2),
        faults.clamped_input(erf, 3.5, F32_ONLY),
        *faults.coarse_kernels(erf, spacing=0.25, bits=20),
    ),
    exemptions=(WIDE_BOUND, LEVELS_OFF),
    defects=[PAST_5_ULPS],
)
