"""Image resizing (see docs/operators/resize.md)."""

from verif.core.operator import Operator
from verif.ops.resize import accuracy, builders, cases, defects, format_answers

OPERATORS = [
    Operator(
        name="resize",
        cases=cases.all_cases,
        random_cases=cases.random_cases,
        operands=cases.operands,
        reference=accuracy.primary_answer,
        builders=builders.BUILDERS,
        format_answers=format_answers.ANSWERS,
        defects=defects.DEFECTS,
    )
]
