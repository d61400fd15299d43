"""Sampling an image at given points (see docs/operators/grid_sample.md)."""

from verif.ops.kit.operator import Operator
from verif.ops.grid_sample import accuracy, builders, cases, defects, faults, grids

OPERATORS = [
    Operator(
        name="grid_sample",
        cases=cases.all_cases,
        random_cases=cases.random_cases,
        operands=grids.operands,
        reference=accuracy.primary_answer,
        builders=builders.BUILDERS,
        computation=accuracy.computation,
        format_answers=accuracy.FURTHER_ANSWERS,
        tolerated_answers=accuracy.TOLERATED_ANSWERS,
        defects=defects.DEFECTS,
        faults=faults.FAULTS,
    )
]
DEFAULTS = {
    "grid_sample": {
        "mode": lambda case: "bilinear" if case.attributes["opset"] < 20 else "linear",
        "padding_mode": "zeros",
        "align_corners": 0,
    }
}
