"""Calls as users state them: what is inferred, what is rejected, and which formats get a model."""

import math
from pathlib import Path

import numpy as np
import pytest

from tests.ops.support import format_answer, run_on
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.generate.witness import witness
from verif.ops import names_for, operator_named

FINE = {"scale": 2.0**-15}


def stated(op, dtype, source, output=None, data="distinct", **attributes):
    entry = {"op": op, "dtype": dtype, "inputs": [source], "attributes": attributes, "data": data}
    outputs = {"outputs": [{"quantization": output}]} if output else {}
    return case_of_entry(entry | outputs, Path(), 1)


def formats_of(case):
    return " ".join(name for name in FORMATS if not operator_named(case.op).obstacle(case, name))


@pytest.mark.parametrize(
    ("op", "attributes", "declared", "dtype"),
    [
        ("reduce_sum", {}, (), "f32"),
        ("reduce_max", {"axes": [-1, 0], "keep_dims": True}, (1, 3, 1), "f32"),
        ("reduce_mean", {"axes": []}, (2, 3, 4), "f32"),
        ("reduce_product", {"axes": [1], "fed": True}, (-1, -1), "f32"),
        ("argmax", {}, (3, 4), "i32"),
        ("argmax", {"axis": -2, "index_type": "i64"}, (2, 4), "i64"),
        ("softmax", {"axis": 1}, (2, 3, 4), "f32"),
    ],
)
def test_outputs_are_inferred(op, attributes, declared, dtype):
    (output,) = stated(op, "f32", {"shape": [2, 3, 4]}, **attributes).outputs
    assert (output.declared_shape, output.dtype) == (declared, dtype)


@pytest.mark.parametrize(
    ("op", "dtype", "source", "further", "words"),
    [
        ("reduce_mean", "f32", {"shape": [0]}, {}, "not empty"),
        ("softmax", "f32", {"shape": [2]}, {"axis": -2, "opset": 11}, "an axis lies"),
        ("softmax", "f32", {"shape": [2]}, {"beta": -1}, "beta must lie"),
        ("softmax", "f16", {"values": [40000]}, {"beta": 2}, "must fit"),
        ("softmax", "qi16", {"shape": [2]}, {"opset": 11}, "only for floats"),
        ("argmax", "f32", {"values": [1, math.nan]}, {}, "needs nan_mode"),
        ("reduce_sum", "i32", {"values": [2**31 - 1, 1, -1]}, {}, "partial sum"),
        ("reduce_sum", "f16", {"values": [6e4, 6e4, -6e4]}, {}, "partial sum"),
        ("reduce_mean", "f32", {"values": [3e38, 3e38]}, {}, "partial sum"),
        ("reduce_sum", "qi16", {"values": [32767] * 65539}, {}, "32 bits"),
        ("reduce_sum", "qi8", {"shape": [9]}, {"output": {"scale": 1e-8}}, "rescaling overflows"),
        ("reduce_product", "i32", {"values": [-(2**31), -1, -1]}, {}, "order of the factors"),
        ("reduce_product", "f16", {"values": [300, 300, 0.01]}, {}, "order of the factors"),
        ("reduce_product", "f16", {"values": [1e-3, 1e-3, 900]}, {}, "order of the factors"),
    ],
)
def test_calls_without_one_result_are_rejected(op, dtype, source, further, words):
    with pytest.raises(InputError, match=words):
        stated(op, dtype, source, **further)


@pytest.mark.parametrize(
    ("op", "dtype", "shape", "further", "formats"),
    [
        ("reduce_sum", "f32", [2, 3], {"axes": [1, -1]}, "tflite"),
        ("reduce_max", "f32", [2, 3], {"nan_mode": "propagate"}, "tf tosa"),
        ("argmax", "f32", [2] * 8, {}, "tflite onnx"),
        ("softmax", "f16", [2, 3], {"beta": 1.3}, "tosa"),
        ("softmax", "qu8", [2, 3], {"output": {"scale": 1 / 255}}, "onnx"),
    ],
)
def test_only_formats_that_can_express_a_call_get_a_model(op, dtype, shape, further, formats):
    assert formats_of(stated(op, dtype, {"shape": shape}, **further)) == formats


def test_an_open_output_spans_the_results_of_given_values():
    source = {"values": [[10, 41], [-90, -114]], "quantization": {"scale": 0.5}}
    quantization = stated("reduce_sum", "qi8", source, axes=[1]).outputs[0].quantization
    # From -102 to 25.5 in 255 steps.
    assert (quantization.scale, quantization.zero_point) == ((0.5,), (76,))


@pytest.mark.parametrize("op", ["reduce_sum", "reduce_mean", "reduce_product"])
def test_an_open_output_follows_a_stated_input(op):
    source = {"shape": [200, 12], "quantization": {"scale": 0.013, "zero_point": 20}}
    built = build_case(stated(op, "qi8", source, axes=[1]), 1, ["onnx"])
    (results,) = built.answers[0].values
    assert len(np.unique(results)) > 50
    assert np.isin(results, (-128, 127)).mean() < 0.2


def test_a_long_f16_sum_gets_values_that_cannot_overflow():
    case = stated("reduce_sum", "f16", {"shape": [50_000]})
    (values,) = operator_named(case.op).operand_values(case, 1)
    assert np.abs(values).max() == 1  # An eighth of the usual 8 is the most that fits.


def test_a_qi16_softmax_may_multiply_beta_and_scale_in_either_precision():
    source = {"shape": [2], "quantization": {"scale": 0.251145352994031}}
    case, line = stated("softmax", "qi16", source, beta=0.001), [3921, 0]
    assert format_answer("litert", case, line)[0].values.tolist() == [23857, 8911]
    assert run_on("litert", case, line)[0].tolist() == [23857, 8911]
    assert format_answer("litert_f32", case, [1, 0]) is None

    # With the rounded product as its scale, LiteRT computes what a float32 build would.
    rounded = {"scale": float(np.float32(0.251145352994031) * np.float32(0.001))}
    (narrow,) = run_on(
        "litert", stated("softmax", "qi16", source | {"quantization": rounded}), line
    )
    assert format_answer("litert_f32", case, line)[0].values.tolist() == narrow.tolist()


@pytest.mark.parametrize(
    ("op", "right"), [("softmax", [0, 0, -128]), ("log_softmax", [116, 116, -128])]
)
def test_an_8_bit_softmax_may_have_the_coarse_scale_that_an_attention_mask_gives(op, right):
    line = [127, 127, 126]
    case = stated(op, "qi8", {"values": line, "quantization": {"scale": 39.2, "zero_point": 127}})
    assert "tflite" in formats_of(case)
    assert format_answer("litert", case, line)[0].values.tolist() == right
    assert run_on("litert", case, line)[0].tolist() == right


def test_onnx_names_find_only_the_operators_that_they_mean():
    assert names_for("ReduceMax") == ["reduce_max"]
    assert names_for("ReduceMin") == ["reduce_min"]


def test_a_product_that_wraps_in_litert_keeps_its_true_answer():
    source = {"values": [32767, 32767], "quantization": FINE}
    built = build_case(stated("reduce_product", "qi16", source, {"scale": 2.0**-34}), 1, ["tflite"])
    assert [(each.name, each.values[0]) for each in built.answers] == [("exact", 32767)]
    assert witness(built, "tflite").detail.startswith("product_wraps_at_32_bits")


@pytest.mark.parametrize(("length", "status"), [(1000, "agrees"), (10_000, "defect")])
def test_litert_is_spared_only_the_softmaxes_that_abort_it(length, status):
    built = build_case(stated("softmax", "qi8", {"shape": [length]}), 1, ["tflite"])
    assert witness(built, "tflite").status == status
