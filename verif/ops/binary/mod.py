"""mod: the remainder, with the divisor's sign or, with `fmod`, the dividend's."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, only_formats, only_kernels
from verif.core.rule import Rule
from verif.ops.binary.calls import Pairs
from verif.ops.binary.dividing import DIVISIBLE, calls_with_multiples, checking_divisors
from verif.ops.binary.family import binary
from verif.ops.binary.values import ALL_INTEGERS, OfReals
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import onnx, tf, tflite, when
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F32, FLOATS, I8, I16, I32, I64, SIGNED

_FLOATS = (*FLOATS, BF16)
_NEEDS_FMOD = Rule(
    "ONNX's Mod of floats needs fmod",
    ("onnx",),
    fault="floats_without_fmod_accepted",
    types=_FLOATS,
    binds_only_models=True,
)
_HAS_SIGNS = only_kernels((*_FLOATS, *SIGNED, I64), "an unsigned remainder has one sign")


class Remainder(Attributes):
    fmod: bool = False
    """The result has the dividend's sign, as in C, and not the divisor's, as in Python."""


def _is_fmod(call: Call[Remainder]) -> bool:
    return call.attributes.fmod


def _remainder(case: Case[Remainder], left: Array, right: Array) -> Array:
    """`fmod` rounds nothing, so it is the same on every processor."""
    rest = np.asarray(np.fmod(left, right))
    if _is_fmod(case):
        return rest
    return np.where((rest != 0) & ((rest < 0) != (right < 0)), rest + right, rest)


def _one_addition(case: Case, exact: Array, left: Array, right: Array) -> Array:
    return np.where(exact == np.fmod(left, right), 0.0, ulps(0.5)(case, exact))


def _or_flushed(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    """A subnormal remainder that counts as zero has no divisor added."""
    if not case.dtype.is_float:
        return expected
    rest = np.fmod(left, right)
    is_tiny = (np.abs(rest) < case.dtype.smallest_normal) & (rest != 0)
    low, high = np.where(rest < 0, rest, -0.0), np.where(rest > 0, rest, 0.0)
    return expected.also(is_tiny, case.dtype.from_real(low), case.dtype.from_real(high))


def _variants(usual: Mapping[str, Call]) -> Iterator[Call]:
    call = usual[USUAL_DATA]
    yield from calls_with_multiples(usual)
    if call.dtype.is_float:
        yield call.breaking(_NEEDS_FMOD, outputs=call.operands[:1])
    else:
        yield call.with_attributes(fmod=False).variant("fmod0")


def _calls(operator: Operator) -> Iterator[Call]:
    """ONNX's floats need `fmod` throughout. For integers it changes no layout."""
    for call in _MOD.calls(operator):
        yield call
        is_about_values = call.data in ("extremes", "multiples")
        if call.rule != _NEEDS_FMOD and (call.dtype.is_float or is_about_values):
            yield call.with_attributes(fmod=True).variant("fmod1")


def _stated_fmod(case: Case[Remainder]) -> int | None:
    return int(_is_fmod(case)) if case.attributes.stated else None


def _floors_floats(case: Case) -> bool:
    return case.dtype.is_float and not _is_fmod(case) and case.rule != _NEEDS_FMOD


def _fault(name: str, explanation: str, wrong: OfReals, fmod: bool | None = None) -> Fault:
    """`fmod` is the value, if only one, with which the kernel is reached."""
    return Fault(name, explanation, Arithmetic(wrong).run, lambda c: fmod in (None, _is_fmod(c)))


def _by_quotient(case: Case, left: Array, right: Array) -> Array:
    whole = (np.trunc if _is_fmod(case) else np.floor)(rounded_to(F32, left / right))
    return np.asarray(left - rounded_to(F32, whole * right))


def _moved_by_signs(case: Case, left: Array, right: Array) -> Array:
    return np.asarray(np.fmod(left, right) + np.where((left < 0) != (right < 0), right, 0))


_FLOORED = (_HAS_SIGNS, Exemption("ONNX's floats always have fmod", _FLOATS, ["onnx"]))
_SIGN_OF_DIVIDEND = _fault(
    "sign_of_dividend",
    "the remainder is C's, with the dividend's sign, where it must have the divisor's",
    lambda case, x, y: np.fmod(x, y),
    fmod=False,
)
_TRUNCATES = when(_is_fmod, "the format's remainder has the divisor's sign in this type")
_MOD = binary(
    "mod",
    _remainder,
    (
        tf("FloorMod", (*_FLOATS, *ALL_INTEGERS)).unless(_TRUNCATES),
        tf("TruncateMod", (*_FLOATS, I32, I64)),
        tflite("FLOOR_MOD", {F32: 1, I8: 2, I16: 2, I32: 1, I64: 1}).unless(_TRUNCATES),
        onnx("Mod", (*_FLOATS, *ALL_INTEGERS), fmod=_stated_fmod).unless(
            when(_floors_floats, _NEEDS_FMOD.text)
        ),
    ),
    _one_addition,
    refine=_or_flushed,
    domain=DIVISIBLE,
    pairs=Pairs(variants=_variants, is_lean=True),
    attributes=Remainder,
    rules=[_NEEDS_FMOD],
    faults=(
        replace(_SIGN_OF_DIVIDEND, report="https://github.com/apache/tvm/pull/17882").within(
            *_FLOORED
        ),
        _fault(
            "remainder_never_negative",
            "the remainder is Euclid's, whatever the divisor's sign",
            lambda case, x, y: _remainder(case, x, np.abs(y)),
            fmod=False,
        ).within(*_FLOORED),
        _fault(
            "zero_remainder_moved",
            "the divisor is added wherever the signs differ, even to a remainder of 0",
            _moved_by_signs,
            fmod=False,
        ).within(*_FLOORED),
        _fault(
            "fmod_ignored",
            "the remainder always has the divisor's sign",
            lambda case, x, y: _remainder(case.with_attributes(fmod=False), x, y),
            fmod=True,
        ).within(
            _HAS_SIGNS,
            only_formats(["tf", "onnx"], "TFLite has no such remainder"),
            Exemption("TruncateMod lacks the type", [I8, I16], ["tf"]),
        ),
        _fault(
            "remainder_by_quotient",
            "a rounded quotient times the divisor is taken from the dividend",
            _by_quotient,
        ).within(FLOAT_TYPES),
    ),
    exemptions=[
        Exemption("fmod is exact and never infinite", formats=["onnx"]).of(
            "result_chopped overflow_saturated"
        )
    ],
)
MOD = checking_divisors(_MOD).extended(calls=_calls)
