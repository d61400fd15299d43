"""elu: alpha (e^x - 1) for a negative input."""

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import Attributes, Float32
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.ops.kit.arithmetic.elementary import exp, expm1
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.nodes.forms import tf, tflite, tosa
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, QI8
from verif.ops.unary import faults
from verif.ops.unary.accuracy import (
    ALL_FLOATS,
    alpha_error,
    bounded_by,
    exp_bound,
    require_normal_attributes,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import apply, onnx_floats, stated, unary
from verif.ops.unary.faults import F32_ONLY, WIDE_BOUND, computing


class Elu(Attributes):
    alpha: Float32 = 1.0
    """The results fall toward -alpha. TensorFlow and TFLite have only 1."""


def _elu(x: Array, alpha: float) -> Array:
    return np.where(x < 0, alpha * expm1(x), x)


def _elu_bound(dtype: DType, exact: Array, x: Array, alpha: float) -> Array:
    """By EXP and SUB, or by a direct e^x - 1 as accurate as EXP must be at its best."""
    composed = exp_bound(dtype, exp(x), x) + dtype.spacing(expm1(x)) / 2
    difference = np.maximum(composed, exp_bound(dtype, expm1(x), np.zeros(())))
    rounding = (alpha != 1) * dtype.spacing(exact) / 2
    in_product = np.abs(exact) * alpha_error(dtype, alpha) + rounding
    return np.where(x < 0, abs(alpha) * difference + in_product, 0.0)


def _tosa_elu(write: Writer[Elu], x: Value) -> Value:
    below, alpha = apply(write, "Sub", write("EXP", x), 1), write.attributes.alpha
    return tosa_by_sign(write, x, below if alpha == 1 else apply(write, "Mul", below, alpha), x)


def _has_alpha(case: Case[Elu]) -> str | None:
    return "the format's operator has no alpha" if case.attributes.alpha != 1 else None


def _early_floor(name: str, end: int) -> Fault:
    explanation = f"inputs below {end} give the limit"
    return computing(name, explanation, lambda x, alpha: np.where(x < end, -alpha, _elu(x, alpha)))


ELU = unary(
    "elu",
    _elu,
    (
        tf("Elu", ALL_FLOATS).unless(_has_alpha),
        tflite("ELU", {F32: 1, QI8: 1}).unless(_has_alpha),
        *onnx_floats("Elu", alpha=stated("alpha")),
        tosa(_tosa_elu, ALL_FLOATS),
    ),
    bounded_by(_elu_bound),
    computation=Computation.APPROXIMATED,
    span=(-6, 3),
    hard_points=(2**-24, 2**-11, 0.3466, 8.3, 17.33, 88.72),
    attributes=Elu,
    check=require_normal_attributes,
    variants=Variants(Elu(), thorough=[Elu(alpha=1.625)]),
    response=elementwise(0),
    faults=(
        computing(
            "alpha_ignored", "alpha is always 1", lambda x, alpha: _elu(x, 1), applies=_has_alpha
        ),
        computing(
            "alpha_on_both_sides",
            "alpha also scales positive inputs",
            lambda x, alpha: alpha * _elu(x, 1),
            applies=_has_alpha,
        ),
        computing("hard_elu", "a clamped line stands in", lambda x, alpha: np.maximum(x, -alpha)),
        _early_floor("floor_too_early", -4),
        _early_floor("floor_at_12", -12).within(F32_ONLY),
        *faults.coarse_kernels(_elu, spacing=0.5, bits=20),
    ),
    exemptions=(
        WIDE_BOUND,
        Exemption("the format has no alpha", formats=("tf", "tflite")).of(
            "alpha_ignored alpha_on_both_sides"
        ),
    ),
)
