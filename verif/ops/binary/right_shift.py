"""right_shift: each element is shifted right, keeping any sign."""

from collections.abc import Iterator, Mapping

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats, only_kernels, only_types
from verif.core.formats import FORMATS
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import tosa_form
from verif.ops.binary.faults import computing, formula_fault
from verif.ops.binary.shifting import shift_operator
from verif.ops.binary.values import OfReals, of_values
from verif.ops.kit.arithmetic.fixed_point import shift_rounding_away
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import tflite, when
from verif.ops.kit.types import INTEGERS, SIGNED, U8, width

_NO_SIGN = "only signed integers have a sign"


class RightShift(Attributes):
    round: bool = False
    """Adds the last bit that leaves. Only TOSA has it, for signed types."""


def _right_shift(case: Case[RightShift], values: Array, amounts: Array) -> Array:
    half = (1 << amounts) >> 1 if case.attributes.round else 0
    return np.asarray((values + half) >> amounts)


def _rounds(case: Call[RightShift]) -> bool:
    return case.attributes.round


def _rounding_calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    for call in usual.values():
        if call.dtype in SIGNED and call.data != "magnitudes":
            yield call.with_attributes(round=True).variant("round")


def _rounding_fault(name: str, explanation: str, wrong: OfReals) -> Fault:
    in_tosa = only_formats(["tosa"], "only TOSA has a shift that rounds")
    fault = Fault(name, explanation, Arithmetic(wrong).run, _rounds)
    return fault.within(in_tosa, only_types(SIGNED, _NO_SIGN))


RIGHT_SHIFT = shift_operator(
    "right_shift",
    _right_shift,
    (
        tflite("RIGHT_SHIFT", dict.fromkeys(INTEGERS, 1)),
        tosa_form("ARITHMETIC_RIGHT_SHIFT", SIGNED, round=_rounds),
        tosa_form("LOGICAL_RIGHT_SHIFT", (U8,)).unless(
            when(_rounds, "TOSA rounds only a signed shift")
        ),
    ),
    Pairs(classic=SIGNED, variants=_rounding_calls),
    formula_fault(
        "sign_not_extended",
        "zeros are shifted into a negative value",
        lambda case, values, amounts: (values & (2 ** width(case.dtype) - 1)) >> amounts,
        only_kernels(SIGNED, _NO_SIGN),
    ),
    computing(
        "shift_truncates",
        "a negative value is divided, and so rounded toward zero",
        lambda values, amounts: np.sign(values) * (np.abs(values) >> amounts),
        only_kernels(SIGNED, _NO_SIGN),
    ),
    formula_fault(
        "shift_always_rounds",
        "the last bit that leaves is added to the result",
        lambda case, *pair: _right_shift(case.with_attributes(round=True), *pair),
    ),
    _rounding_fault("round_ignored", "the shift does not round", of_values(np.right_shift)),
    _rounding_fault("ties_rounded_away", "negative ties go down", of_values(shift_rounding_away)),
).extended(attributes=RightShift, meant_for=lambda call: ["tosa"] if _rounds(call) else FORMATS)
