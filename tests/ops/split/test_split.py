import re
from itertools import accumulate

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
from verif.core.rule import IllegalCall
from verif.core.tensor import Quantization
from verif.devices import WITNESSES
from verif.generate.build import build_case
from verif.generate.witness import witness
from verif.ops import operator_named
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.operands import with_quantization
from verif.ops.split import SPLIT
from verif.ops.split.calls import _SHARED_MODELS, _cut
from verif.ops.split.reference import lengths_of


def parts(data, **cut):
    case = SPLIT.case_of(_cut(np.shape(data), **cut))
    return [expected.values for expected in primary(case, data)]


@pytest.mark.parametrize("test", node_tests("Split", "split"), ids=lambda test: test.name)
def test_onnx_node_tests(test):
    data, *sizes = test.inputs
    how = {"sizes": tuple(sizes[0].tolist())} if sizes else {"count": len(test.outputs)}
    found = parts(data, axis=test.attributes.get("axis"), **how)
    for values, wanted in zip(found, test.outputs, strict=True):
        np.testing.assert_array_equal(values, wanted, strict=True)


@pytest.mark.parametrize(
    ("length", "cut", "wanted"),
    [
        (4, {"sizes": (2, 0, 2)}, [[0, 1], [], [2, 3]]),
        (10, {"count": 3}, [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]),
        (5, {"sizes": (1, -1, 1)}, [[0], [1, 2, 3], [4]]),
        (5, {"indices": (0, 2, 2)}, [[], [0, 1], [], [2, 3, 4]]),
    ],
)
def test_known_answers(length, cut, wanted):
    assert [part.tolist() for part in parts(np.arange(length), **cut)] == wanted


def test_a_count_may_leave_nothing_for_the_last_part():
    assert lengths_of(_cut((4,), count=3)) == [2, 2, 0]


@pytest.mark.parametrize(
    ("cut", "text"),
    [
        ({"count": 3}, "nothing for the last part"),
        ({"sizes": ()}, "at least one size"),
        ({"indices": (5,)}, "from 0 to the axis's length"),
        ({"indices": (-1,)}, "from 0 to the axis's length"),
        ({"indices": (0,) * 1024}, "at most 1024 parts"),
        ({"count": 2, "fed": "sizes"}, "sizes must be stated"),
        ({"indices": (), "fed": "indices"}, "must not be empty"),
    ],
)
def test_illegal_calls(cut, text):
    with pytest.raises(IllegalCall, match=text):
        SPLIT.case_of(_cut((4,), **cut))


@pytest.mark.parametrize(
    ("cut", "defect"),
    [
        ({"sizes": (1, 3), "fed": "axis"}, "unknown_axis_taken_as_last"),
        ({"sizes": (-1,)}, "only_size_not_inferred"),
    ],
)
def test_valid_models_that_tensorflow_refuses(cut, defect):
    built = build_case(SPLIT.case_of(_cut((4, 6), **cut)), 0, ["tf", "tflite"])
    assert witness(built, "tf").detail.startswith(defect)
    assert witness(built, "tflite").status == "agrees"


@pytest.mark.parametrize(("zero_point", "has_model"), [(0, True), (5, False)])
def test_tflite_gives_16_bit_values_no_zero_point(zero_point, has_model):
    call = _cut((4,), count=2).in_type(DType.QI16)
    case = SPLIT.case_of(with_quantization(call, Quantization((0.5,), (zero_point,))))
    assert (SPLIT.obstacle(case, "tflite") is None) == has_model


def test_a_fed_axis_that_is_not_stated_is_the_default():
    case = SPLIT.case_of(_cut((4, 6), count=2, fed="axis"))
    operands = SPLIT.operand_values(case, 0)
    assert operands[1].tolist() == 0
    assert [part.shape for part in run_on("litert", case, *operands)] == [(2, 6), (2, 6)]


@pytest.mark.parametrize(
    ("name", "advisory"),
    [
        ("split_3_f32_axis0_count2_opset13_refused", False),
        ("split_4_f32_axis0_count3_opset18_advisory", True),
        ("split_5_f32_axis0_count4_opset18_advisory", True),
    ],
)
def test_counts_without_an_agreed_answer(name, advisory):
    case = cases_of("split")[name]
    assert case.expects_refusal and case.advisory == advisory


@quick
@given(st.lists(st.integers(0, 4), min_size=2, max_size=5), st.integers(-3, 2))
def test_sizes_and_indices_agree_with_numpy(sizes, axis):
    shape = [2, 3, 4]
    shape[axis] = sum(sizes)
    data = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    indices = tuple(accumulate(sizes[:-1]))
    for how in ({"sizes": tuple(sizes)}, {"indices": indices}):
        found = parts(data, axis=axis, **how)
        for values, wanted in zip(found, np.split(data, indices, axis), strict=True):
            np.testing.assert_array_equal(values, wanted, strict=True)


@pytest.mark.parametrize("dtype", [DType.F32, DType.QI8])
@pytest.mark.parametrize("cuts", _SHARED_MODELS)
def test_one_model_is_fed_several_ways(cuts, dtype):
    assert_one_model([cases_of("split")[SPLIT.case_of(cut.in_type(dtype)).id] for cut in cuts])


def test_every_pair_of_arguments_occurs():
    def row(case):
        attributes, axis = case.attributes.stated, case.attributes.stated.get("axis")
        return {
            "method": next(name for name in ("count", "sizes", "indices") if name in attributes),
            "rank": len(case.operands[0].shape),
            "axis": "omitted" if axis is None else "negative" if axis < 0 else "positive",
            "opset": attributes["opset"],
            "fed": case.operands[1].dtype if len(case.operands) > 1 else None,
            "dtype": case.dtype,
        }

    rows = [row(case) for case in results_of("split")]
    common = {
        "method": ("count", "sizes", "indices"),
        "axis": ("omitted", "negative", "positive"),
        "opset": (13, 18),
    }
    fed = {"fed": (None, DType.I32, DType.I64)}
    assert not missing_pairs(rows, {**common, "dtype": TYPES})
    assert not missing_pairs(rows, {**fed, "dtype": TYPES})
    # A count is never an input, and the axis, which can be, is int32.
    assert missing_pairs(rows, {**common, **fed, "rank": range(1, 6)}) == {
        (("method", "count"), ("fed", DType.I64))
    }


# Kinds of fault that the catalogue lacks, and what a case needs in order to show them.
NEEDS = {
    "indices read as sizes": lambda case: len(case.attributes.indices or ()) > 1,
    "tail past 256 lanes": lambda case: 257 in lengths_of(case),
    "value edges": lambda case: case.data == "extremes" or case.dtype is DType.BOOL,
}


@pytest.mark.parametrize("fault", NEEDS)
def test_each_format_and_type_can_show_the_fault(fault):
    assert not shares_that_miss("split", NEEDS[fault])


@pytest.mark.parametrize(
    ("fault", "shape", "cut", "wanted"),
    [
        ("remainder_in_last_part", (7,), {"count": 3}, [[0, 1], [2, 3], [4, 5, 6]]),
        ("remainder_spread", (7,), {"count": 3}, [[0, 1, 2], [3, 4], [5, 6]]),
        ("sizes_ignored", (4,), {"sizes": (1, 3)}, [[0, 1], [2, 3]]),
        ("sizes_read_as_indices", (6,), {"sizes": (1, 3, 2)}, [[0], [1, 2], [3, 4, 5]]),
        ("starts_assume_equal_parts", (4,), {"sizes": (1, 2, 1)}, [[0], [1, 2], [2]]),
        ("outer_axes_ignored", (2, 2), {"axis": 1, "count": 2}, [[[0], [1]], [[2], [3]]]),
    ],
)
def test_faults_do_what_they_say(fault, shape, cut, wanted):
    case = SPLIT.case_of(_cut(shape, **cut))
    found = faulty(fault, case, np.arange(np.prod(shape)))
    assert [part.tolist() for part in found] == wanted


# A word of each rule, and what the witnesses say when they enforce it.
REASONS = {
    "axis must lie": r"must be in range|split_dim <|axis_value|attribute 'axis'",
    "at least one axis": r"must be in range|axis_value|Rank=0",
    "must divide": r"evenly|even split",
    "be positive": r"at least minimum 1|num_splits|lower than 1",
    "not sum": r"pieces of size|must either match|must sum|[Ss]um of|exceeds the remaining",
    "negative": r"must be >= 0|number of elements overflowed",
    "at most one": r"one -1",
    "each output": r"equal to num_outputs|NumElements\(size_splits\)|number of splits",
    "not have both": r"Both 'split'",
    "have one of": r"Neither 'split'",
}


@pytest.mark.parametrize("format_name", ["tf", "tflite", "onnx"])
def test_refusals_are_for_the_stated_reason(format_name):
    operator = operator_named("split")
    required = [case for case in cases_of("split").values() if case.rule and not case.advisory]
    for case in required:
        if operator.obstacle(case, format_name) is None:
            (reason,) = (reason for word, reason in REASONS.items() if word in case.rule.text)
            operands = operator.operand_values(case, 0)
            outcome = run_on(WITNESSES[format_name].name, case, *operands)
            assert isinstance(outcome, Refusal) and not isinstance(outcome, NoKernel), case.id
            assert re.search(reason, str(outcome)), (case.id, outcome)
