"""tanh: the hyperbolic tangent."""

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.elementary import tanh
from verif.ops.kit.arithmetic.int16_curves import ALMOST_ONE, gemmlowp_tanh, tabled_tanh
from verif.ops.kit.types import BF16, F16
from verif.ops.unary import faults
from verif.ops.unary.accuracy import exp_bound
from verif.ops.unary.defects import XNNPACK
from verif.ops.unary.faults import WIDE_BOUND_IN_BF16, computing, in_f32
from verif.ops.unary.s_curves import (
    Q3,
    exp_overflows,
    in_table,
    runs_other_scale,
    s_shaped,
    snapped,
)


def tanh_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return np.maximum(4 * exp_bound(dtype, exact, x), epsilon(dtype) / 2)


def _tanh_by_table(scale: float, stored: Array) -> Array:
    return tabled_tanh(in_table(snapped(scale, Q3, 2 * Q3), stored))


def _tanh_by_gemmlowp(scale: float, stored: Array) -> Array | None:
    factor = snapped(scale, Q3, 2 * Q3) / Q3
    if factor not in (1, 2):
        return None
    return gemmlowp_tanh(np.clip(stored * int(factor), -ALMOST_ONE - 1, ALMOST_ONE))


TANH = s_shaped(
    "tanh",
    "TANH",
    tanh,
    tanh_bound,
    low=-1,
    slope=lambda exact: 1 - exact * exact,
    by_table=_tanh_by_table,
    by_gemmlowp=_tanh_by_gemmlowp,
    hard_points=(2**-12, 0.125, 0.55, 4, 5.55, 7.9, 9.01, 44.36, 88.72),
).extended(
    faults=(
        computing("hard_tanh", "a clamped line stands in", lambda x: np.clip(x, -1, 1)),
        computing(
            "short_rational",
            "x (27 + x²) / (27 + 9x²) stands in",
            lambda x: (y := np.clip(x, -3, 3)) * (27 + y * y) / (27 + 9 * y * y),
        ),
        exp_overflows("a quotient of exponentials becomes ∞ / ∞", factor=2, low=-1),
        in_f32(
            "linear_too_far",
            "inputs below 1/32 are copied",
            lambda x: np.where(np.abs(x) < 2**-5, x, tanh(x)),
        ),
        faults.clamped_input(tanh, 4),
        *faults.coarse_kernels(tanh, spacing=0.5, bits=18),
    ),
    exemptions=(
        Exemption("the bound is wider", [F16]).of("read_as_bf16"),
        WIDE_BOUND_IN_BF16.of("short_rational argument_clamped_at_4"),
        Exemption("TOSA's bound is wider", [BF16], ["tosa"]).of("argument_wraps"),
    ),
    defects=(runs_other_scale("litert"), runs_other_scale(XNNPACK)),
)
