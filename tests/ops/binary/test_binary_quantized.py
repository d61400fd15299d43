"""Fixed-point answers, against worked values and the real runtimes."""

import pytest

from tests.devices.support import verdict_for
from tests.ops.binary.pairs import case_for, case_from, on_scale
from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.check.judge import Status
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops.kit.types import F32, QI8, QI16


def scaled(op, dtype, length, *scales):
    left, right, *outputs = (on_scale(scale, shape=[length]) for scale in scales)
    return case_from(op, dtype, left, right, outputs=outputs)


def test_a_tie_goes_away_from_zero_with_double_rounding_and_up_with_single():
    case, operands = scaled("add", QI8, 2, 0.5, 0.5, 1.0), ([1, -1], [2, -2])
    assert format_answer("litert", case, *operands)[0].values.tolist() == [2, -2]
    assert format_answer("litert_single", case, *operands)[0].values.tolist() == [2, -1]
    assert accepts(primary(case, *operands)[0], [1, -3], QI8) == [True, False]


def test_powers_of_two_round_the_shifted_operand_before_the_sum():
    # -0.5 + 2 is 1 by way of -1 + 2, and 2 if the sum is rounded.
    case, operands = scaled("add", QI16, 2, 0.5, 1.0, 1.0), ([-1, 32767], [2, 32767])
    shifted = case.with_attributes(pot_scale_int16=True)
    for each, wanted in ((case, [2, 32767]), (shifted, [1, 32767])):
        assert format_answer("litert", each, *operands)[0].values.tolist() == wanted
        assert run_on("litert", each, *operands)[0].tolist() == wanted


def test_only_litert_may_take_steps_finer_than_a_256th_for_equal():
    case, operands = scaled("equal", QI8, 2, 2.0**-11, 2.0**-11), ([0, 0], [1, 8])
    assert primary(case, *operands)[0].values.tolist() == [False, False]
    assert format_answer("litert", case, *operands)[0].values.tolist() == [True, False]
    assert run_on("litert", case, *operands)[0].tolist() == [True, False]


def test_the_float32_ratio_is_an_answer_only_where_it_changes_a_result():
    def names(case_id):
        return {a.name for a in build_case(cases_of("mul")[case_id], 42, ["tflite"]).answers}

    assert "litert_f32" in names("mul_259x257_qi16_with257")
    assert "litert_f32" not in names("mul_23x25_qi16_with23x25_ties")


def test_only_tosa_may_fall_short_of_a_whole_quotient():
    case = case_for("floor_div", F32, (3,), (3,))
    (expected,) = format_answer("tosa", case, [41] * 3, [41] * 3)
    assert accepts(expected, [0, 1, 0.5], F32) == [True, True, False]


@pytest.mark.parametrize("op", ["add", "sub", "mul", "prelu", "squared_difference", "greater"])
def test_runtimes_reproduce_every_pair_of_8_bit_values(op):
    (case,) = (c for c in cases_of(op).values() if c.dtype is QI8 and c.data == "exhaustive")
    built = build_case(case, 42, FORMATS)
    assert {witness(built, name).status for name in ("tflite", "onnx", "tosa")} == {"agrees"}
    outputs = run_on("litert-xnnpack", case, *built.operands)
    assert verdict_for(built, "tflite", outputs).status is Status.PASS
