"""gru: an update gate blends the last state with a new one, which a reset gate has shaped."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from verif.core.call import Call
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import FLOATS
from verif.ops.recurrent.attributes import Recurrent, Signature
from verif.ops.recurrent.calls import DIRECTIONS, Tables
from verif.ops.recurrent.defects import ZERO_CLIP_REFUSED
from verif.ops.recurrent.family import recurrent
from verif.ops.recurrent.faults import Faults, always
from verif.ops.recurrent.reference import Layer, State, Sweep, transposed

_UPDATE, _RESET, _HIDDEN = range(3)
_F, _G = range(2)


class Gru(Recurrent):
    linear_before_reset: bool = False
    """The reset gate multiplies h Rᵀ and its bias, not h."""


def _step(sweep: Sweep, x: Ball, state: State) -> State:
    arithmetic, h = sweep.arithmetic, state.h
    update = sweep.activated(_F, sweep.linear(_UPDATE, x, h))
    reset = sweep.activated(_F, sweep.linear(_RESET, x, h))
    if sweep.attributes.linear_before_reset:
        w, r = transposed(sweep.w[_HIDDEN]), transposed(sweep.r[_HIDDEN])
        of_h = arithmetic.product(
            reset, arithmetic.sum_of_products([(h, r)], [sweep.b[1, _HIDDEN]])
        )
        total = arithmetic.sum_of_products([(x, w)], [sweep.b[0, _HIDDEN], of_h])
    else:
        total = sweep.linear(_HIDDEN, x, arithmetic.product(reset, h))
    new = arithmetic.product(sweep.one_minus(update), sweep.activated(_G, total))
    return state._replace(h=arithmetic.sum(new, arithmetic.product(update, h)))


def _calls(tables: Tables, operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        yield tables.call(linear_before_reset=True, direction="bidirectional").in_type(dtype)
        yield tables.call(clip=0.5, direction="reverse").in_type(dtype)
    for dtype, direction in product(FLOATS, DIRECTIONS):  # As PyTorch and Keras export it.
        exported = tables.call(direction=direction, linear_before_reset=True)
        yield tables.with_constant(exported).in_type(dtype)
    yield tables.call(given="", linear_before_reset=True)
    yield tables.call(given="b", linear_before_reset=False)
    yield tables.call(given="b", linear_before_reset=True, clip=0.5)
    yield tables.call(given="b", activations=("HardSigmoid", "Tanh"))
    yield tables.call(
        given="b",
        activations=("HardSigmoid", "LeakyRelu"),
        activation_alpha=(0.25, 0.125),
        activation_beta=(0.375,),
    )


def _with_update_negated(sweep: Sweep) -> Sweep:
    """For the sigmoid, that turns z into 1 - z."""
    signs = [[-1], [1], [1]]
    w, r = (Ball.exactly(each.value * [[row] for row in signs]) for each in (sweep.w, sweep.r))
    return replace(sweep, w=w, r=r, b=Ball.exactly(sweep.b.value * signs))


_LAYER = Layer(
    Signature(op_type="GRU", attributes=Gru, gates="zrh", activations=("Sigmoid", "Tanh")), _step
)
_FAULTS = Faults(_LAYER)
GRU = recurrent(
    _LAYER,
    _calls,
    faults=[
        *_FAULTS.of_several_gates(),
        _FAULTS.gate_order("rzh", "PyTorch"),
        _FAULTS.misreading(
            "linear_before_reset_ignored",
            "the reset gate always multiplies the state",
            linear_before_reset=None,
        ),
        _FAULTS.changing(
            "always_linear_before_reset",
            "the reset gate always multiplies h Rᵀ and its bias, as in cuDNN",
            lambda case: not case.attributes.linear_before_reset,
            lambda s: replace(s, attributes=s.attributes.but(linear_before_reset=True)),
        ),
        _FAULTS.changing(
            "biases_added_before_reset",
            "the two halves of b are added up front, so the reset gate misses the second",
            lambda case: case.attributes.linear_before_reset,
            lambda s: replace(s, b=Ball.exactly([s.b.value.sum(0), 0 * s.b.value[1]])),
        ),
        _FAULTS.changing(
            "bias_halves_swapped",
            "the biases of r are read first, and then those of w",
            lambda case: case.attributes.linear_before_reset,
            lambda sweep: replace(sweep, b=sweep.b[::-1]),
        ),
        _FAULTS.changing(
            "update_gate_inverted",
            "the update gate weights the new state, not the last one",
            always,
            _with_update_negated,
        ),
    ],
    defects=[ZERO_CLIP_REFUSED],
)
