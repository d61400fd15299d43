"""Bugs that are in no catalogue. LiteRT or NumPy does the wrong thing, not our references."""

from itertools import islice

import numpy as np
import pytest

from tests.diagnose.devices import diagnosis_of, right
from tests.ops.support import run_on
from verif.core.data import Stream, distinct
from verif.core.tensor import Quantization
from verif.diagnose.hypotheses import hypotheses
from verif.ops import operator_named, operator_names, typed


def litert(stored, operands=None, op=None, **attributes):
    case = typed(stored.case).with_attributes(**attributes).but(op=op or stored.op)
    return run_on("litert", case, *(operands or stored.operands()))


def only_group(found):
    (group,) = found.groups
    return group


@pytest.mark.parametrize("catalogue", [False, True])
def test_quantized_sub_that_adds_is_named(cases, catalogue):
    def device(stored):
        return litert(stored, op="add") if stored.case.dtype.is_quantized else None

    found = diagnosis_of(cases["sub"], device, "tflite", catalogue)
    group = only_group(found)
    assert (group.title, group.gravity) == ("add is computed instead", "garbage")
    assert "with a quantized type" in group.rule
    assert found.findings[0].dtypes == ("qi8", "qu8", "qi16") and not found.findings[0].tentative


def test_exchanged_operands_are_named(cases):
    def device(stored):
        left, right_hand = stored.operands()
        is_plain = stored.dtype == "i32" and stored.settings["activation"] == "none"
        return [np.asarray(right_hand - left)] if is_plain else None

    plain = [stored for stored in cases["sub"] if stored.settings["activation"] == "none"]
    title = only_group(diagnosis_of(plain, device)).title
    assert title == "input 0 (left) and input 1 (right) are exchanged"


def test_a_misread_attribute_is_named(cases):
    def device(stored):
        (data, *_), settings = stored.operands(), stored.settings
        return [np.pad(data, settings["pads"], "symmetric")] if data.size else None

    group = only_group(diagnosis_of(cases["mirrorpad"], device))
    assert group.title == "mode is always taken as symmetric" and "mode = reflect" in group.rule


def test_one_call_in_many_types_is_one_match(cases):
    first = next(
        s for s in cases["mirrorpad"] if s.settings["mode"] == "reflect" and s.case.elements > 50
    )
    call = first.case.attributes, first.case.operands[0].shape, first.case.data
    same = [
        s
        for s in cases["mirrorpad"]
        if (s.case.attributes, s.case.operands[0].shape, s.case.data) == call
    ]
    found = diagnosis_of(same, lambda s: [np.pad(s.operands()[0], s.settings["pads"], "symmetric")])
    assert len(same) > 3 and [finding.tentative for finding in found.findings] == [True]


def test_an_ignored_attribute_is_named(cases):
    found = diagnosis_of(cases["max_pool2d"], lambda s: litert(s, activation=None), "tflite")
    assert only_group(found).title == "activation is ignored"


def test_an_ignored_zero_point_is_named(cases):
    def device(stored):
        if stored.dtype != "qi8":
            return None
        case = typed(stored.case)
        without = Quantization(case.operands[0].quantization.scale, (0,))
        return run_on("litert", case.with_operand(0, quantization=without), *stored.operands())

    group = only_group(diagnosis_of(cases["abs"], device, "tflite"))
    assert group.title == "the input has its zero point ignored"


def test_a_narrower_type_is_one_group_across_operators(cases):
    def device(stored):
        narrowed = [values.astype(np.float16).astype(np.float32) for values in right(stored)]
        return narrowed if stored.dtype == "f32" and stored.case.data == "distinct" else None

    with np.errstate(over="ignore"):
        group = only_group(diagnosis_of(cases["square"] + cases["sub"], device))
    assert group.title == "the result has only the precision of f16"
    assert (set(group.operators), group.gravity) == ({"square", "sub"}, "near_miss")


@pytest.mark.parametrize("types", [("qu8",), ("qi8", "qu8", "qi16", "f32")])
@pytest.mark.parametrize("stands_for_zero", [False, True])
def test_an_all_zero_relu_is_not_called_a_sign_extension(cases, types, stands_for_zero):
    def device(stored):
        (spec,) = stored.case.outputs
        blank = np.full(spec.shape, spec.stored_zero * stands_for_zero, spec.dtype.storage)
        return [blank] if stored.dtype in types else None

    found = diagnosis_of(cases["relu"], device, "tflite", catalogue=True)
    assert found.findings == ()
    assert found.groups[0].title.startswith(("the output is all zeros", "every output element is"))


def test_a_match_on_two_cases_is_only_consistent_with_them(cases):
    spoilt = [s.id for s in cases["sub"] if s.dtype == "f32" and s.case.elements > 100][:2]
    chosen = [stored for stored in cases["sub"] if stored.id in spoilt or stored.dtype != "f32"]
    found = diagnosis_of(chosen, lambda s: litert(s, op="add") if s.id in spoilt else None)
    (finding,) = found.findings
    assert finding.tentative and finding.claim == "consistent with: add is computed instead"
    assert all(group.title != "add is computed instead" for group in found.groups)


@pytest.mark.parametrize("op", ["sub", "relu", "max_pool2d"])
def test_a_correct_and_a_noisy_device_get_no_diagnosis(cases, op):
    found = diagnosis_of(cases[op], lambda stored: None, catalogue=True)
    assert (found.findings, found.groups) == ((), ())

    def noise(stored):
        return [distinct(spec, Stream(1, stored.id)) for spec in stored.case.outputs]

    found = diagnosis_of(cases[op], noise, catalogue=True)
    assert found.findings == ()
    assert all(group.title.endswith("with no pattern that is known") for group in found.groups)


@pytest.mark.parametrize(
    "op", [op for op in operator_names() if op != "graph" and operator_named(op).keeps_state]
)
def test_the_inputs_of_later_invocations_are_no_further_operands(op):
    operator = operator_named(op)
    case = max(islice(operator.cases(), 50), key=lambda each: each.invocations)
    names = {fault.name for fault in hypotheses(operator, [case])}
    assert names >= {fault.name for fault in hypotheses(operator, [case.invocation()])} != set()
