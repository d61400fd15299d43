"""right_shift: each element is shifted right, keeping any sign."""

from collections.abc import Iterator, Mapping

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats, only_kernels, only_types
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import output_of, tosa_form
from verif.ops.binary.faults import computing, formula_fault
from verif.ops.binary.shifting import shift_operator
from verif.ops.binary.values import OfReals, of_values
from verif.ops.kit.arithmetic.fixed_point import shift_rounding_away
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import tflite, when
from verif.ops.kit.types import INTEGERS, SIGNED, width

_NO_SIGN = "only signed integers have a sign"


class RightShift(Attributes):
    round: bool = False
    """Adds the last bit that leaves. Only TOSA has it, for signed types."""
    logical: bool | None = None
    """Zeros come in, whatever the sign. Only TOSA has it for signed types."""


def _right_shift(case: Case[RightShift], values: Array, amounts: Array) -> Array:
    if case.attributes.logical:
        values = values & (2 ** width(case.dtype) - 1)
    half = (1 << amounts) >> 1 if case.attributes.round else 0
    return np.asarray((values + half) >> amounts)


def _rounds(case: Call[RightShift]) -> bool:
    return case.attributes.round


def _is_logical(case: Call[RightShift]) -> bool:
    return bool(case.attributes.logical)


def _infer(call: Call[RightShift]) -> list[TensorSpec]:
    require(not (_rounds(call) and _is_logical(call)), "a logical shift does not round")
    return [output_of(call, call.dtype)]


def _tosa_calls(usual: Mapping[str, Call]) -> Iterator[Call]:
    for call in usual.values():
        if call.dtype in SIGNED and call.data != "magnitudes":
            yield call.with_attributes(round=True).variant("round")
        if call.dtype in SIGNED and call.data in (USUAL_DATA, "extremes"):
            yield call.with_attributes(logical=True).variant("logical")


def _rounding_fault(name: str, explanation: str, wrong: OfReals) -> Fault:
    in_tosa = only_formats(["tosa"], "only TOSA has a shift that rounds")
    fault = Fault(name, explanation, Arithmetic(wrong).run, _rounds)
    return fault.within(in_tosa, only_types(SIGNED, _NO_SIGN))


_SIGN_SHIFTED_IN = Fault(
    "logical_shift_extends_sign",
    "a logical shift brings in copies of the sign bit",
    Arithmetic(of_values(np.right_shift)).run,
    _is_logical,
).within(
    only_formats(["tosa"], "only TOSA shifts a signed type logically"), only_types(SIGNED, _NO_SIGN)
)


RIGHT_SHIFT = shift_operator(
    "right_shift",
    _right_shift,
    (
        tflite("RIGHT_SHIFT", dict.fromkeys(INTEGERS, 1)),
        tosa_form("ARITHMETIC_RIGHT_SHIFT", SIGNED, round=_rounds).unless(
            when(_is_logical, "the shift is logical")
        ),
        tosa_form("LOGICAL_RIGHT_SHIFT", INTEGERS).unless(
            when(_rounds, "TOSA rounds only a signed shift")
        ),
    ),
    Pairs(classic=SIGNED, variants=_tosa_calls),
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
    _SIGN_SHIFTED_IN,
).extended(
    attributes=RightShift,
    infer=_infer,
    meant_for=lambda call: ["tosa"] if _rounds(call) or _is_logical(call) else FORMATS,
)
