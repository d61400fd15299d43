"""EXT-DYNAMIC's operands, and the older operators in bf16 and fp8."""

from pathlib import Path

import numpy as np
import pytest

from tests.ops.stated_calls import answers_of
from tests.ops.support import accepts, run_on
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry


def stated(op, dtype, *inputs, outputs=(), **attributes):
    inputs = [each if isinstance(each, dict) else {"values": each} for each in inputs]
    entry = {"op": op, "dtype": dtype, "inputs": inputs, "attributes": attributes}
    return case_of_entry(entry | {"outputs": list(outputs)}, Path(), 0)


def quantized(zero_point, **others):
    return {"quantization": {"scale": 0.5, "zero_point": zero_point}, **others}


ONE = {"shape": [1]}
IMAGE = [[[[10], [20]]]]


def with_zero_points(op, values, **attributes):
    inputs = quantized(3, values=values), ONE, ONE
    return stated(op, "qi8", *inputs, outputs=[quantized(-5)], **attributes)


@pytest.mark.parametrize(
    ("make", "right", "others", "changed"),
    [
        (lambda: stated("mul", "i32", [7, -7], [3, 3], ONE, shift=1), [11, -10], [[2]], [5, -5]),
        (lambda: with_zero_points("negate", [10, -128]), [-12, 126], [[0], [1]], [-9, 127]),
        (lambda: with_zero_points("avg_pool2d", IMAGE, kernel=[1, 2]), [7], [[0], [1]], [16]),
        (lambda: stated("pad", "i8", [1], [9], pads=[[1, 0]]), [9, 1], [[4]], [4, 1]),
    ],
)
def test_the_model_reads_an_operand_at_run_time(make, right, others, changed):
    built = build_case(case := make(), 0, ["onnx", "tosa"])
    assert list(built.models) == ["tosa"] and "EXT-DYNAMIC" in built.tosa_profiles
    assert built.answers[0].values[0].ravel().tolist() == right
    (got,) = run_on("tosa", case, *built.operands[: -len(others)], *others)
    assert got.ravel().tolist() == changed


def fed_rescale(multiplier):
    inputs = [[10, 20]], multiplier, {"shape": [2]}, ONE, ONE
    factors = {"multiplier": [12, 20], "shift": [8, 9], "input_zero_point": -54}
    return stated("rescale", "i8", *inputs, **factors, output_zero_point=1)


def test_rescale_reads_each_channels_factor_at_run_time():
    built = build_case(case := fed_rescale({"shape": [2]}), 0, ["tosa"])
    assert built.answers[0].values[0].tolist() == [[4, 4]]  # 64 * 12 / 256 and 74 * 20 / 512.
    (got,) = run_on("tosa", case, built.operands[0], [64, 32], [7, 6], [-2], [100])
    assert got.tolist() == [[106, 111]]
    with pytest.raises(InputError, match=r"multiplier must be \[12, 20\]"):
        fed_rescale([3, 3])
    with pytest.raises(InputError, match="the type of multiplier must be i32"):
        fed_rescale({"shape": [2], "dtype": "i16"})


def test_a_constant_operand_needs_no_extension():
    case = stated("mul", "i32", [7], [3], ONE | {"constant": True}, shift=1)
    assert build_case(case, 0, ["tosa"]).tosa_profiles == []
    assert "runtime_parameters" not in case.tags


@pytest.mark.parametrize(
    ("op", "dtype", "inputs", "attributes", "message"),
    [
        ("mul", "i32", ([7], [3], [2]), {"shift": 1}, "shift must be 1"),
        ("mul", "i64", ([7], [3], [0]), {}, "can be given only in"),
        ("negate", "f32", ([7], [0]), {}, "input_zp and output_zp must be given together"),
        ("negate", "f32", ([7], [0], [0, 0]), {}, r"output_zp must be given with the shape \[1\]"),
        ("avg_pool2d", "f8e4m3", ({"shape": [1, 1, 257, 1]},), {"kernel": [1, 257]}, "256 taps"),
        ("max_pool2d", "f8e5m2", (IMAGE,), {"kernel": [1, 1], "activation": "relu"}, "clamp fp8"),
        ("reduce_max", "bf16", ([1, float("nan")],), {}, "needs nan_mode"),
    ],
)
def test_illegal_calls(op, dtype, inputs, attributes, message):
    with pytest.raises(InputError, match=message):
        stated(op, dtype, *inputs, **attributes)


def passing(case, answer, reals):
    (expected,) = answers_of(case)[answer]
    dtype = case.outputs[0].dtype
    return [x for x in reals if all(accepts(expected, dtype.from_real([x]), dtype))]


def test_a_bf16_sum_is_rounded_once_outside_tensorflow_and_tosa():
    # bf16's step is 2 above 256, and TOSA allows 2 * 2 * 260 / 2^8.
    case, near = stated("reduce_sum", "bf16", [256, 1, 1, 1, 1]), range(250, 270, 2)
    assert passing(case, "exact", near) == [260]
    assert passing(case, "tosa_bf16", near) == [256, 258, 260, 262, 264]


def test_an_fp8_average_has_tosas_bound():
    case = stated("avg_pool2d", "f8e4m3", [[[[3], [5]]]], kernel=[1, 2])
    assert passing(case, "exact", [2.75, 3, 4, 5, 5.5]) == [3, 4, 5]


@pytest.mark.parametrize("dtype", [DType.F8E4M3, DType.F8E5M2])
def test_an_fp8_subnormal_survives_in_tosa(dtype):
    tiny = dtype.smallest_normal / 2
    moved = stated("reshape", dtype, [tiny], shape=[1, 1])
    assert list(answers_of(moved)) == ["exact"] and passing(moved, "exact", [0, tiny]) == [tiny]
    pooled = stated("max_pool2d", dtype, [[[[tiny], [0]]]], kernel=[1, 2])
    assert passing(pooled, "exact", [0, tiny]) == [tiny]


def test_bf16_is_pooled_channels_first_with_dilation():
    image = np.arange(6).reshape(1, 2, 1, 3) * [1, 9, -1]  # 0, 9, -2 and 3, 36, -5
    window = {"kernel": [1, 2], "dilations": [1, 2], "layout": "NCHW"}
    for op, right in (("max_pool2d", [0, 3]), ("avg_pool2d", [-1, -1])):
        (expected,) = answers_of(stated(op, "bf16", image.tolist(), **window))["exact"]
        assert DType.BF16.to_real(expected.values).ravel().tolist() == right
