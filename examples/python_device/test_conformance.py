"""One pytest test for each case. In this folder: SUITE=path/to/out python -m pytest"""

import os

import my_device
import pytest

from verif.run import check_case, load_cases

CASES = [case for case in load_cases(os.environ["SUITE"], "onnx") if case.dtype == "f32"]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.id)
def test_conformance(case):
    verdict = check_case(my_device.run, case, "onnx")
    assert not verdict.is_failure, verdict.message
