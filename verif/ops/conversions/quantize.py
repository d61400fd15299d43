"""From floats to quantized integers."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.ops.kit.operator import Operator
from verif.ops.kit.answers import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.conversions import defects, linear_cases, linear_forms
from verif.ops.conversions.kit import with_neighbours
from verif.ops.conversions.linear_faults import linear_faults
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.arithmetic.onnx_ties import onnx_ties
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.harmless import Harmless, fitted
from verif.ops.kit.nodes.forms import builders
from verif.ops.kit.palettes import every_value, special_values
from verif.ops.kit.types import F16, FLOATS

_NEAREST = Arithmetic(lambda case, real: real)
_FAR = 2.0**40


def _steps(case: Case, operands: Arrays) -> Array:
    return np.asarray(
        np.clip(case.dtype.to_real(operands[0]) / scale_of(case.outputs[0]), -_FAR, _FAR)
    )


def _rounded(rounding: Rounding, case: Case, operands: Arrays) -> list[Array]:
    return [saturated(case.outputs[0], rounding(_steps(case, operands)))]


def _tie_rule(case: Case) -> Rounding:
    return ROUNDINGS[case.attributes.get("ties", "away")]


def _run(case: Case, operands: Arrays) -> list[Array]:
    return _rounded(_tie_rule(case), case, operands)


def _reference(case: Case, operands: Arrays) -> list[Expected]:
    if "ties" in case.attributes:
        return [Expected(_run(case, operands)[0])]
    return _NEAREST.reference(case, operands)


def _computation(case: Case) -> Computation:
    """ONNX and TOSA state their ties to even, and a case of them rounds nothing else."""
    return Computation.EXACT if case.attributes.get("ties") == "even" else Computation.ROUNDED


def _ties_to_even(case: Case, operands: Arrays) -> list[Expected] | None:
    return [Expected(_rounded(np.rint, case, operands)[0])] if case.data == "ties" else None


def _divided_in_its_type(rounding: Rounding, case: Case, operands: Arrays) -> list[Expected]:
    (output,) = case.outputs
    with np.errstate(over="ignore"):
        steps = operands[0] / scale_of(output).astype(case.dtype.storage)
    return [Expected(saturated(output, rounding(np.clip(steps.astype("f8"), -_FAR, _FAR))))]


def _onnx_f16(case: Case, operands: Arrays) -> list[Expected] | None:
    return _divided_in_its_type(np.rint, case, operands) if case.dtype is F16 else None


_ANSWERS = (
    FormatAnswer(
        "litert",
        "tflite",
        "LiteRT's division in float32, with ties away from zero",
        partial(_divided_in_its_type, ROUNDINGS["away"]),
        emulates_witness=True,
    ),
    FormatAnswer("xnnpack", "tflite", "XNNPACK's ties to even", _ties_to_even, True),
    onnx_ties(_reference, _NEAREST.real_results, lambda case, operands: True),
    FormatAnswer("onnx_f16", "onnx", "the division is rounded to f16", _onnx_f16),
    FormatAnswer("tosa", "tosa", "CAST's ties to even", _ties_to_even, True),
)


def _operands(case: Case, stream: Stream) -> Arrays:
    (output,), real = case.outputs, case.dtype
    if case.data == "ties":
        halves = np.concatenate([np.arange(-10, 10), stream.integers(12, -120, 120)]) + 0.5
        values = with_neighbours(real.from_real(halves * scale_of(output)))
    elif case.data in ("edges", "every_input"):
        values = special_values(real) if case.data == "edges" else every_value(real)
        values = np.where(np.isnan(values), real.from_real(0), values)
    else:
        reals = _drawn_steps(case.data, output, stream) * scale_of(output)
        values = real.from_real(np.clip(reals, real.lowest, real.highest))
    return [values.reshape(output.shape)]


def _drawn_steps(pattern: str, output: TensorSpec, stream: Stream) -> Array:
    def uniform(low: float, high: float) -> Array:
        return stream.uniform(output.size, low, high).reshape(output.shape)

    dtype = output.dtype
    if pattern == "every":
        return centred(output, every_value(dtype).reshape(output.shape)) + uniform(-0.49, 0.49)
    if pattern == "saturating":  # Either sign of each power of two from 64 up, and a little more.
        powers = np.outer(np.ldexp(1.0, np.arange(6, 6 + output.size // 2)), (1, -1))
        return np.asarray(powers.reshape(output.shape) + uniform(-3, 3))
    margin = (dtype.highest - dtype.lowest) / 16
    return uniform(dtype.lowest - margin, dtype.highest + margin) - zero_point_of(output)


def _faults() -> Iterator[Fault]:
    def rounding(name: str, explanation: str, wrong: Rounding, report: str | None = None) -> Fault:
        return Fault(name, explanation, partial(_rounded, wrong), report=report)

    def storing(name: str, explanation: str, wrong: Callable[[TensorSpec, Array], Array]) -> Fault:
        def run(case: Case, operands: Arrays) -> Arrays:
            return [wrong(case.outputs[0], _tie_rule(case)(_steps(case, operands)))]

        return Fault(name, explanation, run)

    def narrowed(case: Case, operands: Arrays) -> Arrays:
        return _run(case, [operands[0].astype(np.float16).astype(operands[0].dtype)])

    def offset_first(case: Case, operands: Arrays) -> Arrays:
        zero = zero_point_of(case.outputs[0])
        return _rounded(lambda steps: _tie_rule(case)(steps + zero) - zero, case, operands)

    yield from linear_faults(_run)
    yield rounding(
        "ties_away",
        "a tie goes away from zero",
        ROUNDINGS["away"],
        "https://github.com/sonos/tract/pull/2850",
    )
    yield rounding("ties_up", "a tie goes up", ROUNDINGS["up"])
    yield rounding(
        "result_truncated",
        "the quotient is rounded toward zero",
        np.trunc,
        "https://github.com/microsoft/onnxruntime/pull/32452",
    )
    yield rounding("result_floored", "the quotient is rounded down", np.floor)
    yield rounding(
        "half_added_in_float32",
        "a half is added in float32, which carries the number just below a half up to 1",
        lambda x: np.trunc(x.astype("f4") + np.copysign(0.5, x).astype("f4")),
    )
    yield storing(
        "quotient_of_16_bits",
        "the quotient wraps at 16 bits before it is clamped",
        lambda spec, x: saturated(spec, wrapped(x, 16)),
    )
    yield storing(
        "quotient_of_32_bits",
        "the quotient wraps at 32 bits before it is clamped",
        lambda spec, x: saturated(spec, wrapped(x, 32)),
    )
    yield storing(
        "clamped_before_zero_point",
        "the quotient is clamped to the type before the zero point is added",
        lambda spec, x: saturated(spec, np.clip(x, spec.dtype.lowest, spec.dtype.highest)),
    )
    yield storing(
        "clamped_to_a_byte",
        "a 16-bit result stays within 8 bits",
        lambda spec, x: saturated(spec, np.clip(x, -255, 255)),
    )
    yield storing(
        "result_wraps",
        "a result past the type's range wraps",
        lambda spec, x: (x + zero_point_of(spec)).astype("i8").astype(spec.dtype.storage),
    )
    yield storing(
        "result_in_narrow_range",
        "the result is clamped one step above the type's minimum",
        lambda spec, x: np.maximum(saturated(spec, x), int(spec.dtype.lowest) + 1),
    )
    yield Fault("zero_point_added_first", "the zero point is added before rounding", offset_first)
    yield Fault("f32_read_as_f16", "f32 inputs are narrowed to f16", narrowed)


_HARMLESS = (
    Harmless("ties_away", "it is LiteRT's rule", formats=("tflite",)),
    Harmless("zero_point_added_first", "the model does so", formats=("tosa",)),
    Harmless("f32_read_as_f16 scale_of_16_bits", "f16 has fewer bits than that", (F16,)),
)
QUANTIZE = Operator(
    name="quantize",
    cases=linear_cases.quantize_cases,
    random_cases=partial(linear_cases.random_cases, "quantize"),
    operands=_operands,
    reference=_reference,
    builders=builders(linear_forms.QUANTIZE),
    computation=_computation,
    format_answers=_ANSWERS,
    defects=defects.OF_QUANTIZE,
    faults=fitted(_faults(), FLOATS, _HARMLESS),
)
