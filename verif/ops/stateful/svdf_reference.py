"""SVDF's mathematics, and its integer kernels bit for bit."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from verif.core.attributes import Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.kit.arithmetic.activation import activated_steps
from verif.ops.kit.arithmetic.fixed_point import Rounding, wrapped
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.arithmetic.radius import Ball
from verif.ops.kit.types import F32, QI8
from verif.ops.stateful.integers import ratio, rescaled, times_weights
from verif.ops.stateful.layer import (
    IN_F32,
    Activation,
    Layer,
    LayerAttributes,
    Memory,
    Weights,
    activation,
    input_sequence,
    product,
)


class Svdf(LayerAttributes):
    rank: int = 1
    """How many neighbouring filters make one unit of the output."""
    activation: Activation = "none"
    state_scale: Float32 | None = None
    """In qi8. The state has the type of the time weights."""
    state_zero_point: int = 0
    """Only an 8-bit state has one."""


def state_of(call: Call[Svdf]) -> TensorSpec:
    x, _, time_weights, *_ = call.operands
    shape = (x.shape[0], time_weights.size)
    if (scale := call.attributes.state_scale) is None:
        return TensorSpec(F32, shape)
    quantization = Quantization((scale,), (call.attributes.state_zero_point,))
    return TensorSpec(time_weights.dtype, shape, quantization)


def factors(call: Call[Svdf]) -> tuple[float, float]:
    """From a feature's sum to the state, and from a unit's sum to the output."""
    specs = (*call.operands[:3], state_of(call), call.outputs[0])
    x, feature, time, state, output = (float(scale_of(spec)) for spec in specs)
    return ratio(x, feature, state), ratio(state, time, output)


def _windows(history: Array, length: int) -> Array:
    """The state at each step, as [steps, batch, filters, length] with the oldest first."""
    return sliding_window_view(history, length, axis=0)


def scan(
    case: Case[Svdf],
    weights: Weights,
    x: Ball,
    memory: Memory,
    read: Callable[[Array], Array] = lambda rows: rows,
) -> Ball:
    """A fault can `read` the flat time weights, and each step's flat state, in another way."""
    (steps, batch, _), state = x.value.shape, state_of(case)
    filters, length = weights["time_weights"].spec.shape
    units = filters // case.attributes.rank

    features = IN_F32.sum_of_products([product(case, x, weights["feature_weights"])])
    before = memory.fresh(state, (length - 1, batch, filters))
    history = Ball.joined(np.concatenate, [before, memory.held(state, features)])

    def by_unit(values: Array) -> Array:
        states = read(_windows(values, length).reshape(steps, -1))
        return states.reshape(steps * batch, units, -1).swapaxes(0, 1)

    taps = weights["time_weights"].real.moved(lambda w: read(w.ravel()).reshape(units, -1, 1))
    bias = [weights["bias"].real[:, None, None]] if "bias" in weights else []
    sums = IN_F32.sum_of_products([(history.moved(by_unit), taps)], bias)
    return activation(case, sums.moved(lambda each: each[..., 0].T.reshape(steps, batch, units)))


def _names(call: Call) -> list[str]:
    return ["feature_weights", "time_weights", "bias"][: len(call.operands) - 1]


LAYER = Layer(_names, scan)


def _saturated_too_early(state: TensorSpec, steps: Array) -> Array:
    return wrapped(np.clip(steps, -128, 127) + state.stored_zero, 8)


def in_integers(
    case: Case[Svdf],
    operands: Arrays,
    rounding: Rounding,
    keep: Callable[[TensorSpec, Array], Array] = saturated,
) -> Array:
    weights, state = LAYER.weights(case, operands), state_of(case)
    to_state, to_output = factors(case)
    x = centred(case.operands[0], input_sequence(case, operands))
    features = rescaled(times_weights(x, weights["feature_weights"]), to_state, rounding)

    taps = weights["time_weights"].stored.astype(np.int64)
    length = taps.shape[1]
    history = np.pad(centred(state, keep(state, features)), [(length - 1, 0), (0, 0), (0, 0)])
    filtered = np.einsum("sbfl,fl->sbf", _windows(history, length), taps)
    sums = filtered.reshape(*x.shape[:2], -1, case.attributes.rank).sum(axis=-1)
    bias = weights["bias"].stored if "bias" in weights else 0
    return activated_steps(case, rescaled(sums + bias, to_output, rounding))


def has_8_bit_state(call: Call) -> bool:
    return call.dtype is QI8 and call.operands[2].dtype is QI8


def with_early_clamp(case: Case[Svdf], operands: Arrays, rounding: Rounding) -> Array | None:
    if not case.attributes.state_zero_point:
        return None
    return in_integers(case, operands, rounding, _saturated_too_early)
