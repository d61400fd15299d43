"""What a runtime's outcome is recorded as."""

from dataclasses import replace

import numpy as np
import pytest

from tests.ops.support import cases_of
from tests.support import CASE, INTEGER_CASE, REFUSAL_CASE, generate_here, read_json, snapshot
from verif.core.defect import Defect
from verif.core.errors import NoKernel, Refusal
from verif.devices import Runtime
from verif.generate import witness
from verif.generate.build import build_case
from verif.ops import operator_named

DEFECT = Defect("adds_one", "litert", "1", "it adds one", lambda case: True)


@pytest.fixture
def testify(monkeypatch):
    """LiteRT's testimony if it did that with the right result, and had those defects."""

    def testimony(case_id, behave, *defects):
        built = build_case(cases_of("resize")[case_id], 42, ["tflite"])
        passing = [answer for answer in built.answers if not answer.is_tolerated]
        right = passing[-1].values[0] if passing else None
        operator = replace(operator_named("resize"), defects=defects)
        monkeypatch.setattr(witness, "operator_named", lambda _: operator)
        monkeypatch.setattr(Runtime, "run", lambda *_: [behave(right)])
        return witness.witness(built, "tflite")

    return testimony


def raising(error):
    def behave(_):
        raise error

    return behave


@pytest.mark.parametrize(
    ("case", "behave", "status", "text"),
    [
        (CASE, lambda y: y, "agrees", "exact"),
        (CASE, lambda y: y + np.float32(8e-6), "tolerated", "NNAPI"),
        (CASE, lambda y: y + 1, "disagrees", "256 of 256 elements are out"),
        (CASE, raising(Refusal("bad model")), "disagrees", "refused a valid model: bad model"),
        (CASE, raising(NoKernel("no such type")), "no_kernel", "no such type"),
        (REFUSAL_CASE, raising(NoKernel("no such type")), "no_kernel", "no such type"),
        (REFUSAL_CASE, raising(Refusal("both flags")), "refuses", "both flags"),
        (REFUSAL_CASE, lambda _: np.zeros(1), "tolerated", "does not demand"),
        # An emulation of the witness has no tolerance.
        (INTEGER_CASE, lambda y: y ^ (y == y.flat[0]), "disagrees", "elements are out"),
    ],
)
def test_each_outcome_has_its_status(testify, case, behave, status, text):
    testimony = testify(case, behave)
    assert testimony.status == status and text in testimony.detail


def test_only_a_bug_that_fits_excuses_a_witness(testify):
    changes = (
        {"device": "tosa"},
        {"applies": lambda _: False},
        {"kind": "gap"},
        {"kind": "tolerated"},
    )
    for change in changes:
        assert testify(CASE, lambda y: y + 1, replace(DEFECT, **change)).status == "disagrees"
    expected = {"device": "litert", "status": "defect", "detail": "adds_one: it adds one"}
    assert vars(testify(CASE, lambda y: y + 1, DEFECT)) == expected


def test_a_bug_excuses_only_the_elements_that_it_marks(testify):
    defect = replace(DEFECT, elements=lambda x, got, right: right > 0)
    assert testify(CASE, lambda y: y + (y > 0) + np.float32(8e-6), defect).status == "defect"
    for spoil in (lambda y: y + 1, lambda y: y.ravel()[1:]):
        assert testify(CASE, spoil, defect).status == "disagrees"


@pytest.mark.parametrize(("error", "status"), [(0, "defect"), (1, "disagrees")])
def test_a_bug_in_one_output_excuses_nothing_in_another(monkeypatch, error, status):
    case = cases_of("attention")["attention_2x4x3x8_f32_with2x2x5x8_2x2x5x6_3x5_boolean_qk2"]
    built = build_case(case, 42, ["onnx"])
    result, scores = built.answers[0].values
    monkeypatch.setattr(Runtime, "run", lambda *_: [result + error, np.nan_to_num(scores)])
    assert witness.witness(built, "onnx").status == status


def test_skipping_is_recorded_outside_the_case_folder(tmp_path, small_suite):
    generate_here(tmp_path, f"{CASE}$", witnessed=False)
    (entry,) = read_json(tmp_path / "resize/manifest.json")["cases"]
    assert entry["witnesses"]["tflite"]["status"] == "skipped"
    assert snapshot(tmp_path / "resize" / CASE) == snapshot(small_suite / "resize" / CASE)
