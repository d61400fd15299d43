"""A case that runs one loaded model several times, in every command."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from tests.shrink.reducing import shrunk_on
from tests.shrink.support import installed, loaded, refuse, trial_of, with_fault
from tests.support import read_json
from verif.check.examination import Terms
from verif.devices import RUNTIMES
from verif.run import check_case, load_cases
from verif.run.device import BuiltIn

RUNNING_TOTAL = """[[cases]]
op = "variable"
dtype = "f32"
invocations = 3
inputs = [{ values = [[1, 0], [2, 0], [3, -5]] }, { values = [10, 1], constant = true }]
attributes = { update = "accumulate", reads = "after" }

[[cases]]
op = "if"
dtype = "f32"
invocations = 2
inputs = [{ values = [true, false] }, { values = [[1], [3]] }, { values = [[2], [4]] }]
attributes = { then_branch = "keep", else_branch = "rotate" }
"""
ACCUMULATING = "variable_2x19_f32_with2x19_accumulate_before_constant1_invoked4"
BRANCHING = "if_scalar_f32_with2x19_2x19_2x19_rotate_keep_invoked4"


@pytest.fixture
def out(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(RUNNING_TOTAL)
    generated = cli("--cases", tmp_path / "mine.toml", "-o", tmp_path / "out", "-j", 1)
    assert generated.status == 0 and "disagrees" not in generated.out
    return tmp_path / "out"


def test_each_run_has_its_own_files_in_every_layout_that_can_hold_them(cli, out, tmp_path):
    branching, total = load_cases(out)
    folder = out / "variable" / total.id
    assert read_json(folder / "case.json")["invocations"] == 3 and "invocations" in total.tags
    assert np.load(folder / "input_2.npy").tolist() == [3, -5]
    assert [np.load(folder / f"expected_{at}.npy").tolist() for at in range(3)] == [
        [11, 1],
        [13, 1],
        [16, -4],
    ]

    def forgetful(job):
        return [job.operands[1] + value for (value,) in job.invocations]

    def right(job):
        return list(job.operands[1] + np.cumsum(job.inputs, axis=0))

    assert check_case(right, total).status == "pass"
    assert [each.output for each in check_case(forgetful, total).mismatches] == [1, 2]

    for layout in ("onnx", "raw"):
        assert cli("export", out, "--as", layout, "-o", tmp_path / layout, "-j", 1).status == 0
    second = tmp_path / "onnx" / f"test_{branching.id}" / "test_data_set_1"
    stored = [numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(second.iterdir())]
    assert [each.tolist() for each in stored] == [False, [3], [4], [4], [3]]
    parameters = (tmp_path / "raw" / total.id / "parameters.txt").read_text()
    assert "case.invocations int 1 3\n" in parameters
    refused = cli("export", out, "--as", "tosa", "-o", tmp_path / "tosa", "-j", 1)
    assert refused.status == 2 and "runs a model once" in refused.err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("[[1, 0], [2, 0], [3, -5]]", "[[1, 0], [2, 0]]"), "a first axis of 3"),
        (('op = "if"', 'op = "select"'), "select keeps no state"),
    ],
)
def test_a_wrong_entry_gets_one_line(cli, tmp_path, change, message):
    text = RUNNING_TOTAL.replace(*change)
    (tmp_path / "mine.toml").write_text(
        text.rpartition("attributes")[0] if "select" in text else text
    )
    cli("--cases", tmp_path / "mine.toml", "--list").assert_error(2, message)


def test_a_lost_state_shrinks_to_two_invocations_of_one_element():
    device = with_fault("variable", "initializer_rerun")
    shrunk, _ = shrunk_on(device, "variable", ACCUMULATING, "tflite")
    assert shrunk.best.case.invocations == 2
    assert {spec.size for spec in shrunk.best.case.operands} == {1}


@pytest.mark.parametrize("name", sorted(set(RUNTIMES) - {"tensorflow", "mnn", "tvm", "iree"}))
def test_a_script_runs_every_invocation(name, tmp_path):
    runtime = installed(name)
    terms = Terms(runtime.format)
    op, case_id = ("if", BRANCHING) if runtime.format == "onnx" else ("variable", ACCUMULATING)
    script = loaded(tmp_path, trial_of(refuse, op, case_id, terms), BuiltIn(runtime), terms)
    assert script["main"]() == 0
    script["INVOCATIONS"].reverse()
    assert script["main"]() == 1
