"""The cases hold what they are meant to."""

import numpy as np
import onnx
import pytest

from tests.ops.dot_products.stating import stated
from tests.ops.support import cases_of, run_on
from verif.core.dtypes import DType
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.dot_products import convolution_calls
from verif.ops.dot_products.convolution import RIGHT
from verif.ops.dot_products.reference import sum_scale
from verif.ops.kit.arithmetic.activation import activation_of

CONVOLUTIONS = ("conv2d", "conv3d", "depthwise_conv2d", "transpose_conv2d")


def chosen(op, tag, dtype):
    found = [case for case in cases_of(op).values() if tag in case.tags and case.dtype is dtype]
    assert found
    return found


def settings(cases, name):
    return {getattr(case.attributes, name) for case in cases}


@pytest.mark.parametrize("dtype", [DType.F32, DType.QI8, DType.QU8, DType.QI16])
def test_classic_cases_have_arms_shapes_and_arguments(dtype):
    cases = chosen("conv2d", "classic", dtype)
    assert len({(case.operands[0].shape, case.attributes.kernel) for case in cases}) == 6 * 3
    steps = {(1, 1), (1, 2), (2, 1), (2, 2)}
    assert settings(cases, "strides") == settings(cases, "dilations") == steps
    assert settings(cases, "padding") == {"same", "valid"}


@pytest.mark.parametrize("op", CONVOLUTIONS)
def test_every_attribute_value_occurs(op):
    cases = chosen(op, "directed", DType.QI8)
    assert settings(cases, "padding") == {"same", "same_lower", "valid", "explicit"}
    assert settings(cases, "activation") == {"none", "relu", "relu6", "relu_n1_to_1"}
    kinds = {(len(case.operands), case.operands[1].quantization.axis is None) for case in cases}
    assert len(kinds) == 4


@pytest.mark.parametrize("op", CONVOLUTIONS)
@pytest.mark.parametrize("dtype", [DType.QI8, DType.QU8])
def test_the_longest_sum_needs_32_bits_and_does_not_saturate(op, dtype):
    (case,) = (case for case in chosen(op, "long", dtype) if case.data == "aligned")
    built = build_case(case, 3, ())
    assert 2**30 < RIGHT.accumulators(case, built.operands).item() < 2**31
    assert built.answers[0].outputs[0].values.item() < dtype.highest


@pytest.mark.parametrize("op", ["conv2d", "depthwise_conv2d", "matmul"])
def test_quantized_outputs_fill_their_range(op):
    cases = [c for c in chosen(op, "classic", DType.QI8) if c.outputs[0].size > 100]
    for case in [c for c in cases if activation_of(c) == "none"][::3]:
        values = build_case(case, 3, ()).answers[0].outputs[0].values
        assert np.isin(values, (-128, 127)).mean() < 0.2, case.id
        assert np.ptp(values.astype(int)) > 100, case.id


def test_float_sums_do_not_depend_on_their_order():
    def backward(left, right):
        return np.cumsum(left[:, ::-1, None] * right[::-1], axis=1)[:, -1]

    for tag in ("values", "long", "extremes"):
        for case in chosen("conv2d", tag, DType.F32):
            image, weights, *_ = (x.astype(float) for x in build_case(case, 3, ()).operands)
            sums = RIGHT.sums(case, image, weights)
            assert np.array_equal(RIGHT.contract(case, backward, image, weights), sums), case.id


def test_a_row_at_the_head_of_a_table_removes_no_id(monkeypatch):
    before = operator_named("conv2d").cases()
    planes = convolution_calls._PLANES
    monkeypatch.setattr(convolution_calls, "_PLANES", (planes[5]._replace(width=7), *planes))
    after = operator_named("conv2d").cases()
    assert len(after) == len(before) + len(operator_named("conv2d").types)
    assert set(before) < set(after)


@pytest.mark.parametrize("op", [*CONVOLUTIONS, "matmul", "dynamic_linear"])
def test_onnx_infers_the_declared_shapes(op):
    for case in chosen(op, "directed", DType.QI16):
        if case.elements < 2000:
            model = build_case(case, 3, ("onnx",)).models["onnx"]
            onnx.checker.check_model(model, full_check=True)


@pytest.mark.parametrize("padding", ["same", "same_lower"])
@pytest.mark.parametrize(
    ("op", "rank", "device"),
    [("conv2d", 2, "onnxruntime-unoptimized"), ("conv3d", 3, "tensorflow")],
)
def test_negative_padding_is_listed_only_where_it_shifts_the_window(op, rank, device, padding):
    defects = [each for each in operator_named(op).defects if each.device == device]
    ones = (1,) * (rank - 1)
    for stride in range(2, 7):
        shapes = (1, *ones, 2 * stride, 2), (2, *ones, 1, 2)
        case = stated(
            op, "f32", *shapes, kernel=(*ones, 1), strides=(*ones, stride), padding=padding
        )
        image = np.arange(2 * stride).repeat(2)
        first_read = run_on(device, case, image, [1, 0, 1, 0])[0].flat[0]
        assert any(defect.applies(case) for defect in defects) == (first_read > 0), stride


@pytest.mark.parametrize("op", [*CONVOLUTIONS, "matmul", "dynamic_linear"])
def test_the_product_of_two_single_scales_is_exact_in_float32(op):
    quantized = [case for case in cases_of(op).values() if case.dtype.is_quantized]
    products = [scales[0] for scales in map(sum_scale, quantized) if len(scales) == 1]
    assert products and products == np.array(products, np.float32).tolist()
