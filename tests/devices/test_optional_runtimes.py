"""IREE, MNN, OpenVINO and TVM. `make devices` runs these tests where all are installed."""

import signal
import sys

import numpy as np
import pytest

from tests.devices.support import named, needs, on, run
from tests.ops.support import cases_of
from tests.support import generate_here, run_script
from verif.core.errors import NoKernel, Refusal


@pytest.mark.parametrize(
    ("device", "dtype"),
    [
        on(device, dtype)
        for device in ("iree", "mnn", "openvino", "tvm")
        for dtype in ("f32", "f16", "bf16", "i8", "i16", "i32", "u8", "bool")
        if (device, dtype) != ("mnn", "bf16")
    ],
)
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
        on("iree", "add_2x6_i32_with2x3_refusal", Refusal, "^'tosa.add' op operands"),
        on("iree", "if_scalar_f32_with2x3_2x3_add_rotate_depth3_invoked2", NoKernel, "legalize"),
        on("iree", "identity_3x9x11x1x19_i48", NoKernel, "48 bits$"),
        on("mnn", "center_crop_pad_1x1_f32_to4x5_constant_i64", NoKernel, "^These Op Not Support"),
        on("mnn", "broadcastto_19x1_bf16_shape19.260", NoKernel, "does not support bf16$"),
        on("mnn", "cast_259x257_i64_to_i32", NoKernel, "int64 values past int32$"),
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


@pytest.mark.parametrize("package", ["MNN", "openvino", "tvm"])
def test_a_missing_package_is_named(cli, tmp_path, monkeypatch, package):
    suite = generate_here(tmp_path, formats=("onnx",), witnessed=False)
    monkeypatch.setitem(sys.modules, package, None)
    done = cli("run", suite, "--device", package.lower())
    done.assert_error(2, f"needs the Python package {package}")


def test_a_missing_iree_is_named(cli, tmp_path, monkeypatch):
    pytest.importorskip("tosa_tools")
    suite = generate_here(tmp_path, formats=("tosa",), witnessed=False)
    monkeypatch.setitem(sys.modules, "iree", None)
    cli("run", suite, "--device", "iree").assert_error(2, "needs the Python package iree")


@needs("openvino")
@pytest.mark.parametrize(
    ("module", "loaded"), [("openvino", True), ("verif.devices.openvino", False)]
)
def test_openvino_cannot_load_an_installed_telemetry_package(tmp_path, module, loaded):
    (tmp_path / "openvino_telemetry.py").write_text("print('loaded')\nraise ImportError\n")
    done = run_script(f"import sys; sys.path.insert(0, sys.argv[1]); import {module}", tmp_path)
    assert (done.status, "loaded" in done.out) == (0, loaded), done


RUN_ON_MNN = """
import os, sys
from tests.devices.support import named, run
case = named("transpose_2x3x2x4x3_f32_perm3.0.4.2.1")
"""


@needs("mnn")
def test_mnn_runs_without_its_logger():
    # The hook reaches the forked process too, and ends it before anything is done.
    done = run_script(f"""{RUN_ON_MNN}
def forbid(event, arguments):
    is_logger = event == "import" and arguments[0].startswith(("MNN.tools", "aliyun"))
    if is_logger or event in ("os.system", "socket.connect", "socket.getaddrinfo"):
        os._exit(9)
sys.addaudithook(forbid)
assert run("mnn", case)[1].status == "pass"
assert sys.modules["MNN.tools.utils.log"] is None
""")
    assert done.status == 0, done


@needs("mnn")
def test_mnn_leaves_the_current_folder_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".__convert_external_data.bin").write_text("mine")
    assert run("mnn", named("transpose_2x3x2x4x3_f32_perm3.0.4.2.1"))[1].status == "pass"
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@needs("mnn")
def test_a_crash_in_mnn_is_a_crash_with_its_last_words():
    done = run_script(f"""{RUN_ON_MNN}
from verif.devices import mnn
mnn._load = lambda *_: (os.write(1, b"last words"), os.abort())
run("mnn", case)
""")
    assert (done.status, done.err) == (-signal.SIGABRT, "last words"), done


@needs("iree")
@pytest.mark.parametrize(
    "case_id",
    [
        "variable_2x19_f32_with2x19_accumulate_before_constant1_invoked4",
        "fft2d_2x4x8_f32_with2x4x8_inverse1",
        "identity_3x9x11x1x19_f8e5m2",
    ],
)
def test_iree_keeps_state_and_returns_every_output(case_id):
    assert run("iree", named(case_id))[1].status == "pass"


@needs("iree")
def test_iree_opens_no_socket_and_starts_no_workers():
    # Its one thread of its own waits for asynchronous events, and computes nothing.
    done = run_script("""
import os, sys
from tests.devices.support import named, run
case = named("transpose_2x3x2x4x3_f32_perm3.0.4.2.1")
sys.addaudithook(lambda event, _: event.startswith("socket.") and os._exit(9))
from verif.devices import iree
threads = lambda: len(os.listdir("/proc/self/task"))
before, during, stored = threads(), [], iree._stored
iree._stored = lambda *arguments: during.append(threads()) or stored(*arguments)
assert run("iree", case)[1].status == "pass"
assert during[0] <= before + 1
""")
    assert done.status == 0, done
