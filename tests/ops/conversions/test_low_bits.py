"""Conversions to and from fp8 and 4 bits, and scales in blocks."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, format_answer, primary
from verif.check.judge import fits, stored_form
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named
from verif.ops.conversions import fp8
from verif.ops.conversions.cast import cast_call
from verif.ops.conversions.cast.reference import is_in_range
from verif.ops.kit.types import BF16, F8E4M3, F8E5M2, F16, F32, FP8, I4, I8, U4

BY_CODE = {getattr(onnx.TensorProto, t.element.onnx): t.plain for t in DType if t.element.onnx}


def type_of(values):
    return BY_CODE.get(onnx.helper.np_dtype_to_tensor_dtype(values.dtype))


def with_our_types(*found):
    tests = [t for t in found if all(map(type_of, (*t.inputs, *t.outputs)))]
    return pytest.mark.parametrize("test", tests, ids=[test.name for test in tests])


def stored(values):
    dtype = type_of(values)
    return values.view(dtype.storage) if dtype.is_float else values.astype(dtype.storage)


def real(values):
    return values.astype(np.float64)


def stated(op, dtype, operand, output, **attributes):
    entry = {"op": op, "dtype": dtype, "inputs": [operand], "outputs": [output]}
    return case_of_entry(entry | {"attributes": attributes}, Path(), 1)


def cast_case(source, target, shape, **attributes):
    return operator_named("cast").case_of(cast_call(source, target, shape, **attributes))


@with_our_types(*node_tests("Cast", "cast_"), *node_tests("CastLike", "castlike_*[!d]"))
def test_onnx_node_tests_of_casts(test):
    values, wanted = test.inputs[0], test.outputs[0]
    source, target = type_of(values), type_of(wanted)
    case = cast_case(source, target, values.shape, saturate=test.attributes.get("saturate") != 0)
    got = target.to_real(primary(case, stored(values))[0].values)
    # Cast defines no integer for a float out of range, so no case has one.
    is_defined = is_in_range(real(values), target) | target.is_float
    np.testing.assert_array_equal(got[is_defined], real(wanted)[is_defined])
    assert is_defined.sum() >= min(values.size, 12)


@with_our_types(
    *node_tests("QuantizeLinear", "quantizelinear"),
    *node_tests("DequantizeLinear", "dequantizelinear"),
)
def test_onnx_node_tests_of_quantizing(test):
    (values, scale, *zero), (wanted,) = test.inputs, test.outputs
    quantization = {"scale": real(scale).ravel().tolist()}
    if zero:
        quantization["zero_point"] = real(zero[0]).astype(int).ravel().tolist()
    if scale.ndim:
        quantization |= {"axis": 1} | test.attributes
        quantization.pop("output_dtype", None)
    op = test.name.split("_")[1].removesuffix("linear")
    sides = [{"dtype": type_of(each), "shape": list(each.shape)} for each in (values, wanted)]
    side = sides[op == "quantize"]
    side |= {
        "quantization": quantization,
        "dtype": "q" * (not side["dtype"].is_float) + side["dtype"],
    }
    case = stated(op, sides[0]["dtype"], *sides)
    answers = operator_named(op).answers(case, [stored(values)], ["onnx"])
    first = next(answer for answer in answers if answer.formats)
    np.testing.assert_array_equal(first.values[0], stored(wanted))


@pytest.mark.parametrize(
    ("target", "saturate", "values", "wanted"),
    [
        (F8E4M3, None, [17, 19, 464, 465, -np.inf], [16, 20, 448, np.nan, np.nan]),
        (F8E4M3, True, [465, -np.inf, np.nan], [448, -448, np.nan]),
        (F8E4M3, None, [2.0**-10, 3 * 2.0**-10], [0, 2.0**-8]),
        (F8E5M2, None, [9, 11, 61439, 61440], [8, 12, 57344, np.inf]),
        (F8E5M2, True, [61440, -np.inf], [57344, -57344]),
        (I4, None, [-7.9, 6.5, -0.5], [-7, 6, 0]),
    ],
)
def test_known_casts_from_f32(target, saturate, values, wanted):
    (expected,) = primary(cast_case(F32, target, (len(values),), saturate=saturate), values)
    np.testing.assert_array_equal(target.to_real(expected.values), wanted)


def test_an_integer_keeps_its_low_4_bits():
    assert primary(cast_case(I8, I4, (3,)), [8, 23, -9])[0].values.tolist() == [-8, 7, 7]
    assert primary(cast_case(I4, U4, (2,)), [-1, -8])[0].values.tolist() == [15, 8]


def test_no_format_may_flush_an_fp8_and_only_tosa_may_round_it_toward_zero():
    case, values = cast_case(F32, F8E4M3, (2,)), [2.0**-9, 19.5]
    tried = F8E4M3.from_real([0, 18])
    assert accepts(primary(case, values)[0], tried, F8E4M3) == [False, False]
    assert accepts(format_answer("tosa", case, values)[0], tried, F8E4M3) == [False, True]


@pytest.mark.parametrize("target", FP8)
@pytest.mark.parametrize("source", [F32, F16, BF16])
def test_the_ties_of_fp8_all_occur_with_every_code(source, target):
    case = cases_of("cast")[f"cast_3x351_{source}_to_{target}_ties"]
    (values,) = operator_named("cast").operand_values(case, 1)
    ties = fp8.hard_points(target)[:-2]
    assert len(ties) == {F8E4M3: 2 * 127, F8E5M2: 2 * 124}[target]
    assert set(ties) <= set(source.to_real(values[~np.isnan(source.to_real(values))]))
    reached = target.to_real(np.unique(primary(case, values)[0].values))
    assert np.isfinite(reached).sum() == {F8E4M3: 254, F8E5M2: 248}[target]


def test_a_partial_last_block_has_a_scale_of_its_own():
    blocks = {"scale": [1, 2, 4, 8], "zero_point": [0, 1, -1, 0], "axis": 1, "block_size": 2}
    case = stated("dequantize", "qi4", {"shape": [2, 3], "quantization": blocks}, {"dtype": "f32"})
    (expected,) = primary(case, [[-8, 7, 3], [1, 2, 3]])
    assert expected.values.tolist() == [[-8, 7, 4], [8, 12, 24]]


@pytest.mark.parametrize(
    ("output", "attributes", "text"),
    [
        ({"dtype": "qi4"}, {"block_size": 2}, "blocks need an axis"),
        ({"dtype": "qi4"}, {"block_size": 0, "axis": 0}, "a size from 1"),
        ({"dtype": "f8e4m3"}, {"ties": "away"}, "always go to even"),
        ({"dtype": "f8e5m2", "quantization": {"scale": 1, "zero_point": 2}}, {}, "no zero point"),
    ],
)
def test_an_illegal_quantize_names_its_rule(output, attributes, text):
    with pytest.raises(InputError, match=text):
        stated("quantize", "f32", {"shape": [2, 3]}, output, **attributes)


@pytest.mark.parametrize(
    "case_id",
    [
        "cast_16x16_f8e4m3_to_bool_every",
        "cast_5x19_f16_to_i4_ties",
        "cast_3x351_i32_to_f8e5m2_ties",
        "quantize_5x41_bf16_to_qi4_axis1_block16",
        "quantize_27_bf16_to_f8e4m3_edges",
        "quantize_256x3_f32_to_f8e4m3_scale0.25_unsaturated_ties",
        "quantize_256x3_f16_to_f8e5m2_scale0.25_unsaturated_ties",
        "dequantize_64x3_qi4_to_bf16_axis0_block32",
    ],
)
def test_onnxs_own_evaluator_confirms_what_no_runtime_does(case_id):
    case = cases_of(case_id.partition("_")[0])[case_id]
    built = build_case(case, 1, ["onnx"])
    (values,) = built.operands
    native = onnx.helper.tensor_dtype_to_np_dtype(
        getattr(onnx.TensorProto, case.dtype.element.onnx)
    )
    fed = values.view(native) if case.dtype.is_float else values.astype(native)
    with np.errstate(all="ignore"):
        (got,) = ReferenceEvaluator(built.models["onnx"]).run(None, {"input_0": fed})
    passing = [each for each in built.answers if each.formats and not each.is_tolerated]
    assert fits(case, [stored_form(got, case.outputs[0])], passing)
