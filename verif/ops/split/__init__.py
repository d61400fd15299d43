"""Cutting a tensor into parts along one axis (see docs/operators/split.md)."""

from verif.core.operator import Operator
from verif.ops.kit.movement.flushing import tosa_flushing
from verif.ops.split import builders, cases, cut, defects, faults, reference

OPERATORS = [
    Operator(
        name="split",
        cases=cases.all_cases,
        random_cases=cases.random_cases,
        operands=cut.operands,
        reference=reference.primary_answer,
        builders=builders.BUILDERS,
        format_answers=[tosa_flushing(reference.parts)],
        defects=defects.DEFECTS,
        faults=faults.FAULTS,
    )
]
DEFAULTS = {"split": {"axis": 0}}
