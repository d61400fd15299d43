"""lstm: gates decide what a cell state forgets, what it takes in, and what it shows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product

from verif.core.call import Call
from verif.core.case import Case
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import FLOATS
from verif.ops.recurrent.accuracy import other_reading
from verif.ops.recurrent.attributes import Recurrent, Signature, lengths_of
from verif.ops.recurrent.calls import DIRECTIONS, EVERY_INPUT, Tables
from verif.ops.recurrent.defects import ZERO_CLIP_REFUSED, in_onnxruntime
from verif.ops.recurrent.family import recurrent
from verif.ops.recurrent.faults import Faults, always
from verif.ops.recurrent.reference import Layer, State, Sweep
from verif.ops.recurrent.values import LARGE_CELL

_INPUT, _OUTPUT, _FORGET, _CELL = range(4)
_F, _G, _H = range(3)


class Lstm(Recurrent):
    input_forget: bool = False
    """The forget gate is 1 less the input gate."""


@dataclass(frozen=True)
class _Step:
    """The defaults are right. The other values are faults, or another reading."""

    derives_input_gate: bool = False
    output_peeps_at_old_cell: bool = False
    shown: Callable[[Sweep, Ball], Ball] = lambda sweep, c: sweep.activated(_H, c)

    def __call__(self, sweep: Sweep, x: Ball, state: State) -> State:
        arithmetic = sweep.arithmetic

        def gate(index: int, c: Ball) -> Ball:
            peephole = arithmetic.product(sweep.p[index], c)
            return sweep.activated(_F, sweep.linear(index, x, state.h, peephole))

        if not sweep.attributes.input_forget:
            taken, kept = gate(_INPUT, state.c), gate(_FORGET, state.c)
        elif self.derives_input_gate:
            kept = gate(_FORGET, state.c)
            taken = sweep.one_minus(kept)
        else:
            taken = gate(_INPUT, state.c)
            kept = sweep.one_minus(taken)
        candidate = sweep.activated(_G, sweep.linear(_CELL, x, state.h))
        c = arithmetic.sum(arithmetic.product(kept, state.c), arithmetic.product(taken, candidate))
        output = gate(_OUTPUT, state.c if self.output_peeps_at_old_cell else c)
        return State(arithmetic.product(output, self.shown(sweep, c)), c)


def _calls(tables: Tables, operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        yield tables.call(input_forget=True, direction="bidirectional").in_type(dtype)
        yield tables.call(clip=0.5, direction="reverse").but(data=LARGE_CELL).in_type(dtype)
    for dtype, direction in product(FLOATS, DIRECTIONS):  # As PyTorch exports it.
        exported = tables.call(direction=direction)
        yield tables.with_constant(exported).in_type(dtype)
    for dtype in FLOATS:
        yield tables.call(given=EVERY_INPUT).but(data=LARGE_CELL).in_type(dtype)
        yield tables.call(given="b", input_forget=True).in_type(dtype)
        yield tables.call(outputs=("y", "y_c")).in_type(dtype)
        yield tables.call(outputs=("y_h", "y_c")).in_type(dtype)
        yield tables.call(outputs=("y", "y_h")).in_type(dtype)
    yield tables.call(given="b", input_forget=False)
    # The coupled gates keep the cell state within the threshold.
    yield tables.call(given="b p", input_forget=True, clip=0.5)
    yield tables.call(given="b", activations=("HardSigmoid", "Tanh", "Tanh"))
    yield tables.call(given="b", activations=("Sigmoid", "Relu", "Relu"))
    yield tables.call(
        given="b",
        activations=("HardSigmoid", "LeakyRelu", "ScaledTanh"),
        activation_alpha=(0.25, 0.125, 1.5),
        activation_beta=(0.375, 0.75),
    )


def _clips(case: Case[Lstm]) -> bool:
    return case.attributes.clip is not None


def _may_clip_cell(case: Case[Lstm]) -> bool:
    """With the usual activations, a step adds tanh(clip) at most, and coupled gates only blend."""
    stated = case.attributes
    if stated.clip is None:
        return False
    stays_within = stated.input_forget or lengths_of(case).steps <= max(stated.clip, 1)
    return bool(stated.activations or _FAULTS.has("initial_c")(case) or not stays_within)


def _with_forget_bias(sweep: Sweep) -> Sweep:
    b = sweep.b.value.copy()
    b[0, _FORGET] += 1
    return replace(sweep, b=Ball.exactly(b))


_SIGNATURE = Signature(
    op_type="LSTM",
    attributes=Lstm,
    gates="iofc",
    activations=("Sigmoid", "Tanh", "Tanh"),
    optional_inputs=("b", "sequence_lens", "initial_h", "initial_c", "p"),
    outputs=("y", "y_h", "y_c"),
)
_LAYER = Layer(_SIGNATURE, _Step())
_FAULTS = Faults(_LAYER)
_CELL_NOT_CLIPPED = _FAULTS.replacing(
    "cell_not_clipped",
    "clip is applied to the gates, but not to the cell state that the last activation gets",
    _clips,
    step=_Step(shown=lambda sweep, c: sweep.activations[_H](sweep.arithmetic, c)),
)
LSTM = recurrent(
    _LAYER,
    _calls,
    tolerated_answers=[
        other_reading(
            "input_gate_derived",
            "the input gate is 1 less the forget gate; ONNX does not say which follows the other",
            replace(_LAYER, step=_Step(derives_input_gate=True)),
            lambda case: case.attributes.input_forget,
        )
    ],
    faults=[
        *_FAULTS.of_several_gates(),
        _FAULTS.gate_order("ifco", "PyTorch"),
        _FAULTS.gate_order("icfo", "TensorFlow's BlockLSTM"),
        _FAULTS.ignoring("initial_c"),
        _FAULTS.ignoring("p"),
        _FAULTS.misreading("input_forget_ignored", "the gates are not coupled", input_forget=None),
        _FAULTS.changing(
            "peepholes_in_order_ifo",
            "p is read in the order input, forget, output",
            _FAULTS.has("p"),
            lambda sweep: replace(sweep, p=sweep.p[[0, 2, 1]]),
        ),
        _FAULTS.replacing(
            "output_peeps_at_old_cell",
            "the output gate's peephole sees the cell state of the step before",
            _FAULTS.has("p"),
            step=_Step(output_peeps_at_old_cell=True),
        ),
        _FAULTS.changing(
            "forget_bias_added",
            "1 is added to the forget gate's bias, as TensorFlow's cells do",
            always,
            _with_forget_bias,
        ),
        _FAULTS.replacing(
            "g_used_for_h",
            "the cell state goes through the second activation, not the third",
            lambda case: case.attributes.activations,
            step=_Step(shown=lambda sweep, c: sweep.activated(_G, c)),
        ),
        replace(_CELL_NOT_CLIPPED, report="https://github.com/microsoft/onnxruntime/issues/27224"),
    ],
    defects=[
        ZERO_CLIP_REFUSED,
        in_onnxruntime(
            "cell_not_clipped",
            "clip is not applied to the argument of the last activation, the cell state",
            _may_clip_cell,
        ),
    ],
)
