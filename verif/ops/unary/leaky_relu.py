"""leaky_relu: alpha x for a negative input."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.fixed_point import Factor, factor_of, round_once
from verif.ops.kit.arithmetic.quantization import centred, saturated
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.arithmetic.rounding import to_top_bits
from verif.ops.kit.arithmetic.subnormal_sign import subnormal_kept
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign, tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, QI8, QI16, QU8
from verif.ops.unary.accuracy import (
    ALL_FLOATS,
    alpha_of,
    bounded_by,
    held_in,
    nan_from_zero_times_infinity,
    require_normal_attributes,
    single,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import apply, stated, tosa_negate, unary
from verif.ops.unary.faults import computing
from verif.ops.unary.kernels import Times, ratio, require_slope, sloped


class LeakyRelu(Attributes):
    alpha: Float32 = 0.01
    """The slope below zero. It may be zero, negative or above 1."""


def _require_scales(call: Call[LeakyRelu]) -> None:
    require_slope(call)
    require_slope(call, abs(alpha_of(call)) or 1)


def _leaky(x: Array, alpha: float) -> Array:
    return np.where(x < 0, float(np.float32(alpha)) * x if alpha else 0.0, x)


def _leaky_bound(dtype: DType, exact: Array, x: Array, alpha: float) -> Array:
    # A difference is exact, so a tie of the rounded alpha's product stays inside.
    shift = np.abs(x * (held_in(dtype, single(alpha)) - single(alpha)))
    distance = shift + dtype.spacing(np.abs(exact) + shift) / 2
    return np.where(alpha * np.minimum(x, 0) != 0, distance, 0.0)


def _lines(case: Case[LeakyRelu], steps: Array, times: Times) -> Array:
    alpha = alpha_of(case)
    below = int(np.sign(alpha)) * times(steps, abs(alpha))
    return saturated(case.outputs[0], np.where(steps < 0, below, times(steps, 1)))


def _in_xnnpack(case: Case[LeakyRelu], operands: Arrays) -> list[Expected] | None:
    if case.dtype not in (QI8, QU8):
        return None
    above = np.float32(ratio(case, 1, np.float32))
    below = above * np.float32(alpha_of(case))
    if not all(2**-8 <= abs(factor) <= 2**7 for factor in (above, below)):
        return None  # LiteRT's own kernel runs.
    steps = centred(case.operands[0], operands[0])
    multipliers = np.rint(np.where(steps < 0, below, above) * 2**8).astype(np.int64)
    rounded = round_once(steps, Factor(multipliers, np.array(8)))
    return [Expected(saturated(case.outputs[0], rounded))]


def _read_tflite(node: Reading) -> Call:
    """Without options the slope is 0, where ONNX's default is 0.01."""
    return node.call(LeakyRelu, 0, alpha=node.attribute("alpha", 0.0))


def _tosa_leaky(write: Writer[LeakyRelu], x: Value) -> Value:
    return tosa_by_sign(write, x, apply(write, "Mul", x, alpha_of(write.case)), x)


def _quantized_in_tosa(write: Writer[LeakyRelu], output: TensorSpec, x: Value) -> Value:
    alpha = alpha_of(write.case)
    above, below = (tosa_steps(write, x, factor_of(ratio(write.case, n))) for n in (1, abs(alpha)))
    below = tosa_negate(write, below) if alpha < 0 else below
    chosen = tosa_by_sign(write, tosa_steps(write, x), below, above)
    return rescale(write.graph, chosen, factor_of(1.0), output)


def _slope(name: str, explanation: str, misread: Callable[[float], float]) -> Fault:
    return computing(
        name,
        explanation,
        lambda x, alpha: _leaky(x, misread(alpha)),
        applies=lambda case: np.float32(misread(alpha_of(case))) != alpha_of(case),
    )


_VERSIONS = {F32: 1, QI8: 1, QU8: 1, QI16: 2}
_XNNPACK = FormatAnswer(
    "xnnpack", "tflite", "XNNPACK's fixed point, whose factors have 8 fraction bits", _in_xnnpack
)
_LEAKY_RELU = unary(
    "leaky_relu",
    _leaky,
    (
        tf("LeakyRelu", ALL_FLOATS, alpha=alpha_of),
        tflite("LEAKY_RELU", _VERSIONS, options="LeakyReluOptions", alpha=alpha_of),
        onnx("LeakyRelu", ALL_FLOATS, opset=16, alpha=stated("alpha")),
        tosa(_tosa_leaky, ALL_FLOATS),
    ),
    bounded_by(_leaky_bound),
    readers=[Reader("tflite", "LEAKY_RELU", _read_tflite)],
    attributes=LeakyRelu,
    check=require_normal_attributes,
    variants=Variants(
        LeakyRelu(alpha=0.3),
        thorough=[LeakyRelu(alpha=0.125)],
        brief=[LeakyRelu(alpha=1.7), LeakyRelu(alpha=-0.6), LeakyRelu(alpha=0.0), LeakyRelu()],
    ),
    kernels=replace(sloped(_lines, _quantized_in_tosa, _XNNPACK), require_scales=_require_scales),
    refine=nan_from_zero_times_infinity,
    response=elementwise(0),
    faults=(
        _slope("alpha_ignored", "alpha is always 0.01", lambda _: LeakyRelu.alpha),
        _slope("run_as_relu", "negative inputs give zero", lambda _: 0.0),
        _slope("alpha_unsigned", "alpha's sign is dropped", abs),
        _slope("alpha_at_most_1", "alpha is held as a fraction", lambda alpha: min(alpha, 1)),
        _slope("zero_alpha_is_default", "0 is taken for no alpha", lambda a: a or LeakyRelu.alpha),
        _slope(
            "alpha_of_4_bits",
            "alpha keeps 4 bits",
            lambda alpha: float(to_top_bits(np.trunc, 4, np.array(alpha))),
        ),
        computing(
            "default_alpha_of_0.2",
            "an omitted alpha is TensorFlow's default, not ONNX's",
            lambda x, alpha: _leaky(x, 0.2),
            applies=lambda case: not case.attributes.stated,
        ),
        computing(
            "larger_of_both_lines",
            "the result is max(x, alpha x), which is wrong for an alpha above 1",
            lambda x, alpha: np.maximum(x, alpha * x),
            applies=lambda case: alpha_of(case) > 1,
        ),
    ),
)
LEAKY_RELU = _LEAKY_RELU.extended(tolerated_answers=[subnormal_kept(_LEAKY_RELU.reference)])
