"""What is tolerated outside a bound, on values chosen by hand."""

import numpy as np
import pytest

from verif.check.tolerance import Grounds, OwnTolerance, excuse
from verif.core.answer import Answer, Computation, Expected
from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.rule import Rule
from verif.core.tensor import tensor

MOVED, EXACT, ROUNDED, APPROXIMATED = Computation
F32, F16, BF16, QI8, I8 = DType.F32, DType.F16, DType.BF16, DType.QI8, DType.I8
NAN, INF = np.nan, np.inf
RAMP = np.arange(-100, 100)


def excused(dtype, computation, right, got, format_name="onnx", operand=None, own=(), lesser=None):
    right, got = dtype.from_real(right), dtype.from_real(got)
    spec = tensor(dtype, right.shape)
    case = Case(dtype, (spec,), outputs=(spec,), id="op_1", op="op")

    def answer(values, *fields):
        return Answer("name", "the format is silent", (), (Expected(values),), computation, *fields)

    tolerated = [] if lesser is None else [answer(dtype.from_real(lesser), True)]
    operands = [] if operand is None else [dtype.from_real(operand)]
    return excuse(case, [got], Grounds(format_name, operands, [answer(right)], tolerated, own))


@pytest.mark.parametrize(
    ("dtype", "computation", "right", "inside", "beyond"),
    [
        (F32, ROUNDED, [1], [1 + 5 * 2**-23], [1 + 6 * 2**-23]),
        (F32, ROUNDED, [1, 1e-9], [1 + 2**-23, 1e-9], [1, 0]),
        (F32, APPROXIMATED, [8, 0], [8, 9.9e-6], [8, 1.1e-5]),
        (F32, APPROXIMATED, [1e-3, 0], [1e-3, 9.9e-9], [1e-3, 1.1e-8]),
        (F16, ROUNDED, [1], [1 + 5 * 2**-10], [1 + 6 * 2**-10]),
        (F16, APPROXIMATED, [1, 0], [1, 0.0048], [1, 0.005]),
        (BF16, ROUNDED, [1], [1 + 2 * 2**-7], [1 + 3 * 2**-7]),
        (QI8, ROUNDED, [10, 20], [11, 19], [12, 20]),
        (F32, MOVED, [1, -0.0, 1e-40], [1, 0, 0], [1, -0.0, 2e-40]),
        (F32, EXACT, [1, NAN], [1, 0], [NAN, NAN]),
    ],
)
def test_the_edge_of_each_tolerance(dtype, computation, right, inside, beyond):
    assert excused(dtype, computation, right, inside)
    assert excused(dtype, computation, right, inside, None)
    assert not excused(dtype, computation, right, beyond)
    assert not excused(dtype, computation, right, inside, "tosa")
    assert not excused(dtype, None, right, inside)


@pytest.mark.parametrize(
    ("dtype", "computation", "right", "got"),
    [
        (F32, MOVED, [1], [1 + 2**-23]),
        (F32, EXACT, [1], [1 + 2**-23]),
        (QI8, EXACT, [10], [11]),
        (I8, APPROXIMATED, [10], [11]),
        (F32, MOVED, [1, NAN], [1, 0]),
        (F32, APPROXIMATED, [1, INF], [1, -INF]),
        (F32, APPROXIMATED, [1, F32.highest], [1, INF]),
    ],
)
def test_what_has_no_tolerance(dtype, computation, right, got):
    assert not excused(dtype, computation, right, got)


def test_only_tflite_may_clamp_an_infinity_and_only_in_arithmetic():
    right, got = [INF, -INF], [F32.highest, F32.lowest]
    assert "clamp an infinity" in excused(F32, ROUNDED, right, got, "tflite")
    assert not excused(F32, ROUNDED, right, got[::-1], "tflite")
    assert not excused(F32, ROUNDED, right, got, "onnx")
    assert not excused(F32, MOVED, right, got, "tflite")


def test_errors_of_one_step_fail_if_they_lean():
    coin = np.random.default_rng(0).choice([-1, 1], RAMP.size)
    half = RAMP % 2
    outward = np.sign(RAMP + 7)  # The usual zero point is -7.
    assert excused(QI8, ROUNDED, RAMP, RAMP + coin)
    assert excused(QI8, ROUNDED, RAMP, RAMP - (RAMP % 20 == 0)), "too few to add up"
    for lean in (half, -half, half * outward, -half * outward):
        assert not excused(QI8, ROUNDED, RAMP, RAMP + lean)
    rectified = np.maximum(RAMP, 70)
    assert not excused(QI8, ROUNDED, rectified, rectified - half * (RAMP > 70))


def test_an_output_with_no_normal_number_may_be_flushed_to_zeros():
    assert "subnormals" in excused(F32, MOVED, [-0.0, 1e-40], [-0.0, 0])
    assert not excused(F32, MOVED, [F32.smallest_normal, 1e-40], [0, 0])
    assert not excused(F32, ROUNDED, [NAN, 1e-40], [0, 0])
    assert not excused(DType.F8E4M3, MOVED, [0, 2**-9], [0, 0])


def test_zeros_and_copies_are_never_tolerated():
    generous = [OwnTolerance("anything", absolute=1e9, steps=999, op="op")]
    assert excused(QI8, ROUNDED, [1, -1], [0, -1])
    for zeros in ([0, 0], [-7, -7]):
        assert not excused(QI8, ROUNDED, np.add(zeros, [1, -1]), zeros, own=generous)
    assert not excused(F32, EXACT, [NAN, 0], [0, 0], own=generous)
    assert not excused(QI8, ROUNDED, [5, 9], [5, 8], operand=[5, 8], own=generous)
    assert not excused(F32, EXACT, [1, 2], [0, 0], lesser=[0, 0])


def test_a_copy_within_one_ulp_of_the_result_may_be_a_rounding():
    copy = [1500, -30.078125]  # An f16 ulp is 1/64 at 30.
    assert excused(F16, APPROXIMATED, [1500, -30.09375], copy, operand=copy)
    assert not excused(F16, EXACT, [1500, -30.09375], copy, operand=copy)
    assert excused(F16, APPROXIMATED, [1500, -30.109375], copy)
    assert not excused(F16, APPROXIMATED, [1500, -30.109375], copy, operand=copy)


def test_a_tolerated_answer_gives_its_reason():
    assert excused(I8, EXACT, [3, 5], [2, 5], lesser=[2, 5]) == "the format is silent"
    assert not excused(I8, EXACT, [3, 5], [2, 4], lesser=[2, 5])


@pytest.mark.parametrize(
    ("dtype", "terms", "inside", "beyond"),
    [
        (F32, {"ulps": 40}, 8 + 40 * 2**-20, 8 + 41 * 2**-20),
        (F32, {"absolute": 0.5, "relative": 0.125}, 9.5, 9.51),
        (QI8, {"steps": 3}, 11, 12),
    ],
)
@pytest.mark.parametrize("format_name", ["onnx", "tosa"])
def test_a_vendors_own_tolerance(dtype, terms, inside, beyond, format_name):
    def reason(got, computation=ROUNDED, **scope):
        own = [OwnTolerance("our table", **terms, **scope)]
        return excused(dtype, computation, [8], [got], format_name, own=own)

    assert reason(inside).endswith("our table") and not reason(beyond)
    assert not reason(inside, op="other") and not reason(inside, types=["f16"])
    assert reason(inside, MOVED, op="op") and not reason(inside, MOVED)


@pytest.mark.parametrize(
    ("demanded_by", "failing"),
    [((), set()), (("tosa",), {"tosa", None}), (("onnx", "tosa"), {"onnx", "tosa", None})],
)
def test_running_an_illegal_model_fails_where_a_refusal_is_demanded(demanded_by, failing):
    case = Case(F32, (), id="op_1", op="op", rule=Rule("no", demanded_by=demanded_by))
    views = ("tflite", "onnx", "tosa", None)
    assert {view for view in views if not excuse(case, [], Grounds(view, [], []))} == failing
