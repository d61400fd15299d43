"""Nodes of MLPerf Tiny, MobileNet and BERT-like models, stated as they stand."""

import pytest

from tests.ops.dot_products.stating import scaled, stated
from tests.ops.support import primary
from verif.generate.build import build_case
from verif.generate.witness import witness

PER_UNIT = scaled([3, 8], [0.002, 0.004, 1e-9], axis=0)
OUT = {"output": {"scale": 0.05, "zero_point": 3}}
FED = {"constant": False}


@pytest.mark.parametrize(
    ("format_name", "op", "dtype", "inputs", "attributes"),
    [
        ("tflite", "dynamic_linear", "f32", ([1, 2, 2, 2], [3, 8]), {"keep_num_dims": False}),
        ("tflite", "dynamic_linear", "qi8", (scaled([1, 2, 5, 8], 0.1), PER_UNIT), OUT),
        (
            "tflite",
            "dynamic_linear",
            "qu8",
            (
                scaled([1, 1, 1, 8], 0.0235, zero_point=0),
                scaled([3, 8], 0.00169, zero_point=113),
                scaled([3], 3.9716e-5),  # The product is 3.9715e-5.
            ),
            OUT | {"keep_num_dims": False},
        ),
        (
            "tflite",
            "matmul",
            "qi8",
            (scaled([1, 2, 4, 3], 0.02, zero_point=-5), scaled([1, 2, 5, 4], 0.01, zero_point=9)),
            OUT | {"transpose_a": True, "transpose_b": True},
        ),
        (
            "onnx",
            "matmul",
            "f32",
            ({"shape": [1, 5, 8], "dynamic": [0, 1]}, {"shape": [8, 3], "constant": True}),
            {},
        ),
        ("onnx", "matmul", "f32", ([1, 3, 5, 4], [1, 3, 4, 5]), {}),
        (
            "onnx",
            "matmul_integer",
            "u8",
            (
                {"shape": [1, 5, 8], "dynamic": [0, 1]},
                {"shape": [8, 3], "dtype": "i8", "values": list(range(-12, 12))},
                {"shape": []} | FED,
                {"shape": [3], "dtype": "i8"},
            ),
            {},
        ),
    ],
)
def test_the_node_is_accepted_and_witnessed(format_name, op, dtype, inputs, attributes):
    built = build_case(stated(op, dtype, *inputs, **attributes), 3, (format_name,))
    assert witness(built, format_name).status == "agrees"


def test_without_keep_num_dims_the_input_is_cut_into_rows():
    case = stated("dynamic_linear", "f32", [1, 2, 3], [1, 2], keep_num_dims=False)
    assert primary(case, [1, 2, 3, 4, 5, 6], [10, 1])[0].values.tolist() == [[12], [34], [56]]
