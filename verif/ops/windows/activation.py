"""What a fused activation does to the accepted values, and its nodes where it is not fused."""

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.arithmetic.activation import activation_limits, activation_of, stored_limits
from verif.ops.arithmetic.quantization import centred, saturated
from verif.ops.arithmetic.steps import accept
from verif.ops.nodes.writer import Writer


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
    name = activation_of(write.case)
    if name == "none":
        return value
    if write.format == "tosa":
        low, high = (list(end.tobytes()) for end in _limits_in(value.spec, write.case))
        return write("CLAMP", value, min_val=low, max_val=high, nan_mode="PROPAGATE")
    if name == "relu" or (name, write.format) == ("relu6", "tf"):
        return write(name.capitalize(), value)
    floor, ceiling = (write.number(end, value) for end in activation_limits(write.case))
    if write.format == "onnx":
        return write("Clip", value, floor, ceiling)
    return write("Maximum", write("Minimum", value, ceiling), floor)


def _limits_in(spec: TensorSpec, case: Case) -> Array:
    """`spec` is the output's, or its signed counterpart."""
    if spec.dtype.is_float:
        return spec.dtype.from_real(activation_limits(case))
    return saturated(spec, centred(case.outputs[0], stored_limits(case)))


def _clip(values: Array, ends: Array) -> Array:
    # np.clip leaves open which of two zeros it returns.
    return np.where(values <= ends[0], ends[0], np.where(values >= ends[1], ends[1], values))
