"""lstm, gru and rnn: hand-derived values, ONNX's node tests, and the bound against kernels."""

import math

import numpy as np
import pytest

from tests.ops.onnx_nodes import node_tests
from tests.ops.stated_calls import answers_of, results, stated_case
from tests.ops.support import accepts, cases_of, primary, run_on
from verif.core.dtypes import DType
from verif.core.rule import IllegalCall
from verif.ops import operator_named

ROLES = ("b", "sequence_lens", "initial_h", "initial_c", "p")
PARAMETERS = ("activation_alpha", "activation_beta")


def f32(values, *shape):
    return np.array(values, np.float32).reshape(shape)


def flat(op, *operands, **attributes):
    return [np.ravel(each).tolist() for each in results(op, *operands, **attributes)]


def running_sum(x, *more, directions=1, **attributes):
    """An rnn in which h becomes x + 2h."""
    w, r = f32([1] * directions, -1, 1, 1), f32([2] * directions, -1, 1, 1)
    return flat("rnn", x, w, r, *more, activations=["Relu"] * directions, **attributes)


@pytest.mark.parametrize(
    "op, prefix, count",
    [("lstm", "lstm", 4), ("gru", "gru", 4), ("rnn", "simple_rnn", 3), ("rnn", "rnn", 1)],
)
def test_onnx_node_tests_are_reproduced(op, prefix, count):
    tests = node_tests(op.upper(), prefix)
    assert len(tests) >= count
    for test in tests:
        optional = zip(ROLES, test.inputs[3:], strict=False)
        given = [role for role, each in optional if each is not None]
        outputs = ["y", "y_h"][-len(test.outputs) :]
        operands = [each for each in test.inputs if each is not None]
        case = stated_case(op, *operands, optional_inputs=given, outputs=outputs, **test.attributes)
        for expected, theirs in zip(primary(case, *operands), test.outputs, strict=True):
            assert all(accepts(expected, theirs, DType.F32)), test.name


def test_each_direction_runs_its_own_way_and_writes_y_by_the_steps_of_x():
    y, y_h = running_sum(f32([1, 2, 4], 3, 1, 1), directions=2, direction="bidirectional")
    assert (y[0::2], y[1::2], y_h) == ([1, 4, 12], [21, 10, 4], [12, 21])


@pytest.mark.parametrize(
    "direction, y, y_h", [("forward", [21, 44, 0], 44), ("reverse", [45, 22, 0], 45)]
)
def test_padding_is_skipped_in_both_directions(direction, y, y_h):
    more = np.array([2], np.int32), f32(10, 1, 1, 1)
    given = {"optional_inputs": ["sequence_lens", "initial_h"], "direction": direction}
    assert running_sum(f32([1, 2, 99], 3, 1, 1), *more, **given) == [y, [y_h]]


def test_an_empty_sequence_keeps_its_state_and_zero_is_tolerated():
    one = f32(1, 1, 1, 1)
    given = {"optional_inputs": ["sequence_lens", "initial_h"]}
    answers = answers_of(stated_case("rnn", one, one, one, np.array([0], np.int32), one, **given))
    for name, of_y, of_y_h in [("exact", [0], [1]), ("open_padding", [0, 1, 2], [0, 1])]:
        for expected, right in zip(answers[name], (of_y, of_y_h), strict=True):
            assert [v for v in range(3) if accepts(expected, v, DType.F32)[0]] == right


def test_lstm_gates_are_input_output_forget_cell_and_the_output_peeps_at_the_new_cell():
    one, w, r = f32(1, 1, 1, 1), f32([2, 3, 5, 7], 1, 4, 1), f32([0] * 4, 1, 4, 1)
    given = {"optional_inputs": ["initial_c", "p"], "activations": ["Relu"] * 3}
    operands = one, w, r, one, f32([10, 100, 20], 1, 3)
    cell = (5 + 20) * 1 + (2 + 10) * 7
    assert flat("lstm", *operands, **given)[1:] == [[(3 + 100 * cell) * cell], [cell]]
    assert flat("lstm", *operands, input_forget=True, **given)[2] == [(1 - 12) * 1 + 12 * 7]


def test_clip_holds_every_activations_argument_but_not_the_stored_cell():
    one, four = f32(1, 1, 1, 1), f32([9] * 4, 1, 4, 1)
    given = {"optional_inputs": ["initial_c"], "activations": ["Relu"] * 3, "clip": 2.0}
    assert flat("lstm", one, four, four, 5 * one, **given)[1:] == [[2 * 2], [2 * 5 + 2 * 2]]


@pytest.mark.parametrize("linear, new", [(False, 5 + 7 * 3 * 2 + 11 + 13), (True, 5 + 3 * 27 + 11)])
def test_the_reset_gate_of_gru_takes_in_the_second_bias_only_if_linear(linear, new):
    one, w, r = f32(1, 1, 1, 1), f32([0.25, 3, 5], 1, 3, 1), f32([0, 0, 7], 1, 3, 1)
    given = {"optional_inputs": ["b", "initial_h"], "activations": ["Relu"] * 2}
    b = f32([0, 0, 11, 0, 0, 13], 1, 6)
    _, y_h = flat("gru", one, w, r, b, 2 * one, linear_before_reset=linear, **given)
    assert y_h == [0.75 * new + 0.25 * 2]


@pytest.mark.parametrize(
    "name, parameters, below, above",
    [
        ("Affine", (3.0, 1.0), -5, 2.5),
        ("LeakyRelu", (), -0.02, 0.5),
        ("ThresholdedRelu", (), 0, 0),
        ("ThresholdedRelu", (-3.0,), -2, 0.5),
        ("ScaledTanh", (3.0, 2.0), 3 * math.tanh(-4), 3 * math.tanh(1)),
        ("HardSigmoid", (), 0.1, 0.6),
        ("Elu", (), math.expm1(-2), 0.5),
        ("Softsign", (), -2 / 3, 1 / 3),
        ("Softplus", (), math.log1p(math.exp(-2)), math.log1p(math.exp(0.5))),
    ],
)
def test_activations_and_their_defaults(name, parameters, below, above):
    lists = {key: [value] for key, value in zip(PARAMETERS, parameters, strict=False)}
    one = f32(1, 1, 1, 1)
    y, _ = flat("rnn", f32([-2, 0.5], 1, 2, 1), one, one, activations=[name], **lists)
    assert y == pytest.approx([below, above], rel=1e-6)


def test_only_an_activation_with_an_alpha_takes_one_and_going_by_position_is_tolerated():
    x, ones = f32(-8, 1, 1, 1), f32([1, 1], 2, 1, 1)
    given = {"activations": ["Relu", "LeakyRelu"], "activation_alpha": [0.5, 0.25]}
    answers = answers_of(stated_case("rnn", x, ones, ones, direction="bidirectional", **given))
    assert answers["exact"][1].values.ravel().tolist() == [0, -4]
    assert answers["parameters_by_position"][1].values.ravel().tolist() == [0, -2]


@pytest.mark.parametrize(
    "x, r, attributes, message",
    [
        ([np.nan], 1, {}, "finite"),
        ([1e38, 1e38], 8, {"activations": ["Relu"]}, "overflow"),
        ([1e-9] * 12, 8, {}, "fewer steps"),
        ([1], 1, {"activations": ["ScaledTanh"]}, "no defaults"),
        ([1], 1, {"outputs": ["y_c"]}, "some of y, y_h"),
        ([1], 1, {"optional_inputs": ["b"]}, "name each input"),
    ],
)
def test_a_call_without_a_sharp_result_is_rejected(x, r, attributes, message):
    with pytest.raises(Exception, match=message) as raised:
        stated_case("rnn", f32(x, -1, 1, 1), f32(1, 1, 1, 1), f32(r, 1, 1, 1), **attributes)
    assert isinstance(raised.value.__cause__ or raised.value, IllegalCall)


def _as_onnxruntime_takes_it(case, operands):
    """In f32 and layout 0, with its hidden size."""
    roles = ("x", "w", "r", *(case.attributes.optional_inputs or ()))
    arrays = []
    for role, spec, values in zip(roles, case.operands, operands, strict=True):
        real = spec.dtype.to_real(values).astype(np.float32) if spec.dtype.is_float else values
        is_swapped = case.attributes.layout and role in ("x", "initial_h", "initial_c")
        arrays.append(real.swapaxes(0, 1) if is_swapped else real)
    stated = case.attributes.stated | {"layout": 0, "hidden_size": arrays[2].shape[-1]}
    lists = {key: list(v) if isinstance(v, tuple) else v for key, v in stated.items()}
    return stated_case(case.op, *arrays, **lists), arrays


@pytest.mark.parametrize("op", ["lstm", "gru", "rnn"])
def test_onnxruntime_confirms_what_it_has_no_kernel_for_once_that_is_restated(op):
    checked = 0
    for case in cases_of(op).values():
        stated = case.attributes
        is_gap = case.dtype is DType.BF16 or stated.layout or not stated.hidden_size
        if is_gap and not (op == "lstm" and stated.clip):
            operands = operator_named(op).operand_values(case, 1)
            plain, arrays = _as_onnxruntime_takes_it(case, operands)
            outputs = run_on("onnxruntime-unoptimized", plain, *arrays)
            for expected, got in zip(primary(case, *operands), outputs, strict=True):
                laid_out = np.moveaxis(got, -2, 0) if stated.layout else got
                assert all(accepts(expected, case.dtype.from_real(laid_out), case.dtype)), case.id
            checked += 1
    assert checked >= 8


def _kernel(op, dtype, x, w, r, b):
    """Rounds every step to the type, with the sigmoid as a tanh and the GRU's blend as one step."""

    def q(values):
        return dtype.to_real(dtype.from_real(values))

    def sigmoid(z):
        return q(0.5 + q(np.tanh(z / 2)) / 2)

    h = c = np.zeros((x.shape[1], r.shape[-1]))
    ys, bias = [], q(b[0].reshape(2, -1).sum(0))
    for row in x:
        of_x = q(q(row @ w[0].T) + bias)
        z = np.split(q(of_x + q(h @ r[0].T)), r.shape[1] // r.shape[2], -1)
        if op == "lstm":
            c = q(q(sigmoid(z[2]) * c) + q(sigmoid(z[0]) * q(np.tanh(z[3]))))
            h = q(sigmoid(z[1]) * q(np.tanh(c)))
        elif op == "gru":
            of_h = q(q(sigmoid(z[1]) * h) @ np.split(r[0], 3)[2].T)
            new = q(np.tanh(q(np.split(of_x, 3, -1)[2] + of_h)))
            h = q(new + q(sigmoid(z[0]) * q(h - new)))
        else:
            h = q(np.tanh(z[0]))
        ys.append(h)
    return np.stack(ys)


@pytest.mark.parametrize("op", ["lstm", "gru", "rnn"])
@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
def test_a_kernel_that_rounds_every_step_fits_and_the_f32_bound_is_sharp(op, name):
    operator, dtype = operator_named(op), DType(name)
    usual = cases_of(op)[f"{op}_4x3x6_f32_hidden5_b"]
    case = operator.case_of(usual.in_type(dtype).but(outputs=()))
    operands = operator.operand_values(case, 1)
    answers = {each.name: each for each in operator.answers(case, operands, ["onnx"])}
    expected = answers["exact" if name == "f32" else f"{name}_arithmetic"].outputs[0]
    y = _kernel(op, dtype, *map(dtype.to_real, operands))
    assert all(accepts(expected, dtype.from_real(y), dtype))
    too_far = {"f32": 2e-5, "f16": 0.04, "bf16": 0.08}[name]
    assert not any(accepts(expected, dtype.from_real(y + too_far), dtype))
