from dataclasses import replace

import pytest

from tests.support import CASE, REFUSAL_CASE, generate_here, read_json, snapshot
from verif.core.errors import NoKernel, Refusal
from verif.core.operator import Defect
from verif.devices import Runtime
from verif.generate import witness
from verif.ops import operator_named

REAL_RUN = Runtime.run


def off_by_one(*arguments):
    return [values + 1 for values in REAL_RUN(*arguments)]


def raising(error):
    def run(*_):
        raise error

    return run


def recorded(out):
    (entry,) = read_json(out / "resize/manifest.json")["cases"]
    return entry["witnesses"]["tflite"]


@pytest.mark.parametrize(
    ("case", "run", "text"),
    [
        (CASE, off_by_one, "256 of 256 elements are out"),
        (CASE, raising(Refusal("bad model")), "refused a valid model: bad model"),
        (REFUSAL_CASE, lambda *_: [], "ran a model that breaks a rule"),
    ],
)
def test_disagreement_stops_generation(suite, small_suite, monkeypatch, case, run, text):
    monkeypatch.setattr(Runtime, "run", run)
    with pytest.raises(witness.Disagreement, match=f"{case}: litert disagrees: .*{text}"):
        generate_here(suite, f"{case}$")
    assert snapshot(suite) == snapshot(small_suite)


@pytest.mark.parametrize("case", [CASE, REFUSAL_CASE])
def test_a_missing_kernel_confirms_nothing(tmp_path, monkeypatch, case):
    monkeypatch.setattr(Runtime, "run", raising(NoKernel("no such type")))
    assert recorded(generate_here(tmp_path, f"{case}$"))["status"] == "no_kernel"


def test_only_a_defect_that_fits_excuses_a_witness(tmp_path, monkeypatch):
    def generate_with(defect):
        operator = replace(operator_named("resize"), defects=[defect])
        monkeypatch.setattr(witness, "operator_named", lambda _: operator)
        return generate_here(tmp_path, f"{CASE}$")

    monkeypatch.setattr(Runtime, "run", off_by_one)
    defect = Defect("adds_one", "litert", "1", "it adds one", lambda case: True)
    for change in ({"device": "tosa"}, {"applies": lambda case: False}, {"kind": "no_kernel"}):
        with pytest.raises(witness.Disagreement):
            generate_with(replace(defect, **change))
    expected = {"device": "litert", "status": "defect", "detail": "adds_one: it adds one"}
    assert recorded(generate_with(defect)) == expected


def test_skipping_is_recorded_outside_the_case_folder(tmp_path, small_suite):
    assert recorded(generate_here(tmp_path, f"{CASE}$", witnessed=False))["status"] == "skipped"
    assert snapshot(tmp_path / "resize" / CASE) == snapshot(small_suite / "resize" / CASE)
