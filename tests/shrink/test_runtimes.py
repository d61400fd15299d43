"""That repro.py can call each built-in runtime."""

from contextlib import closing
from importlib.resources import files
from itertools import product

import numpy as np
import pytest

from tests.shrink.support import ADD, installed, loaded, refuse, stored_case, trial_of
from verif.check.examination import Terms
from verif.devices import RUNTIMES
from verif.run.device import BuiltIn
from verif.run.job import job_for
from verif.shrink.repro.script import script_for
from verif.workers import Resident


@pytest.mark.parametrize("name", RUNTIMES)
def test_every_built_in_device_has_its_part(name):
    assert (files("verif.shrink.repro") / "runtimes" / f"{name}.txt").is_file()
    terms = Terms(RUNTIMES[name].format)
    script = script_for(trial_of(refuse, "add", ADD, terms), BuiltIn(RUNTIMES[name]), terms, 60)
    assert "run" in compile(script, name, "exec").co_names and "#if" not in script


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_script_passes_on_a_runtime_that_is_right(name, tmp_path):
    runtime = installed(name)
    terms = Terms(runtime.format)
    script = loaded(tmp_path, trial_of(refuse, "add", ADD, terms), BuiltIn(runtime), terms)
    assert script["main"]() == 0
    script["INPUTS"]["input_1"] += 1
    assert script["main"]() == 1


def test_the_litert_device_returns_bf16_from_a_first_model_as_the_script_does():
    installed("litert")
    stored = stored_case("cast", "cast_32x19_f16_to_bf16_edges", "tflite")
    with closing(Resident(BuiltIn(RUNTIMES["litert"]), 60)) as device:
        assert list(device(job_for(stored, "tflite"))) == ["output_0.npy"]


@pytest.mark.parametrize(
    ("name", "case_id"),
    [
        *product(
            ["onnxruntime", "openvino"],
            ["cast_16x16_f8e4m3_to_bf16_every", "cast_3x37_i4_to_f32", "cast_7x37_u8_to_u4_every"],
        ),
        ("onnxruntime", "cast_3x351_f32_to_f8e5m2_saturate_ties"),
        ("tosa", "cast_3x351_bf16_to_f8e4m3_ties"),
        ("tosa", "cast_3x37_f8e5m2_to_f32"),
        ("litert", "cast_5x19_f32_to_i4_ties"),
    ],
)
def test_a_script_passes_fp8_and_4_bits(name, case_id, tmp_path):
    runtime = installed(name)
    terms = Terms(runtime.format)
    script = loaded(tmp_path, trial_of(refuse, "cast", case_id, terms), BuiltIn(runtime), terms)
    assert script["main"]() == 0
    script["INPUTS"]["input_0"] = np.roll(script["INPUTS"]["input_0"], 5)
    assert script["main"]() == 1
