"""div, floor_div and mod."""

import math
from fractions import Fraction

import numpy as np
import pytest

from tests.devices.support import verdict_for
from tests.ops.binary.pairs import case_for, case_from, on_scale, result
from tests.ops.catalogue import faulty
from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.core.errors import InputError
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.kit.types import BF16, F16, F32, I8, I32, I64, QI8


def test_an_integer_quotient_is_rounded_toward_zero():
    assert result("div", I8, [7, -7, 7, -7], [2, 2, -2, -2]).values.tolist() == [3, -3, -3, 3]
    assert result("div", I64, [2**62 + 3], [-2]).values.tolist() == [-(2**61) - 1]


def test_a_float_quotient_has_room_for_a_reciprocal_and_a_product():
    # 1.75 epsilons and half an ulp.
    expected = result("div", F32, [7], [4])
    assert [accepts(expected, 1.75 + n * 2.0**-23, F32)[0] for n in (2, 3)] == [True, False]


def test_only_tosa_may_flush_the_reciprocal():
    case, pair = case_for("div", F32, [1], [1]), ([2.0**127], [2.0**127])
    assert accepts(primary(case, *pair)[0], [0], F32) == [False]
    assert accepts(format_answer("tosa", case, *pair)[0], [0], F32) == [True]
    assert format_answer("tosa", case, [1], [3]) is None


def test_litert_divides_zero_wrongly_on_a_coarse_scale():
    case = case_from("div", QI8, *[on_scale(1, shape=[3])] * 2, outputs=[on_scale(1)])
    pair = [0, 100, -100], [5, 7, 3]
    assert primary(case, *pair)[0].values.tolist() == [0, 14, -33]
    assert format_answer("litert", case, *pair)[0].values.tolist() == [0, 14, -33]
    assert run_on("litert", case, *pair)[0].tolist() == [1, 14, -33]


def test_a_remainder_has_the_sign_of_the_divisor_unless_it_is_fmod():
    pair = [7, -7], [-3, 3]
    assert result("mod", I32, *pair).values.tolist() == [-2, 2]
    assert result("mod", I32, *pair, fmod=True).values.tolist() == [1, -1]
    wrong = faulty("sign_of_dividend", case_for("mod", I32, [2], [2]), *pair)
    assert wrong[0].tolist() == [1, -1]


def test_a_float_remainder_is_exact():
    # 2^100 is 1 more than a multiple of 3.
    expected = result("mod", F32, [2.0**100], [3], fmod=True)
    assert [accepts(expected, x, F32)[0] for x in (1, 1 - 2.0**-24)] == [True, False]


def test_bf16_fmod_agrees_with_rational_arithmetic():
    """No runtime has that kernel."""
    case = cases_of("mod")["mod_23x25_bf16_with23x25_magnitudes_fmod1"]
    operands = operator_named("mod").operand_values(case, 1)
    arrays = (*operands, primary(case, *operands)[0].values)
    for row in zip(*(BF16.to_real(each).flat for each in arrays), strict=True):
        left, right, rest = map(Fraction, row)
        assert rest == left - math.trunc(left / right) * right


@pytest.mark.parametrize("op", ["div", "mod", "floor_div"])
@pytest.mark.parametrize(
    "inputs",
    [
        [{"values": [1]}, {"values": [0]}],
        [{"values": [-128]}, {"values": [-1]}],
        [{"shape": [0]}, {"values": [0]}],
    ],
)
def test_a_pair_without_a_quotient_is_illegal(op, inputs):
    with pytest.raises(InputError, match="divisor"):
        case_from(op, I8, *inputs)


def test_no_generated_quantized_divisor_is_zero():
    case = cases_of("div")["div_263x1_qi8_with1x267"]
    _, divisors = operator_named("div").operand_values(case, 1)
    assert np.abs(divisors.astype(int) - case.operands[1].stored_zero).min() == 1


@pytest.mark.parametrize(
    ("dtype", "left", "right", "floor", "got", "in_onnx"),
    [
        # 1 / right is -91.6875 in f16. The product, -395.04, rounds to -395.
        (F16, 4.30859375, -0.0109100341796875, -395, -396, "tolerated"),
        (F16, 4.30859375, -0.0109100341796875, -395, -397, "fail"),
        # A float32 reciprocal of 255 x 2^-7, one ulp short, leaves the product below 1.
        (BF16, 1.9921875, 1.9921875, 1, 0, "tolerated"),
        # 1365.3 lies between the bf16s 1360 and 1368.
        (BF16, 4096, 3, 1368, 1360, "tolerated"),
        (BF16, 4096, 3, 1368, 1344, "fail"),
        (BF16, -7, 2, -4, -3, "fail"),
    ],
)
def test_onnxs_floor_div_tolerates_the_last_place_of_its_div(
    dtype, left, right, floor, got, in_onnx
):
    case = case_from("floor_div", dtype, {"values": [left, 9]}, {"values": [right, 2]})
    built = build_case(case, 42, ["tf", "onnx"])

    def status(format_name, first):
        return verdict_for(built, format_name, [dtype.from_real(np.array([first, 4.0]))]).status

    assert (status("onnx", floor), status("onnx", got)) == ("pass", in_onnx)
    assert status("tf", got) == "fail"
