"""What a fused activation does to the accepted values, and its nodes where it is not fused."""

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.kit.arithmetic.activation import activation_limits, activation_of
from verif.ops.kit.arithmetic.steps import accept
from verif.ops.kit.nodes.clamping import clamp
from verif.ops.kit.nodes.writer import Writer


def clamped(case: Case, expected: Expected) -> Expected:
    """What is accepted after the activation, given what is accepted before it."""
    if activation_of(case) == "none":
        return expected
    ends = accept(case.outputs[0], np.array(activation_limits(case)), 0.0)
    (lowest, highest), *_ = ends.accepted
    intervals = (
        Interval(_clip(lower, lowest), _clip(upper, highest)) for lower, upper in expected.intervals
    )
    return Expected(_clip(expected.values, ends.values), tuple(intervals))


def with_activation(write: Writer, value: Value) -> Value:
    """In TensorFlow, ONNX (on floats) or TOSA."""
    if activation_of(write.case) == "none":
        return value
    return clamp(write, value, activation_limits(write.case))


def _clip(values: Array, ends: Array) -> Array:
    # np.clip leaves open which of two zeros it returns.
    return np.where(values <= ends[0], ends[0], np.where(values >= ends[1], ends[1], values))
