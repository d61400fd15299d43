"""The `tosa` layout, run by `tosa_verif_run_tests`."""

import os
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.export import arithmetic
from tests.ops.support import cases_of
from tests.support import ROOT, read_json, run_process
from verif.core.answer import Expected
from verif.core.dtypes import DType
from verif.core.errors import Refusal
from verif.core.tensor import tensor
from verif.generate.build import build_case

device = pytest.importorskip("verif.devices.tosa")
REFERENCE = "tosa_tools.runner.tosa_refmodel_sut_run"
REFUSAL = "resize_1x3x4x2_i8_tosa_output_type_refused"


@pytest.fixture(scope="module")
def exported(export_varied):
    return export_varied("tosa")


def harness_passes(folder, module):
    """Whether each test passed. The harness exits with 0 whatever happens."""
    done = run_process(
        *("-r", "-t", folder, "--ref-model-path", device.PROGRAM[0], "--sut-module", module),
        command=[Path(sys.executable).with_name("tosa_verif_run_tests")],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT)},
    )
    assert "INTERNAL_ERROR" not in done.out, done
    tests = ElementTree.parse(folder / "result.xml").iterfind(f"*[@name='{module}']/testcase")
    return {Path(test.get("name")).name: len(test) == 0 for test in tests}


def replay(exported, folder, outputs_of):
    source, index, cases = exported
    for case_id in set(index["cases"]) - {REFUSAL}:
        stored = cases[case_id]
        shutil.copytree(source / case_id, folder / case_id)
        answer = stored.answer(stored.answer_names("tosa")[-1])
        outputs = outputs_of(answer.outputs, stored.case.outputs[-1].dtype)
        for number, (spec, values) in enumerate(zip(stored.case.outputs, outputs, strict=True)):
            content = device.array_file(spec.dtype, values)
            (folder / case_id / f"given_output_{number}.npy").write_bytes(content)
    passes = harness_passes(folder, "tests.export.replaying_device")
    assert len(passes) == len(index["cases"]) - 1
    return passes


def test_the_reference_model_passes_every_case_that_has_a_model(exported, tmp_path):
    source, index, cases = exported
    assert list(index["left_out"]) == ["no tosa model"]
    assert {REFUSAL, *(case.id for case in arithmetic.CASES)} < set(index["cases"])
    assert {cases[name].dtype for name in index["cases"]} > {"f32", "f16", "bf16", "qu8", "i16"}
    passes = harness_passes(shutil.copytree(source, tmp_path / "tests"), REFERENCE)
    assert passes == dict.fromkeys(index["cases"], True)


def test_each_legal_model_is_written_as_mlir_too(exported, tmp_path):
    from verif.export.tosa import NO_MLIR

    source, index, _ = exported
    lacking = {name for name in index["cases"] if not (source / name / "model.mlir").exists()}
    assert lacking == set(index["notes"].get(NO_MLIR, ())) <= {REFUSAL}
    name = next(name for name in index["cases"] if name.startswith("resize") and name != REFUSAL)
    text = (source / name / "model.mlir").read_text()
    assert "func.func @main(" in text and "tosa.resize" in text
    translator = Path(device.PROGRAM[0]).with_name("tosa-translate")
    arguments = ("--serialize", source / name / "model.mlir", "-o", tmp_path / "again.tosa")
    assert run_process(*arguments, command=[translator]).status == 0


def test_a_model_that_mlir_rejects_is_refused_with_its_reason_alone():
    from verif.devices.tosa_mlir import as_mlir

    model = build_case(cases_of("add")["add_2x6_i32_with2x3_refusal"], 1, ["tosa"]).models["tosa"]
    with pytest.raises(Refusal, match=r"^'tosa.add' op .* shapes$"):
        as_mlir(model)


def test_results_on_the_limits_of_our_bounds_pass(exported, tmp_path):
    def alternating(expected):
        lower, upper = expected.accepted[0]
        return np.where(np.arange(lower.size).reshape(lower.shape) % 2, lower, upper)

    passes = replay(exported, tmp_path, lambda outputs, _: map(alternating, outputs))
    assert all(passes.values()), passes


def test_one_element_a_little_past_our_bound_fails(exported, tmp_path):
    def corrupted(outputs, dtype):
        values, upper = outputs[-1].values.copy(), outputs[-1].accepted[0].upper
        if upper.flat[-1].tobytes() != values.flat[-1].tobytes():
            centre, limit = (dtype.to_real(each).flat[-1] for each in (values, upper))
            values.flat[-1] = dtype.from_real(centre + 2.5 * (limit - centre))
        else:
            values.reshape(-1)[-1:].view("u1")[0] ^= 1
        return [*(each.values for each in outputs[:-1]), values]

    passes = replay(exported, tmp_path, corrupted)
    assert not any(passes.values()), passes


def test_a_case_that_a_correct_device_can_fail_is_noted(exported):
    from verif.export.tosa import rejects_correct_results

    def is_noted(dtype, precise, other):
        other = dtype.from_real([other])
        expected = Expected(dtype.from_real([precise])).also(np.array([True]), other, other)
        return rejects_correct_results(tensor(dtype, (1,)), np.array([precise]), [expected])

    assert is_noted(DType.I8, 5, 6) and is_noted(DType.F32, 0.1, 0.2)
    assert not is_noted(DType.I8, 5, 5) and not is_noted(DType.F32, 1e-40, 0)
    assert not exported[1]["notes"]


def test_the_rule_follows_the_shape_of_the_bounds(exported):
    def rule(case_id):
        return read_json(exported[0] / case_id / "desc.json")["meta"]["compliance"]["tensors"]

    assert 0.4 < rule(arithmetic.ADD)["output_0"]["ulp_info"]["ulp"] < 0.51
    assert 8 < rule(arithmetic.EXP)["output_0"]["ulp_info"]["ulp"] < 17
    resize = "resize_1x4x4x4_f32_bilinear_align0_half1_scale3"
    specified = 0.006 * np.abs(np.load(exported[0] / resize / "input_0.npy")).max()
    assert 1 <= rule(resize)["output_0"]["max_relative_info"]["max"] / specified < 1.01
