"""The LSTM's mathematics, one step after another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.stateful import lstm_operands
from verif.ops.stateful.layer import (
    IN_F32,
    Layer,
    Memory,
    Weights,
    activation,
    ceiling,
    product,
    rows_for,
)
from verif.ops.stateful.lstm_operands import GATE_SCALE, Lstm

CURVE_ERROR = 2.0**-11
"""Of a sigmoid or tanh in 16-bit fixed point. gemmlowp's tanh is off by three quarters of it."""
_NORMALIZED_STEP = 2.0**-10
_EPSILON = 1e-8


def _complement(forget: Ball) -> Ball:
    return IN_F32.sum(Ball.exactly(np.ones_like(forget.value)), -forget)


def _mean(values: Array) -> Array:
    """A running sum has one order on every machine."""
    return np.asarray(np.cumsum(values, axis=-1)[..., -1:] / values.shape[-1])


def normalized(x: Ball) -> Ball:
    count = x.value.shape[-1]
    sums = (count + 4) * FLOAT32_ROUNDING
    centred = x.value - _mean(x.value)
    moved = x.radius + sums * _mean(x.size)
    deviation = np.sqrt(_mean(centred * centred) + _EPSILON)
    value = centred / deviation
    # A deviation moves by no more than the root mean square of what the values move by.
    slack = np.sqrt(_mean(moved * moved))
    least = np.maximum(deviation - slack, np.sqrt(_EPSILON))
    radius = (moved + _mean(x.radius) + np.abs(value) * slack) / least
    radius = np.minimum(radius, np.abs(value) + np.sqrt(count))
    return Ball(value, radius + sums * (np.abs(value) + radius))


def _clipped(x: Ball, limit: float) -> Ball:
    return x.through(lambda real: np.clip(real, -limit, limit)) if limit else x


def _gate_sums(case: Case[Lstm], weights: Weights) -> Callable[[Ball, Ball], dict[str, Ball]]:
    """From a step's input and the last output to each gate's sum, but for its peephole."""
    gates, kinds = lstm_operands.gates_of(case), ("input_to", "recurrent_to")
    cells = weights["bias_cell"].spec.size
    matrices = [
        Ball.joined(np.hstack, [weights[f"{kind}_{gate}"].columns for gate in gates])
        for kind in kinds
    ]
    bias = Ball.joined(np.hstack, [weights[f"bias_{gate}"].real for gate in gates])

    def sums(*sources: Ball) -> dict[str, Ball]:
        pairs = [
            (rows_for(case, x, weights[f"{kind}_cell"]), matrix)
            for x, kind, matrix in zip(sources, kinds, matrices, strict=True)
        ]
        total = IN_F32.sum_of_products(pairs, [] if case.attributes.layer_norm else [bias])
        return {gate: total[:, at * cells : (at + 1) * cells] for at, gate in enumerate(gates)}

    return sums


@dataclass(frozen=True)
class Cell:
    """A fault replaces a part."""

    coupled: Callable[[Ball], Ball] = _complement
    """From the forget gate to the input gate, under CIFG."""
    peeped: Callable[[Ball, Ball], Ball] = lambda old, new: new
    """The cell state that the output gate sees."""
    normalize: Callable[[Ball], Ball] = normalized
    carried: Callable[[Case, int, Ball], Ball] = lambda case, step, cell: cell
    """The cell state with which a step begins."""

    def scan(self, case: Case[Lstm], weights: Weights, inputs: Ball, memory: Memory) -> Ball:
        states = lstm_operands.output_state(case), lstm_operands.cell_state(case)
        batch, capped = inputs.value.shape[1], ceiling(case, inputs)
        output, cell = (memory.fresh(spec, (batch, spec.shape[1])) for spec in states)
        sums, results = _gate_sums(case, weights), []
        for step in range(len(inputs.value)):
            now = _Step(self, case, weights, memory, sums(inputs[step], output))
            old = self.carried(case, step, cell)
            cell = capped(now.next_cell(old))
            results.append(capped(now.result(old, cell)))
            output = memory.held(states[0], results[-1])
        return Ball.joined(np.stack, results)


@dataclass(frozen=True)
class _Step:
    parts: Cell
    case: Case[Lstm]
    weights: Weights
    memory: Memory
    sums: Mapping[str, Ball]

    def next_cell(self, old: Ball) -> Ball:
        attributes, spec = self.case.attributes, lstm_operands.cell_state(self.case)
        forget = self._sigmoid(self._gate("forget", old))
        if attributes.cifg:
            admit = self.parts.coupled(forget)
        else:
            admit = self._sigmoid(self._gate("input", old))
        candidate = self._squashed(self._gate("cell", old))
        cell = IN_F32.sum(IN_F32.product(forget, old), IN_F32.product(admit, candidate))
        # Each product may be rounded, and the clip may be cut to a whole step.
        cell = self._fixed(_clipped(cell, attributes.cell_clip), float(scale_of(spec)))
        return self.memory.held(spec, cell)

    def result(self, old: Ball, cell: Ball) -> Ball:
        case, weights = self.case, self.weights
        release = self._sigmoid(self._gate("output", self.parts.peeped(old, cell)))
        hidden = IN_F32.product(release, self._squashed(cell))
        if not case.attributes.projection:
            return hidden
        hidden = Memory().held(lstm_operands.hidden(case), hidden)
        bias = [weights["projection_bias"].real] if case.attributes.projection_bias else []
        projected = IN_F32.sum_of_products([product(case, hidden, weights["projection"])], bias)
        return _clipped(projected, case.attributes.projection_clip)

    def _gate(self, gate: str, cell: Ball) -> Ball:
        """Before its activation."""
        case, weights = self.case, self.weights
        total = self.sums[gate]
        if peephole := weights.get(f"peephole_{gate}"):
            # It may be the first term of the sum, which then rounds with each later one.
            terms = weights["input_to_cell"].spec.shape[1] + case.outputs[0].shape[-1] + 2
            peeped = IN_F32.product(cell, peephole.real)
            total = IN_F32.sum(total, peeped.widened(2 * terms * FLOAT32_ROUNDING * peeped.size))
        if not case.attributes.layer_norm:
            return self._fixed(total, 2 * GATE_SCALE)
        spec, norm = lstm_operands.gate_sum(case, gate), weights[f"norm_{gate}"]
        total = self._fixed(total, 1.5 * float(scale_of(spec)))
        standard = self._fixed(self.parts.normalize(Memory().held(spec, total)), _NORMALIZED_STEP)
        scaled = IN_F32.sum(IN_F32.product(standard, norm.real), weights[f"bias_{gate}"].real)
        return self._fixed(scaled, GATE_SCALE + float(scale_of(norm.spec)))

    def _sigmoid(self, x: Ball) -> Ball:
        return self._fixed(IN_F32.sigmoid(x), CURVE_ERROR)

    def _squashed(self, x: Ball) -> Ball:
        return self._fixed(activation(self.case, x), CURVE_ERROR)

    def _fixed(self, x: Ball, error: float) -> Ball:
        """With an error that only a quantized call has."""
        return x.widened(error) if self.case.dtype.is_quantized else x


LAYER = Layer(lstm_operands.names, Cell().scan)
