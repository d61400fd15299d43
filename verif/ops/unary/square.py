"""square: the input times itself."""

import math

import numpy as np

from verif.core.fault import Exemption
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.types import F32, I32
from verif.ops.unary.accuracy import ALL_FLOATS
from verif.ops.unary.family import unary
from verif.ops.unary.faults import computing

SQUARE = unary(
    "square",
    np.square,
    (
        tf("Square", (*ALL_FLOATS, I32)),
        tflite("SQUARE", {F32: 1}),
        onnx(lambda write, x: write.product(x, x), (*ALL_FLOATS, I32)),
        tosa(lambda write, x: write.product(x, x), (*ALL_FLOATS, I32)),
    ),
    ulps(0.5),
    hard_points=(math.sqrt(2), 2**-63, 2**-7, 2**8, 2**64),
    response=elementwise(0),
    faults=[computing("sign_kept", "the result has the input's sign", lambda x: x * np.abs(x))],
    exemptions=(
        Exemption("the square overflows either way").of("infinity_saturated"),
        Exemption("float32 holds every input whose square fits").of("i32_read_as_f32"),
    ),
)
