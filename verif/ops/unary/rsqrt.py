"""rsqrt: the reciprocal of the square root."""

from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic import fixed_point
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.fixed_point import Factor
from verif.ops.kit.arithmetic.inverse_root import inverse_root
from verif.ops.kit.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.kit.arithmetic.response import ELEMENTWISE
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.types import F32, QI8, QI16
from verif.ops.unary import faults
from verif.ops.unary.accuracy import ALL_FLOATS
from verif.ops.unary.defects import XNNPACK, bug
from verif.ops.unary.family import unary
from verif.ops.unary.faults import F32_ONLY, NOT_NEGATIVE, WIDE_BOUND, computing, one_newton_step
from verif.ops.unary.kernels import Kernels, tabulated

_ROOT_BITS = 20
"""The fraction bits of the root that the integer kernels rescale."""


def _rsqrt(x: Array) -> Array:
    return np.asarray(1 / np.sqrt(x))


def _root_factor(call: Call) -> float:
    """From a root in fixed point to the output's steps."""
    source, output = (np.float32(scale_of(spec)) for spec in (*call.operands, *call.outputs))
    return 2.0**-_ROOT_BITS / float(np.sqrt(source) * output)


def _rsqrt_in_fixed_point(
    dtype: DType, case: Case, operands: Arrays, rounding: fixed_point.Rounding
) -> Array | None:
    """Zero gives the highest output."""
    if case.dtype is not dtype:
        return None
    root, shift = inverse_root(np.arange(1, 2**dtype.bits))
    fine = rounding(np.asarray(1), Factor(root, shift - _ROOT_BITS))
    results = rounding(fine, fixed_point.factor_of(_root_factor(case)))
    by_steps = saturated(case.outputs[0], np.concatenate([[2**dtype.bits], results]))
    return np.asarray(by_steps[centred(case.operands[0], operands[0])])


def _rsqrt_kernels() -> Kernels:
    """LiteRT has fixed point for 8 bits only. TensorFlow Lite Micro has it for 16, and no table."""
    twice, once = fixed_point.litert_answers(partial(_rsqrt_in_fixed_point, QI8))
    micro_twice, micro_once = fixed_point.litert_answers(partial(_rsqrt_in_fixed_point, QI16))
    source = "TensorFlow Lite Micro's fixed point, with {} rounding".format
    further = (
        once,
        FormatAnswer("micro", "tflite", source("double"), micro_twice.compute),
        FormatAnswer("micro_single", "tflite", source("single"), micro_once.compute),
    )
    return replace(
        tabulated(_rsqrt, at_zero=QI16.highest, fixed_point={QI8: twice.compute}, further=further),
        # Past this, a root times the factor's power of two overflows 32 bits.
        require_scales=lambda call: fixed_point.require_factors(_root_factor(call), below=2**10),
    )


RSQRT = unary(
    "rsqrt",
    _rsqrt,
    (
        tf("Rsqrt", ALL_FLOATS),
        tflite("RSQRT", {F32: 1, QI8: 2, QI16: 3}),
        onnx(lambda write, x: write("Reciprocal", write("Sqrt", x)), ALL_FLOATS),
        tosa("RSQRT", ALL_FLOATS),
    ),
    ulps(2),
    span=(0, 16),
    hard_points=(2, 4),
    kernels=_rsqrt_kernels(),
    response=ELEMENTWISE,
    faults=(
        *faults.pole_faults(_rsqrt),
        computing(
            "odd_exponent_halved",
            "an odd exponent's last factor of 2 is lost",
            lambda x: _rsqrt(x * (1 + np.frexp(x)[1] % 2)),
        ),
        one_newton_step(2, 4, FLOAT_TYPES),
        one_newton_step(2, 10, F32_ONLY),
        faults.short_result(_rsqrt, 21),
    ),
    exemptions=(WIDE_BOUND, NOT_NEGATIVE),
    defects=[
        bug(
            "rsqrt_fails_at_the_ends",
            XNNPACK,
            "an f32 RSQRT is NaN for zero and subnormals, and half too high past 2^126",
            "edges exponents",
            lambda x, got, right: (abs(x) < F32.smallest_normal) | (x > 2.0**126),
        )
    ],
)
