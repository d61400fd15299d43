"""sigmoid: 1 / (1 + e^-x)."""

import numpy as np

from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.bounds import relative
from verif.ops.kit.arithmetic.int16_curves import gemmlowp_sigmoid, tabled_sigmoid
from verif.ops.kit.types import F32, QI16
from verif.ops.unary import faults
from verif.ops.unary.accuracy import capped
from verif.ops.unary.defects import (
    HUGE_LOGISTIC_IS_NAN,
    ORDINARY,
    WIDE,
    XNNPACK,
    tolerated,
    with_data,
)
from verif.ops.unary.faults import NOT_NEGATIVE, WIDE_BOUND_IN_BF16, computing, in_f32
from verif.ops.unary.s_curves import (
    Q3,
    exp_overflows,
    in_table,
    runs_other_scale,
    s_shaped,
    sigmoid,
    snapped,
)


def _sigmoid_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return relative(dtype, exact, 2 * (1 + capped(dtype, x)))


def _sigmoid_by_table(scale: float, stored: Array) -> Array:
    return tabled_sigmoid(in_table(snapped(scale, Q3), stored))


def _sigmoid_by_gemmlowp(scale: float, stored: Array) -> Array | None:
    return gemmlowp_sigmoid(stored) if snapped(scale, Q3) == Q3 else None


SIGMOID = s_shaped(
    "sigmoid",
    "LOGISTIC",
    sigmoid,
    _sigmoid_bound,
    low=0,
    slope=lambda exact: 1 - exact,
    by_table=_sigmoid_by_table,
    by_gemmlowp=_sigmoid_by_gemmlowp,
    hard_points=(2**-23, 0.023704898, 4, 8, 9.7, 11.09, 16.64, 18, 87.34, 88.72, 103.97),
).extended(
    faults=(
        computing("hard_sigmoid", "a clamped line stands in", lambda x: np.clip(x / 6 + 0.5, 0, 1)),
        exp_overflows("e^x / (e^x + 1) becomes ∞ / ∞", factor=1, low=0),
        in_f32(
            "tail_cancels",
            "a negative input's result is formed as 1 less its opposite's",
            lambda x: np.rint(sigmoid(x) * 2**24) / 2**24,
        ),
        faults.clamped_input(sigmoid, 8),
        *faults.coarse_kernels(sigmoid, spacing=0.5, bits=20),
    ),
    exemptions=(NOT_NEGATIVE, WIDE_BOUND_IN_BF16.of("coarse_table")),
    defects=(
        HUGE_LOGISTIC_IS_NAN,
        tolerated(
            "sigmoid_tail_cancels",
            "onnxruntime-unoptimized",
            "Sigmoid has only an absolute error, so results below 0.1 lose their last digits",
            lambda case: case.dtype in (F32, QI16) and not case.expects_refusal,
        ),
        tolerated(
            "sigmoid_tail_is_exp",
            "litert",
            "below -9 an f32 LOGISTIC returns e^x, up to 1.2e-4 of itself too high",
            with_data(WIDE),
        ),
        tolerated(
            "sigmoid_tail_is_coarse",
            XNNPACK,
            "an f32 LOGISTIC loses most of its digits from -76 to -87",
            with_data(WIDE),
        ),
        tolerated(
            "sigmoid_past_2_ulps",
            "tensorflow",
            "an f32 Sigmoid just above one half is, very rarely, more than 2 ulps off",
            with_data(ORDINARY),
        ),
        runs_other_scale(XNNPACK),
    ),
)
