"""abs: the magnitude."""

import numpy as np

from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import factor_of
from verif.ops.kit.arithmetic.quantization import saturated
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import rescale
from verif.ops.kit.nodes.tosa_arithmetic import tosa_steps
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, I16, I32, I64, QI8, QI16
from verif.ops.unary.accuracy import ALL_FLOATS, NUMBERS, PLAIN_INTEGERS_ONLY, with_signed_zeros
from verif.ops.unary.family import unary
from verif.ops.unary.faults import EXACT_RESULT, NOT_NEGATIVE, computing
from verif.ops.unary.kernels import ratio, sloped


def _quantized_abs(write: Writer, output: TensorSpec, x: Value) -> Value:
    size = write("ABS", tosa_steps(write, x))
    return rescale(write.graph, size, factor_of(ratio(write.case)), output)


ABS = unary(
    "abs",
    np.abs,
    (
        tf("Abs", NUMBERS),
        tflite("ABS", {F32: 1, I16: 4, I32: 5, QI8: 2, QI16: 3}),
        onnx("Abs", (*NUMBERS, I64)),
        tosa("ABS", (*ALL_FLOATS, I32)),
    ),
    kernels=sloped(
        lambda case, steps, times: saturated(case.outputs[0], times(np.abs(steps), 1)),
        _quantized_abs,
    ),
    refine=with_signed_zeros,
    response=elementwise(0),
    faults=(
        computing("zero_sign_kept", "-0 stays -0", lambda x: np.where(x < 0, -x, x), FLOAT_TYPES),
        computing(
            "carry_dropped", "bits are only inverted", lambda x: x ^ x >> 63, PLAIN_INTEGERS_ONLY
        ),
    ),
    exemptions=(EXACT_RESULT, NOT_NEGATIVE),
)
