"""A user's own calls: what is inferred, what is refused, and which formats get a model."""

import math

import numpy as np
import pytest

from tests.ops.binary.pairs import case_for, case_from, on_scale
from tests.ops.support import accepts, format_answer, primary, run_on
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.core.tensor import Quantization, TensorSpec
from verif.devices import RUNTIMES
from verif.generate.build import build_case
from verif.generate.witness import testimony_of as what_it_does  # Or pytest collects it.
from verif.generate.witness import witness
from verif.ops import operator_named
from verif.ops.kit.types import BOOL, F16, F32, I8, I32, QI8, QI16, U8

PAIR = {"shape": [2]}, {"shape": [2]}


def given(*operands):
    return [{"values": values} for values in operands]


def statuses(case):
    built = build_case(case, 1, FORMATS)
    return {name: witness(built, name).status for name in built.models}


def test_the_output_has_the_broadcast_shape_and_each_unknown_length():
    case = case_from("less", F32, {"shape": [4, 1, 3]}, {"shape": [5, 1], "dynamic": [0]})
    assert case.outputs == (TensorSpec(BOOL, (4, 5, 3), dynamic=(1,)),)


def test_open_quantization_follows_what_is_stated():
    case = case_from("add", QI8, on_scale(0.5, shape=[2]), {"shape": [2]})
    assert case.operands[1].quantization == Quantization((0.5,), (0,))
    # Sums run from -128 to 127, and 0.8 of that is spread over 255 steps.
    assert case.outputs[0].quantization == Quantization((float(np.float32(0.8)),), (0,))
    shifted = case_for("sub", QI16, [2], [2], pot_scale_int16=True)
    assert shifted.outputs[0].quantization.scale == (2.0**-11,)


@pytest.mark.parametrize(
    ("op", "dtype", "inputs", "rest", "rule"),
    [
        ("prelu", F32, [{"shape": [1]}, {"shape": [3]}], {}, "slope must broadcast"),
        ("addn", F32, [{"shape": [2]}, {"shape": [3]}], {}, "do not broadcast"),
        ("add", I8, given([100], [28]), {}, "must fit its type"),
        ("sub", U8, given([1], [2]), {}, "must fit its type"),
        ("squared_difference", I32, given([-(2**31)], [2**31 - 1]), {}, "must fit its type"),
        ("addn", F16, given([6e4], [6e4], [-6e4]), {}, "in any order"),
        ("floor_div", I32, given([1], [0]), {}, "must not be 0"),
        ("floor_div", I8, given([-128], [-1]), {}, "must fit its type"),
        ("pow", I32, [{"shape": [0]}, *given([-1])], {}, "must not be negative"),
        ("pow", I32, given([2], [64]), {}, "must fit its type"),
        ("left_shift", I8, given([1], [8]), {}, "less than the type's width"),
        ("right_shift", U8, PAIR, {"attributes": {"round": True}}, "only a signed shift"),
        ("prelu", F32, given([1.0], [math.inf]), {}, "must be finite"),
        ("add", F32, PAIR, {"attributes": {"pot_scale_int16": True}}, "needs qi16"),
        ("add", QI8, PAIR, {"outputs": [on_scale(1e-8)]}, "so far apart"),
        ("mul", QI8, [on_scale(1e20, shape=[2])] * 2, {}, "scale must lie from"),
        # A product reaches 2^30, and this ratio of 1/2 leaves RESCALE only values below that.
        ("mul", QI16, [on_scale(1, shape=[2])] * 2, {"outputs": [on_scale(2)]}, "overflows 32"),
    ],
)
def test_an_illegal_call_names_its_rule(op, dtype, inputs, rest, rule):
    with pytest.raises(InputError, match=rule):
        case_from(op, dtype, *inputs, **rest)


@pytest.mark.parametrize(
    ("op", "left", "right", "lacking"),
    [
        ("pow", [2.0], [2.0], None),
        ("pow", [-2.0], [2.0], "tosa"),
        ("pow", [0.0], [2.0], None),
        ("pow", [0.0], None, "tosa"),
        ("floor_div", None, [0.0], "tflite"),
        ("floor_div", [0.0], None, None),
        ("atan2", [0.0], [1.0], "tosa"),
        ("atan2", [0.0], [-1.0], "tosa onnx"),
    ],
)
def test_a_format_that_leaves_given_values_open_has_no_model(op, left, right, lacking):
    inputs = ({"values": values} if values else {"shape": [9]} for values in (left, right))
    wanted = {name: "agrees" for name in FORMATS if name not in (lacking or "").split()}
    assert statuses(case_from(op, F32, *inputs)) == wanted


@pytest.mark.parametrize("count", [31, 32, 1024])
def test_the_usual_integers_of_a_long_sum_do_not_overflow(count):
    case, addn = case_for("addn", I32, *[[50]] * count), operator_named("addn")
    terms = np.array(addn.operand_values(case, 1), np.int64)
    assert 0 < np.abs(terms).sum(0).max() < 2**31


def test_a_sum_of_one_has_a_model_where_a_node_takes_one_input():
    case = case_from("addn", F32, {"shape": [3]}, data="close")
    assert statuses(case) == {"tf": "agrees", "onnx": "agrees"}
    assert primary(case, [1, 2, 3])[0].values.tolist() == [1, 2, 3]


def test_a_given_nan_may_lose_in_tflite():
    case = case_for("max", F32, [2], [2])
    assert accepts(format_answer("litert", case, [math.nan, 1], [2, 3])[0], [2, 1], F32) == [1, 0]
    assert format_answer("litert", case, [0, 1], [2, 3]) is None


def test_a_partial_sum_that_litert_clamps_is_its_bug():
    case = case_from("addn", F32, *given([math.inf], [1.0], [-1e38]))
    assert statuses(case) == dict.fromkeys(FORMATS, "agrees") | {"tflite": "defect"}
    assert not any(answer.is_tolerated for answer in build_case(case, 1, FORMATS).answers)


def in_xnnpack(case):
    return what_it_does(RUNTIMES["litert-xnnpack"], build_case(case, 1, ["tflite"])).status


@pytest.mark.parametrize(("scale", "allowed"), [(255, ["agrees"]), (256, ["agrees", "defect"])])
def test_xnnpack_adds_rightly_up_to_a_ratio_of_256(scale, allowed):
    inputs = [on_scale(scale, shape=[64, 64])] * 2
    assert in_xnnpack(case_from("add", QI8, *inputs, outputs=[on_scale(1)])) in allowed


@pytest.mark.parametrize(
    ("constant", "status"), [([0, 2], "defect"), ([0, 1], "agrees"), ([3, 0, 2], "agrees")]
)
def test_only_an_empty_row_that_is_broadcast_crashes_litert(constant, status):
    case = case_from("mul", F32, {"shape": [3, 0, 2]}, {"shape": constant, "constant": True})
    assert in_xnnpack(case) == status


def test_values_closer_than_a_format_tells_apart_compare_equal_there():
    # 3 times the float32 nearest to 1/3 is 1 + 2^-25, which float32 rounds to 1.
    inputs = on_scale(1 / 3, shape=[1]), on_scale(0.5, shape=[1])
    case = case_from("equal", QI8, *inputs)
    assert primary(case, [3], [2])[0].values.tolist() == [False]
    for name, device in (("onnx_f32", "onnxruntime-unoptimized"), ("tosa", "tosa")):
        assert format_answer(name, case, [3], [2])[0].values.tolist() == [True]
        assert run_on(device, case, [3], [2])[0].tolist() == [True]


def test_what_aborts_litert_is_never_run():
    shifted = case_for("add", QI16, [5], [1], pot_scale_int16=True)
    coarse = case_from("less", QI8, *[on_scale(1, shape=[5])] * 2)
    assert statuses(shifted) == {"tflite": "defect"}
    assert statuses(coarse) == {"tflite": "defect", "onnx": "agrees", "tosa": "agrees"}
