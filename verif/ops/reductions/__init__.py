"""Operators that work along axes (see docs/operators/reductions.md)."""

from verif.ops.reductions import sums
from verif.ops.reductions.family import operator_of

OPERATORS = [operator_of(row) for row in sums.ROWS]
