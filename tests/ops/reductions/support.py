"""Cases of any shape, for the tests of this family."""

from verif.ops import operator_named
from verif.ops.reductions.calls import call_along


def case_of(op, dtype, shape, axes, **further):
    operator = operator_named(op)
    return operator.case_of(call_along(operator, dtype, shape, axes, **further))
