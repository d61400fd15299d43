"""Nodes that several compositions use."""

from collections.abc import Mapping

from verif.core.dtypes import DType
from verif.core.graph import Value
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import FLOATS


def float_nodes(name: str, versions: Mapping[DType, int], in_tflite: str = "") -> tuple[Form, ...]:
    """For a function of floats that every format has under one name."""
    native = tflite(in_tflite or name.upper(), versions)
    return tf(name, FLOATS), native, onnx(name, FLOATS), tosa(name.upper(), FLOATS)


def apply(write: Writer, op: str, x: Value, other: Value | float) -> Value:
    """A node of two inputs. `op` is ONNX's name for it, and a number becomes a constant."""
    operand = other if isinstance(other, Value) else write.number(other, x)
    if op == "Mul":
        return write.product(x, operand)
    name = {"Add": "AddV2"}.get(op, op) if write.format == "tf" else op
    return write(op.upper() if write.format == "tosa" else name, x, operand)


def tosa_negate(write: Writer, x: Value, zero_points: tuple[int, int] = (0, 0)) -> Value:
    return write("NEGATE", x, *(write.graph.constant([z], x.spec.dtype) for z in zero_points))
