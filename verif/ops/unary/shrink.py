"""shrink: zero from -lambd to lambd, and elsewhere x moved toward zero by a bias."""

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.core.rule import require
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.arithmetic.steps import accept, either
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.types import FLOATS, I32, INTEGERS, U8
from verif.ops.unary.accuracy import (
    held_in,
    or_real,
    require_normal_attributes,
    single,
    with_truncated_attributes,
)
from verif.ops.unary.calls import Variants
from verif.ops.unary.family import stated, unary
from verif.ops.unary.faults import computing, misreading


class Shrink(Attributes):
    lambd: Float32 = 0.5
    """Inputs of at most this size give zero."""
    bias: Float32 = 0.0
    """Is added to inputs below -lambd, and taken from those above lambd."""


def _shrink(x: Array, lambd: float, bias: float) -> Array:
    lambd, bias = single(lambd), single(bias)
    return np.where(x < -lambd, x + bias, np.where(x > lambd, x - bias, 0.0))


def _require_attributes(call: Call[Shrink]) -> None:
    """For integers, ONNX says neither how a fraction rounds nor what an overflow gives."""
    require_normal_attributes(call)
    if not call.dtype.is_float:
        lambd, bias = call.attributes.lambd, call.attributes.bias
        require(
            0 <= lambd <= call.dtype.highest, "for integers, lambd must fit and not be negative"
        )
        require(
            bias % 1 == 0 and 0 <= bias <= lambd, "for integers, bias is whole, from 0 to lambd"
        )


def _either_reading(case: Case[Shrink], expected: Expected, x: Array) -> Expected:
    """ONNX's function body rounds the attributes to the type, and its text does not."""
    dtype = case.dtype
    if not dtype.is_float:
        return expected
    given = [single(case.attributes.lambd), single(case.attributes.bias)]
    held = [held_in(dtype, each) for each in given]
    if held != given:
        expected = either(expected, accept(case.outputs[0], _shrink(x, *held), 0.0))
    return or_real(case, expected, np.isnan(x), np.nan)


def _one_rounding(case: Case[Shrink], exact: Array, x: Array) -> Array:
    return np.asarray(case.dtype.spacing(exact) / 2 * (exact != 0))


_SHRINK = unary(
    "shrink",
    _shrink,
    [onnx("Shrink", (*FLOATS, *INTEGERS), lambd=stated("lambd"), bias=stated("bias"))],
    _one_rounding,
    hard_points=(0.5, 1.3, 3),
    attributes=Shrink,
    check=_require_attributes,
    variants=Variants(
        Shrink(lambd=3.0, bias=2.0),
        thorough=[Shrink(lambd=127.0, bias=100.0)],
        brief=[
            Shrink(),
            Shrink(lambd=0.0, bias=-1000.0),
            Shrink(lambd=-1.3, bias=0.7),
        ],
    ),
    refine=_either_reading,
    is_lean=True,
    response=RISING.only_if(lambda case: max(case.attributes.bias, 0) <= case.attributes.lambd),
    faults=(
        misreading("lambd_ignored", "lambd is always 0.5", _shrink, lambd=0.5),
        misreading("bias_ignored", "the bias is always 0", _shrink, bias=0),
        computing(
            "bias_is_lambd",
            "lambd is taken off, as in a soft threshold",
            lambda x, lambd, bias: _shrink(x, lambd, lambd),
        ),
        computing(
            "bias_always_subtracted",
            "the bias is taken from negative inputs too",
            lambda x, lambd, bias: np.where(np.abs(x) > lambd, x - bias, 0.0),
            Exemption("no input is negative", [U8]),
        ),
        computing(
            "threshold_included",
            "an input of lambd's size does not give zero",
            lambda x, lambd, bias: np.where(
                np.abs(x) == lambd, x - np.sign(x) * bias, _shrink(x, lambd, bias)
            ),
        ),
    ),
    exemptions=[Exemption("a NaN may give zero").of("nan_read_as_zero")],
    defects=[
        Defect(
            "shrink_of_i32_is_rounded",
            "onnxruntime-unoptimized",
            "1.32",
            "an i32 Shrink goes through float32, so inputs past 2^24 lose their low bits",
            lambda case: case.dtype is I32,
            elements=lambda x, got, right: abs(x) > 2**24,
        )
    ],
)
SHRINK = with_truncated_attributes(_SHRINK)
