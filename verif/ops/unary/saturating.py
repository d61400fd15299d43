"""The S-shaped functions."""

from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.elementary import erf, exp, polynomial, tanh
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.quantization import quantized, scale_of, zero_point_of
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tosa
from verif.ops.kit.types import F16, F32, FLOATS, QI8, QI16, QU8
from verif.ops.unary import kernels
from verif.ops.unary.accuracy import erf_rule, flattening, ruled, sigmoid_rule, tanh_rule, tosa_rule
from verif.ops.unary.faults import (
    F32_ONLY,
    LEVELS_OFF,
    NOT_NEGATIVE,
    WIDE_BOUND,
    clamped_input,
    interpolated,
    short_result,
    wrapped_input,
)
from verif.ops.unary.nodes import float_nodes
from verif.ops.unary.row import FixedPoint, Function, Illegal, Mistake, Unary
from verif.ops.unary.tables import library_ulps, tabulated

_VERSIONS = {F32: 1, F16: 1, QI8: 2, QU8: 1, QI16: 3}


def sigmoid(x: Array) -> Array:
    small = exp(-np.abs(x))
    return np.asarray(np.where(x < 0, small, 1.0) / (1 + small))


def _fixed_output(low: int, source: TensorSpec, wanted: TensorSpec) -> TensorSpec:
    """TFLite fixes the parameters of an output that runs from `low` to 1."""
    dtype = source.dtype
    if dtype is QI16:
        return quantized(dtype, (), 2**-15)
    return quantized(dtype, (), (1 - low) / 256, int(dtype.lowest) - 128 * low)


def _fixed_point(function: Function, low: int, kernel: kernels.Kernel) -> FixedPoint:
    tables = kernels.with_16_bit_kernel(tabulated(function, library_ulps(4)), kernel)
    return replace(tables, output=partial(_fixed_output, low))


def _harmless(without_zero_point: DType) -> tuple[Harmless, ...]:
    return (
        WIDE_BOUND,
        LEVELS_OFF,
        Harmless("multiplier_of_8_bits", "the output's scale is a power of two"),
        Harmless("output_zero_point_ignored", "it is fixed at 0", (without_zero_point,)),
    )


def _with_doubled_scale(spec: TensorSpec) -> TensorSpec:
    return quantized(spec.dtype, spec.shape, 2 * float(scale_of(spec)), int(zero_point_of(spec)))


_OTHER_SCALE = Illegal(
    "scale", "the output's scale is fixed", QI8, "tflite", output=_with_doubled_scale
)


def _erf_by_handbook(x: Array) -> Array:
    """Abramowitz and Stegun's 7.1.26, which has only an absolute error."""
    terms = [0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429]
    tail = polynomial(1 / (1 + 0.3275911 * np.abs(x)), terms) * exp(-x * x)
    return np.asarray(np.sign(x) * (1 - tail))


def _quotient_of_exps(x: Array, offset: int) -> Array:
    """(e^x + offset) / (e^x + 1), with an e^x that overflows as float32 does."""
    exact = sigmoid(x) * (1 - offset) + offset
    return np.where(exp(x) > F32.highest, np.nan, exact)


ROWS = (
    Unary(
        "erf",
        erf,
        (tf("Erf", FLOATS), onnx("Erf", FLOATS), tosa("ERF", FLOATS)),
        ruled(erf_rule),
        computation=Computation.APPROXIMATED,
        span=(-4.5, 4.5),
        spots=(2**-12, 0.5, 0.84375, 1.25, 2, 3.5140789, 3.92, 6),
        mistakes=(
            Mistake(
                "cancels_near_zero",
                "the result is formed as 1 less a tail",
                _erf_by_handbook,
                F32_ONLY,
            ),
            Mistake("by_tanh", "tanh(1.2 x) stands in for the function", lambda x: tanh(1.2 * x)),
            Mistake("sign_lost", "the result is never negative", lambda x: erf(np.abs(x))),
            clamped_input(erf, 2),
            clamped_input(erf, 3.5, F32_ONLY),
            wrapped_input(erf, 128),
            interpolated(erf, 0.25),
            short_result(erf, 20),
        ),
        harmless=(WIDE_BOUND, LEVELS_OFF),
    ),
    Unary(
        "sigmoid",
        sigmoid,
        float_nodes("Sigmoid", _VERSIONS, "LOGISTIC"),
        ruled(flattening(sigmoid_rule, lambda exact: 1 - exact)),
        computation=Computation.APPROXIMATED,
        spots=(2**-23, 0.023704898, 4, 8, 9.7, 11.09, 16.64, 18, 87.34, 88.72, 103.97),
        fixed_point=_fixed_point(sigmoid, 0, kernels.sigmoid_16),
        mistakes=(
            Mistake(
                "hard_sigmoid", "a clamped line stands in", lambda x: np.clip(x / 6 + 0.5, 0, 1)
            ),
            Mistake(
                "exp_overflows",
                "e^x / (e^x + 1) becomes ∞ / ∞",
                lambda x: _quotient_of_exps(x, 0),
                FLOAT_TYPES,
            ),
            Mistake(
                "tail_cancels",
                "a negative input's result is formed as 1 less its opposite's",
                lambda x: np.rint(sigmoid(x) * 2**24) / 2**24,
                F32_ONLY,
            ),
            clamped_input(sigmoid, 8),
            wrapped_input(sigmoid, 128),
            interpolated(sigmoid, 0.5),
            short_result(sigmoid, 20),
        ),
        harmless=(*_harmless(QU8), NOT_NEGATIVE),
        illegal=(_OTHER_SCALE,),
        answers=(
            kernels.optimized_answer(kernels.gemmlowp_sigmoid),
            tosa_rule(sigmoid, sigmoid_rule, (F16,)),
        ),
    ),
    Unary(
        "tanh",
        tanh,
        float_nodes("Tanh", _VERSIONS),
        ruled(flattening(tanh_rule, lambda exact: 1 - exact * exact)),
        computation=Computation.APPROXIMATED,
        spots=(2**-12, 0.125, 0.55, 4, 5.55, 7.9, 9.01, 44.36, 88.72),
        fixed_point=_fixed_point(tanh, -1, kernels.tanh_16),
        mistakes=(
            Mistake("hard_tanh", "a clamped line stands in", lambda x: np.clip(x, -1, 1)),
            Mistake(
                "short_rational",
                "x (27 + x²) / (27 + 9x²) stands in",
                lambda x: (y := np.clip(x, -3, 3)) * (27 + y * y) / (27 + 9 * y * y),
            ),
            Mistake(
                "exp_overflows",
                "a quotient of exponentials becomes ∞ / ∞",
                lambda x: _quotient_of_exps(2 * x, -1),
                FLOAT_TYPES,
            ),
            Mistake(
                "linear_too_far",
                "inputs below 1/32 are copied",
                lambda x: np.where(np.abs(x) < 2**-5, x, tanh(x)),
                F32_ONLY,
            ),
            clamped_input(tanh, 4),
            wrapped_input(tanh, 128),
            interpolated(tanh, 0.5),
            short_result(tanh, 18),
        ),
        harmless=(*_harmless(QI8), Harmless("read_as_bf16", "the bound is wider", (F16,))),
        illegal=(_OTHER_SCALE,),
        answers=(
            kernels.optimized_answer(kernels.gemmlowp_tanh),
            tosa_rule(tanh, tanh_rule, (F16,)),
        ),
    ),
)
