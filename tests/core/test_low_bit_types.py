import io

import ml_dtypes
import numpy as np
import pytest
from onnx import numpy_helper

from verif.check.compare import outside
from verif.check.judge import stored_form
from verif.check.memory_files import load_hex
from verif.check.tolerance import where_unspecified
from verif.core.answer import Computation, within
from verif.core.data import Stream, special
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.core.tensor import TensorSpec
from verif.suite import npy

E4M3, E5M2, I4, U4 = DType.F8E4M3, DType.F8E5M2, DType.I4, DType.U4
CODES = np.arange(256, dtype=np.uint8)
fp8 = pytest.mark.parametrize(
    ("dtype", "theirs"), [(E4M3, ml_dtypes.float8_e4m3fn), (E5M2, ml_dtypes.float8_e5m2)]
)
four_bits = pytest.mark.parametrize(
    ("dtype", "theirs"), [(I4, ml_dtypes.int4), (U4, ml_dtypes.uint4)]
)


@fp8
def test_fp8_has_the_values_and_limits_of_ml_dtypes(dtype, theirs):
    np.testing.assert_array_equal(dtype.to_real(CODES), CODES.view(theirs).astype(np.float64))
    limits = ml_dtypes.finfo(theirs)
    assert (dtype.highest, dtype.smallest_normal) == (limits.max, limits.smallest_normal)
    assert dtype.spacing([0, 1]).tolist() == [limits.smallest_subnormal, limits.eps]


@fp8
def test_fp8_rounds_every_f16_and_its_neighbours_as_ml_dtypes_does(dtype, theirs):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = halves[~np.isnan(halves)].astype(np.float32)
    values = np.concatenate([halves, np.nextafter(halves, 0), np.nextafter(halves, 2 * halves)])
    np.testing.assert_array_equal(dtype.from_real(values), values.astype(theirs).view(np.uint8))


def test_fp8_rounds_only_once():
    assert E4M3.to_real(E4M3.from_real([17, 17 + 2.0**-40])).tolist() == [16, 18]


@four_bits
def test_4_bits_are_packed_as_onnx_packs_those_of_ml_dtypes(dtype, theirs):
    limits = ml_dtypes.iinfo(theirs)
    assert (dtype.lowest, dtype.highest) == (limits.min, limits.max)
    values = np.resize(np.arange(limits.min, limits.max + 1), (3, 7)).astype(dtype.storage)
    content = numpy_helper.from_array(values.astype(theirs)).raw_data
    assert dtype.packed(values) == content
    np.testing.assert_array_equal(dtype.unpacked(content, (3, 7)), values)


@pytest.mark.parametrize(
    ("dtype", "theirs"),
    [(E4M3, ml_dtypes.float8_e4m3fn), (E5M2, ml_dtypes.float8_e5m2), (I4, ml_dtypes.int4)],
)
def test_a_result_may_be_saved_in_a_type_of_ml_dtypes(dtype, theirs):
    np.save(content := io.BytesIO(), np.array([-2, 7]).astype(theirs))
    values = stored_form(npy.load(content.getvalue(), "output_0.npy"), TensorSpec(dtype, (2,)))
    assert values.dtype == dtype.storage and dtype.to_real(values).tolist() == [-2, 7]


def test_a_hex_word_of_4_bits_may_be_extended_but_holds_one_element():
    assert load_hex(b"e 0e fe 7", TensorSpec(I4, (4,)), "file").tolist() == [-2, -2, -2, 7]
    with pytest.raises(InputError, match="one element per word"):
        load_hex(b"e1", TensorSpec(U4, (2,)), "file")


def passing(dtype, exact, error):
    expected = within(np.full(256, float(exact)), error, dtype)
    return sorted(map(str, dtype.to_real(CODES[~outside(CODES, expected, dtype)])))


@pytest.mark.parametrize(
    ("exact", "error", "wanted"),
    [
        (448, 10, ["448.0"]),
        (448, 20, ["416.0", "448.0", "nan", "nan"]),
        (-448, 20, ["-416.0", "-448.0", "nan", "nan"]),
        (1000, 20, ["nan", "nan"]),
        (2.0**-9, 0, ["0.001953125"]),
        (2.0**-11, 0, ["-0.0", "0.0"]),
    ],
)
def test_an_e4m3_bound_at_the_ends_of_the_type(exact, error, wanted):
    assert passing(E4M3, exact, error) == wanted


def test_a_flushed_fp8_is_not_tolerated():
    assert not where_unspecified(CODES[:1], CODES[1:2], E5M2, Computation.ROUNDED, "onnx")


def test_special_e4m3_data_has_the_largest_values_in_place_of_infinities():
    values = E4M3.to_real(special(TensorSpec(E4M3, (64,)), Stream(1, "")))
    assert np.isnan(values).sum() == 1 and (np.nanmin(values), np.nanmax(values)) == (-448, 448)
