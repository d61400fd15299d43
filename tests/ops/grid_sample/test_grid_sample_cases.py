from dataclasses import replace
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, primary
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops.grid_sample import reference
from verif.ops.grid_sample.accuracy import coordinate_error
from verif.ops.grid_sample.defects import DEFECTS
from verif.ops.grid_sample.grids import operands
from verif.ops.grid_sample.plan import plan_of
from verif.ops.grid_sample.reference import EXACT, Taps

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
        "opset": case.attributes["opset"],
        "channels_last": plan.channels_last,
        "constant_grid": case.operands[1].constant,
        "dynamic": bool(case.operands[0].dynamic),
        "grid": case.attributes["grid"],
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
    given = [case.attributes for case in RESULTS if case.attributes["opset"] == opset]
    assert {each.get("mode") for each in given} == {*modes, "nearest", None}
    assert None in {each.get("padding_mode") for each in given}
    assert None in {each.get("align_corners") for each in given}


def test_special_values_meet_only_exact_coordinates():
    # An inexact one could reach an infinity from either side, which the answers do not allow for.
    for case in (case for case in RESULTS if case.data == "special"):
        plan, (_, grid) = plan_of(case), operands(case, Stream(0, case.id))
        for axis, values in zip(plan.axes, reference.components(grid), strict=True):
            assert not coordinate_error(plan, axis, values, case.dtype).any()


def test_onnx_runtime_refuses_what_must_be_refused():
    for case in CASES:
        if case.expects_refusal and not case.advisory:
            status = witness(build_case(case, 0, ["onnx"]), "onnx").status
            is_volume = case.attributes["layout"] == "NCDHW" and case.attributes["opset"] == 16
            assert status == ("defect" if is_volume else "refuses"), case.id


def test_defects_excuse_under_a_tenth_of_the_cases():
    excused = [case for case in RESULTS if any(defect.applies(case) for defect in DEFECTS)]
    assert len(excused) < len(RESULTS) / 10


def with_coordinate(change):
    return {"unnormalize": lambda axis, values: change(reference.unnormalize(axis, values))}


def with_padding(padding):
    return {
        "pad_point": lambda plan, *rest: reference.pad_point(replace(plan, padding=padding), *rest),
        "pad_taps": lambda plan, *rest: reference.pad_taps(replace(plan, padding=padding), *rest),
    }


def coarse_weights(plan, at):
    indices, weights = reference.weigh(plan, at)
    return Taps(indices, np.rint(weights * 1024) / 1024)


def reads_zero_weights(pixels, taps):
    clamped = [
        Taps(np.minimum(indices, length - 2), np.where(indices == length - 1, 1e-60, weights))
        for (indices, weights), length in zip(taps, pixels.shape[1:], strict=False)
    ]
    return reference.blend(pixels, clamped)


def drops_channel_tail(plan, image):
    pixels = reference.load(plan, image)
    if whole_blocks := pixels.shape[-1] // 64:
        pixels[..., whole_blocks * 64 :] = 0
    return pixels


# Name: (a tag whose cases must expose it, the steps that it replaces).
FAULTS = {
    "ties away from zero": ("ties", {"round": lambda at: np.trunc(at + np.copysign(0.5, at))}),
    "ties down": ("ties", {"round": lambda at: np.ceil(at - 0.5)}),
    "point clamped": (
        "just_outside",
        {
            "pad_point": lambda plan, axis, at: (
                np.clip(at, 0, axis.length - 1)
                if plan.padding == "border"
                else reference.pad_point(plan, axis, at)
            )
        },
    ),
    "align_corners ignored": (
        "smoke",
        {"unnormalize": lambda a, g: reference.unnormalize(replace(a, align_corners=False), g)},
    ),
    "period of zero": (
        "unit",
        {"pad_taps": lambda p, a, i: reference.pad_taps(p, a, i) + (a.span == 0) * (i == 0)},
    ),
    "padding ignored": ("smoke", with_padding("zeros")),
    "grid not reversed": ("smoke", {"components": lambda g: reference.components(g)[::-1]}),
    "first grid reused": (
        "batch",
        {"components": lambda g: reference.components(np.repeat(g[:1], len(g), axis=0))},
    ),
    "coordinate of 8 fraction bits": ("mixed", with_coordinate(lambda x: np.rint(x * 256) / 256)),
    "coordinate of 16 bits": ("far", with_coordinate(lambda x: (x + 2**15) % 2**16 - 2**15)),
    "index of 16 bits": ("long", {"pad_taps": lambda *given: reference.pad_taps(*given) % 2**16}),
    "weights of 10 bits": ("just_outside", {"weigh": coarse_weights}),
    "NaN through padding": ("special", {"blend": reads_zero_weights}),
    "channel tail": ("channels", {"load": drops_channel_tail}),
}


@cache
def prepared(case_id):
    case = cases_of("grid_sample")[case_id]
    values = operands(case, Stream(42, case_id))
    return values, primary(case, *values)[0]


def passes(case, steps):
    values, expected = prepared(case.id)
    with np.errstate(over="ignore"):
        result = steps.sample(plan_of(case), *values, case.outputs[0].shape)
        return all(accepts(expected, result, case.dtype))


@pytest.mark.parametrize("dtype", [DType.F32, DType.F16])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_step_is_caught(fault, dtype):
    tag, replaced = FAULTS[fault]
    faulty = replace(EXACT, **replaced)
    tagged = (case for case in RESULTS if tag in case.tags and case.dtype is dtype)
    caught = next(case for case in tagged if not passes(case, faulty))
    assert passes(caught, EXACT)
