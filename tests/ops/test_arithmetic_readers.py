"""Nodes that users' models have and ours do not: old opsets, other types, absent options."""

import numpy as np
import pytest

from tests.generate.model.building import node, onnx_model, saved
from verif.core.dtypes import DType
from verif.core.graph import Graph
from verif.core.tensor import Quantization, TensorSpec
from verif.formats import serialize
from verif.generate.build import build_case
from verif.generate.model.model_cases import ModelRequest, cases_of, walked
from verif.generate.witness import witness

F32 = np.float32


@pytest.fixture
def read(tmp_path):
    """The operators of a model's layers, and its outputs for these inputs."""

    def run(content, *inputs, is_witnessed=True):
        np.savez(sample := tmp_path / "sample.npz", *inputs)
        request = ModelRequest(saved(content, tmp_path), 1, sample=sample)
        model, walk, layers = walked(request)
        cases, source = cases_of(request, model, walk, layers)
        assert not source.left_out
        for case in cases if is_witnessed else ():
            assert witness(build_case(case, 1, [model.format]), model.format).status == "agrees"
        return [case.op for case in cases], *(walk.sample[x].tolist() for x in model.outputs)

    return run


def of_x(nodes, x, opset=17, **constants):
    return onnx_model(nodes, {"x": list(np.shape(x))}, "y", constants, opset), F32(x)


def tflite_model(op, inputs, output, **options):
    graph = Graph()
    graph.finish([graph.node(op, [graph.feed(spec) for spec in inputs], output, **options)])
    return serialize("tflite", graph)


def scaled(dtype, scale, zero_point=0, shape=(2,)):
    return TensorSpec(dtype, shape, Quantization((float(F32(scale)),), (zero_point,)))


@pytest.mark.parametrize(
    ("one", "opset", "constants", "op", "result"),
    [
        (node("Clip", "x", "y", max=2.0), 7, {}, "clip", [-3, 1, 2]),
        (node("Clip", "x a b", "y"), 11, {"a": F32(0), "b": F32(np.inf)}, "clip", [0, 1, 4]),
        (node("Max", "x", "y"), 13, {}, "max", [-3, 1, 4]),
        (node("Min", "x a b", "y"), 13, {"a": F32(2), "b": F32([9, 0, 9])}, "min", [-3, 0, 2]),
        (node("Sum", "x a x", "y"), 13, {"a": F32(2)}, "addn", [-4, 4, 10]),
        (node("Pow", "x a", "y"), 15, {"a": np.int64(3)}, "pow", [-27, 1, 64]),
        (node("ReduceSum", "x", "y", axes=[0]), 11, {}, "reduce_sum", [2]),
        (node("TopK", "x", "y places", k=2), 9, {}, "top_k", [4, 1]),
    ],
)
def test_a_node_as_onnx_also_spells_it(read, one, opset, constants, op, result):
    assert read(*of_x([one], [-3, 1, 4], opset, **constants)) == ([op], result)


def test_softmax_before_opset_13_takes_in_the_later_axes(read):
    model = of_x([node("Softmax", "x", "y")], np.zeros((1, 2, 2)), 9)
    assert read(*model) == (["softmax"], [[[0.25, 0.25], [0.25, 0.25]]])


def test_group_normalization_before_opset_21_scales_each_group(read):
    one = node("GroupNormalization", "x a b", "y", num_groups=2, epsilon=0.0)
    model = of_x([one], [[0, 2, 7, 3]], 18, a=F32([2, 3]), b=F32([10, 20]))
    assert read(*model, is_witnessed=False) == (["group_norm"], [[8, 12, 23, 17]])


def test_cast_like_takes_only_the_type_of_its_second_input(read):
    nodes = [node("Cast", "x", "like", to=6), node("CastLike", "x like", "y")]
    assert read(*of_x(nodes, [-2.5, 7.75]))[1] == [-2, 7]


def test_a_product_of_i64_constants_is_folded(read):
    nodes = [
        node("ReduceProd", "a", "count", keepdims=0),
        node("Neg", "count", "negative"),
        node("Cast", "negative", "factor", to=1),
        node("Mul", "x factor", "y"),
    ]
    assert read(*of_x(nodes, [0.5], a=np.int64([2**20, 2**13]))) == (["mul"], [-(2**32)])


@pytest.mark.parametrize(
    ("between", "op", "result"),
    [
        ([node("Clip", "real low high", "z")], "relu6", [0, 2, 12]),
        ([node("Add", "real real", "sum"), node("Relu", "sum", "z")], "add", [0, 4, 28]),
    ],
)
def test_a_rectifier_between_quantized_tensors_stays_in_its_layer(read, between, op, result):
    nodes = [
        node("QuantizeLinear", "x scale zero", "stored"),
        node("DequantizeLinear", "stored scale zero", "real"),
        *between,
        node("QuantizeLinear", "z scale zero", "y"),
    ]
    model = of_x(nodes, [-3, 1, 7], scale=F32(0.5), zero=np.int8(0), low=F32(0), high=F32(6))
    assert read(*model) == (["quantize", op], result)


def test_attention_gives_its_present_keys_without_a_past(read):
    one = node("Attention", "x x v", "mixed y values")
    model = of_x([one], [[[[1, 2]]]], 23, v=F32([[[[3, 4]]]]))
    assert read(*model) == (["attention"], [[[[1, 2]]]])


def test_quantize_takes_16_bits_to_32(read):
    source, output = scaled(DType.QI16, 0.5, -32768), scaled(DType.I32, 0.25, 3)
    model = tflite_model("QUANTIZE", [source], output)
    assert read(model, np.int16([-32767, 32767])) == (["rescale"], [5, 131073])


def test_softmax_takes_the_output_scale_of_early_converters(read):
    source, output = scaled(DType.QI8, 0.1), scaled(DType.QI16, 1 / 65535, -32768)
    model = tflite_model("SOFTMAX", [source], output, options="SoftmaxOptions", beta=1.0)
    assert read(model, np.int8([5, 5])) == (["softmax"], [0, 0])


def test_pot_scale_int16_means_nothing_under_other_scales(read):
    spec = scaled(DType.QI16, 0.3)
    model = tflite_model("ADD", [spec, spec], spec, options="AddOptions", potScaleInt16=True)
    assert read(model, np.int16([1, -7]), np.int16([2, 3])) == (["add"], [3, -4])


def test_leaky_relu_without_options_has_no_slope(read):
    spec = TensorSpec(DType.F32, (2,))
    assert read(tflite_model("LEAKY_RELU", [spec], spec), F32([-4, 2])) == (["leaky_relu"], [0, 2])


def test_the_condition_of_select_runs_along_the_first_axis(read):
    graph, spec = Graph(), TensorSpec(DType.F32, (2, 2))
    inputs = [graph.constant([True, False], DType.BOOL), graph.feed(spec), graph.feed(spec)]
    graph.finish([graph.node("SELECT", inputs, spec)])
    choices = F32([[1, 2], [3, 4]]), F32([[5, 6], [7, 8]])
    assert read(serialize("tflite", graph), *choices) == (["select"], [[1, 2], [7, 8]])
