"""The comparison rule, in every float type."""

import numpy as np
import pytest

from verif.check.compare import describe, outside
from verif.core.answer import Answer, Expected, Interval
from verif.core.dtypes import DType
from verif.core.tensor import tensor

NAN, INF = np.nan, np.inf
FLOATS = [DType.F32, DType.F16, DType.BF16]
PROBES = [-INF, -2.0, -1.0, -0.0, 0.0, 1.0, 1.5, 2.0, INF, NAN]


def expecting(dtype, value, *intervals, count=1):
    def stored(number):
        return dtype.from_real(np.full(count, number))

    return Expected(stored(value), tuple(Interval(*map(stored, pair)) for pair in intervals))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("value", "intervals", "passing"),
    [
        (0.0, [], [0.0]),
        (-0.0, [], [-0.0]),
        (INF, [], [INF]),
        (-INF, [], [-INF]),
        (NAN, [], [NAN]),
        (NAN, [(NAN, NAN)], [NAN]),
        (0.0, [(-0.0, 0.0)], [-0.0, 0.0]),
        (1.0, [(0.0, 1.5)], [0.0, 1.0, 1.5]),
        (-1.0, [(-2.0, -0.0)], [-2.0, -1.0, -0.0]),
        (0.0, [(-INF, INF)], PROBES[:-1]),
        (1.0, [(1.0, 1.0), (2.0, 2.0)], [1.0, 2.0]),
        (INF, [(INF, INF), (NAN, NAN)], [INF, NAN]),
    ],
)
def test_which_values_pass(dtype, value, intervals, passing):
    expected = expecting(dtype, value, *intervals, count=len(PROBES))
    wrong = outside(dtype.from_real(PROBES), expected, dtype)
    assert repr([probe for probe, out in zip(PROBES, wrong, strict=True) if not out]) == repr(
        passing
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_sign_and_payload_of_a_nan_do_not_matter(dtype):
    bits, ones = f"u{dtype.storage.itemsize}", 2 ** (8 * dtype.storage.itemsize) - 1
    signalling = dtype.from_real([INF, -INF]).view(bits) + 1
    nans = np.append(signalling, np.array([ones, ones >> 1], bits)).view(dtype.storage)
    assert not outside(nans, expecting(dtype, NAN, count=4), dtype).any()
    assert not outside(nans, expecting(dtype, INF, (INF, NAN), count=4), dtype).any()
    assert outside(nans, expecting(dtype, 0.0, (-INF, INF), count=4), dtype).all()


def mismatch_of(actual, expected, dtype):
    return describe(0, actual, Answer("exact", "", (), (expected,)), tensor(dtype, actual.shape))


def test_the_worst_element_is_furthest_from_its_nearest_interval():
    expected = expecting(DType.I8, -100, (-100, -99), (120, 121), count=4)
    mismatch = mismatch_of(np.array([127, -99, 0, -128], np.int8), expected, DType.I8)
    assert str(mismatch) == (
        "output 0: 3 of 4 elements are out; worst at [2] is 0, accepted [-100, -99] or [120, 121]"
    )


def test_large_integers_are_compared_exactly():
    values = np.array(2**60)
    mismatch = mismatch_of(np.array(2**60 + 1), Expected(values), DType.I64)
    assert (mismatch.actual, mismatch.error) == (2**60 + 1, 1)
