"""An operator outside the catalogue, with the kinds of bounds that arithmetic has."""

import numpy as np

from verif.core.answer import Expected, within
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.operator import Builder
from verif.ops.kit.operator import Operator
from verif.ops.kit.answers import FormatAnswer
from verif.core.tensor import tensor

F32, F16 = DType.F32, DType.F16
ADD = "sums_64_f32_rounded_once"
EXP = "sums_64_f32_exp"
NARROW = "sums_64_f32_narrowed"
COMPARE = "sums_scalar_f32_greater"
ROW, WEIGHTS, SCALAR = tensor(F32, (64,)), tensor(F32, (64,), constant=True), tensor(F32, ())
CASES = [
    Case(ADD, "sums", F32, (ROW, WEIGHTS), (ROW,), {"node": "Add"}),
    Case(EXP, "sums", F32, (ROW,), (ROW,), {"node": "Exp"}),
    Case(NARROW, "sums", F32, (ROW,), (tensor(F16, (64,)),), {"node": "Cast"}),
    Case(COMPARE, "sums", F32, (SCALAR, SCALAR), (tensor(DType.BOOL, ()),), {"node": "Greater"}),
]


def reference(case, operands):
    values, dtype = [F32.to_real(each) for each in operands], case.outputs[0].dtype
    function = {ADD: np.add, EXP: np.exp, NARROW: np.positive, COMPARE: np.greater}[case.id]
    return [Expected(dtype.from_real(function(*values)))]


def loose_exp(case, operands):
    exact = np.exp(F32.to_real(operands[0]))
    return [within(exact, exact * 2.0**-20, F32)] if case.id == EXP else None


def build_tosa(graph, case):
    return [graph.node(case.attributes["node"].upper(), graph.operands, case.outputs[0])]


def build_onnx(graph, case):
    settings = {"to": F16} if case.id == NARROW else {}
    return [graph.node(case.attributes["node"], graph.operands, case.outputs[0], **settings)]


BUILDERS = {"tosa": Builder(build_tosa), "onnx": Builder(build_onnx)}
FURTHER = [FormatAnswer(f"{name}_exp", name, "a wider bound", loose_exp) for name in BUILDERS]
OPERATOR = Operator(
    "sums", lambda: CASES, lambda stream: [], reference, BUILDERS, format_answers=FURTHER
)
