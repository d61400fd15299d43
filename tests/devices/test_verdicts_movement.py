"""What real devices are told about operators that move data."""

import pytest

from tests.devices.support import named, needs, on, verdict_for, verdict_of
from verif.check.features import FEATURES
from verif.check.judge import Status
from verif.generate.build import build_case

MICRO = "tflite-micro"


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        on(MICRO, "split_3_f32_axis0_count2_opset13_refused"),
        on("litert", "transpose_3x3x3_f32_perm0.1.1_refused"),
    ],
)
def test_running_a_model_that_no_specification_forbids_is_tolerated(device, case_id):
    assert verdict_of(device, case_id).status is Status.TOLERATED


@pytest.mark.parametrize(
    ("device", "case_id"),
    [
        on("tract", "pad_2x3x4_f32_withscalar_pads1.2_axes1_edge_constant1"),
        on(MICRO, "space_to_batch_2x1x2x2_qi8_block1.1_pads0.2.1.1"),
        on("litert", "scatter_nd_6x10_qi8_with6x1_shape8.10_extremes"),
    ],
)
def test_a_misplaced_value_fails(device, case_id):
    verdict = verdict_of(device, case_id)
    assert (verdict.status, verdict.cause) == (Status.FAIL, "values")


@pytest.mark.parametrize(
    ("case_id", "demanding", "others"),
    [
        ("gather_4x5_f32_with5_axis1_above_refused", ["onnx"], ["tflite"]),
        ("stack_3x4_f32_with3x4_axis3_refused", ["tf"], ["tflite", "onnx"]),
        ("reshape_3x4_f32_shape5.2_refused", ["tf", "tosa"], ["tflite", "onnx"]),
        ("transpose_3x3x3_f32_perm0.1.1_refused", ["tosa"], ["tf", "tflite", "onnx"]),
    ],
)
def test_running_an_illegal_model_fails_where_it_is_called_an_error(case_id, demanding, others):
    built = build_case(named(case_id), 42, [*demanding, *others])
    for name in built.models:
        status = verdict_for(built, name, built.operands[:1]).status
        assert status is (Status.FAIL if name in demanding else Status.TOLERATED), name
    assert set(built.models) == {*demanding, *others}


@pytest.mark.parametrize("dtype", ["qi8", "qu8", "qi16"])
def test_a_rescaling_concat_fails_in_onnx_if_ties_go_away_from_zero(dtype):
    case_id = f"concat_8x5_{dtype}_with8x32_8x33_axis1_ties"
    built = build_case(named(case_id), 42, ["onnx"])
    assert verdict_for(built, "onnx", built.answers[0].values).status is Status.FAIL
    assert verdict_of("onnxruntime", case_id).status is Status.PASS


@needs(MICRO)
def test_tflite_micro_can_decline_the_short_strided_slice_that_it_refuses():
    is_declined = FEATURES["noncanonical_forms"].is_used_by
    short = "strided_slice_3x4x5_qi8_begin1_end3_strides1"
    spelt_out = "strided_slice_260x24_qi8_begin1.1_end1.1_strides257.1_beginmask2_endmask3"
    assert is_declined(named(short)) and verdict_of(MICRO, short).status is Status.FAIL
    assert not is_declined(named(spelt_out)) and verdict_of(MICRO, spelt_out).status is Status.PASS
