import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, format_answer, primary
from verif.ops import operator_named
from verif.ops.conversions.fakequant import fakequant_call
from verif.ops.conversions.linear import linear_call, stored_spec
from verif.ops.kit.types import F16, F32, FP8, QI8, QI16, QU8

HALVES = [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5]


def linear(source, target, shape, **stated):
    operator = operator_named("quantize" if source.is_float else "dequantize")
    return operator.case_of(linear_call(source, target, shape, **stated))


def fakequant(*arguments, **stated):
    return operator_named("fakequant").case_of(fakequant_call(*arguments, **stated))


def test_each_format_has_its_tie_rule():
    case = linear(F32, QI8, (6,), scale=1.0, zero_point=0)
    even, away = [-2, -2, 0, 0, 2, 2], [-3, -2, -1, 1, 2, 3]
    answers = operator_named("quantize").answers(
        case, [np.float32(HALVES)], ("onnx", "tflite", "tosa")
    )

    def passing(values):
        return {a.name: a.formats for a in answers if all(accepts(a.outputs[0], values, QI8))}

    assert passing(away) == {"exact": (), "litert": ("tflite",)}
    assert passing(even) == {
        "exact": (),
        "xnnpack": ("tflite",),
        "onnx": ("onnx",),
        "tosa": ("tosa",),
    }


def test_the_zero_point_is_added_after_rounding():
    case = linear(F32, QI8, (6,), scale=1.0, zero_point=5, ties="even")
    assert primary(case, HALVES)[0].values.tolist() == [3, 3, 5, 5, 7, 7]


def test_only_a_value_near_a_half_has_two_results():
    case = linear(F32, QI8, (3,), scale=1.0, zero_point=0)
    assert accepts(primary(case, [2.4999998, 2.4999, 1e30])[0], [3, 3, 127], QI8) == [
        True,
        False,
        True,
    ]


def test_onnx_may_divide_in_f16():
    # 1000 / 0.25 is exact, but 1000 / 0.375 = 2666.67 lies between the f16 numbers 2666 and 2668.
    case = linear(F16, QI16, (1,), scale=0.375)
    assert primary(case, [1000])[0].values.tolist() == [2667]
    assert format_answer("onnx_f16", case, [1000])[0].values.tolist() == [2666]


def test_a_dequantized_value_is_rounded_once():
    case = linear(QU8, F32, (1,), scale=0.1, zero_point=250)
    nearest, (expected,) = np.float32(0.1) * np.float32(-247), primary(case, [3])
    tried = np.nextafter(nearest, np.float32([-99, nearest, 99]))
    assert [accepts(expected, value, F32)[0] for value in tried] == [False, True, False]


def test_tosa_may_dequantize_to_f16_toward_zero():
    case = linear(QI16, F16, (1,), scale=1.0)
    (tosa,) = format_answer("tosa_f16", case, [4099])
    assert accepts(primary(case, [4099])[0], 4096, F16) == [False]
    assert [accepts(tosa, n, F16)[0] for n in (4092, 4096, 4100, 4104)] == [
        False,
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("limits", "narrow", "ends"),
    [
        ((-0.1, 63.65), False, (0, 63.75)),
        ((-0.125, 63.625), False, (-0.25, 63.5)),
        ((-0.125, 63.375), True, (-0.25, 63.25)),
        ((1.0, 64.75), False, (0, 63.75)),
        ((-65.75, -2.0), False, (-63.75, 0)),
    ],
)
def test_a_range_is_moved_to_put_zero_on_the_grid(limits, narrow, ends):
    (expected,) = primary(fakequant((3,), limits, 8, narrow), [-np.inf, 0.1, 1e9])
    np.testing.assert_allclose(expected.values, [ends[0], 0, ends[1]], rtol=1e-6)


def test_fakequant_accepts_both_steps_at_a_tie_and_nothing_between():
    window = (1,), (-2.0, 61.75)
    tried = (-0.5, -0.375, -0.25, 0)
    for further, wanted in (
        ({}, [True, False, True, False]),
        ({"ties": "up"}, [False, False, True, False]),
        ({"ties": "even"}, [True, False, False, False]),
    ):
        (expected,) = primary(fakequant(*window, **further), [-0.375])
        assert [accepts(expected, value, F32)[0] for value in tried] == wanted


@pytest.mark.parametrize("op", ["quantize", "dequantize"])
def test_every_stored_value_occurs(op):
    operator, seen = operator_named(op), set()
    for case in cases_of(op).values():
        if case.data == "every" and F32 in (case.dtype, case.outputs[0].dtype):
            operands = operator.operand_values(case, 1)
            stored = operands[0] if op == "dequantize" else primary(case, *operands)[0].values
            seen.add((stored_spec(case).dtype, len(np.unique(stored))))
    # Quantizing numbers gives neither a NaN nor, since it saturates, an infinity.
    fp8 = {("f8e4m3", 254), ("f8e5m2", 248)} if op == "quantize" else {(t, 256) for t in FP8}
    assert seen == {("qi4", 16), ("qu4", 16), (QI8, 256), (QU8, 256), (QI16, 65536), *fp8}
