"""Each kind of device, and each way in which one can break down."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support import (
    CASE,
    COMMAND,
    INTEGER_CASE,
    REFUSAL_CASE,
    ROOT,
    InProcess,
    run_process,
    snapshot,
)
from verif.core.selection import Selection
from verif.generate.pipeline import generate
from verif.generate.plan import Request, plan
from verif.run.job import job_for
from verif.suite.read import open_suite

OTHER_REFUSAL = REFUSAL_CASE.replace("f32", "qi8")
HANG = "sleep 600 & echo $! > pid.new; mv pid.new pid; wait"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def assert_the_sleeper_ends():
    status = Path("/proc", Path("pid").read_text().strip(), "stat")

    def ended():
        try:
            return status.read_text().split()[2] == "Z"
        except OSError:
            return True

    eventually(ended)


def script(source, arguments=""):
    Path("sim.sh").write_text(source)
    return "--command", f"sh sim.sh {arguments}"


@pytest.fixture(scope="module")
def split_suite(tmp_path_factory):
    out = tmp_path_factory.mktemp("split")
    pattern = r"_f32_axis1_(count[03]|sizes2.m1.3)_opset18(_refused)?$"
    request = Request(
        Selection(("split",), ("tflite", "onnx"), pattern=pattern), 42, witnessed=False
    )
    generate(request, plan(request), out, InProcess())
    return out


def test_a_runtime_that_aborts_fails_that_case_alone(real_bench, split_suite):
    real_bench.suite, before = split_suite, snapshot(split_suite)
    assert real_bench.run(device=("--device", "litert-xnnpack")).status == 1
    crashed = "split_4x6_f32_axis1_count0_opset18_refused"
    assert real_bench.exceptions == {crashed: ("fail", "crash")}
    assert len(real_bench.cases) > 2 and snapshot(split_suite) == before


def test_a_hang_is_no_refusal_and_leaves_no_process(real_bench):
    real_bench.plant(REFUSAL_CASE, f"subprocess.run({HANG!r}, shell=True)")
    real_bench.plant(OTHER_REFUSAL, "os._exit(0)")
    assert real_bench.run("--timeout", 2).status == 1
    assert real_bench.exceptions == {
        REFUSAL_CASE: ("fail", "timeout"),
        OTHER_REFUSAL: ("fail", "crash"),
    }
    assert_the_sleeper_ends()
    verdicts = real_bench.cases
    assert real_bench.check().status == 1 and real_bench.cases == verdicts


def test_loading_is_not_timed(real_bench):
    source = "import time, verif.run\ntime.sleep(1.2)\ndef run(job): raise verif.run.Refusal"
    Path("npu.py").write_text(source)
    real_bench.run("--timeout", 1, "--filter", REFUSAL_CASE)
    assert real_bench.exceptions == {REFUSAL_CASE: ("unproven", None)}


@pytest.mark.parametrize(
    ("case", "source", "cause", "text"),
    [
        (REFUSAL_CASE, "1 / 0", "crash", "ZeroDivisionError"),
        (REFUSAL_CASE, "sys.exit(0)", "crash", "SystemExit"),
        (REFUSAL_CASE, "result = None", "crash", "must return arrays, not None"),
        (REFUSAL_CASE, "result = []", "crash", "must return arrays"),
        (REFUSAL_CASE, "result = job.inputs", "not_refused", "breaks a rule"),
        (REFUSAL_CASE, "from verif.core.errors import *; raise NoKernel('gap')", None, "gap"),
        (CASE, "from verif.run import Refusal; raise Refusal('no')", "refused", "model: no"),
        (CASE, "result = job.inputs[0]", "shape", "1x4x4x4 instead of 1x8x8x4"),
    ],
)
def test_what_a_function_does(bench, case, source, cause, text):
    bench.plant(case, source)
    assert bench.run("--strict", "--filter", f"{case}$").status == bool(cause)
    assert bench.cases[case].get("cause") == cause and text in bench.cases[case]["message"]


def test_an_entry_point_is_a_device(bench, monkeypatch):
    info = bench.folder / "site/vendor-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: vendor\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[opverif.devices]\nacme-npu = npu:run\n")
    monkeypatch.syspath_prepend(info.parent)
    assert bench.run(device=("--device", "acme-npu")).status == 0 and len(bench.calls) == 8
    bench.run(device=("--device", "acme-gpu")).assert_error(2, "did you mean 'acme-npu'?")


def test_a_command_gets_its_files_and_no_shell(bench):
    source = f"""
        case=$(dirname "$1") stored={shlex.quote(str(bench.suite))}/resize/$4
        cmp "$1" "$stored/model.tflite" && cmp "$2" "$stored/input_0.npy" || exit 1
        test "$5" = '$HOME;{{id}}' && test ! -e "$case/expected_0.npy" || exit 1
        cp "$stored/expected_0.npy" "${{3#--out=}}" || exit 7
    """
    device = script(source, "{model} {inputs} --out={output_0} {id} $HOME;{{id}}")
    assert bench.run("--refusal-status", 7, device=device).status == 0


@pytest.mark.parametrize(
    ("source", "cause", "text"),
    [
        ('echo bad flags > "$1/refused.txt"', None, "refused: bad flags"),
        ('echo bad flags > "$1/refused.txt"; exit 1', None, "refused: bad flags"),
        ('echo bad flags > "$1/refused.txt"; kill -9 $$', "crash", "died: Killed"),
        ('echo bad flags > "$1/refused.txt"; exit 139', "crash", "status 139"),
        ("echo no licence >&2; exit 1", "crash", "status 1: no licence"),
        ("true", "crash", "wrote no output_0.npy"),
    ],
)
def test_how_a_command_refuses(bench, source, cause, text):
    bench.run("--filter", REFUSAL_CASE, device=script(source, "{output_dir}"))
    verdict = bench.cases[REFUSAL_CASE]
    assert verdict.get("cause") == cause and text in verdict["message"]


def test_a_commands_time_out_kills_its_children(bench):
    bench.run("--filter", REFUSAL_CASE, "--timeout", 0.5, device=script(HANG))
    assert bench.exceptions == {REFUSAL_CASE: ("fail", "timeout")}
    assert_the_sleeper_ends()


def test_a_killed_run_leaves_no_command_and_resumes(real_bench):
    source = f"""
        echo $1 >> calls
        if test $1 = {INTEGER_CASE} && test ! -e pid; then {HANG}; fi
        cp {shlex.quote(str(real_bench.suite))}/resize/$1/expected_0.npy "$2" || exit 7
    """
    device = (*script(source, "{id} {outputs}"), "--refusal-status", "7")
    words = ["run", str(real_bench.suite), *device, "--format", "tflite", "-o", "res", "-j", "1"]
    environment = os.environ | {"TMPDIR": str(real_bench.folder)}
    with subprocess.Popen([*COMMAND, *words, "-q"], env=environment) as process:
        try:
            eventually(lambda: Path("pid").exists() and len(os.listdir("res")) == 6)
            eventually(lambda: len(list(Path("res").glob("*/[or]*"))) == 5)
            real_bench.cli(*words).assert_error(1, "another run is writing res")
        finally:
            process.send_signal(signal.SIGKILL)
    assert_the_sleeper_ends()
    finished = real_bench.run(device=device)
    assert finished.status == 0 and "resuming: 5 of 8" in finished.err
    assert len(real_bench.calls) == 3


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ((), "--device --command is required"),
        (("--device", "litrt"), "did you mean 'litert'?"),
        (("--device", "onnxruntime"), "runs onnx models, not tflite"),
        (("--device", "npu.py:run"), "is not MODULE:NAME"),
        (("--device", "gpu:run"), "No module named 'gpu'"),
        (("--device", "npu:walk"), "no attribute 'walk'"),
        (("--device", "npu:os"), "is not callable"),
        (("--device", "litert", "--timeout", "nan"), "is not above 0"),
        (("--device", "litert", "--answer", "exakt"), "did you mean 'exact'?"),
        (("--device", "litert", "--write-waivers"), "needs --device-file"),
        (("--command", ""), "must begin with a program"),
        (("--command", "./absent {model}"), "cannot run './absent'"),
        (("--command", "cp 'a"), "No closing quotation"),
        (("--command", "cp {modle}"), "did you mean 'model'?"),
        (("--command", "cp -{inputs}"), "must stand alone"),
        (("--command", "cat {model} > x"), "without a shell"),
    ],
)
def test_bad_usage_gets_one_line(bench, words, text):
    bench.run("-q", device=words).assert_error(2, text)


def test_the_examples_work(split_suite, tmp_path):
    example = {"cwd": ROOT / "examples/python_device", "env": os.environ | {"SUITE": split_suite}}
    pytest_command = [sys.executable, "-m", "pytest", "-v", "-p", "no:cacheprovider"]
    status, out, _ = run_process(command=pytest_command, **example)
    assert status == 0 and "[split_4x6_f32_axis1_count0_opset18_refused] PASSED" in out
    words = ("--device", "my_device:run", "--format", "onnx", "--device-file", "my_device.toml")
    assert run_process("run", split_suite, *words, "-o", tmp_path, "-j", 1, **example).status == 0


def test_a_job_has_its_attributes_as_a_dictionary(small_suite):
    (stored,) = [each for each in open_suite(small_suite).select() if each.id == CASE]
    attributes = job_for(stored, "tflite").case.attributes
    assert isinstance(attributes, dict) and attributes["size"] == (8, 8)
    assert json.loads(json.dumps(attributes)) == stored.document["attributes"]
