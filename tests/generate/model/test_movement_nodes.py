"""Nodes that move or resample data, in old opsets and in forms that our own models never have."""

import numpy as np
import pytest
from onnx import helper

from tests.generate.model.building import node, onnx_model, saved
from verif.core.dtypes import DType
from verif.core.graph import Graph
from verif.core.tensor import TensorSpec
from verif.formats import serialize
from verif.generate.model.model_cases import ModelRequest, walked
from verif.generate.model.walk import Walk

f32, i64 = np.float32, np.int64
ROWS = f32([[1, 2, 3], [4, 5, 6]])
LAST = 2**63 - 1


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Gives the layers, and the model's results or else why a node was left out."""
    monkeypatch.setattr(Walk, "_declare_outputs", lambda *_: None)  # It starts a process.

    def run(model, data):
        np.savez(tmp_path / "sample.npz", data)
        request = ModelRequest(saved(model, tmp_path), 1, sample=tmp_path / "sample.npz")
        parsed, walk, layers = walked(request)
        if walk.left_out:
            return layers, next(iter(walk.left_out.values()))
        return layers, [walk.sample[tensor].tolist() for tensor in parsed.outputs]

    return run


def one_node(op, opset, data, *constants, outputs="y", **attributes):
    named = {f"c{at}": each for at, each in enumerate(constants) if each is not None}
    inputs = ["x", *("" if each is None else f"c{at}" for at, each in enumerate(constants))]
    made = helper.make_node(op, inputs, outputs.split(), **attributes)
    model = onnx_model([made], {"x": data.shape}, outputs, named, opset)
    model.graph.input[0].type.tensor_type.elem_type = helper.np_dtype_to_tensor_dtype(data.dtype)
    return model


@pytest.mark.parametrize(
    ("op", "opset", "data", "constants", "attributes", "expected"),
    [
        ("Unsqueeze", 11, i64([2**62 + 1, 7]), [], {"axes": [-1]}, [[2**62 + 1], [7]]),
        ("Unsqueeze", 11, f32([1, 2]), [], {"axes": [2, 0]}, [[[1], [2]]]),
        ("Squeeze", 11, f32([[[1], [2]]]), [], {"axes": [2]}, [[1, 2]]),
        ("Slice", 9, ROWS, [], {"starts": [1], "ends": [LAST], "axes": [1]}, [[2, 3], [5, 6]]),
        ("Slice", 9, ROWS, [], {"starts": [-1], "ends": [9]}, [[4, 5, 6]]),
        ("Slice", 13, ROWS, [[-9], [-LAST], [1], [-1]], {}, [[1], [4]]),
        ("Pad", 10, f32([[1]]), [], {"pads": [0, 1, 1, 0], "value": 5.0}, [[5, 1], [5, 5]]),
        ("Pad", 10, f32([1, 2, 3]), [], {"pads": [2, 0], "mode": "reflect"}, [3, 2, 1, 2, 3]),
        ("Pad", 13, f32([1, 2]), [[1, -1], f32([7])], {}, [7, 1]),
        ("Pad", 13, f32([1, 2]), [[0, 1], f32(7)], {"mode": "reflect"}, [1, 2, 1]),
        ("OneHot", 11, i64([-1, 0]), [f32([2.5]), i64([3, 8])], {}, [[3, 8], [8, 3]]),
        ("Scatter", 9, f32([1, 2, 3]), [[2], f32([9])], {}, [1, 2, 9]),
        ("Upsample", 7, f32([[1, 2]]), [], {"scales": [1.0, 3.0]}, [[1, 1, 1, 2, 2, 2]]),
        ("Upsample", 9, f32([[1, 2]]), [f32([2, 1])], {}, [[1, 2], [1, 2]]),
        ("Resize", 11, f32([0, 4]), [f32([]), f32([]), [4]], {"mode": "linear"}, [0, 1, 3, 4]),
        ("Resize", 13, f32([1, 2]), [f32([0.5, 1]), f32([2])], {}, [1, 1, 2, 2]),
        ("RoiAlign", 10, ROWS[None, None], [f32([[0, 0, 1, 1]]), [0]], {}, [[[[3]]]]),
        ("RoiAlign", 16, ROWS[None, None], [f32([[0, 0, 1, 1]]), [0]], {}, [[[[1]]]]),
        ("NonMaxSuppression", 11, f32([[[0, 0, 1, 1]]]), [f32([[[1]]]), [LAST]], {}, [[0, 0, 0]]),
    ],
)
def test_an_onnx_node(read, op, opset, data, constants, attributes, expected):
    assert read(one_node(op, opset, data, *constants, **attributes), data)[1] == [expected]


def test_the_sizes_of_a_split_were_an_attribute(read):
    model = one_node("Split", 11, ROWS, outputs="y z", axis=-1, split=[2, 1])
    assert read(model, ROWS)[1] == [[[1, 2], [4, 5]], [[3], [6]]]


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (one_node("Unsqueeze", 11, ROWS, axes=[0, -4]), "no axis twice"),
        (one_node("Split", 13, ROWS, [-1, 1], outputs="y z"), "must not be negative"),
        (one_node("Upsample", 9, ROWS, f32([1, 2]), mode="linear"), "states no coordinates"),
    ],
)
def test_a_node_without_one_meaning_is_left_out(read, model, reason):
    assert reason in read(model, ROWS)[1]


@pytest.mark.parametrize(("value", "dtype", "expected"), [(0, "qi8", 0), (1.5, "f32", 1.5)])
def test_a_real_zero_pads_with_the_zero_point(read, value, dtype, expected):
    nodes = [
        node("QuantizeLinear", "x scale zero", "stored"),
        node("DequantizeLinear", "stored scale zero", "real"),
        node("Pad", "real pads value", "padded"),
        node("QuantizeLinear", "padded scale zero", "result"),
        node("DequantizeLinear", "result scale zero", "y"),
    ]
    constants = {"scale": f32(0.5), "zero": np.int8(-3), "pads": [1, 0], "value": f32(value)}
    layers, results = read(onnx_model(nodes, {"x": [1]}, "y", constants), f32([2]))
    assert [each.case.dtype for each in layers if each.case.op == "pad"] == [dtype]
    assert results == [[expected, 2]]


def test_a_resize_with_channels_last_has_models_in_other_formats(read):
    image = ROWS[None, :, :, None]
    model = one_node("Resize", 13, image, None, f32([1, 2, 2, 1]), mode="linear")
    (layer,), _ = read(model, image)
    assert set(layer.operator.formats_of(layer.case)) == {"tf", "tflite", "onnx", "tosa"}


@pytest.mark.parametrize(
    ("op", "data", "constants", "options", "expected"),
    [
        ("RESHAPE", ROWS, [], {"newShape": [-1, 2]}, [[1, 2], [3, 4], [5, 6]]),
        ("RESHAPE", ROWS, [[6]], {"newShape": [3, 2]}, [1, 2, 3, 4, 5, 6]),
        ("RESHAPE", f32([5]), [], {"newShape": [0]}, 5),
        ("TRANSPOSE", ROWS, [[-1, 0]], {}, [[1, 4], [2, 5], [3, 6]]),
        ("STRIDED_SLICE", ROWS, [[1], [0], [1]], {"beginMask": 2, "endMask": 3}, [[4, 5, 6]]),
    ],
)
def test_a_tflite_node(read, op, data, constants, options, expected):
    graph = Graph()
    inputs = [graph.feed(TensorSpec(DType.F32, data.shape))]
    inputs += [graph.constant(each, DType.I32) for each in constants]
    table = op.title().replace("_", "") + "Options"
    output = TensorSpec(DType.F32, np.shape(expected))
    graph.finish([graph.node(op, inputs, output, options=table, **options)])
    assert read(serialize("tflite", graph), data)[1] == [expected]
