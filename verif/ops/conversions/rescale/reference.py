"""Subtract a zero point, multiply, shift with rounding, add a zero point, and clamp."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, within
from verif.core.attributes import Attributes, filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    optimized_answer,
    round_once,
    round_twice,
    tosa_answer,
)
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import QI8, QU8

_BETWEEN_SCALES = Arithmetic(lambda case, real: real)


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
