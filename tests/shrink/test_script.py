"""That repro.py stands alone, and judges as a run does."""

import shlex
import sys

import numpy as np
import pytest

from tests.shrink.reducing import shrunk_on
from tests.shrink.support import (
    ADD,
    QUANTIZED_ADD,
    installed,
    loaded,
    right,
    run_without_opverif,
    trial_of,
)
from verif.check.examination import Terms
from verif.core.errors import Refusal
from verif.run.command import parse_command
from verif.run.device import BuiltIn
from verif.shrink.repro.literals import array_source
from verif.shrink.repro.script import script_for

SPECIAL = "reverse_6x10_f32_axes1_special"
REFUSED = "resize_1x4x4x4_f32_bilinear_align1_half1_scale2_refused"


@pytest.mark.parametrize(
    ("name", "op", "case_id", "last_line"),
    [
        ("tract", "square", "square_2x3x1x2x5_i32", "FAIL: wrong values"),
        ("tflite-micro", "quantize", "quantize_27_f32_to_qi8_edges", "FAIL: wrong values"),
        (
            "tract",
            "strided_slice",
            "strided_slice_6x7x5_qi16_beginm9.1_endm9.6_stridesm1.2_axes1.m3",
            "FAIL: wrong shape",
        ),
    ],
)
def test_a_real_bug_is_shrunk_and_shown_without_opverif(name, op, case_id, last_line, tmp_path):
    runtime = installed(name)
    shrunk, bench = shrunk_on(
        lambda job: runtime.run(job.model, job.case, job.inputs), op, case_id, runtime.format
    )
    assert shrunk.best.case.elements <= 4 and shrunk.is_reduced
    (tmp_path / "repro.py").write_text(script_for(shrunk.best, BuiltIn(runtime), bench.terms, 60))
    done = run_without_opverif("repro.py", tmp_path)
    assert done.returncode == 1 and done.stdout.splitlines()[-1].startswith(last_line), done
    assert "expected output_0" in done.stdout and "actual output_0" in done.stdout


def statuses(tmp_path, op, case_id, terms, failing, *others):
    """Of the script for one device's failure, on that device and on others."""
    trial = trial_of(failing, op, case_id, terms)
    assert trial.verdict.fails(terms.strict)
    script = loaded(tmp_path, trial, parse_command(sys.executable, None, 60, None), terms)
    for device in (failing, *others):
        script["run"] = lambda device=device: trial_of(device, op, case_id, terms).outcome
        yield script["main"]()


def scaled(factor):
    return lambda job: right(job)[0] * np.float32(factor)


def test_a_fix_need_only_be_as_good_as_a_run_demands(tmp_path):
    devices = scaled(2), scaled(1.001), scaled(1 + 4e-7), right
    assert list(statuses(tmp_path, "add", ADD, Terms("onnx"), *devices)) == [1, 1, 0, 0]
    for terms in (Terms("onnx", strict=True), Terms("tosa")):
        assert list(statuses(tmp_path, "add", ADD, terms, *devices)) == [1, 1, 1, 0]


def test_a_tolerance_never_hides_the_failure_itself(tmp_path):
    def leaning(job):
        return np.maximum(right(job)[0], 1) - 1

    def unsigned(job):
        return right(job)[0] + np.float32(0)

    assert list(statuses(tmp_path, "add", QUANTIZED_ADD, Terms("onnx"), leaning, right)) == [1, 0]
    strict = Terms("onnx", strict=True)
    assert list(statuses(tmp_path, "reverse", SPECIAL, strict, unsigned, right)) == [1, 0]


@pytest.mark.parametrize(
    "values",
    [
        np.array([np.nan, -np.inf, -0.0, 1e-45, 0.1, 3.4028235e38], "f4"),
        np.array([0x7FC00001], "u4").view("f4"),
        np.array(65504, "f2"),
        np.array([[2**63 - 1], [-(2**63)]]),
        np.array([True, False]),
        np.zeros((3, 0), "i1"),
        np.arange(300, dtype="u2"),
        np.linspace(-1e-20, 1e-20, 100, dtype="f4"),
    ],
)
def test_arrays_are_written_bit_for_bit(values):
    modules = {name: __import__(name) for name in ("base64", "io", "zlib")}
    exec("unpack = lambda text: zlib.decompress(base64.b64decode(text))", modules)
    again = eval(array_source(values), modules | {"np": np})
    assert (again.dtype, again.shape, again.tobytes()) == (
        values.dtype,
        values.shape,
        values.tobytes(),
    )


def test_a_command_keeps_its_words_and_may_write_any_kind_of_output(tmp_path):
    odd = "'''\"\"\"\n$model #end {{x}} \\ é"
    terms = Terms("onnx")
    trial = trial_of(lambda job: _refuse_with(odd), "add", QUANTIZED_ADD, terms)
    (expected,) = trial.stored.answers("onnx")[0].values
    np.save(tmp_path / "output_0.npy", expected)
    expected.tofile(tmp_path / "output_0.bin")
    (tmp_path / "output_0.hex").write_text("// a\n@0 " + expected.tobytes().hex(" "))
    (tmp_path / "sim").write_text(f'printf %s "$1" > {tmp_path}/word; test -s "$2" && cp "$3" "$4"')
    for name in ("output_0.npy", "output_0.bin", "output_0.hex", "sim"):
        words = ["sh", f"{tmp_path}/sim", odd, "{model}", f"{tmp_path}/{name}", "{output_dir}"]
        command = parse_command(shlex.join(words), "onnx", 60, None)
        assert loaded(tmp_path, trial, command, terms)["main"]() == (name == "sim")
        assert (tmp_path / "word").read_text() == odd.replace("{{x}}", "{x}")
    (tmp_path / "output_0.hex").write_text("xx " + expected.tobytes()[1:].hex(" "))
    words[4] = f"{tmp_path}/output_0.hex"
    with pytest.raises(SystemExit, match="1"):
        loaded(tmp_path, trial, parse_command(shlex.join(words), "onnx", 60, None), terms)["main"]()


def _refuse_with(text):
    raise Refusal(text)


@pytest.mark.parametrize(("status", "verdict"), [(3, 0), (4, 1)])
def test_an_illegal_model_must_be_refused_and_not_crash(tmp_path, status, verdict):
    terms = Terms("tflite")
    trial = trial_of(lambda job: 1 / 0, "resize", REFUSED, terms)
    command = parse_command(f"sh -c 'exit {status}'", "tflite", 60, refusal_status=3)
    assert loaded(tmp_path, trial, command, terms)["main"]() == verdict
