"""gelu: the input times the normal distribution's function of it."""

import math
from dataclasses import replace
from typing import Literal

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import epsilon
from verif.ops.kit.arithmetic.elementary import erfc, exp, tanh
from verif.ops.kit.arithmetic.response import turning
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, QI8, QI16, QU8
from verif.ops.unary import faults
from verif.ops.unary.accuracy import ALL_FLOATS, Function, bounded_by, nan_from_zero_times_infinity
from verif.ops.unary.calls import Variants
from verif.ops.unary.defects import ORDINARY, XNNPACK, tolerated, with_data
from verif.ops.unary.erf import PAST_5_ULPS, erf_bound
from verif.ops.unary.family import apply, stated, unary
from verif.ops.unary.faults import F32_ONLY, WIDE_BOUND, computing
from verif.ops.unary.kernels import tabulated
from verif.ops.unary.s_curves import sigmoid
from verif.ops.unary.tanh import tanh_bound

_ROOT_HALF, _ROOT_2_OVER_PI, _CUBIC = math.sqrt(0.5), math.sqrt(2 / math.pi), 0.044715
_LEAST_AT = {"none": -0.75179152, "tanh": -0.75246142}
_VERSIONS = {F32: 1, F16: 3, QI8: 2, QU8: 2, QI16: 1}
_KEPT = "minus infinity is kept, where the formula is infinity times zero"
_KNOWN_FORM = Rule(
    "approximate is none or tanh", ("onnx",), word="sigmoid", fault="sigmoid_accepted", types=[F32]
)


class Gelu(Attributes):
    approximate: Literal["none", "tanh"] = "none"
    """With `tanh`, the tanh of a cubic stands in for the error function."""


def _is_tanh(case: Case[Gelu]) -> bool:
    return case.attributes.approximate == "tanh"


def _tanh_argument(x: Array, cubic: float = _CUBIC) -> Array:
    return np.asarray(_ROOT_2_OVER_PI * (x + cubic * x * x * x))


def _gelu(x: Array, approximate: str) -> Array:
    """The gate is computed without cancellation."""
    gate = sigmoid(2 * _tanh_argument(x)) if approximate == "tanh" else erfc(-x * _ROOT_HALF) / 2
    return np.where(x == -np.inf, -0.0, x * gate)


def _gelu_bound(dtype: DType, exact: Array, x: Array, approximate: str) -> Array:
    """Of x/2 (1 + f(t)). The argument t has seven roundings for tanh, and two for erf."""
    inner = 2 * exact / x - 1
    if approximate == "tanh":
        t, roundings, bound = _tanh_argument(x), 7, tanh_bound
        slope = 1 - inner * inner
    else:
        t, roundings, bound = x * _ROOT_HALF, 2, erf_bound
        slope = exp(-x * x / 2) * 2 / math.sqrt(math.pi)
    moved = slope * np.abs(t) * roundings * epsilon(dtype) / 2
    in_sum = bound(dtype, inner, t) + moved + dtype.spacing(1 + inner) / 2
    return np.asarray(np.abs(x) / 2 * in_sum + dtype.spacing(exact))


def _gate_left_open(case: Case[Gelu], operands: Arrays) -> list[Expected] | None:
    (x,) = operands
    is_lowest = np.isneginf(case.dtype.to_real(x))
    if not is_lowest.any():
        return None
    (expected,) = GELU.reference(case, operands)
    return [expected.also(is_lowest, x, x)]


def _nodes(write: Writer[Gelu], x: Value) -> Value:
    if _is_tanh(write.case):
        cube = apply(write, "Mul", apply(write, "Mul", x, x), x)
        argument = apply(write, "Add", apply(write, "Mul", cube, _CUBIC), x)
        op, factor = "Tanh", _ROOT_2_OVER_PI
    else:
        argument, op, factor = x, "Erf", _ROOT_HALF
    scaled = apply(write, "Mul", argument, factor)
    inner = write(op.upper() if write.format == "tosa" else op, scaled)
    return apply(write, "Mul", apply(write, "Mul", x, 0.5), apply(write, "Add", inner, 1))


def _of_tanh(name: str, explanation: str, wrong: Function) -> Fault:
    return computing(name, explanation, lambda x, approximate: wrong(x), applies=_is_tanh)


def _with_cubic(name: str, explanation: str, cubic: float) -> Fault:
    return _of_tanh(name, explanation, lambda x: x / 2 * (1 + tanh(_tanh_argument(x, cubic))))


def _read_tflite(node: Reading) -> Call:
    return node.call(Gelu, 0, approximate="tanh" if node.flag("approximate") else None)


def _is_f32_erf(case: Case[Gelu]) -> bool:
    return with_data(ORDINARY)(case) and not _is_tanh(case)


GELU: Operator = unary(
    "gelu",
    _gelu,
    (
        tf(_nodes, ALL_FLOATS),
        tflite("GELU", _VERSIONS, options="GeluOptions", approximate=_is_tanh),
        onnx("Gelu", ALL_FLOATS, opset=20, approximate=stated("approximate")),
        tosa(_nodes, ALL_FLOATS),
    ),
    bounded_by(_gelu_bound),
    computation=Computation.APPROXIMATED,
    span=(-5, 5),
    hard_points=(2**-12, 0.7518, 2.7, 3.5236156, 4.1637197, 5.5, 10, 13.2, 40.3, 2**43, 2**127),
    readers=[Reader("tflite", "GELU", _read_tflite)],
    attributes=Gelu,
    check=lambda call: _KNOWN_FORM.require(call.attributes.approximate in ("none", "tanh")),
    variants=Variants(Gelu(), [Gelu(approximate="tanh")], brief=[Gelu(approximate="none")]),
    kernels=tabulated(_gelu, lambda x, exact: 2 * epsilon(F32) * np.abs(x)),
    refine=nan_from_zero_times_infinity,
    refusals={_KNOWN_FORM: lambda call: call.with_attributes(approximate="sigmoid")},
    response=turning(lambda case, ends: [_LEAST_AT[case.attributes.approximate]]),
    tolerated_answers=[
        ToleratedAnswer("minus_infinity_kept", OUTSIDE_TOSA, _KEPT, _gate_left_open)
    ],
    faults=(
        computing(
            "always_tanh",
            "the tanh form is run for the exact one",
            lambda x, **_: _gelu(x, "tanh"),
            applies=lambda case: not _is_tanh(case),
        ),
        _of_tanh(
            "never_tanh", "the exact form is run for the tanh one", lambda x: _gelu(x, "none")
        ),
        computing(
            "by_sigmoid", "x sigmoid(1.702 x) stands in", lambda x, **_: x * sigmoid(1.702 * x)
        ),
        _with_cubic("cubic_dropped", "the tanh form lacks its cubic term", 0),
        _with_cubic("cubic_of_3_digits", "the cubic term's factor is 0.0447", 0.0447).within(
            F32_ONLY
        ),
        computing(
            "relu_too_early",
            "inputs past 2 on either side are rectified",
            lambda x, **form: np.where(np.abs(x) > 2, np.maximum(x, 0), _gelu(x, **form)),
        ),
        *faults.coarse_kernels(_gelu, spacing=0.5, bits=19),
    ),
    exemptions=(
        WIDE_BOUND,
        Exemption("the forms differ by less than the bound", [F16, BF16]).of(
            "always_tanh never_tanh"
        ),
    ),
    defects=(
        replace(PAST_5_ULPS, applies=_is_f32_erf),
        tolerated(
            "gelu_tail_is_inexact",
            XNNPACK,
            "an f32 GELU from -5 to -3.5 is, rarely, outside an erf's 5 ulps",
            _is_f32_erf,
        ),
        tolerated(
            "gelu_keeps_minus_infinity",
            XNNPACK,
            "the tanh form of an f16 GELU gives minus infinity for minus infinity",
            lambda case: with_data("every infinities", F16)(case) and _is_tanh(case),
        ),
    ),
)
