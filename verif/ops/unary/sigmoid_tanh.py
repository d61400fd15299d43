"""sigmoid and tanh, with LiteRT's 16-bit kernels for them, bit for bit."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.rule import Rule
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.elementary import exp, tanh
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.gemmlowp import exp_of_negative, two_over_one_plus
from verif.ops.kit.arithmetic.quantization import quantized, scale_of
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32, FLOATS, QI8, QI16, QU8
from verif.ops.unary import faults
from verif.ops.unary.accuracy import Bound, Function, bounded_by, capped, exp_bound, only_in_tosa
from verif.ops.unary.calls import misquantized
from verif.ops.unary.defects import ORDINARY, WIDE, XNNPACK, tolerated, with_data
from verif.ops.unary.family import unary
from verif.ops.unary.faults import LEVELS_OFF, NOT_NEGATIVE, WIDE_BOUND, computing, in_f32
from verif.ops.unary.kernels import Compute, tabulated

Kernel = Callable[[float, Array], Array | None]
"""From the input's scale and its values in int64 to the output; None where another kernel runs."""
_VERSIONS = {F32: 1, F16: 1, QI8: 2, QU8: 1, QI16: 3}
_FIXED_SCALE = Rule(
    "the output's scale is fixed",
    ("tflite",),
    word="scale",
    fault="scale_accepted",
    types=[QI8],
    binds_only_models=True,
)
# Bit i says that entry i of LiteRT's table is one above the rounded sigmoid.
_RAISED_ENTRIES = 1 << 255 | 0x800011009020440005C0467BAEFA7BD110
_Q3 = 2.0**-12
_ALMOST_ONE = 2**15 - 1


def sigmoid(x: Array) -> Array:
    small = exp(-np.abs(x))
    return np.asarray(np.where(x < 0, small, 1.0) / (1 + small))


def _sigmoid_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return relative(dtype, exact, 2 * (1 + capped(dtype, x)))


def tanh_bound(dtype: DType, exact: Array, x: Array) -> Array:
    return np.maximum(4 * exp_bound(dtype, exact, x), epsilon(dtype) / 2)


def _sigmoid_by_table(scale: float, stored: Array) -> Array:
    position = _in_table(_snapped(scale, _Q3), stored)
    upper = _between_entries(position, 9, _ALMOST_ONE << 10)
    return np.asarray((np.where(position >= 0, upper, 2**25 - 1 - upper) + 2**9) >> 10)


def _tanh_by_table(scale: float, stored: Array) -> Array:
    """2 sigmoid(2x) - 1."""
    position = _in_table(_snapped(scale, _Q3, 2 * _Q3), stored)
    upper = _between_entries(position, 8, (2**16 - 1) << 8) - 2**23
    return np.asarray((np.where(position >= 0, upper, -1 - upper) + 2**7) >> 8)


def _snapped(scale: float, *powers: float) -> float:
    """LiteRT takes a scale for one of these powers of two if their logarithms are near."""
    return next((power for power in powers if abs(math.log2(scale / power)) < 1e-3), scale)


def _in_table(scale: float, stored: Array) -> Array:
    """The input in units of 2^-12 / 3, by a truncated multiplier of 15 bits."""
    factor, shift = scale * 3 / _Q3, 0
    while factor * 2**shift <= _ALMOST_ONE / 2 and shift < 31:
        shift += 1
    return np.asarray((stored * int(factor * 2**shift) + 2**shift // 2) >> shift)


def _between_entries(position: Array, bits: int, past_the_end: int) -> Array:
    table = _table()
    index, offset = np.divmod(np.abs(position), 2**bits)
    entry = np.minimum(index, len(table) - 2)
    line = (table[entry] << bits) + offset * (table[entry + 1] - table[entry])
    return np.where(index > entry, past_the_end, line)


@cache
def _table() -> Array:
    """sigmoid(i / 24), with 16 fraction bits."""
    rounded = np.rint(2**16 / (1 + exp(np.arange(256) / -24))).astype(np.int64)
    return np.asarray(rounded + [_RAISED_ENTRIES >> index & 1 for index in range(256)])


def _sigmoid_by_gemmlowp(scale: float, stored: Array) -> Array | None:
    if _snapped(scale, _Q3) != _Q3:
        return None
    exps = exp_of_negative(-np.abs(stored), 3, bits=15)
    upper = np.minimum(two_over_one_plus(exps, bits=15) << 1, _ALMOST_ONE)
    return np.where(stored == 0, 2**14, np.where(stored > 0, upper, _ALMOST_ONE - upper))


def _tanh_by_gemmlowp(scale: float, stored: Array) -> Array | None:
    factor = _snapped(scale, _Q3, 2 * _Q3) / _Q3
    if factor not in (1, 2):
        return None
    x = np.clip(stored * int(factor), -_ALMOST_ONE - 1, _ALMOST_ONE)
    exps = exp_of_negative(-np.abs(x), 4, bits=15)
    size = np.minimum((two_over_one_plus(exps, bits=15) - 2**13) << 2, _ALMOST_ONE)
    return np.asarray(np.sign(x) * size)


def _on_16_bits(kernel: Kernel) -> Compute:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        scale = float(scale_of(case.operands[0]))
        values = kernel(scale, operands[0].astype(np.int64)) if case.dtype is QI16 else None
        return None if values is None else [Expected(np.asarray(values, QI16.storage))]

    return compute


def _s_shaped(
    name: str,
    in_tflite: str,
    function: Function,
    bound: Bound,
    *,
    low: int,
    slope: Callable[[Array], Array],
    by_table: Kernel,
    by_gemmlowp: Kernel,
    hard_points: tuple[float, ...],
) -> Operator:
    """The results run from `low` to 1. `slope` is a function of the result."""

    def flattened(dtype: DType, exact: Array, x: Array) -> Array:
        """In f16, the argument's rounding counts only as far as the slope passes it on."""
        return bound(dtype, exact, x * np.minimum(slope(exact), 1) if dtype is F16 else x)

    def fixed_output(dtype: DType) -> TensorSpec:
        if dtype is QI16:
            return quantized(dtype, (), 2**-15)
        return quantized(dtype, (), (1 - low) / 256, int(dtype.lowest) - 128 * low)

    def tflite_obstacle(case: Case) -> str | None:
        if case.rule or not case.dtype.is_quantized:
            return None
        if case.outputs[0].quantization != fixed_output(case.dtype).quantization:
            return "TFLite fixes the output's scale and zero point"
        is_held = case.dtype is not QI16 or 2**-31 <= scale_of(case.operands[0]) * 3 / _Q3 < 2**16
        return None if is_held else "TFLite's fixed point cannot hold the input's scale"

    in_litert = {QI16: _on_16_bits(by_table)}
    tables = tabulated(function, lambda x, exact: 4 * F32.spacing(exact), fixed_point=in_litert)
    kernels = replace(tables, output=lambda source, wanted: fixed_output(source.dtype), defects=())
    optimized = "LiteRT's optimized kernel: gemmlowp's 16-bit fixed point"
    return unary(
        name,
        function,
        (
            tf(name.title(), FLOATS),
            tflite(in_tflite, _VERSIONS).unless(tflite_obstacle),
            onnx(name.title(), FLOATS),
            tosa(name.upper(), FLOATS),
        ),
        bounded_by(flattened),
        computation=Computation.APPROXIMATED,
        hard_points=hard_points,
        kernels=kernels,
        refusals={_FIXED_SCALE: partial(misquantized, factor=2)},
        format_answers=(
            FormatAnswer("litert_optimized", "tflite", optimized, _on_16_bits(by_gemmlowp)),
            only_in_tosa(function, bound, [F16]),
        ),
        exemptions=(
            WIDE_BOUND,
            LEVELS_OFF,
            Exemption("the output's scale is a power of two").of("multiplier_of_8_bits"),
            Exemption("it is fixed at 0", [QI8 if low else QU8]).of("output_zero_point_ignored"),
        ),
    )


def _exp_overflows(explanation: str, factor: int, low: int) -> Fault:
    """(e^t + low) / (e^t + 1), with an e^t that overflows as float32 does."""

    def wrong(x: Array) -> Array:
        t = factor * x
        return np.where(exp(t) > F32.highest, np.nan, sigmoid(t) * (1 - low) + low)

    return computing("exp_overflows", explanation, wrong, FLOAT_TYPES)


def _runs_other_scale(device: str) -> Defect:
    reason = "a qi8 output runs with a scale other than the one that TFLite's specification fixes"
    defect = tolerated("fixed_scale_unchecked", device, reason, lambda c: c.rule == _FIXED_SCALE)
    return replace(defect, depends_on_processor=False)


SIGMOID = _s_shaped(
    "sigmoid",
    "LOGISTIC",
    sigmoid,
    _sigmoid_bound,
    low=0,
    slope=lambda exact: 1 - exact,
    by_table=_sigmoid_by_table,
    by_gemmlowp=_sigmoid_by_gemmlowp,
    hard_points=(2**-23, 0.023704898, 4, 8, 9.7, 11.09, 16.64, 18, 87.34, 88.72, 103.97),
).extended(
    faults=(
        computing("hard_sigmoid", "a clamped line stands in", lambda x: np.clip(x / 6 + 0.5, 0, 1)),
        _exp_overflows("e^x / (e^x + 1) becomes ∞ / ∞", factor=1, low=0),
        in_f32(
            "tail_cancels",
            "a negative input's result is formed as 1 less its opposite's",
            lambda x: np.rint(sigmoid(x) * 2**24) / 2**24,
        ),
        faults.clamped_input(sigmoid, 8),
        *faults.coarse_kernels(sigmoid, spacing=0.5, bits=20),
    ),
    exemptions=[NOT_NEGATIVE],
    defects=(
        tolerated(
            "sigmoid_tail_cancels",
            "onnxruntime-unoptimized",
            "Sigmoid has only an absolute error, so results below 0.1 lose their last digits",
            lambda case: case.dtype in (F32, QI16) and not case.expects_refusal,
        ),
        tolerated(
            "sigmoid_tail_is_exp",
            "litert",
            "below -9 an f32 LOGISTIC returns e^x, up to 1.2e-4 of itself too high",
            with_data(WIDE),
        ),
        tolerated(
            "sigmoid_tail_is_coarse",
            XNNPACK,
            "an f32 LOGISTIC loses most of its digits from -76 to -87",
            with_data(WIDE),
        ),
        tolerated(
            "sigmoid_past_2_ulps",
            "tensorflow",
            "an f32 Sigmoid just above one half is, very rarely, more than 2 ulps off",
            with_data(ORDINARY),
        ),
        _runs_other_scale(XNNPACK),
    ),
)
TANH = _s_shaped(
    "tanh",
    "TANH",
    tanh,
    tanh_bound,
    low=-1,
    slope=lambda exact: 1 - exact * exact,
    by_table=_tanh_by_table,
    by_gemmlowp=_tanh_by_gemmlowp,
    hard_points=(2**-12, 0.125, 0.55, 4, 5.55, 7.9, 9.01, 44.36, 88.72),
).extended(
    faults=(
        computing("hard_tanh", "a clamped line stands in", lambda x: np.clip(x, -1, 1)),
        computing(
            "short_rational",
            "x (27 + x²) / (27 + 9x²) stands in",
            lambda x: (y := np.clip(x, -3, 3)) * (27 + y * y) / (27 + 9 * y * y),
        ),
        _exp_overflows("a quotient of exponentials becomes ∞ / ∞", factor=2, low=-1),
        in_f32(
            "linear_too_far",
            "inputs below 1/32 are copied",
            lambda x: np.where(np.abs(x) < 2**-5, x, tanh(x)),
        ),
        faults.clamped_input(tanh, 4),
        *faults.coarse_kernels(tanh, spacing=0.5, bits=18),
    ),
    exemptions=[Exemption("the bound is wider", [F16]).of("read_as_bf16")],
    defects=(_runs_other_scale("litert"), _runs_other_scale(XNNPACK)),
)
