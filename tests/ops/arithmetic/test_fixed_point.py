"""Fixed-point multiplication, against fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.support import quick
from verif.ops.kit.arithmetic.fixed_point import (
    Factor,
    factor_of,
    round_once,
    round_twice,
    shortened,
)

HALF = Fraction(1, 2)
products = given(
    st.integers(-(2**31), 2**31 - 1), st.integers(2**30, 2**31 - 1), st.integers(31, 62)
)


def test_the_two_roundings_differ_just_below_a_half():
    # 7984 * 1583594044 / 2^40 is 11.4991; its high word, 5887.55, first rounds to 11.5 * 2^9.
    factor = Factor(np.array(1583594044), np.array(40))
    values = np.array([7984, -7984])
    assert round_once(values, factor).tolist() == [11, -11]
    assert round_twice(values, factor).tolist() == [12, -12]


@quick
@products
def test_single_rounding_is_to_nearest_with_ties_up(value, multiplier, shift):
    exact = Fraction(value * multiplier, 2**shift)
    factor = Factor(np.array(multiplier), np.array(shift))
    assert round_once(np.array(value), factor) == math.floor(exact + HALF)


@quick
@products
def test_double_rounding_rounds_the_high_word_first(value, multiplier, shift):
    high = Fraction(math.floor(Fraction(value * multiplier, 2**31) + HALF), 2 ** (shift - 31))
    factor = Factor(np.array(multiplier), np.array(shift))
    assert round_twice(np.array(value), factor) == math.copysign(math.floor(abs(high) + HALF), high)


@pytest.mark.parametrize(
    ("real", "long", "short"),
    [
        (1.0, (2**30, 30), (2**14, 14)),
        (0.375, (3 * 2**29, 32), (3 * 2**13, 16)),
        (1 - 2.0**-40, (2**30, 30), (2**14, 14)),
        (1 - 2.0**-20, (2**31 - 2**11, 31), (2**15 - 1, 15)),
    ],
)
def test_factors_are_normalised(real, long, short):
    assert factor_of(real) == long
    assert shortened(factor_of(real)) == short
