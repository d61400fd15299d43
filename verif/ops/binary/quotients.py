"""floor_div."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.operator import FormatAnswer, ToleratedAnswer
from verif.core.tensor import TensorSpec
from verif.ops.binary.faults import mistake
from verif.ops.binary.nodes import in_32_bits, ranked, ranked_product
from verif.ops.binary.row import Binary, in_range, of_values
from verif.ops.binary.values import MULTIPLES
from verif.ops.kit.arithmetic.bounds import no_further_than
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.cases import variant
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, F32, FLOATS, I8, I16, I32, SIGNED, width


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


def _after_division(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    if not case.dtype.is_float:
        return expected
    quotients = [rounded_to(dtype, left / right) for dtype in (case.dtype, F32)]
    return _or_floors(case.dtype, expected, quotients)


def _after_reciprocal(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    dtype, exact = case.dtype, 1 / right
    one_ulp = np.where(exact == 0, 0.0, dtype.spacing(exact))
    (ends,) = no_further_than(one_ulp, exact, dtype).accepted
    return _or_floors(dtype, expected, [rounded_to(dtype, left * dtype.to_real(e)) for e in ends])


def _by_reciprocal(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    product = Arithmetic(of_values(_floor_div), refine=_after_reciprocal)
    return product.reference(case, operands) if case.dtype.is_float else None


def _divisors(spec: TensorSpec, position: int, values: Array, stream: Stream) -> Array:
    """Shorter than the dividends, and neither 0 nor the -1 that overflows the lowest of them."""
    if position == 0:
        return values
    if spec.dtype.is_float:
        return spec.dtype.from_real(np.where(values == 0, 1, values) / 8)
    shifts = stream.integers(spec.size, 1, width(spec.dtype) - 3).reshape(spec.shape)
    short = values >> shifts
    return np.where((short == 0) | (short == -1), -3, short).astype(values.dtype)


def _is_defined(case: Case, exact: Array, left: Array, right: Array) -> Array:
    return np.asarray(in_range(case, exact) & ((right != 0) | ("by_zero" in case.tags)))


def _variants(usual: Mapping[str, Case]) -> Iterator[Case]:
    yield variant(usual["close"], MULTIPLES, data=MULTIPLES, tags=(MULTIPLES,))
    if "special" in usual:
        # LiteRT refuses a zero divisor, even of floats.
        formats = ("tf", "onnx", "tosa")
        yield variant(usual["special"], "by_zero", tags=("special", "by_zero"), meant_for=formats)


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


ROWS = (
    Binary(
        "floor_div",
        of_values(_floor_div),
        (
            tf("FloorDiv", (*FLOATS, *SIGNED)),
            tflite("FLOOR_DIV", {F32: 2, I8: 3, I16: 3, I32: 1}),
            onnx(lambda write, *pair: write("Floor", write("Div", *pair)), FLOATS),
            onnx(_onnx_integers, SIGNED, opset=14),
            tosa(_tosa_floats, FLOATS),
            tosa(in_32_bits(_tosa_integers), SIGNED),
        ),
        refine=_after_division,
        variants=_variants,
        confine=_divisors,
        defined=_is_defined,
        answers=(
            FormatAnswer("tosa", "tosa", "TOSA 1.0's RECIPROCAL and MUL", _by_reciprocal, True),
        ),
        tolerated=(
            ToleratedAnswer(
                "by_reciprocal",
                ("onnx",),
                "the model's Div multiplies by a reciprocal, and ONNX states no accuracy for it",
                _by_reciprocal,
            ),
        ),
        faults=(
            mistake(
                "quotient_truncated",
                "the quotient is rounded toward zero",
                lambda case, left, right: np.trunc(left / right),
            ),
            mistake(
                "quotient_rounded",
                "the quotient is rounded to the nearest whole number",
                lambda case, left, right: np.rint(left / right),
            ),
            mistake(
                "remainder_never_negative",
                "the division is Euclidean, so a negative divisor rounds the quotient up",
                lambda case, left, right: np.sign(right) * _floor_div(left, np.abs(right)),
            ),
            mistake(
                "whole_quotient_lowered",
                "1 is taken from every negative quotient, even a whole one",
                lambda case, left, right: np.trunc(left / right) - (left / right < 0),
            ),
            mistake(
                "divided_by_reciprocal",
                "the dividend is multiplied by a float32 reciprocal, which can fall short",
                lambda case, x, y: np.floor(rounded_to(F32, x * rounded_to(F32, 1 / y))),
            ),
            mistake(
                "floor_through_i16",
                "the floor is taken in a saturating 16-bit integer",
                lambda case, left, right: np.clip(_floor_div(left, right), -(2**15), 2**15 - 1),
                FLOAT_TYPES,
            ),
        ),
        harmless=(Harmless("divided_by_reciprocal", "TOSA divides so", (F32,), ["tosa"]),),
    ),
)
