"""Operators that gather or scatter single elements, rows or diagonals."""

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.stated_calls import answers_of, results, stated_case
from tests.ops.support import accepts, cases_of, primary
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.ops import operator_named

f32, i8, i32 = np.float32, np.int8, np.int32


def test_onnx_node_tests():
    for test in node_tests("GatherElements", "gather_elements"):
        got = results("gather_elements", *test.inputs, **test.attributes)
        assert got == [test.outputs[0].tolist()], test.name
    for test in node_tests("ScatterElements", "scatter_elements"):
        data, indices, updates = test.inputs
        got = results("scatter_elements", data, updates, indices, **test.attributes)
        assert got == [test.outputs[0].tolist()], test.name
    for test in node_tests("ScatterND", "scatternd"):
        data, indices, updates = test.inputs
        got = results("scatter_nd_update", data, updates, indices, **test.attributes)
        assert got == [test.outputs[0].tolist()], test.name


def test_a_tuple_names_a_slice_to_replace_or_fold_into():
    data, updates, last = i8([[1, 2], [3, 4]]), i8([[5, 6], [2, -1]]), np.int64([[1], [-1]])
    assert results("scatter_nd_update", data, updates[:1], last[1:]) == [[[1, 2], [5, 6]]]
    assert results("scatter_nd_update", data, updates, last, reduction="mul") == [
        [[1, 2], [30, -24]]
    ]
    with pytest.raises(InputError, match="updated twice"):
        results("scatter_nd_update", data, updates, last)


@pytest.mark.parametrize(("reduction", "row"), [("add", 5.75), ("mul", 1.5), ("min", 0.25)])
def test_slices_are_folded_in_f16(reduction, row):
    """No witness has these."""
    operands = np.float16([[7], [1.5]]), np.float16([[4], [0.25]]), np.int64([[1], [1]])
    assert results("scatter_nd_update", *operands, reduction=reduction) == [[[7], [row]]]


def test_indices_may_be_shorter_than_the_data_along_other_axes():
    data = i32([[1, 2, 3], [4, 5, 6]])
    assert results("gather_elements", data, i32([[1, 0], [-2, -1]])) == [[[4, 2], [1, 5]]]


@pytest.mark.parametrize(
    ("reduction", "expected"),
    [("add", [2, 2, 4]), ("mul", [2, -90, 4]), ("max", [2, 5, 4]), ("min", [2, -6, 4])],
)
def test_the_data_and_every_update_are_reduced(reduction, expected):
    operands = i8([2, 3, 4]), i8([5, -6]), i32([1, -2])
    assert results("scatter_elements", *operands, reduction=reduction) == [expected]


@pytest.mark.parametrize("dtype", [DType.F16, DType.BF16])
def test_reductions_that_no_runtime_has_in_16_bits(dtype):
    folds = {"add": lambda a, b: a + b, "mul": lambda a, b: a * b, "max": max, "min": min}
    for name, fold in folds.items():
        case = cases_of("scatter_elements")[f"scatter_elements_5x19_{dtype}_with9x17_9x17_{name}"]
        data, updates, indices = operator_named(case.op).operand_values(case, 0)
        expected = dtype.to_real(data)
        for (_, column), row, update in zip(
            np.ndindex(9, 17), indices.flat, dtype.to_real(updates).flat, strict=True
        ):
            expected[row, column] = fold(expected[row, column], update)
        assert np.array_equal(dtype.to_real(answers_of(case)["exact"][0].values), expected)


def test_a_float_sum_passes_in_any_order():
    operands = f32([1, 1]), f32([2**-24, 2**-24]), i32([0, 0])
    (bound,) = answers_of(stated_case("scatter_elements", *operands, reduction="add"))["exact"]
    assert accepts(bound, [1, 1], DType.F32) == accepts(bound, [1 + 2**-23, 1], DType.F32)
    assert accepts(bound, [1, 1 + 2**-23], DType.F32) == [True, False]
    assert accepts(bound, [1 + 2**-21, 1], DType.F32) == [False, True]


def test_scatter_replaces_rows_in_each_batch():
    data = i8([[[1], [2], [3]], [[4], [5], [6]]])
    got = results("scatter", data, i8([[[7]], [[8]]]), i32([[2], [0]]))
    assert got == [[[[1], [2], [7]], [[8], [5], [6]]]]


def test_a_dequantized_row_has_the_scale_of_its_place_in_the_table():
    assert results("embedding_lookup", f32([[1, 2], [3, 4]]), i32([1, 1, 0])) == [
        [[3, 4], [3, 4], [1, 2]]
    ]
    case = cases_of("embedding_lookup")[
        "embedding_lookup_9_qi8_with9_dequantize1_constant0_per_row"
    ]
    (rows,) = primary(case, np.full((7, 19), -2), [6, 0] + [1] * 7)
    assert rows.values[:3, 0].tolist() == f32([-0.042, -0.006, -0.012]).tolist()


def test_diagonals():
    assert results("matrix_diag", i32([[1, 2]])) == [[[[1, 0], [0, 2]]]]
    case = cases_of("matrix_diag")["matrix_diag_3x5_qi8_zeropoint"]
    assert primary(case, np.ones((3, 5)))[0].values[0, 1].tolist() == [-7, 1, -7, -7, -7]
    data = i32([[1, 2, 3], [4, 5, 6]])
    assert results("matrix_set_diag", data, i32([8, 9])) == [[[8, 2, 3], [4, 9, 6]]]


def test_sparse_to_dense_takes_one_value_or_one_for_each_tuple():
    got = results("sparse_to_dense", i32([5, 6]), i32(-1), i32([[0, 1], [1, 0]]), shape=[2, 2])
    assert got == [[[-1, 5], [6, -1]]]
    assert results("sparse_to_dense", i32(5), i32(0), i32([0, 2]), shape=[3]) == [[5, 0, 5]]


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "rule"),
    [
        ("scatter_elements", [f32([1, 2]), f32([3, 4]), i32([1, -1])], {}, "twice"),
        ("scatter_elements", [i8([100]), i8([100]), i32([0])], {"reduction": "add"}, "range"),
        ("scatter_elements", [f32([1]), f32([np.nan]), i32([0])], {"reduction": "max"}, "NaN"),
        ("scatter", [f32([[[1], [2]]]), f32([[[3], [4]]]), i32([[1, 1]])], {}, "twice"),
        ("sparse_to_dense", [f32([1, 2]), f32(0), i32([2, 0])], {"shape": [3]}, "ascend"),
    ],
)
def test_values_without_one_result_are_rejected(op, operands, attributes, rule):
    with pytest.raises(InputError, match=rule):
        stated_case(op, *operands, **attributes)
