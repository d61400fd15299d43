"""A clamp to real limits, or a fused activation, as nodes of its own."""

import math

from verif.core.graph import Value
from verif.ops.kit.arithmetic.activation import (
    Limits,
    activation_limits,
    activation_of,
    limits_as_stored,
)
from verif.ops.kit.nodes.writer import Writer


def clamp(write: Writer, value: Value, limits: Limits) -> Value:
    """In TensorFlow or ONNX, neither of them quantized, or in TOSA."""
    if write.format == "tosa":
        low, high = (list(end.tobytes()) for end in limits_as_stored(limits, value.spec))
        return write("CLAMP", value, min_val=low, max_val=high, nan_mode="PROPAGATE")
    if limits == (0, math.inf):
        return write("Relu", value)
    if limits == (0, 6) and write.format == "tf":
        return write("Relu6", value)
    floor, ceiling = (write.number(end, value) for end in limits)
    if write.format == "onnx":
        return write("Clip", value, floor, ceiling)
    return write("Maximum", write("Minimum", value, ceiling), floor)


def with_activation(write: Writer, value: Value) -> Value:
    """In TensorFlow, ONNX (on floats) or TOSA."""
    if activation_of(write.case) == "none":
        return value
    return clamp(write, value, activation_limits(write.case))
