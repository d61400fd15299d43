"""The reference against a scalar loop, ONNX's node tests and values worked out by hand."""

import itertools
import math

import numpy as np
import pytest

from tests.ops.dot_products.stating import scaled, stated
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.dtypes import DType
from verif.ops import operator_named
from verif.ops.dot_products.values import HALFWAY_FACTOR
from verif.ops.kit.windows.geometry import padded_by

F32, F16, QI8 = DType.F32, DType.F16, DType.QI8
CONVOLUTIONS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d")
LIMITS = {"none": (None, math.inf), "relu": (0, None), "relu6": (0, 6), "relu_n1_to_1": (-1, 1)}


def values_of(case, *operands):
    return primary(case, *operands)[0].values


def real(spec, stored):
    if not spec.quantization:
        return stored.astype(float)
    shape = [-1 if axis == spec.quantization.axis else 1 for axis in range(stored.ndim)]
    scale, zero = (
        np.reshape(each, shape) for each in (spec.quantization.scale, spec.quantization.zero_point)
    )
    return (stored.astype(float) - zero) * scale


def leading_pads(attributes, lengths):
    if attributes["padding"] in ("explicit", "valid"):
        return attributes.get("pads", (0,) * 6)[::2]
    sizes = zip(lengths, *map(attributes.get, ("kernel", "strides", "dilations")), strict=True)
    totals = [max((math.ceil(n / s) - 1) * s + (k - 1) * d + 1 - n, 0) for n, k, s, d in sizes]
    return [(total + (attributes["padding"] == "same_lower")) // 2 for total in totals]


def looped(case, image, weights, bias=0):
    """Tap by tap. A transposed convolution scatters, where the reference gathers."""
    attributes, result = case.attributes.stated, np.zeros(case.outputs[0].shape)
    is_transposed = case.op == "transpose_conv2d"
    lengths, places = image.shape[1:-1], result.shape[1:-1]
    if is_transposed:
        lengths, places = places, lengths
    steps = attributes["strides"], attributes["dilations"], leading_pads(attributes, lengths)
    for place, tap in itertools.product(np.ndindex(places), np.ndindex(attributes["kernel"])):
        at = [p * s + k * d - b for p, k, s, d, b in zip(place, tap, *steps, strict=False)]
        if not all(0 <= index < length for index, length in zip(at, lengths, strict=True)):
            continue
        source, target = (place, at) if is_transposed else (at, place)
        pixel, filters = image[:, *source], weights[:, *tap]
        if case.op == "depthwise_conv2d":
            result[:, *target] += pixel.repeat(attributes["depth_multiplier"], 1) * filters
        else:
            result[:, *target] += pixel @ filters.T
    return np.clip(result + bias, *LIMITS[attributes["activation"]])


@pytest.mark.parametrize("op", CONVOLUTIONS)
@pytest.mark.parametrize("dtype", [F32, QI8])
def test_convolutions_agree_with_a_loop(op, dtype):
    small = [
        case
        for case in cases_of(op).values()
        if "directed" in case.tags and case.dtype is dtype and case.elements < 800
    ]
    assert len(small) > 15
    for case in small:
        operands = operator_named(op).operand_values(case, 1)
        wanted = looped(case, *map(real, case.operands, operands))
        (output,), found = case.outputs, values_of(case, *operands)
        if dtype is F32:
            assert np.array_equal(found, wanted.astype(np.float32)), case.id
            continue
        (scale,), (zero,) = output.quantization.scale, output.quantization.zero_point
        assert np.all(abs(found - np.clip(wanted / scale + zero, -128, 127)) <= 0.500001), case.id


def padding_of(attributes):
    if "pads" in attributes:
        top, left, bottom, right = attributes["pads"]
        return top, bottom, left, right
    return {"SAME_UPPER": "same", "SAME_LOWER": "same_lower"}.get(
        attributes.get("auto_pad"), "valid"
    )


def is_ungrouped_2d(test):
    is_sized = "output_shape" in test.attributes
    return test.inputs[0].ndim == 4 and test.attributes.get("group", 1) == 1 and not is_sized


@pytest.mark.parametrize(
    ("op_type", "prefix"),
    [("Conv", "basic_conv"), ("Conv", "conv_with"), ("ConvTranspose", "convtranspose")],
)
def test_onnx_convolutions(op_type, prefix):
    tests = list(filter(is_ungrouped_2d, node_tests(op_type, prefix)))
    assert len(tests) >= 2
    is_transposed = op_type == "ConvTranspose"
    for test in tests:
        image, wanted = (each.transpose(0, 2, 3, 1) for each in (test.inputs[0], test.outputs[0]))
        weights = test.inputs[1].transpose((1, 2, 3, 0) if is_transposed else (0, 2, 3, 1))
        case = stated(
            "transpose_conv2d" if is_transposed else "conv2d",
            F32,
            image.shape,
            weights.shape,
            kernel=weights.shape[1:3],
            **{name: test.attributes.get(name, (1, 1)) for name in ("strides", "dilations")},
            **padded_by(padding_of(test.attributes)),
            **({"output_size": wanted.shape[1:3]} if is_transposed else {}),
        )
        assert np.array_equal(values_of(case, image, weights), wanted), test.name


def test_onnx_matrix_products():
    tests = [t for t in node_tests("MatMul", "matmul") if min(x.ndim for x in t.inputs) > 1]
    assert len(tests) >= 3
    for test in tests:
        a, b = test.inputs
        for turn_a, turn_b in itertools.product((False, True), repeat=2):
            x, y = a.mT if turn_a else a, b.mT if turn_b else b
            case = stated("matmul", F32, x.shape, y.shape, transpose_a=turn_a, transpose_b=turn_b)
            (expected,) = primary(case, x, y)
            assert all(accepts(expected, test.outputs[0], F32)), test.name


def test_a_dense_layer_by_hand():
    case = stated("dynamic_linear", F32, (1, 2), (3, 2), (3,), activation="relu6")
    found = values_of(case, [1, 2], [[3, 4], [-5, 1], [0.5, 0.25]], [-1, 1, 2])
    assert found.tolist() == [[6, 0, 3]]


@pytest.mark.parametrize(
    ("padding", "wanted"), [("same", [1, 2, 13, 20]), ("same_lower", [2, 13, 20, 30])]
)
def test_the_odd_element_of_a_transposed_convolution(padding, wanted):
    # Unpadded, the result is 1, 2, 13, 20, 30.
    window = {"kernel": (1, 3), "strides": (1, 2), "padding": padding, "output_size": (1, 4)}
    case = stated("transpose_conv2d", F32, (1, 1, 2, 1), (1, 1, 3, 1), **window)
    assert values_of(case, [1, 10], [1, 2, 3]).ravel().tolist() == wanted


def test_single_and_double_rounding_differ_just_below_a_half():
    inputs = scaled((1, 1, 1, 1), 1), scaled((2, 1, 1, 1), HALFWAY_FACTOR), (2,)
    case = stated("conv2d", QI8, *inputs, output={"scale": 1}, kernel=(1, 1))
    operands = [0], [1, 1], [7984, -7984]
    names = ("litert", "litert_single", "tosa")
    found = [format_answer(name, case, *operands)[0].values.ravel().tolist() for name in names]
    assert found == [[12, -12], [11, -11], [11, -11]]
    assert accepts(primary(case, *operands)[0], [11, -12], QI8) == [True, False]
    assert run_on("litert", case, *operands)[0].ravel().tolist() in found
    (mixed,) = format_answer("litert_optimized", case, *operands)
    assert accepts(mixed, [11, -12], QI8) + accepts(mixed, [13, -10], QI8) == [1, 1, 0, 0]


@pytest.mark.parametrize(("dtype", "steps"), [(F32, 4), (F16, 2)])
def test_the_float_bound_is_tosas(dtype, steps):
    # Three products that make 1: 2 * 4 half steps in f32, and 2 * 2 in f16.
    (expected,) = primary(stated("matmul", dtype, (1, 3), (3, 1)), [0.5, 0.25, 0.25], [1, 1, 1])
    step = 2.0**-dtype.fraction_bits
    assert accepts(expected, 1 + steps * step, dtype) == [True]
    assert accepts(expected, 1 + (steps + 1) * step, dtype) == [False]


def test_a_clamped_result_has_no_slack():
    case = stated("dynamic_linear", F32, (3, 1), (1, 1), activation="relu6")
    (expected,) = primary(case, [-2, -2, 100], [1])
    assert accepts(expected, [0.0, -0.0, 6], F32) == [True] * 3
    assert accepts(expected, [1e-30, -1e-30, 6 - 2.0**-21], F32) == [False] * 3


def test_a_zero_weight_does_not_hide_an_infinity():
    found = values_of(stated("matmul", F32, (1, 2), (2, 2)), [np.inf, 1], [[0, -1], [1, 1]])
    assert np.array_equal(found, [[np.nan, -np.inf]], equal_nan=True)


def test_each_channel_has_its_own_scale():
    inputs = scaled((1, 1), 1, zero_point=2), scaled((2, 1), [0.5, 3], axis=0)
    case = stated("dynamic_linear", QI8, *inputs, output={"scale": 1})
    assert values_of(case, [6], [5, -5]).tolist() == [[10, -60]]
    assert operator_named(case.op).integer_parameters(case) == {
        "tosa.multiplier": (2**30, 3 * 2**29),
        "tosa.shift": (31, 29),
        "activation.limits": (-128, 127),
    }
