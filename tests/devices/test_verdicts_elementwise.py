"""What real devices are told about the unary and binary operators."""

import pytest

from tests.devices.support import needs, on, verdict_of
from verif.check.judge import Status


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        on("tract", "sigmoid_1x4x4x4_f32"),
        on("tract", "erf_1x4x4x4_f32"),
        on("tract", "tanh_21_f32_infinities"),
        on("tract", "relu_21_f32_nan"),
        on("tract", "max_27x27_f32_with27x27_special"),
        on("tract", "gelu_21_f32_approximatetanh_infinities"),
        on("tract", "floor_div_23x25_f32_with23x25_close"),
        on("tract", "floor_div_6x6_f16_with6"),
        on("litert-xnnpack", "exp_21_f32_nan"),
        on("litert-xnnpack", "gelu_21_f16_approximatetanh_infinities"),
        on("onnxruntime", "mul_23x25_qi8_with23x25_ties"),
        on("onnxruntime", "sigmoid_259x257_qi16_every"),
    ],
)
def test_what_breaks_no_rule_does_not_fail(device, case_id):
    # Which of the two it is depends on the processor's vector instructions.
    assert verdict_of(device, case_id).status in (Status.PASS, Status.TOLERATED)


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        *(on("litert", f"{op}_27x27_f32_with27x27_special") for op in ("add", "sub", "mul")),
        on("litert", "add_27x27_f16_with27x27_special"),
        on("litert", "addn_27x27_f32_of4_special"),
        on("litert", "rcp_24_f32_edges"),
        on("tflite-micro", "add_27x27_f32_with27x27_special"),
    ],
)
def test_a_clamped_infinity_is_tolerated_in_tflite(device, case_id):
    verdict = verdict_of(device, case_id)
    assert verdict.status is Status.TOLERATED
    assert "clamp an infinity" in verdict.remark


@pytest.mark.parametrize(
    ("device", "case_id", "answer"),
    [
        on("tflite-micro", "rsqrt_32x64_qi16_faint_sweep", "micro"),
        on("tflite-micro", "rsqrt_259x257_qi16_every", "micro"),
        on("litert", "rsqrt_32x64_qi16_faint_sweep", "litert"),
    ],
)
def test_both_of_tflites_reference_kernels_pass_rsqrt(device, case_id, answer):
    verdict = verdict_of(device, case_id)
    assert (verdict.status, verdict.answer) == (Status.PASS, answer)


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        on("tract", "squared_difference_1x3_i32_with4x3_dynamic0"),
        on("tract", "square_39_i32_edges"),
        on("tflite-micro", "relu6_7x7_qi8"),
        on("tflite-micro", "relu6_7x7_qi16"),
        on("tflite-micro", "add_23x25_i32_with23x25_magnitudes_relu"),
    ],
)
def test_real_bugs_fail(device, case_id):
    verdict = verdict_of(device, case_id)
    assert (verdict.status, verdict.cause) == (Status.FAIL, "values")


@needs("tract")
@pytest.mark.parametrize("case_id", ["softplus_24_f32_edges", "softplus_259x257_f16_every"])
def test_a_softplus_that_overflows_as_onnxs_function_does_is_tolerated(case_id):
    assert verdict_of("tract", case_id).status == "tolerated"
