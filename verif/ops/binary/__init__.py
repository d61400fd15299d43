"""Elementwise operators of two or more operands (see docs/operators/binary.md)."""

from verif.ops.binary import (
    addn,
    bits,
    comparisons,
    extrema,
    products,
    quotients,
    select,
    squared_difference,
    sums,
    transcendental,
)
from verif.ops.binary.family import operator_of

_TABLES = (
    sums,
    squared_difference,
    products,
    quotients,
    extrema,
    transcendental,
    comparisons,
    bits,
    addn,
)
ROWS = tuple(row for table in _TABLES for row in table.ROWS)
OPERATORS = [*map(operator_of, ROWS), select.OPERATOR]
DEFAULTS = {
    "add": {"activation": "none", "pot_scale_int16": False},
    "sub": {"activation": "none", "pot_scale_int16": False},
    "mul": {"activation": "none"},
    "max": {"nan_mode": "propagate"},
    "min": {"nan_mode": "propagate"},
    "right_shift": {"round": False},
}
