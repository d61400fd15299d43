"""The operators that pass one tensor on."""

from pathlib import Path

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.stated_calls import results, stated_case
from tests.ops.support import run_on
from verif.core.errors import InputError
from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named


def const(dtype, values):
    entry = {"op": "const", "dtype": dtype, "inputs": [{"values": values, "constant": True}]}
    return case_of_entry(entry, Path(), 0)


def test_onnx_identity():
    (test,) = node_tests("Identity", "identity", but=("_opt", "_sequence"))  # No tensors.
    assert results("identity", *test.inputs) == [test.outputs[0].tolist()]


def test_onnx_constant():
    (test,) = node_tests("Constant", "constant")
    values = np.frombuffer(test.attributes["value"].raw_data, "f4")
    values = values if values.size else np.float32(test.attributes["value"].float_data)
    (got,) = run_on("onnxruntime-unoptimized", const("f32", values.tolist()), values)
    assert got.tolist() == test.outputs[0].ravel().tolist()


@pytest.mark.parametrize(("dtype", "values"), [("i4", [-7, 7, -1]), ("i48", [-(2**47), 2**32])])
def test_a_tosa_model_of_nothing_but_a_constant_gives_it(dtype, values):
    assert run_on("tosa", const(dtype, values), values)[0].tolist() == values


def test_only_onnx_has_an_i4_of_minus_8():
    assert operator_named("const").formats_of(const("i4", [1, -8])) == ["onnx"]
    assert operator_named("const").formats_of(const("i4", [1, -7])) == ["onnx", "tosa"]


def test_const_takes_no_input():
    with pytest.raises(InputError, match="must be a constant"):
        stated_case("const", np.float32([1]))
