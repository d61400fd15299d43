"""squared_difference: the square of the operands' difference."""

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.binary.aligning import Aligned
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, ranked, ranked_product
from verif.ops.binary.faults import COMMUTES, computing, formula_fault
from verif.ops.binary.scales import calibrated
from verif.ops.binary.values import Domain, fits, of_values
from verif.ops.kit.arithmetic.bounds import no_further_than, precision, ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import litert_answers, tosa_answer
from verif.ops.kit.arithmetic.response import meeting
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F32, FLOATS, I32, QI8


def _squared_difference(left: Array, right: Array) -> Array:
    return np.asarray(np.square(left - right))


def _two_roundings(case: Case, exact: Array, left: Array, right: Array) -> Array:
    """The difference is rounded to the type, or to float32, and then its square is."""
    dtype, difference = precision(case), left - right
    (ends,) = no_further_than(ulps(0.5)(case, difference), difference, dtype).accepted
    squares = [np.square(dtype.to_real(end)) for end in ends]
    moved = np.maximum(*(np.where(np.isfinite(s), np.abs(s - exact), 0.0) for s in squares))
    through_float32 = 0.0 if dtype is F32 else 3 * FLOAT32_ROUNDING * exact
    return np.where(exact == 0, 0.0, moved + dtype.spacing(exact + moved) / 2 + through_float32)


def _expanded_square(case: Case, left: Array, right: Array) -> Array:
    dtype = case.dtype
    terms = left * left, -2 * left * right, right * right
    return np.asarray(sum(rounded_to(dtype, term) for term in terms))


def _onnx_squared_difference(write: Writer, left: Value, right: Value) -> Value:
    difference = write("Sub", left, right)
    return write("Mul", difference, difference)


def _tosa_squared_difference(write: Writer, left: Value, right: Value) -> Value:
    difference = write("SUB", *ranked(write, left, right))
    return ranked_product(write, difference, difference)


_SQUARED = Aligned(_squared_difference, _tosa_squared_difference, degree=2)
SQUARED_DIFFERENCE = binary(
    "squared_difference",
    of_values(_squared_difference),
    (
        tf("SquaredDifference", (*FLOATS, BF16, I32)),
        tflite("SQUARED_DIFFERENCE", {F32: 1, I32: 1, QI8: 2}),
        onnx(_onnx_squared_difference, (*FLOATS, BF16, I32)),
        quantized_onnx(onnx(_onnx_squared_difference, ()), (QI8,)),
        tosa(_tosa_squared_difference, (*FLOATS, BF16, I32)),
        quantized_tosa(_SQUARED.tosa, (QI8,)),
    ),
    _two_roundings,
    scales=calibrated(_squared_difference, _SQUARED.require_scales),
    domain=Domain(
        # In float64, since the square can overflow int64.
        defined=lambda case, left, right: fits(case, _squared_difference(left * 1.0, right)),
        confine=lambda case, at, values, _: values >> 17 if case.dtype is I32 else values,
    ),
    pairs=Pairs(classic=(F32, I32, QI8)),
    format_answers=(*litert_answers(_SQUARED.emulate), tosa_answer(_SQUARED.emulate)),
    response=meeting(0),
    faults=(
        computing(
            "difference_not_squared",
            "the result is the absolute difference",
            lambda x, y: np.abs(x - y),
        ),
        formula_fault(
            "square_expanded",
            "the result is a*a - 2*a*b + b*b, whose terms are rounded before they cancel",
            _expanded_square,
            FLOAT_TYPES,
        ),
    ),
    exemptions=[COMMUTES],
)
