"""The fixed-point answers against LiteRT itself, on far more values than the cases hold."""

from dataclasses import replace

import numpy as np
import pytest

from tests.ops.reductions.support import case_of
from tests.ops.support import cases_of, format_answer, primary, run_on
from verif.ops import operator_named
from verif.ops.kit.arithmetic import gemmlowp
from verif.ops.kit.arithmetic.quantization import quantized, scale_of
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.types import I32, QI8, QI16, QU8
from verif.ops.reductions.lines import to_lines


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        *((op, t) for op in ("reduce_sum", "reduce_mean", "softmax") for t in (QI8, QU8, QI16)),
        *(("reduce_product", t) for t in (QI8, QI16)),
        *(("log_softmax", t) for t in (QI8, QU8)),
    ],
)
def test_litert_answer_is_bit_exact(op, dtype):
    usual = case_of(op, dtype, (3000, 7), (1,))
    spec = usual.operands[0]
    stretches = (1, 0.013, 0.37, 2.58, 5.2, 31) if "softmax" in op else (1,)
    for stretch in stretches:
        scale, zero = float(scale_of(spec)) * stretch, spec.quantization.zero_point[0]
        case = replace(usual, operands=(quantized(dtype, spec.shape, scale, zero),))
        (values,) = operator_named(op).operand_values(case, 1)
        emulated = format_answer("litert", case, values)[0].values
        np.testing.assert_array_equal(emulated, run_on("litert", case, values)[0])


def test_gemmlowp_functions_are_close_to_the_mathematics():
    exponents = -np.arange(0, 2**31, 999_983)
    exps = gemmlowp.exp_of_negative(exponents, 5) / 2**31
    np.testing.assert_allclose(exps, np.exp(exponents / 2**26), atol=3e-7)
    reciprocals = gemmlowp.reciprocal_of_one_plus(-exponents) / 2**31
    np.testing.assert_allclose(reciprocals, 1 / (1 - exponents / 2**31), atol=1e-8, rtol=0)
    sums = np.geomspace(2**19, 2**31 - 1, 2000).astype(np.int64)
    logs = gemmlowp.log_of_at_least_one(sums, 12) / 2**26
    np.testing.assert_allclose(logs, np.log(sums / 2**19), atol=3e-7, rtol=0)


def test_a_mean_worked_by_hand():
    case = replace(
        case_of("reduce_mean", QI8, (3,), (0,)),
        operands=(quantized(QI8, (3,), 0.5, -10),),
        outputs=(quantized(QI8, (), 0.25, 3),),
    )
    # (5 + 10 + 21) / 2 / 3 is 6, which is 24 steps.
    assert primary(case, [-5, 0, 11])[0].values == 27
    assert format_answer("tosa", case, [-5, 0, 11])[0].values == 27


@pytest.mark.parametrize(
    ("op", "fold"), [("reduce_sum", np.sum), ("reduce_mean", np.sum), ("reduce_product", np.prod)]
)
def test_no_order_of_the_steps_overflows_i32(op, fold):
    for case in cases_of(op).values():
        if case.dtype is I32 and case.data != "extremes":
            values = operator_named(op).operand_values(case, 3)[0]
            sizes = np.abs(to_lines(case, load(case.operands[0], values)).astype(np.float64))
            assert (fold(sizes, axis=1) < 2**31).all(), case.id
