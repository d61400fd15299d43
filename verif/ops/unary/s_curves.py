"""What sigmoid and tanh share, with LiteRT's 16-bit kernels for them, bit for bit."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.rule import Rule
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.elementary import exp
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.int16_curves import ALMOST_ONE
from verif.ops.kit.arithmetic.quantization import quantized, scale_of
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, QI8, QI16, QU8
from verif.ops.unary.accuracy import ALL_FLOATS, Bound, Function, bounded_by, only_in_tosa
from verif.ops.unary.calls import misquantized
from verif.ops.unary.defects import tolerated
from verif.ops.unary.family import unary
from verif.ops.unary.faults import LEVELS_OFF, WIDE_BOUND, computing
from verif.ops.unary.kernels import Compute, tabulated

Kernel = Callable[[float, Array], Array | None]
"""From the input's scale and its values in int64 to the output; None where another kernel runs."""
_VERSIONS = {F32: 1, F16: 1, BF16: 1, QI8: 2, QU8: 1, QI16: 3}
_FIXED_SCALE = Rule(
    "the output's scale is fixed",
    ("tflite",),
    word="scale",
    fault="scale_accepted",
    types=[QI8],
    binds_only_models=True,
)
Q3 = 2.0**-12


def sigmoid(x: Array) -> Array:
    small = exp(-np.abs(x))
    return np.asarray(np.where(x < 0, small, 1.0) / (1 + small))


def snapped(scale: float, *powers: float) -> float:
    """LiteRT takes a scale for one of these powers of two if their logarithms are near."""
    return next((power for power in powers if abs(math.log2(scale / power)) < 1e-3), scale)


def in_table(scale: float, stored: Array) -> Array:
    """The input in units of 2^-12 / 3, by a truncated multiplier of 15 bits."""
    factor, shift = scale * 3 / Q3, 0
    while factor * 2**shift <= ALMOST_ONE / 2 and shift < 31:
        shift += 1
    return np.asarray((stored * int(factor * 2**shift) + 2**shift // 2) >> shift)


def _on_16_bits(kernel: Kernel) -> Compute:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        scale = float(scale_of(case.operands[0]))
        values = kernel(scale, operands[0].astype(np.int64)) if case.dtype is QI16 else None
        return None if values is None else [Expected(np.asarray(values, QI16.storage))]

    return compute


def s_shaped(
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
        """In 16 bits, the argument's rounding counts only as far as the slope passes it on."""
        return bound(dtype, exact, x * np.minimum(slope(exact), 1) if dtype is not F32 else x)

    def fixed_output(dtype: DType) -> TensorSpec:
        if dtype is QI16:
            return quantized(dtype, (), 2**-15)
        return quantized(dtype, (), (1 - low) / 256, int(dtype.lowest) - 128 * low)

    def tflite_obstacle(case: Case) -> str | None:
        if case.rule or not case.dtype.is_quantized:
            return None
        if case.outputs[0].quantization != fixed_output(case.dtype).quantization:
            return "TFLite fixes the output's scale and zero point"
        is_held = case.dtype is not QI16 or 2**-31 <= scale_of(case.operands[0]) * 3 / Q3 < 2**16
        return None if is_held else "TFLite's fixed point cannot hold the input's scale"

    in_litert = {QI16: _on_16_bits(by_table)}
    tables = tabulated(function, lambda x, exact: 4 * F32.spacing(exact), fixed_point=in_litert)
    kernels = replace(tables, output=lambda source, wanted: fixed_output(source.dtype), defects=())
    optimized = "LiteRT's optimized kernel: gemmlowp's 16-bit fixed point"
    return unary(
        name,
        function,
        (
            tf(name.title(), ALL_FLOATS),
            tflite(in_tflite, _VERSIONS).unless(tflite_obstacle),
            onnx(name.title(), ALL_FLOATS),
            tosa(name.upper(), ALL_FLOATS),
        ),
        bounded_by(flattened),
        computation=Computation.APPROXIMATED,
        hard_points=hard_points,
        kernels=kernels,
        refusals={_FIXED_SCALE: partial(misquantized, factor=2)},
        format_answers=(
            FormatAnswer("litert_optimized", "tflite", optimized, _on_16_bits(by_gemmlowp)),
            only_in_tosa(function, bound, [F16, BF16]),
        ),
        response=RISING,
        exemptions=(
            WIDE_BOUND,
            LEVELS_OFF,
            Exemption("the output's scale is a power of two").of("multiplier_of_8_bits"),
            Exemption("it is fixed at 0", [QI8 if low else QU8]).of("output_zero_point_ignored"),
        ),
    )


def exp_overflows(explanation: str, factor: int, low: int) -> Fault:
    """(e^t + low) / (e^t + 1), with an e^t that overflows as float32 does."""

    def wrong(x: Array) -> Array:
        t = factor * x
        return np.where(exp(t) > F32.highest, np.nan, sigmoid(t) * (1 - low) + low)

    return computing("exp_overflows", explanation, wrong, FLOAT_TYPES)


def runs_other_scale(device: str) -> Defect:
    reason = "a qi8 output runs with a scale other than the one that TFLite's specification fixes"
    defect = tolerated("fixed_scale_unchecked", device, reason, lambda c: c.rule == _FIXED_SCALE)
    return replace(defect, depends_on_processor=False)
