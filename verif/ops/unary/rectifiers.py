"""Functions made of straight lines."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.graph import Value
from verif.ops.kit.arithmetic.activation import Limits
from verif.ops.kit.nodes.clamping import clamp
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, FLOATS, I8, I16, QI8, QI16, QU8, SIGNED
from verif.ops.unary import slopes
from verif.ops.unary.accuracy import constant_error, ruled
from verif.ops.unary.faults import EXACT_RESULT, LEVELS_OFF, NOT_NEGATIVE, shortened
from verif.ops.unary.nodes import apply
from verif.ops.unary.row import Mistake, Unary
from verif.ops.unary.slopes import DEFAULT_ALPHA, alpha_of


def nan_from_zero_times_infinity(case: Case, expected: Expected, x: Array) -> Expected:
    if not case.dtype.is_float:
        return expected
    nan = case.dtype.from_real(np.nan)
    return expected.also(np.isinf(x) & (expected.values == 0), nan, nan)


def _leaky(x: Array, alpha: float = DEFAULT_ALPHA) -> Array:
    return np.where(x < 0, float(np.float32(alpha)) * x if alpha else 0.0, x)


def _leaky_rule(dtype: DType, exact: Array, x: Array, alpha: float = DEFAULT_ALPHA) -> Array:
    shift = np.abs(exact) * constant_error(dtype, float(np.float32(alpha)))
    return np.where(
        alpha * np.minimum(x, 0) != 0, shift + dtype.spacing(np.abs(exact) + shift) / 2, 0.0
    )


def _leaky_in_tosa(write: Writer, x: Value) -> Value:
    return tosa_by_sign(write, x, apply(write, "Mul", x, alpha_of(write.case)), x)


def _clamping(
    name: str, limits: Limits, in_tflite: str, versions: Mapping[DType, int], spots: Limits = (2, 6)
) -> Unary:
    recipe = partial(clamp, limits=limits)
    is_bounded = limits[1] < math.inf
    return Unary(
        name,
        partial(_clipped, *limits),
        (
            tf(recipe, FLOATS if is_bounded else (*FLOATS, *SIGNED)),
            tflite(in_tflite, versions),
            onnx(recipe, FLOATS if is_bounded else (*FLOATS, *SIGNED), opset=14),
            tosa(recipe, FLOATS if is_bounded else (*FLOATS, I8, I16)),
        ),
        span=(-1.5 * limits[1], 1.5 * limits[1]) if is_bounded else (-8, 8),
        spots=spots,
        fixed_point=slopes.clamping(limits),
        mistakes=tuple(_wrong_limits(*limits)),
        harmless=(EXACT_RESULT, NOT_NEGATIVE, *[LEVELS_OFF] * is_bounded),
    )


def _wrong_limits(low: float, high: float) -> Iterator[Mistake]:
    wrong = {
        "no_lower_limit": (-math.inf, high),
        f"lower_limit_of_{'minus_1' if low == 0 else 0}": (-1 - low, high),
        **{f"upper_limit_of_{top:g}": (low, top) for top in (1, 6) if top != high},
    }
    if high < math.inf:
        wrong |= {"no_upper_limit": (low, math.inf), "no_limits": (-math.inf, math.inf)}
    for name, (floor, ceiling) in wrong.items():
        explanation = f"the limits are {floor:g} and {ceiling:g}"
        yield Mistake(name, explanation, partial(_clipped, floor, ceiling))
    if high < math.inf:
        just_short = partial(_clipped, low, high * (1 - 2**-7))
        yield Mistake("upper_limit_short", "the upper limit lacks one part in 128", just_short)
    yield Mistake(
        "sign_dropped", "the input's sign is not read", lambda x: _clipped(low, high, abs(x))
    )


def _clipped(low: float, high: float, x: Array) -> Array:
    # np.clip leaves open which of two zeros it returns.
    return np.where(x <= low, low, np.where(x >= high, high, x))


def _slope(name: str, explanation: str, misread: Callable[[float], float]) -> Mistake:
    return Mistake(
        name,
        explanation,
        lambda x, alpha=DEFAULT_ALPHA: _leaky(x, misread(alpha)),
        applies=lambda case: np.float32(misread(alpha_of(case))) != alpha_of(case),
    )


ROWS = (
    _clamping("relu", (0, math.inf), "RELU", {F32: 1, QI8: 2, QU8: 2, QI16: 3}),
    _clamping("relu6", (0, 6), "RELU6", {F32: 1, QI8: 2, QU8: 1, QI16: 3}),
    _clamping("relu1", (-1, 1), "RELU_N1_TO_1", {F32: 1, QI8: 1, QU8: 1}),
    _clamping("relu0To1", (0, 1), "RELU_0_TO_1", {F32: 1, QI8: 1, QU8: 1}),
    Unary(
        "leaky_relu",
        _leaky,
        (
            tf("LeakyRelu", FLOATS, alpha=alpha_of),
            tflite(
                "LEAKY_RELU",
                {F32: 1, QI8: 1, QU8: 1, QI16: 2},
                options="LeakyReluOptions",
                alpha=alpha_of,
            ),
            onnx("LeakyRelu", FLOATS, 16, alpha=lambda case: case.attributes.get("alpha")),
            tosa(_leaky_in_tosa, FLOATS),
        ),
        ruled(_leaky_rule),
        computation=Computation.ROUNDED,
        variants=(
            {"alpha": 0.3},
            {"alpha": 0.125},
            {"alpha": 1.7},
            {"alpha": -0.6},
            {"alpha": 0.0},
            {},
        ),
        fixed_point=slopes.leaky(),
        refine=nan_from_zero_times_infinity,
        mistakes=(
            _slope("alpha_ignored", "alpha is always 0.01", lambda _: DEFAULT_ALPHA),
            _slope("run_as_relu", "negative inputs give zero", lambda _: 0.0),
            _slope("alpha_unsigned", "alpha's sign is dropped", abs),
            _slope("alpha_at_most_1", "alpha is held as a fraction", lambda alpha: min(alpha, 1)),
            _slope(
                "zero_alpha_is_default", "0 is taken for no alpha", lambda a: a or DEFAULT_ALPHA
            ),
            _slope(
                "alpha_of_4_bits", "alpha keeps 4 bits", lambda a: float(shortened(np.array(a), 4))
            ),
            Mistake(
                "default_alpha_of_0.2",
                "an omitted alpha is TensorFlow's default, not ONNX's",
                lambda x, alpha=0.2: _leaky(x, alpha),
                applies=lambda case: not case.attributes,
            ),
            Mistake(
                "larger_of_both_lines",
                "the result is max(x, alpha x), which is wrong for an alpha above 1",
                lambda x, alpha: np.maximum(x, alpha * x),
                applies=lambda case: alpha_of(case) > 1,
            ),
        ),
    ),
)
