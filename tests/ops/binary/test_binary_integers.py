"""i64, and TOSA's own forms of mul and right_shift."""

import pytest

from tests.ops.binary.pairs import case_for, case_from, result
from verif.core.errors import InputError
from verif.ops import operator_named
from verif.ops.kit.types import F32, I8, I16, I32, I64

ODD = 2**53 + 1


@pytest.mark.parametrize(
    ("op", "right", "wanted"),
    [
        ("add", 2, ODD + 2),
        ("sub", 2**53, 1),
        ("mul", -3, -3 * ODD),
        ("div", 1, ODD),
        ("mod", 2**32, 1),
        ("min", ODD + 1, ODD),
        ("max", 2**53, ODD),
        ("equal", 2**53, False),
        ("not_equal", 1, True),
        ("greater", 2**53, True),
        ("less", 2**32, False),
    ],
)
def test_i64_is_exact_past_float64(op, right, wanted):
    assert result(op, I64, [ODD], [right]).values.tolist() == [wanted]


def test_an_activation_keeps_every_bit_of_i64():
    assert result("add", I64, [ODD, -ODD], [0, 0], activation="relu").values.tolist() == [ODD, 0]


@pytest.mark.parametrize(
    ("op", "left", "right"), [("add", 2**63 - 1, 1), ("sub", -(2**63), 1), ("mul", 2**32, 2**32)]
)
def test_an_i64_overflow_is_illegal(op, left, right):
    with pytest.raises(InputError, match="must fit"):
        case_from(op, I64, {"values": [left]}, {"values": [right]})


@pytest.mark.parametrize(
    ("dtype", "shift", "left", "right", "wanted"),
    [
        (I8, 0, -128, -128, 2**14),
        (I16, 0, -(2**15), 3, -3 * 2**15),
        (I32, 0, 2**16 + 1, 2**16, 2**16),
        (I32, 1, -3, 1, -1),
        (I32, 1, 3, 1, 2),
        (I32, 31, 2**30, 2**30, 2**29),
    ],
)
def test_a_shifted_product_is_i32_with_ties_up(dtype, shift, left, right, wanted):
    values = result("mul", dtype, [left], [right], shift=shift).values
    assert (values.tolist(), values.dtype) == ([wanted], I32.storage)


@pytest.mark.parametrize(("dtype", "shift"), [(F32, 0), (I8, 1), (I32, 64), (I32, -1)])
def test_a_shift_that_tosa_lacks_is_illegal(dtype, shift):
    with pytest.raises(InputError, match="shift"):
        case_for("mul", dtype, [1], [1], shift=shift)


@pytest.mark.parametrize(("dtype", "wanted"), [(I16, 2**12 - 1), (I32, 2**28 - 1)])
def test_a_logical_shift_brings_in_zeros(dtype, wanted):
    assert result("right_shift", dtype, [-1, -1], [4, 0], logical=True).values.tolist() == [
        wanted,
        -1,
    ]


@pytest.mark.parametrize(
    ("op", "dtype", "attributes", "node"),
    [
        ("mul", I8, {"shift": 0}, "MUL"),
        ("mul", I32, {"shift": 7}, "MUL"),
        ("div", I32, {}, "INTDIV"),
        ("right_shift", I16, {"logical": True}, "LOGICAL_RIGHT_SHIFT"),
    ],
)
def test_the_tosa_model_is_one_node(op, dtype, attributes, node):
    case, operator = case_for(op, dtype, [2], [2], **attributes), operator_named(op)
    graph = operator.graph(case, operator.operand_values(case, 1), "tosa")
    assert [each.op for each in graph.nodes] == [node]
