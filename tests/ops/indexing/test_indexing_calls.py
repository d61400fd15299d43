"""Users' own calls: their shapes, the rules that they break, and the formats that have them."""

from pathlib import Path

import numpy as np
import pytest

from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.generate.witness import witness
from verif.ops import operator_named

WHOLE = {"begin": [0, 0], "end": [9, 9], "strides": [1, 1]}


def case(op, *inputs, dtype="f32", **attributes):
    """An input is a shape, as a tuple, or values, as a list, or else a whole entry."""
    keys = {tuple: "shape", list: "values"}
    stated = [x if isinstance(x, dict) else {keys[type(x)]: list(x)} for x in inputs]
    entry = {"op": op, "dtype": dtype, "inputs": stated, "attributes": attributes}
    return case_of_entry(entry, Path(), 1)


def formats_of(made):
    return " ".join(f for f in FORMATS if not operator_named(made.op).obstacle(made, f))


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "shape"),
    [
        ("slice", [(5, 7)], {"begin": [1, 2], "size": [-1, 3]}, (4, 3)),
        (
            "strided_slice",
            [(5, 7, 3)],
            WHOLE | {"strides": [2, 1], "new_axis_mask": 2},
            (3, 1, 7, 3),
        ),
        ("strided_slice", [(5, 7)], {"begin": [1, 2], "end": [4, 9]}, (3, 5)),
        ("pad", [(5, 7)], {"pads": [[-2, 4]], "axes": [-1]}, (5, 9)),
        ("mirrorpad", [(5, 7)], {"pads": [[4, 0], [1, 2]]}, (9, 10)),
        ("gather", [(2, 3, 5, 7), (2, 4)], {"axis": 2, "batch_dims": -1}, (2, 3, 4, 7)),
        ("gather_nd", [(2, 3, 5, 7), (2, 4, 2)], {"batch_dims": 1}, (2, 4, 7)),
        ("scatter_nd", [(4, 7), (4, 2)], {"shape": [3, 5, 7]}, (3, 5, 7)),
        ("one_hot", [(), (), (2, 3)], {"depth": 5, "axis": -2}, (2, 5, 3)),
    ],
)
def test_shapes_by_hand(op, inputs, attributes, shape):
    assert case(op, *inputs, **attributes).outputs[0].shape == shape


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "rule"),
    [
        ("slice", [(5,)], {"begin": [6], "size": [-1]}, "ends past the input"),
        ("strided_slice", [(5,)], WHOLE, "an axis for each entry"),
        ("strided_slice", [(5, 7)], WHOLE | {"end_mask": 4}, "must have an entry"),
        ("strided_slice", [(5, 7)], WHOLE | {"axes": [1, -1]}, "no axis twice"),
        ("strided_slice", [(5, 7)], WHOLE | {"axes": [0, 1], "end_mask": 1}, "no masks"),
        ("pad", [(3,)], {"pads": [[-2, -2]]}, "remove more"),
        ("pad", [(3,)], {"pads": [[-3, 1]], "mode": "edge"}, "an element to repeat"),
        ("pad", [(3,)], {"pads": [[-1, 1]], "mode": "wrap"}, "both pad and crop"),
        ("gather", [(2, 3), (2, 1)], {"batch_dims": 1}, "after the batch axes"),
        ("gather", [(3,), [0, 3]], {}, "out of range"),
        ("gather", [(0, 3), (2,)], {}, "out of range"),
        ("gather_nd", [(3, 5), [[-4, 0]]], {}, "out of range"),
        ("scatter_nd", [[3e38, -3e38, 3e38], [[0]] * 3], {"shape": [1]}, "in any order"),
        ("one_hot", [(1,), (), (2,)], {"depth": 5}, "must be scalars"),
    ],
)
def test_an_illegal_call_names_its_rule(op, inputs, attributes, rule):
    with pytest.raises(InputError, match=rule):
        case(op, *inputs, **attributes)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "formats"),
    [
        ("gather", [(3,), [0, 2]], {}, "tf tflite onnx tosa"),
        ("gather", [(3,), [0, -1]], {}, "onnx"),
        ("gather_nd", [(3, 0), (2, 1)], {}, "onnx"),
        ("scatter_nd", [(2,), [[0], [1]]], {"shape": [3]}, "tf tflite onnx tosa"),
        ("scatter_nd", [(2,), [[1], [1]]], {"shape": [3]}, "tf tflite onnx"),
        ("scatter_nd", [(2,), [[2], [-1]]], {"shape": [3]}, "onnx"),
        ("scatter_nd", [(5,), [1]], {"shape": [3, 5]}, "tflite onnx tosa"),
        ("one_hot", [(), (), [-4, 1]], {"depth": 3}, "tf tflite onnx tosa"),
        ("one_hot", [(), (), [-3, 1]], {"depth": 3}, "tf tflite tosa"),
        ("pad", [{"shape": [2], "constant": True}, ()], {"pads": [[1, 0]]}, "tf tflite onnx"),
        ("pad", [(1,) * 6], {"pads": [[1, 0]] * 6}, "tf onnx tosa"),
        ("mirrorpad", [(2,) * 6], {"pads": [[1, 0]] * 6}, "tflite onnx tosa"),
        ("strided_slice", [(5, 7)], {"begin": [1, 2], "end": [4, 9]}, "tf tflite onnx tosa"),
        ("strided_slice", [(2, 3)], WHOLE | {"shrink_axis_mask": 3, "fed": ["end"]}, "tf tflite"),
    ],
)
def test_the_formats_that_have_a_model_agree(op, inputs, attributes, formats):
    made = case(op, *inputs, **attributes)
    assert formats_of(made) == formats
    built = build_case(made, 1, FORMATS)
    assert {witness(built, name).status for name in built.models} == {"agrees"}


def test_onnx_has_no_model_where_dequantizing_overflows():
    data = {"shape": [2], "quantization": {"scale": 1e37}}
    assert formats_of(case("pad", data, dtype="qi8", pads=[[1, 0]])) == "tf tflite tosa"


def test_very_many_updates_of_one_position_are_not_all_zero():
    made = case("scatter_nd", (2000, 4), (2000, 1), dtype="i8", shape=[2, 4])
    operator = operator_named("scatter_nd")
    operands = operator.operand_values(made, 1)
    operator.check_values(made, operands)
    assert np.count_nonzero(operator.reference(made, operands)[0].values) > 4
