"""The bitwise and logical operators, and the shifts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats, only_types
from verif.core.graph import Value
from verif.ops.binary.faults import COMMUTES, MODULO_256, mistake
from verif.ops.binary.nodes import ranked, tosa_node
from verif.ops.binary.row import Binary, Compute, of_values
from verif.ops.kit.arithmetic.fixed_point import shift_rounding_away
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.cases import variant
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, INTEGERS, SIGNED, U8, width

_FIRST_VERSION = dict.fromkeys(INTEGERS, 1)
_SIGNED = (SIGNED, "only signed integers have a sign")


def _run_as(other: np.ufunc) -> Fault:
    name = other.__name__.partition("_")[2]
    return mistake(f"run_as_{name}", f"the operator is run as {name}", of_values(other))


def _bitwise(function: np.ufunc, *forms: Form) -> Binary:
    name = function.__name__
    title = name.title().replace("_", "")
    others = [f for f in (np.bitwise_and, np.bitwise_or, np.bitwise_xor) if f is not function]
    return Binary(
        name,
        of_values(function),
        (
            tf(title, INTEGERS),
            onnx(title, INTEGERS, opset=18),
            tosa(tosa_node(name.upper()), INTEGERS),
            *forms,
        ),
        faults=(
            *map(_run_as, others),
            mistake(
                "top_bit_lost",
                "the result's highest bit is always zero",
                lambda case, *pair: function(*pair) & (2 ** (width(case.dtype) - 1) - 1),
            ),
        ),
        harmless=(COMMUTES, MODULO_256),
    )


def _logical(function: np.ufunc, other: np.ufunc) -> Binary:
    name = function.__name__
    return Binary(
        name,
        of_values(function),
        (
            tf(name.title().replace("_", ""), (BOOL,), T=None),
            tflite(name.upper(), {BOOL: 1}),
            onnx(name.removeprefix("logical_").title(), (BOOL,)),
            tosa(tosa_node(name.upper()), (BOOL,)),
        ),
        classic=(BOOL,),
        faults=(_run_as(other), _run_as(np.logical_xor)),
        harmless=(COMMUTES,),
    )


def _shift(name: str, compute: Compute, forms: tuple[Form, ...], *faults: Fault) -> Binary:
    def short_amount(case: Case, values: Array, amounts: Array) -> Array:
        return compute(case, values, amounts % (width(case.dtype) // 2))

    def rotated(case: Case, values: Array, amounts: Array) -> Array:
        bits = width(case.dtype)
        unsigned = values & (2**bits - 1)
        up = amounts if name == "left_shift" else (bits - amounts) % bits
        return np.asarray(unsigned << up | unsigned >> (bits - up))

    direction = name.removesuffix("_shift").upper()
    return Binary(
        name,
        compute,
        (
            tf(name.title().replace("_", ""), INTEGERS),
            onnx("BitShift", (U8,), direction=direction),
            *forms,
        ),
        classic=SIGNED,
        defined=lambda *_: np.asarray(True),
        amounts=lambda dtype: np.arange(width(dtype)).astype(dtype.storage),
        faults=(
            *faults,
            mistake("amount_one_bit_short", "the amount's highest bit is lost", short_amount),
            mistake("bits_rotated", "bits that leave at one end come in at the other", rotated),
            mistake(
                "shift_by_zero_moves",
                "an amount of 0 shifts by 1",
                lambda case, values, amounts: compute(case, values, np.maximum(amounts, 1)),
            ),
        ),
    )


def _right_shift(case: Case, values: Array, amounts: Array) -> Array:
    half = (1 << amounts) >> 1 if case.attributes.get("round") else 0
    return np.asarray((values + half) >> amounts)


def _tosa_right_shift(write: Writer, *operands: Value) -> Value:
    rounds = write.case.attributes.get("round", False)
    return write("ARITHMETIC_RIGHT_SHIFT", *ranked(write, *operands), round=rounds)


def _rounding_cases(usual: Mapping[str, Case]) -> Iterator[Case]:
    for case in usual.values():
        if case.dtype in SIGNED and case.data != "magnitudes":
            yield variant(case, "round", attributes={"round": True}, meant_for=("tosa",))


def _rounding_fault(name: str, explanation: str, wrong: Compute) -> Fault:
    exemptions = only_formats(["tosa"], "only TOSA has a shift that rounds"), only_types(*_SIGNED)
    run = Arithmetic(wrong).run
    return Fault(name, explanation, run, lambda case: case.attributes.get("round"), exemptions)


def _saturating_shift(case: Case, values: Array, amounts: Array) -> Array:
    return np.asarray(np.clip(values << amounts, case.dtype.lowest, case.dtype.highest))


_LEFT_SHIFT = _shift(
    "left_shift",
    of_values(np.left_shift),
    (tosa(tosa_node("LOGICAL_LEFT_SHIFT"), INTEGERS),),
    mistake("shift_saturates", "a value that loses bits is clamped to the type", _saturating_shift),
)
_RIGHT_SHIFT = _shift(
    "right_shift",
    _right_shift,
    (
        tflite("RIGHT_SHIFT", _FIRST_VERSION),
        tosa(_tosa_right_shift, SIGNED),
        tosa(tosa_node("LOGICAL_RIGHT_SHIFT"), (U8,)),
    ),
    mistake(
        "sign_not_extended",
        "zeros are shifted into a negative value",
        lambda case, values, amounts: (values & (2 ** width(case.dtype) - 1)) >> amounts,
        _SIGNED,
    ),
    mistake(
        "shift_truncates",
        "a negative value is divided, and so rounded toward zero",
        lambda case, values, amounts: np.sign(values) * (np.abs(values) >> amounts),
        _SIGNED,
    ),
    mistake(
        "shift_always_rounds",
        "the last bit that leaves is added to the result",
        lambda case, *pair: _right_shift(replace(case, attributes={"round": True}), *pair),
    ),
    _rounding_fault("round_ignored", "the shift does not round", of_values(np.right_shift)),
    _rounding_fault("ties_rounded_away", "negative ties go down", of_values(shift_rounding_away)),
)
ROWS = (
    _bitwise(np.bitwise_and),
    _bitwise(np.bitwise_or),
    _bitwise(np.bitwise_xor, tflite("BITWISE_XOR", _FIRST_VERSION)),
    _logical(np.logical_and, np.logical_or),
    _logical(np.logical_or, np.logical_and),
    replace(_LEFT_SHIFT, harmless=(MODULO_256,)),
    replace(_RIGHT_SHIFT, variants=_rounding_cases),
)
