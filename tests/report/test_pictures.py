import base64
import zlib

import numpy as np
import pytest

from tests.report.samples import checked, spoil
from verif.check.compare import describe
from verif.core.answer import Answer, Expected
from verif.core.dtypes import DType
from verif.core.tensor import tensor
from verif.report.pictures import MOST_CELLS, alone, compared, picture

SHAPES = [(), (1,), (70_000,), (3, 5), (301, 2), (2, 3, 97, 131), (1, 45, 33, 3), (2,) * 8]


def unpack(text, storage):
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), storage)


def indices(plane):
    """The full index of the element that each cell shows."""
    places = np.cumsum(unpack(plane["steps"], "<i4"))
    index = np.tile(np.array(plane["through"], int), (len(places), 1))
    for axis in reversed(plane["axes"]):
        places, index[:, axis] = np.divmod(places, plane["shape"][axis])
    return list(map(tuple, index))


def draw(actual, wanted, dtype):
    answer = Answer("exact", "", (), (Expected(wanted),))
    worst = describe(0, actual, answer, tensor(dtype, wanted.shape)).index
    return compared(actual, Expected(wanted), dtype, worst), worst


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [(shape, DType.F32) for shape in SHAPES] + [((3, 40, 50), dtype) for dtype in DType],
)
def test_cells_hold_real_elements_and_the_worst(shape, dtype):
    random = np.random.default_rng(1)
    wanted = dtype.from_real(random.integers(1, 100, shape))
    actual = np.where(random.random(shape) < 0.7, dtype.from_real(0), wanted)
    actual.flat[-1] = 0
    drawn, worst = draw(actual, wanted, dtype)
    where = indices(drawn["plane"])
    assert len(set(where)) == drawn["plane"]["rows"] * drawn["plane"]["columns"] <= MOST_CELLS
    assert where[drawn["worst"]] == worst
    for name, values in (("expected", wanted), ("actual", actual)):
        shown, real = (
            unpack(drawn[name]["values"], "<f4" if dtype.is_float else "<i8"),
            dtype.to_real(values),
        )
        assert list(shown) == [real[index] for index in where]
    assert list(unpack(drawn["wrong"], "u1")) == [actual[i] != wanted[i] for i in where]


def test_shrinking_keeps_the_largest_error_of_each_block():
    wanted = np.zeros((640, 640), np.float32)
    actual = wanted.copy()
    actual[7, 7], actual[8, 8], actual[9, 9] = 1, 3, 2
    actual[333, 501], actual[639, 638], actual[639, 639] = np.inf, np.nan, 5
    drawn, _ = draw(actual, wanted, DType.F32)
    wrong = np.flatnonzero(unpack(drawn["wrong"], "u1"))
    assert list(wrong) == [0, 16 * 32 + 25, 1023]
    np.testing.assert_equal(unpack(drawn["actual"]["values"], "<f4")[wrong], [3, np.inf, np.nan])


@pytest.mark.filterwarnings("error")
def test_a_signalling_nan_is_drawn_without_a_warning():
    drawn, _ = draw(np.uint16([0x7C01]).view("f2"), np.ones(1, "f2"), DType.F16)
    assert np.isnan(unpack(drawn["actual"]["values"], "<f4")).all()


@pytest.mark.parametrize("shape", [(0,), (0, 0), (4, 0, 3)])
def test_an_empty_tensor_has_only_its_shape(shape):
    assert alone(np.zeros(shape, np.float32), DType.F32) == {"plane": {"shape": shape}}


def test_a_misshapen_output_of_a_foreign_type_has_no_picture(small_suite, results):
    spoil(results, lambda values: np.zeros(3, np.complex64))
    ((stored, verdict),) = checked(small_suite, results).failures
    assert picture(stored, verdict, results) is None
