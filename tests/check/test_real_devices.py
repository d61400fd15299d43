"""`check` on what LiteRT really returns."""

import re

import pytest

from tests.support import generate_here, read_json, write_outcome
from verif.core.errors import NoKernel, Refusal
from verif.devices import RUNTIMES
from verif.formats import serialize
from verif.ops import operator_named, table_cases
from verif.suite.read import open_suite

RESIZE = operator_named("resize")


@pytest.fixture(scope="module")
def tflite_suite(tmp_path_factory):
    """The smoke cases and a part of the classic grid. `.ci/suites` runs both devices on all."""
    smoke = (re.escape(case.id) for case in table_cases("resize") if "smoke" in case.tags)
    pattern = rf"_(1x4x4x4|3x1x1x7)_|^({'|'.join(smoke)})$"
    out = tmp_path_factory.mktemp("tflite")
    return generate_here(out, pattern, tags=("classic", "directed"), witnessed=False)


def run_and_check(cli, suite, folder, device, models, *options):
    """Gives the report's entries, and the ids for which the device has no kernel."""
    no_kernel = set()
    for stored, model in models:
        try:
            outcome = RUNTIMES[device].run(model, stored.case, stored.case.feeds(stored.operands()))
        except Refusal as refusal:
            outcome = refusal
            if isinstance(refusal, NoKernel):
                no_kernel.add(stored.id)
        write_outcome(folder / stored.id, outcome)
    report = folder / "report.json"
    status = cli("check", suite, folder, "--format", "tflite", "--json", report, *options).status
    return status, {case["id"]: case for case in read_json(report)["cases"]}, no_kernel


@pytest.mark.parametrize("device", ["litert", "litert-xnnpack"])
def test_litert_fails_only_where_it_is_known_to(tflite_suite, tmp_path, cli, device):
    cases = open_suite(tflite_suite).select()
    models = ((stored, stored.model("tflite")) for stored in cases)
    _, verdicts, no_kernel = run_and_check(cli, tflite_suite, tmp_path, device, models)
    assert len(verdicts) == len(cases)
    assert not no_kernel

    expected = {}
    if device == "litert-xnnpack":
        (defect,) = (d for d in RESIZE.defects if d.name == "xnnpack_runs_both_flags")
        expected |= {stored.id: "not_refused" for stored in cases if defect.applies(stored.case)}
    assert {key: v["cause"] for key, v in verdicts.items() if v["status"] != "pass"} == expected

    options = ("--format", "tflite", "--filter", r"_1x4x4x4_.*_scale\d$")
    assert cli("check", tflite_suite, tmp_path, *options).status == 0


def test_a_flipped_half_pixel_flag_fails_in_every_type(tmp_path, cli):
    suite = generate_here(tmp_path / "out", r"_1x4x4x4_.*_bilinear_align0_half._scale[23]$")

    def flipped(stored):
        case = RESIZE.typed(stored.case)
        case = case.with_attributes(half_pixel=not case.attributes.half_pixel)
        return stored, serialize("tflite", RESIZE.graph(case, stored.operands(), "tflite"))

    models = map(flipped, open_suite(suite).select())
    status, verdicts, _ = run_and_check(cli, suite, tmp_path / "results", "litert", models)
    assert status == 1
    assert {verdict.get("cause") for verdict in verdicts.values()} == {"values"}
    assert {verdict["dtype"] for verdict in verdicts.values()} == {"f32", "qu8", "qi8", "qi16"}


def test_a_formats_own_answer_counts_only_for_that_format(tmp_path, cli):
    suite = generate_here(tmp_path / "out", "_1x7x7x9_qi16_bilinear_align0_half1_scale3$")
    (stored,) = open_suite(suite).select()
    results, models = tmp_path / "results", [(stored, stored.model("tflite"))]
    status, verdicts, _ = run_and_check(cli, suite, results, "litert", models)
    own = verdicts[stored.id]["answer"]
    assert status == 0 and own != "exact"
    assert cli("check", suite, results).status == 1
    assert cli("check", suite, results, "--format", "tflite", "--answer", "exact").status == 1
    assert cli("check", suite, results, "--answer", own).status == 0
