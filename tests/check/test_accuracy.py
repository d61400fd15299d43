"""The accuracy datasheet."""

import junitparser
import numpy as np
import pytest

from tests.support import CASE, INTEGER_CASE, read_json
from verif.check.accuracy import accuracy_of
from verif.check.examination import Terms, verdict_on
from verif.core.answer import Answer, Computation, Expected, Interval, within
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.tensor import tensor
from verif.suite.read import open_suite

F32 = DType.F32


def measured(expected, got, computation=Computation.ROUNDED):
    spec = tensor(F32, expected.values.shape)
    answer = Answer("exact", "", (), (expected,), computation)
    case = Case(F32, (), outputs=(spec,), id="op_1", op="op")
    return accuracy_of(case, [F32.from_real(got)], answer)


def test_errors_are_signed_ulps_of_the_expected_value():
    right = Expected(F32.from_real([1, 1024, -3, 0, np.nan, 5]))
    found = measured(right, [1 + 2**-22, 1024 + 2**-13, -3 - 7 * 2**-22, 0, np.nan, np.inf])
    assert (found.elements, found.exact, found.not_finite) == (6, 2, 1)
    assert (found.worst, found.mean) == (7, (2 + 1 - 7) / 5)


def test_in_a_sum_a_value_near_zero_has_the_ulp_of_the_median():
    right = Expected(F32.from_real([0, 1, 1, 4]))
    assert measured(right, [2**-21, 1, 1, 4], Computation.APPROXIMATED).worst == 4


def test_another_right_result_is_inexact_but_no_error():
    right = within(np.array([1e-40, 2.0, 1.0]), 2**-23, F32)
    right = right.also(np.array([False, True, False]), *[F32.from_real([0, 9, 0])] * 2)
    found = measured(right, [0, 9, 1 + 2**-23])
    assert (found.exact, found.worst, found.mean) == (0, 1, 1)


def test_the_other_neighbour_is_no_error_whichever_is_listed_first():
    low, high = F32.from_real([1, 1]), F32.from_real([9, 9])
    right = Expected(F32.from_real([1, 9]), (Interval(low, low), Interval(high, high)))
    assert measured(right, [9, 1]).worst == 0


@pytest.mark.parametrize("reading", ["onnx_round_first", "exact"])
def test_a_result_is_measured_against_the_reading_that_it_follows(reading, tmp_path, cli):
    case_id = "grid_sample_2x3x4x8_f32_nearest_reflection_align0_opset20_dyadic_to9x11_extremes"
    selection = ("--format", "onnx", "--filter", f"^{case_id}$")
    cli("--op", "grid_sample", *selection, "--no-witness", "-j", 1, "-o", tmp_path)
    (stored,) = open_suite(tmp_path).select()
    assert not np.array_equal(*(answer.values for answer in stored.answers("onnx")))
    accuracy = verdict_on(stored, stored.answer(reading).values, Terms("onnx")).accuracy
    assert (accuracy.worst, accuracy.exact) == (0, accuracy.elements)


def test_every_report_has_the_datasheet_for_passes_too(small_suite, results, tmp_path, cli):
    path = results / CASE / "output_0.npy"
    values = np.load(path)
    values.flat[values.argmax()] = np.nextafter(values.max(), np.float32(np.inf))
    np.save(path, values)
    path = results / INTEGER_CASE / "output_0.npy"
    np.save(
        path, (values := np.load(path)) - (np.arange(256) == 5).reshape(values.shape) * np.int8(3)
    )
    reports = ("--json", tmp_path / "r.json", "--junit", tmp_path / "r.xml")
    out = cli("check", small_suite, results, *reports).out

    document = read_json(tmp_path / "r.json")
    assert document["counts"]["fail"] == 1
    floats, integers = document["accuracy"]
    assert (floats["unit"], floats["worst_error"], floats["worst_case"]) == ("ulps", 1, CASE)
    assert (integers["unit"], integers["worst_error"], integers["cases"]) == ("steps", 3, 3)
    assert integers["mean_error"] == pytest.approx(-3 / 768)
    assert integers["exact_share"] == 767 / 768
    text = "worst 3 steps, mean -0.0039, 99.8% exact"
    assert f"resize qi8: {text}" in out
    _, suite = junitparser.JUnitXml.fromfile(str(tmp_path / "r.xml"))
    assert {entry.name: entry.value for entry in suite.properties()}["accuracy.qi8.steps"] == text
