"""A radius holds whatever the operands' radii and the step's rounding can give."""

import numpy as np
import pytest

from verif.core.dtypes import DType
from verif.ops.kit.arithmetic.exact_sums import exact_sums
from verif.ops.kit.arithmetic.radius import Ball, Rounded

U = 2.0**-24


def ball(value, radius):
    return Ball(np.array(value, float), np.array(radius, float))


def test_a_product_keeps_the_term_of_second_order():
    product = Rounded().product(ball(2, 1), ball(-3, 2))
    assert (product.value, product.radius) == (-6, 9 + 15 * U)


def test_a_sum_of_products_inherits_each_radius_and_adds_the_dot_product_rule():
    left, right = ball([[1, -2]], [[0.5, 0]]), ball([[3], [4]], [[0], [0.25]])
    total = Rounded().sum_of_products([(left, right)], [ball([1], [0])])
    assert total.value.item() == -4
    assert total.radius.item() == 0.5 * 3 + 2 * 0.25 + 2 * 4 * U * (1.5 * 3 + 2 * 4.25 + 1)


def test_a_flat_function_shrinks_a_radius():
    assert ball([-3, 0.5], [1, 1]).through(lambda x: np.maximum(x, 0)).radius.tolist() == [0, 1]
    assert Rounded().tanh(ball(4, 1)).radius == pytest.approx(np.tanh(4) - np.tanh(3), rel=0.01)


def test_a_subnormal_may_be_flushed_and_a_zero_is_exact():
    tiny = 2.0**-20
    assert Rounded(DType.F16).stored(Ball.exactly([tiny, 0])).radius.tolist() == [tiny, 0]


def test_a_sum_of_subnormals_ends_and_is_exact():
    assert exact_sums(np.sum, 2, np.array([5e-324, 1e-323])) == 1.5e-323
