"""What a cast is, and the values that it gives."""

from itertools import permutations, product
from typing import Literal

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.conversions import common, fp8
from verif.ops.conversions.common import target_of
from verif.ops.conversions.packing import low_nibble
from verif.ops.kit.arithmetic.rounding import as_tosa_narrows, rounded_away
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.types import BF16, BOOL, F16, F32, FP8, I4, I8, I16, I32, I64, SIGNED, U4, U8

WIDE_FLOATS = (F32, F16, BF16)
USUAL_TYPES = (*WIDE_FLOATS, I8, I16, I32, U8, I64, BOOL)
LOW_BIT_TYPES = (*FP8, I4, U4)
TYPES = (*USUAL_TYPES, *LOW_BIT_TYPES)
TESTED_PAIRS = (
    *permutations(USUAL_TYPES, 2),
    *product(LOW_BIT_TYPES, (*WIDE_FLOATS, I32, BOOL)),
    *product((*WIDE_FLOATS, I32), LOW_BIT_TYPES),
    *permutations(FP8),
    *permutations((I4, U4)),
    *permutations((I4, I8)),
    *permutations((U4, U8)),
)
"""Sources and targets. A call may have any other pair."""
USUAL_TARGETS = {F32: F16, F16: F32, BF16: F32, U8: F16}
USUAL_TARGETS |= {I8: I16, I16: I8, I32: I8, I64: I32, BOOL: I8}
USUAL_TARGETS |= dict.fromkeys(LOW_BIT_TYPES, F32)


class Cast(Attributes):
    rounding: Literal["even"] | None = None
    """TOSA's float to integer, which also saturates. Without it, values must be in range."""
    as_dequantize: bool = False
    """The node is TFLite's DEQUANTIZE, as for f16 weights."""
    as_cast_like: bool | None = None
    """The node is ONNX's CastLike."""
    saturate: bool | None = None
    """To fp8, as by default in ONNX: what overflows becomes the largest value. Otherwise not."""


def infer(call: Call[Cast]) -> list[TensorSpec]:
    outputs = common.converted(call, TYPES if call.outputs else [USUAL_TARGETS[call.dtype]])
    source, target = call.dtype, outputs[0].dtype
    if call.attributes.rounding:
        require(is_float_to_integer(source, target), "rounding is only for a float to an integer")
        require(not {source, target} & {*LOW_BIT_TYPES}, "rounding is not for fp8 or 4 bits")
    if call.attributes.as_dequantize:
        require((source, target) == (F16, F32), "as_dequantize is only for f16 to f32")
    return outputs


def check_values(case: Case[Cast], operands: Arrays) -> None:
    if is_float_to_integer(*pair_of(case)):
        real, target = case.dtype.to_real(operands[0]), target_of(case)
        common.require_no_nan(real)
        text = f"the values must be in the range of {target}, unless rounding is even"
        require(case.attributes.rounding or is_in_range(real, target).all(), text)


def is_in_range(real: Array, dtype: DType) -> Array:
    return np.asarray((real >= dtype.lowest) & (real <= dtype.highest) & (real < 2.0**63))


def stays_in_range(case: Case[Cast], limits: Interval) -> Array:
    """Wherever a result is defined only there."""
    is_defined = not is_float_to_integer(*pair_of(case)) or bool(case.attributes.rounding)
    return np.asarray(is_defined or is_in_range(np.array(limits), target_of(case)))


def pair_of(call: Call) -> tuple[DType, DType]:
    return call.dtype, target_of(call)


def is_float_to_integer(source: DType, target: DType) -> bool:
    return source.is_float and is_integer(target)


def is_integer(dtype: DType) -> bool:
    return not dtype.is_float and dtype is not BOOL


def rounds_to_float(source: DType, target: DType) -> bool:
    digits = source.fraction_bits if source.is_float else source.bits - 1
    return target.is_float and digits > target.fraction_bits


def is_saturating(call: Call[Cast]) -> bool:
    return bool(call.attributes.saturate) and target_of(call).is_fp8


def loaded(case: Case, operands: Arrays) -> Array:
    values = load(case.operands[0], operands[0])
    return values.astype(np.int64) if case.dtype is BOOL else values


def excess_bits(integers: Array) -> Array:
    """How many low bits of each float64 has no room for."""
    return np.asarray(np.maximum(np.frexp(integers)[1] - 53, 0))


def widened(values: Array) -> Array:
    """In float64. A long i64 is rounded to odd, which no later rounding can tell from exact."""
    if values.dtype.kind == "i":
        lost = excess_bits(values)
        values = (values >> lost | (values >> lost << lost != values)) << lost
    return np.asarray(values, np.float64)


def convert(case: Case[Cast], values: Array) -> Array:
    """The values are float64, or int64 if they are whole."""
    source, target = pair_of(case)
    with np.errstate(invalid="ignore"):
        if target is BOOL:
            return np.asarray(values != 0)
        if is_saturating(case):
            return target.from_real(fp8.saturated(target, widened(values)))
        if target.is_float:
            return target.from_real(widened(values))
        if source.is_float:
            return target.from_real(
                np.rint(values) if case.attributes.rounding else np.trunc(values)
            )
        low_bits = np.asarray(values).astype(target.storage)
        return low_nibble(low_bits) if target.bits == 4 else low_bits


def cast(case: Case, operands: Arrays) -> list[Expected]:
    (source, target), values = pair_of(case), loaded(case, operands)
    expected, real = Expected(convert(case, values)), widened(values)
    if source.is_float and not is_integer(target):
        # A subnormal input or result may become the zero of its sign, unless it is an fp8.
        flushing = [dtype for dtype in (source, target) if dtype in WIDE_FLOATS]
        smallest = max((dtype.smallest_normal for dtype in flushing), default=0)
        zeros = target.from_real(np.copysign(0.0, real))
        return [expected.also((np.abs(real) < smallest) & (zeros != expected.values), zeros, zeros)]
    if target is BF16:  # Rounding to float32 first can make a tie of what was none.
        twice = target.from_real(real.astype(np.float32))
        return [expected.also(twice != expected.values, twice, twice)]
    return [expected]


def rounded_otherwise(case: Case, operands: Arrays) -> list[Expected] | None:
    """Toward zero, or a tie away from it. An overflow is still infinite."""
    source, target = pair_of(case)
    if target.is_fp8 or not rounds_to_float(source, target):  # ONNX says how fp8 is rounded.
        return None
    (nearest,) = cast(case, operands)
    with np.errstate(invalid="ignore"):  # Some NaNs are signalling.
        either = as_tosa_narrows(nearest, target, widened(loaded(case, operands)))
    return None if either is nearest else [either]


def nearest_4_bits(case: Case, operands: Arrays) -> list[Expected] | None:
    """ONNX's note on 4 bits rounds to nearest even, where its reference goes toward zero."""
    source, target = pair_of(case)
    if not (source.is_float and target.bits == 4):
        return None
    return [Expected(target.from_real(np.rint(loaded(case, operands))))]


def ties_away_in_4_bits(case: Case, operands: Arrays) -> list[Expected] | None:
    source, target = pair_of(case)
    if not (source.is_float and target.bits == 4):
        return None
    return [Expected(target.from_real(rounded_away(loaded(case, operands))))]


def by_tosa_rules(case: Case, operands: Arrays) -> list[Expected] | None:
    """None where they give the primary answer."""
    source, target = pair_of(case)
    real = widened(loaded(case, operands))
    if is_float_to_integer(source, target):
        return None if case.attributes.rounding else [Expected(target.from_real(np.rint(real)))]
    if source.is_float and rounds_to_float(source, target):
        (expected,) = cast(case, operands)
        with np.errstate(invalid="ignore"):  # Some NaNs are signalling.
            return [as_tosa_narrows(expected, target, real)]
    if is_integer(source) and target.is_float and source.highest > 2 ** (target.fraction_bits + 1):
        # Half a place, so a tie may go either way.
        low, high = (target.from_real(real + nudge) for nudge in (-0.25, 0.25))
        nearest = target.from_real(real)
        is_inexact = target.to_real(nearest) != real
        return [Expected(nearest).also(is_inexact & (low != high), low, high)]
    return None


def is_in_tosa(source: DType, target: DType) -> bool:
    pair = {source, target}
    if source is target:
        return False
    if pair & {*FP8}:
        return bool(pair & {*WIDE_FLOATS})
    if pair <= {*WIDE_FLOATS}:
        return F32 in pair
    return bool(pair & set(SIGNED)) and pair <= {*SIGNED, F32, F16, BF16, BOOL}


def has_pair(format_name: str, source: DType, target: DType) -> bool:
    pair = {source, target}
    if format_name == "tosa":
        return is_in_tosa(source, target)
    if format_name == "onnx" or pair <= {*USUAL_TYPES}:
        return True
    if format_name == "tflite":
        return pair in ({F32, I4}, {F32, U4})
    return pair <= {*WIDE_FLOATS, *FP8}
