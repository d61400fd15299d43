"""Faults in rounding the product."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.ops.conversions.rescale.reference import Rescale
from verif.ops.conversions.rescale.scopes import SCALE32, STATED, WIDE
from verif.ops.kit.arithmetic.faults import ANY_TYPE, Scope, limited
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    round_once,
    round_twice,
    round_twice_upward,
    shift_rounding_away,
    wrapped,
)
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.types import INTEGERS

_DOUBLE_ROUNDING_REPORT = "https://github.com/tensorflow/tensorflow/issues/25087"


def rounding_faults() -> Iterator[Fault]:
    def rounding(name: str, explanation: str, scope: Scope, wrong: Rounding, *modes: str) -> Fault:
        def applies(case: Case) -> bool:
            return not modes or case.attributes.get("rounding", "single") in modes

        return limited(
            Fault(name, explanation, Rescale(rounding=lambda _: wrong).run, applies), scope
        )

    def to_even(values: Array, factor: Factor) -> Array:
        upward = round_once(values, factor)
        is_tie = upward != -round_once(-values, factor)
        return np.asarray(upward - (is_tie & upward % 2))

    twice = rounding(
        "rounded_twice",
        "a single rounding is done in two steps",
        ((*INTEGERS, *QUANTIZED), "48 bits have only single rounding"),
        round_twice,
        "single",
    )
    yield replace(twice, report=_DOUBLE_ROUNDING_REPORT)
    yield rounding(
        "rounded_once", "double rounding is done in one step", SCALE32, round_once, "double"
    )
    yield rounding(
        "double_rounding_unsigned",
        "double rounding nudges negative values up too",
        SCALE32,
        round_twice_upward,
        "double",
    )
    yield rounding(
        "result_floored",
        "the product is shifted down without rounding",
        ANY_TYPE,
        lambda x, f: (x * f.multiplier) >> f.shift,
    )
    yield rounding(
        "result_truncated",
        "the product is rounded toward zero",
        ANY_TYPE,
        lambda x, f: np.sign(x) * ((np.abs(x) * f.multiplier) >> f.shift),
    )
    yield rounding(
        "ties_away",
        "a tie goes away from zero, not up",
        STATED,
        lambda x, f: shift_rounding_away(x * f.multiplier, f.shift),
        "single",
    )
    yield rounding("ties_to_even", "a tie goes to even, not up", STATED, to_even, "single")
    yield rounding(
        "product_of_48_bits",
        "the product wraps at 48 bits",
        WIDE,
        lambda x, f: round_once(
            wrapped(x * f.multiplier, 48), f._replace(multiplier=np.asarray(1))
        ),
        "single",
    )
