"""The integer LSTM kernels of LiteRT and TFLM, bit for bit, and the scales that they can take.

Gates are in Q3.12 before their activation, and in Q0.15 after it.
"""

import math
from dataclasses import dataclass

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.arithmetic import int16_curves as curves
from verif.ops.kit.arithmetic.fixed_point import (
    Rounding,
    factor_of,
    round_once,
    shift_rounding_away,
    shortened,
)
from verif.ops.kit.arithmetic.inverse_root import inverse_root
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.types import F32, I8, I16, QI8, QI16
from verif.ops.stateful import lstm_operands, values
from verif.ops.stateful.integers import ratio, require_room, rescaled, times_weights
from verif.ops.stateful.layer import Weights, input_sequence
from verif.ops.stateful.lstm_operands import GATE_SCALE, Lstm, gate_sum, gates_of, specs_of
from verif.ops.stateful.lstm_reference import LAYER

_NORM_BITS = 10
"""The fraction bits of a normalized value."""
_USUAL_CELL_SCALE = 2.0**-11
_USUAL_GATE_SCALES = (3.1e-4, 3.7e-4, 2.9e-4, 4.3e-4)


def calibrate(call: Call[Lstm]) -> Call[Lstm]:
    call = values.with_usual_scales(call, lstm_operands.names(call))
    if call.dtype is F32:
        return call
    call = _with_bias_scales(_with_inner_scales(values.with_output(call, -0.75, 1.0)))
    specs = specs_of(call)
    for name, factor in factors(call).items():
        if name.startswith(("input", "recurrent")) or name == "projection":
            largest = specs[name].shape[1] * 2 ** (call.dtype.bits + 7) + values.LARGEST_BIAS
        else:
            largest = 2**23 if name.startswith("norm") else 2**30
        require_room(factor, largest)
    return call


def _with_inner_scales(call: Call[Lstm]) -> Call[Lstm]:
    attributes = call.attributes
    usual: dict[str, object] = {"cell_scale": _USUAL_CELL_SCALE}
    if attributes.layer_norm:
        usual["gate_scales"] = tuple(F32.from_real(_USUAL_GATE_SCALES).tolist())
    if attributes.projection:
        usual |= {"hidden_scale": float(F32.from_real(2 / 255)), "hidden_zero_point": 0}
    return call.with_attributes(**usual | attributes.stated)


def _with_bias_scales(call: Call[Lstm]) -> Call[Lstm]:
    specs = specs_of(call)

    def settle(name: str, weights: str, step: float) -> None:
        specs[name] = values.as_bias(name, specs[name], step * float(scale_of(specs[weights])))

    for gate in gates_of(call):
        if call.attributes.layer_norm:
            settle(f"bias_{gate}", f"norm_{gate}", 2.0**-_NORM_BITS)
        else:
            settle(f"bias_{gate}", f"input_to_{gate}", float(scale_of(call.operands[0])))
    if call.attributes.projection_bias:
        settle("projection_bias", "projection", float(scale_of(lstm_operands.hidden(call))))
    return call.but(operands=(call.operands[0], *specs.values()))


def factors(call: Call[Lstm]) -> dict[str, float]:
    """By the weights whose products they rescale, and `hidden` for the output gate's product."""
    x, output = float(scale_of(call.operands[0])), float(scale_of(call.outputs[0]))
    hidden = float(scale_of(lstm_operands.hidden(call)))
    sources = {"input": x, "recurrent": output, "peephole": call.attributes.cell_scale}
    found = {"hidden": 2.0**-30 / hidden}
    for name, spec in specs_of(call).items():
        kind, gate, scale = name.partition("_")[0], name.rpartition("_")[2], float(scale_of(spec))
        if source := sources.get(kind):
            found[name] = ratio(scale, source, float(scale_of(gate_sum(call, gate))))
        elif kind == "norm":
            found[name] = scale / GATE_SCALE
        elif name == "projection":
            found[name] = ratio(scale, hidden, output)
    return found


def _within(dtype: DType, steps: Array) -> Array:
    return np.asarray(np.clip(steps, int(dtype.lowest), int(dtype.highest)))


def _divided(numerator: Array, divisor: int) -> Array:
    """Toward zero, as in C."""
    return np.asarray(np.sign(numerator) * (np.abs(numerator) // divisor))


@dataclass(frozen=True)
class _LiteRt:
    case: Case[Lstm]
    weights: Weights
    rounding: Rounding
    factors: dict[str, float]

    def run(self, inputs: Array) -> Array:
        """From the input's steps to the stored output."""
        state, cells = lstm_operands.output_state(self.case), lstm_operands.cell_state(self.case)
        output, cell, results = np.zeros(state.shape, np.int64), np.zeros(cells.shape, np.int64), []
        fraction_bits = 1 - math.frexp(float(scale_of(cells)))[1]
        for x in inputs:
            forget = self.sigmoid(self.gate("forget", x, output, cell))
            if self.case.attributes.cifg:
                admit = curves.ALMOST_ONE - forget
            else:
                admit = self.sigmoid(self.gate("input", x, output, cell))
            candidate = self.tanh(self.gate("cell", x, output, cell), 12)
            kept = self.shifted(forget * cell, 15)
            cell = _within(I16, kept + self.shifted(admit * candidate, 30 - fraction_bits))
            cell = self.clipped_cell(cell)
            release = self.sigmoid(self.gate("output", x, output, cell))
            results.append(self.result(release * self.tanh(cell, fraction_bits)))
            output = centred(state, results[-1])
        return np.stack(results)

    def gate(self, gate: str, x: Array, output: Array, cell: Array) -> Array:
        is_normalized = self.case.attributes.layer_norm
        bias = self.weights[f"bias_{gate}"].stored
        total = _within(I16, self.part(f"input_to_{gate}", x, 0 if is_normalized else bias))
        total = _within(I16, total + self.part(f"recurrent_to_{gate}", output))
        if (name := f"peephole_{gate}") in self.weights:
            total = _within(I16, total + self.rescaled(name, cell * self.weights[name].stored))
        return self.normalized(gate, total) if is_normalized else total

    def part(self, name: str, steps: Array, bias: Array | int = 0) -> Array:
        return self.rescaled(name, times_weights(steps, self.weights[name]) + bias)

    def rescaled(self, name: str, sums: Array) -> Array:
        return rescaled(sums, self.factors[name], self.rounding)

    def normalized(self, gate: str, total: Array) -> Array:
        norm, count, one = self.weights[f"norm_{gate}"], total.shape[1], 2**_NORM_BITS
        mean = _divided(one * total.sum(axis=1, keepdims=True), count)
        squares = (total * total).sum(axis=1, keepdims=True) * (one**2 // count)
        variance = _divided(squares - mean * mean, one**2)
        guard = max(1, int(10000 * np.float32(scale_of(norm.spec))))
        inverse = inverse_root(np.where(variance < 1, guard, variance))
        scaled = self.rounding(one * total - mean, inverse) * norm.stored
        steps = shift_rounding_away(scaled + self.weights[f"bias_{gate}"].stored, _NORM_BITS)
        return _within(I16, self.rescaled(f"norm_{gate}", steps))

    def sigmoid(self, x: Array) -> Array:
        return curves.gemmlowp_sigmoid(x)

    def tanh(self, x: Array, fraction_bits: int) -> Array:
        return curves.gemmlowp_tanh(x, 15 - fraction_bits)

    def shifted(self, products: Array, bits: int) -> Array:
        return shift_rounding_away(products, bits)

    def cell_limit(self) -> int:
        cell_scale = float(scale_of(lstm_operands.cell_state(self.case)))
        return int(min(self.case.attributes.cell_clip / cell_scale, I16.highest))

    def clipped_cell(self, cell: Array) -> Array:
        limit = self.cell_limit()
        return np.clip(cell, -limit, limit) if limit else cell

    def result(self, products: Array) -> Array:
        attributes, output = self.case.attributes, self.case.outputs[0]
        hidden = rescaled(products, float(np.float32(self.factors["hidden"])), self.rounding)
        if not attributes.projection:
            return saturated(output, hidden)
        # The kernel subtracts this zero point, and clips the stored output with its zero point in.
        offset = attributes.hidden_zero_point or 0
        bias = self.weights["projection_bias"].stored if attributes.projection_bias else 0
        stored = saturated(
            output, self.part("projection", _within(I8, hidden - offset) + offset, bias)
        )
        limit = int(min(ratio(attributes.projection_clip, 1, float(scale_of(output))), I8.highest))
        return np.clip(stored, -limit, limit) if limit else stored


class _Micro(_LiteRt):
    """It is put together from the kernels of FULLY_CONNECTED, LOGISTIC, TANH and MUL."""

    def part(self, name: str, steps: Array, bias: Array | int = 0) -> Array:
        if self.case.dtype is QI8:
            return _within(I16, super().part(name, steps, bias))
        sums = times_weights(steps, self.weights[name]) + bias
        return _within(I16, round_once(sums, shortened(factor_of(self.factors[name]))))

    def sigmoid(self, x: Array) -> Array:
        return curves.tabled_sigmoid(3 * x)

    def tanh(self, x: Array, fraction_bits: int) -> Array:
        down = max(fraction_bits - 12, 0)
        position = ((3 * x << max(12 - fraction_bits, 0)) + 2**down // 2) >> down
        return curves.tabled_tanh(position)

    def shifted(self, products: Array, bits: int) -> Array:
        return self.rounding(products, factor_of(2.0**-bits))

    def clipped_cell(self, cell: Array) -> Array:
        limit = self.cell_limit()
        return np.clip(cell, -limit, limit) if self.case.attributes.cell_clip else cell

    def result(self, products: Array) -> Array:
        return saturated(self.case.outputs[0], self.rescaled("hidden", products))


def _run(kind: type[_LiteRt], case: Case[Lstm], operands: Arrays, rounding: Rounding) -> Array:
    kernel = kind(case, LAYER.weights(case, operands), rounding, factors(case))
    return kernel.run(centred(case.operands[0], input_sequence(case, operands)))


def litert(case: Case[Lstm], operands: Arrays, rounding: Rounding) -> Array | None:
    return None if case.dtype is QI16 else _run(_LiteRt, case, operands, rounding)


def micro(case: Case[Lstm], operands: Arrays, rounding: Rounding) -> Array | None:
    return _run(_Micro, case, operands, rounding) if lstm_operands.is_plain(case) else None
