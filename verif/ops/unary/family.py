"""From a row to an operator."""

from dataclasses import replace

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.operator import Operator
from verif.ops.kit.arithmetic.bounds import with_rounded_inputs
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.assembly import assembled
from verif.ops.kit.nodes.forms import types_of
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.unary.cases import all_cases, illegal_models, random_cases
from verif.ops.unary.defects import BY_OPERATOR
from verif.ops.unary.faults import all_faults
from verif.ops.unary.row import Unary, computing
from verif.ops.unary.tables import tabulated
from verif.ops.unary.values import operands


def operator_of(row: Unary) -> Operator:
    row = _with_quantized_forms(row)
    compute = computing(row.function)

    def refine(case: Case, expected: Expected, x: Array) -> Expected:
        return row.refine(case, expected, x) if row.refine else expected

    right = Arithmetic(compute, with_rounded_inputs(compute, row.accuracy), refine)
    faults, defects = all_faults(row, right, illegal_models(row)), BY_OPERATOR.get(row.name, ())
    return assembled(row, all_cases, random_cases, operands, right.reference, faults, defects)


def _with_quantized_forms(row: Unary) -> Unary:
    types = [dtype for dtype in types_of(row.forms) if dtype.is_quantized]
    if not types:
        return row
    fixed_point = row.fixed_point or tabulated(row.function)
    in_onnx = [quantized_onnx(form, types) for form in row.forms if form.format == "onnx"]
    return replace(
        row,
        forms=(*row.forms, *in_onnx[:1], replace(fixed_point.tosa, types=types)),
        fixed_point=fixed_point,
        answers=(*fixed_point.answers, *row.answers),
    )
