"""From a row to an operator."""

from dataclasses import replace

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.operator import Operator
from verif.ops.kit.arithmetic.bounds import with_rounded_inputs
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales, onnx_ties
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.assembly import assembled
from verif.ops.kit.nodes.forms import types_of
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.types import F32
from verif.ops.unary.cases import all_cases, illegal_models, random_cases
from verif.ops.unary.defects import BY_OPERATOR
from verif.ops.unary.faults import all_faults
from verif.ops.unary.row import Unary, computing
from verif.ops.unary.tables import tabulated
from verif.ops.unary.tolerated import tolerated_answers
from verif.ops.unary.values import operands


def operator_of(row: Unary) -> Operator:
    row = _with_quantized_forms(row)
    compute = computing(row.function)

    def refine(case: Case, expected: Expected, x: Array) -> Expected:
        return row.refine(case, expected, x) if row.refine else expected

    right = Arithmetic(compute, with_rounded_inputs(compute, row.accuracy), refine)

    def is_exact_in_float32(case: Case, stored: Arrays) -> Array:
        """Where the function is at most one rounding of an input that is dequantized exactly."""
        (x,), (exact,) = right.loaded(case, stored), right.real_results(case, stored)
        is_one_rounding = np.less_equal(row.accuracy(case, exact, x), F32.spacing(exact) / 2)
        return np.asarray(is_one_rounding & has_power_of_two_scales(*case.operands))

    ties = onnx_ties(right.reference, right.real_results, is_exact_in_float32)
    row = replace(row, tolerated=(*row.tolerated, *tolerated_answers(row, right)))
    faults, defects = all_faults(row, right, illegal_models(row)), BY_OPERATOR.get(row.name, ())
    return assembled(
        row, all_cases, random_cases, operands, right.reference, faults, defects, [ties]
    )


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
