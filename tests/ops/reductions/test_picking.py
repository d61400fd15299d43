"""argmin, hardmax and top_k."""

import math

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.reductions.support import case_of
from tests.ops.support import accepts, primary, run_on
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.kit.types import BF16, F32, I32
from verif.ops.reductions.top_k_reference import ANY_TIE_ORDER


def results_of(op, values, axis=-1, dtype=F32, **further):
    case = case_of(op, dtype, np.shape(values), (axis,), **further)
    return [each.values.tolist() for each in primary(case, values)]


def test_argmin_passes_onnx_node_tests():
    for test in node_tests("ArgMin", "argmin"):
        settings = test.attributes
        own = {
            "keep": bool(settings.get("keepdims", 1)),
            "select_last": bool(settings.get("select_last_index")),
        }
        found = results_of("argmin", test.inputs[0], settings.get("axis", 0), **own)
        assert found == [test.outputs[0].tolist()], test.name


def test_hardmax_passes_onnx_node_tests():
    for test in node_tests("Hardmax", "hardmax"):
        found = results_of("hardmax", test.inputs[0], test.attributes.get("axis", -1))
        assert found == [test.outputs[0].tolist()], test.name


def test_top_k_passes_onnx_node_tests():
    for test in node_tests("TopK", "top_k"):
        (data, (k,)), settings = test.inputs, test.attributes
        dtype = F32 if data.dtype.kind == "f" else I32
        own = {"k": int(k), "largest": bool(settings.get("largest", 1))}
        found = results_of("top_k", data, settings.get("axis", -1), dtype, **own)
        assert found == [each.tolist() for each in test.outputs], test.name


def test_argmin_takes_the_zeros_as_a_tie():
    assert results_of("argmin", [3, 0.0, -0.0, 1]) == [1]
    assert results_of("argmin", [3, -0.0, 0.0, 1], select_last=True) == [2]


def test_hardmax_of_opset_11_flattens_the_later_axes():
    values = [[[1, 5], [5, 2]]]
    assert results_of("hardmax", values, 1) == [[[[0, 1], [1, 0]]]]
    assert results_of("hardmax", values, 1, opset=11) == [[[[0, 1], [0, 0]]]]


def test_top_k_gives_ties_to_the_lower_index():
    values = [2, 7, 2, 7, 1]
    assert results_of("top_k", values, k=3) == [[7, 7, 2], [1, 3, 0]]
    assert results_of("top_k", values, k=2, largest=False) == [[1, 2], [4, 0]]


@pytest.mark.parametrize("device", ["tensorflow", "onnxruntime"])
def test_an_unsorted_top_k_is_put_in_falling_order_of_index(device):
    values, wanted = [9, 1, 5, 8, 5], [[8, 5, 9], [3, 2, 0]]
    assert results_of("top_k", values, k=3, sorted=False) == wanted
    case = case_of("top_k", F32, (5,), (0,), k=3, sorted=False)
    assert [each.tolist() for each in run_on(device, case, values)] == wanted


def test_tflite_may_order_ties_freely_but_must_name_an_equal_element():
    case, values = case_of("top_k", I32, (5,), (0,), k=2), np.array([2, 7, 1, 0, 2], np.int32)
    _, indices = ANY_TIE_ORDER.compute(case, [values])
    assert accepts(indices, [1, 4], I32) == [True, True]
    assert accepts(indices, [0, 2], I32) == [False, False]


@pytest.mark.parametrize(("op", "further"), [("argmin", {}), ("hardmax", {}), ("top_k", {"k": 1})])
def test_a_nan_is_rejected(op, further):
    case = case_of(op, BF16, (2,), (0,), **further)
    with pytest.raises(IllegalCall, match="NaN"):
        operator_named(op).check_values(case, [BF16.from_real([1, math.nan])])
