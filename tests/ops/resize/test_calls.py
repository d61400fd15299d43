"""Calls as users state them: what they mean, and the rules that they break."""

from pathlib import Path

import numpy as np
import pytest

from tests.ops.support import format_answer, primary, run_on
from verif.core.errors import InputError
from verif.core.formats import FORMATS
from verif.generate.build import build_case
from verif.generate.custom.entries import case_of_entry
from verif.generate.witness import witness
from verif.ops.resize import RESIZE3D

NHWC, NCHW = [1, 4, 6, 3], [1, 3, 4, 6]
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize"}


def case_of(shape, attributes, dtype="f32", op="resize"):
    entry = {"op": op, "dtype": dtype, "inputs": [{"shape": shape}], "attributes": attributes}
    return case_of_entry(entry, Path(), 0)


@pytest.mark.parametrize(
    ("shape", "attributes", "output", "formats"),
    [
        (NHWC, {"mode": "bilinear", "size": [8, 9]}, (1, 8, 9, 3), FORMATS),
        (NCHW, {"size": [8, 9], "layout": "NCHW"}, (1, 3, 8, 9), ("onnx",)),
        ([1, 4, 6, 0], {"size": [8, 9]}, (1, 8, 9, 0), ("tflite", "onnx")),
        (NCHW, {"scales": [1, 1, 2, 0.75]}, (1, 3, 8, 4), ("onnx",)),
        (NHWC, {"mode": "linear", "sizes": [1, 8, 9, 3], "layout": "NHWC"}, (1, 8, 9, 3), FORMATS),
        (
            NCHW,
            {"sizes": [2, 9], "axes": [2, 3], "keep_aspect_ratio_policy": "not_smaller"},
            (1, 3, 6, 9),
            ("onnx",),
        ),
        (NHWC, {"mode": "nearest", "scale": [3, 1, 1, 5]}, (1, 10, 2, 3), FORMATS),
    ],
)
def test_each_convention_is_known_by_its_attributes(shape, attributes, output, formats):
    case = case_of(shape, attributes)
    assert case.outputs[0].shape == output
    assert tuple(build_case(case, 0, FORMATS).models) == formats


def test_a_volume_has_its_channels_first_unless_it_says_otherwise():
    case = case_of([1, 2, 3, 4, 5], {"scales": [1, 1, 1, 2, 2]}, op="resize3d")
    assert case.attributes.layout == "NCDHW"
    for fault in RESIZE3D.catalogue:
        if fault.reaches(case) and not fault.name.endswith("_refused"):
            (output,) = fault.outcome(case, RESIZE3D.operand_values(case, 0))
            assert output.shape[-2:] in ((8, 10), (4, 5)), fault.name


@pytest.mark.parametrize(
    ("shape", "attributes", "rule"),
    [
        ([10], {"scales": [0.7]}, "axis 0 has 6 by ONNX's formula and 7 in runtimes"),
        ([4], {"scales": [2], "roi": [0, 0.5]} | CROP, "axis 0 has 4 by ONNX's formula and 8"),
        ([4], {"scales": [2], "sizes": []}, "exactly one of scales and sizes"),
        ([4], {"scales": [], "sizes": [8], "run_time": ["scales"]}, "scales must have entries"),
        ([4], {"scales": [0.1]}, "must have elements"),
        ([4], {"sizes": [3]} | CROP, "roi must have two entries"),
        ([4], {"sizes": [3], "antialias": 1, "opset": 13}, "antialias needs opset 18"),
        ([4], {"scales": [2], "mode": "linear", "opset": 10}, "opset 10 states no coordinates"),
        ([4], {"scales": [2], "keep_aspect_ratio_policy": "not_larger"}, "needs sizes"),
        ([2, 500_000], {"sizes": [500_000, 2]}, "at most 16,777,216 elements"),
        (NHWC, {"mode": "nearest", "scale": [3, 2, 1, 1]}, "must divide the sampled span"),
    ],
)
def test_a_call_without_one_right_result_names_its_rule(shape, attributes, rule):
    with pytest.raises(InputError, match=rule):
        case_of(shape, attributes)


def test_litert_s_fixed_point_answer_serves_onnx_s_attributes_too():
    attributes = {"mode": "linear", "sizes": [1, 1, 3, 1], "layout": "NHWC"}
    case, ends = case_of([1, 1, 2, 1], attributes, "qi16"), [0, 30720]
    # The step is 683/1024, so the middle sample is at (341 - 512 + 683)/1024.
    (answer,) = format_answer("litert", case, ends)
    assert answer.values.ravel().tolist() == [0, 512 * 30, 30720]
    np.testing.assert_array_equal(run_on("litert", case, ends)[0], answer.values)


@pytest.mark.parametrize(
    "attributes",
    [
        *({"scales": [1, 1, 2, 2], "opset": opset} for opset in (10, 12, 17, 22)),
        {"roi": [], "scales": [1, 1, 2, 2], "opset": 11},
        {"roi": [], "scales": [], "sizes": [1, 3, 8, 12], "opset": 11},
        {"roi": [], "scales": [], "sizes": [1, 3, 8, 12], "opset": 13},
    ],
)
def test_nearest_by_2_repeats_pixels_however_exporters_write_it(attributes):
    case, image = case_of(NCHW, attributes), np.arange(72, dtype=np.float32).reshape(NCHW)
    doubled = image.repeat(2, axis=2).repeat(2, axis=3)
    np.testing.assert_array_equal(primary(case, image)[0].values, doubled)
    assert witness(build_case(case, 0, ["onnx"]), "onnx").status == "agrees"


@pytest.mark.parametrize(
    ("dtype", "attributes", "status"),
    [("i8", {"mode": "cubic"}, "defect"), ("f32", {"antialias": 1}, "no_kernel")],
)
def test_onnx_runtime_s_listed_defects_are_real(dtype, attributes, status):
    case = case_of(NHWC, attributes | {"sizes": [1, 8, 9, 3]}, dtype)
    assert witness(build_case(case, 0, ["onnx"]), "onnx").status == status
