"""The operators that have a lean table: values worked out by hand, and ONNX's own."""

import math

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from tests.ops.unary.stating import case_of
from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.ops import operator_named
from verif.ops.kit.palettes import every_value
from verif.ops.kit.types import BF16, F16, F32, I8, I16, I32, I64, QI8, U8

INF, NAN, LN2, PI = math.inf, math.nan, math.log(2), math.pi
ONNX_NAMES = """Sqrt Round Clip IsNaN IsInf HardSwish HardSigmoid Swish Softplus Selu Celu Softsign
    Mish ThresholdedRelu Shrink Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh"""
TWO_WORDS = {
    "HardSwish": "hard_swish",
    "HardSigmoid": "hard_sigmoid",
    "ThresholdedRelu": "thresholded_relu",
}


def plain_case(op, dtype, shape, **attributes):
    operator = operator_named(op)
    call = Call(dtype, (TensorSpec(dtype, shape),), operator.attributes(**attributes))
    return operator.case_of(call)


def expected_of(op, dtype, x, **attributes):
    stored = dtype.from_real(x) if dtype.is_float else x
    (expected,) = primary(plain_case(op, dtype, np.shape(x), **attributes), stored)
    return expected


@pytest.mark.parametrize(
    ("op", "attributes", "x", "wanted"),
    [
        ("sqrt", {}, [0, 6.25, 2.0**-100, -1, INF], [0, 2.5, 2.0**-50, NAN, INF]),
        ("round", {}, [0.5, 1.5, 2.5, -3.5, 0.5 - 2**-25, 2**23 + 1], [0, 2, 2, -4, 0, 2**23 + 1]),
        ("hard_swish", {}, [-4, -1.5, 1.5, 3, -INF], [0, -0.375, 1.125, 3, 0]),
        ("hard_sigmoid", {"alpha": -0.25, "beta": 0.0}, [-8, -1, 1, NAN], [1, 0.25, 0, NAN]),
        ("hard_sigmoid", {"alpha": 0.0}, [3, INF], [0.5, 0.5]),
        ("swish", {"alpha": -2.0}, [LN2, INF, -INF], [LN2 / 5, 0, -INF]),
        ("softplus", {}, [0, math.log(3), 1000, -INF], [LN2, 2 * LN2, 1000, 0]),
        ("mish", {}, [LN2, -LN2, 1000], [0.8 * LN2, -5 / 13 * LN2, 1000]),
        ("selu", {"alpha": 2.0, "gamma": 3.0}, [-LN2, 2, -INF], [-3, 6, -6]),
        ("celu", {"alpha": 2.0}, [-2 * LN2, 5], [-1, 5]),
        ("celu", {"alpha": -2.0}, [-2 * LN2, 5], [-2, 5]),
        ("softsign", {}, [-3, 1, INF], [-0.75, 0.5, 1]),
        ("thresholded_relu", {"alpha": -2.0}, [-3, -2, -1, 4], [0, 0, -1, 4]),
        ("shrink", {"lambd": 2.0, "bias": 0.5}, [-3, -2, 2, 3], [-2.5, 0, 0, 2.5]),
        ("shrink", {"lambd": -1.0, "bias": 4.0}, [0, 1], [4, -3]),
        ("tan", {}, [PI / 4, -PI / 3, INF], [1, -math.sqrt(3), NAN]),
        ("asin", {}, [0.5, -1, 2], [PI / 6, -PI / 2, NAN]),
        ("acos", {}, [0.5, -1, 1], [PI / 3, PI, 0]),
        ("atan", {}, [1, -INF], [PI / 4, -PI / 2]),
        ("sinh", {}, [LN2, -90], [0.75, -INF]),
        ("cosh", {}, [-LN2, 89], [1.25, math.exp(89) / 2]),
        ("asinh", {}, [0.75, -(2.0**100)], [LN2, -101 * LN2]),
        ("acosh", {}, [1.25, 1, 0.5], [LN2, 0, NAN]),
        ("atanh", {}, [0.6, -1, 2], [LN2, -INF, NAN]),
        ("clip", {"min": -1, "max": 2}, [-INF, 0.5, 3, NAN], [-1, 0.5, 2, NAN]),
        ("clip", {"min": 2, "max": -1}, [-5, 0, 5], [-1, -1, -1]),
        ("clip", {"min": -1, "max": 2, "nan_mode": "ignore"}, [NAN, 3], [-1, 2]),
        ("isnan", {}, [NAN, INF, 0], [True, False, False]),
        ("isinf", {"detect_positive": False}, [NAN, INF, -INF], [False, False, True]),
    ],
)
def test_floats_worked_out_by_hand(op, attributes, x, wanted):
    values = expected_of(op, F32, x, **attributes).values
    np.testing.assert_allclose(values.astype(float), np.array(wanted, float), rtol=3e-7)


@pytest.mark.parametrize(
    ("op", "dtype", "attributes", "x", "wanted"),
    [
        ("clz", I32, {}, [0, 1, 255, 2**30 - 1, 2**30, -1], [32, 31, 24, 2, 1, 0]),
        ("shrink", I32, {"lambd": 3.0, "bias": 2.0}, [2**31 - 1, -3, -4], [2**31 - 3, 0, -2]),
        ("clip", I64, {"min": 0.0}, [2**63 - 2, -(2**63)], [2**63 - 2, 0]),
        ("clip", I16, {"min": 9.0, "max": -9.0}, [-20, 20], [-9, -9]),
        ("clip", U8, {"min": 100.0, "max": 200.0}, [0, 150, 255], [100, 150, 200]),
    ],
)
def test_integers_worked_out_by_hand(op, dtype, attributes, x, wanted):
    assert expected_of(op, dtype, x, **attributes).values.tolist() == wanted


@pytest.mark.parametrize("name", ONNX_NAMES.split())
def test_onnx_node_tests(name):
    types = {np.float32: F32, np.float16: F16, np.int8: I8, np.bool_: DType.BOOL}
    for test in node_tests(name, name.lower()):
        (x, *limits), (wanted,) = test.inputs, test.outputs
        attributes = {k: bool(v) if name == "IsInf" else v for k, v in test.attributes.items()}
        given = zip(("min", "max"), limits, strict=False)
        attributes |= {key: float(limit) for key, limit in given if limit is not None}
        expected = expected_of(
            TWO_WORDS.get(name, name.lower()), types[x.dtype.type], x, **attributes
        )
        assert all(accepts(expected, wanted, types[wanted.dtype.type]))
        np.testing.assert_allclose(expected.values * 1.0, wanted * 1.0, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("op", ["hard_sigmoid", "hard_swish", "mish", "selu", "thresholded_relu"])
def test_bf16_that_no_runtime_has_is_the_rounded_result_of_the_f32_model(op):
    for case in cases_of(op).values():
        if case.dtype is BF16 and case.elements:
            (x,) = operator_named(op).operand_values(case, 1)
            wide = plain_case(op, F32, x.shape, **case.attributes.stated)
            (result,) = run_on("onnxruntime-unoptimized", wide, BF16.to_real(x))
            with np.errstate(invalid="ignore"):
                assert all(accepts(*primary(case, x), BF16.from_real(result), BF16)), case.id


@pytest.mark.parametrize("dtype", [F16, BF16])
@pytest.mark.parametrize(
    "op", ["hard_sigmoid", "hard_swish", "softplus", "softsign", "selu", "leaky_relu"]
)
def test_the_formula_passes_in_arithmetic_that_rounds_every_step(op, dtype):
    def r(value):
        return dtype.to_real(dtype.from_real(value))

    x, alpha, gamma = dtype.to_real(every_value(dtype)), r(1.6732632), r(1.050701)
    x = x[abs(x) < 11]
    results = {
        "hard_sigmoid": r(r(r(0.2) * x) + 0.5).clip(0, 1),
        "hard_swish": x * r(r(r(1 / 6) * x) + 0.5).clip(0, 1),
        "leaky_relu": np.where(x < 0, r(0.3) * x, x),
        "softplus": np.log(r(r(np.exp(x)) + 1)),
        "softsign": x * r(1 / r(1 + abs(x))),
        "selu": gamma * np.where(x < 0, r(r(alpha * r(np.exp(x))) - alpha), x),
    }
    expected = expected_of(op, dtype, x, **{"alpha": 0.3} if op == "leaky_relu" else {})
    assert all(accepts(expected, dtype.from_real(results[op]), dtype))


def test_litert_truncates_a_quantized_root_and_the_primary_answer_rounds_it():
    case, x = case_of("sqrt", QI8, (3,), (1, 0), (1, 0)), [0, 3, 99]
    assert primary(case, x)[0].values.tolist() == [0, 2, 10]
    assert format_answer("litert", case, x)[0].values.tolist() == [0, 1, 9]


@pytest.mark.parametrize(
    "scales", [(1 / 128, 1 / 128), (3 / 256, 0.01), (0.7, 0.006), (2e-5, 1e-5)]
)
def test_hard_swish_is_litert_s_bit_for_bit_with_either_direction_of_shift(scales):
    case, x = case_of("hard_swish", QI8, (256,), (scales[0], 5), (scales[1], -9)), range(-128, 128)
    (emulated,) = format_answer("litert", case, x)
    assert emulated.values.tolist() == run_on("litert", case, x)[0].tolist()


def test_only_onnx_may_make_an_infinity_finite_where_a_limit_is_omitted():
    case, x = plain_case("clip", F32, (2,), min=0.0), [INF, INF]
    assert accepts(*primary(case, x), [INF, F32.highest], F32) == [True, False]
    assert accepts(*format_answer("onnx_finite", case, x), [INF, F32.highest], F32) == [True, True]


@pytest.mark.parametrize(
    ("attributes", "formats"),
    [
        ({"min": 0, "max": 1}, ["tf", "onnx", "tosa"]),
        ({"min": 1, "max": 0}, ["onnx"]),
        ({"nan_mode": "ignore"}, ["tosa"]),
    ],
)
def test_the_formats_of_a_clip(attributes, formats):
    case = plain_case("clip", F32, (2,), **attributes)
    assert operator_named("clip").formats_of(case, FORMATS) == formats


@pytest.mark.parametrize(
    ("op", "dtype", "attributes", "rule"),
    [
        ("clip", I8, {"max": 128.0}, "must fit i8"),
        ("clip", I8, {"max": 0.5}, "must be whole"),
        ("celu", F32, {"alpha": 0.0}, "must not be zero"),
        ("hard_sigmoid", F16, {"beta": 1e5}, "beta must be zero, or a normal number"),
        ("shrink", I8, {"bias": 0.5}, "bias is whole"),
    ],
)
def test_an_illegal_call_names_its_rule(op, dtype, attributes, rule):
    with pytest.raises(IllegalCall, match=rule):
        plain_case(op, dtype, (2,), **attributes)
