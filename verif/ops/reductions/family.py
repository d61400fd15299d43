"""From a row to an operator."""

from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays
from verif.ops.kit.operator import Operator
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.onnx_ties import onnx_ties
from verif.ops.kit.arithmetic.steps import store
from verif.ops.kit.assembly import assembled
from verif.ops.kit.calls import rank_of
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.faults import WIDER_THAN_A_STEP
from verif.ops.kit.types import F16, F32
from verif.ops.reductions.axis_faults import axis_faults
from verif.ops.reductions.cases import all_cases, random_cases
from verif.ops.reductions.faults import output_faults, walking_faults
from verif.ops.reductions.lines import from_lines, stated_axes
from verif.ops.reductions.reference import arithmetic_of, f16_answers
from verif.ops.reductions.row import Reduction


def operator_of(row: Reduction) -> Operator:
    right = arithmetic_of(row)
    faults = [
        *row.faults(row),
        *walking_faults(row),
        *axis_faults(row),
        *output_faults(row),
        *loading_faults(right).values(),
    ]
    harmless, answers = list(row.harmless), list(row.answers)
    if row.error:
        answers += f16_answers(row)
        answers.append(onnx_ties(right.reference, right.real_results, row.is_exact_in_float32))
        faults += storing_faults(right).values()
        harmless += [
            Harmless("result_chopped", WIDER_THAN_A_STEP, (F32,)),
            Harmless("result_chopped", WIDER_THAN_A_STEP, (F16,), (*row.f16_steps_in, "tosa")),
        ]
    row = replace(row, harmless=harmless, answers=answers)
    return assembled(row, all_cases, random_cases, _operands, right.reference, faults, row.defects)


def _operands(row: Reduction, case: Case, stream: Stream) -> Arrays:
    source, *fed = case.operands
    values = store(source, from_lines(case, row.patterns[case.data](case, stream)))
    axes = stated_axes(case.attributes, rank_of(case))
    return [values, *(np.array(axes, spec.dtype.storage).reshape(spec.shape) for spec in fed)]
