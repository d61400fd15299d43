"""Values derived by hand, and what LiteRT cannot witness."""

import math

import numpy as np
import pytest

from tests.ops.support import accepts, cases_of, format_answer, primary, run_on
from verif.check.judge import fits
from verif.core.call import Call
from verif.core.rule import IllegalCall
from verif.core.tensor import TensorSpec
from verif.generate.build import build_case
from verif.ops import operator_named
from verif.ops.kit.arithmetic import int16_curves as curves
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.types import F32, I32, QI8, QI16
from verif.ops.stateful.family import constant
from verif.ops.stateful.lstm_calls import Table
from verif.ops.stateful.lstm_operands import Size, names
from verif.ops.stateful.lstm_reference import CURVE_ERROR, normalized
from verif.ops.stateful.rnn_family import SequenceRnn
from verif.ops.stateful.svdf_reference import Svdf

LSTM = "unidirectional_sequence_lstm"


def flat(outputs):
    return np.concatenate([each.values.ravel() for each in outputs]).tolist()


def fault_named(op, name):
    return next(fault for fault in operator_named(op).catalogue if fault.name == name)


def test_svdf_gives_the_values_of_the_public_report():
    counting = [case for case in cases_of("svdf").values() if case.data == "counting"]
    assert [case.operands[2].dtype for case in counting] == [F32, QI16, QI8]
    for case in counting:
        built = build_case(case, 1, ["tflite"])
        for answer in built.answers:
            results = np.array(flat(answer.outputs)) - case.outputs[0].stored_zero
            assert results.tolist() == [4, 11, 20, 30]
    wrong = fault_named("svdf", "every_second_tap").outcome(case, built.operands)
    assert (np.ravel(wrong).astype(int) + 128).tolist() == [0, 3, 6, 10]


def test_an_svdf_unit_sums_neighbouring_filters():
    operands = TensorSpec(F32, (1, 1)), constant(F32, 4, 1), constant(F32, 4, 2), constant(F32, 2)
    case = operator_named("svdf").case_of(Call(F32, operands, Svdf(rank=2)).invoked(2))
    outputs = primary(case, [1], [1, 2, 3, 4], [[10, 1]] * 4, [0.5, -0.5], [2])
    assert flat(outputs) == [3.5, 6.5, 36.5, 83.5]


def integer_svdf(state, **stated):
    whole = quantized(QI8, (), 1).quantization
    operands = (
        TensorSpec(QI8, (1, 1), whole),
        TensorSpec(QI8, (1, 1), whole, constant=True),
        TensorSpec(state, (1, 1), whole, constant=True),
        constant(I32, 1),
    )
    call = Call(QI8, operands, Svdf(state_scale=1.0, **stated), (quantized(QI8, (), 4),))
    return operator_named("svdf").case_of(call)


def test_an_8_bit_state_saturates_where_tflm_wraps():
    case, operands = integer_svdf(QI8, state_zero_point=27), ([60], [2], [1], [0])
    assert flat(primary(case, *operands)) == flat(format_answer("litert", case, *operands)) == [25]
    (tolerated,) = operator_named("svdf").tolerated_answers
    arrays = [
        np.full(s.shape, x, s.dtype.storage) for s, x in zip(case.operands, operands, strict=True)
    ]
    assert flat(tolerated.compute(case, arrays)) == [-34]  # 147 wraps to -109, which is -136.


def test_a_sum_past_32_bits_wraps_only_in_the_kernel():
    case, operands = integer_svdf(QI16, activation="relu"), ([1], [1], [1], [2**31 - 1])
    assert flat(primary(case, *operands)) == [127]
    assert flat(format_answer("litert", case, *operands)) == [0]


def test_an_rnn_goes_on_where_the_last_invocation_ended():
    operands = (
        TensorSpec(F32, (2, 1, 1)),
        constant(F32, 1, 1),
        constant(F32, 1, 1),
        constant(F32, 1),
    )
    call = Call(F32, operands, SequenceRnn(activation="relu", time_major=True)).invoked(2)
    case = operator_named("unidirectional_sequence_rnn").case_of(call)
    assert flat(primary(case, [1, 2], [2], [0.5], [1], [0, -9])) == [3, 6.5, 4.25, 0]


def one_cell(given, inputs=(1, 1), **stated):
    """Two invocations. Constants that are not given are zero, which opens a gate by half."""
    call = Table(False, F32, F32).call(Size(1, 1, 1), batch=1, **stated)
    case = operator_named("lstm_cell").case_of(call.invoked(2))
    return flat(primary(case, inputs[0], *(given.get(n, 0) for n in names(call)), inputs[1]))


def test_an_lstm_cell_by_hand():
    linear = {"input_to_cell": 4, "recurrent_to_cell": 2}
    # The cell state is 2, and then 1 + 3.
    assert one_cell(linear, activation="relu") == [1, 2]
    assert one_cell(linear, activation="relu", cell_clip=3.0) == [1, 1.5]
    projected = linear | {"projection": 3, "projection_bias": -1}
    stated = {"projection": True, "projection_bias": True, "projection_clip": 6.0}
    assert one_cell(projected, activation="relu", **stated) == [2, 6]
    # A forget gate of 3/4 admits 1/4: the cell state is 1, and then 3/4 + 5/4.
    coupled = linear | {"bias_forget": math.log(3)}
    assert one_cell(coupled, activation="relu", cifg=True) == pytest.approx([0.5, 1])
    # The output gate sees the new cell state of 2, and opens by 3/4.
    peeping = linear | {"peephole_output": math.log(3) / 2}
    assert one_cell(peeping, activation="relu", peepholes=True)[0] == pytest.approx(1.5)


def test_a_gate_that_is_shut_far_past_float32_gives_zero():
    assert one_cell({"input_to_cell": 1, "bias_output": -735}) == [0, 0]


def test_a_normalized_line_holds_every_line_within_its_radius():
    x = Ball(np.array([[1.0, 2.0, 4.0, 9.0]]), np.array([[0.1, 0.0, 0.3, 0.2]]))
    corners = x.value + x.radius * (np.array(list(np.ndindex(2, 2, 2, 2))) * 2 - 1)
    results = (corners - corners.mean(axis=1, keepdims=True)) / corners.std(axis=1, keepdims=True)
    ball = normalized(x)
    assert (np.abs(results - ball.value) <= ball.radius).all() and ball.radius.max() < 0.3


def test_the_bound_of_a_long_sequence_stops_at_its_ceiling():
    operands = (
        TensorSpec(F32, (1, 40, 1)),
        constant(F32, 1, 1),
        constant(F32, 1, 1),
        constant(F32, 1),
    )
    case = operator_named("unidirectional_sequence_rnn").case_of(Call(F32, operands, SequenceRnn()))
    (expected,) = primary(case, [0] * 40, [1], [3], [0])
    assert accepts(expected, [0] * 39 + [2**-11], F32)[-1]
    assert not accepts(expected, [0] * 39 + [2**-9], F32)[-1]


def test_the_allowance_for_a_curve_admits_both_kernels():
    x = np.arange(-(2**15), 2**15, 7)
    sigmoid, tanh = 1 / (1 + np.exp(-x / 4096)), np.tanh(x / 4096)
    for kernel, exact in (
        (curves.gemmlowp_sigmoid(x), sigmoid),
        (curves.tabled_sigmoid(3 * x), sigmoid),
        (curves.gemmlowp_tanh(x), tanh),
        (curves.tabled_tanh(3 * x), tanh),
    ):
        assert np.abs(kernel / 2**15 - exact).max() < CURVE_ERROR


def is_beyond_litert(case):
    defects = operator_named(case.op).defects
    return not case.rule and any(d.device == "litert" and d.applies(case) for d in defects)


@pytest.mark.parametrize("op", ["svdf", LSTM, "lstm_cell"])
def test_the_integer_kernels_keep_the_bound_where_litert_is_no_witness(op):
    cases = [c for c in cases_of(op).values() if c.dtype.is_quantized and is_beyond_litert(c)]
    assert cases
    for case in cases:
        answers = {answer.name: answer for answer in build_case(case, 42, ["tflite"]).answers}
        # Rounding twice can be off by more than the half step that the bound allows.
        emulated = answers.get("litert_single") or answers["tflite_micro"]
        assert fits(case, emulated.values, [answers["exact"]]), case.id


def test_tflm_matches_its_emulations_bit_for_bit():
    pytest.importorskip("tflite_micro")
    lstms = (c for c in cases_of(LSTM).values() if c.dtype is QI16 or c.label[:1] == ("cell13",))
    svdfs = (c for c in cases_of("svdf").values() if "state8" in c.id)
    for case in (*lstms, *svdfs):
        built = build_case(case, 42, ["tflite"])
        by_name = {answer.name: answer for answer in built.answers}
        answer = by_name.get("tflite_micro") or by_name["litert"]
        assert fits(case, run_on("tflite-micro", case, *built.operands), [answer]), case.id


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        ({"cell_scale": 0.001}, "power of two"),
        ({"activation": "relu"}, "only tanh"),
        ({"hidden_scale": 0.5}, "only a quantized projection"),
        ({"cifg": True}, "number of inputs must be 10"),
    ],
)
def test_an_integer_lstm_names_what_it_cannot_take(stated, message):
    call = Table(True, QI8, QI8).call().with_attributes(**stated)
    with pytest.raises(IllegalCall, match=message):
        operator_named(LSTM).case_of(call)
