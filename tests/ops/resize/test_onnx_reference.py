"""The reference for ONNX's attributes, against ONNX's node tests, paper and ONNX Runtime."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx.reference import ReferenceEvaluator

from tests.ops.onnx_nodes import node_tests
from tests.ops.resize.support import onnx_case
from tests.ops.support import accepts, cases_of, format_answer, primary, quick, run_on
from verif.check.judge import judge
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.resize.onnx import CROP
from verif.ops.resize.onnx_calls import KERNELS, TRANSFORMS, onnx_call
from verif.ops.resize.plan import plan_of

F32 = DType.F32

# These divide by I * scale - 1, where the specification divides by the output's length - 1.
CONTRADICT_THE_TEXT = {
    "test_resize_downsample_scales_linear_align_corners",
    "test_resize_downsample_scales_cubic_align_corners",
}


@pytest.mark.parametrize("node", node_tests("Resize", "resize"), ids=lambda node: node.name)
def test_node_tests(node):
    image, *rest = node.inputs
    given = zip(("roi", "scales", "sizes"), rest, strict=False)
    parameters = {name: tuple(values.tolist()) for name, values in given if values is not None}
    case = onnx_case(F32, image.shape, opset=node.opset, **parameters, **node.attributes)
    (answer,) = primary(case, image)
    if node.name in CONTRADICT_THE_TEXT:
        assert answer.values[0, 0, 0, -1] == image[0, 0, 0, -1] != node.outputs[0][0, 0, 0, -1]
        (answer,) = format_answer("onnx_fractional_length", case, image)
    assert all(accepts(answer, node.outputs[0], F32))
    np.testing.assert_allclose(answer.values, node.outputs[0], rtol=1e-5, atol=1e-6)


def line(values, dtype=F32, transform=None, size=None, scale=None, roi=None, **attributes):
    """No rule is checked, so that the reference is also tried where ONNX's result is disputed."""
    call = onnx_call(
        dtype,
        (1, 1, 1, len(values)),
        coordinate_transformation_mode=transform,
        sizes=size and (1, 1, 1, size),
        scales=scale and (1, 1, 1, scale),
        roi=roi and (0, 0, 0, roi[0], 1, 1, 1, roi[1]),
        **attributes,
    )
    whole = call.with_outputs(plan_of(call).output_shape(call.operands[0].shape))
    return Case(**vars(whole), id="line", op="resize")


LINEAR, FLOOR = {"mode": "linear"}, {"nearest_mode": "floor"}
SEVEN_TO_17 = [min(max((7 * o - 5) / 17, 0), 6) for o in range(17)]


@pytest.mark.parametrize(
    ("values", "settings", "expected"),
    [
        (range(14), FLOOR | {"transform": "asymmetric", "size": 2}, [0, 7]),
        (range(3), FLOOR | {"transform": "half_pixel_symmetric", "size": 1}, [1]),
        (
            range(7),
            {"nearest_mode": "round_prefer_ceil", "size": 17},
            [0, 0, 1, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 5, 6, 6],
        ),
        (range(7), LINEAR | {"size": 17}, SEVEN_TO_17),
        ([2, 5], LINEAR | {"transform": CROP, "size": 2, "roi": (0.25, 0.75)}, [2.75, 4.25]),
        ([2, 5], LINEAR | {"scale": 1.125}, [2, 4.5]),
        (range(3), LINEAR | {"scale": 1.5}, [0, 0.5, 7 / 6, 11 / 6]),
        (range(5), LINEAR | {"scale": 1.4}, [0, 4 / 7, 9 / 7, 2, 19 / 7, 24 / 7]),
        (range(4), LINEAR | {"transform": CROP, "scale": 2, "roi": (0, 0.5)}, [0, 0.5, 1, 1.5]),
        (range(4), {"opset": 10, "scale": 0.75}, [0, 1, 2]),
        (range(4), {"opset": 11, "transform": "tf_half_pixel_for_nn", "size": 3}, [1, 2, 3]),
        ([0, 1], LINEAR | {"exclude_outside": 1, "size": 4}, [0, 0.25, 0.75, 1]),
        ([0, 0, 8, 0], LINEAR | {"antialias": 1, "size": 2}, [1, 3]),
        (range(4), LINEAR | {"transform": "align_corners", "scale": 0.8}, [0, 1.5, 3]),
        ([1, 2, 3, 4], {"mode": "cubic", "transform": "pytorch_half_pixel", "size": 1}, [1]),
        # Keys's weights at a half are -3/32, 19/32, 19/32 and -3/32.
        ([32, 0, 0, 64], {"mode": "cubic", "size": 1}, [-9]),
        (
            [1, 2],
            {"transform": CROP, "size": 3, "roi": (-1, 1), "extrapolation_value": 9},
            [9, 1, 2],
        ),
    ],
)
def test_known_values(values, settings, expected):
    (answer,) = primary(line(values, **settings), list(values))
    np.testing.assert_allclose(answer.values.ravel(), expected, rtol=2e-7)


def test_aspect_policy_takes_the_smaller_scale():
    settings = {"axes": (2, 3), "keep_aspect_ratio_policy": "not_larger", "sizes": (2, 2)}
    (answer,) = primary(onnx_case(F32, (1, 1, 2, 4), **LINEAR, **settings), range(8))
    assert answer.values.tolist() == [[[[2.5, 4.5]]]]


def test_onnx_leaves_integer_rounding_open():
    case = line([0, 3], DType.U8, size=4, **LINEAR)
    assert primary(case, [0, 3])[0].values.ravel().tolist() == [0, 1, 2, 3]
    (either,) = format_answer("onnx_integer", case, [0, 3])
    assert accepts(either, [0, 0, 3, 3], DType.U8) == [True] * 4
    assert accepts(either, [0, 2, 1, 3], DType.U8) == [True, False, False, True]


def test_a_scale_that_keeps_the_length_may_be_read_as_a_copy():
    (copy,) = format_answer("onnx_unchanged", line([2, 5], scale=1.125, **LINEAR), [2, 5])
    assert copy.values.ravel().tolist() == [2, 5]


def test_a_nan_may_leak_through_a_zero_weight_on_any_axis_and_no_further():
    case = onnx_case(F32, (1, 2, 1, 5), mode="linear", sizes=(1, 2, 1, 5), layout="NCHW")
    image = [1, 2, 3, 4, 5, 6, 7, np.inf, 9, 10]
    (answer,) = format_answer("onnx_zero_weights", case, image)
    assert accepts(answer, [np.nan] * 10, F32) == [False, True, True, True, False] * 2
    assert all(accepts(answer, image, F32)) and not any(accepts(answer, [0] * 10, F32))


@pytest.mark.filterwarnings("ignore:invalid value")
def test_onnx_s_own_evaluator_passes_on_non_finite_values():
    case = cases_of("resize")["resize_1x9x7x2_f32_bilinear_align0_half0_to9x7_special"]
    built = build_case(case, 42, ["onnx"])
    outputs = ReferenceEvaluator(built.models["onnx"]).run(None, {"input_0": built.operands[0]})
    assert judge(case, outputs, built.answers).answer == "onnx_zero_weights"


def test_integer_cubic_saturates():
    (answer,) = primary(line([0, 255, 255, 0], DType.U8, mode="cubic", size=1), [0, 255, 255, 0])
    assert answer.values.item() == 255


@quick
@given(
    st.integers(2, 400),
    st.integers(1, 400),
    st.sampled_from(
        [k for k in KERNELS.values() if k["mode"] != "linear" or "exclude_outside" not in k]
    ),
    st.sampled_from([name for name in TRANSFORMS if name != CROP]),
)
def test_onnx_runtime_stays_inside_the_bound(length, count, kernel, transform):
    settings = {"sizes": (1, 1, 5, count), "coordinate_transformation_mode": transform}
    case = onnx_case(F32, (1, 1, 3, length), **settings, **kernel)
    image = np.random.default_rng(length).uniform(-1, 1, 3 * length)
    assert all(
        accepts(primary(case, image)[0], run_on("onnxruntime-unoptimized", case, image)[0], F32)
    )


def axis_by_axis(case, values):
    """Resize is separable, so ONNX Runtime's float32 2-D kernels can do one axis at a time."""
    given, rank = dict(case.attributes.stated), values.ndim
    listed = [axis % rank for axis in given.pop("axes", range(rank))]
    for name in ("layout", "run_time", "opset"):
        given.pop(name, None)
    if given.get("mode") == "linear" and not given.get("antialias"):
        given.pop("exclude_outside", None)  # Renormalizing one tap is the same as clamping.
    for position, axis in enumerate(listed):
        rows = np.moveaxis(values, axis, -1)
        flat = rows.reshape(-1, rows.shape[-1])
        own = dict(given)
        if "sizes" in own:
            own["sizes"] = (len(flat), given["sizes"][position])
        else:
            own["scales"] = (1, given["scales"][position])
        (result,) = run_on("onnxruntime-unoptimized", onnx_case(F32, flat.shape, **own), flat)
        values = np.moveaxis(result.reshape(*rows.shape[:-1], -1), -1, axis)
    return values


@pytest.mark.parametrize("op", ["resize", "resize3d"])
def test_cases_without_a_kernel_match_a_decomposition(op):
    operator, compared = operator_named(op), 0
    gap = next(defect for defect in operator.defects if defect.kind == "gap")
    for case in cases_of(op).values():
        if "onnx" not in case.tags or not (case.dtype is DType.BF16 or gap.applies(case)):
            continue
        # Splitting a region or a common scale by axis would repeat the reference's own logic.
        if (
            case.attributes.stated.keys() & {"roi", "keep_aspect_ratio_policy"}
            or case.data != "distinct"
        ):
            continue
        if {"same_length", "long"} & set(case.tags):
            continue
        operands = operator.fill(case, Stream(1, case.id))
        real = axis_by_axis(case, case.dtype.to_real(operands[0]))
        (answer,) = operator.reference(case, operands)
        assert all(accepts(answer, case.dtype.from_real(real), case.dtype)), case.id
        compared += 1
    assert compared > 80


def test_a_cropped_cubic_volume_reproduces_a_ramp():
    # With a = -0.5 the kernel is exact on polynomials up to degree two.
    case = onnx_case(
        F32,
        (1, 1, 9, 9, 9),
        mode="cubic",
        cubic_coeff_a=-0.5,
        coordinate_transformation_mode=CROP,
        sizes=(1, 1, 3, 4, 2),
        roi=(0, 0, 0.2, 0.3, 0.75, 1, 1, 0.8, 0.6, 0.25),
    )

    def ramp(z, y, x):
        return np.add.outer(np.add.outer(z * z, 3 * y), -5 * x)

    (answer,) = primary(case, ramp(*[np.arange(9.0)] * 3))
    points = np.linspace(1.6, 6.4, 3), np.linspace(2.4, 4.8, 4), np.linspace(6, 2, 2)
    np.testing.assert_allclose(answer.values[0, 0], ramp(*points), atol=1e-5)


def test_no_case_has_a_disputed_output_length():
    for case in [*cases_of("resize").values(), *cases_of("resize3d").values()]:
        if "scales" in case.attributes.stated and not case.expects_refusal:
            shape = case.operands[0].shape
            axes = case.attributes.stated.get("axes", range(len(shape)))
            for axis, scale in zip(axes, case.attributes.stated["scales"], strict=True):
                in_float32 = int(np.float32(scale) * np.float32(shape[axis]))
                assert case.outputs[0].shape[axis] == in_float32, case.id
