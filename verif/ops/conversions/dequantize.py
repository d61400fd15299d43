"""From quantized integers to floats."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.operator import Operator
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.conversions import defects, linear_cases, linear_forms
from verif.ops.conversions.linear_faults import PER_AXIS_FAULTS, ZERO_POINT_FAULTS, linear_faults
from verif.ops.kit import faults as common
from verif.ops.kit.arithmetic.bounds import from_float32
from verif.ops.kit.arithmetic.faults import limited, loading_faults
from verif.ops.kit.arithmetic.quantization import QUANTIZED, centred, scale_of, zero_point_of
from verif.ops.kit.arithmetic.rounding import as_tosa_narrows, on_spacing, rounded_to
from verif.ops.kit.arithmetic.steps import Arithmetic, store
from verif.ops.kit.harmless import Harmless, fitted
from verif.ops.kit.nodes.forms import builders
from verif.ops.kit.palettes import every_value
from verif.ops.kit.rules import acceptance_faults
from verif.ops.kit.types import F16, F32, I32, QI8, QI16


def _one_product(case: Case, exact: Array, real: Array) -> Array:
    """An i32 is first rounded to float32."""
    first = FLOAT32_ROUNDING * np.abs(exact) * (case.dtype is I32)
    return np.where(exact == 0, 0.0, first + F32.spacing(np.abs(exact) + first) / 2)


def _two_products(case: Case, exact: Array, real: Array) -> Array:
    offset = zero_point_of(case.operands[0]) * scale_of(case.operands[0])
    return np.asarray(FLOAT32_ROUNDING * (np.abs(exact + offset) + np.abs(offset) + np.abs(exact)))


_RIGHT = Arithmetic(lambda case, real: real, from_float32(_one_product))


def _optimized(case: Case, operands: Arrays) -> list[Expected] | None:
    if "axis" in case.attributes or not zero_point_of(case.operands[0]):
        return None
    return replace(_RIGHT, accuracy=_two_products).reference(case, operands)


def _scaled_apart(case: Case, operands: Arrays) -> list[Expected] | None:
    """In the output's type, and with the scale rounded to it too."""
    if not np.any(zero_point_of(case.operands[0])):
        return None
    rounding = 2.0 ** -case.outputs[0].dtype.fraction_bits

    def accuracy(case: Case, exact: Array, real: Array) -> Array:
        return np.asarray(_two_products(case, exact, real) * rounding / FLOAT32_ROUNDING)

    return replace(_RIGHT, accuracy=accuracy).reference(case, operands)


def _tosa_f16(case: Case, operands: Arrays) -> list[Expected] | None:
    if case.outputs[0].dtype is not F16:
        return None
    (nearest,), (real,) = _RIGHT.reference(case, operands), _RIGHT.loaded(case, operands)
    return [as_tosa_narrows(nearest, F16, rounded_to(F32, real))]


def _operands(case: Case, stream: Stream) -> Arrays:
    if case.data == "every":
        return [every_value(case.dtype).reshape(case.operands[0].shape)]
    return fill_operands(case, stream)


def _faults() -> Iterator[Fault]:
    def in_f16(case: Case, operands: Arrays) -> Arrays:
        steps = centred(case.operands[0], operands[0]).astype(np.float16)
        product = steps * scale_of(case.operands[0]).astype(np.float16)
        return [store(case.outputs[0], product.astype(np.float64))]

    def chopped(case: Case, operands: Arrays) -> Arrays:
        (real,) = _RIGHT.loaded(case, operands)
        return [store(case.outputs[0], on_spacing(np.trunc, case.outputs[0].dtype, real))]

    loading = loading_faults(_RIGHT)
    yield from linear_faults(_RIGHT.run)
    yield from (loading[name] for name in ("centred_input_of_8_bits", "unsigned_read_as_signed"))
    yield from acceptance_faults([linear_cases.ZERO_POINT_RULE])
    yield common.minimum_saturated(_RIGHT.run)
    yield Fault("multiplied_in_f16", "the product is formed in f16", in_f16)
    yield Fault("result_chopped", "floats are rounded toward zero", chopped)
    yield limited(
        Fault(
            "overflow_saturated",
            "a result past the largest f16 stays finite",
            common.after(_RIGHT.run, lambda dtype, x: np.clip(x, dtype.lowest, dtype.highest)),
            lambda case: case.outputs[0].dtype is F16,
        ),
        (QUANTIZED, "an i32 is tested only to f32"),
    )


_NO_ZERO_POINT = "the type has no zero point"
_HARMLESS = (
    Harmless(f"{ZERO_POINT_FAULTS} zero_point_of_8_bits", _NO_ZERO_POINT, (I32,)),
    Harmless(
        f"{ZERO_POINT_FAULTS} zero_point_of_8_bits", _NO_ZERO_POINT, (QI16,), ("tflite", "tosa")
    ),
    Harmless("minimum_saturated result_chopped", "an i32 may be rounded to float32 first", (I32,)),
    Harmless("zero_point_of_8_bits", "a signed byte holds it", (QI8,)),
    Harmless(PER_AXIS_FAULTS, "TFLite has one scale for 16 bits", (QI16,), ("tflite",)),
    Harmless("overflow_saturated", "TFLite dequantizes only to f32", formats=("tflite",)),
)
DEQUANTIZE = Operator(
    name="dequantize",
    cases=linear_cases.dequantize_cases,
    random_cases=partial(linear_cases.random_cases, "dequantize"),
    operands=_operands,
    reference=_RIGHT.reference,
    builders=builders(linear_forms.DEQUANTIZE),
    computation=lambda case: Computation.ROUNDED,
    format_answers=(
        FormatAnswer(
            "litert_optimized",
            "tflite",
            "the value and the zero point are scaled apart, and then subtracted",
            _optimized,
        ),
        FormatAnswer("tosa_f16", "tosa", "the last CAST may round toward zero", _tosa_f16),
    ),
    tolerated_answers=(
        ToleratedAnswer(
            "scaled_apart",
            OUTSIDE_TOSA,
            "the value and the zero point are scaled apart, which loses digits near zero",
            _scaled_apart,
        ),
    ),
    defects=defects.OF_DEQUANTIZE,
    faults=fitted(_faults(), (*QUANTIZED, I32), _HARMLESS),
)
