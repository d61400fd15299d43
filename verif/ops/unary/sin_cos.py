"""sin and cos."""

import math
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.elementary import cos, polynomial, sin
from verif.ops.kit.arithmetic.response import turning
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32
from verif.ops.unary import faults
from verif.ops.unary.accuracy import Bound, Function, bounded_by, exp_bound, only_in_tosa
from verif.ops.unary.defects import XNNPACK, bug
from verif.ops.unary.family import float_nodes, unary
from verif.ops.unary.faults import F32_ONLY, WIDE_BOUND, WIDE_BOUND_IN_BF16, computing, in_f32

_QUARTER_TURNS = (0.5, 1, 2, 3, 4, 5, 8, 21, 64, 163, 226, 512)
_WIDE_IN_TOSA_BF16 = Exemption("TOSA's bound is wider", [BF16], ["tosa"])
_LARGE_ANGLE = bug(
    "large_angle_is_no_sine",
    XNNPACK,
    "an f32 sine or cosine of more than 2^24 can be far outside [-1, 1], or NaN",
    "edges exponents",
    lambda x, got, right: abs(x) > 2**24,
)


def _bound(dtype: DType, exact: Array, x: Array) -> Array:
    """As for EXP, but the rounding of an angle moves the result by as much, whatever its size."""
    moved = np.minimum(2 * epsilon(dtype) * np.abs(x), 2)
    return np.asarray(moved + exp_bound(dtype, exact, np.zeros(())))


def _tosa_sin_bound(dtype: DType, exact: Array, x: Array) -> Array:
    distance = 2 * math.sqrt(epsilon(dtype)) * np.abs(x)
    return np.asarray(np.maximum(distance, math.pi * dtype.smallest_normal))


def _tosa_cos_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return np.asarray(math.sqrt(epsilon(dtype)) * (1 + np.abs(x)))


def _never_past_1(case: Case, expected: Expected, x: Array) -> Expected:
    """The bound of a large angle lets the result be any sine, but nothing else."""
    dtype, top = case.dtype, 1 + 4 * epsilon(case.dtype)

    def clipped(end: Array) -> Array:
        return dtype.from_real(np.clip(dtype.to_real(end), -top, top))

    return Expected(
        expected.values, tuple(Interval(*map(clipped, ends)) for ends in expected.accepted)
    )


def _faults(function: Function) -> list[Fault]:
    def reduced(x: Array, period: float) -> Array:
        return np.asarray(x - np.rint(x / period) * period)

    def with_period(period: float) -> Function:
        return lambda x: function(reduced(x, period))

    def one_turn_removed(x: Array) -> Array:
        angle = x - np.sign(x) * math.tau * (np.abs(x) > math.pi)
        return function(np.clip(angle, -math.pi, math.pi))

    def short_series(x: Array) -> Array:
        angle = reduced(x, math.tau)
        odd, even = angle * polynomial(-angle * angle, [1, 1 / 6]), 1 - angle * angle / 2
        return np.where(np.abs(angle) < math.pi / 2, odd if function is sin else even, function(x))

    return [
        in_f32("period_of_6.25", "2π has five bits", with_period(6.25)),
        computing("period_of_6", "whole turns are taken as 6", with_period(6)),
        computing("half_turn_sign_lost", "the period is π", with_period(math.pi)),
        computing(
            "one_turn_removed", "range reduction takes off one turn at most", one_turn_removed
        ),
        in_f32("series_of_two_terms", "two terms cover a quarter turn", short_series),
        faults.clamped_input(function, 256, F32_ONLY),
        faults.wrapped_input(function, 128, F32_ONLY),
        faults.interpolated(function, 1),
        faults.short_result(function, 8),
        in_f32("pi_of_4_decimals", "range reduction takes π as 3.1416", with_period(6.2832)),
        computing("gain_of_1_percent", "results are 1% too small", lambda x: 0.99 * function(x)),
    ]


def _next_extremes(peak: float, case: Case, angles: Interval) -> list[Array]:
    first = peak + math.pi * np.ceil((angles.lower - peak) / math.pi)
    return [first, first + math.pi]


def _periodic(name: str, function: Function, peak: float, tosa_bound: Bound) -> Operator:
    return unary(
        name,
        function,
        float_nodes(name.capitalize(), {F32: 1, F16: 2}, bf16_opset=22),
        bounded_by(_bound),
        computation=Computation.APPROXIMATED,
        hard_points=[quarters * math.pi / 2 for quarters in _QUARTER_TURNS],
        refine=_never_past_1,
        format_answers=[only_in_tosa(function, tosa_bound)],
        response=turning(partial(_next_extremes, peak)),
        faults=_faults(function),
        exemptions=(
            WIDE_BOUND,
            Exemption("no result is above 1").of("overflow_saturated"),
            Exemption("TOSA's bound is wider", formats=["tosa"]).of("pi_of_4_decimals"),
            _WIDE_IN_TOSA_BF16.of("period_of_6"),
        ),
        defects=[_LARGE_ANGLE],
    )


SIN = _periodic("sin", sin, math.pi / 2, _tosa_sin_bound).extended(
    exemptions=[
        Exemption("TOSA's bound is wider", [F16], ["tosa"]).of("gain_of_1_percent"),
        WIDE_BOUND_IN_BF16.of("gain_of_1_percent"),
    ]
)
COS = _periodic("cos", cos, 0, _tosa_cos_bound).extended(
    exemptions=[_WIDE_IN_TOSA_BF16.of("coarse_table")]
)
