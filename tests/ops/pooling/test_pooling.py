from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.catalogue import faulty
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, format_answer, primary, quick, run_on
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.ops import operator_named
from verif.ops.kit.types import F16, F32, QI8, QU8
from verif.ops.pooling.calls import PoolCalls


def maker(op, dtype):
    make = PoolCalls(op == "avg_pool2d", dtype)
    return lambda *window, **options: operator_named(op).case_of(make("", *window, **options))


AVERAGE, MAXIMUM = maker("avg_pool2d", F32), maker("max_pool2d", F32)
ONNX_TESTS = [
    (make, test)
    for make, op in ((AVERAGE, "AveragePool"), (MAXIMUM, "MaxPool"))
    for test in node_tests(op, f"{op.lower()}_2d")
]
AUTO_PADS = {"SAME_UPPER": "same", "SAME_LOWER": "same_lower"}


def row(make, length, kernel, stride=1, pads=(0, 0), **options):
    return make((1, 1, length, 1), (1, kernel), (1, stride), (0, 0, *pads), **options)


def flat(outputs):
    return outputs[0].values.ravel().tolist()


@pytest.mark.parametrize(("make", "test"), ONNX_TESTS, ids=[test.name for _, test in ONNX_TESTS])
def test_onnx_node_tests(make, test):
    stated = test.attributes
    top, left, bottom, right = stated.get("pads", (0, 0, 0, 0))
    image, wanted = (np.moveaxis(x[0], 1, -1) for x in (test.inputs, test.outputs))
    case = make(
        image.shape,
        stated["kernel_shape"],
        stated.get("strides", (1, 1)),
        AUTO_PADS.get(stated.get("auto_pad"), (top, bottom, left, right)),
        dilations=stated.get("dilations"),
        ceil_mode=bool(stated.get("ceil_mode")),
        count_include_pad=bool(stated.get("count_include_pad")) if make is AVERAGE else None,
    )
    (expected,) = primary(case, image)
    assert expected.values.shape == wanted.shape
    # One of them states its values to four decimals.
    np.testing.assert_allclose(expected.values, wanted, rtol=1e-5, atol=1e-4)


@quick
@given(st.data(), st.booleans(), st.booleans())
def test_against_a_scalar_loop(data, ceil_mode, counted):
    kernel, stride, length = (data.draw(st.integers(*r)) for r in ((1, 4), (1, 5), (4, 9)))
    before, after = (data.draw(st.integers(0, kernel - 1)) for _ in range(2))
    values = data.draw(st.lists(st.integers(-99, -1), min_size=length, max_size=length))
    means, maxima = [], []
    for start in range(-before, length, stride):
        overhang = start + kernel - length - after
        if overhang >= (stride if ceil_mode else 1):
            break
        inside = values[max(start, 0) : start + kernel]
        means.append(Fraction(sum(inside), kernel - max(overhang, 0) if counted else len(inside)))
        maxima.append(max(inside))
    window = length, kernel, stride, (before, after)
    averaged = row(AVERAGE, *window, ceil_mode=ceil_mode, count_include_pad=counted)
    assert flat(primary(averaged, values)) == [np.float32(float(mean)) for mean in means]
    assert flat(primary(row(MAXIMUM, *window, ceil_mode=ceil_mode), values)) == maxima


def test_the_overhang_is_not_counted():
    case = row(AVERAGE, 5, 2, 2, ceil_mode=True, count_include_pad=True)
    assert flat(primary(case, [1, 2, 3, 4, 5])) == [1.5, 3.5, 5]
    assert faulty("overhang_counted", case, [1, 2, 3, 4, 5])[0].ravel().tolist() == [1.5, 3.5, 2.5]


def test_no_window_starts_past_the_input():
    case = MAXIMUM((1, 6, 7, 1), (1, 1), (2, 2), (0, 0, 0, 0), ceil_mode=True)
    assert case.outputs[0].shape == (1, 3, 4, 1)
    assert faulty("window_past_the_input", case, np.ones(42))[0].shape == (1, 4, 4, 1)


@pytest.mark.parametrize(
    ("dtype", "zero", "values", "litert", "tosa"),
    [(QI8, -7, [-4, -3], -4, -3), (QI8, -7, [-9, -8], -9, -9), (QU8, 113, [10, 11], 11, 10)],
)
def test_litert_and_tosa_send_a_tie_away_from_different_points(dtype, zero, values, litert, tosa):
    case = row(maker("avg_pool2d", dtype), 2, 2, zero_points=(zero, zero))
    assert flat(format_answer("litert", case, values)) == [litert]
    assert flat(format_answer("tosa", case, values)) == [tosa]
    (either,) = primary(case, values)
    tried = range(values[0] - 1, values[1] + 2)
    assert [accepts(either, n, dtype)[0] for n in tried] == [False, True, True, False]


def test_the_bound_is_that_of_a_dot_product():
    # 2 * (3 + 1) roundings of 2^-24, at a mean of 1: four places upward.
    (expected,) = primary(row(AVERAGE, 3, 3), [1, 1, 1])
    assert [accepts(expected, 1 + n * 2.0**-23, F32)[0] for n in (4, 5)] == [True, False]


def test_f16_is_rounded_once_unless_the_format_says_otherwise():
    case, next_up = row(maker("avg_pool2d", F16), 3, 3), 1 + 2.0**-10
    assert accepts(primary(case, [1, 1, 1])[0], next_up, F16) == [False]
    for name in ("tf_f16", "tosa_f16"):
        assert accepts(format_answer(name, case, [1, 1, 1])[0], next_up, F16) == [True]


def test_nan_modes():
    values = [np.nan, np.nan, 1, 2]
    results = [
        flat(primary(row(MAXIMUM, 4, 2, nan_mode=m), values)) for m in ("propagate", "ignore")
    ]
    np.testing.assert_equal(results, [[np.nan, np.nan, 2], [np.nan, 1, 2]])


def test_each_type_has_each_kind_of_window():
    stated = [(case.dtype, case.attributes.stated) for case in cases_of("avg_pool2d").values()]
    flags = {(dtype, a.get("ceil_mode"), a.get("count_include_pad")) for dtype, a in stated}
    paddings = {(dtype, a["padding"]) for dtype, a in stated}
    types = {dtype for dtype, _ in stated}
    with_full_table = {dtype for dtype in types if not dtype.is_encoded}
    assert flags >= set(product(with_full_table, (None, True), (False, True)))
    assert paddings == set(product(types, ("same", "same_lower", "valid", "explicit")))


def stated(op, dtype, image, output=None, **attributes):
    entry = {"op": op, "dtype": dtype, "inputs": [image], "attributes": attributes}
    return case_of_entry(entry | {"outputs": [output or {}]}, Path(), 1)


def formats_of(case):
    return [name for name in FORMATS if not operator_named(case.op).obstacle(case, name)]


@pytest.mark.parametrize("device", ["tensorflow", "litert", "onnxruntime-unoptimized", "tosa"])
def test_ceil_mode_adds_a_window_to_valid_padding(device):
    image = {"shape": [1, 1, 5, 1], "dynamic": [2] * (device != "tosa")}
    case = stated("max_pool2d", "f32", image, kernel=[1, 2], strides=[1, 2], ceil_mode=True)
    assert case.outputs[0].declared_shape == (1, 1, 3 if device == "tosa" else -1, 1)
    assert run_on(device, case, [1, 2, 4, 3, -5])[0].ravel().tolist() == [2, 4, -5]


@pytest.mark.parametrize(
    ("scale", "zero_point", "formats"),
    [(0.1, 3, ["tflite", "onnx", "tosa"]), (0.1, 4, ["onnx", "tosa"]), (0.2, 3, ["onnx"])],
)
def test_only_some_formats_requantize_an_average(scale, zero_point, formats):
    image = {"shape": [1, 2, 2, 1], "quantization": {"scale": 0.1, "zero_point": 3}}
    output = {"quantization": {"scale": scale, "zero_point": zero_point}}
    assert formats_of(stated("avg_pool2d", "qi8", image, output, kernel=[2, 2])) == formats


def test_tosa_has_no_kernel_past_its_level():
    for length, has_model in ((8192, True), (8193, False)):
        case = stated("max_pool2d", "f32", {"shape": [1, 1, length, 1]}, kernel=[1, length])
        assert ("tosa" in formats_of(case)) == has_model


@pytest.mark.parametrize(
    ("image", "attributes", "rule"),
    [
        ([1, 2, 2, 1], {"kernel": [3, 3]}, "must fit"),
        ([1, 2, 2, 1], {"kernel": [1, 2], "is_global": True}, "as large as the image"),
        ([1, 1, 1, 1], {"kernel": [1, 2], "dilations": [1, 2], "padding": "same"}, "a tap inside"),
        ([1, 2, 2, 1], {"kernel": [1, 1], "strides": [1, 2**15]}, "at most 32,767"),
        ([1, 3000, 3000, 1], {"kernel": [99, 99]}, "windows together"),
        ([1, 2, 2, 1], {"kernel": [2, 2], "ties": "away"}, "needs a quantized type"),
    ],
)
def test_an_illegal_average_names_its_rule(image, attributes, rule):
    with pytest.raises(InputError, match=rule):
        stated("avg_pool2d", "f32", {"shape": image}, **attributes)


def test_a_sum_that_may_overflow_is_rejected():
    with pytest.raises(InputError, match="no more than f32 holds"):
        stated("avg_pool2d", "f32", {"shape": [1, 1, 2, 1], "values": [3e38, 3e38]}, kernel=[1, 2])


def test_a_small_value_survives_large_ones_that_cancel():
    assert flat(primary(row(AVERAGE, 4, 4), [2.0**80, 1, -(2.0**80), 1])) == [0.5]


@pytest.mark.parametrize(("side", "output_scale"), [(56, 0.024), (7, 0.008)])
def test_a_global_average_after_relu6_fills_its_output(side, output_scale):
    image, output = (
        {"quantization": {"scale": s, "zero_point": -128}} for s in (0.024, output_scale)
    )
    image["shape"] = [1, side, side, 64]
    case = stated("avg_pool2d", "qi8", image, output, kernel=[side, side], is_global=True)
    (values,) = build_case(case, 1, ()).answers[0].values
    assert len(np.unique(values)) > 40
    assert np.isin(values, (-128, 127)).mean() < 0.1


@pytest.mark.parametrize("op", ["avg_pool2d", "max_pool2d"])
def test_an_activations_limits_must_fit_32_bits(op):
    image = {"shape": [1, 1, 1, 1], "quantization": {"scale": 1e-9}}
    with pytest.raises(InputError, match="limits overflow"):
        stated(op, "qi8", image, kernel=[1, 1], activation="relu6")
