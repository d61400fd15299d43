"""Devices that are wrong in their own arithmetic, not by replaying the catalogue."""

import shlex

import numpy as np
import pytest

from tests.ops.support import run_on
from tests.support import generate_here, read_json, write_outcome
from verif.core.errors import Refusal
from verif.ops import typed
from verif.suite.read import open_suite

CASES = (
    r"^resize_(1x5x7x3|2x3x5x2|1x13x11x1|1x4x4x2|1x4x4x4|1x2x3x17)_(f32|qi8|qi16)_.*half._[^_]*$"
)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return generate_here(tmp_path_factory.mktemp("suite"), CASES, witnessed=False)


@pytest.fixture
def check(suite, cli, tmp_path):
    def play(device):
        for stored in open_suite(suite).select():
            write_outcome(
                tmp_path / "results" / stored.id, device(typed(stored.case), *stored.operands())
            )
        words = [suite, tmp_path / "results", "--format=tflite", "--json", tmp_path / "r.json"]
        return cli("check", *words), read_json(tmp_path / "r.json")["diagnosis"]

    return play


def litert(case, image):
    return run_on("litert", case, image)


def without_half_pixel(case, image):
    return litert(case.with_attributes(half_pixel=False), image)


def test_litert_without_half_pixel_is_named(check):
    done, diagnosis = check(without_half_pixel)
    assert done.status == 1 and diagnosis[0]["fault"] == "half_pixel_ignored"
    assert "half_pixel = true" in done.out


def test_a_fault_in_one_data_path_is_named_for_that_type(check):
    _, (finding,) = check(
        lambda case, image: (without_half_pixel if case.dtype == "qi8" else litert)(case, image)
    )
    assert (finding["fault"], finding["dtypes"]) == ("half_pixel_ignored", ["qi8"])


def test_two_faults_are_both_named(check):
    def device(case, image):
        return without_half_pixel(case, image[:1].repeat(len(image), 0))

    assert {"half_pixel_ignored", "first_batch_repeated"} <= {f["fault"] for f in check(device)[1]}


def test_a_type_that_the_device_lacks_gets_no_diagnosis(check):
    done, diagnosis = check(lambda case, x: Refusal() if case.dtype == "qi16" else litert(case, x))
    assert diagnosis == [] and "type = qi16" in done.out and "false or true" not in done.out


def test_refused_cases_do_not_count_against_a_fault_in_those_that_run(check):
    def device(case, image):
        runs = case.attributes.mode == "bilinear" and image.shape[1] == 4
        return without_half_pixel(case, image) if runs else Refusal()

    assert check(device)[1][0]["fault"] == "half_pixel_ignored"


def test_a_refusal_is_not_named_if_another_type_runs_such_cases(check):
    def device(case, image):
        shrinks = any(np.less(case.outputs[0].shape, image.shape))
        return Refusal() if shrinks and case.dtype == "qi16" else litert(case, image)

    done, diagnosis = check(device)
    assert (done.status, diagnosis) == (1, [])


def test_a_correct_device_gets_no_diagnosis(check):
    done, diagnosis = check(litert)
    assert (done.status, diagnosis) == (0, [])


@pytest.mark.parametrize(
    "spoil",
    [
        lambda values: np.random.default_rng(0).permutation(values.ravel()).reshape(values.shape),
        lambda values: np.zeros_like(values),
        lambda values: np.where(np.arange(values.size).reshape(values.shape) == 5, 3, values),
    ],
    ids=["noise", "zeros", "stuck element"],
)
def test_an_unknown_fault_gets_no_guess_but_a_command_that_reruns(check, cli, spoil):
    done, diagnosis = check(lambda case, image: [spoil(litert(case, image)[0])])
    assert (done.status, diagnosis) == (1, [])
    line = next(line for line in done.out.splitlines() if "rerun: " in line)
    words = shlex.split(line)
    again = cli(*words[words.index("check") :])
    assert again.status == 1 and "FAIL: 1 failed of 1 " in again.out
