"""bitwise_not: every bit is inverted."""

import numpy as np

from verif.core.fault import Exemption
from verif.ops.kit.nodes.forms import onnx, tf, tosa
from verif.ops.kit.types import INTEGERS, U8
from verif.ops.unary.family import unary
from verif.ops.unary.faults import computing

BITWISE_NOT = unary(
    "bitwise_not",
    np.invert,
    (tf("Invert", INTEGERS), onnx("BitwiseNot", INTEGERS, opset=18), tosa("BITWISE_NOT", INTEGERS)),
    faults=(
        computing("negated", "1 is added, as in a negation", np.negative),
        computing("logical", "the result is 1 for zero, and otherwise 0", lambda x: 1 * (x == 0)),
        computing("low_bits_only", "only 7 bits are inverted", lambda x: x ^ 127),
    ),
    exemptions=[Exemption("the bits are the same", [U8]).of("unsigned_read_as_signed")],
)
