"""The references against ONNX's node tests, scalar loops and values worked by hand."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.onnx_nodes import node_tests
from tests.ops.reductions.support import case_of
from tests.ops.support import accepts, cases_of, format_answer, primary, quick
from verif.core.dtypes import DType
from verif.ops.kit.types import BOOL, F16, F32, I32

NAN, INF = math.nan, math.inf


def expected_of(op, dtype, values, axes=(-1,), **further):
    case = case_of(op, dtype, np.shape(values), axes, **further)
    return primary(case, values)[0]


@pytest.mark.parametrize(
    ("op", "op_type", "prefix"),
    [
        ("reduce_sum", "ReduceSum", "reduce_sum"),
        ("reduce_mean", "ReduceMean", "reduce_mean"),
        ("reduce_product", "ReduceProd", "reduce_prod"),
        ("reduce_max", "ReduceMax", "reduce_max"),
        ("reduce_min", "ReduceMin", "reduce_min"),
        ("argmax", "ArgMax", "argmax"),
        ("softmax", "Softmax", "softmax"),
        ("log_softmax", "LogSoftmax", "logsoftmax"),
    ],
)
def test_onnx_node_tests_pass(op, op_type, prefix):
    for test in node_tests(op_type, prefix):
        (data, *given_axes), settings = test.inputs, test.attributes
        name, dtype = op, F32
        if data.dtype == bool:
            name, dtype = {"reduce_max": "reduce_any", "reduce_min": "reduce_all"}[op], BOOL
        if op_type.startswith("Reduce"):
            axes = tuple(given_axes[0].tolist()) if given_axes else ()
            axes = axes if axes or settings.get("noop_with_empty_axes") else None
        else:
            axes = (settings.get("axis", 0 if op == "argmax" else -1),)
        further = {"select_last": True} if settings.get("select_last_index") else {}
        keep = bool(settings.get("keepdims", 1))
        expected = expected_of(name, dtype, data, axes, keep=keep, **further)
        assert expected.values.shape == test.outputs[0].shape, test.name
        assert all(accepts(expected, test.outputs[0], I32 if op == "argmax" else dtype)), test.name


@quick
@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.data())
def test_integer_reductions_match_a_scalar_loop(shape, data):
    rank = len(shape)
    axes = data.draw(st.lists(st.integers(0, rank - 1), unique=True))
    values = (np.arange(math.prod(shape)) * 37 % 101 - 50).reshape(shape)
    groups = {}
    for index in product(*map(range, shape)):
        kept = tuple(i for axis, i in enumerate(index) if axis not in axes)
        groups.setdefault(kept, []).append(int(values[index]))
    stated = tuple(axis - rank * data.draw(st.integers(0, 1)) for axis in axes)
    folds = {"sum": sum, "max": max, "min": min, "mean": lambda g: math.trunc(sum(g) / len(g))}
    for name, fold in folds.items():
        found = expected_of(f"reduce_{name}", I32, values, stated).values
        assert found.ravel().tolist() == [fold(group) for group in groups.values()]


@pytest.mark.parametrize(
    ("line", "further", "index"),
    [
        ([1, 3, 3, 2], {}, 1),
        ([1, 3, 3, 2], {"select_last": True}, 2),
        ([-1, -0.0, 0.0], {}, 1),
        ([INF, NAN, NAN], {"nan_mode": "propagate"}, 1),
        ([NAN, -INF, NAN], {"nan_mode": "ignore"}, 1),
        ([NAN, NAN], {"nan_mode": "ignore"}, 0),
    ],
)
def test_argmax_ties_and_nan(line, further, index):
    assert expected_of("argmax", F32, line, **further).values == index


def test_softmax_of_large_masked_and_scaled_inputs():
    assert expected_of("softmax", F32, [1e4, 1e4, -INF]).values.tolist() == [0.5, 0.5, 0]
    scaled = expected_of("softmax", F32, [0, math.log(9)], beta=0.5)
    assert all(accepts(scaled, [0.25, 0.75], F32))
    assert expected_of("log_softmax", F32, [0, -500]).values.tolist() == [0, -500]
    flattened = expected_of("softmax", F32, np.zeros((1, 2, 4)), (1,), opset=11)
    assert (flattened.values == 1 / 8).all()


@pytest.mark.parametrize(
    ("op", "line", "exact", "units"),
    [
        ("reduce_sum", [0.5, 0.25, 0.75], 1.5, 12),
        ("reduce_mean", [1, 2, 1.5], 1.5, 15),
        ("reduce_product", [0.5, 2, 1.5], 1.5, 4.5),
        # t = 6, s = 6 + 8, and 3 for the division.
        ("softmax", [2, 2, 2], 1 / 3, 23 / 3),
        # s = 14, 10 log 3 for the logarithm, and log 3 for the subtraction.
        ("log_softmax", [2, 2, 2], -math.log(3), 14 + 11 * math.log(3)),
    ],
)
def test_bounds_end_where_the_page_says(op, line, exact, units):
    expected = expected_of(op, F32, line)
    for sign in (1, -1):
        inside, outside = (exact + sign * (units + more) * 2.0**-24 for more in (-1, 2))
        assert all(accepts(expected, np.full(expected.values.shape, inside), F32))
        assert not any(accepts(expected, np.full(expected.values.shape, outside), F32))


def test_only_a_format_that_accumulates_in_f16_may_lose_small_terms():
    line = [2048, 1, 1, 1, 1]
    case = case_of("reduce_sum", F16, (5,), (0,))
    assert accepts(primary(case, line)[0], 2052, F16) == [True]
    assert accepts(primary(case, line)[0], 2048, F16) == [False]
    assert accepts(format_answer("tosa_f16", case, line)[0], 2048, F16) == [True]


@pytest.mark.parametrize(
    ("op", "line", "nearest", "chopped", "too_low"),
    [
        ("reduce_mean", [1024, 1025, 1025], 1025, 1024, 1023),
        # In places of f16, 1/17 is 1927.53 and log 2 is 1419.57.
        ("softmax", [0] * 17, 1928 / 2**15, 1927 / 2**15, 1926 / 2**15),
        ("log_softmax", [0, 0], -1420 / 2**11, -1419 / 2**11, -1418 / 2**11),
    ],
)
def test_only_tosas_last_cast_may_round_toward_zero(op, line, nearest, chopped, too_low):
    case = case_of(op, F16, (len(line),), (0,))
    (exact,), (in_tosa,) = primary(case, line), format_answer("tosa_f16", case, line)
    for expected, wanted in ((exact, [True, False, False]), (in_tosa, [True, True, False])):
        tried = (np.full(expected.values.shape, each) for each in (nearest, chopped, too_low))
        assert [all(accepts(expected, values, F16)) for values in tried] == wanted


@pytest.mark.parametrize(
    ("op", "filler", "right"),
    [("reduce_sum", 0, 3), ("reduce_mean", 0, 3 / 512), ("reduce_product", 1, 3)],
)
def test_exact_steps_earn_tensorflows_f16_no_margin(op, filler, right):
    case, line = case_of(op, F16, (512,), (0,)), [3] + [filler] * 511
    (expected,) = format_answer("tf_f16", case, line)
    assert accepts(expected, right, F16) + accepts(expected, 1.003 * right, F16) == [True, False]


def test_each_attribute_value_occurs():
    def values(op, name, dtype=F32):
        return {c.attributes.stated.get(name) for c in cases_of(op).values() if c.dtype is dtype}

    for op in ("reduce_sum", "reduce_mean", "reduce_product", "reduce_max", "reduce_min"):
        assert {None, (), (-3,), (1, 2), (2, 1), (-1, 0, 2)} <= values(op, "axes")
        assert values(op, "keep_dims") == {False, True}
        assert values(op, "fed") == values(op, "omit_defaults") == {None, True}
    assert values("argmax", "nan_mode") == {None, "propagate", "ignore"}
    assert values("argmax", "select_last") == {None, True}
    assert values("log_softmax", "opset") == {None, 11}
    assert len(values("softmax", "beta", DType.QI16)) == 4
