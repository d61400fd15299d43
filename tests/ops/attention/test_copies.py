"""trilu and the cache updates, against values worked out by hand and ONNX's node tests."""

import numpy as np
import pytest

from tests.ops.attention.stating import f32, result, stated
from tests.ops.onnx_nodes import node_tests
from verif.core.rule import IllegalCall
from verif.ops import operator_named


@pytest.mark.parametrize(
    ("attributes", "right"),
    [
        ({}, [[1, 2, 3], [0, 5, 6]]),
        ({"k": 2}, [[0, 0, 3], [0, 0, 0]]),
        ({"upper": False, "k": -1}, [[0, 0, 0], [4, 0, 0]]),
        ({"num_lower": 0, "num_upper": 1}, [[1, 2, 0], [0, 5, 6]]),
        ({"num_lower": -1, "num_upper": 0}, [[1, 0, 0], [4, 5, 0]]),
    ],
)
def test_trilu(attributes, right):
    assert result("trilu", f32([[1, 2, 3], [4, 5, 6]]), **attributes) == right


def test_a_circular_update_wraps_in_each_batch():
    cache, update = f32([[1, 2, 3], [4, 5, 6]]), f32([[7, 8], [9, 0]])
    got = result("tensor_scatter", cache, update, axis=1, mode="circular", write_indices=(2, 4))
    assert got == [[8, 2, 7], [4, 9, 0]]
    with pytest.raises(IllegalCall, match="within the cache"):
        stated("tensor_scatter", cache, update, axis=1, write_indices=(2, 0))


def test_wrapping_the_batch_index_is_only_tolerated():
    arrays = f32([[1], [2]]), f32([[7], [8]])
    case = stated("tensor_scatter", *arrays, axis=1, mode="circular")
    primary, wrapped = operator_named("tensor_scatter").answers(case, arrays, ["onnx"])
    assert primary.values[0].tolist() == [[7], [8]]
    assert wrapped.values[0].tolist() == [[8], [2]] and wrapped.is_tolerated


@pytest.mark.parametrize(
    ("start", "right"), [(1, [1, 8, 9, 4]), (3, [1, 2, 8, 9]), (-1, [8, 9, 3, 4])]
)
def test_a_slice_is_moved_until_it_fits(start, right):
    assert result("dynamic_update_slice", f32([1, 2, 3, 4]), f32([8, 9]), starts=(start,)) == right


def test_onnx_node_tests_of_trilu():
    for test in node_tests("Trilu", "tri"):
        data, *k = test.inputs
        attributes = test.attributes | ({"k": k[0].item()} if k else {})
        assert result("trilu", data, **attributes) == test.outputs[0].tolist(), test.name


def test_onnx_node_tests_of_tensor_scatter():
    for test in node_tests("TensorScatter", "tensorscatter"):
        cache, update, starts = test.inputs
        attributes = test.attributes | {"write_indices": tuple(starts.tolist())}
        got = result("tensor_scatter", cache, update, **attributes)
        assert np.array_equal(got, test.outputs[0]), test.name
