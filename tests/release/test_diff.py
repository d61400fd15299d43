import json
import shutil
import sys

import numpy as np
import pytest

from tests.cli.test_usage import FRAMEWORKS
from tests.release.selections import LONE_CASE, write_suite
from tests.support import CASE, COMMAND, edit_manifest, forge, read_json, run_process
from verif.suite import npy


@pytest.fixture
def new(here):
    """The resize folder of a copy of the suite `whole`."""
    return shutil.copytree(here / "whole", here / "new") / "resize"


def differences(cli):
    """The lines under CASE, which must be the only case that changed."""
    status, out, _ = cli("diff", "whole", "new")
    heading, *lines, operator, total = out.splitlines()
    assert (status, heading) == (1, f"changed {CASE}")
    assert operator.startswith("resize: 1 changed (") and total.startswith("DIFFERENT: ")
    return [line.strip() for line in lines]


def edit_case(folder, change):
    document = read_json(folder / CASE / "case.json")
    change(document)
    forge(folder, "case.json", json.dumps(document).encode())


def test_equal_suites(cli, new):
    count = len(list(new.parent.glob("*/*/case.json")))
    assert cli("diff", "whole", "new") == (0, f"EQUAL: {count} cases\n", "")
    assert cli("diff", "whole", "new", "-q") == (0, "", "")


def test_added_and_removed(cli, new):
    status, out, _ = cli("diff", new, "whole")
    assert status == 1 and out.splitlines()[:2] == [f"added {LONE_CASE}", "split: 1 added"]
    status, out, _ = cli("diff", "whole", new, "--op", "split", "-q")
    assert (status, out) == (1, "split: 1 removed\nDIFFERENT: 1 cases: 1 removed\n")
    assert cli("diff", "whole", new, "--op", "resize").status == 0
    cli("diff", "whole", new, "--filter", "nothing").assert_error(2, "matches no case")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("input_0.npy", "input: input_0: 2 of 64 elements differ"),
        ("expected_0.npy", "answer: exact, output 0: 2 of 256 elements differ"),
        ("upper_0.npy", "bound: exact, output 0, upper 0: 2 of 256 elements differ"),
    ],
)
def test_one_step_in_an_array(cli, new, name, line):
    values = np.load(new / CASE / name)
    values.flat[:2] = np.nextafter(values.flat[:2], np.float32(np.inf))
    forge(new, name, npy.dump(values))
    assert differences(cli) == [line]


def test_elements_are_compared_as_bits(cli, here, new):
    values = np.full((1, 4, 4, 4), np.nan, np.float32)
    for folder, zero in ((here / "whole/resize", 0.0), (new, -0.0)):
        values.flat[0] = zero
        forge(folder, "input_0.npy", npy.dump(values))
    assert differences(cli) == ["input: input_0: 1 of 64 elements differ"]


@pytest.mark.parametrize(
    ("change", "line"),
    [
        (lambda case: case["attributes"].update(half_pixel=1), "attributes: half_pixel: true -> 1"),
        (lambda case: case["attributes"].pop("layout"), 'attributes: layout: "NHWC" -> absent'),
        (
            lambda case: case["inputs"][0].update(dynamic=[0]),
            "input: input_0 dynamic: absent -> [0]",
        ),
        (
            lambda case: case["answers"][0]["outputs"][0]["intervals"].clear(),
            "bound: exact, output 0, lower 0: lower_0.npy -> absent",
        ),
        (lambda case: case["answers"][0].update(formats=[]), "answer: formats of exact: "),
        (lambda case: case["answers"][0].pop("computation"), "tolerance: computation of exact: "),
        (lambda case: case.update(tolerated_answers=case["answers"]), "tolerance: "),
        (lambda case: None, "other: the bytes of case.json"),
    ],
)
def test_a_change_in_the_description(cli, new, change, line):
    edit_case(new, change)
    assert differences(cli)[0].startswith(line)


def test_a_model(cli, new):
    forge(new, "model.tflite", b"another")
    assert differences(cli) == ["model: tflite: the bytes differ"]


def test_a_case_that_left_the_selection_is_changed(cli, new):
    tag = read_json(new / CASE / "case.json")["tags"][0]
    edit_case(new, lambda case: case.update(tags=["moved"]))
    edit_manifest(
        new, lambda m: next(e for e in m["cases"] if e["id"] == CASE).update(tags=["moved"])
    )
    for name in (tag, "moved"):
        assert (
            f"changed {CASE}\n    other: tags: " in cli("diff", "whole", "new", "--tag", name).out
        )


def test_equal_manifests_hide_nothing(cli, new):
    shutil.copytree(new / CASE, new / "stray")
    cli("diff", "whole", "new").assert_error(2, "the manifest does not list")
    shutil.rmtree(new / "stray")
    (new / CASE / "expected_0.npy").write_bytes(b"")
    cli("diff", "whole", "new").assert_error(2, "does not match its hash")


def test_another_seed_changes_inputs_and_loads_no_framework(here):
    write_suite(here / "new", seed=1)
    command = [sys.executable, "-X", "importtime", COMMAND[1]]
    status, out, err = run_process("diff", "whole", "new", "--op", "split", command=command)
    assert status == 1 and out.endswith("1 changed (input 1, answer 1)\n")
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in err.splitlines()}
    assert "numpy" in imported and not imported & FRAMEWORKS
