"""TFLite's fused activations: the attribute `activation` names a clamp of the result."""

from typing import Literal, get_args

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, Implementation
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import saturated, scale_of
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.arithmetic.steps import accept
from verif.ops.kit.faults import misreading

Limits = tuple[float, float]
Activation = Literal["none", "relu", "relu_n1_to_1", "relu6"]
"""In the order of TFLite's ActivationFunctionType."""
ACTIVATIONS: tuple[Activation, ...] = get_args(Activation)[1:]
_LIMITS = {
    "none": (-np.inf, np.inf),
    "relu": (0.0, np.inf),
    "relu_n1_to_1": (-1.0, 1.0),
    "relu6": (0.0, 6.0),
}


def activation_of(call: Call) -> str:
    """For any operator: most have no such attribute."""
    return getattr(call.attributes, "activation", "none")


def activation_limits(call: Call) -> tuple[float, float]:
    return _LIMITS[activation_of(call)]


def tflite_activation(case: Case) -> int:
    """For an options table's `fusedActivationFunction`."""
    return get_args(Activation).index(activation_of(case))


def activation_number(limits: Limits) -> int:
    """TFLite's, for the activation that clamps to these limits. It is 0 if none does."""
    return next((at for at, name in enumerate(get_args(Activation)) if _LIMITS[name] == limits), 0)


def activated(case: Case, real: Array) -> Array:
    if activation_of(case) == "none":
        return real
    low, high = activation_limits(case)
    # Unlike np.clip, this keeps the sign of a zero on every machine.
    return np.where(real < low, low, np.where(real > high, high, real)).astype(real.dtype)


def stored_limits(case: Case) -> Array:
    return limits_as_stored(activation_limits(case), case.outputs[0])


def limits_as_stored(limits: Limits, spec: TensorSpec) -> Array:
    """For a quantized type, LiteRT divides by the scale in float32, and rounds ties away."""
    if spec.dtype.is_float:
        return spec.dtype.from_real(limits)
    steps = np.array(limits, np.float32) / np.float32(scale_of(spec))
    return saturated(spec, rounded_away(steps))


def require_limits(call: Call) -> None:
    """For a call with a quantized output. LiteRT holds the limits in 32 bits before it clamps."""
    ends = (abs(end) for end in _LIMITS[activation_of(call)] if np.isfinite(end))
    fits = max(ends, default=0) / scale_of(call.outputs[0]) < 2**30
    require(fits, "the output's scale must not be so fine that the activation's limits overflow")


def activated_steps(case: Case, steps: Array) -> Array:
    """From steps of the output's scale to what a fixed-point kernel stores."""
    return np.asarray(np.clip(saturated(case.outputs[0], steps), *stored_limits(case)))


def activation_faults(correct: Implementation, *exemptions: Exemption) -> list[Fault]:
    def mistaken(name: str, explanation: str, read_as: str, *asked: str) -> Fault:
        wrong = misreading(correct, activation=read_as)
        return Fault(name, explanation, wrong, lambda c: activation_of(c) in asked, exemptions)

    return [
        mistaken("activation_ignored", "the fused activation is left out", "none", *ACTIVATIONS),
        mistaken("relu6_unbounded", "a fused relu6 has no upper limit", "relu", "relu6"),
        mistaken("relu_bounded", "a fused relu is cut off at 6", "relu6", "relu"),
        mistaken("relu1_as_relu", "a fused relu_n1_to_1 is run as relu", "relu", "relu_n1_to_1"),
    ]


def clamped(case: Case, expected: Expected) -> Expected:
    """What is accepted after the activation, given what is accepted before it."""
    if activation_of(case) == "none":
        return expected
    ends = accept(case.outputs[0], np.array(activation_limits(case)), 0.0)
    (lowest, highest), *_ = ends.accepted
    dtype = case.outputs[0].dtype

    def clip(stored: Array, limits: Array) -> Array:
        if not dtype.is_encoded:
            return clipped(stored, limits)
        return dtype.from_real(clipped(dtype.to_real(stored), dtype.to_real(limits)))

    intervals = (Interval(clip(x, lowest), clip(y, highest)) for x, y in expected.intervals)
    return Expected(clip(expected.values, ends.values), tuple(intervals))


def clipped(values: Array, ends: Array | Limits) -> Array:
    """np.clip leaves open which of two zeros it returns. This gives the limit's."""
    return np.where(values <= ends[0], ends[0], np.where(values >= ends[1], ends[1], values))
