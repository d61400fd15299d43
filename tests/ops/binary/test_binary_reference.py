"""The primary answers, against ONNX's node tests, Python's own arithmetic and worked values."""

import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from tests.ops.binary.pairs import case_for, result
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, primary
from verif.ops import operator_named
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, U8

NAN, INF = math.nan, math.inf
TYPES = {dtype.storage: dtype for dtype in (F32, F16, I8, I16, I32, U8, BOOL)}


@pytest.mark.parametrize(
    ("op", "op_type", "prefix"),
    [
        ("add", "Add", "add"),
        ("sub", "Sub", "sub"),
        ("mul", "Mul", "mul"),
        ("min", "Min", "min"),
        ("max", "Max", "max"),
        ("pow", "Pow", "pow"),
        ("prelu", "PRelu", "prelu"),
        ("equal", "Equal", "equal"),
        ("greater", "Greater", "greater"),
        ("greater_equal", "GreaterOrEqual", "greater_equal"),
        ("less", "Less", "less"),
        ("less_equal", "LessOrEqual", "less_equal"),
        ("bitwise_and", "BitwiseAnd", "bitwise_and"),
        ("bitwise_or", "BitwiseOr", "bitwise_or"),
        ("bitwise_xor", "BitwiseXor", "bitwise_xor"),
        ("left_shift", "BitShift", "bitshift_left"),
        ("right_shift", "BitShift", "bitshift_right"),
        ("logical_and", "And", "and"),
        ("logical_or", "Or", "or"),
        ("select", "Where", "where"),
        ("addn", "Sum", "sum"),
    ],
)
def test_onnx_node_tests_pass(op, op_type, prefix):
    tests = [
        test
        for test in node_tests(op_type, prefix)
        if all(values.dtype in TYPES for values in test.inputs)
        and (len(test.inputs) == 2 or op in ("select", "addn"))
        and len({values.dtype for values in test.inputs[-2:]}) == 1
    ]
    assert tests
    for test in tests:
        (wanted,) = test.outputs
        case = case_for(op, TYPES[test.inputs[-1].dtype], *(x.shape for x in test.inputs))
        (expected,) = primary(case, *test.inputs)
        assert all(accepts(expected, wanted, case.outputs[0].dtype)), test.name


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("add", operator.add),
        ("sub", operator.sub),
        ("mul", operator.mul),
        ("floor_div", operator.floordiv),
        ("pow", operator.pow),
        ("squared_difference", lambda a, b: (a - b) ** 2),
        ("addn", lambda *terms: sum(terms)),
        ("right_shift", operator.rshift),
    ],
)
def test_integer_cases_never_overflow_and_match_unbounded_integers(op, function):
    cases = [
        case
        for case in cases_of(op).values()
        if case.dtype in (I8, I16, I32, U8)
        and not case.expects_refusal
        and not case.attributes.stated
        and case.outputs[0].size < 2000
    ]
    assert cases
    for case in cases:
        operands = operator_named(op).operand_values(case, 3)
        columns = [each.ravel().tolist() for each in np.broadcast_arrays(*operands)]
        (expected,) = primary(case, *operands)
        assert expected.values.ravel().tolist() == list(map(function, *columns)), case.id


def test_floor_of_floats_is_that_of_the_rational_quotient():
    case = cases_of("floor_div")["floor_div_23x25_f32_with23x25_close_multiples"]
    operands = operator_named("floor_div").operand_values(case, 3)
    pairs = zip(*(each.ravel().tolist() for each in operands), strict=True)
    wanted = [Fraction(a) // Fraction(b) for a, b in pairs]
    assert primary(case, *operands)[0].values.ravel().tolist() == wanted


@pytest.mark.parametrize(
    ("op", "dtype", "left", "right", "attributes", "wanted"),
    [
        ("left_shift", I8, [1, 3, -1], [7, 7, 0], {}, [-128, -128, -1]),
        ("right_shift", I8, [-5, 5, -6, 127], [1, 1, 2, 1], {"round": True}, [-2, 3, -1, 64]),
        ("add", F32, [-3, 2, 5], [1, 1, 2], {"activation": "relu6"}, [0, 3, 6]),
        ("sub", I32, [-3, 2, 5], [1, 2, 2], {"activation": "relu_n1_to_1"}, [-1, 0, 1]),
        ("mul", F32, [-3, 5], [1, 2], {"activation": "relu"}, [0, 10]),
        ("max", F32, [NAN, 1, NAN], [2, NAN, NAN], {}, [NAN, NAN, NAN]),
        ("max", F32, [NAN, 1, NAN], [2, NAN, NAN], {"nan_mode": "ignore"}, [2, 1, NAN]),
        ("equal", F16, [0.0, NAN, INF], [-0.0, NAN, INF], {}, [True, False, True]),
        ("less_equal", F32, [0.0, NAN, 1], [-0.0, 1, NAN], {}, [True, False, False]),
        ("pow", F32, [-2, -2, 0, NAN, 0], [3, 0.5, 0, 0, -1], {}, [-8, NAN, 1, 1, INF]),
        ("atan2", F16, [0.0, -0.0, 1], [-1, -1, 1], {}, [3.140625, -3.140625, 0.78515625]),
        ("add", F16, [65504, 65504, INF], [15, 16, -INF], {}, [65504, INF, NAN]),
    ],
)
def test_worked_values(op, dtype, left, right, attributes, wanted):
    np.testing.assert_array_equal(result(op, dtype, left, right, **attributes).values, wanted)


@pytest.mark.parametrize(
    ("op", "operands", "centre", "steps"),
    [
        ("add", (1.25, 0.25), 1.5, 0),
        ("mul", (0.5, 3), 1.5, 0),
        ("prelu", (1.5, 3), 1.5, 0),
        ("min", (1.5, 3), 1.5, 0),
        ("squared_difference", (2, 0.75), 1.5625, 0),
        # Two additions within half an ulp of 7, which is two steps here, and a last rounding.
        ("addn", (4, -2.75, 0.125, 0.125), 1.5, 4),
        # p = 0.405, m = 2.23 eps, and 1.5 * (2.23 + 3 + 0.81) is 9.06.
        ("pow", (2.25, 0.5), 1.5, 9),
        # 4.5 * pi / 2 is 7.07 steps, less the 0.37 by which float32 has pi / 2 too high.
        ("atan2", (1, 0), math.pi / 2, 6),
    ],
)
def test_a_float_one_step_past_the_bound_fails(op, operands, centre, steps):
    expected = result(op, F32, *([each] * 2 for each in operands))
    tried = [float(np.float32(centre)) + n * 2.0**-23 for n in (steps, steps + 1)]
    assert accepts(expected, tried, F32) == [True, False]


def test_floor_div_accepts_both_floors_of_a_quotient_that_rounds_up_and_nothing_between():
    # The float32 nearest to 0.1 is above it, so the exact quotient is just under 10.
    expected = result("floor_div", F32, [1] * 4, [0.1] * 4)
    assert accepts(expected, [9, 10, 9.5, 11], F32) == [True, True, False, False]
    assert accepts(result("floor_div", F32, [41] * 2, [41] * 2), [1, 0], F32) == [True, False]


def test_select_keeps_the_sign_of_zero_and_subnormals():
    expected = result("select", F32, [True, False], [-0.0, 1], [1, 1e-45])
    assert accepts(expected, [-0.0, 1e-45], F32) == [True, True]
    assert accepts(expected, [0.0, 0.0], F32) == [False, False]
