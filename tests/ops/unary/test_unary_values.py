"""References and bounds, against ONNX's node tests and values worked out by hand."""

import math

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, primary
from tests.ops.unary.stating import case_of
from verif.check.compare import outside
from verif.core.dtypes import DType
from verif.ops import family_of, operator_named, operator_names
from verif.ops.kit.types import F16, F32, I8, I16, I32

NAN, INF, EPS = math.nan, math.inf, 2.0**-23
NAMES = [name for name in operator_names() if family_of(name) == "unary"]


def expected_of(op, dtype, x, **attributes):
    return primary(case_of(op, dtype, np.shape(x), **attributes), x)[0]


@pytest.mark.parametrize(
    ("op", "node"),
    [
        *((name.lower(), name) for name in ("Abs", "Ceil", "Floor", "Sign", "Exp", "Log", "Sin")),
        *((name.lower(), name) for name in ("Cos", "Erf", "Sigmoid", "Tanh", "Elu", "Gelu")),
        ("relu", "Relu"),
        ("leaky_relu", "LeakyRelu"),
        ("negate", "Neg"),
        ("rcp", "Reciprocal"),
        ("logical_not", "Not"),
    ],
)
def test_onnx_node_tests(op, node):
    for test in node_tests(node, node.lower()):
        (x,), (y,) = test.inputs, test.outputs
        dtype = DType.BOOL if x.dtype == bool else F32
        values = expected_of(op, dtype, x, **test.attributes).values
        np.testing.assert_allclose(values, y, rtol=1e-5, atol=2e-7, err_msg=test.name)


@pytest.mark.parametrize(
    ("op", "dtype", "x", "wanted"),
    [
        ("relu6", F32, [-1, 5.5, 6.5, INF, NAN], [0, 5.5, 6, 6, NAN]),
        ("relu1", F16, [-INF, -0.5, 2], [-1, -0.5, 1]),
        ("relu0To1", F32, [-0.5, 0.5, 2], [0, 0.5, 1]),
        ("square", I32, [-46340, 3], [2147395600, 9]),
        ("rsqrt", F32, [4, 0.0, -0.0, -1, INF], [0.5, INF, -INF, NAN, 0]),
        ("bitwise_not", DType.U8, [0, 0b10100110], [255, 0b01011001]),
        ("floor", F32, [-0.5, 2**23 - 0.5, 2**23 + 1], [-1, 2**23 - 1, 2**23 + 1]),
    ],
)
def test_hand_values(op, dtype, x, wanted):
    np.testing.assert_array_equal(expected_of(op, dtype, x).values, wanted)


@pytest.mark.parametrize(
    ("op", "x", "exact", "distance"),
    [
        ("rcp", 3, 1 / 3, EPS / 4),
        ("rsqrt", 2, 0.5**0.5, EPS),
        ("exp", 10, math.exp(10), 23 * EPS * math.exp(10)),
        ("log", 100, math.log(100), 5 * EPS * math.log(100)),
        ("log", 1, 0, EPS / 2),
        ("sin", 3, math.sin(3), EPS * (6 + 3 * math.sin(3))),
        ("cos", -3, math.cos(3), EPS * (6 - 3 * math.cos(3))),
        ("erf", 1, math.erf(1), 2.5 * EPS),
        ("sigmoid", -20, 1 / (1 + math.exp(20)), 42 * EPS / (1 + math.exp(20))),
        ("tanh", 1, math.tanh(1), 20 * EPS * math.tanh(1)),
        ("tanh", 1e10, 1, 4 * (3 + 300 * math.log(2)) * EPS),
        ("elu", -(2**-20), math.expm1(-(2**-20)), (3 + 2**-19) * EPS * (1 - 2**-20) + 2**-45),
        # Half of erf's 5 ulps, its argument's two roundings and the sum's one; and the product's.
        ("gelu", 1, 0.8413447460685429, EPS * ((2.5 + 0.48394145 + 0.5) / 2 + 0.5)),
    ],
)
def test_a_bound_ends_at_the_last_float_within_its_distance(op, x, exact, distance):
    expected = expected_of(op, F32, [x] * 2)
    for side in (-1, 1):
        limit = exact + side * distance
        last = np.float32(limit)
        if side * (float(last) - limit) > 0:
            last = np.nextafter(last, np.float32(-side * INF))
        beyond = np.nextafter(last, np.float32(side * INF))
        assert accepts(expected, [last, beyond], F32) == [True, False]


@pytest.mark.parametrize(
    ("op", "dtype", "x", "loose", "too_far"),
    [
        ("sin", F32, 3, math.sin(3) + 5.9 * 2**-11.5, math.sin(3) + 6.1 * 2**-11.5),
        ("cos", F32, -3, math.cos(3) + 3.9 * 2**-11.5, math.cos(3) + 4.1 * 2**-11.5),
        ("sin", F16, 0.5, 0.99 * math.sin(0.5), 0.9 * math.sin(0.5)),
        ("tanh", F16, 5, 0.96, 0.95),
        ("sigmoid", F16, 8, 0.985, 0.98),
    ],
)
def test_a_loose_rule_of_tosa_binds_no_other_format(op, dtype, x, loose, too_far):
    built = operator_named(op).answers(
        case_of(op, dtype, (2,)), [dtype.from_real([x, x])], ["onnx", "tosa"]
    )
    verdicts = {a.formats: accepts(a.outputs[0], [loose, too_far], dtype) for a in built}
    assert verdicts == {("onnx",): [False, False], ("tosa",): [True, False]}


@pytest.mark.parametrize(
    ("op", "dtype", "x", "passing", "failing"),
    [
        ("abs", F32, -0.0, [0.0], [-0.0]),
        ("negate", F16, 0.0, [-0.0], [0.0]),
        ("ceil", F32, 1e-40, [1, 0], [1e-40, -1]),
        ("negate", I8, -128, [-128, 127], [0, -127]),
        ("abs", I16, -32768, [-32768, 32767], [0]),
        ("sign", F32, NAN, [NAN, 0], [1, -1]),
        ("relu", F32, NAN, [NAN], [0]),
        ("gelu", F32, -INF, [0, NAN], [-INF]),
        ("gelu", F32, INF, [INF], [NAN]),
        ("cos", F32, 0, [1], [1 - EPS / 2]),
        ("sin", F32, 1e30, [-1, 0, 1], [-1.001, 1.001, NAN]),
        ("tanh", F16, INF, [1], [1 - 2**-11, NAN]),
        ("exp", F32, 1e30, [INF], [0, F32.highest]),
        ("exp", F16, 600, [INF], [0, F16.highest]),
    ],
)
def test_special_values(op, dtype, x, passing, failing):
    expected = expected_of(op, dtype, [x] * len(passing + failing))
    verdicts = [True] * len(passing) + [False] * len(failing)
    assert accepts(expected, passing + failing, dtype) == verdicts


@pytest.mark.parametrize("op", NAMES)
def test_each_narrow_type_has_a_case_with_every_value(op):
    cases = cases_of(op).values()
    narrow = {c.dtype for c in cases if c.dtype.storage.itemsize < 4} - {DType.BOOL}
    for dtype in narrow:
        case = next(c for c in cases if c.dtype is dtype and "exhaustive" in c.tags)
        x, *_ = operator_named(op).operand_values(case, 3)
        wanted = 256**x.itemsize
        if dtype.is_quantized and op in ("log", "rsqrt", "sqrt"):
            (zero,) = case.operands[0].quantization.zero_point
            first = zero if op == "sqrt" else zero + 1
            assert x.min() == first
            wanted = dtype.highest + 1 - first
        assert len(np.unique(x.view(f"u{x.itemsize}"))) == wanted


def test_f32_inputs_have_every_exponent_with_either_sign():
    case = next(c for c in cases_of("log").values() if c.dtype is F32 and c.data == "exponents")
    (x,) = operator_named("log").operand_values(case, 3)
    assert set((x.view("u4") >> 23).ravel()) == {*range(1, 255), *range(257, 511)}


@pytest.mark.parametrize(
    ("op", "name", "values"),
    [
        ("leaky_relu", "alpha", {None, 0, 0.125, 0.3, 1.7, -0.6}),
        ("elu", "alpha", {None, 1.625}),
        ("gelu", "approximate", {None, "none", "tanh"}),
    ],
)
def test_each_attribute_value_occurs_in_each_type(op, name, values):
    cases = [case for case in cases_of(op).values() if not case.expects_refusal]
    for dtype in {case.dtype for case in cases}:
        assert {case.attributes.stated.get(name) for case in cases if case.dtype is dtype} == values


def test_leaky_relu_accepts_both_roundings_of_a_tie():
    """In f16, 1.7 is 1741 / 1024, so this product is 870.5 of the smallest steps."""
    x, step = np.float16([-(2.0**-15)] * 2), 2.0**-24
    case = cases_of("leaky_relu")["leaky_relu_24_f16_alpha1.7_edges"]
    (expected,) = primary(case.with_operand(0, shape=x.shape).with_outputs(x.shape), x)
    assert not outside(np.float16([-870 * step, -871 * step]), expected, case.dtype).any()
