"""Elementwise operators of one input (see docs/operators/unary.md)."""

from verif.ops.unary import analytic, composed, exact, periodic, rectifiers, saturating
from verif.ops.unary.family import operator_of

_GROUPS = (exact, rectifiers, analytic, periodic, saturating, composed)
OPERATORS = [operator_of(row) for group in _GROUPS for row in group.ROWS]
