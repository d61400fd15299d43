"""Convolutions, products, pools, recurrent layers and transforms, as users' models have them."""

import numpy as np
import pytest

from tests.generate.model.building import node, onnx_model, saved
from verif.core.dtypes import DType
from verif.core.graph import Graph
from verif.core.tensor import Quantization, TensorSpec
from verif.formats import serialize
from verif.generate.build import build_case
from verif.generate.model.model_cases import ModelRequest, cases_of, walked
from verif.generate.model.walk import Walk
from verif.generate.witness import witness
from verif.ops import operator_named

F32 = np.float32
LINE, TAPS = [[[1, 2, 3]]], F32([[[1, 10]]])


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The model's cases and its first output, or else why a node is left out."""
    monkeypatch.setattr(Walk, "_declare_outputs", lambda walk, node: None)  # It starts a process.

    def run(content, x):
        np.savez(sample := tmp_path / "sample.npz", x)
        request = ModelRequest(saved(content, tmp_path), 1, sample=sample)
        model, walk, layers = walked(request)
        cases, source = cases_of(request, model, walk, layers)
        if source.left_out:
            return source.left_out[0].reason
        for case in cases:
            assert witness(build_case(case, 1, [model.format]), model.format).status == "agrees"
        return cases, walk.sample[model.outputs[0]].tolist()

    return run


def of_x(nodes, x, opset=17, **constants):
    return onnx_model(nodes, {"x": list(np.shape(x))}, "y", constants, opset), F32(x)


@pytest.mark.parametrize(
    ("op", "attributes", "result"),
    [
        ("Conv", {"pads": [1, 0]}, [10, 21, 32]),
        ("Conv", {"auto_pad": "SAME_UPPER"}, [21, 32, 3]),
        ("ConvTranspose", {"output_shape": [3]}, [12, 23, 30]),
        ("ConvTranspose", {"output_shape": [3], "auto_pad": "SAME_UPPER"}, [1, 12, 23]),
        ("ConvTranspose", {"output_shape": [7], "strides": [2]}, [1, 10, 2, 20, 3, 30, 0]),
        (
            "ConvTranspose",
            {"output_padding": [1], "strides": [2], "pads": [2, 1]},
            [2, 20, 3, 30],
        ),
    ],
)
def test_onnx_padding(read, op, attributes, result):
    assert read(*of_x([node(op, "x w", "y", **attributes)], LINE, w=TAPS))[1] == [[result]]


@pytest.mark.parametrize(
    ("op", "opset", "attributes", "reason"),
    [
        ("ConvTranspose", 10, {"output_shape": [3]}, "before opset 11"),
        ("ConvTranspose", 17, {"auto_pad": "SAME_LOWER", "strides": [3]}, "below zero"),
        ("ConvTranspose", 17, {"auto_pad": "SAME_UPPER", "output_padding": [1]}, "two output"),
        ("Conv", 17, {"auto_pad": "VALID", "pads": [1, 1]}, "both auto_pad and pads"),
        ("MaxPool", 22, {"auto_pad": "VALID", "ceil_mode": 1, "strides": [2]}, "is VALID"),
        ("MaxPool", 21, {"pads": [1, 1], "ceil_mode": 1, "strides": [2]}, "before opset 22"),
    ],
)
def test_what_onnx_states_in_two_ways_is_left_out(read, op, opset, attributes, reason):
    one = node(op, "x w" if "Conv" in op else "x", "y", kernel_shape=[2], **attributes)
    assert reason in read(*of_x([one], LINE, opset, w=TAPS))


@pytest.mark.parametrize(
    ("x", "w", "result"),
    [([1, 2], [3, 4], 11), ([1, 2], [[[3], [4]]], [[11]]), ([[1, 2], [0, 1]], [3, 4], [11, 4])],
)
def test_a_product_with_a_vector(read, x, w, result):
    (case,), found = read(*of_x([node("MatMul", "x w", "y")], x, w=F32(w)))
    assert found == result
    written = build_case(case.but(models={}), 1, ["tf", "onnx"])
    assert list(written.models) == ["onnx"]
    assert witness(written, "onnx").status == "agrees"
    faults = [fault for fault in operator_named("matmul").catalogue if "last_term" in fault.name]
    assert faults[0].outcome(case, written.operands)[0].shape == np.shape(result)


@pytest.mark.parametrize(("op", "inputs", "last"), [("Gemm", "a w b", 9), ("MatMul", "a w", 8)])
def test_a_rectified_product_between_quantizers_is_one_layer(read, op, inputs, last):
    nodes = [
        node("QuantizeLinear", "x one zero", "stored"),
        node("DequantizeLinear", "stored one zero", "a"),
        node("DequantizeLinear", "weights scales", "w", axis=1),
        *[node("DequantizeLinear", "bias scales", "b", axis=1)] * (op == "Gemm"),
        node(op, inputs, "sums"),
        node("Relu", "sums", "rectified"),
        node("QuantizeLinear", "rectified one zero", "y"),
    ]
    constants = {"weights": np.int8([[1, 2], [-3, 7]]), "bias": np.int32([[1, 2]])}
    scales = {"one": F32(1), "zero": np.int8(0), "scales": F32([1, 0.5])}
    (_, layer), result = read(*of_x(nodes, [[1, 2]], **constants, **scales))
    assert (layer.op, layer.attributes.activation, result) == (
        "dynamic_linear",
        "relu",
        [[0, last]],
    )


def scaled(dtype, shape, scale):
    return TensorSpec(dtype, shape, Quantization((scale,), (0,)))


def test_tflite_takes_the_lowest_weight_and_ignores_the_scale_of_a_bias(read):
    graph = Graph()
    inputs = [
        graph.feed(scaled(DType.QI8, (1, 1, 1, 1), 0.5)),
        graph.constant([[[[-128, 4]]]], DType.QI8, Quantization((0.25, 0.5), (0, 0), 3)),
        graph.constant([8, 8], DType.I32, Quantization((0.0,), (0,))),
    ]
    options = {"options": "DepthwiseConv2DOptions", "strideH": 1, "strideW": 1, "version": 3}
    output = scaled(DType.QI8, (1, 1, 1, 2), 1.0)
    graph.finish([graph.node("DEPTHWISE_CONV_2D", inputs, output, **options)])
    (case,), result = read(serialize("tflite", graph), np.int8([[[[2]]]]))
    assert result == [[[[-31, 4]]]]
    assert operator_named(case.op).obstacle(case.with_attributes(full_range=None), "tflite")


def test_a_hybrid_batch_matmul_is_a_linear_layer(read):
    graph = Graph()
    weights = graph.constant([[2, 4], [6, 8]], DType.QI8, Quantization((0.5,), (0,)))
    inputs = [graph.feed(rows := TensorSpec(DType.F32, (1, 1, 2))), weights]
    graph.finish([graph.node("BATCH_MATMUL", inputs, rows, options="BatchMatMulOptions")])
    (case,), result = read(serialize("tflite", graph), F32([[[127, 10]]]))
    assert (case.op, result) == ("dynamic_linear", [[[157, 294]]])


def test_a_recurrent_node_may_skip_inputs_and_outputs(read):
    one = node("RNN", "x w r start", "y", hidden_size=1, activations=["Relu"])
    one.input[3:3], one.output[:0] = ["", ""], [""]
    constants = {"w": F32([[[2]]]), "r": F32([[[0.5]]]), "start": F32([[[4]]])}
    assert read(*of_x([one], [[[1]], [[3]]], **constants))[1] == [[[8]]]


def test_a_sequence_that_is_too_long_for_its_weights_says_what_to_do(read):
    constants = {"w": F32([[[1]]]), "r": F32([[[8]]])}
    one = node("RNN", "x w r", "y", hidden_size=1)
    reason = read(*of_x([one], np.full((12, 1, 1), 1e-12), **constants))
    assert "by step 12: use fewer steps (for a model, by --shape)" in reason


def test_a_window_of_constant_size_is_folded_into_its_transform(read):
    nodes = [node("HannWindow", "size", "window"), node("STFT", "x size window", "y")]
    (case,), result = read(*of_x(nodes, [[[9], [2], [3], [4]]], size=np.int64(4)))
    assert (case.op, result) == ("stft", [[[[6, 0], [-3, 1], [0, 0]]]])
