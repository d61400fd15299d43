"""Tolerated and unproven cases, ceilings of waivers, and what a PASS needs."""

import re
from pathlib import Path

import junitparser
import pytest

from tests.support import CASE, INTEGER_CASE, REFUSAL_CASE, read_json

FILE = ("--device-file", "npu.toml")
REFUSE = "from verif.run import Refusal\ndef run(job): raise Refusal('no')"
WAIVER = f'[[waivers]]\nreason = "erratum 12"\ncases = ["{INTEGER_CASE}"]\n'


def plant_error(bench, change, case=INTEGER_CASE):
    """`change` is a statement on `y`, the flat right result."""
    expected = bench.suite / "resize" / case / "expected_0.npy"
    source = f"import numpy\nresult = numpy.load({str(expected)!r})"
    bench.plant(case, f"{source}\ny = result.reshape(-1)\n{change}")


def review():
    path = Path("npu.toml")
    path.write_text(re.sub(r'reason = "Not reviewed.*', 'reason = "erratum"', path.read_text()))


def test_a_tolerated_case_fails_only_a_strict_run(bench):
    plant_error(bench, "y += 8e-6", CASE)
    for options, status, element in (((), 0, "Skipped"), (("--strict",), 1, "Failure")):
        done = bench.run(*options, "--junit", "r.xml")
        assert (done.status, bench.exceptions) == (status, {CASE: ("tolerated", "values")})
        assert "7 pass, 1 tolerated" in done.out and "NNAPI" in bench.cases[CASE]["remark"]
        *_, suite = junitparser.JUnitXml.fromfile("r.xml")
        assert [type(result).__name__ for case in suite for result in case.result] == [element]
    assert "--strict --filter" in done.out
    assert bench.run("--answer", "exact", "--filter", f"{CASE}$").status == 1


def test_running_a_model_that_only_a_runtime_refuses_is_tolerated_and_named(bench):
    bench.plant(REFUSAL_CASE, "result = job.inputs")
    done = bench.run()
    assert (done.status, bench.exceptions) == (0, {REFUSAL_CASE: ("tolerated", "not_refused")})
    assert "both_flags_accepted" in done.out
    (finding,) = read_json(Path("report.json"))["diagnosis"]
    assert finding["tolerated"] and finding["cases"] == [REFUSAL_CASE]


def test_run_adds_the_valid_cases_that_prove_a_refusal(bench):
    assert bench.run("--filter", REFUSAL_CASE).status == 0
    assert list(bench.cases) == [REFUSAL_CASE] and not bench.exceptions
    assert CASE in bench.calls and INTEGER_CASE not in bench.calls
    assert bench.check("--filter", REFUSAL_CASE).status == 0


def test_a_refusal_is_proven_only_in_its_own_type(bench):
    Path("npu.py").write_text(
        Path("npu.py")
        .read_text()
        .replace(
            "def run(job):\n",
            "def run(job):\n    if job.case.dtype == 'f32':\n"
            "        raise __import__('verif.run').run.Refusal('no floats')\n",
        )
    )
    assert bench.run("--tag", "refusal").status == 0
    assert bench.exceptions == {REFUSAL_CASE: ("unproven", None)}


def test_a_device_that_refuses_everything_never_passes(bench):
    Path("npu.py").write_text(REFUSE)
    done = bench.run("--tag", "refusal")
    assert done.status == 1 and "FAIL: 0 failed of 2 that ran: 2 unproven" in done.out
    bench.run(*FILE, "--write-waivers")
    review()
    done = bench.run(*FILE)
    assert done.status == 1 and "2 unproven, 6 waived" in done.out and "no pass: " in done.out


def test_refusals_do_not_carry_a_device_whose_results_are_all_waived(bench):
    valid = [path.name for path in (bench.suite / "resize").glob("*_scale2")]
    for case in valid:
        plant_error(bench, "y[:] = 0", case)
    bench.run(*FILE, "--write-waivers")
    review()
    done = bench.run(*FILE)
    assert done.status == 1 and "2 pass, 6 waived" in done.out


def test_a_case_with_nothing_to_compute_passes_only_on_its_own(cli, tmp_path):
    suite, limits = tmp_path / "suite", tmp_path / "npu.toml"
    options = ("--op", "abs", "--format", "onnx", "--dtype", "f32", "--tag", "smoke", "-j", 1)
    assert cli(*options, "--no-witness", "-o", suite).status == 0
    run = ("run", suite, "--device", "onnxruntime", "-o", tmp_path / "results", "-j", 1)
    assert "PASS: 0 failed of 1 that" in cli(*run, "--filter", r"_(\d+x)*0(x\d+)*_f32").out
    limits.write_text("capabilities.max_elements = 0")
    done = cli(*run, "--device-file", limits)
    assert done.status == 1 and " 1 pass" in done.out


@pytest.mark.parametrize("worse", ["y[:] = ~y", "y[:8] ^= 16", "y[:16] ^= 4"])
def test_a_written_waiver_holds_once_reviewed_and_only_up_to_its_ceiling(bench, worse):
    plant_error(bench, "y[:8] ^= 4")
    bench.run(*FILE, "--write-waivers")
    written = Path("npu.toml").read_text()
    assert bench.run(*FILE, "--write-waivers").status == 1
    assert "placeholder" in bench.cases[INTEGER_CASE]["remark"]
    assert Path("npu.toml").read_text() == written
    review()
    assert bench.run(*FILE).status == 0
    plant_error(bench, worse)
    done = bench.run(*FILE)
    assert done.status == 1 and "is past its waiver's max_" in done.out


def test_a_waiver_without_a_ceiling_stops_at_garbage(bench):
    Path("npu.toml").write_text(WAIVER)
    plant_error(bench, "y ^= 4")
    assert bench.run(*FILE).status == 0
    plant_error(bench, "y[:] = ~y")
    assert bench.run(*FILE).status == 1
    Path("npu.toml").write_text(f"{WAIVER}max_error = 255")
    assert bench.run(*FILE).status == 0


def test_a_waiver_of_a_tolerated_case_is_not_stale(bench):
    Path("npu.toml").write_text(WAIVER.replace(INTEGER_CASE, CASE))
    plant_error(bench, "y += 8e-6", CASE)
    assert bench.run(*FILE).status == 0 and bench.cases[CASE]["status"] == "tolerated"
    assert bench.run(*FILE, "--strict").status == 0 and bench.cases[CASE]["status"] == "waived"


def test_an_own_tolerance_is_shown_with_the_faults_that_it_hides(bench):
    own = '[[tolerances]]\nreason = "coarse weights"\nop = "resize"\ntypes = ["qi8"]\nsteps = 90\n'
    Path("npu.toml").write_text(own)
    plant_error(bench, "y ^= 4")
    done = bench.run(*FILE)
    assert (done.status, bench.exceptions) == (0, {INTEGER_CASE: ("tolerated", "values")})
    assert "own tolerance: resize in qi8, steps = 90: coarse weights" in done.out
    assert read_json(Path("report.json"))["tolerances"][0]["steps"] == 90
    assert bench.run(*FILE, "--strict").status == 1

    Path("npu.toml").write_text(own.replace("90", "255"))
    hidden = re.findall("HIDDEN .*", bench.cli("faults", bench.suite, *FILE, "-j", 1).out)
    assert "HIDDEN resize half_pixel_ignored in qi8" in hidden
    assert not any("f32" in line for line in hidden)
    assert "HIDDEN" not in bench.cli("faults", bench.suite, "-j", 1).out


def test_an_own_tolerance_holds_under_a_named_answer(bench):
    Path("npu.toml").write_text('[[tolerances]]\nreason = "coarse"\nabsolute = 0.01\n')
    plant_error(bench, "y += 0.005", CASE)
    assert bench.run(*FILE, "--answer", "exact", "--dtype", "f32").status == 0
    assert bench.exceptions == {CASE: ("tolerated", "values")}


def test_garbage_within_an_own_tolerance_is_no_computed_result(bench):
    Path("npu.toml").write_text('[[tolerances]]\nreason = "anything"\nsteps = 255\n')
    plant_error(bench, "y[:] = ~y")
    done = bench.run(*FILE, "--filter", f"{INTEGER_CASE}$")
    assert done.status == 1 and "1 tolerated" in done.out and "no pass: " in done.out


def test_cases_with_unlike_wrong_shares_do_not_share_a_ceiling(bench):
    integers = {path.name for path in (bench.suite / "resize").glob("*qi8*_scale2")}
    other = min(integers - {INTEGER_CASE})
    plant_error(bench, "y[:] ^= 8", other)
    plant_error(bench, "y[0] ^= 8")
    bench.run(*FILE, "--write-waivers")
    review()
    assert bench.run(*FILE).status == 0
    plant_error(bench, "y[:] ^= 8")
    assert bench.run(*FILE).status == 1 and "max_share" in bench.cases[INTEGER_CASE]["remark"]


@pytest.mark.parametrize(("op", "status"), [("reduce_sum", 1), ("reshape", 0)])
def test_a_copy_counts_only_where_nothing_more_is_asked(bench, op, status):
    options = ("--op", op, "--format", "onnx", "--dtype", "f32", "--tag", "smoke", "-j", 1)
    assert bench.cli(*options, "--no-witness", "-o", "copies").status == 0
    Path("echo.py").write_text(
        "import numpy\n"
        "def run(job): return [numpy.resize(job.inputs[0], job.case.outputs[0].shape)]"
    )
    run = ("run", "copies", "--device", "echo:run", "--format", "onnx", "-j", 1, *FILE)
    bench.cli(*run, "--write-waivers")
    review()
    done = bench.cli(*run)
    assert done.status == status and re.search(
        r"ran: \d+ pass, \d+ tolerated(, \d+ waived)? \(", done.out
    )


def test_check_names_the_format_that_was_run(bench):
    bench.run()
    assert "give --format tflite" in bench.cli("check", bench.suite, "res").err
    assert not bench.check().err
