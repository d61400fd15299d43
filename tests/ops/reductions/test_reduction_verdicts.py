"""Verdicts on devices that are written here, each with one habit."""

from fractions import Fraction

import numpy as np
import pytest

from tests.devices.support import named, verdict_for
from tests.ops.support import cases_of
from verif.core.case import NONCANONICAL, RUNTIME_PARAMETERS
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.kit.arithmetic.quantization import centred, saturated
from verif.ops.kit.arithmetic.rounding import ROUNDINGS
from verif.ops.kit.arithmetic.steps import flushed_to_zero
from verif.ops.kit.types import F16, F32
from verif.ops.reductions.lines import along_lines, line_length


def status(case, format_name, fold):
    """`fold` takes the stored lines."""
    built = build_case(case, 42, [format_name])
    with np.errstate(all="ignore"):
        result = along_lines(lambda _, lines: fold(lines))(case, built.operands[0])
    return verdict_for(built, format_name, [result.astype(case.outputs[0].dtype.storage)]).status


def running_sum(lines):
    return lines.cumsum(1)[:, -1]


def shifted(lines):
    return lines - lines.max(1, keepdims=True)


def softmax(lines):
    return np.exp(shifted(lines)) / running_sum(np.exp(shifted(lines)))[:, None]


IN_THE_INPUTS_TYPE = {
    "reduce_sum": running_sum,
    "reduce_mean": lambda lines: running_sum(lines) * lines.dtype.type(1 / lines.shape[1]),
    "reduce_product": lambda lines: lines.cumprod(1)[:, -1],
    "softmax": softmax,
    "log_softmax": lambda lines: np.log(softmax(lines)),
}


@pytest.mark.parametrize("op", IN_THE_INPUTS_TYPE)
def test_rounding_every_step_to_f16_fails_only_where_a_sum_overflows(op):
    statuses = {
        case.id: status(case, "onnx", IN_THE_INPUTS_TYPE[op])
        for case in cases_of(op).values()
        if case.dtype is F16 and case.operands[0].size and not case.expects_refusal
        if "beta" not in case.attributes.stated
    }
    overflowing = ["reduce_mean_24x3_f16_axes1_keep0_level"] if op == "reduce_mean" else []
    assert [name for name in statuses if statuses[name] == "fail"] == overflowing
    assert "tolerated" in statuses.values()


@pytest.mark.parametrize(("share", "verdict"), [(1.02, "tolerated"), (1.04, "fail")])
def test_a_long_f16_sum_is_not_excused_without_end(share, verdict):
    case = named("reduce_sum_2x1031_f16_axes1_keep0_onesign")
    assert status(case, "onnx", lambda lines: lines.sum(1, np.float64) * share) == verdict


def test_the_logarithm_of_an_underflow_is_tolerated_in_onnx_alone():
    case, device = named("log_softmax_6x13_f32_axism1_wide"), IN_THE_INPUTS_TYPE["log_softmax"]
    assert status(case, "onnx", device) == "tolerated"
    assert {status(case, name, device) for name in ("tf", "tflite", "tosa")} == {"fail"}
    assert status(case, "onnx", lambda x: np.maximum(device(x), -100)) == "fail"
    assert status(case, "onnx", lambda x: np.where(device(x) < -60, -np.inf, device(x))) == "fail"


@pytest.mark.parametrize("format_name", ["tf", "tflite", "onnx", "tosa"])
def test_an_integer_mean_may_round_either_way_except_in_tosa(format_name):
    def rounded(rounding):
        case = named("reduce_mean_6x6x6_i32_axes0_keep0")
        return status(case, format_name, lambda lines: rounding(lines.mean(1)))

    otherwise = "fail" if format_name == "tosa" else "tolerated"
    assert rounded(np.trunc) == "pass"
    assert {rounded(each) for each in (np.floor, np.ceil, np.rint)} == {otherwise}
    assert rounded(lambda mean: np.floor(mean) + 1) == "fail"


@pytest.mark.parametrize("dtype", ["qi8", "qu8", "qi16"])
@pytest.mark.parametrize("op", ["reduce_sum", "reduce_mean"])
def test_onnx_rounds_ties_to_even(op, dtype):
    built = build_case(named(f"{op}_2x256_{dtype}_axes0_keep0_halves"), 42, ["onnx"])
    (source,), (output,) = built.case.operands, built.case.outputs
    sums = centred(source, built.operands[0]).sum(0)
    even = saturated(output, np.array([round(Fraction(int(each), 2)) for each in sums]))
    (answer,) = [each for each in built.answers if "onnx" in each.formats]
    np.testing.assert_array_equal(answer.values[0], even)
    for rule in ("away", "up"):
        other = saturated(output, ROUNDINGS[rule](sums / 2))
        assert verdict_for(built, "onnx", [other]).status == "fail"


@pytest.mark.parametrize("op", [*IN_THE_INPUTS_TYPE, "reduce_max", "reduce_min", "argmax"])
def test_a_tosa_device_may_flush_subnormals(op):
    def flushed(spec, values):
        if not spec.dtype.is_float:
            return values
        return spec.dtype.from_real(flushed_to_zero(spec.dtype, spec.dtype.to_real(values)))

    cases = [c for c in cases_of(op).values() if c.dtype in (F16, F32) and c.data == "extremes"]
    assert cases
    for case in cases:
        built = build_case(case, 42, ["tosa"])
        seen = flushed(case.operands[0], built.operands[0])
        assert (seen != built.operands[0]).any()
        (right,) = operator_named(op).reference(case, [seen])
        assert verdict_for(built, "tosa", [flushed(case.outputs[0], right.values)]).status == "pass"


def test_only_a_tosa_model_must_be_refused():
    assert named("reduce_sum_3x4_f32_axes2_keep1_refused").rule.demanded_by == ("tosa",)
    assert named("reduce_product_3x4_i32_axes2_keep1_refused").rule.demanded_by == ()
    assert named("reduce_max_3x4_qi8_axes1_keep0_refused").rule.demanded_by == ()


def test_forms_that_a_device_may_decline_are_tagged():
    for case in cases_of("reduce_sum").values():
        assert (RUNTIME_PARAMETERS in case.tags) == (len(case.inputs) == 2)
        if NONCANONICAL in case.tags:
            assert line_length(case) == 1
    assert NONCANONICAL in named("reduce_sum_5x7_f32_axesnone_keep0").tags


@pytest.mark.parametrize("op", ["reduce_l1", "reduce_l2", "reduce_log_sum", "reduce_sum_square"])
def test_a_composite_over_no_axes_may_return_its_input_as_onnx_first_said(op):
    case = named(f"{op}_5x7_f16_axesnone_keep0")
    assert status(case, "onnx", lambda lines: lines[:, 0]) == "tolerated"
    assert status(case, "onnx", lambda lines: -lines[:, 0]) == "fail"


def test_a_composite_over_an_axis_of_one_element_may_not():
    case = next(
        c
        for c in cases_of("reduce_l1").values()
        if c.attributes.axes and not c.rule and line_length(c) == 1
    )
    assert status(case, "onnx", lambda lines: lines[:, 0]) == "fail"
