"""TOSA's rows of types, bf16, and 4-bit weights."""

import numpy as np
import pytest

from tests.ops.dot_products.stating import fault_output, scaled, stated
from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.generate.build import build_case
from verif.ops import operator_named

ONE = {"kernel": [1, 1]}
CONVOLUTION_ROWS = """i8,i8,i32,i32 i8,i4,i32,i32 i16,i8,i48,i48 f8e4m3,f8e4m3,f16,f16
    f8e5m2,f8e5m2,f16,f16 f16,f16,f16,f16 f16,f16,f16,f32 bf16,bf16,bf16,f32 f32,f32,f32,f32"""
MATMUL_ROWS = """i8,i8,i32 i16,i16,i48 f8e4m3,f8e4m3,f16 f8e5m2,f8e5m2,f16 f16,f16,f16 f16,f16,f32
    bf16,bf16,f32 f32,f32,f32"""


def zeros(case):
    return [np.zeros(spec.shape, spec.dtype.storage) for spec in case.operands]


@pytest.mark.parametrize(
    "op", ["conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d", "matmul"]
)
def test_each_row_has_a_model_of_one_operator(op):
    operator, found = operator_named(op), set()
    for case in cases_of(op).values():
        is_plain = not (case.dtype.is_quantized or case.expects_refusal or "classic" in case.tags)
        if is_plain and not operator.obstacle(case, "tosa"):
            node, *others = operator.graph(case, zeros(case), "tosa").nodes
            if not others:
                types = [value.spec.dtype for value in (*node.inputs[:2], *node.outputs)]
                found.add(",".join([*types, node.attributes.get("acc_type", "")]).rstrip(","))
    assert found == set((MATMUL_ROWS if op == "matmul" else CONVOLUTION_ROWS).split())


@pytest.mark.parametrize("fed", [None, ["input_zp", "weight_zp"]])
def test_zero_points_are_subtracted_and_the_padding_holds_none(fed):
    attributes = {"input_zp": [-128], "weight_zp": [127], "kernel": [1, 2], "padding": "same"}
    attributes |= {"fed": fed} if fed else {}
    case = stated("conv2d", "i8", [1, 1, 2, 1], [1, 1, 2, 1], [1], **attributes)
    operands = [[127, -126], [-128, 126], [5], *([-128, 127] if fed else [])]
    right = [255 * -255 + 2 * -1 + 5, 2 * -255 + 5]
    assert primary(case, *operands)[0].values.ravel().tolist() == right
    assert run_on("tosa", case, *operands)[0].ravel().tolist() == right


def test_16_bit_sums_pass_32_bits():
    case = stated("matmul", "i16", [1, 1, 5], [1, 5, 1])
    (expected,) = primary(case, [-32768] * 4 + [1], [-32768] * 4 + [1])
    assert expected.values.item() == 2**32 + 1 and not expected.intervals


def test_an_fp8_subnormal_counts_and_its_size_is_that_of_the_least_normal_number():
    case = stated("matmul", "f8e4m3", [1, 1, 1], [1, 1, 1])
    (expected,) = primary(case, [0x01], [0x78])  # 2^-9 by 256.
    distance = 2 * 2 * (2**-6 * 256) * 2**-11
    assert np.ravel(expected.intervals).tolist() == [0.5 - distance, 0.5 + distance]


def test_a_bf16_activation_clamps_negative_values():
    case = stated("conv2d", "bf16", [3, 1, 1, 1], [1, 1, 1, 1], activation="relu_n1_to_1", **ONE)
    (expected,) = primary(case, DType.BF16.from_real([-3, -0.5, 3]), DType.BF16.from_real([1]))
    assert DType.BF16.to_real(expected.values).ravel().tolist() == [-1, -0.5, 1]


@pytest.mark.parametrize(
    "op", ["conv1d", "conv2d", "conv3d", "transpose_conv1d", "transpose_conv2d", "transpose_conv3d"]
)
def test_bf16_models_that_only_onnx_has_agree_with_its_runtime_in_f32(op):
    """ONNX Runtime has no bf16 convolution."""
    operator = operator_named(op)
    cases = [c for c in cases_of(op).values() if c.dtype is DType.BF16 and not c.expects_refusal]
    cases = [c for c in cases if operator.formats_of(c) == ["onnx"] and c.elements < 5000]
    cases = [c for c in cases if c.attributes.padding != "same" or max(c.attributes.strides) < 3]
    assert cases
    for case in cases:
        built = build_case(case, 3, ())
        (wide,) = run_on(
            "onnxruntime-unoptimized",
            case.in_type(DType.F32),
            *map(DType.BF16.to_real, built.operands),
        )
        expected = built.answers[0].outputs[0]
        assert all(accepts(expected, DType.BF16.from_real(wide), DType.BF16)), case.id


def test_4_bit_weights_have_a_scale_for_each_channel():
    weights = scaled([2, 3], [0.5, 0.25], axis=0) | {"dtype": "qi4"}
    case = stated("dynamic_linear", "qi8", scaled([1, 3], 1.0), weights, output={"scale": 1.0})
    operands = [2, 4, 8], [-8, 7, 1, 2, -3, 4]
    right = [(-16 + 28 + 8) / 2, (4 - 12 + 32) / 4]
    assert format_answer("litert", case, *operands)[0].values.ravel().tolist() == right
    for device in ("litert", "onnxruntime-unoptimized"):
        assert run_on(device, case, *operands)[0].ravel().tolist() == right
    # It reads [7, -8, 2] and [1, 4, -3].
    assert fault_output("nibbles_swapped", case, *operands) == [-1, -2]


def test_tosa_has_no_4_bit_weight_of_minus_8():
    weights = {"shape": [1, 1, 1, 1], "values": [-8]}
    case = stated("conv2d", "qi8", [1, 1, 1, 1], weights | {"dtype": "qi4"}, **ONE)
    assert operator_named("conv2d").formats_of(case) == ["tflite", "onnx"]
    with pytest.raises(InputError, match="from -7 to 7"):
        stated("conv2d", "i8", [1, 1, 1, 1], weights | {"dtype": "i4"}, **ONE)


@pytest.mark.parametrize(
    ("dtype", "attributes", "rule"),
    [
        ("i16", {"input_zp": [1]}, "must have the zero point 0"),
        ("i8", {"input_zp": [128]}, "must fit the type"),
        ("qi8", {"input_zp": [1]}, "is for i8 and i16"),
        ("i8", {"activation": "relu"}, "has no activation"),
        ("f8e5m2", {"acc_type": "f32"}, "fp8 sums in f16"),
    ],
)
def test_illegal_calls_name_their_rule(dtype, attributes, rule):
    with pytest.raises(InputError, match=rule):
        stated("conv2d", dtype, [1, 1, 1, 4], [2, 1, 1, 4], **ONE, **attributes)
