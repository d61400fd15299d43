"""round: the nearest whole number, and the even one of two."""

import numpy as np

from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.response import RISING
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.nodes.forms import tf, tflite
from verif.ops.unary import faults
from verif.ops.unary.accuracy import ALL_FLOATS, with_signed_zeros
from verif.ops.unary.family import onnx_floats, unary
from verif.ops.unary.faults import EXACT_RESULT, F32_ONLY, computing, in_f32
from verif.ops.unary.negate import zero_sign_lost


def _by_adding(x: Array) -> Array:
    magic = np.float32(2**23)
    return np.asarray(np.copysign(np.abs(x).astype(np.float32) + magic - magic, x), np.float64)


ROUND = unary(
    "round",
    np.rint,
    (
        tf("Round", ALL_FLOATS),
        tflite("ROUND", dict.fromkeys(ALL_FLOATS, 1)),
        *onnx_floats("Round"),
    ),
    hard_points=(
        0.5,
        1.5,
        2.5,
        3.5,
        126.5,
        1022.5,
        *(2**bits for bits in (10, 22, 23, 24, 31, 63)),
    ),
    refine=with_signed_zeros,
    is_lean=True,
    response=RISING,
    faults=(
        computing("ties_away", "a half goes away from zero, as in C's round", rounded_away),
        computing("ties_up", "a half is added, and the floor taken", lambda x: np.floor(x + 0.5)),
        computing("truncated", "fractions are dropped toward zero", np.trunc),
        computing(
            "rounded_twice",
            "the input is first rounded to 4 fraction bits",
            lambda x: np.rint(np.rint(x * 16) / 16),
        ),
        in_f32("by_adding_2_to_23", "2^23 is added and taken, whatever the input", _by_adding),
        faults.clamped_input(np.rint, 2**15),
        faults.wrapped_input(np.rint, 2**31, F32_ONLY),
        zero_sign_lost(np.rint),
    ),
    exemptions=[EXACT_RESULT],
)
