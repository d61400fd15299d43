import numpy as np
import pytest

from verif.core.rule import IllegalCall
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops.grid_sample import GRID_SAMPLE
from verif.ops.grid_sample.attributes import GridSample
from verif.ops.kit.calls import call_of


def case_of(image, grid, **attributes):
    return GRID_SAMPLE.case_of(call_of(GridSample, image, grid, **attributes))


@pytest.mark.parametrize(
    ("image", "grid", "layout", "output"),
    [
        ((2, 3, 5, 7), (2, 4, 6, 2), None, (2, 3, 4, 6)),
        ((2, 5, 7, 3), (2, 4, 6, 2), "NHWC", (2, 4, 6, 3)),
        ((1, 3, 5), (1, 9, 1), None, (1, 3, 9)),
        ((1, 3, 5, 7), (1, 0, 6, 2), None, (1, 3, 0, 6)),
    ],
)
def test_the_output_has_the_channels_of_the_input_and_the_points_of_the_grid(
    image, grid, layout, output
):
    case = case_of(image, grid, layout=layout)
    (answer,) = GRID_SAMPLE.answers(case, GRID_SAMPLE.operand_values(case, 0), ["onnx"])
    assert answer.values[0].shape == output


@pytest.mark.parametrize(("mode", "opset"), [("bicubic", 16), ("cubic", 20), (None, 20)])
def test_an_unstated_opset_is_one_that_has_the_mode(mode, opset):
    case = case_of((1, 1, 2, 2), (1, 1, 1, 2), mode=mode)
    assert GRID_SAMPLE.graph(case, GRID_SAMPLE.operand_values(case, 0), "onnx").opset == opset
    assert case.attributes.defaults(case)["opset"] == opset


def test_opset_17_has_the_operator_of_opset_16():
    case = case_of((1, 1, 2, 2), (1, 1, 3, 2), mode="bilinear", opset=17)
    assert witness(build_case(case, 0, ["onnx"]), "onnx").status == "agrees"
    with pytest.raises(IllegalCall, match="4-D inputs only"):
        case_of((1, 1, 2, 2, 2), (1, 1, 1, 1, 3), opset=17)


@pytest.mark.parametrize(
    ("padding", "pixel", "x", "rule"),
    [
        ("reflection", 1, 1e9, "beyond 262144"),
        ("zeros", 3e38, 0, "a blend overflows"),
        ("zeros", 1, np.nan, "NaN or infinite"),
    ],
)
def test_values_without_a_result_are_rejected(padding, pixel, x, rule):
    case = case_of((1, 1, 2, 2), (1, 1, 1, 2), padding_mode=padding)
    with pytest.raises(IllegalCall, match=rule):
        GRID_SAMPLE.check_values(case, [np.full((1, 1, 2, 2), pixel), np.array([[[[x, 0]]]])])
