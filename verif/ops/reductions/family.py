"""From a row to an operator."""

from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Arrays
from verif.core.operator import Operator
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.steps import store
from verif.ops.kit.cases import rank_of
from verif.ops.kit.harmless import Harmless, fitted
from verif.ops.kit.nodes.forms import builders, types_of
from verif.ops.kit.types import F16, F32
from verif.ops.reductions import cases
from verif.ops.reductions.axis_faults import axis_faults
from verif.ops.reductions.faults import output_faults, walking_faults
from verif.ops.reductions.lines import from_lines, stated_axes
from verif.ops.reductions.reference import arithmetic_of, f16_answers
from verif.ops.reductions.row import Reduction

_WIDER_THAN_A_STEP = "the bound is wider than the last bit"


def operator_of(row: Reduction) -> Operator:
    right = arithmetic_of(row)
    faults = [
        *row.faults(row),
        *walking_faults(row),
        *axis_faults(row),
        *output_faults(row),
        *loading_faults(right).values(),
    ]
    harmless = list(row.harmless)
    if row.error:
        faults += storing_faults(right).values()
        harmless += [
            Harmless("result_chopped", _WIDER_THAN_A_STEP, (F32,)),
            Harmless("result_chopped", _WIDER_THAN_A_STEP, (F16,), (*row.f16_steps_in, "tosa")),
        ]
    return Operator(
        name=row.name,
        cases=partial(cases.all_cases, row),
        random_cases=partial(cases.random_cases, row),
        operands=partial(_operands, row),
        reference=right.reference,
        builders=builders(row.forms),
        format_answers=(*row.answers, *f16_answers(row)),
        defects=row.defects,
        faults=fitted(faults, types_of(row.forms), harmless),
    )


def _operands(row: Reduction, case: Case, stream: Stream) -> Arrays:
    source, *fed = case.operands
    values = store(source, from_lines(case, row.patterns[case.data](case, stream)))
    axes = stated_axes(case.attributes, rank_of(case))
    return [values, *(np.array(axes, spec.dtype.storage).reshape(spec.shape) for spec in fed)]
