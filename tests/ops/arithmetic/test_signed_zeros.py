"""Of two zeros, a maximum stores +0 and a minimum -0, in either order and on any processor."""

from itertools import product

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, primary
from verif.core.dtypes import DType
from verif.ops.kit.arithmetic.extrema import maximum, maximum_number, minimum, minimum_number


@pytest.mark.parametrize("length", [1, 3, 67])  # NumPy has one loop for vectors, and one for tails.
@pytest.mark.parametrize(
    ("pick", "negatives_needed"),
    [(maximum, 2), (maximum_number, 2), (minimum, 1), (minimum_number, 1)],
)
def test_minus_zero_is_below_plus_zero(pick, negatives_needed, length):
    for pair in product([0.0, -0.0], repeat=2):
        picked = pick(*(np.full(length, zero) for zero in pair))
        is_negative = np.signbit(pair).sum() >= negatives_needed
        assert np.signbit(picked).tolist() == [is_negative] * length, pair


def test_other_values_are_picked_as_usual():
    lines = np.array([[-1.0, -0.0, np.nan], [2.0, 0.0, 1.0], [np.nan] * 3])
    assert str(maximum.reduce(lines, 1).tolist()) == "[nan, 2.0, nan]"
    assert str(maximum_number.reduce(lines, 1).tolist()) == "[-0.0, 2.0, nan]"
    assert str(minimum_number.reduce(lines, 1).tolist()) == "[-1.0, 0.0, nan]"
    assert maximum(np.array(2**62 + 1), np.array([0, 2**62])).tolist() == [2**62 + 1] * 2


@pytest.mark.parametrize(("op", "winner"), [("max", 0.0), ("min", -0.0)])
def test_elementwise_operators_store_one_zero_and_accept_both(op, winner):
    case = cases_of(op)[f"{op}_27x27_f32_with27x27_special"]
    zeros = np.resize([0.0, -0.0], 27 * 27)
    (expected,) = primary(case, zeros, -zeros)
    assert set(np.signbit(expected.values).flat) == {np.signbit(winner)}
    assert all(accepts(expected, zeros, DType.F32))


@pytest.mark.parametrize("first", [0.0, -0.0])
@pytest.mark.parametrize(
    ("case_id", "op", "winner"),
    [
        ("reduce_max_6x13_f32_axes1_keep0_onesign", "reduce_max", 0.0),
        ("reduce_min_6x13_f32_axes1_keep0_onesign", "reduce_min", -0.0),
        ("max_pool2d_1x2x2x2_f32_k2x2_s1x1_valid_bottomless", "max_pool2d", 0.0),
    ],
)
def test_reductions_store_one_zero_whichever_comes_first(case_id, op, winner, first):
    case = cases_of(op)[case_id]
    (expected,) = primary(case, np.resize([first, first, -first, -first], case.operands[0].size))
    assert set(np.signbit(expected.values).flat) == {np.signbit(winner)}
