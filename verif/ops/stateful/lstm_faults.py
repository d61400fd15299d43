"""Faults of an LSTM's cell."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.fault import Condition, Fault, only_kernels
from verif.ops.kit.arithmetic.faults import F32_KERNELS, QUANTIZED_TYPES
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.faults import misreading
from verif.ops.kit.types import F32, QI8
from verif.ops.stateful import faults
from verif.ops.stateful.layer import Constant, Weights, is_time_major
from verif.ops.stateful.lstm_reference import LAYER, Cell, normalized

_FULL_CELL = only_kernels((F32, QI8), "qi16 has only the plain cell")


def _rewired(name: str, explanation: str, cell: Cell, applies: Condition) -> Fault:
    return Fault(name, explanation, replace(LAYER, scan=cell.scan).run, applies)


def _swapped(first: str, second: str) -> Fault:
    def change(case: Case, weights: Weights) -> Weights:
        pairs = [
            (f"{kind}_{first}", f"{kind}_{second}") for kind in ("input_to", "recurrent_to", "bias")
        ]
        return {name: weights[other] for pair in pairs for name, other in (pair, pair[::-1])}

    return faults.with_weights(
        LAYER,
        f"{first}_and_{second}_gates_swapped",
        f"the {first} gate and the {second} gate have each other's weights",
        change,
        lambda case: first != "input" or not case.attributes.cifg,
    )


def _forget_bias_raised(case: Case, weights: Weights) -> Weights:
    spec, stored = weights["bias_forget"]
    return {"bias_forget": Constant(spec, store(spec, load(spec, stored) + 1))}


def _one_scale(case: Case, weights: Weights) -> Weights:
    spec = weights["input_to_forget"].spec
    return {n: Constant(spec, each.stored) for n, each in weights.items() if n.startswith("input")}


def _cleared_each_invocation(case: Case, step: int, cell: Ball) -> Ball:
    shape = case.operands[0].shape
    steps = shape[0 if is_time_major(case) else 1] if len(shape) == 3 else 1
    return cell if step % steps else Ball.exactly(np.zeros_like(cell.value))


def _by_sample_variance(x: Ball) -> Ball:
    return Ball.exactly(normalized(x).value * np.sqrt(1 - 1 / x.value.shape[-1]))


def _misread(name: str, explanation: str, attribute: str, usual: object) -> Fault:
    wrong = misreading(LAYER.run, **{attribute: usual})
    return Fault(
        name, explanation, wrong, lambda case: getattr(case.attributes, attribute) != usual
    )


def cell_faults() -> Iterator[Fault]:
    yield from (_swapped("input", "forget"), _swapped("forget", "cell"))
    yield faults.with_weights(
        LAYER,
        "forget_bias_added",
        "1 is added to the forget gate, as TensorFlow's old cells do",
        _forget_bias_raised,
    )
    yield faults.with_weights(
        LAYER,
        "recurrent_transposed",
        "square recurrent weights are read transposed",
        lambda case, weights: faults.changed(weights, "recurrent", np.transpose),
        lambda case: not case.attributes.projection,
    )
    yield faults.with_weights(
        LAYER, "gates_share_a_scale", "all gates' input weights get one gate's scale", _one_scale
    ).within(QUANTIZED_TYPES)
    yield _rewired(
        "cell_state_reset",
        "the output state lasts between invocations, but the cell state does not",
        Cell(carried=_cleared_each_invocation),
        lambda case: case.invocations > 1,
    )
    yield _misread("cell_clip_ignored", "the cell state is not clipped", "cell_clip", 0.0)
    yield _misread(
        "activation_ignored", "the activation is always tanh", "activation", "tanh"
    ).within(F32_KERNELS)
    yield from faults.quantized_state_faults(LAYER)
    yield from (fault.within(_FULL_CELL) for fault in _faults_of_variants())


def _faults_of_variants() -> Iterator[Fault]:
    yield _rewired(
        "cifg_not_complemented",
        "a coupled input gate is the forget gate itself",
        Cell(coupled=lambda forget: forget),
        lambda case: case.attributes.cifg,
    )
    yield faults.left_out(LAYER, "peepholes_ignored", "the peepholes are left out", "peephole")
    yield _rewired(
        "output_peephole_stale",
        "the output gate sees the cell state of the step before",
        Cell(peeped=lambda old, new: old),
        lambda case: case.attributes.peepholes,
    )
    yield _rewired(
        "norm_by_sample_variance",
        "a layer norm divides its squares by n - 1",
        Cell(normalize=_by_sample_variance),
        lambda case: case.attributes.layer_norm,
    )
    yield faults.left_out(
        LAYER, "projection_bias_ignored", "the projection's bias is left out", "projection_bias"
    )
    yield _misread("projection_clip_ignored", "a projection is not clipped", "projection_clip", 0.0)
