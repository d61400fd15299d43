"""What a distance accepts, against every f16 there is."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.support import accepts, quick
from verif.core.dtypes import DType
from verif.ops.kit.arithmetic.bounds import no_further_than
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.arithmetic.steps import accept

EVERY_F16 = np.arange(2**16, dtype=np.uint16).view(np.float16)


def accepted_f16(exact, distance):
    expected = no_further_than(distance, np.full(2**16, exact), DType.F16)
    return sorted(map(float, EVERY_F16[accepts(expected, EVERY_F16, DType.F16)]))


@quick
@given(st.floats(0.01, 60000), st.floats(0, 9), st.sampled_from([1, -1]))
def test_exactly_the_floats_within_the_distance_pass(size, count, sign):
    exact, distance = sign * size, count * 2.0 ** (np.floor(np.log2(size)) - 10)
    finite = EVERY_F16[np.isfinite(EVERY_F16)].astype(float)
    near = {*finite[np.abs(finite - exact) <= distance], float(np.float16(exact))}
    assert accepted_f16(exact, distance) == sorted(near)


def test_half_an_ulp_allows_both_sides_only_at_a_tie():
    assert accepted_f16(2049, 1) == [2048, 2050]
    assert accepted_f16(2049.25, 1) == [2050]


def test_overflow_and_underflow():
    assert accepted_f16(65500, 16) == [65504, np.inf]
    assert accepted_f16(-1e6, 16) == [-np.inf]
    assert accepted_f16(2.0**-24, 0) == [0, 0, 2.0**-24]
    assert np.isnan(accepted_f16(np.nan, 1)).all()


def test_spacing_doubles_at_powers_of_two_and_stops_at_subnormals():
    assert DType.F16.spacing([0, 1e-6, 1.99, 2]).tolist() == [2.0**-24, 2.0**-24, 2.0**-10, 2.0**-9]


def test_quantized_ties_round_away_from_real_zero_and_pass_either_way():
    spec = quantized(DType.QU8, (4,), 0.5, 100)
    expected = accept(spec, np.array([-0.25, 0.25, 0.2, np.inf]), 0.0)
    assert expected.values.tolist() == [99, 101, 100, 255]
    assert accepts(expected, [100, 100, 101, 254], DType.QU8) == [True, True, False, False]
