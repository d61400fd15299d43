"""Powers, the exponential and the logarithm."""

import math

import numpy as np

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.elementary import LN2, exp, log, polynomial
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, FLOATS, I32, QI8, QI16
from verif.ops.unary.accuracy import exp_rule, log_rule, ruled
from verif.ops.unary.faults import (
    F32_ONLY,
    NOT_NEGATIVE,
    WIDE_BOUND,
    clamped_input,
    interpolated,
    short_result,
    shortened,
    wrapped_input,
)
from verif.ops.unary.kernels import with_rsqrt_kernel
from verif.ops.unary.nodes import apply, float_nodes
from verif.ops.unary.row import Function, Mistake, Unary
from verif.ops.unary.tables import tabulated

_ROOT_2 = math.sqrt(2)


def _rsqrt(x: Array) -> Array:
    return np.asarray(1 / np.sqrt(x))


def _one_divided(write: Writer, x: Value) -> Value:
    """The 1 is broadcast, which past rank 4 takes a later version."""
    version = 2 if len(x.spec.shape) > 4 else 1
    return write("DIV", write.number(1, x), x, version=version, options="DivOptions", result=x.spec)


def _highest_output(case: Case) -> float:
    return float(scale_of(case.outputs[0]) * case.dtype.highest)


def _lowest_output(case: Case) -> float:
    return float(scale_of(case.outputs[0]) * case.dtype.lowest)


def _sign_ignored(function: Function) -> Mistake:
    explanation = "the input's sign is not read"
    return Mistake("sign_ignored", explanation, lambda x: function(np.abs(x)), FLOAT_TYPES)


def _zero_is_finite(function: Function) -> Mistake:
    def wrong(x: Array) -> Array:
        return function(np.where(x == 0, 2.0**-14, x))

    return Mistake("zero_is_finite", "zero is replaced by a small number", wrong, FLOAT_TYPES)


def _newton(name: str, seed_bits: int, root: int) -> Mistake:
    """One step of Newton's iteration towards x^(-1/root)."""

    def wrong(x: Array) -> Array:
        exact = 1 / (np.sqrt(x) if root == 2 else x)
        seed = shortened(exact, seed_bits)
        better = seed * (1 + (1 - x * seed * (seed if root == 2 else 1)) / root)
        return np.where(np.isfinite(better), better, exact)

    explanation = f"a {seed_bits}-bit estimate gets only one of Newton's steps"
    return Mistake(name, explanation, wrong, F32_ONLY if seed_bits > 4 else FLOAT_TYPES)


def _exp_by_powers_of_two(x: Array, ln2: float = LN2, terms: int = 12) -> Array:
    power = np.nan_to_num(np.rint(x / LN2)).clip(-200, 200)
    series = polynomial(x - power * ln2, [1 / math.factorial(n) for n in range(terms)])
    return np.where(np.abs(power) < 200, np.ldexp(series, power.astype(int)), exp(x))


def _log_by_a_line(x: Array) -> Array:
    fraction, power = np.frexp(x)
    return np.where(x > 0, (power + 2 * fraction - 2) * LN2, log(x))


ROWS = (
    Unary(
        "square",
        np.square,
        (
            tf("Square", (*FLOATS, I32)),
            tflite("SQUARE", {F32: 1}),
            onnx(lambda write, x: apply(write, "Mul", x, x), (*FLOATS, I32)),
            tosa(lambda write, x: apply(write, "Mul", x, x), (*FLOATS, I32)),
        ),
        ulps(0.5),
        computation=Computation.ROUNDED,
        spots=(_ROOT_2, 2**-63, 2**-7, 2**8, 2**64),
        mistakes=(
            Mistake("sign_kept", "the result has the input's sign", lambda x: x * np.abs(x)),
        ),
        harmless=(
            Harmless("infinity_saturated", "the square overflows either way"),
            Harmless("i32_read_as_f32", "float32 holds every input whose square fits"),
        ),
    ),
    Unary(
        "rcp",
        np.reciprocal,
        (
            tf("Reciprocal", FLOATS),
            tflite(_one_divided, {F32: 1}),
            onnx("Reciprocal", FLOATS),
            tosa("RECIPROCAL", FLOATS),
        ),
        ulps(1),
        computation=Computation.ROUNDED,
        spots=(1.5, 2, 2**14, 2**126),
        mistakes=(
            _sign_ignored(np.reciprocal),
            _zero_is_finite(np.reciprocal),
            Mistake("zero_sign_ignored", "-0 gives +∞", lambda x: 1 / (x + 0.0)),
            _newton("one_step_from_4_bits", 4, 1),
            _newton("one_step_from_10_bits", 10, 1),
            short_result(np.reciprocal, 22),
        ),
        harmless=(WIDE_BOUND,),
    ),
    Unary(
        "rsqrt",
        _rsqrt,
        (
            tf("Rsqrt", FLOATS),
            tflite("RSQRT", {F32: 1, QI8: 2, QI16: 3}),
            onnx(lambda write, x: write("Reciprocal", write("Sqrt", x)), FLOATS),
            tosa("RSQRT", FLOATS),
        ),
        ulps(2),
        computation=Computation.ROUNDED,
        span=(0, 16),
        spots=(2, 4),
        fixed_point=with_rsqrt_kernel(tabulated(_rsqrt, at_zero=_highest_output)),
        mistakes=(
            _sign_ignored(_rsqrt),
            _zero_is_finite(_rsqrt),
            Mistake(
                "odd_exponent_halved",
                "an odd exponent's last factor of 2 is lost",
                lambda x: _rsqrt(x * (1 + np.frexp(x)[1] % 2)),
            ),
            _newton("one_step_from_4_bits", 4, 2),
            _newton("one_step_from_10_bits", 10, 2),
            short_result(_rsqrt, 21),
        ),
        harmless=(WIDE_BOUND, NOT_NEGATIVE),
    ),
    Unary(
        "exp",
        exp,
        float_nodes("Exp", {F32: 1, QI8: 2, QI16: 2}),
        ruled(exp_rule),
        computation=Computation.ROUNDED,
        span=(-6, 3),
        # Where range reduction steps, and where each type overflows and underflows.
        spots=[LN2 * power for power in (2**-24, 0.5, 1.5, 14, 16, 25, 126, 127, 127.5, 128, 150)],
        mistakes=(
            Mistake(
                "ln2_of_12_bits",
                "range reduction uses a short ln 2",
                lambda x: _exp_by_powers_of_two(x, 0.693115234375),
                F32_ONLY,
            ),
            Mistake(
                "series_of_3_terms",
                "the series is too short",
                lambda x: _exp_by_powers_of_two(x, terms=3),
            ),
            Mistake(
                "series_of_6_terms",
                "the series is one term short",
                lambda x: _exp_by_powers_of_two(x, terms=6),
                F32_ONLY,
            ),
            Mistake(
                "overflows_early",
                "the power of two overflows before the result does",
                lambda x: np.where(x > 127.5 * LN2, np.inf, exp(x)),
                F32_ONLY,
            ),
            Mistake(
                "underflows_early",
                "inputs below -80 give zero",
                lambda x: exp(x) * ~(x < -80),
                F32_ONLY,
            ),
            clamped_input(exp, 8),
            clamped_input(exp, 88, F32_ONLY),
            wrapped_input(exp, 128),
            interpolated(exp, 0.5),
            short_result(exp, 20),
        ),
        harmless=(
            WIDE_BOUND,
            NOT_NEGATIVE,
            Harmless("infinity_saturated", "the result overflows or underflows either way"),
        ),
    ),
    Unary(
        "log",
        log,
        float_nodes("Log", {F32: 1, QI8: 2, QI16: 2}),
        ruled(log_rule),
        computation=Computation.APPROXIMATED,
        span=(0, 16),
        spots=(0.5, _ROOT_2 / 2, _ROOT_2, 2, math.e),
        fixed_point=tabulated(log, at_zero=_lowest_output),
        mistakes=(
            _sign_ignored(log),
            _zero_is_finite(log),
            Mistake("straight_line", "a straight line joins the powers of two", _log_by_a_line),
            Mistake(
                "ln2_of_12_bits",
                "the exponent is scaled by a short ln 2",
                lambda x: log(x) - 3.2e-5 * np.frexp(x)[1],
                F32_ONLY,
            ),
            Mistake(
                "exponent_of_7_bits",
                "the exponent is held in 7 bits",
                lambda x: log(x) - 128 * LN2 * ((np.frexp(x)[1] + 64) // 128),
                F32_ONLY,
            ),
            interpolated(log, 0.25),
            short_result(log, 19),
        ),
        harmless=(WIDE_BOUND,),
    ),
)
