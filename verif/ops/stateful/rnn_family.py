"""What the plain RNN of a sequence and that of one step share."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.activation import activation_faults
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, QI8
from verif.ops.stateful import family, faults
from verif.ops.stateful.family import SHAPES_AGREE, constant
from verif.ops.stateful.layer import (
    IN_F32,
    Activation,
    Layer,
    LayerAttributes,
    Memory,
    Weights,
    activation,
    batch_of,
    ceiling,
    product,
)
from verif.ops.stateful.values import PAUSES, WIDE

_NAMES = ["weights", "recurrent_weights", "bias"]


class Rnn(LayerAttributes):
    activation: Activation = "tanh"


class SequenceRnn(Rnn):
    time_major: bool = False
    """Whether the input and output are [time, batch, features], and not [batch, time, features]."""


def _state_of(call: Call) -> TensorSpec:
    return TensorSpec(F32, (batch_of(call), call.outputs[0].shape[-1]))


def _scan(case: Case[Rnn], weights: Weights, inputs: Ball, memory: Memory) -> Ball:
    spec, capped, results = _state_of(case), ceiling(case, inputs), []
    state = memory.fresh(spec, (inputs.value.shape[1], spec.shape[1]))
    for step in range(len(inputs.value)):
        pairs = [
            product(case, inputs[step], weights["weights"]),
            product(case, state, weights["recurrent_weights"]),
        ]
        total = IN_F32.sum_of_products(pairs, [weights["bias"].real])
        results.append(capped(activation(case, total)))
        state = memory.held(spec, results[-1])
    return Ball.joined(np.stack, results)


LAYER = Layer(lambda call: _NAMES, _scan)


def _infer(rank: int, call: Call[Rnn]) -> list[TensorSpec]:
    weights, recurrent, bias = family.constants_of(call, _NAMES, rank).values()
    units = bias.size
    SHAPES_AGREE.require(weights.shape == (units, call.operands[0].shape[-1]))
    family.require_form("recurrent_weights", recurrent, (units, units), weights.dtype)
    SHAPES_AGREE.require(bias.shape == (units,))
    return family.output_of(call, units)


def _call(
    operator: Operator,
    features: int = 5,
    units: int = 7,
    batch: int = 2,
    matrices: DType = F32,
    **stated: Any,
) -> Call:
    is_sequence = operator.attributes is SequenceRnn
    leading = (3, batch) if stated.get("time_major") else (batch, 3) if is_sequence else (batch,)
    operands = (
        TensorSpec(F32, (*leading, features)),
        constant(matrices, units, features),
        constant(matrices, units, units),
        constant(F32, units),
    )
    return Call(F32, operands, (SequenceRnn if is_sequence else Rnn)(**stated))


def _directed(operator: Operator) -> Iterator[Call]:
    call = partial(_call, operator)
    yield from (call(), call(1, 1, 1), call(17, 19, 3), call(33, 2, 1), call(2, 32, 4))
    yield call().but(data=PAUSES)
    for name in ("none", "relu", "relu_n1_to_1", "relu6", "tanh"):
        yield from (call(activation=name), call(activation=name).but(data=WIDE))
    yield call(matrices=QI8, asymmetric_quantize_inputs=False).but(data=PAUSES)
    yield call(17, 19, matrices=QI8, activation="relu")
    yield call(9, 4, matrices=QI8, asymmetric_quantize_inputs=True)
    yield call().with_operand(0, dynamic=(0,))
    if operator.attributes is SequenceRnn:
        yield from (call(time_major=False), call(time_major=True), call(batch=1, time_major=True))
        yield call(matrices=QI8, time_major=True)
        yield call().with_operand(0, dynamic=(1,))


def _calls(operator: Operator) -> Iterator[Call]:
    yield from (call.invoked(3).tagged("directed") for call in _directed(operator))
    call = _call(operator)
    yield call.tagged("directed")
    yield _call(operator, 2, 2, 259).invoked(2).tagged("long")
    call = call.with_outputs((*call.operands[0].shape[:-1], 7))
    yield call.with_operand(1, shape=(7, 4)).breaking(SHAPES_AGREE)
    yield call.with_operand(2, shape=(7, 6)).variant("oblong").breaking(SHAPES_AGREE)
    yield call.with_operand(3, shape=(8,)).variant("long_bias").breaking(SHAPES_AGREE)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    features, units, batch = (stream.integer(1, most) for most in (40, 24, 4))
    return (_call(operator, features, units, batch, each).invoked(2) for each in (F32, QI8))


def _node(op: str, table: str, write: Writer[Rnn], *operands: Value) -> Value:
    case = write.case
    state, version = write.graph.variable(_state_of(case)), family.hybrid_version(case, 2, 3)
    options = family.options(case)
    return write(
        op, *operands, state, result=case.outputs[0], version=version, options=table, **options
    )


def rnn(name: str, op: str, table: str, rank: int, **fields: Any) -> Operator:
    """`op` and `table` name TFLite's builtin and its options. `rank` is the input's."""
    transposed = faults.with_weights(
        LAYER,
        "recurrent_transposed",
        "the recurrent weights are read transposed",
        lambda case, weights: faults.changed(weights, "recurrent", np.transpose),
    )
    return family.stateful(
        name,
        LAYER,
        operands=[
            Operand("input"),
            Operand("weights", (F32, QI8)),
            Operand("recurrent_weights", (F32, QI8)),
            Operand("bias"),
        ],
        infer=partial(_infer, rank),
        forms=[tflite(partial(_node, op, table), {F32: 1}).named(op)],
        calls=_calls,
        random_calls=_random_calls,
        faults=[transposed, *activation_faults(LAYER.run)],
    ).extended(**fields)
