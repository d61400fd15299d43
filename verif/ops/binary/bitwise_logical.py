"""bitwise_and, bitwise_or, bitwise_xor, logical_and, logical_or and logical_xor."""

import numpy as np

from verif.core.fault import Fault
from verif.ops.binary.calls import Pairs
from verif.ops.binary.family import binary, tosa_form
from verif.ops.binary.faults import COMMUTES, MODULO_256, computing, formula_fault
from verif.ops.binary.values import of_values
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BOOL, INTEGERS, width


def _run_as(other: np.ufunc) -> Fault:
    name = other.__name__.partition("_")[2]
    return computing(f"run_as_{name}", f"the operator is run as {name}", other)


def _bitwise(function: np.ufunc, *forms: Form) -> Operator:
    name = function.__name__
    title = name.title().replace("_", "")
    others = [f for f in (np.bitwise_and, np.bitwise_or, np.bitwise_xor) if f is not function]
    return binary(
        name,
        of_values(function),
        (
            tf(title, INTEGERS),
            onnx(title, INTEGERS, opset=18),
            tosa_form(name.upper(), INTEGERS),
            *forms,
        ),
        faults=(
            *map(_run_as, others),
            formula_fault(
                "top_bit_lost",
                "the result's highest bit is always zero",
                lambda case, *pair: function(*pair) & (2 ** (width(case.dtype) - 1) - 1),
            ),
        ),
        exemptions=(COMMUTES, MODULO_256),
    )


def _logical(function: np.ufunc, other: np.ufunc) -> Operator:
    name = function.__name__
    return binary(
        name,
        of_values(function),
        (
            tf(name.title().replace("_", ""), (BOOL,), T=None),
            tflite(name.upper(), {BOOL: 1}),
            onnx(name.removeprefix("logical_").title(), (BOOL,)),
            tosa_form(name.upper(), (BOOL,)),
        ),
        pairs=Pairs(classic=[BOOL]),
        faults=(_run_as(other), _run_as(np.logical_xor)),
        exemptions=(COMMUTES,),
    )


BITWISE_AND = _bitwise(np.bitwise_and)
BITWISE_OR = _bitwise(np.bitwise_or)
BITWISE_XOR = _bitwise(np.bitwise_xor, tflite("BITWISE_XOR", dict.fromkeys(INTEGERS, 1)))
LOGICAL_AND = _logical(np.logical_and, np.logical_or)
LOGICAL_OR = _logical(np.logical_or, np.logical_and)
LOGICAL_XOR = binary(
    "logical_xor",
    of_values(np.logical_xor),
    (onnx("Xor", (BOOL,)), tosa_form("LOGICAL_XOR", (BOOL,))),
    pairs=Pairs(classic=[]),
    faults=(
        _run_as(np.logical_and),
        _run_as(np.logical_or),
        computing("run_as_equal", "the result is true where the operands agree", np.equal),
    ),
    exemptions=(COMMUTES,),
)
