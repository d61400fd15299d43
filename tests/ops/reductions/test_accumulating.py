"""cumsum, ONNX's composite reductions, and the segment reductions."""

import math

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.reductions.support import case_of
from tests.ops.support import accepts, cases_of, primary, run_on
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.kit.calls import call_of
from verif.ops.kit.types import BF16, F16, F32, I32

INF = math.inf
COMPOSITES = {
    "reduce_l1": "ReduceL1",
    "reduce_l2": "ReduceL2",
    "reduce_sum_square": "ReduceSumSquare",
    "reduce_log_sum": "ReduceLogSum",
    "reduce_log_sum_exp": "ReduceLogSumExp",
}


def expected_of(op, values, axes=(-1,), dtype=F32, **further):
    return primary(case_of(op, dtype, np.shape(values), axes, **further), values)[0]


def segment_case(op, values, ids, count, dtype=F32):
    operator = operator_named(op)
    call = call_of(
        operator.attributes, np.shape(values), TensorSpec(I32, np.shape(ids)), num_segments=count
    )
    return operator.case_of(call.in_type(dtype))


@pytest.mark.parametrize(("op", "op_type"), COMPOSITES.items())
def test_composites_pass_onnx_node_tests(op, op_type):
    for test in node_tests(op_type, op):
        data, *given = test.inputs
        axes = (tuple(given[0].tolist()) if given else ()) or None
        expected = expected_of(op, data, axes, keep=bool(test.attributes.get("keepdims", 1)))
        assert expected.values.shape == test.outputs[0].shape, test.name
        assert all(accepts(expected, test.outputs[0], F32)), test.name


def test_cumsum_passes_onnx_node_tests():
    for test in node_tests("CumSum", "cumsum"):
        data, axis = test.inputs
        flags = {name: bool(value) for name, value in test.attributes.items()}
        expected = expected_of("cumsum", data, (int(axis),), **flags)
        assert expected.values.tolist() == test.outputs[0].tolist(), test.name


def test_an_exclusive_sum_never_touches_its_own_element():
    expected = expected_of("cumsum", [2, INF, 3], exclusive=True, reverse=True)
    assert expected.values.tolist() == [INF, 3, 0]
    assert accepts(expected, [INF, 3.00001, 1e-30], F32) == [True, False, False]


@pytest.mark.parametrize(
    ("op", "of_line", "of_nothing", "of_no_axes"),
    [
        ("reduce_l1", 7, 0, [3, 4]),
        ("reduce_l2", 5, 0, [3, 4]),
        ("reduce_sum_square", 25, 0, [9, 16]),
        ("reduce_log_sum", 0, -INF, [math.nan, math.log(4)]),
        ("reduce_log_sum_exp", 4 + math.log1p(math.exp(-7)), -INF, [-3, 4]),
    ],
)
def test_composites_by_hand(op, of_line, of_nothing, of_no_axes):
    expected = expected_of(op, [-3, 4])
    assert expected.values == np.float32(of_line)
    assert accepts(expected, of_line + 1e-4, F32) == [False]
    assert expected_of(op, np.zeros(0)).values == of_nothing
    np.testing.assert_array_equal(expected_of(op, [-3, 4], ()).values, np.float32(of_no_axes))


def test_log_sum_exp_survives_large_and_infinite_inputs():
    found = expected_of("reduce_log_sum_exp", [[1000, 1000], [-INF, -INF], [INF, 0]]).values
    assert found.tolist() == [np.float32(1000 + math.log(2)), -INF, INF]


def test_an_integer_norm_is_rounded_toward_zero():
    assert expected_of("reduce_l2", [2, -2], dtype=I32).values == 2


@pytest.mark.parametrize("op", [*COMPOSITES, "hardmax"])
def test_bf16_cases_accept_onnx_runtimes_f32_result_rounded_once(op):
    """No runtime has these operators in bf16."""
    operator = operator_named(op)
    cases = [case for case in cases_of(op).values() if case.dtype is BF16 and not case.rule]
    assert cases
    for case in cases:
        data, *axes = operator.operand_values(case, 1)
        (wide,) = run_on("onnxruntime", case.in_type(F32), BF16.to_real(data), *axes)
        assert all(accepts(primary(case, data, *axes)[0], BF16.from_real(wide), BF16)), case.id


@pytest.mark.parametrize(
    ("op", "dtype", "values"),
    [
        ("cumsum", I32, [2**31 - 1, 1]),
        ("reduce_l1", I32, [-(2**31)]),
        ("reduce_sum_square", I32, [46341]),
        ("reduce_l2", F16, [256]),
        ("reduce_log_sum", F32, [1e8, 1, -1e8]),
    ],
)
def test_values_whose_result_depends_on_the_device_are_rejected(op, dtype, values):
    case = case_of(op, dtype, np.shape(values), (0,))
    with pytest.raises(IllegalCall):
        operator_named(op).check_values(case, [dtype.from_real(values)])


@pytest.mark.parametrize(
    ("word", "wanted"),
    [
        ("sum", [-3, 0, 7]),
        ("prod", [-3, 1, 10]),
        ("max", [-3, F32.lowest, 5]),
        ("min", [-3, F32.highest, 2]),
    ],
)
def test_unsorted_segments_drop_negative_ids_and_fill_empty_segments(word, wanted):
    values, ids = [2, -3, 100, 5], [2, 0, -1, 2]
    case = segment_case(f"unsorted_segment_{word}", values, ids, 3)
    assert primary(case, values, ids)[0].values.tolist() == wanted


def test_only_tensorflow_lets_sorted_ids_skip_a_segment():
    values, ids = [[1, 2], [3, 4], [5, 6]], np.array([0, 0, 2], np.int32)
    case = segment_case("segment_sum", values, ids, 3, I32).but(values={1: ids})
    assert primary(case, values, ids)[0].values.tolist() == [[4, 6], [0, 0], [5, 6]]
    assert operator_named("segment_sum").formats_of(case) == ["tf"]
