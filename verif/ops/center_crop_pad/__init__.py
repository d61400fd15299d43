"""Cropping or padding about the centre (see docs/operators/center_crop_pad.md)."""

from verif.ops.kit.operator import Operator
from verif.ops.center_crop_pad import builders, cases, defects, faults, reference, window
from verif.ops.kit.movement.flushing import tosa_flushing

OPERATORS = [
    Operator(
        name="center_crop_pad",
        cases=cases.all_cases,
        random_cases=cases.random_cases,
        operands=window.operands,
        reference=reference.primary_answer,
        builders=builders.BUILDERS,
        format_answers=[tosa_flushing(reference.centred)],
        defects=defects.DEFECTS,
        faults=faults.FAULTS,
    )
]
DEFAULTS = {"center_crop_pad": {"axes": lambda case: tuple(range(len(case.operands[0].shape)))}}
