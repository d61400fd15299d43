"""floor_div: the quotient, rounded down."""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.ops.binary.calls import Pairs
from verif.ops.binary.dividing import calls_with_multiples, checking_divisors, divisors, multiples
from verif.ops.binary.family import binary, in_32_bits, ranked, ranked_product
from verif.ops.binary.faults import computing
from verif.ops.binary.values import Domain, Undefined, of_values
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import no_further_than
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.response import DIVIDING
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, BOOL, F32, FLOATS, I8, I16, I32, SIGNED

_NO_ACCURACY = "the model's Div multiplies by a reciprocal, and ONNX states no accuracy for it"
_ULP_OFF = "the model's Div is within an ulp of the quotient, and ONNX states no accuracy for it"
_BY_ZERO = Undefined(
    "tflite", lambda case, left, right: right == 0, "LiteRT refuses a zero divisor", "by_zero"
)


def _floor_div(left: Array, right: Array) -> Array:
    """Float64 keeps a quotient of integers, or of floats up to 2^24, off a whole number."""
    return np.asarray(np.floor(left / right))


def _or_floors(dtype: DType, expected: Expected, quotients: Sequence[Array]) -> Expected:
    """Also accept the floors of quotients that were rounded, or flushed to zero."""
    floors = [np.floor(q) for q in quotients]
    floors += [np.where(np.abs(q) < dtype.smallest_normal, 0.0, np.floor(q)) for q in quotients]
    low, high = (rounded_to(dtype, reduce(end, floors)) for end in (np.fmin, np.fmax))
    value = dtype.to_real(expected.values)
    # Between two whole numbers in a row, nothing passes.
    for first, last in ((low, np.where(high - low > 1, high, low)), (high, high)):
        lower, upper = np.where(first == 0, -0.0, first), np.where(last == 0, 0.0, last)
        is_new = ((first != value) | (last != value)) & ~np.isnan(first)
        expected = expected.also(is_new, dtype.from_real(lower), dtype.from_real(upper))
    nan = dtype.from_real(np.nan)
    return expected.also(np.isnan(quotients).any(axis=0) & ~np.isnan(value), nan, nan)


def _ends_within_ulp(dtype: DType, exact: Array) -> list[Array]:
    one_ulp = np.where(exact == 0, 0.0, dtype.spacing(exact))
    (ends,) = no_further_than(one_ulp, exact, dtype).accepted
    return [dtype.to_real(end) for end in ends]


def _after_division(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    if not case.dtype.is_float:
        return expected
    quotients = [rounded_to(dtype, left / right) for dtype in (case.dtype, F32)]
    return _or_floors(case.dtype, expected, quotients)


def _products(dtype: DType, left: Array, right: Array, rounded: DType) -> list[Array]:
    return [rounded_to(rounded, left * each) for each in _ends_within_ulp(dtype, 1 / right)]


def _after_reciprocal(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    return _or_floors(case.dtype, expected, _products(case.dtype, left, right, case.dtype))


def _after_fused_reciprocal(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    """The product may also be floored while it is still a float32."""
    products = [each for t in (case.dtype, F32) for each in _products(case.dtype, left, right, t)]
    return _or_floors(case.dtype, expected, products)


def _after_inexact_division(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    """Such as a quotient that is truncated to the type, or comes from a wider reciprocal."""
    return _or_floors(case.dtype, expected, _ends_within_ulp(case.dtype, left / right))


def _of_floats(
    refine: Callable[[Case, Expected, Array, Array], Expected],
) -> Callable[[Case, Arrays], Sequence[Expected] | None]:
    floor = Arithmetic(of_values(_floor_div), refine=refine, is_elementwise=True)
    return lambda case, operands: floor.reference(case, operands) if case.dtype.is_float else None


def _onnx_integers(write: Writer, left: Value, right: Value) -> Value:
    """Div truncates, which is one too high where the signs differ and there is a remainder."""
    quotient, zero = write("Div", left, right), write.number(0, left)
    is_whole = write("Equal", write("Mul", quotient, right), left, result=BOOL)
    signs_differ = write("Xor", *(write("Less", x, zero, result=BOOL) for x in (left, right)))
    excess = write("Cast", write("And", signs_differ, write("Not", is_whole)), to=left.spec.dtype)
    return write("Sub", quotient, excess)


def _tosa_integers(write: Writer, *operands: Value) -> Value:
    left, right = ranked(write, *operands)
    quotient, signs = write("INTDIV", left, right), write("BITWISE_XOR", left, right)
    is_whole = write("EQUAL", ranked_product(write, quotient, right), left, result=BOOL)
    signs_differ = write("GREATER", write.number(0, signs), signs, result=BOOL)
    is_high = write("LOGICAL_AND", signs_differ, write("LOGICAL_NOT", is_whole))
    return write("SUB", quotient, write("CAST", is_high, result=I32))


def _tosa_floats(write: Writer, left: Value, right: Value) -> Value:
    return write("FLOOR", ranked_product(write, left, write("RECIPROCAL", right)))


_FLOOR_DIV = binary(
    "floor_div",
    of_values(_floor_div),
    (
        tf("FloorDiv", (*FLOATS, BF16, *SIGNED)),
        tflite("FLOOR_DIV", {F32: 2, I8: 3, I16: 3, I32: 1}),
        onnx(lambda write, *pair: write("Floor", write("Div", *pair)), (*FLOATS, BF16)),
        onnx(_onnx_integers, SIGNED, opset=14),
        tosa(_tosa_floats, (*FLOATS, BF16)),
        tosa(in_32_bits(_tosa_integers), SIGNED),
    ),
    refine=_after_division,
    domain=Domain(
        rule="an integer divisor must not be 0, and the quotient must fit its type",
        undefined=_BY_ZERO,
        confine=divisors,
        patterns={"multiples": multiples},
    ),
    pairs=Pairs(variants=calls_with_multiples),
    format_answers=[
        FormatAnswer(
            "tosa", "tosa", "TOSA 1.0's RECIPROCAL and MUL", _of_floats(_after_reciprocal), True
        )
    ],
    tolerated_answers=[
        ToleratedAnswer(
            "by_reciprocal", ("onnx",), _NO_ACCURACY, _of_floats(_after_fused_reciprocal)
        ),
        ToleratedAnswer(
            "inexact_division", ("onnx",), _ULP_OFF, _of_floats(_after_inexact_division)
        ),
    ],
    response=DIVIDING,
    faults=(
        computing(
            "quotient_truncated",
            "the quotient is rounded toward zero",
            lambda x, y: np.trunc(x / y),
        ),
        computing(
            "quotient_rounded",
            "the quotient is rounded to the nearest whole number",
            lambda x, y: np.rint(x / y),
        ),
        computing(
            "remainder_never_negative",
            "the division is Euclidean, so a negative divisor rounds the quotient up",
            lambda x, y: np.sign(y) * _floor_div(x, np.abs(y)),
        ),
        computing(
            "whole_quotient_lowered",
            "1 is taken from every negative quotient, even a whole one",
            lambda x, y: np.trunc(x / y) - (x / y < 0),
        ),
        computing(
            "divided_by_reciprocal",
            "the dividend is multiplied by a float32 reciprocal, which can fall short",
            lambda x, y: np.floor(rounded_to(F32, x * rounded_to(F32, 1 / y))),
        ),
        computing(
            "floor_through_i16",
            "the floor is taken in a saturating 16-bit integer",
            lambda x, y: np.clip(_floor_div(x, y), -(2**15), 2**15 - 1),
            FLOAT_TYPES,
        ),
    ),
    exemptions=[Exemption("TOSA divides so", [F32], ["tosa"]).of("divided_by_reciprocal")],
)
FLOOR_DIV = checking_divisors(_FLOOR_DIV)
