"""Operators that only change signs or bits, or round to whole numbers."""

from collections.abc import Mapping

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES, Scope
from verif.ops.kit.arithmetic.fixed_point import Rounding, tosa_answer
from verif.ops.kit.arithmetic.quantization import (
    centred,
    quantized,
    saturated,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, F16, F32, FLOATS, I16, I32, INTEGERS, QI8, QI16, SIGNED, U8
from verif.ops.unary import slopes
from verif.ops.unary.faults import (
    EXACT_RESULT,
    F32_ONLY,
    LEVELS_OFF,
    NOT_NEGATIVE,
    clamped_input,
    wrapped_input,
)
from verif.ops.unary.nodes import float_nodes, tosa_negate
from verif.ops.unary.row import FixedPoint, Illegal, Mistake, Unary

_NUMBERS = (*FLOATS, *SIGNED)
_SIGNED: Scope = (SIGNED, "it is a fault of plain integers")


def _signs_and_overflow(case: Case, expected: Expected, x: Array) -> Expected:
    """A zero's result has a definite sign. The lowest integer's opposite may wrap or saturate."""
    dtype = case.dtype
    if dtype.is_float:
        limits = (np.where(x == 0, expected.values, limit) for limit in expected.intervals[0])
        return Expected(expected.values, (Interval(*limits),))
    if dtype.is_quantized:
        return expected
    highest = dtype.from_real(dtype.highest)
    return expected.also(x == dtype.lowest, highest, highest)


def _nan_or_zero(case: Case, expected: Expected, x: Array) -> Expected:
    zeros = case.dtype.from_real([-0.0, 0.0])
    return expected.also(np.isnan(x), *zeros)


def _tosa_sign(write: Writer, x: Value) -> Value:
    is_positive = write("GREATER", x, write.number(0, x), result=BOOL)
    upper = write("SELECT", is_positive, write.number(1, x), write.number(0, x), result=x.spec)
    return tosa_by_sign(write, x, write.number(-1, x), upper)


def _negate_in_tosa(write: Writer, x: Value) -> Value:
    return tosa_negate(write, x, (write.case.attributes.get("input_zero_point", 0), 0))


def _between_zero_points(write: Writer, output: TensorSpec, x: Value) -> Value:
    return tosa_negate(write, x, (int(zero_point_of(x.spec)), int(zero_point_of(output))))


def _negated_steps(case: Case, operands: Arrays, rounding: Rounding) -> Array:
    return saturated(case.outputs[0], -centred(case.operands[0], operands[0]))


def _with_input_scale(source: TensorSpec, wanted: TensorSpec) -> TensorSpec:
    return quantized(source.dtype, (), float(scale_of(source)), int(zero_point_of(wanted)))


def _rounding(name: str, function: np.ufunc, outward: int, versions: Mapping[DType, int]) -> Unary:
    """`outward` is the direction in which the function moves a fraction."""

    def by_half(x: Array) -> Array:
        return np.asarray(np.rint((x + outward / 2).astype(np.float32)), np.float64)

    def by_adding(x: Array) -> Array:
        nearest = (x.astype(np.float32) + np.float32(2**23) - np.float32(2**23)).astype(np.float64)
        return np.asarray(np.copysign(nearest + outward * (outward * (x - nearest) > 0), x))

    mistakes = (
        Mistake("truncated", "fractions are dropped toward zero", np.trunc),
        Mistake("rounded_to_nearest", "the nearest whole number is taken", np.rint),
        Mistake("by_rounding_past_half", "a half is added or taken, then rounded to even", by_half),
        Mistake(
            "whole_numbers_moved",
            "a whole number is moved on like a fraction",
            lambda x: np.where(outward * x > 0, np.trunc(x) + outward, function(x)),
        ),
        Mistake(
            "tiny_fraction_lost",
            "the input goes through fixed point with 12 fraction bits",
            lambda x: function(np.trunc(x * 2**12) / 2**12),
        ),
        Mistake(
            "by_adding_2_to_23", "2^23 is added and taken, whatever the input", by_adding, F32_ONLY
        ),
        clamped_input(function, 2**15),
        wrapped_input(function, 2**31, F32_ONLY),
        _zero_sign_lost(function),
    )
    return Unary(
        name,
        function,
        float_nodes(name.capitalize(), versions),
        spots=(0.5, 1.5, 2.5, 3, *(2**bits for bits in (9, 10, 11, 15, 22, 23, 24, 31, 32, 63))),
        refine=_signs_and_overflow,
        mistakes=mistakes,
        harmless=(EXACT_RESULT,),
    )


def _zero_sign_lost(function: np.ufunc) -> Mistake:
    explanation = "a zero's result is always +0"
    return Mistake("zero_sign_lost", explanation, lambda x: function(x) + 0.0, FLOAT_TYPES)


ROWS = (
    Unary(
        "abs",
        np.abs,
        (
            tf("Abs", _NUMBERS),
            tflite("ABS", {F32: 1, I16: 4, I32: 5, QI8: 2, QI16: 3}),
            onnx("Abs", _NUMBERS),
            tosa("ABS", (*FLOATS, I32)),
        ),
        fixed_point=slopes.absolute(),
        refine=_signs_and_overflow,
        mistakes=(
            Mistake("zero_sign_kept", "-0 stays -0", lambda x: np.where(x < 0, -x, x), FLOAT_TYPES),
            Mistake("carry_dropped", "bits are only inverted", lambda x: x ^ (x >> 63), _SIGNED),
        ),
        harmless=(EXACT_RESULT, NOT_NEGATIVE),
    ),
    Unary(
        "negate",
        np.negative,
        (
            tf("Neg", _NUMBERS),
            tflite("NEG", dict.fromkeys(_NUMBERS, 1)),
            onnx("Neg", _NUMBERS),
            tosa(_negate_in_tosa, _NUMBERS),
            quantized_tosa(_between_zero_points, (QI8,)),
        ),
        fixed_point=FixedPoint(
            (tosa_answer(_negated_steps),), quantized_tosa(_between_zero_points), _with_input_scale
        ),
        refine=_signs_and_overflow,
        mistakes=(
            _zero_sign_lost(np.negative),
            Mistake("carry_dropped", "bits are only inverted", np.invert, _SIGNED),
            Mistake("sign_bit_set", "every result is negative", lambda x: -np.abs(x)),
        ),
        harmless=(
            EXACT_RESULT,
            Harmless("result_floored result_truncated", "both scales are the same"),
        ),
        illegal=(
            Illegal("zeropoint", "only i8 has a zero point", I16, "tosa", {"input_zero_point": 3}),
        ),
    ),
    _rounding("ceil", np.ceil, 1, {F32: 1}),
    _rounding("floor", np.floor, -1, {F32: 1, F16: 1}),
    Unary(
        "sign",
        np.sign,
        (
            tf("Sign", _NUMBERS),
            tflite("SIGN", {F32: 1, I32: 2}),
            onnx("Sign", _NUMBERS),
            tosa(_tosa_sign, (*FLOATS, I32)),
        ),
        refine=_nan_or_zero,
        mistakes=(
            Mistake("zero_is_positive", "zero gives 1", lambda x: np.where(x < 0, -1, 1)),
            Mistake("negative_is_zero", "a negative input gives 0", lambda x: 1 * (x > 0)),
            Mistake(
                "negative_zero_is_negative",
                "-0 gives -1",
                lambda x: np.where(np.signbit(x), -1.0, np.sign(x)),
                FLOAT_TYPES,
            ),
            Mistake("clamped", "the input is clamped to ±1", lambda x: x.clip(-1, 1), FLOAT_TYPES),
        ),
        harmless=(
            EXACT_RESULT,
            LEVELS_OFF,
            Harmless("read_as_bf16 i32_read_as_f32", "rounding keeps the sign"),
            Harmless("nan_read_as_zero", "the sign of NaN may be 0"),
        ),
    ),
    Unary(
        "bitwise_not",
        np.invert,
        (tf("Invert", INTEGERS), onnx("BitwiseNot", INTEGERS, 18), tosa("BITWISE_NOT", INTEGERS)),
        mistakes=(
            Mistake("negated", "1 is added, as in a negation", np.negative),
            Mistake("logical", "the result is 1 for zero, and otherwise 0", lambda x: 1 * (x == 0)),
            Mistake("low_bits_only", "only 7 bits are inverted", lambda x: x ^ 127),
        ),
        harmless=(Harmless("unsigned_read_as_signed", "the bits are the same", (U8,)),),
    ),
    Unary(
        "logical_not",
        np.logical_not,
        (
            tf(lambda write, x: write("LogicalNot", x, T=None), (BOOL,)),
            tflite("LOGICAL_NOT", {BOOL: 1}),
            onnx("Not", (BOOL,)),
            tosa("LOGICAL_NOT", (BOOL,)),
        ),
        mistakes=(
            Mistake("copied", "the input is copied", np.copy),
            Mistake("byte_inverted", "all 8 bits are inverted, so nothing is false", np.ones_like),
        ),
    ),
)
