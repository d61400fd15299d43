"""Verdicts on devices that round in another way."""

import numpy as np
import pytest

from tests.devices.support import named, verdict_for
from tests.ops.support import primary
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.conversions.cast import cast_call
from verif.ops.kit.arithmetic.quantization import saturated, scale_of
from verif.ops.kit.arithmetic.rounding import ROUNDINGS
from verif.ops.kit.arithmetic.steps import flushed_to_zero, load
from verif.ops.kit.types import F32, I64


def onnx_and_steps(case_id):
    built = build_case(named(case_id), 42, ["onnx"])
    (source,), (output,) = built.case.operands, built.case.outputs
    return built, load(source, built.operands[0]) / scale_of(output)


WITH_MANY_TIES = [
    "quantize_32x3_f32_to_qi8_scale0.25_zp0_ties",
    "quantize_32x3_f16_to_qi8_scale0.25_zp5_even_ties",
    *(f"rescale_16x16_{t}_to_{t}_ratio0.5_ties" for t in ("qi8", "qu8", "qi16")),
]


@pytest.mark.parametrize("case_id", [*WITH_MANY_TIES, "quantize_5x9_f16_to_qu8_scale1"])
def test_onnxs_stored_answer_has_ties_to_even(case_id):
    built, steps = onnx_and_steps(case_id)
    assert (np.rint(steps) != ROUNDINGS["away"](steps)).any()
    first = next(answer for answer in built.answers if "onnx" in answer.formats)
    np.testing.assert_array_equal(first.values[0], saturated(built.case.outputs[0], np.rint(steps)))


@pytest.mark.parametrize("rule", ["away", "up"])
@pytest.mark.parametrize("case_id", WITH_MANY_TIES)
def test_another_tie_rule_fails_in_onnx(case_id, rule):
    built, steps = onnx_and_steps(case_id)
    result = saturated(built.case.outputs[0], ROUNDINGS[rule](steps))
    assert verdict_for(built, "onnx", [result]).status == "fail"


@pytest.mark.parametrize(
    ("format_name", "status"),
    [("tf", "fail"), ("tflite", "tolerated"), ("onnx", "tolerated"), ("tosa", "pass")],
)
def test_a_bf16_that_is_the_top_half_of_the_float32(format_name, status):
    built = build_case(named("cast_32x19_f32_to_bf16_edges"), 42, [format_name])
    top_half = (built.operands[0].view("u4") >> 16).astype("u2")
    assert verdict_for(built, format_name, [top_half]).status == status


@pytest.mark.parametrize("wrong", [{"nan": np.inf, "posinf": np.inf}, {"nan": np.nan}])
def test_a_cast_must_keep_nan_and_infinity(wrong):
    built = build_case(named("cast_32x19_f32_to_f16_edges"), 42, ["tflite"])
    result = np.nan_to_num(built.answers[0].values[0], neginf=-np.inf, **wrong)
    assert verdict_for(built, "tflite", [result]).status == "fail"


def test_a_float_saturates_at_the_very_ends_of_i64():
    case = operator_named("cast").case_of(cast_call(F32, I64, (3,), rounding="even"))
    (expected,) = primary(case, [2.0**63, -np.inf, 2.0**63 - 2.0**39])
    assert expected.values.tolist() == [2**63 - 1, -(2**63), 2**63 - 2**39]


@pytest.mark.parametrize(
    "case_id",
    [
        "quantize_256x256_f16_to_qi16_every_input",
        "cast_32x19_f16_to_f32_edges",
        "cast_32x19_f32_to_bf16_edges",
        "cast_32x19_f32_to_i8_even_edges",
        "fakequant_27_f32_fromm1.1to2.7_bits8_narrow0_edges",
    ],
)
def test_a_tosa_device_may_flush_subnormal_inputs(case_id):
    built = build_case(named(case_id), 42, ["tosa"])
    case, real = built.case, built.case.dtype.to_real(built.operands[0])
    flushed = flushed_to_zero(case.dtype, real)
    assert flushed is not real
    (right,) = operator_named(case.op).reference(case, [case.dtype.from_real(flushed)])
    assert verdict_for(built, "tosa", [right.values]).status == "pass"
