"""div: the quotient, which for integers is rounded toward zero."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from verif.core.answer import Expected
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import only_kernels
from verif.core.formats import FORMATS, OUTSIDE_TOSA
from verif.core.graph import Value
from verif.ops.binary import quantized_div
from verif.ops.binary.calls import Pairs
from verif.ops.binary.dividing import DIVISIBLE, calls_with_multiples, checking_divisors
from verif.ops.binary.family import binary, broadcasts_past_rank_4, ranked_product, tosa_form
from verif.ops.binary.faults import WITHIN_BOUND, computing, formula_fault, has_own_attributes
from verif.ops.binary.fused import (
    CLAMPS_INFINITY,
    Fused,
    activation_calls,
    fusing_faults,
    with_activation,
)
from verif.ops.binary.values import ALL_INTEGERS
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.bounds import epsilon, no_further_than, precision
from verif.ops.kit.arithmetic.faults import F32_KERNELS, FLOAT_TYPES
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.arithmetic.response import DIVIDING
from verif.ops.kit.arithmetic.rounding import rounded_away, to_top_bits
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F32, FLOATS, I32, I64, SIGNED

_FLOATS = (*FLOATS, BF16)
_INTEGER_KERNELS = only_kernels(ALL_INTEGERS, "only an integer quotient is whole")
_SIGNED_KERNELS = only_kernels((*SIGNED, I64), "it is a fault of signed integers")
_NO_ACCURACY = "the divisor's reciprocal leaves the normal range, and the format states no accuracy"


def _quotient(case: Case, left: Array, right: Array) -> Array:
    if case.dtype in ALL_INTEGERS:
        return np.asarray((left - np.fmod(left, right)) // right)
    return np.asarray(left / right)


_ACTIVATED = with_activation(_quotient)


def _reciprocal_and_product(case: Case, exact: Array, *operands: Array) -> Array:
    """TOSA's one ulp for a reciprocal is at most an epsilon of it. The product adds half an ulp."""
    dtype = precision(case)
    moved = epsilon(dtype) * np.abs(exact)
    return np.where(exact == 0, 0.0, moved + dtype.spacing(np.abs(exact) + moved) / 2)


def _loses_reciprocal(case: Case, divisor: Array) -> Array:
    """Whether that may be subnormal, and so short or flushed, or may overflow."""
    dtype, size = case.dtype, np.abs(divisor)
    is_extreme = (size < dtype.smallest_normal) | (size >= 1 / dtype.smallest_normal)
    return np.asarray(is_extreme & np.isfinite(size) & (size != 0))


def _or_products(case: Case, expected: Expected, left: Array, right: Array) -> Expected:
    dtype, is_lost, nan = case.dtype, _loses_reciprocal(case, right), case.dtype.from_real(np.nan)
    (ends,) = no_further_than(dtype.spacing(1 / right), 1 / right, dtype).accepted
    first, second = (left * dtype.to_real(end) for end in ends)
    low, high = (
        no_further_than(0.0, end(first, second), dtype).accepted[0] for end in (np.fmin, np.fmax)
    )
    expected = expected.also(is_lost, low[0], high[1])
    return expected.also(is_lost & (np.isnan(first) | np.isnan(second)), nan, nan)


def _by_reciprocal(case: Case, operands: Arrays) -> Sequence[Expected] | None:
    if not case.dtype.is_float or has_own_attributes(case):
        return None
    if not _loses_reciprocal(case, load(case.operands[1], operands[1])).any():
        return None
    product = Arithmetic(_quotient, _reciprocal_and_product, _or_products, is_elementwise=True)
    return product.reference(case, operands)


def _tosa_floats(write: Writer, left: Value, right: Value) -> Value:
    return ranked_product(write, left, write("RECIPROCAL", right))


def _variants(usual: Mapping[str, Call]) -> Iterator[Call]:
    dtype = usual[USUAL_DATA].dtype
    if dtype.is_quantized:
        yield quantized_div.with_coarse_output(usual["magnitudes"])
        yield from map(quantized_div.with_small_divisors, activation_calls(usual))
        return
    yield from activation_calls(usual)
    if not dtype.is_float:
        yield from calls_with_multiples(usual)


def _fill(case: Case, stream: Stream) -> Arrays:
    left, right = DIVISIBLE.fill(_ACTIVATED, case, stream)
    return [left, quantized_div.without_zeros(case.operands[1], right)]


_DIV = binary(
    "div",
    _ACTIVATED,
    (
        tf("RealDiv", _FLOATS),
        tf("TruncateDiv", ALL_INTEGERS),
        tflite(
            "DIV",
            dict.fromkeys((F32, I32, *QUANTIZED), 1),
            version=lambda case: 2 if broadcasts_past_rank_4(case) else 1,
            options="DivOptions",
            fusedActivationFunction=tflite_activation,
        ),
        onnx("Div", (*_FLOATS, *ALL_INTEGERS), opset=14),
        quantized_onnx(onnx("Div", ())),
        tosa_form("INTDIV", (I32,)),
        tosa(_tosa_floats, _FLOATS),
    ),
    _reciprocal_and_product,
    scales=quantized_div.SCALES,
    domain=DIVISIBLE,
    pairs=Pairs(variants=_variants, is_lean=True),
    attributes=Fused,
    meant_for=lambda call: ["tflite"] if has_own_attributes(call) else FORMATS,
    fill=_fill,
    format_answers=[
        *quantized_div.ANSWERS,
        FormatAnswer("tosa", "tosa", "TOSA 1.0's RECIPROCAL and MUL", _by_reciprocal, True),
    ],
    tolerated_answers=[
        ToleratedAnswer("by_reciprocal", OUTSIDE_TOSA, _NO_ACCURACY, _by_reciprocal)
    ],
    response=DIVIDING,
    faults=(
        *fusing_faults(_ACTIVATED),
        computing(
            "quotient_floored", "the quotient is rounded down", np.floor_divide, _SIGNED_KERNELS
        ),
        formula_fault(
            "quotient_rounded",
            "the quotient is rounded to the nearest whole number",
            lambda case, x, y: _quotient(case, x, y) + rounded_away(np.fmod(x, y) / y).astype(int),
            _INTEGER_KERNELS,
        ),
        computing(
            "reciprocal_not_refined",
            "the dividend is multiplied by an estimate of the reciprocal, which has 12 bits",
            lambda x, y: x * to_top_bits(np.rint, 12, 1 / y),
            F32_KERNELS,
        ),
        computing(
            "zero_divisor_gives_zero",
            "a division by zero is guarded, and gives zero",
            lambda x, y: np.where(y == 0, 0.0, x / y),
            FLOAT_TYPES,
        ),
    ),
    exemptions=[WITHIN_BOUND],
    defects=[CLAMPS_INFINITY, *quantized_div.DEFECTS],
)
DIV = checking_divisors(_DIV)
