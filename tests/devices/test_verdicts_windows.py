"""What real runtimes and faulty ones are told about convolutions, matrix products and pools."""

import numpy as np
import pytest

from tests.devices.support import named, on, verdict_for, verdict_of
from tests.ops.support import cases_of
from verif.generate.build import build_case

DOT_PRODUCTS = (
    *("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d"),
    *("matmul", "dynamic_linear"),
)
LONG_DEPTHWISE = "depthwise_conv2d_1x65x65x1_f16_to1_k65x65_s1x1_valid_bias_opposed"


@pytest.mark.parametrize(
    ("device", "case_id", "status"),
    [
        on("tract", "avg_pool2d_1x10x11x2_f16_k9x10_s1x1_same", "tolerated"),
        on("tensorflow", "avg_pool2d_1x19x17x6_f16_k19x17_s1x1_valid_needles", "tolerated"),
        on("tract", "max_pool2d_1x8x17x1_i8_k2x1_s5x6_same", "pass"),
        on("onnxruntime", "max_pool2d_1x8x17x1_i8_k2x1_s5x6_same", "pass"),
        on("onnxruntime", "avg_pool2d_1x8x17x1_qi16_k2x1_s5x6_same", "pass"),
        on("onnxruntime", "conv2d_1x8x12x3_f32_to2_k1x2_s4x4_same_bias_relu6", "tolerated"),
        on("litert", "max_pool2d_1x2x2x2_f32_k2x2_s1x1_valid_bottomless", "tolerated"),
        on("tflite-micro", "conv2d_2x7x8x3_f32_to6_k3x3_s1x1_same_bias_special", "tolerated"),
        on("tflite-micro", "avg_pool2d_1x2x2x3_qi8_k2x2_s1x1_valid_zero_stride", "tolerated"),
        on("tract", "max_pool2d_1x2x2x2_f16_k2x2_s1x1_valid_bottomless", "fail"),
        on("tract", "avg_pool2d_1x2x3x28_f16_k2x2_s1x1_valid_plateaus", "fail"),
        on("tensorflow", "avg_pool2d_1x33x35x3_f16_k33x35_s1x1_valid_bands", "fail"),
        on("tensorflow", LONG_DEPTHWISE, "fail"),
        on("tensorflow", "conv3d_1x8x12x5x3_f32_to2_k1x2x2_s4x4x2_same_bias_relu6", "fail"),
        on("onnxruntime", "avg_pool2d_1x5x7x2_qi8_k2x2_s2x2_pad0.0.0.0_ceil1_countpad1", "fail"),
        on("onnxruntime", "dynamic_linear_24x14_qi16_to11_bias_widebias", "fail"),
    ],
)
def test_a_real_device(device, case_id, status):
    assert verdict_of(device, case_id).status == status


def status_of(built, format_name, steps):
    """Of a device that computes these numbers of steps from the output's zero point."""
    (output,) = built.case.outputs
    stored = output.dtype.from_real(steps + output.quantization.zero_point[0])
    return verdict_for(built, format_name, [stored.reshape(output.shape)]).status


def factor_of(case):
    data, weights, output = (
        np.array(spec.quantization.scale) for spec in (*case.operands[:2], *case.outputs)
    )
    return data * weights / output


def centred(built, index):
    zero = built.case.operands[index].quantization.zero_point[0]
    return built.operands[index].astype(np.int64) - zero


@pytest.mark.parametrize("op", DOT_PRODUCTS)
def test_smoke_fails_a_short_multiplier_however_it_was_shortened(op):
    cases = [c for c in cases_of(op).values() if c.data == "boundaries" and "smoke" in c.tags]
    assert {case.dtype for case in cases} == {"qi8", "qu8"}
    for case in cases:
        built = build_case(case, 7, ["tflite", "onnx", "tosa"])
        rows, channels = case.outputs[0].shape[0], case.outputs[0].shape[-1]
        inputs = centred(built, 0).reshape(rows, 16, -1).sum(axis=1)
        sums = np.broadcast_to(inputs * centred(built, 1).flat[0], (rows, channels))
        fraction, exponent = np.frexp(factor_of(case))
        for bits, status in ((15, "fail"), (16, "fail"), (24, "pass"), (31, "pass")):
            for shorten in (np.rint, np.floor):
                factor = np.ldexp(shorten(fraction * 2**bits), exponent - bits)
                found = {status_of(built, name, np.rint(sums * factor)) for name in built.models}
                assert found == {status}, (case.id, bits)


def real_steps(built):
    """A conv2d's results before they are rounded, tap by tap."""
    case, (height, width) = built.case, built.case.outputs[0].shape[1:3]
    image = np.pad(centred(built, 0), ((0, 0), (1, 1), (1, 1), (0, 0)))
    sums = sum(
        image[:, y : y + height, x : x + width] @ centred(built, 1)[:, y, x].T
        for y, x in np.ndindex(3, 3)
    )
    return (sums + sum(built.operands[2:])) * factor_of(case)


@pytest.mark.parametrize("format_name", ["tflite", "onnx", "tosa"])
@pytest.mark.parametrize("truncate", [np.floor, np.trunc])
def test_smoke_fails_a_conv2d_that_truncates(format_name, truncate):
    plain = {"kernel": (3, 3), "strides": (1, 1), "dilations": (1, 1), "padding": "same"}
    cases = [
        case
        for case in cases_of("conv2d").values()
        if case.outputs[0].dtype == case.operands[1].dtype == "qi8" and "smoke" in case.tags
        if case.attributes.stated == plain | {"activation": "none"}
    ]
    assert cases
    for case in cases:
        built = build_case(case, 42, [format_name])
        if case.data != "small":  # Those have ties, which each format sends its own way.
            assert status_of(built, format_name, np.rint(real_steps(built))) == "pass"
        assert status_of(built, format_name, truncate(real_steps(built))) == "fail"


def test_onnx_sends_the_ties_of_a_convolution_to_even():
    built = build_case(named("conv2d_2x7x8x3_qi8_to6_k3x3_s1x1_same_bias_ties"), 42, ["onnx"])
    steps = real_steps(built)
    assert status_of(built, "onnx", np.rint(steps)) == "pass"
    assert status_of(built, "onnx", np.floor(steps + 0.5)) == "fail"
    assert status_of(built, "onnx", np.trunc(steps + np.copysign(0.5, steps))) == "fail"


def test_onnx_sends_the_ties_of_an_average_to_even():
    built = build_case(named("avg_pool2d_1x6x7x8_qi8_k1x2_s1x1_valid_tieseven"), 42, ["onnx"])
    means = (centred(built, 0)[:, :, 1:] + centred(built, 0)[:, :, :-1]) / 2
    assert status_of(built, "onnx", np.rint(means)) == "pass"
    assert status_of(built, "onnx", np.floor(means + 0.5)) == "fail"


def test_tflite_tolerates_any_tie_of_an_average_but_no_truncation():
    case = named("avg_pool2d_1x6x7x8_qi8_k2x3_s1x1_same_tiesaway_zp0to0")
    built, means = build_case(case, 42, ["tflite"]), np.empty(case.outputs[0].shape)
    for y, x in np.ndindex(6, 7):
        means[0, y, x] = centred(built, 0)[0, y : y + 2, max(x - 1, 0) : x + 2].mean(axis=(0, 1))
    assert status_of(built, "tflite", np.ceil(means - 0.5)) == "tolerated"
    assert status_of(built, "tflite", np.trunc(means)) == "fail"


@pytest.mark.parametrize(
    ("top", "left", "in_onnx"),
    [(0, 0, "pass"), (0, 2, "pass"), (1, 2, "tolerated"), (0, 1, "tolerated"), (1, 4, "fail")],
)
def test_only_onnx_lets_same_padding_go_below_zero(top, left, in_onnx):
    # One row and four columns are left unread.
    built = build_case(named("max_pool2d_1x8x17x1_i8_k2x1_s5x6_same"), 42, ["onnx", "tf"])
    image = built.operands[0][:, top:, left::6]
    result = [np.maximum(image[:, ::5], image[:, 1::5])]
    assert verdict_for(built, "onnx", result).status == in_onnx
    assert verdict_for(built, "tf", result).status == ("fail" if left else "pass")


def test_a_product_that_rounds_every_step_to_f16_is_tolerated():
    statuses = set()
    for seed in range(8):
        built = build_case(named("matmul_19x35_f16_with35x21"), seed, ["onnx"])
        a, b = built.operands
        products = a[:, :, None] * b
        # The worst order: the sum climbs as high as it can before it falls.
        result = np.cumsum(np.sort(products, axis=1), axis=1)[:, -1]
        statuses.add(verdict_for(built, "onnx", [result]).status)
    assert statuses - {"pass"} == {"tolerated"}


@pytest.mark.parametrize(
    ("word", "tolerating"), [("short", {"tflite", "onnx"}), ("stride0", {"tf", "tflite"})]
)
def test_running_an_illegal_convolution_fails_where_a_refusal_is_demanded(word, tolerating):
    case = named(f"conv2d_1x2x2x3_f32_to4_k2x2_s1x1_valid_bias_{word}")
    built, ran = build_case(case, 42, []), [np.ones(case.outputs[0].shape, np.float32)]
    statuses = {name: verdict_for(built, name, ran).status for name in case.meant_for}
    assert statuses == {name: "tolerated" if name in tolerating else "fail" for name in statuses}
