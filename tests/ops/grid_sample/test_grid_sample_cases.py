from itertools import combinations, product

import numpy as np
import pytest

from tests.ops.support import cases_of
from verif.core.data import Stream
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops.grid_sample import GRID_SAMPLE, reference
from verif.ops.grid_sample.accuracy import coordinate_error
from verif.ops.grid_sample.attributes import plan_of
from verif.ops.grid_sample.grids import fill

CASES = list(cases_of("grid_sample").values())
RESULTS = [case for case in CASES if not case.expects_refusal]


def features(case):
    plan = plan_of(case)
    return {
        "kernel": plan.kernel,
        "padding": plan.padding,
        "align": plan.axes[0].align_corners,
        "dtype": case.dtype,
        "rank": len(plan.axes),
        "opset": case.attributes.opset,
        "channels_last": plan.channels_last,
        "constant_grid": case.operands[1].constant,
        "dynamic": bool(case.operands[0].dynamic),
        "grid": case.attributes.grid,
    }


def seen(*names):
    return {tuple(row[name] for name in names) for row in FEATURES}


FEATURES = [features(case) for case in RESULTS]
VALUES = {
    "kernel": ("linear", "nearest", "cubic"),
    "padding": ("zeros", "border", "reflection"),
    "align": (False, True),
    "dtype": ("f32", "f16"),
    "rank": (2, 3),
    "opset": (16, 20, 22),
    "channels_last": (False, True),
}


def test_every_pair_of_values_occurs():
    for first, second in combinations(VALUES, 2):
        illegal = {(3, 16)} if (first, second) == ("rank", "opset") else set()
        assert seen(first, second) == set(product(VALUES[first], VALUES[second])) - illegal
    for name, option in product(VALUES, ("constant_grid", "dynamic")):
        assert seen(name, option) == set(product(VALUES[name], (False, True)))


def test_every_method_and_type_meets_each_rank_and_grid():
    names = ("kernel", "padding", "align", "dtype")
    methods = [VALUES[name] for name in names]
    grids = ("centres", "ties", "borders", "just_outside", "far", "wrapping")
    assert seen(*names, "rank") == set(product(*methods, (2, 3)))
    assert seen(*names, "grid") >= set(product(*methods, grids))


@pytest.mark.parametrize(
    ("opset", "modes"),
    [(16, {"bilinear", "bicubic"}), (20, {"linear", "cubic"}), (22, {"linear", "cubic"})],
)
def test_each_opset_has_its_own_mode_names_and_omits_each_attribute(opset, modes):
    given = [case.attributes.stated for case in RESULTS if case.attributes.opset == opset]
    assert {each.get("mode") for each in given} == {*modes, "nearest", None}
    assert None in {each.get("padding_mode") for each in given}
    assert None in {each.get("align_corners") for each in given}


def test_special_values_meet_only_exact_coordinates():
    # An inexact one could reach an infinity from either side, and so would accept anything.
    for case in (case for case in RESULTS if case.data == "special"):
        plan, (_, grid) = plan_of(case), fill(case, Stream(0, case.id))
        for axis, values in zip(plan.axes, reference.components(grid), strict=True):
            assert not coordinate_error(plan, axis, values, case.dtype).any()


def test_onnx_runtime_refuses_what_must_be_refused():
    for case in CASES:
        if case.expects_refusal and not case.advisory:
            status = witness(build_case(case, 0, ["onnx"]), "onnx").status
            is_volume = case.attributes.layout == "NCDHW" and case.attributes.opset == 16
            assert status == ("tolerated" if is_volume else "refuses"), case.id


def test_defects_excuse_under_a_tenth_of_the_cases():
    excused = [
        case for case in RESULTS if any(defect.applies(case) for defect in GRID_SAMPLE.defects)
    ]
    assert len(excused) < len(RESULTS) / 10


def test_no_far_grid_overflows_its_type():
    for case in (case for case in RESULTS if "far" in case.tags):
        assert np.abs(fill(case, Stream(0, case.id))[1]).max() < case.dtype.highest, case.id
