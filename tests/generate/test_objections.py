"""A host's runtime may disagree, crash, hang or fail to load, and generation still finishes."""

import os
import sys

import numpy as np
import pytest

from tests.support import (
    CASE,
    INTEGER_CASE,
    ROOT,
    SMALL,
    InProcess,
    generate_here,
    read_json,
    run_process,
    snapshot,
    wait_for,
    write_ideal_results,
)
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.errors import VerifError
from verif.devices import litert
from verif.generate import crashes, pipeline
from verif.generate.crashes import Losses
from verif.workers import Lost
from verif.workers.process import Worker

GENERATE = ("--op", "resize", "--filter", SMALL)
# Every process of a run imports this as it starts.
PLANTED = """
import os, time
from verif.devices import litert

def run(model, case, inputs, sound=litert.run_reference):
    if case.id == {aborting!r}:
        os.abort()
    if case.id == {hanging!r}:
        time.sleep(600)
    return sound(model, case, inputs)

litert.run_reference = run
"""


def entries(out):
    return {entry["id"]: entry for entry in read_json(out / "resize/manifest.json")["cases"]}


def case_files(out):
    return {path: content for path, content in snapshot(out).items() if "manifest" not in path}


@pytest.fixture
def wrong_litert(monkeypatch):
    """Off by one on CASE and INTEGER_CASE."""

    def run(model, case, inputs, sound=litert.run_reference):
        return [y + (case.id in (CASE, INTEGER_CASE)) for y in sound(model, case, inputs)]

    monkeypatch.setattr(litert, "run_reference", run)
    monkeypatch.setattr("verif.cli.generate.executor_from", lambda *_: InProcess())


def test_disagreements_are_listed_and_change_no_case(wrong_litert, cli, small_suite, tmp_path):
    status, out, _ = cli(*GENERATE, "--format", "tflite", "-o", tmp_path)
    assert status == 0 and "2 unlisted disagreements, 0 crashes, 2 disputed cases" in out
    for case_id in (CASE, INTEGER_CASE):
        assert f"{case_id} (disputed): litert disagrees: " in out
        assert entries(tmp_path)[case_id]["witnesses"]["tflite"]["status"] == "disagrees"
    assert {name for name, each in entries(tmp_path).items() if "disputed" in each} == {
        CASE,
        INTEGER_CASE,
    }
    assert case_files(tmp_path) == case_files(small_suite)
    assert cli("diff", small_suite, tmp_path).status == cli("verify", tmp_path).status == 0
    status, out, err = cli(*GENERATE, "--format", "tflite", "-o", tmp_path, "-q")
    assert (status, out) == (0, "") and CASE in err


def test_a_case_that_another_runtime_confirms_is_not_disputed(wrong_litert, tmp_path):
    entry = entries(generate_here(tmp_path, f"{CASE}$", formats=("tflite", "onnx")))[CASE]
    assert [each["status"] for each in entry["witnesses"].values()] == ["disagrees", "agrees"]
    assert "disputed" not in entry


def test_reports_and_exports_say_that_a_case_is_disputed(wrong_litert, cli, tmp_path):
    suite = generate_here(tmp_path / "out")
    results = write_ideal_results(suite, tmp_path / "results")
    assert "disputed" not in cli("check", suite, results).out
    np.save(results / CASE / "output_0.npy", np.zeros((1, 8, 8, 4), np.float32))
    reports = [
        word for kind in ("json", "junit", "html") for word in (f"--{kind}", tmp_path / kind)
    ]
    status, out, _ = cli("check", suite, results, *reports)
    sentence = "disputed: when it was generated, litert contradicted it"
    assert status == 1 and sentence in out.partition(f"smallest: {CASE}\n")[2].splitlines()[1]
    assert all(sentence in path.read_text() for path in reports[1::2])

    out = cli("export", suite, "--as", "raw", "-j", 1, "-o", tmp_path / "raw").out
    assert "2: disputed" in out
    out = cli("export", suite, "--as", "arm", "-j", 1, "-o", tmp_path / "arm").out
    assert "2: no tflite result: litert contradicts the case" in out


def test_ci_and_the_archive_refuse_a_disagreement(wrong_litert, small_suite, tmp_path):
    def tool(name, *words):
        command = [sys.executable, ROOT / "tools" / name]
        return run_process(*words, command=command, env=os.environ | {"PYTHONPATH": str(ROOT)})

    suite = generate_here(tmp_path / "out")
    assert tool("witnesses.py", small_suite).status == 0
    status, out, _ = tool("witnesses.py", suite)
    assert status == 1 and CASE in out and INTEGER_CASE in out
    tool("dist.py", suite, "-o", tmp_path / "dist").assert_error(2, "2 unlisted disagreements")


def test_an_abort_and_a_hang_cost_only_their_testimony(cli, small_suite, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(PLANTED.format(aborting=CASE, hanging=INTEGER_CASE))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{ROOT}")

    def collect(worker, patiently=Worker.collect):
        """The hung case's time is up as soon as its runtime has begun."""
        finished = patiently(worker)
        if not finished and worker._started and worker._task[0].case.id == INTEGER_CASE:
            wait_for(lambda: worker.activity)
            worker.deadline = 0
        return finished

    monkeypatch.setattr(Worker, "collect", collect)
    status, out, _ = cli(*GENERATE, "--format", "tflite", "-j", 2, "-o", tmp_path / "out")
    assert status == 0 and "0 unlisted disagreements, 2 crashes, 0 disputed" in out
    assert f"{CASE}: litert crashed: the worker died: Aborted" in out
    assert f"{INTEGER_CASE}: litert crashed: no result after" in out
    assert case_files(tmp_path / "out") == case_files(small_suite)


def test_a_runtime_that_cannot_be_loaded(tmp_path):
    (tmp_path / "onnxruntime.py").write_text("raise ImportError('libfoo.so: no such file')")
    words = (*GENERATE, "--format", "onnx", "-j", 1, "-o", tmp_path / "out")
    status, out, _ = run_process(*words, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert status == 0 and "onnxruntime-unoptimized crashed: cannot be loaded: libfoo.so" in out
    sound = generate_here(tmp_path / "sound", formats=("onnx",))
    assert case_files(tmp_path / "out") == case_files(sound)


def test_our_own_error_is_not_blamed_on_a_runtime(suite, small_suite, monkeypatch):
    monkeypatch.setattr(crashes, "witness", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        generate_here(suite, seed=7)
    assert snapshot(suite) == snapshot(small_suite)


def case_of(op, number=0):
    return Case(DType.F32, (), id=f"{op}_{number}", op=op)


def test_a_runtime_that_keeps_hanging_is_given_up():
    losses, hang = Losses(), Lost("no result", timed_out=True, activity="tf")
    for op in ("a", "b", "c"):
        assert not losses.excuses(case_of(op))
        losses.note_loss(case_of(op, 0), hang)
        losses.note_loss(case_of(op, 1), hang)
        assert losses.excuses(case_of(op, 0)) == {"tf": "no result"}
        assert losses.excuses(case_of(op, 2))["tf"].startswith("not run")
    assert losses.excuses(case_of("d")).keys() == {"tf"}
    losses.note_answer("tf")
    assert not losses.excuses(case_of("d"))


def test_a_case_that_kills_workers_outside_any_runtime_stops_the_run():
    losses = Losses()
    losses.note_loss(case_of("a"), Lost("the worker died"))
    with pytest.raises(VerifError, match="a_0: the worker died"):
        losses.note_loss(case_of("a"), Lost("the worker died"))


def test_an_abort_within_a_batch_is_laid_to_its_own_case(cli, small_suite, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(PLANTED.format(aborting=CASE, hanging=None))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{ROOT}")
    monkeypatch.setattr(pipeline, "_BATCHES_LEFT", 1)
    status, out, _ = cli(*GENERATE, "--format", "tflite", "-j", 2, "-o", tmp_path / "out")
    assert status == 0 and "1 crashes" in out and f"{CASE}: litert crashed" in out
    assert case_files(tmp_path / "out") == case_files(small_suite)
