"""The defaults that cases record for device files."""

import pytest

from tests.ops.support import cases_of
from verif.ops import operator_named, operator_names


@pytest.mark.parametrize("op", operator_names())
def test_stating_a_default_changes_no_result(op):
    operator, cases = operator_named(op), cases_of(op).values()
    names = {name for case in cases for name in case.attributes.stated}
    tried = set()
    for case in cases:
        defaults = case.attributes.defaults(case)
        assert defaults.keys() <= names
        omitted = frozenset(defaults.keys() - case.attributes.stated.keys())
        kind = (omitted, *map(case.attributes.stated.get, ("opset", "mode")))
        if omitted and kind not in tried and 30 < case.elements < 2000 and not case.rule:
            tried.add(kind)
            operands = operator.operand_values(case, 1)
            stated = case.with_attributes(**defaults | case.attributes.stated)
            results = [operator.reference(each, operands) for each in (case, stated)]
            for left, right in zip(*results, strict=True):
                assert left.values.tobytes() == right.values.tobytes(), case.id
