"""The windows against values derived by hand and ONNX's node tests."""

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, primary
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.fourier.cosine_windows import Window
from verif.ops.kit.calls import call_of
from verif.ops.kit.types import F32, I32, I64


def window(name, size, dtype=F32, **attributes):
    call = call_of(Window, TensorSpec(I64, ()), size=size, **attributes).but(dtype=dtype)
    return primary(operator_named(f"{name}_window").case_of(call), size)[0]


@pytest.mark.parametrize(
    ("name", "end", "quarter"),
    [("hann", 0, 0.5), ("hamming", 2 / 23, 25 / 46), ("blackman", 0, 0.34)],
)
def test_quarter_turns(name, end, quarter):
    symmetric = np.float32([end, quarter, 1, quarter, end])
    assert window(name, 5, periodic=False).values.tobytes() == symmetric.tobytes()
    assert window(name, 4).values.tobytes() == symmetric[:4].tobytes()


def test_only_the_peak_of_an_integer_window_may_be_1():
    assert accepts(window("hann", 4, I32), [0, 0, 0, 0], I32) == [True] * 4
    assert accepts(window("hann", 4, I32), [1, 1, 1, 1], I32) == [False, False, True, False]


@pytest.mark.parametrize("name", ["hann", "hamming", "blackman"])
def test_onnx_node_tests(name):
    tests = node_tests(f"{name.title()}Window", f"{name}window")
    assert len(tests) == 2
    for test in tests:
        expected = window(name, int(test.inputs[0]), **test.attributes)
        assert all(accepts(expected, test.outputs[0], F32))
