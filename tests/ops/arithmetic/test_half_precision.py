import numpy as np
import pytest

from verif.check.compare import outside
from verif.core.dtypes import DType
from verif.ops.kit.arithmetic.half_precision import accumulated_in_f16


def terms_of(count, length, low, high):
    return np.random.default_rng(length).uniform(low, high, (count, length)).astype(np.float16)


def rejected(results, terms):
    real = terms.astype(np.float64)
    expected = accumulated_in_f16(real.sum(1), abs(real).sum(1), terms.shape[1])
    return outside(results.astype(np.float16), expected, DType.F16)


@pytest.mark.parametrize("length", [1, 2, 3, 9, 90, 1031])
@pytest.mark.parametrize("low", [-4, 0])
def test_an_f16_accumulator_fits_in_any_order_even_for_a_lone_result(length, low):
    for line in terms_of(40, length, low, 4):
        for ordered in (line, line[::-1]):
            assert not rejected(ordered.cumsum()[-1:], line[None]).any()


def test_an_accumulator_that_stalls_does_not_fit():
    ones = np.ones((1, 2200), np.float16)
    assert ones.cumsum(1)[0, -1] == 2048
    assert rejected(ones.cumsum(1)[:, -1], ones).all()


def test_an_accumulator_that_overflows_does_not_fit():
    terms = np.array([[60000, 60000, -60000]], np.float16)
    assert rejected(np.array([np.inf]), terms).all()


@pytest.mark.parametrize("length", [9, 1031, 65543])
def test_zeros_and_a_gain_do_not_fit_however_long_the_sum(length):
    terms = terms_of(8, length, -1, 1)
    right = terms.astype(np.float64).sum(1)
    assert rejected(0 * right, terms).mean() > 0.7
    assert rejected(1.05 * right, terms).any()


def test_a_large_result_does_not_widen_the_bound_of_a_small_one():
    terms = np.array([[10] * 4000, [0.001] * 4000], np.float16)
    assert rejected(np.array([40000, 3.8]), terms).tolist() == [False, True]
