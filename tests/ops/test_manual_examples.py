"""The operators that docs/add-an-operator.md shows are sound, whether or not someone adds them."""

import re
import sys
from types import ModuleType

import pytest

from tests.support import ROOT
from tools.vary_calls import problem_with, varied_entries
from verif import ops
from verif.core.formats import FORMATS
from verif.diagnose.coverage import false_exemptions, measure
from verif.diagnose.subject import Planned
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops.plugins import operators_in

MANUAL = (ROOT / "docs/add-an-operator.md").read_text()
EXAMPLES = re.findall(r"`verif/ops/(\w+)/(\w+)\.py`:\n\n```python\n(.*?)```", MANUAL, re.DOTALL)
VIEWS = (None, *FORMATS)


def test_both_examples_are_found():
    assert len(EXAMPLES) == 2 and MANUAL.count("```python") == 3  # The third is a reader.


@pytest.mark.parametrize(("family", "name", "source"), EXAMPLES, ids=[e[1] for e in EXAMPLES])
def test_an_example_is_witnessed_and_no_fault_survives_it(family, name, source, monkeypatch):
    module = ModuleType(f"example_{name}")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    exec(source, vars(module))
    (operator,) = operators_in(module)
    assert operator.name == name
    monkeypatch.setitem(ops._operators(family), name, operator)

    cases, statuses = operator.cases(), set()
    for case in cases:
        built = build_case(case, 42, FORMATS)
        statuses |= {witness(built, each).status for each in built.models}
    assert "agrees" in statuses and "disagrees" not in statuses
    subjects = [Planned(case, 42, FORMATS) for case in cases]
    assert not measure(subjects, VIEWS).survivors and not false_exemptions(subjects, VIEWS)
    varied = {problem_with(1, entry)[0] for entry in varied_entries(name, 40, seed=1)}
    assert varied == {"rejected", "witnessed"}
