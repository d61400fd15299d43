"""`shrink` as users run it."""

import shutil

import pytest

from tests.shrink.support import run_without_opverif
from tests.support import CASE, REFUSAL_CASE, ROOT, snapshot
from verif.cli import standalone
from verif.core.errors import InputError
from verif.shrink.bench import Bench
from verif.suite.read import open_suite

OLD_SUITE = ROOT / "tests/suite/released/1/suite"
DEVICE = """
import os, pathlib, time
import numpy as np
from verif.run import Job, Refusal

def run(job):
    (x,), shape = job.inputs, job.case.outputs[0].shape
    if pathlib.Path(__file__).with_name("fixed").exists():
        return np.zeros(shape, "f4")
    if x.shape[1] == 1:
        os._exit(0)
    raise Refusal(f"{x.shape[1]} rows are too many")

def hang(job):
    time.sleep(100)
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "npu.py").write_text(DEVICE)
    return tmp_path


def test_a_function_is_shrunk_past_a_crash_and_its_script_stands_alone(cli, small_suite, here):
    done = cli("shrink", small_suite, CASE, "--device", "npu:run", "--format", "tflite", "-o", "o")
    assert done.status == 0 and "warning" not in done.err, done
    for text in (f"before: {CASE}, 320 elements", "after: resize_1x2x1x1_f32", "litert agrees"):
        assert text in done.out
    assert "of at most 300 device runs" in done.out and "expected: [[[[0.0]]]]" in done.out
    assert cli("verify", "o").status == 0
    shown = run_without_opverif("o/repro.py", here)
    assert shown.returncode == 1 and "Refusal: 2 rows are too many" in shown.stdout, shown
    (here / "fixed").touch()
    assert run_without_opverif("o/repro.py", here).returncode == 0
    assert run_without_opverif("repro.py", here / "o").returncode == 0, "it runs where it ran"


def test_an_illegal_model_that_hangs_is_written_as_it_is(cli, small_suite, here):
    words = "--device", "npu:hang", "--format", "tflite", "--timeout", 0.2
    done = cli("shrink", small_suite, REFUSAL_CASE, *words)
    assert done.status == 0 and "not reduced" in done.out and not done.err, done
    out = here / "shrunk" / REFUSAL_CASE
    (written,) = open_suite(out).select()
    assert written.id == REFUSAL_CASE and cli("verify", out).status == 0


def test_ctrl_c_keeps_the_best_so_far_and_only_our_files_are_replaced(
    cli, small_suite, here, monkeypatch
):
    run = Bench.run

    def interrupted(bench, *arguments):
        if bench.runs == last_run:
            raise KeyboardInterrupt
        return run(bench, *arguments)

    monkeypatch.setattr(Bench, "run", interrupted)
    last_run, words = 3, ("--command", "false", "--format", "tflite", "-o", "o")
    done = cli("shrink", OLD_SUITE, "add_scalar_f32_with3x7", *words)
    (written,) = open_suite(here / "o").select()
    assert done.status == 130 and written.case.elements < 43 and (here / "o/repro.py").exists()

    notes = [here / "o/notes.txt", here / "o/add" / written.id / "trace.log"]
    for path in notes:
        path.write_text("mine")
    script = here / "o/repro.py"
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    last_run = 2
    assert cli("shrink", small_suite, CASE, *words).status == 130
    assert [stored.id for stored in open_suite(here / "o").select()] == [CASE]
    assert all(path.read_text() == "mine" for path in notes) and cli("verify", "o").status == 0

    script.write_text(script.read_text().replace("import sys", "import os, sys"))
    before = snapshot(here / "o")
    cli("shrink", small_suite, CASE, *words).assert_error(2, "repro.py is in the way")
    assert snapshot(here / "o") == before


def test_bad_input_gets_one_line(cli, small_suite, here):
    def shrink(*words, case_id=CASE):
        return cli("shrink", small_suite, case_id, "--command", "false", *words)

    shrink(case_id=CASE[:-1]).assert_error(2, f"did you mean '{CASE}'")
    shrink("--format", "onnx").assert_error(2, "has no onnx model")
    shrink("--answer", "exakt").assert_error(2, "did you mean 'exact'")
    shrink("--max-runs", 4).assert_error(2, "not between 5")
    shrink("-o", small_suite / "x").assert_error(2, "inside the suite")
    shrink("-o", "npu.py").assert_error(2, "not a folder")
    shutil.copytree(small_suite, here / "other")
    for out in ("other", "other/resize"):
        shrink("-o", out).assert_error(2, "holds a suite")
    cli("shrink", small_suite, CASE, "--device", "litert").assert_error(1, "does not fail")
    assert not (here / "shrunk").exists()


def test_the_standalone_checker_says_that_it_cannot_shrink():
    with pytest.raises(InputError, match="cannot shrink"):
        standalone._dispatch(["shrink", "out", CASE])
