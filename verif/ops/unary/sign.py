"""sign: -1, 0 or 1."""

import numpy as np

from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.tosa_arithmetic import tosa_by_sign
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, F32, I32
from verif.ops.unary.accuracy import ALL_FLOATS, NUMBERS
from verif.ops.unary.family import unary
from verif.ops.unary.faults import EXACT_RESULT, LEVELS_OFF, computing


def _tosa_sign(write: Writer, x: Value) -> Value:
    is_positive = write("GREATER", x, write.number(0, x), result=BOOL)
    upper = write("SELECT", is_positive, write.number(1, x), write.number(0, x), result=x.spec)
    return tosa_by_sign(write, x, write.number(-1, x), upper)


SIGN = unary(
    "sign",
    np.sign,
    (
        tf("Sign", NUMBERS),
        tflite("SIGN", {F32: 1, I32: 2}),
        onnx("Sign", NUMBERS),
        tosa(_tosa_sign, (*ALL_FLOATS, I32)),
    ),
    refine=lambda case, expected, x: expected.also(np.isnan(x), *case.dtype.from_real([-0.0, 0.0])),
    response=RISING,
    faults=(
        computing("zero_is_positive", "zero gives 1", lambda x: np.where(x < 0, -1, 1)),
        computing("negative_is_zero", "a negative input gives 0", lambda x: 1 * (x > 0)),
        computing(
            "negative_zero_is_negative",
            "-0 gives -1",
            lambda x: np.where(np.signbit(x), -1.0, np.sign(x)),
            FLOAT_TYPES,
        ),
        computing("clamped", "the input is clamped to ±1", lambda x: x.clip(-1, 1), FLOAT_TYPES),
    ),
    exemptions=(
        EXACT_RESULT,
        LEVELS_OFF,
        Exemption("rounding keeps the sign").of("read_as_bf16 i32_read_as_f32"),
        Exemption("the sign of NaN may be 0").of("nan_read_as_zero"),
    ),
)
