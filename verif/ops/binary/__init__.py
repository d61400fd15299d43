"""Elementwise operators with broadcasting (see docs/operators/binary.md)."""

from verif.ops.binary import sums
from verif.ops.binary.family import operator_of

OPERATORS = [operator_of(row) for row in sums.ROWS]
