from fractions import Fraction

import numpy as np
import pytest

from tests.ops.grid_sample import scalar
from tests.ops.grid_sample.support import sample_case
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, format_answer, primary, run_on
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.ops.grid_sample import GRID_SAMPLE
from verif.ops.grid_sample.attributes import GridSample
from verif.ops.grid_sample.calls import METHODS, Method
from verif.ops.grid_sample.grids import fill
from verif.ops.kit.calls import call_of

F32, F16 = DType.F32, DType.F16
every_method = pytest.mark.parametrize("method", METHODS, ids=lambda m: "-".join(map(str, m)))


def along_row(row, method, *xs, dtype=F32):
    """A case and operands that sample a one-row image at the given grid values."""
    case = sample_case((1, 1, 1, len(row)), (1, len(xs)), method, dtype, "inside")
    return case, row, [(x, 0) for x in xs]


def answer(row, method, *xs, dtype=F32):
    return primary(*along_row(row, method, *xs, dtype=dtype))[0]


def test_onnx_node_tests_are_reproduced():
    tests = node_tests("GridSample", "gridsample")
    assert len(tests) >= 18
    for test in tests:
        image, grid = test.inputs
        call = call_of(GridSample, image.shape, grid.shape, **test.attributes, opset=test.opset)
        case = GRID_SAMPLE.case_of(call)
        (expected,) = primary(case, image, grid)
        # Some were typed in, grid and result, to four decimal places.
        np.testing.assert_allclose(expected.values, test.outputs[0], atol=1e-4, err_msg=test.name)


@pytest.mark.parametrize(
    ("image", "method", "x", "value"),
    [
        ([[1, 2]] * 2, Method("cubic", "border", 1), 1.25, 2.07177734375),
        ([[1, 2]] * 2, Method("nearest", "reflection"), 2, 1),
        ([[5]], Method("linear", "reflection", 1), 0.25, 5),
        ([[1, 2, 4, 8]] * 2, Method("linear", "reflection"), -1.25, 1),
        ([[1, 2, 4, 8]] * 2, Method("linear", "border"), 1e9, 8),
    ],
)
def test_values_that_some_runtime_gets_wrong(image, method, x, value):
    case = sample_case((1, 1, *np.shape(image)), (1, 1), method, F32, "inside")
    (expected,) = primary(case, image, [x, 0])
    assert expected.values.item() == value
    assert accepts(expected, value + 1e-4, F32) == [False]


@every_method
@pytest.mark.parametrize(
    ("shape", "size"),
    [((2, 1, 4, 5), (3, 4)), ((1, 2, 1, 2), (2, 4)), ((1, 1, 2, 3, 5), (1, 2, 3))],
)
def test_values_equal_rational_arithmetic(method, shape, size):
    case = sample_case(shape, size, method, F32, "mixed")
    image, grid = fill(case, Stream(1, case.id))
    exact = scalar.sample(image, grid, method, Fraction)
    np.testing.assert_allclose(primary(case, image, grid)[0].values, exact, rtol=2**-24, atol=1e-13)


@every_method
@pytest.mark.parametrize("dtype", [F32, F16])
def test_float32_implementations_are_accepted(method, dtype):
    case = sample_case((1, 2, 5, 301), (7, 9), method, dtype, "mixed")
    image, grid = fill(case, Stream(2, case.id))
    (expected,) = primary(case, image, grid)
    for folded in (False, True):
        assert all(accepts(expected, scalar.sample(image, grid, method, np.float32, folded), dtype))


@pytest.mark.parametrize("method", [method for method in METHODS if method.kernel == "cubic"])
def test_cubic_volume_equals_two_passes_of_onnx_runtime(method):
    depth, points = 3, 40
    case = sample_case((1, 1, depth, 4, 5), (1, 1, points), method, F32, "mixed")
    volume, grid = fill(case, Stream(3, case.id))
    planes = sample_case((1, depth, 4, 5), (1, points), method, F32, "inside")
    (columns,) = run_on("onnxruntime-unoptimized", planes, volume, grid[..., :2])
    # Each point's column becomes a one-row image of its own.
    rows = sample_case((points, 1, 1, depth), (1, 1), method, F32, "inside")
    along_depth = np.stack([grid[..., 2].ravel(), np.zeros(points)], axis=1)
    (result,) = run_on(
        "onnxruntime-unoptimized", rows, columns.reshape(depth, points).T, along_depth
    )
    assert all(accepts(primary(case, volume, grid)[0], result, F32))


@pytest.mark.parametrize("dtype", [F32, F16])
def test_an_exact_tie_accepts_only_the_even_index(dtype):
    expected = answer([1, 2, 4, 8], Method("nearest"), -1, -0.5, 0, 0.5, 1, dtype=dtype)
    assert expected.values.ravel().tolist() == [1, 1, 4, 4, 0]
    assert not any(accepts(expected, [0, 2, 2, 8, 8], dtype))


def test_an_exact_tie_on_a_long_axis_accepts_only_the_even_index():
    expected = answer(np.arange(4096), Method("nearest", "reflection"), 4095 / 2048 - 1)
    assert [accepts(expected, value, F32) for value in (4094, 4095)] == [[True], [False]]


def test_a_tie_that_float32_may_miss_accepts_both_neighbours_and_nothing_between():
    expected = answer([1, 2, 4], Method("nearest"), 1 / 3, 0.33334)
    assert accepts(expected, [2, 2], F32) == [True, False]
    assert accepts(expected, [4, 4], F32) == [True, True]
    assert accepts(expected, [3, 3], F32) == [False, False]


def test_a_tiny_grid_value_is_not_a_tie():
    expected = answer([1, 2], Method("nearest"), 1e-30, -1e-30)
    assert expected.values.ravel().tolist() == [2, 1]
    assert all(accepts(expected, [1, 1], F32))


def test_rounding_before_reflecting_is_an_answer_only_where_it_differs():
    method = Method("nearest", "reflection")
    (other,) = format_answer("onnx_round_first", *along_row([1, 2], method, 2))
    assert other.values.item() == 2
    assert format_answer("onnx_round_first", *along_row([1, 2], method, 0, 2.25)) is None


def test_the_bound_follows_nearby_pixels_only():
    expected = answer([1, 1, 1, 1, 1, 1e30], Method("linear", "border"), -0.4, -0.4)
    assert accepts(expected, [1 + 2**-22, 1 + 2**-19], F32) == [True, False]


def test_nan_passes_only_next_to_a_non_finite_pixel():
    row = [1, 2, np.inf, 8, 16]
    expected = answer(row, Method("linear", "zeros", 1), -1, -0.5, -0.25, 0.5, 3)
    assert expected.values.ravel().tolist() == [1, 2, np.inf, 8, 0]
    assert accepts(expected, [np.nan] * 5, F32) == [False, True, True, False, False]


def test_an_infinite_edge_pixel_does_not_cancel_itself():
    assert answer([1, np.inf], Method("cubic", "border"), 2.25).values.item() == np.inf


def test_nearest_keeps_the_sign_of_a_pixel_but_padding_may_be_either_zero():
    expected = answer([-0.0, 0.0], Method("nearest"), -0.5, 0.5, 3)
    assert accepts(expected, [0.0, -0.0, -0.0], F32) == [False, False, True]


def test_an_inexact_coordinate_may_reach_an_infinity_or_miss_it():
    # The true coordinate is 3e-8 past pixel 1. In float32 it is on that pixel.
    expected = answer([1, 2, np.inf], Method("linear", "zeros", 1), 3e-8, -0.9)
    assert expected.values.ravel()[0] == np.inf
    assert accepts(expected, [2, 2], F32) == [True, False]


@pytest.mark.parametrize("method", [Method("cubic", "border"), Method("linear", "reflection")])
def test_slabs_change_no_result(method, monkeypatch):
    case = sample_case((5, 2, 4, 5), (3, 4), method, F32, "mixed", data="special")
    operands = fill(case, Stream(4, case.id))
    (whole,) = primary(case, *operands)
    for size in (80, 400):  # Parts of a batch, and two batches at a time.
        monkeypatch.setattr("verif.ops.grid_sample.accuracy.SLAB", size)
        (parts,) = primary(case, *operands)
        np.testing.assert_array_equal(parts.accepted, whole.accepted)
