"""Whatever an operator accepts of operands within limits must be within the limits it carries."""

from itertools import count, islice

import numpy as np
import pytest

from tests.ops.graphs.responding import NARROW, WIDE, trial
from verif.core.data import Stream
from verif.ops import operator_named, operator_names
from verif.ops.kit.arithmetic.response import RISING

RESPONDING = [name for name in operator_names() if operator_named(name).response]
UNEVEN = "cos cosh grid_sample hard_sigmoid hard_swish local_response_norm resize3d sigmoid swish"
"""Their own error peaks between an operand's limits, which only many trials meet."""
LARGEST = 3000


def trials(op):
    operator, random = operator_named(op), np.random.default_rng(0)
    for draw in count():
        for case in operator.random_cases(Stream(draw, f"response of {op}")):
            if case.elements <= LARGEST and operator.response.applies(case) and not case.rule:
                for share in (NARROW, WIDE):
                    yield case.id, trial(case.invocation(), share, random)


@pytest.mark.parametrize("op", RESPONDING)
def test_nothing_escapes_the_carried_limits(op):
    found = list(islice(trials(op), 100 if op in UNEVEN.split() else 14))
    assert [case_id for case_id, each in found if each.escapes] == []
    assert any(each.points for _, each in found)


def test_a_wrong_response_lets_results_escape(monkeypatch):
    monkeypatch.setitem(vars(operator_named("cos")), "response", RISING)
    assert any(each.escapes for _, each in islice(trials("cos"), 14))
