"""atan2: the angle of the point (x, y), from the operands y and x."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.ops.binary.family import binary
from verif.ops.binary.faults import WITHIN_BOUND, computing
from verif.ops.binary.values import Domain, Undefined, of_values
from verif.ops.kit.arithmetic.bounds import epsilon, relative
from verif.ops.kit.arithmetic.elementary import atan2
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.types import BF16, BOOL, F16, F32, FLOATS


def _atan2_error(case: Case, exact: Array, y: Array, x: Array) -> Array:
    """A quotient by reciprocal (1.5 units), its arctangent (2), and the half turn added (1)."""
    count = 4.5 * (1 + 2 * epsilon(case.dtype))
    return np.where(exact == 0, 0.0, relative(case.dtype, exact, count))


def _is_beyond_onnx(case: Case, y: Array, x: Array) -> Array:
    tiny = case.dtype.smallest_normal
    at_zero = (np.abs(x) < tiny) | ((np.abs(y) < tiny) & (x < 0))
    return np.asarray(at_zero | (np.isinf(x) & np.isinf(y)))


def _tflite_atan2(write: Writer, *operands: Value) -> Value:
    """ATAN2 does not broadcast."""
    shape = write.case.outputs[0].shape
    full = [
        value
        if value.spec.shape == shape or write.case.expects_refusal
        else write("BROADCAST_TO", value, write.integers(shape), result=shape, version=2)
        for value in operands
    ]
    return write("ATAN2", *full)


def _broadcasts_unknown_length(case: Case) -> str | None:
    y, x = case.operands
    return "ATAN2 does not broadcast" if (y.dynamic or x.dynamic) and y.shape != x.shape else None


def _onnx_atan2(write: Writer, y: Value, x: Value) -> Value:
    zero, angle = write.number(0, y), write("Atan", write("Div", y, x))
    is_below, is_left = (write("Less", each, zero, result=BOOL) for each in (y, x))
    half_turn = write("Where", is_below, write.number(-np.pi, y), write.number(np.pi, y))
    return write("Where", is_left, write("Add", angle, half_turn), angle)


ATAN2 = binary(
    "atan2",
    of_values(atan2),
    (
        tf("Atan2", (*FLOATS, BF16)),
        tflite(_tflite_atan2, {F32: 1, F16: 1}).named("ATAN2").unless(_broadcasts_unknown_length),
        onnx(_onnx_atan2, FLOATS, opset=16),
    ),
    _atan2_error,
    operands=[Operand("y"), Operand("x")],
    readers=[plain_reader("tflite", "ATAN2")],
    domain=Domain(
        undefined=Undefined(
            "onnx",
            _is_beyond_onnx,
            "ONNX's composition sees neither the sign of a zero nor the ratio of two infinities",
        ),
        confine=lambda case, at, x, _: np.where(np.abs(x) < case.dtype.smallest_normal, 1, x),
    ),
    faults=(
        computing(
            "quadrant_ignored",
            "the result is the arctangent of y / x",
            lambda y, x: np.arctan(y / x),
        ),
        computing(
            "angle_never_negative",
            "angles run from 0 to a full turn",
            lambda y, x: np.arctan2(y, x) % (2 * np.pi),
        ),
        computing(
            "zero_sign_ignored",
            "-0 is read as +0, which is on the other side of the cut",
            lambda y, x: np.arctan2(y + 0.0, x + 0.0),
        ),
        computing(
            "angle_of_8_bits",
            "the angle comes from a table with steps of 1/256",
            lambda y, x: np.rint(np.arctan2(y, x) * 256) / 256,
        ),
    ),
    exemptions=(
        WITHIN_BOUND,
        Exemption("an angle cannot overflow").of("overflow_saturated"),
        Exemption("ONNX cannot read a zero's sign", formats=["onnx"]).of("zero_sign_ignored"),
    ),
    defects=in_both_literts(
        "atan2_checks_only_ranks",
        "operands of one rank but different lengths are run, and read past their end",
        lambda case: case.expects_refusal,
        "unsafe",
    ),
)
