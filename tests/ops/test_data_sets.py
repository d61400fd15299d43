"""TOSA's data sets, against the specification's text and Arm's generator and verifier."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

from verif.check.judge import Status, judge
from verif.core.data import DATA_SETS
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.kit.data_set_family import ROUNDS_DOWN, TRUNCATES
from verif.ops.kit.data_sets import DATA_SET, MIN_DOT_PRODUCTS, largest_factor, set_data
from verif.ops.kit.types import BF16, F16, F32

OPS = (
    "conv2d",
    "conv3d",
    "depthwise_conv2d",
    "transpose_conv2d",
    "matmul",
    "avg_pool2d",
    "reduce_sum",
)
E4M3, E5M2 = DType.F8E4M3, DType.F8E5M2


@cache
def cases_of(op):
    operator = operator_named(op)
    return [operator.case_of(call) for call in operator.calls(operator) if DATA_SET in call.tags]


def first(op, data, dtype=F32):
    return next(case for case in cases_of(op) if (case.data, case.dtype) == (data, dtype))


def built(case):
    """The operands, the primary answer and TOSA's answers."""
    operator = operator_named(case.op)
    operands = operator.operand_values(case, 0)
    answers = operator.answers(case, operands, ["tosa"])
    return operands, answers[0], [answer for answer in answers if "tosa" in answer.formats]


def with_fault(case, name, operands):
    (fault,) = (each for each in operator_named(case.op).faults if each.name == name)
    return fault.outcome(case, operands)


def arms_library(name):
    package = pytest.importorskip("tosa_tools")
    return Path(package.__path__[0], "tosa_reference_model", f"libtosa_reference_{name}_lib.so")


def test_a_sequence_follows_its_recurrence():
    multiplier = 41 * 0x705A5E75 % 2**32
    state, wanted = multiplier + 1, []
    for _ in range(50):
        wanted.append((-1) ** (state >> 31) * float(np.float32(state % 2**31)) / 2**31)
        state = (state * multiplier + 1) % 2**32
    assert set_data(5, 50).tolist() == wanted


@pytest.mark.parametrize(
    ("dtype", "output", "listed"),
    [
        (E4M3, F16, 240),
        (E4M3, E4M3, 20),
        (E5M2, F16, 224),
        (E5M2, E5M2, 224),
        (F16, F16, 255.875),
        (F16, F32, 65504),
        (BF16, BF16, 2**64 - 2**56),
        (BF16, F32, 2**64 - 2**56),
        (F32, F32, 2**64 - 2**40),
    ],
)
def test_the_largest_factor_is_the_one_in_the_appendix(dtype, output, listed):
    assert largest_factor(dtype, output) == listed


@pytest.mark.parametrize("op", OPS)
def test_the_operands_are_those_of_arms_generator(op):
    generator = pytest.importorskip("tosa_tools.generator.datagenerator")
    library = generator.GenerateLibrary(arms_library("generate"))
    for case in cases_of(op):
        attributes, output = case.attributes.stated, case.outputs[0]
        operands = operator_named(op).operand_values(case, 0)
        terms = {"matmul": 16, "reduce_sum": 16}.get(op) or np.prod(attributes["kernel"]).item()
        terms *= case.operands[0].shape[-1] if op in ("conv2d", "conv3d", "transpose_conv2d") else 1
        terms -= case.data == "set5"  # Arm's has KS + 1 where the text has KS.
        info = {"s": DATA_SETS.index(case.data), "ks": terms, "axis": 1}
        info |= {"out_type": output.dtype.in_format("tosa"), "kernel": attributes.get("kernel", ())}
        for position, (spec, ours) in enumerate(zip(case.operands, operands, strict=True)):
            if (position, case.data) == (2, "set1") and spec.dtype is not case.dtype:
                continue  # Arm takes B from the bias's own type, and the text from the inputs'.
            is_by_channel = (op, position) == ("depthwise_conv2d", 1)
            split = case.operands[0].shape[-1], attributes.get("depth_multiplier")
            tensor = {
                "generator": "DOT_PRODUCT",
                "data_type": spec.dtype.in_format("tosa"),
                "input_type": "VARIABLE",
                "shape": (*spec.shape[1:3], *split) if is_by_channel else spec.shape,
                "input_pos": position,
                "op": op.upper(),
                "dot_product_info": info,
            }
            library.json_config = {"version": "1.0", "tensors": {"x": tensor}}
            theirs = library.get_tensor_data("x").astype(np.float64).reshape(spec.shape)
            # Arm rounds each step to float32, and we round once.
            real = spec.dtype.to_real(ours)
            room = np.maximum(4 * F32.spacing(real), spec.dtype.spacing(real))
            assert (np.abs(theirs - real) <= room).all(), (case.id, position)
            assert spec.dtype is F32 or np.mean(theirs != real) < 0.01, (case.id, position)


def test_our_verdicts_are_those_of_arms_verifier():
    verifier = pytest.importorskip("tosa_tools.checker.verifier")
    library, seen = verifier.VerifierLibrary(arms_library("verify")), set()
    noise = np.random.default_rng(0).uniform(-1, 1, (2, 20, 25))
    for data in ("set2", "set5"):
        case = first("matmul", data)
        (a, b), _, answers = built(case)
        exact, bound = a.astype(float) @ b, np.abs(a).astype(float) @ np.abs(b)
        info = {
            "s": DATA_SETS.index(data),
            "ksb": 17,
            "abs_bound": 34,
            "variance_error_bound": 27.2,
        }
        rule = {"mode": "DOT_PRODUCT", "data_type": "FP32", "dot_product_info": info}
        config = {"version": "1.0", "tensors": {"x": rule | {"shape": list(exact.shape)}}}
        spike = np.arange(exact.size).reshape(exact.shape) == 7
        for units in (8.7 * noise, 9.4 * noise, 0.45, -0.6, 32 * spike, 36 * spike):
            got = (exact + units * bound * 2.0**-24).astype(np.float32)
            verdict = judge(case, [got], answers)
            assert library.verify_data("x", config, got, exact, bound) != verdict.is_failure
            seen.add((verdict.cause, *(excess.test for excess in verdict.excesses)))
    assert seen >= {(None,), ("values",), ("statistics", "variance"), ("statistics", "bias")}


@pytest.mark.parametrize("op", OPS)
def test_only_the_statistics_catch_a_truncating_accumulator(op):
    for data, fault in (("set3", TRUNCATES), ("set5", ROUNDS_DOWN)):
        case = first(op, data)
        operands, primary, answers = built(case)
        outputs = with_fault(case, fault, operands)
        assert case.outputs[0].size == MIN_DOT_PRODUCTS
        assert judge(case, outputs, [primary]).status is Status.PASS
        assert judge(case, primary.values, answers).status is Status.PASS
        assert judge(case, outputs, answers).cause == "statistics"


@pytest.mark.parametrize("op", ["avg_pool2d", "reduce_sum"])
def test_no_other_answer_of_tosas_applies_to_a_data_set(op):
    assert [answer.name for answer in built(first(op, "set2", F16))[2]] == ["tosa_data_set"]


def test_the_limits_follow_from_the_length_and_the_set():
    limits = [built(first("matmul", data))[2][0].outputs[0].statistics for data in DATA_SETS]
    assert [each.variance for each in limits] == pytest.approx([1.6 * 17] * 6)
    assert [each.bias for each in limits] == [None] * 3 + [pytest.approx(0.272**0.5)] * 3


def test_other_values_or_too_few_results_have_no_statistics():
    operator, case = operator_named("matmul"), first("matmul", "set2")
    zeros = {0: np.zeros(case.operands[0].shape, np.float32)}
    fewer = operator.case_of(case.with_operand(1, shape=(2, 16, 24)).but(outputs=()))
    for other in (case.but(values=zeros), fewer):
        assert [answer.name for answer in built(other)[2]] == ["exact"]


def test_a_data_set_needs_terms():
    empty = first("reduce_sum", "set5").with_operand(0, shape=(10, 0, 100))
    with pytest.raises(IllegalCall, match="none empty"):
        operator_named("reduce_sum").case_of(empty)
