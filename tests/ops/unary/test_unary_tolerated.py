"""Where the unary operators' tolerated answers begin and end."""

from dataclasses import replace

import numpy as np
import pytest

from tests.devices.support import named, verdict_for
from tests.ops.support import cases_of
from tests.ops.unary.stating import case_of
from verif.check.judge import Status
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.ops import operator_named


def given(case_id, *values):
    case = named(case_id)
    operands = [case.dtype.from_real(np.reshape(values, case.operands[0].shape))]
    answers = operator_named(case.op).answers(case, operands, FORMATS)
    return replace(build_case(case, 42, []), operands=operands, answers=answers)


def status(built, values, format_name="tflite"):
    stored = built.case.dtype.from_real(values)
    return verdict_for(built, format_name, [stored]).status


@pytest.mark.parametrize(("op", "x"), [("sigmoid", -8), ("log", 1.001), ("tanh", 0.001)])
def test_a_lone_small_result_may_have_the_error_of_one(op, x):
    built = given(f"{op}_scalar_f32", x)
    exact = built.answers[0].values[0].astype(np.float64)
    assert status(built, exact + 2**-22) is Status.TOLERATED
    assert status(built, exact + 2**-22, "tosa") is Status.FAIL
    assert status(built, exact + 2**-20) is Status.FAIL


def test_zero_is_no_small_result():
    assert status(given("sigmoid_scalar_f16", -8), 0) is Status.FAIL


def test_only_a_float_node_lends_its_error_to_a_fine_output():
    case = case_of("tanh", DType.QI16, (64,), (1e-8, 0), (1e-8, 0))
    built = build_case(case, 1, ["onnx"])
    exact = built.answers[0].values[0].astype(np.float64)
    assert status(built, exact + 40, "onnx") is Status.TOLERATED  # 4 epsilon is 48 steps.
    assert status(built, exact + 60, "onnx") is Status.FAIL
    built = build_case(case_of("gelu", DType.QI8, (64,), (2e-7, 0), (1e-7, 0)), 1, FORMATS)
    assert [each.formats for each in built.answers if each.is_tolerated] == [("onnx",)]


def test_an_output_within_the_error_of_the_float_node_gets_no_onnx_model():
    built = build_case(case_of("tanh", DType.QI8, (64,), (1e-9, 0), (1e-9, 0)), 1, FORMATS)
    assert list(built.models) == ["tosa"]
    assert not any(answer.is_tolerated for answer in built.answers)


def test_gelu_may_keep_minus_infinity_only():
    assert status(given("gelu_scalar_f32", -np.inf), -1) is Status.FAIL
    built = build_case(named("gelu_21_f32_infinities"), 42, ["tflite", "tosa"])
    kept = np.where(built.operands[0] == -np.inf, -np.inf, built.answers[0].values[0])
    assert status(built, kept) is Status.TOLERATED
    assert status(built, kept, "tosa") is Status.FAIL


@pytest.mark.parametrize(
    "case_id", ["rsqrt_32x64_qi16_faint_sweep", "log_32x64_qi16_sweep", "tanh_32x64_qi16_sweep"]
)
def test_a_device_nearer_than_litert_is_tolerated_and_a_further_one_fails(case_id):
    built = build_case(named(case_id), 42, ["tflite"])
    values = {answer.name: answer.values[0].astype(np.float64) for answer in built.answers}
    exact, error = values["exact"], values["litert"] - values["exact"]
    is_coarse = np.abs(error) > 1
    assert status(built, exact - error * is_coarse) is Status.TOLERATED
    assert status(built, exact + 4 * error) is Status.FAIL
    assert status(built, exact - 1) is Status.FAIL


@pytest.mark.parametrize(
    ("op", "x", "rounded", "further"),
    [
        # atanh(2^-k - 1) is -(k + 1) ln(2) / 2. This input may move to 3 * 2^-24 from -1,
        # or to 2^-25.
        ("atanh", 2**-24 - 1, -12 * np.log(2), -11.5 * np.log(2)),
        ("atanh", 2**-24 - 1, -9.01, -9.02),
        ("atanh", -0.9998058, -4.6199055, -4.6205),
        # acos(1 - d) and acosh(1 + d) are sqrt(2 d), and asin is a quarter turn less that.
        ("acos", 1 - 2**-23, 6.8e-4, 7.1e-4),
        ("asin", 1 - 2**-23, np.pi / 2 - 6.8e-4, np.pi / 2 - 7.1e-4),
        ("acosh", 1 + 2**-23, 6.8e-4, 7.1e-4),
    ],
)
def test_a_steep_inverse_may_have_the_result_of_a_rounded_input(op, x, rounded, further):
    built = given(f"{op}_scalar_f32", x)
    assert status(built, rounded, "onnx") is Status.TOLERATED
    assert status(built, further, "onnx") is Status.FAIL


def test_an_input_of_one_is_not_rounded():
    assert status(given("acos_scalar_f32", 1), 3e-4, "onnx") is Status.FAIL
    assert status(given("atanh_scalar_f32", 1), 8.66, "onnx") is Status.FAIL


def test_hard_swish_may_overflow_only_where_six_times_its_input_does():
    assert status(given("hard_swish_scalar_f32", 6e37), np.inf, "onnx") is Status.TOLERATED
    assert status(given("hard_swish_scalar_f32", 5e37), np.inf, "onnx") is Status.FAIL
    assert status(given("hard_swish_scalar_f16", 6e4), np.inf, "onnx") is Status.FAIL


def test_a_slope_may_be_cast_toward_zero():
    # In bf16, 0.2 lies between 204/1024 and 205/1024.
    built = given("hard_sigmoid_scalar_bf16", -2.46875)
    assert status(built, 0.5 - 2.46875 * 204 / 1024, "onnx") is Status.TOLERATED
    assert status(built, 0.5 - 2.46875 * 203 / 1024, "onnx") is Status.FAIL


def test_a_flat_hard_sigmoid_may_clamp_only_the_nan_of_an_infinity():
    built = build_case(named("hard_sigmoid_21_f32_alpha0.0_beta0.25_infinities"), 42, ["onnx"])
    is_infinite = np.isinf(built.operands[0])
    for end in (0, 1):
        assert status(built, np.where(is_infinite, end, 0.25), "onnx") is Status.TOLERATED
    assert status(built, np.where(is_infinite, 0.5, 0.25), "onnx") is Status.FAIL
    assert status(built, np.ones(21), "onnx") is Status.FAIL


def test_only_tosa_demands_a_refusal():
    refusals = [c for op in ("sigmoid", "gelu") for c in cases_of(op).values() if c.rule]
    demanded = {(c.id, name) for c in refusals for name in c.meant_for if c.must_be_refused(name)}
    assert demanded == {(f"{op}_2x3_f32_transposed", "tosa") for op in ("sigmoid", "gelu")}
    assert len(refusals) > len(demanded)
