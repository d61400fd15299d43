import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ops.catalogue import faulty
from tests.ops.movement import assert_one_model, missing_pairs, results_of, shares_that_miss
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import cases_of, primary, quick, run_on
from verif.core.dtypes import DType
from verif.core.errors import NoKernel, Refusal
from verif.core.formats import FORMATS
from verif.core.rule import IllegalCall
from verif.core.tensor import Quantization
from verif.ops.center_crop_pad import CENTER_CROP_PAD
from verif.ops.center_crop_pad.calls import _SHARED_MODELS, _call
from verif.ops.center_crop_pad.reference import axes_of
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.operands import with_quantization

OP = "center_crop_pad"


def case_for(dtype, *arguments, **stated):
    return CENTER_CROP_PAD.case_of(_call(*arguments, **stated).in_type(dtype))


def centred(data, targets, axes=None, dtype=DType.F32):
    return primary(case_for(dtype, np.shape(data), targets, axes), data)[0].values


@pytest.mark.parametrize("test", node_tests("CenterCropPad", OP), ids=lambda test: test.name)
def test_onnx_node_tests(test):
    data, shape = test.inputs
    found = centred(data, tuple(shape.tolist()), test.attributes.get("axes"))
    np.testing.assert_array_equal(found, test.outputs[0], strict=True)


@pytest.mark.parametrize(
    ("data", "targets", "axes", "wanted"),
    [
        ([1, 2, 3, 4, 5], (2,), None, [2, 3]),
        ([1, 2, 3, 4], (1,), None, [2]),
        ([1, 2], (5,), None, [0, 1, 2, 0, 0]),
        ([1], (4,), None, [0, 1, 0, 0]),
        ([[1, 2, 3]], (2, 2), (-1, 0), [[1, 2], [0, 0]]),
        ([[[1]], [[2]], [[3]]], (1, 1, 2), None, [[[2, 0]]]),
    ],
)
def test_known_answers(data, targets, axes, wanted):
    assert centred(data, targets, axes).tolist() == wanted


@pytest.mark.parametrize(("dtype", "zero"), [(DType.QI8, -7), (DType.QU8, 113), (DType.I8, 0)])
def test_padding_is_the_zero_point(dtype, zero):
    assert centred([5], (3,), dtype=dtype).tolist() == [zero, 5, zero]


@quick
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(0, 5)), min_size=1, max_size=4))
def test_cropping_undoes_padding(axes):
    shape = tuple(length for length, _ in axes)
    data = np.arange(1, 1 + np.prod(shape)).reshape(shape)
    padded = centred(data, tuple(length + added for length, added in axes))
    assert np.count_nonzero(padded) == data.size
    np.testing.assert_array_equal(centred(padded, shape), data)


@pytest.mark.parametrize("dtype", [DType.F32, DType.QI8])
@pytest.mark.parametrize("calls", _SHARED_MODELS)
def test_one_model_is_fed_several_ways(calls, dtype):
    assert_one_model(
        [cases_of(OP)[CENTER_CROP_PAD.case_of(call.in_type(dtype)).id] for call in calls]
    )


@pytest.mark.parametrize(("fed", "declared"), [(False, (-1, 5, 9)), (True, (-1, 5, -1))])
def test_a_constant_target_makes_an_unknown_length_known(fed, declared):
    (output,) = case_for(DType.F32, (2, 5, 4), (9,), (-1,), fed=fed, dynamic=(0, 2)).outputs
    assert (output.shape, output.declared_shape) == ((2, 5, 9), declared)


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (_call((), ()), "at least one axis"),
        (_call((4,), (), ()), "at least one axis"),
        (_call((4,), (2,), fed=True).with_attributes(shape_type="i32"), "of shape_type"),
    ],
)
def test_illegal_calls(call, text):
    with pytest.raises(IllegalCall, match=text):
        CENTER_CROP_PAD.case_of(call)


def test_formats_have_no_model_past_their_limits():
    def formats(case):
        return [name for name in FORMATS if not CENTER_CROP_PAD.obstacle(case, name)]

    assert formats(case_for(DType.F32, (2,) * 6, (3,), (0,))) == ["tf", "onnx", "tosa"]
    assert formats(case_for(DType.F32, (2,) * 7, (3,), (0,))) == ["tf", "onnx"]
    on_a_constant = _call((4,), (2,), fed=True).with_operand(0, constant=True)
    assert formats(CENTER_CROP_PAD.case_of(on_a_constant)) == ["tf", "tflite", "onnx"]
    vast = with_quantization(case_for(DType.QI8, (4,), (2,)), Quantization((1e37,), (9,)))
    assert formats(vast) == ["tf", "tflite", "tosa"]
    shifted = with_quantization(case_for(DType.QI16, (4,), (2,)), Quantization((0.5,), (5,)))
    assert formats(shifted) == ["tf", "onnx", "tosa"]


def changes(case):
    """(input length, output length) for each axis."""
    return list(zip(case.operands[0].shape, case.outputs[0].shape, strict=True))


def axes_style(case):
    axes = case.attributes.axes
    if axes is None:
        return "omitted"
    resolved = axes_of(case)
    return "reordered" if resolved != sorted(resolved) else "negative" if min(axes) < 0 else "plain"


def test_every_pair_of_arguments_occurs():
    def row(case):
        differences = [after - before for before, after in changes(case) if after != before]
        signs = {difference > 0 for difference in differences}
        return {
            "rank": len(case.operands[0].shape),
            "change": "both" if len(signs) == 2 else "pad" if True in signs else "crop",
            "odd": any(difference % 2 for difference in differences),
            "axes": axes_style(case),
            "shape_type": case.attributes.shape_type,
            "fed": bool(case.parameters),
            "dtype": case.dtype,
        }

    rows = [row(case) for case in results_of(OP)]
    choices = {
        "change": ("crop", "pad", "both"),
        "odd": (False, True),
        "axes": ("omitted", "plain", "negative", "reordered"),
        "shape_type": ("i32", "i64"),
        "fed": (False, True),
    }
    assert not missing_pairs(rows, {**choices, "dtype": TYPES})
    assert missing_pairs(rows, {**choices, "rank": range(1, 6)}) == {
        (("change", "both"), ("rank", 1)),
        (("axes", "reordered"), ("rank", 1)),
    }


def on_some_axis(holds):
    return lambda case: any(holds(before, after) for before, after in changes(case))


# Kinds of fault that the catalogue lacks, and what a case needs in order to show them.
CROP_NEEDS = {
    "16-bit length": on_some_axis(lambda i, o: min(i, o) >= 2**16),
    "tail past 64 lanes": lambda case: (last := case.outputs[0].shape[-1]) > 64 and last % 2,
}
PAD_NEEDS = {
    "only the outer axis padded": lambda case: (
        [o > i for i, o in changes(case)] == [True, False, False]
    ),
    "value edges": lambda case: case.data == "extremes" or case.dtype is DType.BOOL,
}


@pytest.mark.parametrize("fault", CROP_NEEDS)
def test_each_format_and_type_can_show_the_crop_fault(fault):
    assert not shares_that_miss(OP, CROP_NEEDS[fault])


@pytest.mark.parametrize("fault", PAD_NEEDS)
def test_each_format_and_type_that_pads_can_show_the_fault(fault):
    assert shares_that_miss(OP, PAD_NEEDS[fault]) <= {("tflite", "i8"), ("tflite", "u8")}


@pytest.mark.parametrize("dtype", [DType.F32, DType.QI8])
def test_int32_shape_is_all_that_onnxruntime_objects_to(dtype):
    narrow = case_for(dtype, (3, 4), (4, 1), shape_type=DType.I32)
    data = np.arange(12)
    assert "(Max)" in str(run_on("onnxruntime-unoptimized", narrow, data))
    wide = case_for(dtype, (3, 4), (4, 1))
    np.testing.assert_array_equal(
        run_on("onnxruntime-unoptimized", wide, data)[0], primary(wide, data)[0].values
    )


@pytest.mark.parametrize(
    ("fault", "length", "target", "wanted"),
    [
        ("crop_odd_element_first", 5, 2, [3, 4]),
        ("pad_odd_element_first", 2, 3, [-7, 1, 2]),
        ("crop_lengths_halved_apart", 4, 1, [3]),
        ("crop_offset_rounded_to_even", 5, 2, [3, 4]),
        ("crop_offset_rounded_to_even", 7, 2, [3, 4]),
        ("odd_padding_lost", 3, 8, [-7, -7, 1, 2, 3, -7, -7]),
        ("edge_repeated", 2, 5, [1, 1, 2, 2, 2]),
        ("zero_point_ignored", 1, 3, [0, 1, 0]),
    ],
)
def test_faults_do_what_they_say(fault, length, target, wanted):
    case = case_for(DType.QI8, (length,), (target,))
    assert faulty(fault, case, np.arange(length) + 1)[0].tolist() == wanted


# A word of each rule, and what ONNX Runtime says when it enforces it.
REASONS = {
    "must lie": r"Unexpected axis value",
    "one length": r"does not match the number of axes|\(Max\).*Incompatible dimensions",
    "int32 or int64": r"tensor\(float\)",
    "rank 1": r"should be a 1D tensor",
}


def test_refusals_are_for_the_stated_reason():
    required = [case for case in cases_of(OP).values() if case.rule and not case.advisory]
    for case in required:
        outcome = run_on("onnxruntime-unoptimized", case, *CENTER_CROP_PAD.operand_values(case, 0))
        if any(defect.applies(case) for defect in CENTER_CROP_PAD.defects):
            assert outcome[0].shape == (3, 3, 3)
            continue
        (reason,) = (reason for word, reason in REASONS.items() if word in case.rule.text)
        assert isinstance(outcome, Refusal) and not isinstance(outcome, NoKernel), case.id
        assert re.search(reason, str(outcome)), (case.id, outcome)
