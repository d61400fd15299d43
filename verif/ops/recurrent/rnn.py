"""rnn: at each step, one activation of a sum over the input and the last state."""

from collections.abc import Iterator

from verif.core.call import Call
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.operator import Operator
from verif.ops.recurrent.attributes import Recurrent, Signature
from verif.ops.recurrent.calls import Tables
from verif.ops.recurrent.family import recurrent
from verif.ops.recurrent.reference import Layer, State, Sweep

_SIGNATURE = Signature(op_type="RNN", attributes=Recurrent, gates="i", activations=("Tanh",))


def _step(sweep: Sweep, x: Ball, state: State) -> State:
    return state._replace(h=sweep.activated(0, sweep.linear(0, x, state.h)))


def _calls(tables: Tables, operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        yield tables.call(clip=0.5, direction="reverse").in_type(dtype)
    yield tables.call(given="b", activations=("Tanh", "Tanh"))


RNN = recurrent(Layer(_SIGNATURE, _step), _calls)
