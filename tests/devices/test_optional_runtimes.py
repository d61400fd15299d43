"""OpenVINO and TVM. `make devices` runs these tests where both are installed."""

import sys

import numpy as np
import pytest

from tests.devices.support import named, needs, on, run
from tests.ops.support import cases_of
from tests.support import generate_here, run_script
from verif.core.errors import NoKernel, Refusal


@pytest.mark.parametrize("device", [on("openvino"), on("tvm")])
@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16", "i8", "i16", "i32", "u8", "bool"])
def test_every_type_goes_in_and_comes_out_unchanged(device, dtype):
    case = next(
        case
        for case in cases_of("split").values()
        if case.dtype == dtype and "count" in case.tags and len(case.outputs) > 2
    )
    outputs, verdict = run(device, case)
    assert verdict.status == "pass", verdict.message
    assert all(isinstance(values, np.ndarray) for values in outputs)


@pytest.mark.parametrize("device", [on("openvino"), on("tvm")])
def test_two_inputs_are_blended_in_float32(device):
    case = named("grid_sample_2x3x4x8_f32_linear_zeros_align0_opset20_ties_to5x6")
    assert run(device, case)[1].status == "pass"


@pytest.mark.parametrize(
    ("device", "case_id", "kind", "reason"),
    [
        on(
            "openvino", "resize_1x1x6x2_qi16_nearest_align0_half1_to1x9", NoKernel, "^Input element"
        ),
        on("openvino", "split_4x6_f32_axis2_count2_opset18_refused", Refusal, "[Aa]xis 2"),
        on(
            "openvino",
            "split_9x5_f32_axis1_count2_opset13_dynamic0.1_refused",
            Refusal,
            "divisible",
        ),
        on("tvm", "center_crop_pad_1x1_f32_to4x5_constant_i64", NoKernel, "CenterCropPad"),
        on("tvm", "split_4x6_f32_axis2_count2_opset18_refused", Refusal, "[Aa]xis 2"),
        on("tvm", "resize3d_1x2x2x3x4_f32_onnx_low_axis_refused", IndexError, "out of bounds"),
        on("tvm", "resize_1x2x3x4_f32_onnx_negative_scale_refused", MemoryError, "bad_alloc"),
    ],
)
def test_gaps_refusals_and_crashes_are_told_apart(device, case_id, kind, reason):
    with pytest.raises(kind, match=reason) as caught:
        run(device, named(case_id))
    assert caught.type is kind


@pytest.mark.parametrize("device", ["openvino", "tvm"])
def test_a_missing_package_is_named(cli, tmp_path, monkeypatch, device):
    suite = generate_here(tmp_path, formats=("onnx",), witnessed=False)
    monkeypatch.setitem(sys.modules, device, None)
    done = cli("run", suite, "--device", device)
    done.assert_error(2, f"needs the Python package {device}")


@needs("openvino")
@pytest.mark.parametrize(
    ("module", "loaded"), [("openvino", True), ("verif.devices.openvino", False)]
)
def test_openvino_cannot_load_an_installed_telemetry_package(tmp_path, module, loaded):
    (tmp_path / "openvino_telemetry.py").write_text("print('loaded')\nraise ImportError\n")
    done = run_script(f"import sys; sys.path.insert(0, sys.argv[1]); import {module}", tmp_path)
    assert (done.status, "loaded" in done.out) == (0, loaded), done
