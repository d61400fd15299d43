import numpy as np
import pytest

from tests.ops.catalogue import faulty
from tests.ops.grid_sample.support import sample_case
from tests.ops.support import primary
from verif.core.dtypes import DType
from verif.ops.grid_sample.calls import Method

ROW = [1, 2, 4, 8, 16]


@pytest.mark.parametrize(
    ("fault", "kernel", "padding", "row", "at", "right", "wrong"),
    [
        ("ties_away_from_zero", "nearest", "zeros", ROW, 2.5, 4, 8),
        ("ties_down", "nearest", "zeros", ROW, 1.5, 4, 2),
        ("new_mode_names_run_as_nearest", "linear", "zeros", ROW, 1.25, 2.5, 2),
        ("negative_coordinate_truncated", "linear", "border", ROW, -0.5, 1, 0.5),
        ("outside_point_not_blended", "linear", "zeros", ROW, 4.5, 8, 0),
        ("reflected_once", "linear", "reflection", ROW, 10, 4, 1),
        ("cubic_coefficient_of_a_half", "cubic", "zeros", ROW, 1.5, 2.71875, 2.8125),
        ("coordinate_of_16_whole_bits", "nearest", "zeros", ROW, 2**16 + 1, 0, 2),
        ("nan_leaks_into_padding", "linear", "zeros", [np.nan, *ROW[1:]], -3, 0, np.nan),
    ],
)
def test_faults_do_what_they_say(fault, kernel, padding, row, at, right, wrong):
    method, data = Method(kernel, padding, 1), "special" if np.isnan(wrong) else "distinct"
    case = sample_case((1, 1, 1, 5), (1, 1), method, DType.F32, "inside", data=data)
    point = (at / 2 - 1, 0)
    assert primary(case, row, point)[0].values.item() == right
    np.testing.assert_equal(faulty(fault, case, row, point)[0].item(), wrong)
