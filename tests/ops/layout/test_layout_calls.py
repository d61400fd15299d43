"""Calls that no table has: their shapes, their rules, and the formats that can state them."""

from pathlib import Path

import numpy as np
import pytest

from tests.ops.support import run_on
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.generate.witness import witness
from verif.ops import operator_named

BIG = 2**31 - 1


def case_for(op, inputs, attributes, dtype="f32"):
    inputs = [each if isinstance(each, dict) else {"shape": each} for each in inputs]
    entry = {"op": op, "dtype": dtype, "inputs": inputs, "attributes": attributes}
    return case_of_entry(entry, Path(), 1)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "shapes"),
    [
        ("concat", [[2, 3], [2, 0], [2, 4]], {"axis": -1}, [(2, 7)]),
        ("stack", [[2, 3]] * 4, {"axis": -2}, [(2, 4, 3)]),
        ("unstack", [[3, 2, 4]], {"axis": 1}, [(3, 4), (3, 4)]),
        ("reshape", [[2, 3, 4]], {"shape": [0, -1, 2], "allowzero": 0}, [(2, 6, 2)]),
        ("broadcastto", [[3, 1]], {"shape": [2, 1, 0]}, [(2, 3, 0)]),
        ("transpose", [[2, 3, 4]], {}, [(4, 3, 2)]),
        ("space_to_depth", [[1, 4, 6, 5]], {"block": 2}, [(1, 2, 3, 20)]),
        ("depth_to_space", [[1, 18, 4, 5]], {"block": 3, "layout": "NCHW"}, [(1, 2, 12, 15)]),
        ("space_to_batch", [[2, 5, 4, 7]], {"block": [3], "pads": [[1, 0]]}, [(6, 2, 4, 7)]),
        ("batch_to_space", [[6, 2, 4]], {"block": [3], "crops": [[1, 2]]}, [(2, 3, 4)]),
        ("shape", [[2, 3, 4]], {"start": -2}, [(2,)]),
    ],
)
def test_inferred_shapes(op, inputs, attributes, shapes):
    assert [spec.shape for spec in case_for(op, inputs, attributes).outputs] == shapes


@pytest.mark.parametrize(
    ("op", "shape", "attributes", "rule"),
    [
        ("concat", [], {"axis": 0}, "axis is out of range"),
        ("unstack", [0, 2], {}, "from 1 to 1024"),
        ("unstack", [2000], {}, "from 1 to 1024"),
        ("reshape", [4], {"shape": [-2, -2]}, "below -1"),
        ("reshape", [0], {"shape": [0, -1]}, "no single length"),
        ("reshape", [0], {"shape": [1, 0], "allowzero": 0}, "an axis of the input to copy"),
        ("broadcastto", [1], {"shape": [-1]}, "negative"),
        ("fill", [1], {"shape": [2]}, "scalar"),
        ("tile", [2], {"multiples": [BIG]}, "at most"),
        ("space_to_depth", [2, 2, 2], {"block": 2}, "four axes"),
        ("space_to_depth", [1, 0, 0, 0], {"block": BIG}, "at most"),
        ("space_to_batch", [2], {"block": [2], "pads": [[0, 0]]}, "an axis for each"),
        ("space_to_batch", [1, 2, 2], {"block": [2, 2], "pads": [[0, 0]]}, "a pair of amounts"),
        ("batch_to_space", [2, 2], {"block": [2], "crops": [[3, 2]]}, "more than an axis has"),
        ("batch_to_space", [0, 1], {"block": [BIG], "crops": [[0, BIG]]}, "at most"),
    ],
)
def test_illegal_calls_name_their_rule(op, shape, attributes, rule):
    with pytest.raises(InputError, match=rule):
        case_for(op, [shape], attributes)


UNKNOWN_HEIGHT = {"shape": [1, 4, 2, 2], "dynamic": [2]}
WIDE_BLOCK = {"shape": [1], "dtype": "i64"}


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "formats"),
    [
        ("concat", [[1]] * 65, {"axis": 0}, "tf tflite onnx"),
        ("tile", [[]], {"multiples": []}, "tf tflite onnx"),
        ("transpose", [[]], {"perm": []}, "tf tflite onnx"),
        ("reverse", [[2, 3, 4]], {"axes": [0, 2], "fed": ["axes"]}, "tf onnx"),
        ("reverse", [[3, 1, 0]], {"axes": [0, 2]}, "tf tflite onnx"),
        ("reshape", [[2, 3]], {"shape": [6], "allowzero": 0}, "tf tflite onnx tosa"),
        ("space_to_depth", [[1, 2, 2, 3]], {"block": 1}, "tf tflite onnx tosa"),
        ("depth_to_space", [UNKNOWN_HEIGHT], {"block": 2, "layout": "NCHW"}, "onnx"),
        ("space_to_batch", [[1, 2, 2, 2, 2]], {"block": [2] * 4, "pads": [[1, 1]] * 4}, "tf onnx"),
        (
            "batch_to_space",
            [[2, 3, 1], WIDE_BLOCK],
            {"block": [2], "crops": [[1, 0]], "fed": ["block"]},
            "tf tflite",
        ),
    ],
)
def test_the_formats_that_can_state_a_call_have_right_models(op, inputs, attributes, formats):
    built = build_case(case_for(op, inputs, attributes), 1, FORMATS)
    assert list(built.models) == formats.split()
    assert {witness(built, name).status for name in built.models} <= {"agrees", "defect"}


def test_a_zero_is_a_length_unless_allowzero_is_0():
    case = case_for("reshape", [[2, 0]], {"shape": [0, 5]})
    assert run_on("onnxruntime", case, np.zeros((2, 0)))[0].shape == (0, 5)


@pytest.mark.parametrize("op", ["transpose", "shape"])
def test_tflite_has_no_model_with_a_16_bit_zero_point(op):
    data = {"shape": [2], "quantization": {"scale": 0.5, "zero_point": 3}}
    case = case_for(op, [data], {"perm": [0]} if op == "transpose" else {}, "qi16")
    assert "zero point" in operator_named(op).obstacle(case, "tflite")
    assert operator_named(op).obstacle(case, "onnx") is None
