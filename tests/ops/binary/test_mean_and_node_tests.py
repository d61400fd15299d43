"""mean, not_equal, and ONNX's node tests of Div, Mod, Mean and Xor."""

import numpy as np
import pytest

from tests.ops.binary.pairs import case_from, result
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts
from verif.core.errors import InputError
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, I64, U8

# The tests' wider unsigned integers and doubles are small enough for the types that stand in.
TYPES = {dtype.storage.name: dtype for dtype in (BOOL, F16, F32, I8, I16, I32, I64, U8)}
TYPES |= {"uint16": I32, "uint32": I64, "uint64": I64, "float64": F32}
NODES = {"div": "Div", "mod": "Mod", "mean": "Mean", "logical_xor": "Xor"}
TESTS = [(op, test) for op, node in NODES.items() for test in node_tests(node, node.lower())]


@pytest.mark.parametrize(("op", "test"), TESTS, ids=[test.name for _, test in TESTS])
def test_onnx_node_tests(op, test):
    (wanted,) = test.outputs
    dtype, flags = TYPES[wanted.dtype.name], {k: bool(v) for k, v in test.attributes.items()}
    expected = result(op, dtype, *test.inputs, **flags)
    assert expected.values.shape == wanted.shape
    if wanted.dtype == np.float64:
        np.testing.assert_allclose(expected.values, wanted, atol=1e-6)
    else:
        assert all(accepts(expected, wanted, dtype))


def test_a_mean_of_three_weighs_them_alike():
    expected = result("mean", F16, [1, 4], [2, 6], [6, -1])
    assert expected.values.tolist() == [3, 3]
    assert accepts(expected, [3.75, 2], F16) == [False, False]


def test_the_bound_of_a_mean_grows_with_its_operands():
    # (3 + 2) / 2 epsilons, and none for one operand.
    three, one = result("mean", F32, [1], [1], [1]), result("mean", F32, [1])
    assert [accepts(three, 1 + n * 2.0**-23, F32)[0] for n in (2, 3)] == [True, False]
    assert accepts(one, 1 + 2.0**-23, F32) == [False]


def test_a_mean_whose_sum_overflows_is_illegal():
    with pytest.raises(InputError, match="overflow"):
        case_from("mean", F16, {"values": [6e4]}, {"values": [6e4]})


def test_a_nan_is_unequal_to_itself_and_the_zeros_are_equal():
    unequal = result("not_equal", F32, [np.nan, 0.0, 1], [np.nan, -0.0, 2])
    assert unequal.values.tolist() == [True, False, True]
