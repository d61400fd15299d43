"""rcp: the reciprocal."""

from dataclasses import replace

import numpy as np

from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.kit.arithmetic.bounds import ulps
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.response import elementwise
from verif.ops.kit.defects import litert_clamps_infinity
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F32
from verif.ops.unary import faults
from verif.ops.unary.accuracy import ALL_FLOATS
from verif.ops.unary.defects import ORDINARY, bug, tolerated, with_data
from verif.ops.unary.family import unary
from verif.ops.unary.faults import F32_ONLY, WIDE_BOUND, computing, one_newton_step


def _one_divided(write: Writer, x: Value) -> Value:
    """The 1 is broadcast, which past rank 4 takes a later version."""
    version = 2 if len(x.spec.shape) > 4 else 1
    return write("DIV", write.number(1, x), x, version=version, options="DivOptions", result=x.spec)


def _fails_on_subnormal(x: Array, got: Array, right: Array) -> Array:
    """bf16 has the range of f32."""
    return np.asarray((x != 0) & (abs(x) < F32.smallest_normal) & ~np.isfinite(got))


RCP = unary(
    "rcp",
    np.reciprocal,
    (
        tf("Reciprocal", ALL_FLOATS),
        tflite(_one_divided, {F32: 1}),
        onnx("Reciprocal", ALL_FLOATS),
        tosa("RECIPROCAL", ALL_FLOATS),
    ),
    ulps(1),
    hard_points=(1.5, 2, 2**14, 2**126),
    response=elementwise(0),
    faults=(
        *faults.pole_faults(np.reciprocal),
        computing("zero_sign_ignored", "-0 gives +∞", lambda x: 1 / (x + 0.0)),
        one_newton_step(1, 4, FLOAT_TYPES),
        one_newton_step(1, 10, F32_ONLY),
        faults.short_result(np.reciprocal, 22),
    ),
    exemptions=[WIDE_BOUND],
    defects=(
        litert_clamps_infinity(with_data("edges")),
        tolerated(
            "reciprocal_past_1_ulp",
            "tensorflow",
            "an f32 Reciprocal is more than 1 ulp off for about one input in twelve",
            with_data(f"edges {ORDINARY}"),
        ),
        bug(
            "reciprocal_of_subnormal_fails",
            "tensorflow",
            "an f32 Reciprocal of a subnormal is the infinity of the other sign, or NaN in 2.22",
            "edges",
            _fails_on_subnormal,
        ),
        replace(
            tolerated(
                "bf16_reciprocal_of_subnormal_fails",
                "tensorflow",
                "a bf16 Reciprocal of a subnormal is the infinity of the other sign",
                with_data("every", BF16),
            ),
            kind="bug",
            elements=_fails_on_subnormal,
        ),
    ),
)
