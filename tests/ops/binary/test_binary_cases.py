"""The cases hold the values and shapes that they are there for."""

import numpy as np
import pytest

from tests.devices.support import verdict_for
from tests.ops.support import cases_of
from verif.core.case import RUNTIME_PARAMETERS
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.kit.types import F32, I8, I16, I32, QI8, QU8, U8


def pairs(op, dtype, data):
    case = next(c for c in cases_of(op).values() if c.dtype is dtype and c.data == data)
    return [x.ravel() for x in np.broadcast_arrays(*operator_named(op).operand_values(case, 1))]


@pytest.mark.parametrize(("op", "dtype"), [("add", QI8), ("prelu", QU8), ("less", I8), ("max", U8)])
def test_every_pair_of_8_bit_values_occurs(op, dtype):
    assert len(set(zip(*pairs(op, dtype, "exhaustive"), strict=True))) == 2**16


@pytest.mark.parametrize("op", ["left_shift", "right_shift"])
@pytest.mark.parametrize(("dtype", "width"), [(I8, 8), (U8, 8), (I16, 16), (I32, 32)])
def test_each_end_of_the_type_is_shifted_by_every_amount(op, dtype, width):
    values, amounts = pairs(op, dtype, "extremes")
    for end in (dtype.lowest, dtype.highest):
        assert set(amounts[values == end].tolist()) == set(range(width))


@pytest.mark.parametrize("dtype", [F32, I8, I32])
def test_floor_div_has_each_pair_of_signs_with_and_without_a_remainder(dtype):
    left, right = (each.astype(np.int64) for each in pairs("floor_div", dtype, "multiples"))
    kinds = np.array([left < 0, right < 0, left % right == 0]).T[left != 0]
    assert len(np.unique(kinds, axis=0)) == 8


def test_comparisons_meet_both_zeros_nan_and_a_difference_in_each_bit():
    left, right = pairs("equal", F32, "special")
    assert ((left == 0) & (right == 0) & (np.signbit(left) != np.signbit(right))).any()
    assert (np.isnan(left) & np.isnan(right)).any()
    left, right = (each.view(np.uint32) for each in pairs("equal", I32, "close"))
    assert {0, *(2**bit for bit in range(32))} <= set((left ^ right).tolist())


@pytest.mark.parametrize(
    ("op", "name", "values"),
    [
        *((op, "activation", {"relu", "relu6", "relu_n1_to_1"}) for op in ("add", "sub", "mul")),
        *((op, "pot_scale_int16", {True}) for op in ("add", "sub")),
        *((op, "nan_mode", {"ignore"}) for op in ("min", "max")),
        ("right_shift", "round", {True}),
    ],
)
def test_each_attribute_value_occurs(op, name, values):
    assert {case.attributes.stated.get(name) for case in cases_of(op).values()} == {None, *values}


def test_only_a_slope_that_is_fed_is_a_run_time_parameter():
    for case in cases_of("prelu").values():
        assert (RUNTIME_PARAMETERS in case.tags) != case.operands[1].constant
    assert not any(RUNTIME_PARAMETERS in case.tags for case in cases_of("add").values())


def test_a_left_shift_that_saturates_fails_in_every_format():
    case = next(c for c in cases_of("left_shift").values() if c.id.endswith("u8_with15x17"))
    built = build_case(case, 42, FORMATS)
    values, amounts = built.operands
    clamped = [np.minimum(values.astype(int) << amounts, 255).astype(np.uint8)]
    statuses = {name: verdict_for(built, name, clamped).status for name in built.models}
    assert statuses == {"tf": "fail", "onnx": "fail", "tosa": "fail"}
