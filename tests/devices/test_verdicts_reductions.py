"""What real devices are told about their reductions and conversions."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tests.devices.support import named, on, verdict_for, verdict_of
from verif.check.judge import Status
from verif.generate.build import build_case


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        on("tract", "reduce_product_263x2x3_f16_axesm1_keep0"),
        on("tract", "reduce_sum_23x29x2_f16_axes0.1_keep1_onesign"),
        on("tract", "softmax_6x13_f16_axism1_large"),
        on("tract", "log_softmax_6x13_f16_axism1_wide"),
        on("tflite-micro", "softmax_13x21x3_qi16_axism1"),
        on("tflite-micro", "reduce_sum_3x4_qi8_axes2_keep1_refused"),
        on("litert", "reduce_max_2x3_f32_axes1_keep0_infinite"),
        on("litert-xnnpack", "reduce_max_3x4_qi8_axes1_keep0_refused"),
    ],
)
def test_what_breaks_no_rule_is_tolerated(device, case_id):
    assert verdict_of(device, case_id).status is Status.TOLERATED


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        on("tract", "quantize_27_f32_to_qi8_edges"),
        on("tract", "softmax_6x13_qi8_axism1_wide"),
        on("tract", "reduce_mean_65543_f16_axes0_keep0_needle"),
        on("tract", "reduce_max_3x0_f32_axes1_keep0"),
        on("tract", "cast_32x19_f32_to_i64_edges"),
        on("tflite-micro", "dequantize_4x4x4_qi8_to_f32_axis1"),
        on("tensorflow", "reduce_mean_24x3_f16_axes1_keep0_level"),
    ],
)
def test_a_real_bug_fails(device, case_id):
    verdict = verdict_of(device, case_id)
    assert (verdict.status, verdict.cause) == (Status.FAIL, "values")


@pytest.mark.parametrize(
    ("case_id", "status"),
    [
        ("reduce_sum_2x3x4x3x5_f16_axesm1.0.2_keep0", Status.TOLERATED),
        ("reduce_mean_23x29x2_f16_axes0.1_keep1_onesign", Status.TOLERATED),
        ("log_softmax_256x2_f16_axism1_ramp", Status.TOLERATED),
        ("log_softmax_6x13_f32_axism1_wide", Status.TOLERATED),
        ("reduce_mean_24x3_f16_axes1_keep0_level", Status.FAIL),
        ("softmax_2x3x4x2_f32_axism2_opset11", Status.FAIL),
    ],
)
def test_onnxs_reference_evaluator(case_id, status):
    built = build_case(named(case_id), 42, ["onnx"])
    evaluator = ReferenceEvaluator(onnx.load_from_string(built.models["onnx"]))
    with np.errstate(all="ignore"):
        outputs = evaluator.run(None, {"input_0": built.operands[0]})
    assert verdict_for(built, "onnx", outputs).status is status


def test_onednn_does_not_fail_for_its_way_with_a_nan():
    # TensorFlow reads the variable once. Where it has no oneDNN kernel, the case passes.
    script = (
        "from tests.devices.support import verdict_of;"
        "print(verdict_of('tensorflow', 'softmax_10x5_f32_axism1_nan').status)"
    )
    environment = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "1"}
    said = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert said.strip() in ("tolerated", "pass")


@pytest.mark.parametrize(
    "case_id", ["dequantize_2x259_qu8_to_f32_axis1", "dequantize_2x259_qu8_to_f16_axis1"]
)
def test_dequantizing_the_zero_point_apart_is_tolerated(case_id):
    built = build_case(named(case_id), 42, ["onnx"])
    quantization, storage = built.case.operands[0].quantization, built.case.outputs[0].dtype.storage
    scale, zero_point = (
        np.array(each, storage) for each in (quantization.scale, quantization.zero_point)
    )
    apart = built.operands[0].astype(storage) * scale - zero_point * scale
    assert verdict_for(built, "onnx", [apart]).status is Status.TOLERATED
    assert verdict_for(built, "onnx", [apart + scale]).status is Status.FAIL
