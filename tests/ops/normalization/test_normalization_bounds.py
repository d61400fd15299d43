"""The bound admits each sound way to compute in float32, and little more."""

import numpy as np
import pytest

from tests.ops.normalization.support import case_for
from tests.ops.support import accepts, cases_of, primary
from verif.check.judge import judge
from verif.ops import operator_named
from verif.ops.kit.types import F16, F32

LAYER_NORM = operator_named("layer_norm")
EPSILON = np.float32(1e-5)


def mean_in_order(x):
    return np.cumsum(x, 1, np.float32)[:, -1:] / np.float32(x.shape[1])


def two_passes(x):
    mean = mean_in_order(x)
    return mean, mean_in_order((x - mean) ** 2)


def largest_first(x):
    return two_passes(-np.sort(-x, 1))


def welford(x):
    mean, total = np.zeros((2, len(x), 1), np.float32)
    for count, column in enumerate(x.T[..., None], 1):
        step = column - mean
        mean = mean + step / np.float32(count)
        total = total + step * (column - mean)
    return mean, total / np.float32(x.shape[1])


def mean_of_squares(x):
    mean = mean_in_order(x)
    return mean, mean_in_order(x * x) - mean * mean


def in_steps(x, mean, inverse, scale, bias, dtype):
    return ((x - mean) * inverse).astype(dtype) * scale + bias


def folded(x, mean, inverse, scale, bias, dtype):
    factor = inverse * scale
    return (x * factor + (bias - mean * factor)).astype(dtype)


def computed(statistics, finish, data, scale, bias):
    x = data.astype(np.float32)
    with np.errstate(all="ignore"):
        mean, variance = statistics(x)
        return finish(x, mean, 1 / np.sqrt(variance + EPSILON), scale, bias, data.dtype)


def plain_cases(dtype):
    return [
        case
        for case in cases_of("layer_norm").values()
        if case.dtype is dtype
        and not (case.rule or case.attributes.stated)
        and [len(spec.shape) for spec in case.operands] == [2, 1, 1]
        and 0 < case.operands[0].size < 2000
    ]


@pytest.mark.parametrize("dtype", [F32, F16])
def test_every_sound_method_is_within_the_bound(dtype):
    cases = plain_cases(dtype)
    assert {"offset", "constant", "faint", "large", "special"} <= {case.data for case in cases}
    for case in cases:
        operands = LAYER_NORM.operand_values(case, 1)
        (expected,) = primary(case, *operands)
        for statistics in (two_passes, largest_first, welford):
            for finish in (in_steps, folded):
                result = computed(statistics, finish, *operands)
                assert all(accepts(expected, result, dtype)), (case.id, statistics, finish)


@pytest.mark.parametrize("dtype", [F32, F16])
def test_the_mean_of_squares_is_only_tolerated_beside_a_large_mean(dtype):
    for case in plain_cases(dtype):
        operands = LAYER_NORM.operand_values(case, 1)
        result = computed(mean_of_squares, in_steps, *operands)
        exact, *tolerated = LAYER_NORM.answers(case, operands, ["onnx"])
        fitting = [a.name for a in (exact, *tolerated) if not judge(case, [result], [a]).is_failure]
        assert fitting, case.id
        if case.data == "offset":
            assert fitting == ["mean_of_squares"]


@pytest.mark.parametrize("op", ["instance_norm", "batch_norm"])
def test_without_a_function_body_a_variance_that_cancels_fails(op):
    operator = operator_named(op)
    (fault,) = (each for each in operator.faults if each.name == "variance_cancels")
    (case,) = (
        case
        for case in cases_of(op).values()
        if case.dtype is F32
        and case.data == "offset"
        and (op == "instance_norm" or case.attributes.training)
    )
    operands = operator.operand_values(case, 1)
    wrong = fault.run(case, operands)
    assert judge(case, wrong, operator.answers(case, operands, ["onnx"])).is_failure


def test_a_short_line_is_held_to_a_few_millionths():
    operands = [-3, -1, 1, 3], [1] * 4
    (expected,) = primary(case_for("layer_norm", *operands), *operands)
    assert not any(accepts(expected, expected.values + np.float32(4e-6), F32))


def test_a_constant_line_is_open_only_without_epsilon():
    operands = [0.1] * 3, [1] * 3
    for epsilon, is_open in ((None, False), (0.0, True)):
        attributes = {} if epsilon is None else {"epsilon": epsilon}
        (expected,) = primary(case_for("layer_norm", *operands, **attributes), *operands)
        assert accepts(expected, [0, 1, np.nan], F32) == [True, is_open, is_open]


def test_a_negative_radicand_gives_only_nan():
    operands = [1, 2], [1, 1]
    (expected,) = primary(case_for("layer_norm", *operands, epsilon=-1.0), *operands)
    assert accepts(expected, [np.nan, 1], F32) == [True, False]
