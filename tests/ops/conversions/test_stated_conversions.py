"""Calls as users state them."""

from pathlib import Path

import numpy as np
import pytest

from tests.ops.support import accepts, primary
from verif.core.errors import InputError
from verif.core.tensor import Quantization
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.ops.kit.types import F32


def stated(op, dtype, operand, output=None, **attributes):
    entry = {"op": op, "dtype": dtype, "inputs": [operand], "attributes": attributes}
    return case_of_entry(entry | {"outputs": [output] if output else []}, Path(), 1)


def scaled(scale, **more):
    return {"quantization": {"scale": scale, **more}}


ROW = {"shape": [2, 3]}
HALVING = {"multiplier": [2**30], "shift": [31]}


@pytest.mark.parametrize(
    ("op", "dtype", "attributes", "target"),
    [
        ("cast", "i64", {}, "i32"),
        ("quantize", "f16", {}, "qi8"),
        ("dequantize", "i32", {}, "f32"),
        ("rescale", "qi16", {}, "qi8"),
        ("rescale", "u8", HALVING, "i8"),
    ],
)
def test_the_usual_target(op, dtype, attributes, target):
    (output,) = stated(op, dtype, ROW, **attributes).outputs
    assert (output.dtype, output.shape) == (target, (2, 3))


@pytest.mark.parametrize(
    ("op", "dtype", "operand", "output", "attributes", "text"),
    [
        ("cast", "f32", ROW, {"dtype": "qi8"}, {}, "must be one of f32"),
        ("cast", "f32", {"values": [128.0]}, {"dtype": "i8"}, {}, "in the range of i8"),
        ("cast", "f32", {"values": [np.nan]}, {"dtype": "i8"}, {"rounding": "even"}, "NaN"),
        ("cast", "i8", ROW, None, {"rounding": "even"}, "only for a float"),
        ("cast", "f32", ROW, None, {"as_dequantize": True}, "only for f16"),
        ("cast", "f32", ROW | {"constant": True}, None, {}, "must not be a constant"),
        ("quantize", "f32", {"values": [np.nan]}, None, {}, "NaN"),
        ("quantize", "f32", ROW, scaled(0.3), {"ties": "even"}, "power of two"),
        ("quantize", "f32", ROW, scaled(0.3), {"axis": 1}, "one scale for each index"),
        ("quantize", "f16", ROW, scaled(1e-6), {}, "smallest normal"),
        ("quantize", "f32", ROW, scaled(1, zero_point=3), {"omit_defaults": True}, "points of 0"),
        ("dequantize", "i32", ROW | scaled(1, zero_point=3), None, {}, "no zero point"),
        ("fakequant", "f32", ROW, None, {"min": [-1, -2], "max": [1, 2]}, "the last axis"),
        ("fakequant", "f32", ROW, None, {"min": -3e38, "max": 3e38}, "a scale must lie"),
        ("fakequant", "f32", ROW, None, {"ties": "up"}, "power of two"),
        ("rescale", "i8", ROW, None, {}, "need a multiplier"),
        ("rescale", "qi8", ROW, None, HALVING, "take no attributes"),
        ("rescale", "qi8", ROW | scaled(1e5), scaled(1), {}, "so far apart"),
        ("rescale", "i8", ROW, None, HALVING | {"scale32": False}, "from 0 to 32767"),
        ("rescale", "i32", {"values": [2**30]}, None, HALVING, "signed bits"),
        ("rescale", "i48", {"values": [2**33]}, None, {"multiplier": [1], "shift": [2]}, "an i32"),
    ],
)
def test_an_illegal_call_names_its_rule(op, dtype, operand, output, attributes, text):
    with pytest.raises(InputError, match=text):
        stated(op, dtype, operand, output, **attributes)


def test_the_quantization_gives_the_axis_and_has_the_real_type():
    case = stated("dequantize", "qi8", ROW | scaled([0.1, 0.5], axis=0), {"dtype": "f16"})
    assert case.attributes.axis == 0
    assert case.operands[0].quantization == Quantization((1638 / 2**14, 0.5), (0, 0), 0)


def test_only_onnx_has_a_16_bit_zero_point():
    assert stated("rescale", "qi16", ROW | scaled(0.01, zero_point=5)).meant_for == ("onnx",)


def test_a_long_i64_is_rounded_once():
    # Float32 has steps of 2^37 here. Float64 would drop the 1, and leave a tie that goes down.
    value = 2**60 + 2**36 + 1
    case = stated("cast", "i64", {"values": [value, -value]}, {"dtype": "f32"})
    assert primary(case, [value, -value])[0].values.tolist() == [2**60 + 2**37, -(2**60 + 2**37)]


@pytest.mark.parametrize(
    ("scale", "zero_point", "is_exact"), [(1, 0, True), (1, 3, False), (3, 0, False)]
)
def test_tosa_must_round_given_ties_to_even_only_where_it_is_exact(scale, zero_point, is_exact):
    case = stated(
        "quantize", "f32", {"values": [2.5 * scale]}, scaled(scale, zero_point=zero_point)
    )
    (answer,) = (each for each in build_case(case, 1, ["tosa"]).answers if "tosa" in each.formats)
    passing = [accepts(answer.outputs[0], n + zero_point, case.outputs[0].dtype)[0] for n in (2, 3)]
    assert passing == [True, not is_exact]


def test_a_demanded_tie_rule_does_not_decide_what_float32_makes_a_tie():
    # Less the range's start of -2, this is 2.125 in float32.
    value = 0.125 - 2**-27
    case = stated("fakequant", "f32", {"values": [value]}, min=-2, max=61.75, ties="up")
    (expected,) = primary(case, [value])
    assert [accepts(expected, level, F32)[0] for level in (0, 0.125, 0.25)] == [True, False, True]
