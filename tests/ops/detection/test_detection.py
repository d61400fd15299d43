"""affine_grid, roi_align and non_max_suppression."""

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.stated_calls import answers_of, results, stated_case
from tests.ops.support import accepts, cases_of
from verif.core.dtypes import DType
from verif.core.errors import InputError
from verif.ops import operator_named

f32, i64 = np.float32, np.int64
RAMP = f32([[[[0, 1, 2, 3], [10, 11, 12, 13]]]])


def test_onnx_node_tests_of_affine_grid():
    for test in node_tests("AffineGrid", "affine_grid"):
        (theta, size), is_aligned = test.inputs, bool(test.attributes["align_corners"])
        case = stated_case("affine_grid", theta, size=size.tolist(), align_corners=is_aligned)
        assert all(accepts(answers_of(case)["exact"][0], test.outputs[0], DType.F32)), test.name


def test_onnx_node_tests_of_roi_align():
    """Their outputs are written to four decimals."""
    for test in node_tests("RoiAlign", "roialign"):
        answers = answers_of(stated_case("roi_align", *test.inputs, **test.attributes))
        (expected,) = answers["onnx_tests" if test.attributes.get("mode") == "max" else "exact"]
        np.testing.assert_allclose(expected.values, test.outputs[0], atol=1e-4, err_msg=test.name)


def test_onnx_node_tests_of_non_max_suppression():
    for test in node_tests("NonMaxSuppression", "nonmaxsuppression"):
        boxes, scores, *limits = test.inputs
        names = ("max_output", "iou_threshold", "score_threshold")
        own = {name: limit.item() for name, limit in zip(names, limits, strict=True)}
        own["center_point_box"] = bool(test.attributes.get("center_point_box"))
        got = results("non_max_suppression", boxes, scores, **own)
        assert got == [test.outputs[0].tolist()], test.name


def test_a_grid_has_x_first():
    theta = f32([[[2, 0, 1], [0, 1, 0]]])
    assert results("affine_grid", theta, size=[1, 1, 1, 2]) == [[[[[0, 0], [2, 0]]]]]
    (aligned,) = results("affine_grid", theta, size=[1, 1, 2, 2], align_corners=True)
    assert aligned == [[[[-1, -1], [3, -1]], [[-1, 1], [3, 1]]]]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, [5.5, 7.5]),  # The means of the left and the right half.
        ({"mode": "max"}, [11, 13]),
        ({"spatial_scale": 0.5}, [0, 1]),  # The first two pixels.
        # Samples at y = 1, and at x = 1 and 3.
        ({"coordinate_transformation_mode": "output_half_pixel", "sampling_ratio": 1}, [11, 13]),
    ],
)
def test_roi_align_of_a_ramp(attributes, expected):
    got = results("roi_align", RAMP, f32([[0, 0, 4, 2]]), i64([0]), output_width=2, **attributes)
    assert got == [[[[expected]]]]


def test_max_has_the_reading_of_the_text_and_that_of_the_node_test():
    """One sample, midway between 1, 2, 11 and 12."""
    operands = RAMP, f32([[0, 0, 4, 2]]), i64([0])
    answers = answers_of(stated_case("roi_align", *operands, mode="max", sampling_ratio=1))
    assert {name: each.values.item() for name, (each,) in answers.items()} == {
        "exact": 6.5,
        "onnx_tests": 3,
    }


def test_either_count_of_samples_passes_where_float32_decides_it():
    """The width is a little over 1, and rounds to 1."""
    image, roi = f32([[[[0, 8, 0]]]]), f32([[10, 0, 20, 5]])
    case = stated_case("roi_align", image, roi, i64([0]), spatial_scale=0.1)
    (bound,) = answers_of(case)["exact"]
    assert [accepts(bound, value, DType.F32) for value in (8, 7, 6)] == [[True], [False], [True]]


@pytest.mark.parametrize("op", ["affine_grid", "roi_align"])
def test_bf16_which_no_runtime_has_is_the_f32_result_rounded(op):
    operator, bf16 = operator_named(op), DType.BF16
    for case in (case for case in cases_of(op).values() if case.dtype is bf16):
        values = operator.operand_values(case, 0)
        widened = [f32(bf16.to_real(x)) if x.dtype == bf16.storage else x for x in values]
        (wide,) = operator.reference(case.in_type(DType.F32), widened)
        assert all(accepts(answers_of(case)["exact"][0], bf16.from_real(wide.values), bf16))


BOXES = f32([[0, 0, 2, 2], [2, 1, 0, 0], [0, 0, 2, 1.5], [5, 5, 6, 6]])
SCORES = f32([0.75, 0.5, 0.625, 0.875])


def test_an_overlap_at_the_threshold_keeps_a_box_except_in_litert():
    """Box 1 is half of box 0, and box 2 three quarters of it."""
    own = {"max_output": 4, "iou_threshold": 0.5, "outputs": "scored"}
    answers = answers_of(stated_case("non_max_suppression", BOXES, SCORES, **own))
    values = {name: [each.values.tolist() for each in got] for name, got in answers.items()}
    assert values["exact"] == [[3, 0, 1, 0], [0.875, 0.75, 0.5, 0], 3]
    assert values["litert"] == [[3, 0, 0, 0], [0.875, 0.75, 0, 0], 2]


def test_only_the_entries_past_the_count_are_open():
    own = {"max_output": 4, "iou_threshold": 0.5, "outputs": "scored"}
    answers = answers_of(stated_case("non_max_suppression", BOXES, SCORES, **own))
    for name, selected in (("any_padding", 3), ("litert_any_padding", 2)):
        indices, scores, count = answers[name]
        is_open = [at >= selected for at in range(4)]
        assert accepts(indices, [-1] * 4, DType.I32) == is_open
        assert accepts(scores, [-1] * 4, DType.F32) == is_open
        assert accepts(count, 4, DType.I32) == [False]


def test_a_box_without_area_is_selected_once():
    own = {"max_output": 3, "iou_threshold": 0.5, "outputs": "padded"}
    boxes = f32([[0, 0, 1, 1], [0, 0, 0, 1]])
    assert results("non_max_suppression", boxes, f32([0.5, 1]), **own) == [[1, 0, 0], 2]


@pytest.mark.parametrize(
    ("attributes", "rule"),
    [
        ({"iou_threshold": 0.49999997}, "within rounding"),
        ({"score_threshold": 0.5}, "two readings"),
    ],
)
def test_a_selection_without_one_result_is_rejected(attributes, rule):
    with pytest.raises(InputError, match=rule):
        stated_case(
            "non_max_suppression", BOXES[None], SCORES[None, None], max_output=4, **attributes
        )
