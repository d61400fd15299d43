"""The defaults that cases record for device files."""

from dataclasses import replace

import pytest

from tests.ops.support import cases_of
from verif.ops import defaults_of, operator_named, operator_names


@pytest.mark.parametrize("op", operator_names())
def test_stating_a_default_changes_no_result(op):
    operator, cases = operator_named(op), cases_of(op).values()
    names = {name for case in cases for name in case.attributes}
    tried = set()
    for case in cases:
        defaults = defaults_of(case)
        assert defaults.keys() <= names
        omitted = frozenset(defaults.keys() - case.attributes.keys())
        kind = (omitted, case.attributes.get("opset"), case.attributes.get("mode"))
        if omitted and kind not in tried and 30 < case.elements < 2000 and not case.rule:
            tried.add(kind)
            operands = operator.operand_values(case, 1)
            stated = replace(case, attributes=defaults | dict(case.attributes))
            results = [operator.reference(each, operands) for each in (case, stated)]
            for left, right in zip(*results, strict=True):
                assert left.values.tobytes() == right.values.tobytes(), case.id
