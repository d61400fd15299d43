"""Elementwise operators of one input (see docs/operators/unary.md)."""

from verif.ops.unary import analytic, composed, exact, periodic, rectifiers, saturating
from verif.ops.unary.family import operator_of
from verif.ops.unary.slopes import DEFAULT_ALPHA

_GROUPS = (exact, rectifiers, analytic, periodic, saturating, composed)
OPERATORS = [operator_of(row) for group in _GROUPS for row in group.ROWS]
DEFAULTS = {
    "elu": {"alpha": 1.0},
    "gelu": {"approximate": "none"},
    "leaky_relu": {"alpha": DEFAULT_ALPHA},
}
