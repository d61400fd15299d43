"""rescale, step by step: check the call, subtract a zero point, multiply, round, add, and clamp."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, within
from verif.core.attributes import Attributes, filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.conversions.common import converted, require_scales, target_of, tested_rule
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    optimized_answer,
    require_factors,
    round_once,
    round_twice,
    tosa_answer,
)
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import NO_ZERO_POINT, QUANTIZED, quantized, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.operands import or_else
from verif.ops.kit.types import I8, I16, I32, I48, INTEGERS, QI8, QI16, QU8, U8

_BETWEEN_SCALES = Arithmetic(lambda case, real: real)
USUAL_OUTPUT_SCALE = 0.027099609375
INPUT_ZERO_POINTS = {QI8: -7, QU8: 141, QI16: 0}
OUTPUT_ZERO_POINTS = {QI8: 20, QU8: 102, QI16: 0, I32: 0}
_WIDEST_RATIO = 16
"""To an i32. It keeps each result within the 2^20 steps that the reference stores."""
_BITS = {I8: 8, U8: 8, I16: 16, I32: 31, I48: 46}


def _rule(word: str, text: str, tested_in: DType) -> Rule:
    return tested_rule(word, text, ("tosa",), types=[tested_in])


INPUT_ZERO_POINT = _rule("input_zero_point", "a wide signed input has no zero point", I16)
OUTPUT_ZERO_POINT = _rule("output_zero_point", "a wide signed output has no zero point", I8)
U16_INPUT = _rule("u16_input_zero_point", "a u16 input's zero point is 0 or 32768", I16)
U16_OUTPUT = _rule("u16_output_zero_point", "a u16 output's zero point is 0 or 32768", I8)
SCALE32_OF_I48 = _rule("scale32_of_i48", "a 48-bit input needs a 16-bit multiplier", I48)
DOUBLE_SCALE16 = _rule("double_scale16", "double rounding needs a 32-bit multiplier", I32)
BOTH_UNSIGNED = _rule("both_unsigned", "at most one end is unsigned", U8)
UNSIGNED_TO_I32 = _rule("unsigned_to_i32", "an unsigned input has no 32-bit output", U8)
I32_TO_UNSIGNED = _rule("i32_to_unsigned", "a 32-bit input has no unsigned output", I32)
I48_TO_UNSIGNED = _rule("i48_to_unsigned", "a 48-bit input has no unsigned output", I48)
U48_INPUT = _rule("u48_input", "a 48-bit input is signed", I48)
U32_INPUT = _rule("u32_input", "a 32-bit input is signed", I32)
U32_OUTPUT = _rule("u32_output", "a 32-bit output is signed", I8)
SCALAR_PER_CHANNEL = _rule("scalar_per_channel", "a scalar has no channels", I8)
# ONNX takes such a call, so only the models are illegal.
QI16_ZERO_POINT = tested_rule(
    "qi16_zero_point",
    NO_ZERO_POINT.text,
    NO_ZERO_POINT.formats,
    types=[QI16],
    binds_only_models=True,
)


class Rescale(Attributes):
    """For plain integers: TOSA's RESCALE. A call between quantized types has no attributes."""

    multiplier: tuple[int, ...]
    """One, or one for each index of the last axis. So is `shift`."""
    shift: tuple[int, ...]
    scale32: bool | None = None
    """The multiplier has 32 bits, not 16. Unless stated, it has for all types but i48."""
    rounding: Literal["single", "double", "inexact"] = filled_in("single")
    per_channel: bool | None = None
    """Unless stated, whether there are several multipliers."""
    input_zero_point: int = filled_in(0)
    output_zero_point: int = filled_in(0)
    input_unsigned: bool | None = None
    """A u8 always is. There is no u16 type: an unsigned i16 holds its bits."""
    output_unsigned: bool | None = None


class End(NamedTuple):
    """The input or the output."""

    dtype: DType
    is_unsigned: bool
    zero_point: int

    @property
    def limits(self) -> tuple[int, int]:
        low, high = int(self.dtype.lowest), int(self.dtype.highest)
        return (0, high - low) if self.is_unsigned else (low, high)

    def read(self, stored: Array) -> Array:
        kind = "u" if self.is_unsigned else "i"
        return stored.view(f"{kind}{stored.itemsize}").astype(np.int64)

    def written(self, values: Array) -> Array:
        return np.asarray(np.clip(values, *self.limits)).astype(self.dtype.storage)


def ends_of(call: Call) -> tuple[End, End]:
    (source,), (output,), stated = call.operands, call.outputs, call.attributes
    if call.dtype.is_quantized:
        first, second = (End(s.dtype, s.dtype is QU8, s.stored_zero) for s in (source, output))
        return first, second
    return (
        End(source.dtype, stated.input_unsigned, stated.input_zero_point),
        End(output.dtype, stated.output_unsigned, stated.output_zero_point),
    )


def ratio_of(call: Call) -> float:
    """Of a quantized call's scales."""
    return float(scale_of(call.operands[0]) / scale_of(call.outputs[0]))


def factor_for(case: Case) -> Factor:
    """It broadcasts over the last axis."""
    if case.dtype.is_quantized:
        return factor_of(ratio_of(case))
    stated = case.attributes
    numbers = np.array([stated.multiplier, stated.shift], np.int64)
    return Factor(*(numbers if stated.per_channel else numbers[:, 0]))


def rounding_of(call: Call) -> str:
    return "single" if call.dtype.is_quantized else call.attributes.rounding


def infer(call: Call) -> list[TensorSpec]:
    require(
        isinstance(call.attributes, Rescale) != call.dtype.is_quantized,
        "plain integers need a multiplier and a shift, and quantized types take no attributes",
    )
    if call.dtype is QI16:  # TFLite's QUANTIZE also takes it to an i32 with a scale.
        return converted(call, (*QUANTIZED, I32))
    return converted(call, QUANTIZED if call.dtype.is_quantized else INTEGERS)


def calibrate(call: Call) -> Call:
    if scales := call.outputs[0].quantization:
        require(call.dtype.is_quantized, "the output of a plain integer has no quantization")
        require(scales.axis is None, "the output must have one scale, and no axis")
    if call.dtype.is_quantized:
        call = _with_scales(call)
        require_scales([scale_of(spec) for spec in (*call.operands, *call.outputs)])
        require_factors(ratio_of(call), below=_WIDEST_RATIO if target_of(call) is I32 else 2**15)
        return call
    implied = {
        "scale32": call.dtype is not I48,
        "per_channel": len(call.attributes.multiplier) > 1,
        "input_unsigned": call.dtype is U8,
        "output_unsigned": target_of(call) is U8,
    }
    call = call.with_attributes(**implied | call.attributes.stated)
    _require_no_error(call)
    _require_parameters(call)
    return call


def fitting_ratio(source: DType, output: DType) -> float:
    """It takes the input's range a little past the output's."""
    return 1.2137 * 2.0 ** min(_BITS[output.plain] - _BITS[source.plain], 12)


def _with_scales(call: Call) -> Call:
    (source,), (output,) = call.operands, call.outputs
    ratio = fitting_ratio(source.dtype, QI16 if output.dtype is I32 else output.dtype)
    scale = float(scale_of(source)) / ratio if source.quantization else USUAL_OUTPUT_SCALE
    output = or_else(output, quantized(output.dtype, (), scale, OUTPUT_ZERO_POINTS[output.dtype]))
    scale = float(scale_of(output)) * ratio
    source = or_else(source, quantized(source.dtype, (), scale, INPUT_ZERO_POINTS[source.dtype]))
    return call.but(operands=(source,), outputs=(output,))


def _require_no_error(call: Call[Rescale]) -> None:
    (source, output), stated = ends_of(call), call.attributes
    for end, signed, u16 in (
        (source, INPUT_ZERO_POINT, U16_INPUT),
        (output, OUTPUT_ZERO_POINT, U16_OUTPUT),
    ):
        if end.dtype is I16 and end.is_unsigned:
            u16.require(end.zero_point in (0, 32768))
        elif end.dtype.bits > 8:
            signed.require(end.zero_point == 0)
    SCALE32_OF_I48.require(not stated.scale32 or source.dtype is not I48)
    DOUBLE_SCALE16.require(stated.scale32 or stated.rounding != "double")
    if output.is_unsigned:
        BOTH_UNSIGNED.require(not source.is_unsigned)
        I32_TO_UNSIGNED.require(source.dtype is not I32)
        I48_TO_UNSIGNED.require(source.dtype is not I48)
        U32_OUTPUT.require(output.dtype is not I32)
    if source.is_unsigned:
        UNSIGNED_TO_I32.require(output.dtype is not I32)
        U48_INPUT.require(source.dtype is not I48)
        U32_INPUT.require(source.dtype is not I32)
    SCALAR_PER_CHANNEL.require(call.operands[0].shape or not stated.per_channel)


def _require_parameters(call: Call[Rescale]) -> None:
    (source, output), stated = ends_of(call), call.attributes
    for end in (source, output):
        require(end.is_unsigned or end.dtype is not U8, "a u8 must be unsigned")
        low, high = end.limits
        require(low <= end.zero_point <= high, f"a zero point must lie from {low} to {high}")
    count = call.operands[0].shape[-1] if stated.per_channel else 1
    is_complete = len(stated.multiplier) == len(stated.shift) == count
    require(is_complete, f"multiplier and shift must each have the length {count}")
    top = 2**31 - 1 if stated.scale32 else 2**15 - 1
    require(all(0 <= n <= top for n in stated.multiplier), f"a multiplier must lie from 0 to {top}")
    require(all(2 <= n <= 62 for n in stated.shift), "a shift must lie from 2 to 62")
    # A range of unsigned values can wrap in the signed type that holds them.
    may_wrap = stated.rounding == "inexact" and output.is_unsigned and output.dtype is not U8
    require(not may_wrap, "with inexact rounding, an unsigned output must be u8")


def check_values(case: Case, operands: Arrays) -> None:
    if case.dtype.is_quantized:
        return
    (source, output), factor = ends_of(case), factor_for(case)
    centred, reach = Steps().centre(source, operands[0]), np.int64(1) << (factor.shift - 1)
    if case.attributes.scale32:
        is_held = (centred >= -reach) & (centred < reach)
        require(is_held.all(), "a value less its zero point must fit in `shift` signed bits")
    steps = round_once(centred, factor)
    for result in (steps, steps + output.zero_point):
        is_held = (result >= I32.lowest) & (result <= I32.highest)
        require(is_held.all(), "a result must fit in an i32 before it is clamped")


def _as_stated(case: Case) -> Rounding:
    return round_twice if rounding_of(case) == "double" else round_once


@dataclass(frozen=True)
class Steps:
    """A fault is a copy with one step replaced."""

    ends: Callable[[Case], tuple[End, End]] = ends_of
    centre: Callable[[End, Array], Array] = lambda end, stored: end.read(stored) - end.zero_point
    factor: Callable[[Case], Factor] = factor_for
    rounding: Callable[[Case], Rounding] = _as_stated
    store: Callable[[End, Array], Array] = lambda end, steps: end.written(steps + end.zero_point)

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        source, output = self.ends(case)
        steps = self.rounding(case)(np.asarray(self.centre(source, operands[0])), self.factor(case))
        return [np.asarray(self.store(output, steps))]


def emulate(case: Case, operands: Arrays, rounding: Rounding) -> Array:
    return Steps(rounding=lambda _: rounding).run(case, operands)[0]


def reference(case: Case, operands: Arrays) -> list[Expected]:
    if case.dtype.is_quantized:
        return _BETWEEN_SCALES.reference(case, operands)
    (values,) = Steps().run(case, operands)
    if case.attributes.rounding != "inexact":
        return [Expected(values)]
    (source, output), factor = ends_of(case), factor_for(case)
    steps = Steps().centre(source, operands[0]) * np.ldexp(factor.multiplier, -factor.shift)
    exact = steps + output.zero_point
    error = FLOAT32_ROUNDING * (3 * np.abs(steps) + np.abs(exact))
    return [Expected(values, within(exact, error, output.dtype).intervals)]


def xnnpack(case: Case, operands: Arrays) -> list[Expected] | None:
    """It takes over between equal 8-bit types, and keeps 8 bits of the ratio after the point."""
    is_equal = case.dtype in (QI8, QU8) and case.outputs[0].dtype is case.dtype
    if not is_equal or not 2**-8 <= ratio_of(case) <= 2**7:
        return None
    short = Factor(np.asarray(round(2**8 * float(np.float32(ratio_of(case))))), np.asarray(8))
    return [Expected(Steps(factor=lambda _: short).run(case, operands)[0])]


ANSWERS = (
    *litert_answers(emulate),
    optimized_answer(emulate),
    FormatAnswer("xnnpack", "tflite", "XNNPACK's short multiplier", xnnpack),
    onnx_ties(
        reference,
        _BETWEEN_SCALES.real_results,
        lambda case, _: has_power_of_two_scales(case.operands[0]),
    ),
    tosa_answer(emulate),
)


def integer_parameters(case: Case) -> dict[str, int]:
    if not case.dtype.is_quantized:
        return {}
    multiplier, shift = factor_for(case)
    return {"tosa.multiplier": int(multiplier), "tosa.shift": int(shift)}
