"""Layers as users bring them: their own shapes, scales and values."""

from fractions import Fraction

import numpy as np
import pytest

from tests.ops.dot_products.stating import scaled, stated
from tests.ops.support import accepts, format_answer, primary
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.core.graph import Graph
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops import operator_named
from verif.ops.dot_products.convolution import RIGHT
from verif.ops.kit.nodes.forms import write_call
from verif.ops.kit.windows import gathering


def linear(dtype, *inputs, **others):
    return stated("dynamic_linear", dtype, *inputs, **others)


def witnessed(case):
    built = build_case(case, 1, FORMATS)
    assert {witness(built, name).status for name in built.models} == {"agrees"}
    return built


def test_the_first_layer_of_a_mobilenet():
    window = {"kernel": (3, 3), "strides": (2, 2), "padding": "same", "activation": "relu6"}
    built = witnessed(stated("conv2d", "qi8", (1, 224, 224, 3), (32, 3, 3, 3), **window))
    (values,) = built.answers[0].values
    assert list(built.models) == ["tflite", "onnx", "tosa"]
    assert values.shape == (1, 112, 112, 32)
    assert len(np.unique(values)) > 100


def test_data_is_narrowed_to_the_given_scales():
    inputs = scaled((40, 1024), 0.02, zero_point=-128), scaled((10, 1024), 0.01), (10,)
    (values,) = witnessed(linear("qi8", *inputs, output={"scale": 0.02})).answers[0].values
    assert np.isin(values, (-128, 127)).mean() < 0.1
    assert np.ptp(values.astype(int)) > 150


def test_the_usual_data_of_a_very_long_sum_fits_32_bits():
    inputs = scaled((1, 200_000), 0.02), scaled((1, 200_000), 0.01)
    case = linear("qu8", *inputs)
    data, weights = operator_named(case.op).operand_values(case, 1)
    assert 2**26 < data.astype(int) @ weights.T < 2**31


def test_a_channel_of_nearly_zero_weights_gives_the_zero_point():
    inputs = scaled((3, 5), 0.02), scaled((2, 5), [0.01, 1e-14], axis=0), (2,)
    built = witnessed(linear("qi8", *inputs, output={"scale": 0.05, "zero_point": 9}))
    assert built.answers[0].values[0][:, 1].tolist() == [9, 9, 9]


def test_sums_of_any_floats_are_exact():
    random = np.random.default_rng(1)
    a, b = (np.float32(random.normal(size=60) * 2.0 ** random.integers(-30, 30, 60)) for _ in "ab")
    a[-2:], b[-2:] = (2.0**100, -(2.0**100)), 1
    exact = sum(Fraction(float(x)) * Fraction(float(y)) for x, y in zip(a, b, strict=True))
    assert primary(stated("matmul", "f32", (1, 60), (60, 1)), a, b)[0].values == np.float32(exact)


def test_a_zero_input_does_not_hide_an_infinite_weight():
    (expected,) = primary(linear("f32", (2, 2), (1, 2)), [[0, 1], [-1e-30, 1e30]], [np.inf, 1])
    np.testing.assert_equal(expected.values.ravel(), [np.nan, -np.inf])


@pytest.mark.parametrize("op", ["conv2d", "depthwise_conv2d"])
def test_slabs_change_nothing(op, monkeypatch):
    weights = (1 if op == "depthwise_conv2d" else 4, 3, 2, 3)
    case = stated(op, "qi8", (3, 5, 7, 3), weights, kernel=(3, 2), padding="same")
    operands = [each.astype(float) for each in operator_named(op).operand_values(case, 1)]
    whole = RIGHT.sums(case, *operands)
    monkeypatch.setattr(gathering, "_SLAB", 10)
    assert np.array_equal(RIGHT.sums(case, *operands), whole)


def test_integer_sums_are_reused_only_for_the_same_values():
    case = stated("conv2d", "qi8", scaled((1, 1, 1, 1), 1), (1, 1, 1, 1), kernel=(1, 1))
    operands = [np.full((1, 1, 1, 1), n, np.int8) for n in (3, 5)]
    assert RIGHT.accumulators(case, operands) is RIGHT.accumulators(case, operands)
    operands[0] += 1
    assert RIGHT.accumulators(case, operands) == 20


def test_an_activations_limits_must_fit_32_bits():
    inputs, output = (scaled((1, 1), 1e-6), scaled((1, 1), 1e-6)), {"scale": 1e-9}
    witnessed(linear("qi8", *inputs, output=output, activation="relu"))
    with pytest.raises(InputError, match="limits overflow"):
        linear("qi8", *inputs, output=output, activation="relu6")


def test_a_float32_product_of_scales_is_an_answer_only_where_it_differs():
    # The product is 2^-9 (1 - 2^-26), which float32 makes 2^-9. Then 256 is a tie.
    inputs = scaled((1, 1), (1 + 2**-13) / 16), scaled((1, 1), (1 - 2**-13) / 32)
    case = linear("qi8", *inputs, output={"scale": 1})
    assert format_answer("litert", case, [64], [4])[0].values == 0
    assert format_answer("litert_f32", case, [64], [4])[0].values == 1
    assert format_answer("litert_f32", case, [64], [5]) is None


def test_both_readings_of_a_bias_scale_that_is_a_little_off_pass():
    inputs = scaled((1, 1), 1), scaled((1, 1), 1), scaled((1,), 1.00008)
    (expected,) = primary(linear("qi16", *inputs, output={"scale": 1}), [0], [1], [25000])
    assert expected.values == 25002
    assert [accepts(expected, n, DType.QI16)[0] for n in (24999, 25000)] == [False, True]


@pytest.mark.parametrize(
    ("dtype", "inputs", "lacking"),
    [
        ("qi16", [(2, 3), (2, 3), {"shape": (2,), "constant": False}], "tosa"),
        ("qi8", [(2, 3), scaled((2, 3), 0.1, zero_point=4)], "tflite"),
        ("qi8", [(2, 2), {"values": [[-128, 5]]}], "tflite"),
        ("qu8", [(2, 3), scaled((2, 3), [0.1, 0.2], zero_point=99, axis=0)], "tflite"),
    ],
)
def test_a_format_that_cannot_state_a_layer_has_no_model(dtype, inputs, lacking):
    assert set(witnessed(linear(dtype, *inputs)).no_model) == {"tf", lacking}


def test_tosa_leaves_the_given_bias_as_it_is():
    case, operator = linear("qi16", (2, 3), (2, 3), (2,)), operator_named("dynamic_linear")
    graph = Graph(case, operator.operand_values(case, 1))
    forms = [form for form in operator.forms if form.format == "tosa"]
    for _ in range(2):
        write_call(forms, graph, case, graph.operands)
    first, second = (node.inputs[2] for node in graph.nodes if node.op == "CONV2D")
    assert first is second
    assert (first.spec.dtype, graph.operands[2].spec.dtype) == (DType.I48, DType.I64)


def test_unknown_lengths_reach_the_output():
    image = {"shape": (1, 5, 6, 2), "dynamic": [1, 3]}
    case = witnessed(stated("conv2d", "f32", image, (4, 3, 3, 2), kernel=(3, 3))).case
    assert case.outputs[0].declared_shape == (1, -1, 4, 4)
    a, b = {"shape": (5, 2), "dynamic": [0]}, {"shape": (3, 4, 5), "dynamic": [0, 1]}
    case = witnessed(stated("matmul", "f32", a, b, transpose_a=True, transpose_b=True)).case
    assert case.outputs[0].declared_shape == (-1, 2, -1)


@pytest.mark.parametrize(
    ("dtype", "inputs", "rule"),
    [
        ("qi8", [{"values": [[127]]}, {"values": [[127]]}, {"values": [2**31 - 9]}], "overflow"),
        ("f32", [{"values": [[3e38, 3e38, -3e38]]}, {"values": [[1, 1, 1]]}], "overflow"),
        ("qi8", [scaled((1, 1), 0.1), scaled((1, 1), 0.1), scaled((1,), 0.011)], "bias must"),
        ("qi8", [(1, 2), scaled((2, 2), [0.1, 0.2], axis=1)], "along axis 0"),
        ("f32", [(3400, 3400), (3400, 3400)], "products"),
    ],
)
def test_an_illegal_layer_names_its_rule(dtype, inputs, rule):
    with pytest.raises(InputError, match=rule):
        linear(dtype, *inputs)


def test_weights_that_meet_padding_must_be_finite():
    weights = {"shape": (1, 1, 2, 1), "values": [1, np.inf]}
    stated("conv2d", "f32", (1, 1, 3, 1), weights, kernel=(1, 2))
    with pytest.raises(InputError, match="must be finite"):
        stated("conv2d", "f32", (1, 1, 3, 1), weights, kernel=(1, 2), padding="same")


def test_unsigned_weights_that_are_a_slice_of_others_have_a_tflite_model():
    operator = operator_named("conv2d")
    case = next(
        case
        for case in operator.cases()
        if case.operands[1].dtype is DType.QU8
        and min(case.operands[1].shape) > 1
        and operator.formats_of(case, ["tflite"])
    )
    shape = case.operands[1].shape
    weights = np.zeros([length + 1 for length in shape], np.uint8)[tuple(map(slice, shape))]
    assert operator.formats_of(case.but(values={1: weights}), ["tflite"])
