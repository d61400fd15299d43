"""What a reduction reaches, and where it must not go."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from tests.shrink.reducing import shrunk_on
from tests.shrink.support import ADD, QUANTIZED_ADD, right, with_fault
from verif.check.device_file import DeviceFile
from verif.core.errors import InputError, Refusal, VerifError
from verif.ops import operator_named
from verif.shrink import session


@pytest.mark.parametrize(
    ("op", "fault", "case_id"),
    [
        ("add", "input_zero_point_ignored", QUANTIZED_ADD),
        ("argmax", "last_skipped", "argmax_1x32x32x8_f32_axism3_keep1"),
        ("concat", "axis_not_moved_to_rank_4", "concat_14x19_i32_with14x19_14x19_14x19_axism1"),
        ("gather", "negative_axis_one_too_low", "gather_3x2x5x4_f32_with3_axism2"),
        ("depth_to_space", "minimum_saturated", "depth_to_space_2x2x3x12_i8_block2_nhwc_crd"),
        (
            "depthwise_conv2d",
            "strides_reversed",
            "depthwise_conv2d_2x8x9x5_f32_to5_k3x4_s2x3_same_bias",
        ),
        (
            "dynamic_linear",
            "accumulator_of_16_bits",
            "dynamic_linear_24x14_qi8_to11_bias_perchannel_extremes",
        ),
    ],
)
def test_a_fault_comes_down_to_a_few_elements(op, fault, case_id):
    shrunk, _ = shrunk_on(with_fault(op, fault), op, case_id)
    assert shrunk.best.case.elements <= 12 < 100 < shrunk.original.case.elements
    assert shrunk.best.verdict.is_failure and not shrunk.remarks


def test_the_one_value_that_matters_is_kept_and_the_rest_are_plain():
    poison = []

    def device(job):
        left, _ = job.operands
        poison.append(poison[0] if poison else left[0, 2, 1, 3])
        return np.where(left == poison[0], np.float32(1000), right(job)[0])

    shrunk, bench = shrunk_on(device, "add", ADD)
    assert [each.tolist() for each in shrunk.best.stored.operands()] == [[poison[0]], [0]]
    assert bench.runs == len(poison) < 30


def test_attributes_and_dynamic_axes_go_unless_the_failure_needs_them():
    def refuse(job):
        raise Refusal("no")

    def refuse_dynamic(job):
        return refuse(job) if job.case.inputs[0].dynamic else right(job)

    cases = operator_named("reduce_sum").cases()
    onnx = (c for c in cases if not operator_named("reduce_sum").obstacle(c, "onnx"))
    fed = next(case for case in onnx if case.parameters and case.elements > 20)
    best = shrunk_on(refuse, "reduce_sum", fed.id)[0].best.case
    assert not best.parameters and "fed" not in best.attributes.stated
    for device, dynamic in ((refuse, ()), (refuse_dynamic, (0,))):
        best = shrunk_on(device, "abs", "abs_5x9_i16_dynamic")[0].best.case
        assert (best.inputs[0].shape, best.inputs[0].dynamic) == ((1,), dynamic)


def _raise(error):
    raise error


@pytest.mark.parametrize(
    ("large", "small"),
    [
        (lambda y: _raise(Refusal(f"{y.size} is too long")), lambda y: _raise(Refusal("no type"))),
        (lambda y: _raise(Refusal("a.cc:10 failed")), lambda y: _raise(Refusal("a.cc:77 failed"))),
        (lambda y: _raise(KeyError("tile")), lambda y: _raise(ZeroDivisionError("tile"))),
        (lambda y: y + 100, lambda y: y * np.float32(1.001)),
        (lambda y: y + 100, lambda y: y + np.float32(1e-9)),
        (lambda y: y + 100, lambda y: y * np.nan),
        (lambda y: y + 100, lambda y: y.astype(np.float64)),
        (lambda y: y * np.float32(1.001), lambda y: y + 100),
    ],
)
def test_it_does_not_drift_to_the_failure_of_smaller_cases(large, small):
    def device(job):
        (result,) = right(job)
        return (large if result.size >= 8 else small)(result)

    shrunk, _ = shrunk_on(device, "add", ADD)
    assert 8 <= shrunk.best.case.outputs[0].size <= 9


def test_it_does_not_drift_from_a_known_fault_to_other_garbage():
    faulty = with_fault("add", "input_zero_point_ignored")

    def device(job):
        return faulty(job) if job.case.outputs[0].size >= 8 else right(job)[0] ^ 0x55

    assert 8 <= shrunk_on(device, "add", QUANTIZED_ADD)[0].best.case.outputs[0].size <= 9


def test_errors_of_one_step_keep_enough_elements_to_lean():
    shrunk, _ = shrunk_on(lambda job: np.maximum(right(job)[0], 1) - 1, "add", QUANTIZED_ADD)
    assert 9 <= shrunk.best.verdict.mismatches[0].count <= 12


def test_no_candidate_is_empty_broadcasts_or_lies_outside_the_device_file():
    seen = []

    def device(job):
        seen.append(job.case.inputs)
        raise Refusal("no")

    shrunk, _ = shrunk_on(device, "add", ADD, declared=DeviceFile({"min_rank": 3}))
    assert shrunk.best.case.inputs[0].shape == (1, 1, 1)
    assert all(a.size and len(a.shape) >= 3 and a.shape == b.shape for a, b in seen)
    with pytest.raises(InputError, match="device file leaves out"):
        shrunk_on(device, "add", ADD, declared=DeviceFile({"types": ["qi8"]}))


def test_the_limit_holds_and_is_reported():
    shrunk, bench = shrunk_on(lambda job: right(job)[0] + 9, "add", ADD, max_runs=5)
    assert bench.runs == 4 and shrunk.is_reduced and "--max-runs" in shrunk.remarks[0]


def test_a_tolerated_result_is_shrunk_only_if_strict():
    def device(job):
        return right(job)[0] * np.float32(1 + 4e-7)

    with pytest.raises(VerifError, match=r"does not fail.*--strict"):
        shrunk_on(device, "add", ADD)
    best = shrunk_on(device, "add", ADD, strict=True)[0].best
    assert (best.verdict.status, best.case.elements) == ("tolerated", 3)


def test_a_flaky_failure_is_called_so():
    runs = count()
    with pytest.raises(VerifError, match=r"is flaky.*then pass"):
        shrunk_on(lambda job: right(job)[0] + (next(runs) == 0), "add", ADD)


def test_a_case_that_does_not_fail_again_is_given_up():
    seen = set()

    def device(job):
        is_repeat = job.case.id in seen and job.case.elements < 10
        seen.add(job.case.id)
        return right(job)[0] + (0 if is_repeat else 9)

    shrunk, _ = shrunk_on(device, "add", ADD)
    assert shrunk.best.case.elements == 12 and "not again" in shrunk.remarks[0]


def test_an_operator_that_raises_on_odd_calls_is_survived(monkeypatch):
    add = operator_named("add")

    def infer(call):
        call.operands[0].shape[2]
        return add.infer(call)

    monkeypatch.setattr(session, "operator_named", lambda _: replace(add, infer=infer))
    shrunk, _ = shrunk_on(lambda job: right(job)[0] + 9, "add", ADD)
    assert shrunk.best.case.inputs[0].shape == (1, 1, 1)


def test_a_known_fault_is_followed_although_it_is_listed_for_one_data_pattern():
    def device(job):
        (result,) = right(job)
        return np.where(np.isnan(result), np.float32(0), result)

    cases = operator_named("resize").cases()
    special = next(c for c in cases if c.data == "special" and "f32_nearest" in c.id)
    shrunk, _ = shrunk_on(device, "resize", special.id)
    assert shrunk.best.case.elements == 2 and np.isnan(shrunk.best.stored.operands()[0]).all()
