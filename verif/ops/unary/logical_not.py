"""logical_not: true for false, and false for true."""

import numpy as np

from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.types import BOOL
from verif.ops.unary.family import unary
from verif.ops.unary.faults import computing

LOGICAL_NOT = unary(
    "logical_not",
    np.logical_not,
    (
        tf("LogicalNot", [BOOL], T=None),
        tflite("LOGICAL_NOT", {BOOL: 1}),
        onnx("Not", [BOOL]),
        tosa("LOGICAL_NOT", [BOOL]),
    ),
    faults=(
        computing("copied", "the input is copied", np.copy),
        computing("byte_inverted", "all 8 bits are inverted, so nothing is false", np.ones_like),
    ),
)
