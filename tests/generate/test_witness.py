from dataclasses import replace

import numpy as np
import pytest

from tests.ops.support import cases_of
from tests.support import CASE, REFUSAL_CASE, generate_here, read_json, snapshot
from verif.core.errors import NoKernel, Refusal
from verif.core.operator import Defect
from verif.devices import Runtime
from verif.generate import witness
from verif.generate.build import build_case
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


@pytest.mark.parametrize(
    "spoil", [lambda y: y * 1.00001, lambda y: np.roll(y, 1), lambda y: y.ravel()[1:]]
)
def test_a_defect_excuses_only_the_elements_that_it_marks(monkeypatch, spoil):
    # TensorFlow's reciprocal has a listed defect of a few ulps.
    built = build_case(cases_of("rcp")["rcp_3x37_f32"], 42, ["tf"])
    right = built.answers[0].outputs[0].values
    monkeypatch.setattr(Runtime, "run", lambda *_: [right * np.float32(1 + 2**-22)])
    assert witness.witness(built, "tf").detail.startswith("reciprocal_past_1_ulp")
    monkeypatch.setattr(Runtime, "run", lambda *_: [spoil(right)])
    with pytest.raises(witness.Disagreement):
        witness.witness(built, "tf")


def test_skipping_is_recorded_outside_the_case_folder(tmp_path, small_suite):
    assert recorded(generate_here(tmp_path, f"{CASE}$", witnessed=False))["status"] == "skipped"
    assert snapshot(tmp_path / "resize" / CASE) == snapshot(small_suite / "resize" / CASE)
