import ml_dtypes
import numpy as np
import pytest

from verif.core.answer import within
from verif.core.data import Stream, distinct, extremes, special
from verif.core.dtypes import DType
from verif.core.tensor import tensor

NUMERIC = [dtype for dtype in DType if dtype is not DType.BOOL]


def test_bf16_matches_ml_dtypes_on_float32_values():
    bits = np.random.default_rng(0).integers(0, 2**32, 50_000, np.uint32)
    bits[::2] = bits[::2] & 0xFFFF0000 | 0x8000  # Ties.
    values = bits.view(np.float32)[~np.isnan(bits.view(np.float32))]
    expected = values.astype(ml_dtypes.bfloat16)
    stored = DType.BF16.from_real(values)
    np.testing.assert_array_equal(stored, expected.view(np.uint16))
    np.testing.assert_array_equal(DType.BF16.to_real(stored), expected.astype(np.float64))


def test_bf16_rounds_only_once():
    just_above_a_tie = 1 + 2.0**-8 + 2.0**-40
    assert DType.BF16.to_real(DType.BF16.from_real([just_above_a_tie])) == 1 + 2.0**-7


def test_integers_round_half_away_from_zero_and_saturate():
    values = [0.5, -0.5, 1.49, 2.5 - 1e-14, 300, -300]
    assert DType.I8.from_real(values).tolist() == [1, -1, 1, 3, 127, -128]


def test_the_ends_of_i64_are_reached_and_never_passed():
    values = [2**63 - 1, 2.0**63 - 1024, 1e300, np.inf, -(2**63), -np.inf, 2**52 + 1]
    top, bottom = 2**63 - 1, -(2**63)
    wanted = [top, 2**63 - 1024, top, top, bottom, bottom, 2**52 + 1]
    assert DType.I64.from_real(values).tolist() == wanted


def test_every_nan_is_stored_with_the_same_bits():
    assert DType.F32.from_real([np.nan, -np.nan]).view(np.uint32).tolist() == [0x7FC00000] * 2


def test_a_subnormal_result_may_flush_to_either_zero():
    ((lower, upper),) = within(np.array([1e-40, -1e-40, 1.0]), 0.0, DType.F32).intervals
    assert [str(x) for x in lower] == ["-0.0", "-1e-40", "1.0"]
    assert [str(x) for x in upper] == ["1e-40", "0.0", "1.0"]


def test_a_stream_is_fixed_by_its_seed_and_name():
    assert Stream(42, "a").integers(4, 0, 999).tolist() == [263, 890, 877, 681]
    assert Stream(43, "a").uniform(1) != Stream(42, "a").uniform(1) != Stream(42, "b").uniform(1)


@pytest.mark.parametrize("dtype", NUMERIC)
def test_distinct_neighbours_differ_on_every_axis(dtype):
    values = distinct(tensor(dtype, (3, 20, 20, 9)), Stream(0, ""))
    assert all((np.diff(dtype.to_real(values), axis=axis) != 0).all() for axis in range(4))


@pytest.mark.parametrize("dtype", NUMERIC)
def test_extremes_reach_both_ends_of_the_type(dtype):
    values = dtype.to_real(extremes(tensor(dtype, (10,)), Stream(0, "")))
    assert (values.min(), values.max()) == (float(dtype.lowest), float(dtype.highest))


def test_special_data_holds_each_special_value():
    values = special(tensor(DType.F16, (4, 4)), Stream(0, ""))
    assert {"nan", "inf", "-inf", "-0.0", "0.0"} <= {str(value) for value in values.ravel()}
