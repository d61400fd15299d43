"""Image resizing (see docs/operators/resize.md)."""

from verif.core.operator import Operator
from verif.ops.resize import accuracy, builders, defects, flag_cases, format_answers

OPERATORS = [
    Operator(
        name="resize",
        cases=flag_cases.all_cases,
        random_cases=flag_cases.random_cases,
        operands=flag_cases.operands,
        reference=accuracy.primary_answer,
        builders=builders.BUILDERS,
        format_answers=format_answers.ANSWERS,
        defects=defects.DEFECTS,
    )
]
