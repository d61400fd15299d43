"""DynamicQuantizeLinear."""

from pathlib import Path

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, primary
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.generate.custom.entries import case_of_entry


def outputs_for(values):
    given = {"shape": list(np.shape(values)), "values": np.ravel(values).tolist()}
    entry = {"op": "dynamic_quantize", "dtype": "f32", "inputs": [given]}
    return primary(case_of_entry(entry, Path(), 1), values)


def test_onnx_node_tests():
    for test in node_tests("DynamicQuantizeLinear", "dynamicquantizelinear"):
        for ours, theirs in zip(outputs_for(*test.inputs), test.outputs, strict=True):
            assert np.array_equal(ours.values, theirs), test.name


def test_ties_go_to_even_before_the_zero_point_is_added():
    stored, scale, zero_point = outputs_for([-101, 154, 0.5, 1.5, -2.5])
    assert (scale.values, zero_point.values) == (1, 101)
    assert stored.values.tolist() == [0, 255, 101, 103, 99] and not stored.intervals


def test_under_a_rounded_scale_only_a_tie_has_two_answers():
    stored, _, zero_point = outputs_for([2, -3, 0.5, 1])
    assert zero_point.values == 153
    assert accepts(stored, [255, 0, 178, 204], DType.U8) == [True] * 4
    assert accepts(stored, [254, 1, 179, 205], DType.U8) == [False, False, True, False]


@pytest.mark.parametrize("values", [[0.0, 0.0], [1.0, np.nan], [np.inf]])
def test_values_without_a_range_are_rejected(values):
    with pytest.raises(InputError, match="the range"):
        outputs_for(values)
