"""Every attribute value, and every pair of values that interact, occurs."""

from itertools import product

import pytest

from tests.ops.resize.support import tosa_case
from tests.ops.support import cases_of, primary, run_on
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.resize.tosa import Ratio, ratios_of

TRANSFORM, POLICY = "coordinate_transformation_mode", "keep_aspect_ratio_policy"
VALUES = {
    "mode": ["nearest", "linear", "cubic"],
    TRANSFORM: [
        None,
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
        "tf_crop_and_resize",
    ],
    "nearest_mode": ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"],
    "cubic_coeff_a": [None, -0.5],
    "exclude_outside": [None, 1],
    "antialias": [None, 1],
    POLICY: [None, "stretch", "not_larger", "not_smaller"],
    "opset": [11, 13, 18, 19],
    "dtype": ["f32", "f16", "bf16", "u8", "i8"],
    "by": ["scales", "sizes"],
    "fed": [False, True],
    "has_axes": [False, True],
    "channels_last": [False, True],
}
INTERACTING = [
    ("mode", TRANSFORM),
    ("mode", "dtype"),
    ("mode", "opset"),
    ("mode", "by"),
    ("mode", POLICY),
    ("mode", "has_axes"),
    ("mode", "channels_last"),
    ("nearest_mode", "dtype"),
    ("exclude_outside", "antialias"),
    ("cubic_coeff_a", "exclude_outside"),
    ("cubic_coeff_a", "antialias"),
    ("antialias", "by"),
    ("antialias", "dtype"),
    (TRANSFORM, "by"),
    (TRANSFORM, "dtype"),
    (POLICY, "fed"),
    ("by", "fed"),
    ("by", "opset"),
    ("by", "has_axes"),
]


def rows(op):
    return [
        {
            **case.attributes.stated,
            "dtype": case.dtype,
            "by": "scales" if "scales" in case.attributes.stated else "sizes",
            "fed": "run_time" in case.attributes.stated,
            "has_axes": "axes" in case.attributes.stated,
            "channels_last": case.attributes.stated.get("layout", "").endswith("C"),
        }
        for case in cases_of(op).values()
        if "onnx" in case.tags
    ]


@pytest.mark.parametrize("op", ["resize", "resize3d"])
def test_interacting_pairs(op):
    found = rows(op)
    stated = VALUES[TRANSFORM][1:]
    wanted = [(a, b, product(VALUES[a], VALUES[b])) for a, b in INTERACTING]
    for name in ("nearest_mode", "cubic_coeff_a", "exclude_outside", "antialias"):
        wanted.append((TRANSFORM, name, product(stated, VALUES[name])))
    for a, b, pairs in wanted:
        assert not set(pairs) - {(row.get(a), row.get(b)) for row in found}, (a, b)


def test_rare_values():
    found = rows("resize")
    assert {10, 11} <= {row["opset"] for row in found}
    assert {
        row["nearest_mode"] for row in found if row.get(TRANSFORM) == "tf_half_pixel_for_nn"
    } == set(VALUES["nearest_mode"])
    assert {row.get("extrapolation_value") for row in found if "roi" in row} == {None, 7}


def test_tosa_cases_touch_each_limit():
    native = [case for case in cases_of("resize").values() if "tosa" in case.tags]
    for axis in (0, 1):
        ratios = [ratios_of(case)[axis] for case in native]
        for touches in (
            lambda r: r.n == 2048,
            lambda r: r.n == 256 * r.d,
            lambda r: r.d == 16 * r.n - 1,
            lambda r: r.offset == -r.n,
            lambda r: r.offset == 16 * r.n - 1,
            lambda r: r.border == -16 * r.n,
            lambda r: r.border == r.n - 1,
        ):
            assert any(map(touches, ratios))
    assert any(16383 in case.operands[0].shape for case in native)
    assert any(16383 in case.outputs[0].shape for case in native)


def test_raw_accumulator():
    # Coordinates -1/4, 1/4, 3/4 and 5/4, with weights in quarters, times the other axis's 2.
    case = tosa_case((1, 1, 2, 1), Ratio(2, 2, 0, 0), Ratio(4, 2, -1, 1), "bilinear", DType.I16)
    assert case.outputs[0].dtype is DType.I48
    assert primary(case, [10, -30])[0].values.ravel().tolist() == [80, 0, -160, -240]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("long_input_y", "exceeds"),
        ("zero_numerator_x", "scale"),
        ("large_numerator_y", "scale_y_n"),
        ("sixteenth_x", "scale_x_d"),
        ("low_offset_y", "offset"),
        ("high_border_x", "border"),
        ("remainder_y", "idiv_check"),
        ("wrong_length_x", "mismatch"),
    ],
)
def test_tosa_refuses_for_the_stated_reason(name, words):
    (case,) = (c for c in cases_of("resize").values() if c.id.endswith(f"_tosa_{name}_refused"))
    operands = operator_named("resize").fill(case, Stream(0, ""))
    assert words in str(run_on("tosa", case, *operands))


@pytest.mark.parametrize(
    ("op", "suffix"), [("resize", "_runtime_anynhw"), ("resize3d", "_anyndhw")]
)
def test_one_dynamic_model_is_fed_at_two_sizes(op, suffix):
    first, second = [case for case in cases_of(op).values() if case.id.endswith(suffix)][:2]
    assert first.operands[0].shape != second.operands[0].shape
    models = [build_case(case, 0, ["tf", "tflite", "onnx"]).models for case in (first, second)]
    assert models[0] == models[1] != {}
