"""docs/add-an-operator.md stays true."""

import re
from pathlib import Path

from verif import ops
from verif.core.formats import FORMATS
from verif.diagnose.coverage import measure
from verif.diagnose.subject import Planned
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops.unary import analytic
from verif.ops.unary.family import operator_of

PAGE = Path(__file__).parents[3] / "docs/add-an-operator.md"


def test_the_row_on_the_page_is_a_whole_operator(monkeypatch):
    (source,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)
    assert len(source.splitlines()) <= 10
    operator = operator_of(eval(source, vars(analytic)))
    assert operator.name not in ops.operator_names()
    monkeypatch.setitem(ops._operators("unary"), operator.name, operator)

    cases = list(operator.cases())
    testimonies = set()
    for case in cases:
        built = build_case(case, 42, FORMATS)
        testimonies |= {(name, witness(built, name).status) for name in built.models}
    assert testimonies == {("tf", "agrees"), ("tflite", "agrees"), ("onnx", "agrees")}

    coverage = measure([Planned(case, 42, FORMATS) for case in cases], (None, *FORMATS))
    assert coverage.survivors == []
    caught = {cell.fault for cell in coverage.caught}
    assert {"result_of_21_bits", "tail_past_16_dropped", "nan_read_as_zero"} <= caught
