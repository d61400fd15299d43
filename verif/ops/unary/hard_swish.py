"""hard_swish: x times the line x/6 + 1/2, clamped to [0, 1]."""

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.activation import clipped
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.fixed_point import Factor, factor_of, shift_rounding_away, shortened
from verif.ops.kit.arithmetic.gemmlowp import times
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.arithmetic.response import turning
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I16, QI8, QU8
from verif.ops.unary.accuracy import bounded_by, nan_from_zero_times_infinity, or_real
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import WIDE_BOUND, computing, short_result
from verif.ops.unary.kernels import tabulated_in_tosa
from verif.ops.unary.s_curves import sigmoid

_SPARE_BITS = 7
"""A centred 8-bit input is shifted up by so many, to fill 16."""
_LONGEST_SHIFT = 14


def _hard_swish(x: Array) -> Array:
    return np.where(x <= -3, -0.0, x * clipped((x + 3) / 6, (0, 1)))


def _sloped_to(dtype: DType) -> float:
    """The size of input up to which a rounded gate may still be on its slope."""
    return 3 * (1 + 2 * epsilon(dtype))


def _bound(dtype: DType, exact: Array, x: Array) -> Array:
    """Four roundings of x (x + 3) / 6, or two of x/6 that then cancels against 1/2."""
    is_sloped = np.abs(x) <= _sloped_to(dtype)
    return np.asarray(relative(dtype, exact, 2) + is_sloped * epsilon(dtype) * x * x / 6)


def _factors(case: Case) -> tuple[Factor, Factor]:
    """From the widened input to the output's steps, and to a scale on which 3 is 2^15."""
    fine = np.float32(scale_of(case.operands[0])) / np.float32(2**_SPARE_BITS)
    with np.errstate(over="ignore"):
        to_output = np.minimum(fine / np.float32(scale_of(case.outputs[0])), 1)
    return shortened(factor_of(to_output)), shortened(factor_of(fine / np.float32(3 / 2**15)))


def _tflite_obstacle(case: Case) -> str | None:
    if not case.dtype.is_quantized:
        return None
    to_output, to_gate = (15 - int(factor.shift) for factor in _factors(case))
    if to_output > 0:
        return "TFLite needs an input scale below 128 times the output's"
    if min(to_output, to_gate) < -_LONGEST_SHIFT or to_gate > 30:
        return "a shift for these scales is too long for TFLite's 16-bit kernel"
    return None


def _in_litert(case: Case, operands: Arrays) -> list[Expected] | None:
    if not case.dtype.is_quantized or _tflite_obstacle(case):
        return None

    def shifted_left(values: Array, shift: int) -> Array:
        return np.asarray(np.clip(values << shift, I16.lowest, I16.highest))

    to_output, to_gate = _factors(case)
    x, left = centred(case.operands[0], operands[0]) << _SPARE_BITS, 15 - int(to_gate.shift)
    if left > 0:
        line = shifted_left(times(shifted_left(x, left - 1), to_gate.multiplier, 15), 1)
    else:
        line = shift_rounding_away(times(x, to_gate.multiplier, 15), -left)
    product = ((line + 2**15) >> 1) * times(x, to_output.multiplier, 15)
    truncated = np.sign(product) * (np.abs(product) >> 15)
    steps = shift_rounding_away(truncated, to_output.shift - 15)
    return [Expected(saturated(case.outputs[0], steps))]


def _product_overflows(case: Case, operands: Arrays) -> list[Expected] | None:
    if not case.dtype.is_float:
        return None
    x = case.dtype.to_real(operands[0])
    overflows = np.isfinite(x) & (6 * x > F32.highest)
    if not overflows.any():
        return None
    (expected,) = HARD_SWISH.reference(case, operands)
    return [or_real(case, expected, overflows, np.inf)]


_OVERFLOWS = "x times relu6(x + 3) overflows float32 before it is divided by 6, as in TFLite"
_LITERT = FormatAnswer(
    "litert", "tflite", "LiteRT's 16-bit fixed point", _in_litert, emulates_witness=True
)
HARD_SWISH: Operator = unary(
    "hard_swish",
    _hard_swish,
    (
        tflite("HARD_SWISH", {F32: 1, QI8: 1, QU8: 1}).unless(_tflite_obstacle),
        *onnx_floats("HardSwish", opset=14),
    ),
    bounded_by(_bound),
    computation=Computation.APPROXIMATED,
    span=(-5, 5),
    hard_points=(1.5, 3, 6),
    kernels=tabulated_in_tosa(_hard_swish, _LITERT),
    refine=nan_from_zero_times_infinity,
    is_lean=True,
    tolerated_answers=[
        ToleratedAnswer("product_overflows", ("tflite", "onnx"), _OVERFLOWS, _product_overflows)
    ],
    response=turning(lambda case, ends: (-_sloped_to(case.dtype), -3, -1.5)),
    faults=(
        computing(
            "slope_of_0.2",
            "the gate has HardSigmoid's default slope",
            lambda x: x * clipped(0.2 * x + 0.5, (0, 1)),
        ),
        computing("gate_unbounded", "the gate passes 1", lambda x: x * np.maximum(x + 3, 0) / 6),
        computing("run_as_swish", "the gate is a sigmoid", lambda x: x * sigmoid(x)),
        computing("never_negative", "a relu follows", lambda x: np.maximum(_hard_swish(x), 0)),
        short_result(_hard_swish, 20),
    ),
    exemptions=[WIDE_BOUND],
)
