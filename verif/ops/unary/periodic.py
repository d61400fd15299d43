"""Sine and cosine."""

import math

import numpy as np

from verif.core.answer import Computation, Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.elementary import cos, polynomial, sin
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.types import F16, F32
from verif.ops.unary.accuracy import angle_rule, cos_rule, epsilon, ruled, sin_rule, tosa_rule
from verif.ops.unary.faults import (
    F32_ONLY,
    WIDE_BOUND,
    clamped_input,
    interpolated,
    short_result,
    wrapped_input,
)
from verif.ops.unary.nodes import float_nodes
from verif.ops.unary.row import Function, Mistake, Unary


def _never_past_1(case: Case, expected: Expected, x: Array) -> Expected:
    """The bound of a large angle lets the result be any sine, but nothing else."""
    top = 1 + 4 * epsilon(case.dtype)
    clipped = (Interval(*(np.clip(end, -top, top) for end in ends)) for ends in expected.accepted)
    return Expected(expected.values, tuple(clipped))


def _periodic(name: str, function: Function, rule: Function, *harmless: Harmless) -> Unary:
    def reduced(x: Array, period: float = 2 * math.pi) -> Array:
        return np.asarray(x - np.rint(x / period) * period)

    def short_series(x: Array) -> Array:
        angle = reduced(x)
        odd, even = angle * polynomial(-angle * angle, [1, 1 / 6]), 1 - angle * angle / 2
        return np.where(np.abs(angle) < math.pi / 2, odd if function is sin else even, function(x))

    mistakes = (
        Mistake(
            "period_of_6.25", "2π has five bits", lambda x: function(reduced(x, 6.25)), F32_ONLY
        ),
        Mistake("period_of_6", "whole turns are taken as 6", lambda x: function(reduced(x, 6))),
        Mistake("half_turn_sign_lost", "the period is π", lambda x: function(reduced(x, math.pi))),
        Mistake(
            "one_turn_removed",
            "range reduction takes off one turn at most",
            lambda x: function(
                np.clip(x - np.sign(x) * 2 * math.pi * (np.abs(x) > math.pi), -math.pi, math.pi)
            ),
        ),
        Mistake("series_of_two_terms", "two terms cover a quarter turn", short_series, F32_ONLY),
        clamped_input(function, 256, F32_ONLY),
        wrapped_input(function, 128, F32_ONLY),
        interpolated(function, 1),
        short_result(function, 8),
        Mistake(
            "pi_of_4_decimals",
            "range reduction takes π as 3.1416",
            lambda x: function(reduced(x, 6.2832)),
            F32_ONLY,
        ),
        Mistake("gain_of_1_percent", "results are 1% too small", lambda x: 0.99 * function(x)),
    )
    return Unary(
        name,
        function,
        float_nodes(name.capitalize(), {F32: 1, F16: 2}),
        ruled(angle_rule),
        computation=Computation.APPROXIMATED,
        refine=_never_past_1,
        answers=(tosa_rule(function, rule),),
        spots=[
            quarters * math.pi / 2 for quarters in (0.5, 1, 2, 3, 4, 5, 8, 21, 64, 163, 226, 512)
        ],
        mistakes=mistakes,
        harmless=(
            WIDE_BOUND,
            Harmless("overflow_saturated", "no result is above 1"),
            *harmless,
            Harmless("pi_of_4_decimals", "TOSA's bound is wider", formats=("tosa",)),
        ),
    )


ROWS = (
    _periodic(
        "sin",
        sin,
        sin_rule,
        Harmless("gain_of_1_percent", "TOSA's bound is wider", (F16,), ("tosa",)),
    ),
    _periodic("cos", cos, cos_rule),
)
