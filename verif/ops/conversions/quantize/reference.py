"""The values that quantize gives, in each format."""

from collections.abc import Callable
from functools import partial

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, between
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import TensorSpec
from verif.ops.conversions import fp8
from verif.ops.conversions.common import target_of
from verif.ops.conversions.linear import Quantize
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.quantization import (
    saturated,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding, on_spacing, rounded_to
from verif.ops.kit.arithmetic.steps import Arithmetic, either, flushed_to_zero
from verif.ops.kit.types import BF16, F16, QU8

Store = Callable[[TensorSpec, Array], Array]
_NEAREST = Arithmetic(lambda case, real: real)
_FAR = 2.0**40


def tosa_adds_nothing(call: Call[Quantize]) -> bool:
    """Its model adds the zero point before it rounds, in a signed type, which can move a tie."""
    return bool(np.all(zero_point_of(call.outputs[0]) == 128 * (target_of(call) is QU8)))


def saturates(case: Case[Quantize]) -> bool:
    return case.attributes.saturate is not False


def _clamped(case: Case, steps: Array) -> Array:
    return fp8.saturated(target_of(case), steps) if saturates(case) else steps


def _as_fp8(case: Case, steps: Array) -> Array:
    return target_of(case).from_real(_clamped(case, steps))


def _nearest_fp8(case: Case, real: Array) -> Expected:
    """Float32 rounds the reciprocal and the product, unless the scale is a power of two."""
    scale = scale_of(case.outputs[0])
    steps = np.clip(real / scale, -_FAR, _FAR)
    error = 3 * FLOAT32_ROUNDING * np.abs(steps) * (np.frexp(scale)[0] != 0.5)
    exact, low, high = (_clamped(case, x) for x in (steps, steps - error, steps + error))
    return between(exact, low, high, target_of(case))


def _steps(case: Case, operands: Arrays) -> Array:
    return np.clip(case.dtype.to_real(operands[0]) / scale_of(case.outputs[0]), -_FAR, _FAR)


def run(
    case: Case, operands: Arrays, rounding: Rounding | None = None, store: Store = saturated
) -> Arrays:
    """A fault replaces one of the two steps."""
    if (target := target_of(case)).is_fp8:
        return [_as_fp8(case, on_spacing(rounding or np.rint, target, _steps(case, operands)))]
    rounding = rounding or ROUNDINGS[case.attributes.ties or "away"]
    return [store(case.outputs[0], rounding(_steps(case, operands)))]


def reference(case: Case, operands: Arrays) -> list[Expected]:
    if target_of(case).is_fp8:
        real = case.dtype.to_real(operands[0])
        nearest, flushed = _nearest_fp8(case, real), flushed_to_zero(case.dtype, real)
        return [nearest if flushed is real else either(nearest, _nearest_fp8(case, flushed))]
    if case.attributes.ties:
        return [Expected(run(case, operands)[0])]
    return _NEAREST.reference(case, operands)


def computation(case: Case) -> Computation:
    """ONNX and TOSA state their ties to even, and a case of them rounds nothing else."""
    return Computation.EXACT if case.attributes.ties == "even" else Computation.ROUNDED


def _ties_to_even(case: Case, operands: Arrays) -> list[Expected] | None:
    """Where there are ties, and multiplying by the scale's reciprocal is exact."""
    if has_power_of_two_scales(*case.outputs) and (_steps(case, operands) % 1 == 0.5).any():
        return [Expected(run(case, operands, np.rint)[0])]
    return None


def _tosa_ties(case: Case, operands: Arrays) -> list[Expected] | None:
    return _ties_to_even(case, operands) if tosa_adds_nothing(case) else None


def _divided_in_its_type(rounding: Rounding, case: Case, operands: Arrays) -> list[Expected]:
    (output,) = case.outputs
    steps = np.clip(rounded_to(case.dtype, _steps(case, operands)), -_FAR, _FAR)
    if output.dtype.is_fp8:
        steps = _clamped(case, steps)
        return [between(steps, steps, steps, output.dtype)]
    return [Expected(saturated(output, rounding(steps)))]


def _onnx_division(real: DType) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        return _divided_in_its_type(np.rint, case, operands) if case.dtype is real else None

    return FormatAnswer(f"onnx_{real}", "onnx", f"the division is rounded to {real}", compute)


def _integer_results(case: Case, operands: Arrays) -> Arrays | None:
    return None if target_of(case).is_fp8 else _NEAREST.real_results(case, operands)


ANSWERS = (
    FormatAnswer(
        "litert",
        "tflite",
        "LiteRT's division in float32, with ties away from zero",
        partial(_divided_in_its_type, ROUNDINGS["away"]),
        emulates_witness=True,
    ),
    FormatAnswer("xnnpack", "tflite", "XNNPACK's ties to even", _ties_to_even, True),
    onnx_ties(reference, _integer_results, lambda case, operands: True),
    *map(_onnx_division, (F16, BF16)),
    FormatAnswer("tosa", "tosa", "CAST's ties to even", _tosa_ties, True),
)
