"""Which results a run reuses, and which files it may replace."""

import shlex
from pathlib import Path

import pytest

from tests.support import CASE, INTEGER_CASE, generate_here, snapshot


@pytest.fixture
def interrupted(bench):
    """Five of the eight cases are done."""
    bench.plant(INTEGER_CASE, "raise KeyboardInterrupt")
    assert bench.run().status == 130 and len(bench.calls) == 6
    bench.mend(INTEGER_CASE)
    return bench


def test_an_interrupted_run_resumes_and_a_finished_one_starts_afresh(interrupted):
    assert interrupted.run().status == 0 and len(interrupted.calls) == 3
    interrupted.plant(CASE, "1 / 0")
    assert interrupted.run().status == 1 and len(interrupted.calls) == 8


def test_restart_reuses_nothing(interrupted):
    assert interrupted.run("--restart").status == 0 and len(interrupted.calls) == 8


def test_a_changed_device_starts_over(interrupted):
    Path("npu.py").write_text(Path("npu.py").read_text() + "# fixed\n")
    assert "device has changed" in interrupted.run().err and len(interrupted.calls) == 8


def test_a_lost_file_is_made_again(interrupted):
    Path("res", CASE, "output_0.npy").write_bytes(b"")
    assert interrupted.run().status == 0 and len(interrupted.calls) == 4


def test_a_rerun_of_one_case_runs_it_and_keeps_the_rest_resumable(interrupted):
    assert interrupted.run("--filter", f"{CASE}$").status == 0 and interrupted.calls == [CASE]
    assert interrupted.run().status == 0 and len(interrupted.calls) == 4


def test_an_interrupted_second_run_keeps_nothing_of_the_first(bench):
    bench.run()
    bench.plant(INTEGER_CASE, "raise KeyboardInterrupt")
    bench.run()
    assert "5 pass; 3 did not run: missing (" in bench.check().out


def test_results_of_another_device_format_or_suite_are_neither_used_nor_lost(interrupted, tmp_path):
    before = snapshot(tmp_path / "res")
    interrupted.run(device=("--device", "litert")).assert_error(2, "another device (npu:run)")
    words = ("run", interrupted.suite, "--device", "npu:run", "-o", "res")
    interrupted.cli(*words).assert_error(2, "another format (tflite)")
    interrupted.suite = generate_here(tmp_path / "other", seed=1)
    interrupted.run().assert_error(2, "another suite")
    assert interrupted.run("--restart", device=("--device", "gpu:run")).status == 2
    assert snapshot(tmp_path / "res") == before
    assert interrupted.run("--restart", "--filter", f"{CASE}$").status == 0
    assert "1 pass; 7 did not run: missing (" in interrupted.check().out


def test_the_printed_command_reruns_one_case_in_the_default_folder(bench):
    bench.plant(CASE, "1 / 0")
    out = bench.cli("run", bench.suite, "--device", "npu:run", "--format", "tflite").out
    words = shlex.split(next(line for line in out.splitlines() if "--filter" in line))
    bench.mend(CASE)
    assert "PASS: 0 failed of 1 that ran" in bench.cli(*words[words.index("run") :]).out
    (results,) = Path("results").iterdir()
    assert bench.cli("check", bench.suite, results, "--format", "tflite").status == 0
    assert bench.cli("run", bench.suite, "--device", "litert").status == 0
    assert len(list(Path("results").iterdir())) == 2


def test_only_our_own_files_are_replaced(bench, results):
    before = snapshot(results)
    bench.run("-o", results, "--restart").assert_error(2, "opverif did not write it")
    bench.run("-o", bench.suite / "res").assert_error(2, "inside the suite")
    assert snapshot(results) == before

    bench.run()
    notes, output = (Path("res", CASE, name) for name in ("notes.txt", "output_0.npy"))
    notes.write_text("mine")
    assert bench.run().status == 0 and notes.read_text() == "mine"
    output.write_text("mine too")
    bench.run("--restart").assert_error(2, "opverif did not write it")
    assert output.read_text() == "mine too"
