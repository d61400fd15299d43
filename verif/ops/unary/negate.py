"""negate: the other sign."""

from collections.abc import Iterator

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import Rounding, tosa_answer
from verif.ops.kit.arithmetic.quantization import centred, quantized, saturated, scale_of
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.calls import call_of, numbers_word
from verif.ops.kit.dynamic_operands import ZERO_POINTS, with_dynamic_operands
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I8, I16, I64, QI8
from verif.ops.unary.accuracy import NUMBERS, PLAIN_INTEGERS_ONLY, Function, with_signed_zeros
from verif.ops.unary.defects import XNNPACK, tolerated, with_data
from verif.ops.unary.family import tosa_negate, unary
from verif.ops.unary.faults import EXACT_RESULT, computing
from verif.ops.unary.kernels import Kernels, ratio


def zero_sign_lost(function: Function) -> Fault:
    explanation = "a zero's result is always +0"
    return computing("zero_sign_lost", explanation, lambda x: function(x) + 0.0, FLOAT_TYPES)


class Negate(Attributes):
    input_zero_point: int | None = None
    """Only a model that must be refused has it. For a zero point, use qi8."""


_ONLY_I8 = Rule(
    "only i8 has a zero point", ("tosa",), word="zeropoint", fault="zeropoint_accepted", types=[I16]
)


def _require_no_zero_point(call: Call[Negate]) -> None:
    zero_point = call.attributes.input_zero_point
    _ONLY_I8.require(not zero_point or call.dtype in (I8, QI8))
    require(zero_point is None, "a zero point must be given as the quantization of a qi8 input")


def _tosa_negate(write: Writer[Negate], x: Value) -> Value:
    return tosa_negate(write, x, (write.attributes.input_zero_point or 0, 0))


def _between_zero_points(write: Writer, output: TensorSpec, x: Value) -> Value:
    return tosa_negate(write, x, (x.spec.stored_zero, output.stored_zero))


def _negated_steps(case: Case, operands: Arrays, rounding: Rounding) -> Array:
    return saturated(case.outputs[0], -centred(case.operands[0], operands[0]))


def _with_input_scale(source: TensorSpec, wanted: TensorSpec) -> TensorSpec:
    return quantized(source.dtype, (), float(scale_of(source)), wanted.stored_zero)


def _with_fed_zero_points(operator: Operator) -> Iterator[Call]:
    call = call_of(Negate, (15, 17))
    yield from map(call.in_type, NUMBERS)
    for first, second in ((-7, 20), (127, -128)):
        source, output = (quantized(QI8, (15, 17), 0.25, zero) for zero in (first, second))
        word = f"zp{numbers_word([first, second])}"
        yield call.in_type(QI8).variant(word, operands=(source,), outputs=(output,))


_QUANTIZED_NEGATE = quantized_tosa(_between_zero_points, [QI8]).unless(
    when(lambda case: ratio(case) != 1, "TOSA's NEGATE keeps its input's scale")
)
_NEGATE = unary(
    "negate",
    np.negative,
    (
        tf("Neg", NUMBERS),
        tflite("NEG", dict.fromkeys((*NUMBERS, I64), 1)),
        onnx("Neg", (*NUMBERS, I64)),
        tosa(_tosa_negate, NUMBERS).named("NEGATE"),
        _QUANTIZED_NEGATE,
    ),
    attributes=Negate,
    check=_require_no_zero_point,
    kernels=Kernels([tosa_answer(_negated_steps)], _QUANTIZED_NEGATE, _with_input_scale),
    refine=with_signed_zeros,
    refusals={_ONLY_I8: lambda call: call.with_attributes(input_zero_point=3)},
    response=elementwise(operands=[0]),
    faults=(
        zero_sign_lost(np.negative),
        computing("carry_dropped", "bits are only inverted", np.invert, PLAIN_INTEGERS_ONLY),
        computing("sign_bit_set", "every result is negative", lambda x: -np.abs(x)),
    ),
    exemptions=(
        EXACT_RESULT,
        Exemption("both scales are the same").of("result_floored result_truncated"),
    ),
    defects=[tolerated("negated_zero_is_positive", XNNPACK, "NEG of +0 is +0", with_data("edges"))],
)
NEGATE = with_dynamic_operands(
    _NEGATE, "NEGATE", ZERO_POINTS, (*NUMBERS, QI8), _with_fed_zero_points
)
