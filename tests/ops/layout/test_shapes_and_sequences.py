"""flatten, squeeze, reverse_sequence, zeros_like and broadcast_args."""

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.stated_calls import answers_of, results, stated_case

f32, i32, i64 = np.float32, np.int32, np.int64


@pytest.mark.parametrize(
    ("op", "node", "prefix"),
    [("flatten", "Flatten", "flatten"), ("reverse_sequence", "ReverseSequence", "reversesequence")],
)
def test_onnx_node_tests(op, node, prefix):
    for test in node_tests(node, prefix):
        assert results(op, *test.inputs, **test.attributes) == [test.outputs[0].tolist()], test.name


def test_onnx_node_tests_of_squeeze():
    for test in node_tests("Squeeze", "squeeze"):
        data, axes = test.inputs
        assert results("squeeze", data, axes=axes.tolist()) == [test.outputs[0].tolist()], test.name


@pytest.mark.parametrize(
    ("op", "attributes", "shape"),
    [
        ("flatten", {"axis": 0}, (1, 6)),
        ("flatten", {"axis": 4}, (6, 1)),
        ("flatten", {"axis": -1}, (2, 3)),
        ("squeeze", {}, (2, 3)),
        ("squeeze", {"axes": [-2]}, (1, 2, 3)),
    ],
)
def test_shapes(op, attributes, shape):
    assert stated_case(op, np.zeros((1, 2, 1, 3), f32), **attributes).outputs[0].shape == shape


def test_steps_past_a_length_stay_where_they_are():
    data = i32([[1, 2, 3], [4, 5, 6], [7, 8, 9]])
    got = results("reverse_sequence", data, i64([2, 0, 3]), batch_axis=0, time_axis=1)
    assert got == [[[2, 1, 3], [4, 5, 6], [9, 8, 7]]]


def test_zeros_like_gives_positive_zeros_for_any_value():
    (zeros,) = answers_of(stated_case("zeros_like", f32([np.nan, -np.inf, -1])))["exact"]
    assert zeros.values.tobytes() == bytes(12)


def test_shapes_are_aligned_at_the_end_and_a_1_gives_way_to_a_0():
    assert results("broadcast_args", i32([5, 1, 1]), i32([0, 3])) == [[5, 0, 3]]
