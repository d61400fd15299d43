"""sqrt: the square root."""

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.quantization import centred, real_range, saturated, scale_of
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.types import F32, QI8, QI16
from verif.ops.unary.accuracy import ALL_FLOATS
from verif.ops.unary.defects import XNNPACK, bug
from verif.ops.unary.family import unary
from verif.ops.unary.faults import NOT_NEGATIVE, WIDE_BOUND, computing, short_result
from verif.ops.unary.kernels import tabulated_in_tosa


def _in_litert(case: Case, operands: Arrays) -> list[Expected] | None:
    if not case.dtype.is_quantized:
        return None
    (source,), (output,) = case.operands, case.outputs
    x = np.float32(scale_of(source)) * centred(source, operands[0]).astype(np.float32)
    return [Expected(saturated(output, np.trunc(np.sqrt(x) / np.float32(scale_of(output)))))]


def _overflows_in_tflite(case: Case) -> str | None:
    if not case.dtype.is_quantized:
        return None
    steps = np.sqrt(real_range(case.operands[0])[1]) / scale_of(case.outputs[0])
    return "a result, in the output's steps, overflows TFLite's 32 bits" if steps >= 2**30 else None


def _by_reciprocal_root(x: Array) -> Array:
    return np.asarray(x * (1 / np.sqrt(x)))


_LITERT = FormatAnswer(
    "litert", "tflite", "LiteRT's float32 root, truncated", _in_litert, emulates_witness=True
)
SQRT = unary(
    "sqrt",
    np.sqrt,
    (
        tf("Sqrt", ALL_FLOATS),
        tflite("SQRT", {F32: 1, QI8: 2, QI16: 2}).unless(_overflows_in_tflite),
        onnx("Sqrt", ALL_FLOATS),
    ),
    ulps(2),
    span=(0, 16),
    hard_points=(2, 4),
    kernels=tabulated_in_tosa(np.sqrt, _LITERT),
    is_lean=True,
    response=RISING,
    faults=(
        computing(
            "by_reciprocal_root",
            "x times its reciprocal root is NaN for zero and infinity",
            _by_reciprocal_root,
            FLOAT_TYPES,
        ),
        computing(
            "sign_ignored", "the input's sign is not read", lambda x: np.sqrt(abs(x)), FLOAT_TYPES
        ),
        computing(
            "odd_exponent_halved",
            "an odd exponent's last factor of 2 is lost",
            lambda x: np.sqrt(x / (1 + np.frexp(x)[1] % 2)),
        ),
        short_result(np.sqrt, 21),
    ),
    exemptions=(WIDE_BOUND, NOT_NEGATIVE),
    defects=[
        bug(
            "sqrt_fails_at_the_top",
            XNNPACK,
            "an f32 SQRT is wrong past 2^126",
            "edges exponents",
            lambda x, got, right: x > 2.0**126,
        )
    ],
)
