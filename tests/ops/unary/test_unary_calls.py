"""Calls that the tables do not make: what is inferred, rejected, and left without a model."""

import math

import numpy as np
import pytest

from tests.ops.support import accepts, format_answer, primary, run_on
from tests.ops.unary.stating import case_of
from verif.core.formats import FORMATS
from verif.core.rule import IllegalCall
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops import operator_named
from verif.ops.kit.arithmetic.quantization import real_range
from verif.ops.kit.types import F16, F32, I8, I32, QI8, QI16


def test_the_output_has_the_inputs_shape_and_unknown_lengths():
    call = case_of("exp", F32, (2, 5)).with_dynamic(1)
    (output,) = operator_named("exp").case_of(call).outputs
    assert (output.dtype, output.declared_shape) == (F32, (2, -1))


def test_an_open_output_is_calibrated_on_the_inputs_range():
    (output,) = case_of("exp", QI8, (3,), (1 / 64, -1)).outputs
    assert real_range(output) == pytest.approx((0, math.exp(2)))
    (fixed,) = case_of("tanh", QI8, (3,), (0.001, 9)).outputs
    assert real_range(fixed) == (-1, 127 / 128)


@pytest.mark.parametrize(
    ("op", "dtype", "stated", "rule"),
    [
        ("exp", QI16, {"source": (0.001, 3)}, "no zero point"),
        ("exp", QI8, {"output": (1e-30, 0)}, "a scale must lie"),
        ("log", QI8, {"source": (0.1, 127)}, "some input must be positive"),
        ("abs", QI16, {"source": (1, 0), "output": (2**-14, 0)}, "so far apart"),
        ("leaky_relu", QI8, {"alpha": 1e-12}, "so far apart"),
        ("rsqrt", QI8, {"output": (1e6, 0)}, "so far apart"),
        ("elu", F16, {"alpha": 1e5}, "a normal number of f16"),
        ("negate", I8, {"input_zero_point": 3}, "quantization of a qi8"),
    ],
)
def test_an_illegal_call_names_its_rule(op, dtype, stated, rule):
    with pytest.raises(IllegalCall, match=rule):
        case_of(op, dtype, (3,), **stated)


@pytest.mark.parametrize(
    ("op", "dtype", "source", "legal", "illegal"),
    [
        ("abs", I32, None, 1 - 2**31, -(2**31)),
        ("square", I32, None, -46340, 46341),
        ("log", QI8, (0.1, 5), 5, 4),
    ],
)
def test_values_without_a_result_are_rejected(op, dtype, source, legal, illegal):
    case, check = case_of(op, dtype, (), source), operator_named(op).check_values
    check(case, [np.array(legal, dtype.storage)])
    with pytest.raises(IllegalCall):
        check(case, [np.array(illegal, dtype.storage)])


def test_a_pattern_is_repeated_but_never_cut_short():
    fill = operator_named("abs").operand_values
    (x,) = fill(case_of("abs", I8, (3, 100)).but(data="every"), 1)
    assert len(np.unique(x)) == 256
    with pytest.raises(IllegalCall, match="needs 256 elements"):
        fill(case_of("abs", I8, (255,)).but(data="every"), 1)


@pytest.mark.parametrize(
    ("op", "dtype", "stated", "formats"),
    [
        ("sigmoid", QI8, {"output": (1 / 255, -128)}, ["onnx", "tosa"]),
        ("sigmoid", QI16, {"output": (1e-8, 0)}, ["onnx", "tosa"]),
        ("sigmoid", QI16, {"source": (1e-15, 0)}, ["onnx", "tosa"]),
        ("tanh", QI16, {"source": (6, 0)}, ["onnx"]),
        ("negate", QI8, {"source": (0.1, 0), "output": (0.2, 0)}, ["onnx"]),
        ("relu6", QI8, {"source": (1e-9, 0), "output": (1e-9, 0)}, ["onnx", "tosa"]),
        ("elu", F32, {"alpha": 1.0}, list(FORMATS)),
        ("elu", F32, {"alpha": 0.0}, ["onnx", "tosa"]),
        ("elu", F16, {"alpha": -0.3}, ["onnx", "tosa"]),
    ],
)
def test_each_format_that_can_express_a_call_confirms_it(op, dtype, stated, formats):
    built = build_case(case_of(op, dtype, (999,), **stated), 1, FORMATS)
    assert list(built.models) == formats
    assert {witness(built, name).status for name in formats} <= {"agrees", "tolerated"}


@pytest.mark.parametrize(
    ("op", "dtype", "source", "output", "defect"),
    [
        ("exp", QI8, (0.25, 0), (0.01, -128), "table_entry_overflows"),
        ("exp", QI16, (0.004, 0), (2**-15, 0), "table_entry_overflows"),
        ("log", QI16, (0.1, 0), (1e-4, 0), "table_slope_wraps"),
    ],
)
def test_litert_gets_an_extreme_table_wrong(op, dtype, source, output, defect):
    case = case_of(op, dtype, (9999,), source, output)
    (applying,) = (
        d for d in operator_named(op).defects if d.device == "litert" and d.applies(case)
    )
    assert applying.name == defect
    # Some processors saturate when they convert a float to an integer.
    assert witness(build_case(case, 1, ["tflite"]), "tflite").status in ("defect", "agrees")


def test_a_result_far_past_the_range_must_saturate():
    (expected,) = primary(case_of("exp", QI8, (2,), (0.5, 0), (0.01, 0)), [100, 100])
    assert accepts(expected, [127, 126], QI8) == [True, False]


def test_a_negative_alpha_has_the_bound_of_its_opposite():
    x = [-1.0] * 3
    (below,), (above,) = (primary(case_of("elu", F32, (3,), alpha=a), x) for a in (2.0, -2.0))
    (lower, upper), (opposite_lower, opposite_upper) = below.accepted[0], above.accepted[0]
    assert lower[0] == -opposite_upper[0] < upper[0] == -opposite_lower[0]


@pytest.mark.parametrize(("op", "scale"), [("sigmoid", 8 / 32767), ("tanh", 2**-11 * 0.9995)])
def test_litert_takes_a_scale_near_a_power_of_two_for_that_power(op, scale):
    x = np.arange(-32768, 32768, 7)
    case, exact = (
        case_of(op, QI16, x.shape, (s, 0)) for s in (scale, 2.0 ** round(math.log2(scale)))
    )
    for answer, device in (("litert", "litert"), ("litert_optimized", "litert-xnnpack")):
        (expected,), (actual,) = format_answer(answer, case, x), run_on(device, case, x)
        assert np.array_equal(expected.values, actual)
        assert np.array_equal(expected.values, format_answer(answer, exact, x)[0].values)
