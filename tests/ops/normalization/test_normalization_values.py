"""The references, against values worked out by hand, ONNX's node tests and other computations."""

import math

import numpy as np
import pytest

from tests.ops.normalization.support import case_for
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.kit.arithmetic.inverse_root import inverse_root
from verif.ops.kit.types import BF16, F16, F32, QI8, QU8

ONES = [1, 1]
PIXEL = [[[[1, 2, 2]]]]
BY_HAND = [
    # The mean is 4 and the variance 9, so the radicand is 25.
    (
        "layer_norm",
        [[[1, 7]], [5, 10], [1, 2]],
        {"epsilon": 16.0, "output_count": 3},
        [[-2, 8], [4], [0.2]],
    ),
    ("layer_norm", [[[3, 3]], [5, 10], [1, 2]], {}, [[1, 2]]),
    ("rms_norm", [[[1, 7]], [5, -10]], {"epsilon": 0.0}, [[1, -14]]),
    ("batch_norm", [[[5, 8]], [2, 3], [1, 0], [1, 2], [3, 8]], {"epsilon": 1.0}, [[5, 6]]),
    (
        "batch_norm",
        [[1, 7], [5], [1], [8], [1]],
        {"epsilon": 16.0, "training": True, "momentum": 0.25},
        [[-2, 4], [5], [7]],
    ),
    ("instance_norm", [[[[1, 7], [4, 0]]], [2, 3], [0, 1]], {"epsilon": 0.0}, [[-2, 2, 4, -2]]),
    (
        "group_norm",
        [[[1, 7, 4, 0]], [1, 2, 3, 4], [0, 0, 0, 1]],
        {"groups": 2, "epsilon": 0.0},
        [[-1, 2, 3, -3]],
    ),
    ("mean_variance_norm", [[[1, 4], [7, 0]]], {"axes": (0,)}, [[-1, 1, 1, -1]]),
    ("lp_norm", [[[3, -4], [0, 0]]], {}, [[0.6, -0.8, 0, 0]]),
    ("lp_norm", [[[1, -3]]], {"p": 1}, [[0.25, -0.75]]),
    # The windows' squares add up to 5, 9 and 8 here, and to 5, 8 and 4 in the next row.
    ("local_response_norm", [PIXEL], {"radius": 1, "beta": 1.0}, [[1 / 6, 2 / 10, 2 / 9]]),
    (
        "local_response_norm",
        [[[1, 2, 2]]],
        {"size": 2, "alpha": 2.0, "beta": 1.0},
        [[1 / 6, 2 / 9, 2 / 5]],
    ),
]


@pytest.mark.parametrize(("op", "operands", "attributes", "outputs"), BY_HAND)
def test_values_worked_out_by_hand(op, operands, attributes, outputs):
    got = primary(case_for(op, *operands, **attributes), *operands)
    assert [each.values.ravel().tolist() for each in got] == [
        np.float32(each).tolist() for each in outputs
    ]


NODES = [
    ("layer_norm", "LayerNormalization", "layer_normalization"),
    ("rms_norm", "RMSNormalization", "rms_normalization"),
    ("batch_norm", "BatchNormalization", "batchnorm"),
    ("instance_norm", "InstanceNormalization", "instancenorm"),
    ("group_norm", "GroupNormalization", "group_normalization"),
    ("mean_variance_norm", "MeanVarianceNormalization", "mvn"),
    ("lp_norm", "LpNormalization", "l[12p]normalization"),
    ("local_response_norm", "LRN", "lrn"),
]


@pytest.mark.parametrize(("op", "op_type", "prefix"), NODES)
def test_onnx_node_tests_are_reproduced(op, op_type, prefix):
    names = {"num_groups": "groups", "training_mode": "training"}
    for test in node_tests(op_type, prefix):
        attributes = {names.get(name, name): value for name, value in test.attributes.items()}
        if op == "layer_norm":
            attributes["output_count"] = len(test.outputs)
        expected = primary(case_for(op, *test.inputs, **attributes), *test.inputs)
        for ours, theirs in zip(expected, test.outputs, strict=True):
            np.testing.assert_allclose(ours.values, theirs, 1e-4, 1e-5, err_msg=test.name)
            assert all(accepts(ours, theirs, F32)), test.name


@pytest.mark.parametrize("op", [op for op, *_ in NODES if op != "mean_variance_norm"])
def test_bf16_accepts_what_a_runtime_computes_in_f32(op):
    """Most of these have no kernel in bf16."""
    operator, confirmed = operator_named(op), 0
    for case in cases_of(op).values():
        if case.dtype is not BF16 or case.rule or (op == "layer_norm" and confirmed):
            continue
        if case.attributes.stated.get("size") == 4:  # No runtime has an even window.
            continue
        operands = operator.operand_values(case, 1)
        reals = [spec.dtype.to_real(x) for spec, x in zip(case.operands, operands, strict=True)]
        device = "onnxruntime" if "onnx" in operator.formats_of(case) else "tensorflow"
        results = run_on(device, case.in_type(F32), *reals)
        for expected, result in zip(primary(case, *operands), results, strict=True):
            assert all(accepts(expected, BF16.from_real(result), BF16)), case.id
        confirmed += 1
    assert confirmed


def test_the_responses_that_onnxruntime_refuses_follow_the_formula():
    operator = operator_named("local_response_norm")
    (limits,) = (defect for defect in operator.defects if defect.name == "lrn_limits")
    cases = [case for case in cases_of(operator.name).values() if limits.applies(case)]
    assert len(cases) > 5
    for case in cases:
        (stored,) = operator.operand_values(case, 1)
        x, own = case.dtype.to_real(stored), case.attributes
        y = np.empty_like(x)
        for c in range(x.shape[1]):
            first, last = c - math.floor((own.size - 1) / 2), c + math.ceil((own.size - 1) / 2)
            squares = (x[:, max(first, 0) : last + 1] ** 2).sum(1)
            y[:, c] = x[:, c] / (own.bias + own.alpha / own.size * squares) ** own.beta
        assert all(accepts(*primary(case, stored), case.dtype.from_real(y), case.dtype)), case.id


def test_litert_leaves_out_the_end_of_each_window():
    case = case_for("local_response_norm", PIXEL, radius=1, beta=1.0)
    (result,) = run_on("litert", case, PIXEL)
    np.testing.assert_allclose(result.ravel(), [1 / 2, 2 / 6, 2 / 9], 1e-6)


def test_a_response_that_overflows_f16_is_open_only_for_f16_arithmetic():
    data = [[[[300]], [[3]]]]
    case = case_for("local_response_norm", data, dtype=F16, radius=0)
    assert accepts(*primary(case, data), [0, 0], F16) == [False, False]
    assert accepts(*format_answer("tf_f16", case, data), [0, 0], F16) == [True, False]


def test_only_tflite_puts_a_floor_under_the_norm():
    data = [3e-7, 4e-7]
    case = case_for("lp_norm", data)
    np.testing.assert_allclose(primary(case, data)[0].values, [0.6, 0.8], 1e-6)
    np.testing.assert_allclose(
        format_answer("litert_floor", case, data)[0].values, [0.3, 0.4], 1e-6
    )


@pytest.mark.parametrize(("dtype", "middle"), [(QI8, 0), (QU8, 128)])
def test_the_integer_l2_kernels_give_steps_of_1_in_128(dtype, middle):
    steps = np.array([[3, -4], [0, 0], [0, 9], [-1, 0]])
    case = case_for("lp_norm", steps, dtype=dtype)
    (result,) = format_answer("litert", case, steps + case.operands[0].stored_zero)
    assert (result.values.astype(int) - middle).tolist() == [
        [77, -102],
        [0, 0],
        [0, 127],
        [-128, 0],
    ]


def test_the_integer_inverse_root_holds_for_every_width():
    values = np.array([2**bits + odd for bits in range(31) for odd in (0, 2**bits - 1)])
    factor = inverse_root(values)
    np.testing.assert_allclose(factor.multiplier / 2.0**factor.shift, values**-0.5, 1e-3)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "message"),
    [
        ("layer_norm", [[8e18, 8e18], ONES], {}, "squares must fit in f32"),
        ("layer_norm", [ONES, [1, np.inf]], {}, "must be finite"),
        ("rms_norm", [[300, 0], ONES], {"stash_type": "f16"}, "square must fit in f16"),
        ("lp_norm", [[1e-25, 0]], {}, "must be 0, or lie"),
        ("local_response_norm", [[[[[1e20]]]]], {"radius": 1}, "fit in f32"),
    ],
)
def test_values_whose_result_depends_on_the_device_are_rejected(op, operands, attributes, message):
    case = case_for(op, *operands, **attributes)
    with pytest.raises(IllegalCall, match=message):
        operator_named(op).check_values(case, [case.dtype.from_real(each) for each in operands])
