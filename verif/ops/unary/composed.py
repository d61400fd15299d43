"""Smooth rectifiers, which TOSA composes from other nodes. Each bound sums those nodes' rules."""

import math

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.elementary import erfc, exp, expm1, tanh
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F16, F32, FLOATS, QI8, QI16, QU8
from verif.ops.unary.accuracy import epsilon, erf_rule, exp_rule, ruled, tanh_rule
from verif.ops.unary.faults import F32_ONLY, WIDE_BOUND, interpolated, short_result, wrapped_input
from verif.ops.unary.nodes import apply
from verif.ops.unary.rectifiers import nan_from_zero_times_infinity
from verif.ops.unary.row import Illegal, Mistake, Unary, computing
from verif.ops.unary.saturating import sigmoid
from verif.ops.unary.tables import tabulated

_ROOT_HALF, _ROOT_2_OVER_PI, _CUBIC = math.sqrt(0.5), math.sqrt(2 / math.pi), 0.044715


def _elu(x: Array, alpha: float = 1.0) -> Array:
    return np.where(x < 0, alpha * expm1(x), x)


def _elu_rule(dtype: DType, exact: Array, x: Array, alpha: float = 1.0) -> Array:
    """By EXP and SUB, or by a direct e^x - 1 as accurate as EXP must be at its best."""
    composed = exp_rule(dtype, exp(x), x) + dtype.spacing(expm1(x)) / 2
    difference = np.maximum(composed, exp_rule(dtype, expm1(x), np.zeros(())))
    return np.where(x < 0, alpha * difference + (alpha != 1) * dtype.spacing(exact) / 2, 0.0)


def _elu_in_tosa(write: Writer, x: Value) -> Value:
    below = apply(write, "Sub", write("EXP", x), 1)
    if alpha := write.case.attributes.get("alpha"):
        below = apply(write, "Mul", below, alpha)
    return tosa_by_sign(write, x, below, x)


def _has_alpha(case: Case) -> str | None:
    return "the format's operator has no alpha" if "alpha" in case.attributes else None


def _is_tanh(case: Case) -> bool:
    return case.attributes.get("approximate") == "tanh"


def _tanh_argument(x: Array, cubic: float = _CUBIC) -> Array:
    return np.asarray(_ROOT_2_OVER_PI * (x + cubic * x * x * x))


def _gate(x: Array, approximate: str) -> Array:
    """The share of the input that passes, without cancellation."""
    return sigmoid(2 * _tanh_argument(x)) if approximate == "tanh" else erfc(-x * _ROOT_HALF) / 2


def _gelu(x: Array, approximate: str = "none") -> Array:
    return np.where(x == -np.inf, -0.0, x * _gate(x, approximate))


def _gelu_rule(dtype: DType, exact: Array, x: Array, approximate: str = "none") -> Array:
    """Of x/2 (1 + f(t)). The argument t has two roundings for erf, and seven for tanh."""
    inner = 2 * exact / x - 1
    if approximate == "tanh":
        t, slope, roundings, rule = _tanh_argument(x), 1 - inner * inner, 7, tanh_rule
    else:
        t, slope, roundings, rule = (
            x * _ROOT_HALF,
            exp(-x * x / 2) * 2 / math.sqrt(math.pi),
            2,
            erf_rule,
        )
    moved = slope * np.abs(t) * roundings * epsilon(dtype) / 2
    in_sum = rule(dtype, inner, t) + moved + dtype.spacing(1 + inner) / 2
    return np.asarray(np.abs(x) / 2 * in_sum + dtype.spacing(exact))


_GELU = Arithmetic(computing(_gelu), ruled(_gelu_rule), nan_from_zero_times_infinity)


def _gate_left_open(case: Case, operands: Arrays) -> list[Expected] | None:
    (x,) = operands
    if not np.isneginf(x).any():
        return None
    (expected,) = _GELU.reference(case, operands)
    return [expected.also(np.isneginf(x), x, x)]


def _gelu_nodes(write: Writer, x: Value) -> Value:
    if _is_tanh(write.case):
        cube = apply(write, "Mul", apply(write, "Mul", x, x), x)
        argument = apply(write, "Add", apply(write, "Mul", cube, _CUBIC), x)
        op, factor = "Tanh", _ROOT_2_OVER_PI
    else:
        argument, op, factor = x, "Erf", _ROOT_HALF
    inner = write(
        op.upper() if write.format == "tosa" else op, apply(write, "Mul", argument, factor)
    )
    return apply(write, "Mul", apply(write, "Mul", x, 0.5), apply(write, "Add", inner, 1))


ROWS = (
    Unary(
        "elu",
        _elu,
        (
            tf("Elu", FLOATS).unless(_has_alpha),
            tflite("ELU", {F32: 1, QI8: 1}).unless(_has_alpha),
            onnx("Elu", FLOATS, alpha=lambda case: case.attributes.get("alpha")),
            tosa(_elu_in_tosa, FLOATS),
        ),
        ruled(_elu_rule),
        computation=Computation.APPROXIMATED,
        span=(-6, 3),
        spots=(2**-24, 2**-11, 0.3466, 8.3, 17.33, 88.72),
        variants=({}, {"alpha": 1.625}),
        mistakes=(
            Mistake(
                "alpha_ignored", "alpha is always 1", lambda x, alpha: _elu(x), applies=_has_alpha
            ),
            Mistake(
                "alpha_on_both_sides",
                "alpha also scales positive inputs",
                lambda x, alpha: alpha * _elu(x),
                applies=_has_alpha,
            ),
            Mistake(
                "hard_elu", "a clamped line stands in", lambda x, alpha=1: np.maximum(x, -alpha)
            ),
            Mistake(
                "floor_too_early",
                "inputs below -4 give the limit",
                lambda x, alpha=1: np.where(x < -4, -alpha, _elu(x, alpha)),
            ),
            Mistake(
                "floor_at_12",
                "inputs below -12 give the limit",
                lambda x, alpha=1: np.where(x < -12, -alpha, _elu(x, alpha)),
                F32_ONLY,
            ),
            wrapped_input(_elu, 128),
            interpolated(_elu, 0.5),
            short_result(_elu, 20),
        ),
        harmless=(
            WIDE_BOUND,
            Harmless(
                "alpha_ignored alpha_on_both_sides",
                "the format has no alpha",
                formats=("tf", "tflite"),
            ),
        ),
    ),
    Unary(
        "gelu",
        _gelu,
        (
            tf(_gelu_nodes, FLOATS),
            tflite(
                "GELU",
                {F32: 1, F16: 3, QI8: 2, QU8: 2, QI16: 1},
                options="GeluOptions",
                approximate=_is_tanh,
            ),
            onnx("Gelu", FLOATS, 20, approximate=lambda case: case.attributes.get("approximate")),
            tosa(_gelu_nodes, FLOATS),
        ),
        ruled(_gelu_rule),
        computation=Computation.APPROXIMATED,
        span=(-5, 5),
        spots=(2**-12, 0.7518, 2.7, 3.5236156, 4.1637197, 5.5, 10, 13.2, 40.3, 2**43, 2**127),
        variants=({}, {"approximate": "tanh"}, {"approximate": "none"}),
        fixed_point=tabulated(_gelu, lambda x, exact: 2 * epsilon(F32) * np.abs(x)),
        refine=nan_from_zero_times_infinity,
        tolerated=(
            ToleratedAnswer(
                "minus_infinity_kept",
                OUTSIDE_TOSA,
                "minus infinity is kept, where the formula is infinity times zero",
                _gate_left_open,
            ),
        ),
        mistakes=(
            Mistake(
                "always_tanh",
                "the tanh form is run for the exact one",
                lambda x, **_: _gelu(x, "tanh"),
                applies=lambda case: not _is_tanh(case),
            ),
            Mistake(
                "never_tanh",
                "the exact form is run for the tanh one",
                lambda x, **_: _gelu(x),
                applies=_is_tanh,
            ),
            Mistake(
                "by_sigmoid", "x sigmoid(1.702 x) stands in", lambda x, **_: x * sigmoid(1.702 * x)
            ),
            Mistake(
                "cubic_dropped",
                "the tanh form lacks its cubic term",
                lambda x, **_: x / 2 * (1 + tanh(_tanh_argument(x, 0))),
                applies=_is_tanh,
            ),
            Mistake(
                "cubic_of_3_digits",
                "the cubic term's factor is 0.0447",
                lambda x, **_: x / 2 * (1 + tanh(_tanh_argument(x, 0.0447))),
                F32_ONLY,
                _is_tanh,
            ),
            Mistake(
                "relu_too_early",
                "inputs past 2 on either side are rectified",
                lambda x, **form: np.where(np.abs(x) > 2, np.maximum(x, 0), _gelu(x, **form)),
            ),
            wrapped_input(_gelu, 128),
            interpolated(_gelu, 0.5),
            short_result(_gelu, 19),
        ),
        harmless=(
            WIDE_BOUND,
            Harmless("always_tanh never_tanh", "the forms differ by less than the bound", (F16,)),
        ),
        illegal=(
            Illegal(
                "sigmoid", "approximate is none or tanh", F32, "onnx", {"approximate": "sigmoid"}
            ),
        ),
    ),
)
