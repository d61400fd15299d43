"""From a row to an operator."""

from functools import partial

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.operator import Operator
from verif.ops import common_faults as common
from verif.ops.arithmetic.bounds import with_rounded_inputs
from verif.ops.arithmetic.faults import loading_faults, storing_faults
from verif.ops.arithmetic.steps import Arithmetic
from verif.ops.binary import cases
from verif.ops.binary.row import Binary
from verif.ops.nodes.forms import builders


def operator_of(row: Binary) -> Operator:
    def compute(case: Case, left: Array, right: Array) -> Array:
        return row.function(left, right)

    right = Arithmetic(compute, with_rounded_inputs(compute, row.accuracy))
    return Operator(
        name=row.name,
        cases=partial(cases.all_cases, row),
        random_cases=partial(cases.random_cases, row),
        operands=partial(cases.operands, row),
        reference=right.reference,
        builders=builders(row.forms),
        format_answers=row.answers,
        defects=row.defects,
        faults=[
            *loading_faults(right).values(),
            *storing_faults(right).values(),
            common.tail_dropped(right.run, 16),
            common.first_batch_repeated(right.run),
            common.row_counter_of_8_bits(right.run),
            common.element_counter_of_16_bits(right.run),
            common.RANK_5_REFUSED,
            common.EMPTY_TENSOR_REFUSED,
            *row.faults,
        ],
    )
