"""abs, negate and sign."""

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_kernels
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import Rounding, factor_of, tosa_answer
from verif.ops.kit.arithmetic.quantization import centred, quantized, saturated, scale_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.requantizing import quantized_tosa, rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign, tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, F32, FLOATS, I8, I16, I32, QI8, QI16, SIGNED
from verif.ops.unary.accuracy import Function
from verif.ops.unary.defects import XNNPACK, tolerated, with_data
from verif.ops.unary.family import tosa_negate, unary
from verif.ops.unary.faults import EXACT_RESULT, LEVELS_OFF, NOT_NEGATIVE, computing
from verif.ops.unary.kernels import Kernels, ratio, sloped

_NUMBERS = (*FLOATS, *SIGNED)
_INTEGERS_ONLY = only_kernels(SIGNED, "it is a fault of plain integers")


def with_signed_zeros(case: Case, expected: Expected, x: Array) -> Expected:
    """A zero's result has a definite sign. The lowest integer's opposite may wrap or saturate."""
    dtype = case.dtype
    if dtype.is_float:
        limits = (np.where(x == 0, expected.values, limit) for limit in expected.intervals[0])
        return Expected(expected.values, (Interval(*limits),))
    if dtype.is_quantized:
        return expected
    highest = dtype.from_real(dtype.highest)
    return expected.also(x == dtype.lowest, highest, highest)


def zero_sign_lost(function: Function) -> Fault:
    explanation = "a zero's result is always +0"
    return computing("zero_sign_lost", explanation, lambda x: function(x) + 0.0, FLOAT_TYPES)


def _quantized_abs(write: Writer, output: TensorSpec, x: Value) -> Value:
    size = write("ABS", tosa_steps(write, x))
    return rescale(write.graph, size, factor_of(ratio(write.case)), output)


ABS = unary(
    "abs",
    np.abs,
    (
        tf("Abs", _NUMBERS),
        tflite("ABS", {F32: 1, I16: 4, I32: 5, QI8: 2, QI16: 3}),
        onnx("Abs", _NUMBERS),
        tosa("ABS", (*FLOATS, I32)),
    ),
    kernels=sloped(
        lambda case, steps, times: saturated(case.outputs[0], times(np.abs(steps), 1)),
        _quantized_abs,
    ),
    refine=with_signed_zeros,
    faults=(
        computing("zero_sign_kept", "-0 stays -0", lambda x: np.where(x < 0, -x, x), FLOAT_TYPES),
        computing("carry_dropped", "bits are only inverted", lambda x: x ^ x >> 63, _INTEGERS_ONLY),
    ),
    exemptions=(EXACT_RESULT, NOT_NEGATIVE),
)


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


_QUANTIZED_NEGATE = quantized_tosa(_between_zero_points, [QI8]).unless(
    when(lambda case: ratio(case) != 1, "TOSA's NEGATE keeps its input's scale")
)
NEGATE = unary(
    "negate",
    np.negative,
    (
        tf("Neg", _NUMBERS),
        tflite("NEG", dict.fromkeys(_NUMBERS, 1)),
        onnx("Neg", _NUMBERS),
        tosa(_tosa_negate, _NUMBERS).named("NEGATE"),
        _QUANTIZED_NEGATE,
    ),
    attributes=Negate,
    check=_require_no_zero_point,
    kernels=Kernels([tosa_answer(_negated_steps)], _QUANTIZED_NEGATE, _with_input_scale),
    refine=with_signed_zeros,
    refusals={_ONLY_I8: lambda call: call.with_attributes(input_zero_point=3)},
    faults=(
        zero_sign_lost(np.negative),
        computing("carry_dropped", "bits are only inverted", np.invert, _INTEGERS_ONLY),
        computing("sign_bit_set", "every result is negative", lambda x: -np.abs(x)),
    ),
    exemptions=(
        EXACT_RESULT,
        Exemption("both scales are the same").of("result_floored result_truncated"),
    ),
    defects=[tolerated("negated_zero_is_positive", XNNPACK, "NEG of +0 is +0", with_data("edges"))],
)


def _tosa_sign(write: Writer, x: Value) -> Value:
    is_positive = write("GREATER", x, write.number(0, x), result=BOOL)
    upper = write("SELECT", is_positive, write.number(1, x), write.number(0, x), result=x.spec)
    return tosa_by_sign(write, x, write.number(-1, x), upper)


SIGN = unary(
    "sign",
    np.sign,
    (
        tf("Sign", _NUMBERS),
        tflite("SIGN", {F32: 1, I32: 2}),
        onnx("Sign", _NUMBERS),
        tosa(_tosa_sign, (*FLOATS, I32)),
    ),
    refine=lambda case, expected, x: expected.also(np.isnan(x), *case.dtype.from_real([-0.0, 0.0])),
    faults=(
        computing("zero_is_positive", "zero gives 1", lambda x: np.where(x < 0, -1, 1)),
        computing("negative_is_zero", "a negative input gives 0", lambda x: 1 * (x > 0)),
        computing(
            "negative_zero_is_negative",
            "-0 gives -1",
            lambda x: np.where(np.signbit(x), -1.0, np.sign(x)),
            FLOAT_TYPES,
        ),
        computing("clamped", "the input is clamped to ±1", lambda x: x.clip(-1, 1), FLOAT_TYPES),
    ),
    exemptions=(
        EXACT_RESULT,
        LEVELS_OFF,
        Exemption("rounding keeps the sign").of("read_as_bf16 i32_read_as_f32"),
        Exemption("the sign of NaN may be 0").of("nan_read_as_zero"),
    ),
)
