"""Operators that work along axes (see docs/operators/reductions.md)."""

from verif.ops.reductions import argmax, extrema, logic, product, softmax, sums
from verif.ops.reductions.family import operator_of

ROWS = (*logic.ROWS, *extrema.ROWS, *sums.ROWS, product.ROW, argmax.ROW, *softmax.ROWS)
OPERATORS = [operator_of(row) for row in ROWS]
_OF_EVERY_AXIS = {
    "axes": lambda case: tuple(range(len(case.operands[0].shape))),
    "fed": False,
    "omit_defaults": False,
}
DEFAULTS = {
    **{f"reduce_{name}": _OF_EVERY_AXIS for name in ("all", "any", "mean", "product", "sum")},
    **{f"reduce_{name}": _OF_EVERY_AXIS | {"nan_mode": "propagate"} for name in ("max", "min")},
    "argmax": {
        "fed": False,
        "omit_defaults": False,
        "nan_mode": "propagate",
        "select_last": False,
        "index_type": "i32",
    },
    "log_softmax": {"omit_defaults": False},
    "softmax": {"omit_defaults": False, "beta": 1.0, "output": lambda case: str(case.dtype)},
}
