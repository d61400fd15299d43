"""What real and simulated devices get for resize and grid_sample."""

from dataclasses import replace

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from tests.devices.support import named, on, verdict_for, verdict_of
from tests.ops.support import cases_of
from verif.core.case import NONCANONICAL, RUNTIME_PARAMETERS
from verif.core.dtypes import DType
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.resize.reference import EXACT, along

CROPPED = "resize_2x2x7x5_f32_cubic_tf_crop_and_resize_to2x2x3x12_fill7_nchw_opset19"
ALIGNED = "resize_1x2x7x9_f32_cubic_align_corners_am0.5_by1x1x1.5x0.6_nchw_opset19"
CUBIC_BORDER = "grid_sample_1x2x1x5_f32_cubic_border_align0_opset20_mixed_to5x9"
OLD_VOLUME = "grid_sample_2x2x3x5x7_f32_bilinear_zeros_align0_opset16_inside_to4x3x6_rank5_refused"
BOTH_FLAGS = "resize_1x4x4x4_f32_bilinear_align1_half1_scale2_refused"
ORT = "onnxruntime"


@pytest.mark.parametrize(
    ("device", "case_id", "answer"),
    [
        on("tract", ALIGNED, "onnx_fractional_length"),
        on(ORT, ALIGNED, "exact"),
        on(
            "tract",
            "resize_1x2x7x9_f32_linear_tf_crop_and_resize_by1x1x1.5x0.6_fill7_nchw_opset19",
            "onnx_fractional_length",
        ),
        on(
            "tract",
            "resize_1x2x3x4_f32_nearest_by1x1x3x2_nchw_opset10",
            "onnx_asymmetric_round_prefer_floor",
        ),
        on("tract", CUBIC_BORDER, "onnx_point_clamped"),
        on(ORT, CUBIC_BORDER, "exact"),
    ],
)
def test_each_reading_passes_by_name(device, case_id, answer):
    verdict = verdict_of(device, case_id)
    assert (verdict.status, verdict.answer) == ("pass", answer)


@pytest.mark.parametrize(
    ("device", "case_id", "words"),
    [
        on("tract", CROPPED, "NNAPI"),
        on("tract", "resize_1x9x7x2_f32_nearest_align1_half0_to17x13_special", "sign of a zero"),
        on("tract", OLD_VOLUME, "does not demand a refusal"),
        on("litert-xnnpack", BOTH_FLAGS, "does not demand a refusal"),
        on(
            ORT,
            "resize3d_1x2x7x9x3_u8_linear_half_pixel_antialias1_by1x1x1.5x0.6x1.75_ncdhw_opset19",
            "rounds after each axis",
        ),
    ],
)
def test_what_breaks_no_rule_is_tolerated(device, case_id, words):
    verdict = verdict_of(device, case_id)
    assert verdict.status == "tolerated" and words in verdict.remark


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        on("tract", "resize_1x3x5x3_f32_cubic_pytorch_half_pixel_to1x3x1x3_nchw_opset19"),
        on("tract", "grid_sample_2x3x5x7_f32_cubic_zeros_align0_opset20_vast_to6x9"),
        on(ORT, "resize_2x2x7x5_u8_cubic_half_pixel_antialias1_to2x2x3x12_nchw_opset19"),
        on(ORT, "grid_sample_2x3x5x7_f32_linear_border_align0_opset20_huge_to6x9"),
    ],
)
def test_what_breaks_the_text_fails(device, case_id):
    verdict = verdict_of(device, case_id)
    assert (verdict.status, verdict.cause) == ("fail", "values")


def built_for(format_name, case_id):
    return build_case(named(case_id), 42, [format_name])


@pytest.mark.parametrize(
    ("case_id", "status"),
    [
        (CUBIC_BORDER, "pass"),
        # With an f16 grid, it computes coordinates in f16.
        ("grid_sample_2x3x5x7_f16_linear_zeros_align0_opset20_just_outside_to6x9", "tolerated"),
    ],
)
def test_onnx_s_own_evaluator(case_id, status):
    built = built_for("onnx", case_id)
    feeds = dict(zip(("input_0", "input_1"), built.operands, strict=True))
    outputs = ReferenceEvaluator(built.models["onnx"]).run(None, feeds)
    assert verdict_for(built, "onnx", outputs).status == status


def with_fault(name, format_name, case_id):
    built = built_for(format_name, case_id)
    (fault,) = (each for each in operator_named(built.case.op).faults if each.name == name)
    assert fault.reaches(built.case)
    return verdict_for(built, format_name, fault.outcome(built.case, built.operands)).status


def test_f16_coordinates_fail_on_a_long_axis():
    case_id = next(i for i in cases_of("grid_sample") if "_1x1x2x4099_f16_linear" in i)
    assert with_fault("coordinate_in_float16", "onnx", case_id) == "fail"


def test_the_ratio_of_lengths_is_tolerated_unless_the_transform_rules_it_out():
    case_id = "resize_1x2x7x9_f32_cubic_{}_by1x1x1.5x0.6_nchw_opset19".format
    assert with_fault("scale_replaced_by_ratio", "onnx", case_id("half_pixel")) == "tolerated"
    assert with_fault("scale_replaced_by_ratio", "onnx", case_id("half_pixel_symmetric")) == "fail"


def test_a_blend_in_f16_is_tolerated_and_a_larger_error_is_not():
    def lerp(dtype, values, axes, taps):
        for axis, (indices, weights) in zip(axes, taps, strict=True):
            low, high = (values.take(column, axis.index) for column in indices.T)
            values = low + (high - low) * along(axis, weights[:, 1].astype(np.float16), 4)
        return values

    built = built_for("tf", "resize_1x35x67x1_f16_bilinear_align0_half1_to67x131")
    outputs = replace(EXACT, blend=lerp).run(built.case, built.operands)
    assert verdict_for(built, "tf", outputs).status == "tolerated"
    assert verdict_for(built, "tf", [outputs[0] * np.float16(1.02)]).status == "fail"


def test_qi16_bilinear_with_a_32_bit_accumulator_fails_tflite_s_smoke_cases():
    case_id = "resize_1x2x2x1_qi16_bilinear_align0_half1_to131x137_extremes"
    built = built_for("tflite", case_id)
    assert "smoke" in built.case.tags

    def weights(count):
        upper = np.clip(4 * np.arange(count) + 2 - count, 0, 2 * count)
        return np.stack([2 * count - upper, upper], axis=1)

    def status(accumulator):
        total = (weights(131) @ built.operands[0].reshape(2, 2) @ weights(137).T).astype(
            accumulator
        )
        output = np.rint(total / (262 * 274)).astype(np.int16).reshape(1, 131, 137, 1)
        return verdict_for(built, "tflite", [output]).status

    assert (status(np.int64), status(np.int32)) == ("pass", "fail")


@pytest.mark.parametrize("dtype", [DType.F32, DType.F16, DType.BF16])
def test_a_tosa_device_may_flush_subnormals(dtype):
    def flushed(values):
        real = dtype.to_real(values)
        return dtype.from_real(np.where(abs(real) < dtype.smallest_normal, 0 * real, real))

    operator, changed = operator_named("resize"), 0
    for case in cases_of("resize").values():
        if (case.dtype, case.data) == (dtype, "extremes") and not operator.obstacle(case, "tosa"):
            built = build_case(case, 42, ["tosa"])
            output = flushed(EXACT.run(case, [flushed(built.operands[0])])[0])
            changed += output.tobytes() != built.answers[0].values[0].tobytes()
            assert verdict_for(built, "tosa", [output]).status == "pass", case.id
    assert changed > 1


@pytest.mark.parametrize(
    ("format_name", "case_id", "status"),
    [
        ("onnx", "resize_1x2x3x4_f32_onnx_both_refused", "fail"),
        ("onnx", "resize_1x2x3x4_f32_onnx_zero_scale_refused", "tolerated"),
        ("tosa", "resize_1x17x1x1_i8_tosa_sixteenth_y_refused", "fail"),
        ("tf", BOTH_FLAGS, "tolerated"),
    ],
)
def test_running_an_illegal_model_fails_where_the_specification_says_so(
    format_name, case_id, status
):
    built = built_for(format_name, case_id)
    (output,) = built.case.outputs
    ran = [np.ones(output.shape, output.dtype.storage)]
    assert verdict_for(built, format_name, ran).status == status


def test_tags_by_which_a_device_declines_cases():
    for case in cases_of("resize").values():
        assert (RUNTIME_PARAMETERS in case.tags) == (len(case.inputs) > 1)
        is_valid_with_both = "align1_half1" in case.id and not case.expects_refusal
        assert (NONCANONICAL in case.tags) == is_valid_with_both
