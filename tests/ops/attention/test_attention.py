"""attention, against values worked out by hand, ONNX's node tests and a stand-in witness."""

import math

import numpy as np
import pytest

from tests.ops.attention.stating import expected, f32, result, stated
from tests.ops.onnx_nodes import node_tests
from tests.ops.support import accepts, cases_of, run_on
from verif.check.judge import judge
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named
from verif.ops.attention.attention.attributes import lengths_of

ATTENTION = operator_named("attention")


def column(*values):
    """One batch and one head, with a token for each value."""
    return f32(values).reshape(1, 1, -1, 1)


def flat(*arrays, **attributes):
    return np.ravel(result("attention", *arrays, **attributes)).tolist()


def test_the_default_scale_is_that_of_the_head_size():
    # The scores are 0 and 4 / sqrt(4).
    query, keys = np.ones((1, 1, 1, 4), np.float32), f32([[[[0] * 4, [1] * 4]]])
    assert flat(query, keys, column(0, 1)) == pytest.approx([1 / (1 + math.exp(-2))])


def test_causal_queries_count_the_past_keys():
    zeros, past = column(0, 0), (column(0), column(3))
    y, _, present = expected("attention", zeros, zeros, column(5, 10), *past, is_causal=True)
    assert y.values.ravel().tolist() == [4, 6]
    assert present.values.ravel().tolist() == [3, 5, 10] and not present.intervals


def test_the_upper_left_diagonal_of_onnx_1_21_s_text_is_only_tolerated():
    arrays = column(0, 0), column(0, 0), column(5, 10), column(0), column(3)
    case = stated("attention", *arrays, is_causal=True)
    _, earlier = ATTENTION.answers(case, arrays, ["onnx"])
    assert earlier.is_tolerated and earlier.values[0].ravel().tolist() == [3, 4]


def test_causal_queries_end_at_the_last_valid_key_and_one_without_keys_gives_zero():
    arrays = column(0, 0, 0), column(0, 0, 0, 0), column(2, 4, 50, 60), np.array([2])
    assert flat(*arrays, nonpad_kv_seqlen=(2,), is_causal=True, opset=24) == [0, 2, 3]


def test_neighbouring_query_heads_share_a_key_head():
    query, key = np.zeros((1, 1, 4), np.float32), np.zeros((1, 1, 2), np.float32)
    assert flat(query, key, f32([[[7, 9]]]), q_num_heads=4, kv_num_heads=2) == [7, 7, 9, 9]


def test_a_short_mask_hides_the_last_keys():
    arrays = column(0), column(0, 0, 0), column(2, 4, 90), np.ones((1, 2), bool)
    assert flat(*arrays, mask="boolean", opset=24) == [3]


def test_the_softcap_does_not_revive_a_masked_key_but_onnx_1_21_is_tolerated():
    arrays = column(0), column(0, 0), column(0, 1), np.array([[True, False]])
    case = stated("attention", *arrays, mask="boolean", softcap=1.0)
    primary, earlier = ATTENTION.answers(case, arrays, ["onnx"])
    assert primary.values[0].item() == 0
    assert earlier.is_tolerated
    assert earlier.values[0].item() == pytest.approx(1 / (1 + math.e))


def test_a_query_without_keys_may_give_nan_but_no_other_number():
    arrays = column(0), column(0, 0), column(2, 4), np.zeros((1, 2), bool)
    _, earlier = ATTENTION.answers(stated("attention", *arrays, mask="boolean"), arrays, ["onnx"])
    verdicts = [accepts(earlier.outputs[0], [y], DType.F32) for y in (0, np.nan, 3)]
    assert verdicts == [[True], [True], [False]]


def test_the_f32_bound_is_some_tens_of_roundings():
    (y,) = expected("attention", column(1), column(1, 1), column(1, 3))
    assert accepts(y, [2 + 2**-20], DType.F32) == [True]
    assert accepts(y, [2 + 2**-16], DType.F32) == [False]


@pytest.mark.parametrize(
    ("name", "gain"),
    [
        ("attention_2x4x3x8_bf16_with2x2x5x8_2x2x5x6_scale0.0009765625", 0.95),
        ("attention_1x2x9x64_f16_with1x2x9x64_1x2x9x64", 0.85),
    ],
)
def test_a_16_bit_result_that_is_too_small_fits_no_answer(name, gain):
    case = cases_of("attention")[name]
    answers = ATTENTION.answers(case, ATTENTION.operand_values(case, 1), ["onnx"])
    wrong = case.dtype.from_real(gain * case.dtype.to_real(answers[0].values[0]))
    assert judge(case, [wrong], answers).is_failure


@pytest.mark.parametrize(
    ("further", "attributes", "text"),
    [
        ([column(0)], {}, "past keys and values or neither"),
        ([f32([[0, 0]])], {"mask": "boolean"}, "must have the type bool"),
        ([f32([[0]])], {"mask": "additive", "opset": 24}, "one column"),
        ([f32([[0, np.nan]])], {"mask": "additive"}, "NaN"),
        ([np.array([3])], {"nonpad_kv_seqlen": (3,), "opset": 24}, "number of keys"),
        ([np.array([1])], {"nonpad_kv_seqlen": (1,)}, "opset 24"),
        ([], {"scale": -1.0}, "not negative"),
    ],
)
def test_calls_without_a_defined_result_are_rejected(further, attributes, text):
    with pytest.raises(IllegalCall, match=text):
        stated("attention", column(0), column(0, 0), column(1, 2), *further, **attributes)


def test_onnx_node_tests_fit_the_answer_of_their_release():
    earlier = []
    for test in node_tests("Attention", "attention"):
        _, _, _, mask, past, _, valid = [*test.inputs, *[None] * 4][:7]
        attributes = test.attributes | {"opset": test.opset}
        if mask is not None:
            attributes["mask"] = "boolean" if mask.dtype == bool else "additive"
        if valid is not None:
            attributes["nonpad_kv_seqlen"] = tuple(valid.tolist())
        if len(test.outputs) > (1 if past is None else 3):
            attributes.setdefault("qk_matmul_output_mode", 0)
        arrays = [each for each in test.inputs if each is not None]
        case = stated("attention", *arrays, **attributes)
        verdict = judge(case, test.outputs, ATTENTION.answers(case, arrays, ["onnx"]))
        assert not verdict.is_failure, (test.name, verdict.message)
        if verdict.answer != "exact":
            earlier.append((verdict.answer, "qk_matmul" in test.name))
    assert set(earlier) == {("mask_before_softcap", True)}


def _spelt_out(case, operands):
    """The same call in f32, with a whole mask and a positive scale, which ONNX Runtime runs."""
    pairs = zip(case.operands, operands, strict=True)
    arrays = [f32(s.dtype.to_real(x)) if s.dtype.is_float else x for s, x in pairs]
    attributes, scores = dict(case.attributes.stated), lengths_of(case).scores
    if attributes.get("scale") == 0:
        arrays[0], attributes["scale"] = 0 * arrays[0], 1.0
    if "mask" in attributes:
        mask = arrays[3]
        arrays[3] = np.full(scores, -np.inf, np.float32)
        columns = mask.shape[-1] if attributes.get("opset") == 24 else scores[-1]
        arrays[3][..., :columns] = np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
        attributes["mask"] = "additive"
    return stated("attention", *arrays, **attributes), arrays


def test_cases_that_no_runtime_confirms_agree_with_an_equivalent_f32_model():
    checked = 0
    for case in cases_of("attention").values():
        is_unwitnessed = case.dtype is DType.BF16 or any(d.applies(case) for d in ATTENTION.defects)
        if is_unwitnessed and not case.rule:
            operands = ATTENTION.operand_values(case, 1)
            other, arrays = _spelt_out(case, operands)
            outputs = [case.dtype.from_real(y) for y in run_on("onnxruntime", other, *arrays)]
            primary = ATTENTION.answers(case, operands, ["onnx"])[:1]
            assert not judge(case, outputs, primary).is_failure, case.id
            checked += 1
    assert checked
