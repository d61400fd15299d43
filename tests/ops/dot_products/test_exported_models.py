"""Groups, ONNX's own layout, and the models that quantizers write."""

import numpy as np
import onnx
import onnxruntime as ort
import pytest

from tests.ops.dot_products.stating import fault_output, scaled, stated
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.generate.build import build_case
from verif.ops import operator_named

PAIRS = "matmul_1x2_qu8_with2x1_byqi8_constant_pairs"
ONE = {"kernel": [1, 1]}


def nodes_of(case):
    model = onnx.load_from_string(build_case(case, 3, ("onnx",)).models["onnx"])
    return [node.op_type for node in model.graph.node]


@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_each_group_reads_its_own_channels(layout):
    image, weights = (
        ([1, 1, 1, 4], [2, 1, 1, 2]) if layout == "NHWC" else ([1, 4, 1, 1], [2, 2, 1, 1])
    )
    inputs = scaled(image, 1.0), scaled(weights, 1.0)
    case = stated("conv2d", "qi8", *inputs, output={"scale": 2.0}, groups=2, layout=layout, **ONE)
    operands = [10, 20, 30, 40], [1, 2, 3, 4]
    assert primary(case, *operands)[0].values.ravel().tolist() == [25, 125]
    assert fault_output("group_input_not_advanced", case, *operands) == [25, 55]
    assert run_on("onnxruntime", case, *operands)[0].ravel().tolist() == [25, 125]


def test_a_transposed_convolution_in_groups_has_its_weights_by_input():
    case = stated(
        "transpose_conv2d", "f32", [1, 4, 1, 1], [4, 2, 1, 1],
        groups=2, layout="NCHW", output_size=[1, 1], **ONE,
    )  # fmt: skip
    (expected,) = primary(case, [1, 2, 3, 4], [1, 2, 3, 4, 5, 6, 7, 8])
    assert expected.values.ravel().tolist() == [1 + 6, 2 + 8, 15 + 28, 18 + 32]


def window_of_node(test, image, weights):
    """The attributes that state the node's window."""
    given, rank = test.attributes, image.ndim - 2
    window = {
        "kernel": weights.shape[2:],
        "strides": given.get("strides", (1,) * rank),
        "dilations": given.get("dilations", (1,) * rank),
        "groups": given.get("group", 1),
    }
    if "auto_pad" in given:
        return window | {
            "padding": {"SAME_UPPER": "same", "SAME_LOWER": "same_lower"}[given["auto_pad"]]
        }
    pads = np.reshape(given.get("pads", (0,) * 2 * rank), (2, rank))
    return window | {"padding": "explicit", "pads": pads.T.ravel().tolist()}


def test_onnx_node_tests_of_conv():
    for test in node_tests("Conv", "*conv"):
        window = window_of_node(test, *test.inputs)
        case = stated("conv2d", "f32", *(x.shape for x in test.inputs), layout="NCHW", **window)
        assert np.array_equal(primary(case, *test.inputs)[0].values, test.outputs[0]), test.name


def test_onnx_node_tests_of_conv_transpose():
    tests = node_tests("ConvTranspose", "convtranspose")
    assert {test.inputs[0].ndim for test in tests} == {3, 4, 5}
    for test in tests:
        (image, weights), (right,) = test.inputs, test.outputs
        window = window_of_node(test, image, weights) | {"output_size": right.shape[2:]}
        op = f"transpose_conv{image.ndim - 2}d"
        case = stated(op, "f32", image.shape, weights.shape, layout="NCHW", **window)
        assert np.array_equal(primary(case, image, weights)[0].values, right), test.name


def test_onnx_node_tests_of_qlinear_nodes():
    def quantization(scale, zero_point):
        return {"scale": float(scale.item()), "zero_point": zero_point.item()}

    for test in (
        *node_tests("QLinearConv", "qlinearconv"),
        *node_tests("QLinearMatMul", "qlinearm"),
    ):
        a, b = test.inputs[0], test.inputs[3]
        inputs = [
            scaled(x.shape, **quantization(*test.inputs[at : at + 2])) for x, at in ((a, 1), (b, 4))
        ]
        op, more = ("conv2d", ONE | {"layout": "NCHW"}) if a.ndim == 4 else ("matmul", {})
        dtype, output = "qu8" if a.dtype == np.uint8 else "qi8", quantization(*test.inputs[6:8])
        more |= {"scale_type": "f16"} if test.inputs[1].dtype == np.float16 else {}
        case = stated(op, dtype, *inputs, output=output, qlinear=True, **more)
        # ONNX's text saturates, but its int8 tests hold results below -128 that have wrapped.
        wrapped = dtype == "qi8" and wrapping_answer(case, a, b)
        (ours,) = wrapped or primary(case, a, b)
        assert np.array_equal(ours.values, test.outputs[0]), test.name


def wrapping_answer(case, a, b):
    answers = operator_named("matmul").tolerated_answers
    (answer,) = (each for each in answers if each.name == "int8_wraps_below")
    return answer.compute(case, [np.asarray(x, case.dtype.storage) for x in (a, b)])


def test_only_the_wrapping_that_onnx_tests_show_is_tolerated():
    def call(dtype, **attributes):
        inputs = scaled([4, 1], 1.0), scaled([1, 1], 1.0)
        return stated("matmul", dtype, *inputs, output={"scale": 1.0}, **attributes)

    operands = [[-30], [30], [-100], [3]], [[5]]
    (tolerated,) = wrapping_answer(call("qi8", qlinear=True), *operands)
    assert accepts(tolerated, [-150 + 256, 127, -128, 15], DType.QI8) == [1, 1, 1, 1]
    assert accepts(tolerated, [105, 150 - 256, -500 + 512, 16], DType.QI8) == [0, 0, 0, 0]
    assert wrapping_answer(call("qi8"), *operands) is None
    assert wrapping_answer(call("qu8", qlinear=True), [[200]] * 4, [[5]]) is None


def test_each_column_has_its_own_scale():
    inputs = scaled([1, 1], 1.0), scaled([1, 2], [0.5, 0.25], axis=1)
    case = stated("matmul", "qi8", *inputs, output={"scale": 1.0}, qlinear=True)
    assert primary(case, [8], [3, 3])[0].values.tolist() == [[12, 6]]


def test_a_factor_worked_out_in_f16_is_tolerated():
    inputs = scaled([1, 1], 1.0), scaled([1, 1], 1.0)
    case = stated("matmul", "qu8", *inputs, output={"scale": 9.0}, qlinear=True, scale_type="f16")
    answers = operator_named("matmul").tolerated_answers
    (answer,) = (each for each in answers if each.name == "f16_factor")
    # 2120 / 9 is 235.56. In f16, 1/9 is 0.111084, which makes it 235.498.
    (tolerated,) = answer.compute(case, [np.uint8([[10]]), np.uint8([[212]])])
    assert tolerated.values.item() == 235
    with pytest.raises(InputError, match="must be an f16"):
        stated("matmul", "qu8", *inputs, output={"scale": 0.1}, qlinear=True, scale_type="f16")


@pytest.mark.parametrize(
    "op", ["conv1d", "conv2d", "conv3d", "transpose_conv1d", "transpose_conv2d", "transpose_conv3d"]
)
def test_a_channels_first_model_is_one_node(op):
    case = next(
        case
        for case in cases_of(op).values()
        if (case.attributes.layout, case.dtype, case.attributes.activation)
        == ("NCHW", "f32", "none")
    )
    assert nodes_of(case) == ["ConvTranspose" if "transpose" in op else "Conv"]


def test_the_pair_that_saturates_is_in_smoke():
    case = cases_of("matmul")[PAIRS]
    built = build_case(case, 3, ())
    assert "smoke" in case.tags
    assert [each.ravel().tolist() for each in built.operands] == [[250, 240], [120, 120]]
    assert accepts(built.answers[0].outputs[0], [196], DType.QU8) == [True]
    assert fault_output("unsigned_by_signed_pairs_saturated", case, *built.operands) == [109]
    # It depends on the processor which of the two this is.
    assert run_on("onnxruntime", case, *built.operands)[0].item() in (109, 196)


@pytest.mark.parametrize(
    ("case_id", "kernel"),
    [
        (PAIRS, "QLinearMatMul"),
        ("dynamic_linear_5x14_qu8_to11_byqi8_bias_perchannel", "QGemm"),
        ("dynamic_linear_5x14_qi8_to11_bias_perchannel_f32ends", "QGemm"),
        (
            "conv2d_2x6x4x5_qu8_to9_k2x3_s2x2_pad1.1.1.0_g3_byqi8_bias_perchannel_nchw",
            "QLinearConv",
        ),
        ("conv2d_1x3x4x5_qi8_to4_k3x3_s1x1_same_bias_perchannel_nchw_f32ends", "QLinearConv"),
    ],
)
def test_onnx_runtime_fuses_the_model_into_an_integer_kernel(case_id, kernel, tmp_path):
    op = next(op for op in ("matmul", "dynamic_linear", "conv2d") if case_id.startswith(op))
    options = ort.SessionOptions()
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    options.log_severity_level = 4
    model = build_case(cases_of(op)[case_id], 3, ("onnx",)).models["onnx"]
    ort.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    nodes = {node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node}
    assert kernel in nodes and nodes.isdisjoint({"Conv", "Gemm", "MatMul"})


def test_float_ends_round_the_input_and_the_result():
    inputs = {"shape": [1, 2], "dtype": "f32"}, scaled([1, 2], 1.0)
    ends = {"input_scale": 0.5, "input_zero_point": 7, "output_scale": 4.0, "output_zero_point": -3}
    case = stated("dynamic_linear", "qi8", *inputs, **ends)
    # 1.1 becomes 1 and 1000 becomes 60. 3 + 60 is 15.75 steps of 4.
    (expected,) = primary(case, [1.1, 1000], [3, 1])
    assert [accepts(expected, [x], DType.F32)[0] for x in (60, 63, 64, 68)] == [0, 0, 1, 0]


def test_a_hybrid_kernel_may_round_each_input_by_half_a_step():
    case = stated("dynamic_linear", "f32", [1, 2], scaled([1, 2], 0.5) | {"dtype": "qi8"})
    operands = [127, 10], [2, 4]
    assert accepts(primary(case, *operands)[0], [147.1], DType.F32) == [False]
    (hybrid,) = format_answer("litert_hybrid", case, *operands)
    assert [accepts(hybrid, [x], DType.F32)[0] for x in (145.4, 145.5, 148.5, 148.6)] == [
        0,
        1,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("attributes", "roundings", "size"),
    [({}, 2, 4), ({"acc_type": "f16"}, 5, 4), ({"local_bound": False}, 2, 32)],
)
def test_tosas_bound_follows_the_accumulator_and_the_largest_input(attributes, roundings, size):
    case = stated("conv2d", "f16", [2, 1, 1, 4], [1, 1, 1, 4], **ONE, **attributes)
    (expected,) = primary(case, [1] * 4 + [8] * 4, [1, -1, 1, -1])
    assert expected.intervals[0].upper.flat[0] == 2 * roundings * size * 2.0**-11


@pytest.mark.parametrize(
    ("dtype", "attributes", "rule"),
    [
        ("f32", {"groups": 0}, "groups must be at least 1"),
        ("f32", {"groups": 3}, "the input's channels"),
        ("f32", {"qlinear": True}, "qlinear is for qi8 and qu8"),
        ("qi8", {"qlinear": True, "activation": "relu"}, "has no activation"),
        ("f32", {"acc_type": "f16"}, "only f16 sums in f16"),
        ("qi8", {"input_scale": 1.0}, "only for a quantized call on f32"),
    ],
)
def test_illegal_variants_name_their_rule(dtype, attributes, rule):
    with pytest.raises(InputError, match=rule):
        stated("conv2d", dtype, [1, 1, 1, 4], [2, 1, 1, 4], **ONE, **attributes)


@pytest.mark.parametrize("op", ["conv2d", "depthwise_conv2d", "dynamic_linear", "matmul"])
def test_layers_of_real_size_are_not_in_smoke(op):
    large = [case for case in cases_of(op).values() if "large" in case.tags]
    assert large and not any("smoke" in case.tags for case in large)
