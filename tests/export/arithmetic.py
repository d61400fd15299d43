"""An operator outside the catalogue, with the kinds of bounds that arithmetic has."""

import numpy as np

from verif.core.answer import Expected, within
from verif.core.attributes import Attributes
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.tensor import tensor
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.nodes.forms import onnx, tosa
from verif.ops.kit.operator import Operator

F32, F16 = DType.F32, DType.F16
ADD = "sums_64_f32_rounded_once"
EXP = "sums_64_f32_exp"
NARROW = "sums_64_f32_narrowed"
COMPARE = "sums_scalar_f32_greater"
ROW, WEIGHTS, SCALAR = tensor(F32, (64,)), tensor(F32, (64,), constant=True), tensor(F32, ())


class Sums(Attributes):
    node: str


CASES = [
    Case(F32, (ROW, WEIGHTS), Sums(node="Add"), (ROW,), id=ADD, op="sums"),
    Case(F32, (ROW,), Sums(node="Exp"), (ROW,), id=EXP, op="sums"),
    Case(F32, (ROW,), Sums(node="Cast"), (tensor(F16, (64,)),), id=NARROW, op="sums"),
    Case(
        F32,
        (SCALAR, SCALAR),
        Sums(node="Greater"),
        (tensor(DType.BOOL, ()),),
        id=COMPARE,
        op="sums",
    ),
]


def reference(case, operands):
    values, dtype = [F32.to_real(each) for each in operands], case.outputs[0].dtype
    function = {ADD: np.add, EXP: np.exp, NARROW: np.positive, COMPARE: np.greater}[case.id]
    return [Expected(dtype.from_real(function(*values)))]


def loose_exp(case, operands):
    exact = np.exp(F32.to_real(operands[0]))
    return [within(exact, exact * 2.0**-20, F32)] if case.id == EXP else None


def in_tosa(write, *operands):
    return write(write.attributes.node.upper(), *operands)


def in_onnx(write, *operands):
    return write(write.attributes.node, *operands, to=F16 if write.case.id == NARROW else None)


FORMS = [tosa(in_tosa, [F32]), onnx(in_onnx, [F32])]
OPERATOR = Operator(
    name="sums",
    operands=[],
    attributes=Sums,
    infer=lambda call: call.outputs,
    reference=reference,
    format_answers=[
        FormatAnswer(f"{form.format}_exp", form.format, "a wider bound", loose_exp)
        for form in FORMS
    ],
    forms=FORMS,
    calls=lambda operator: [],
)
