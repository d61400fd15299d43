"""TOSA's RESIZE: its integer parameters, its limits and its arithmetic."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.ops.resize.conventions import convention, plan_of
from verif.ops.resize.plan import HALF, Axis, Plan
from verif.ops.resize.reference import EXACT, Taps, blend_all, locate

_MAX_SCALE = 256  # At level 8K.


class Ratio(NamedTuple):
    """One axis: output `o` samples coordinate `(o * d + offset) / n`."""

    n: int
    d: int
    offset: int
    border: int


def native_attributes(mode: str, y: Ratio, x: Ratio) -> dict[str, Any]:
    return {
        "mode": mode,
        "scale": (y.n, y.d, x.n, x.d),
        "offset": (y.offset, x.offset),
        "border": (y.border, x.border),
        "layout": "NHWC",
    }


def ratios_of(case: Case) -> list[Ratio]:
    """The parameters for H and W: the case's own, or its plan's in lowest terms."""
    if convention(case.attributes) == "tosa":
        scale, offset, border = (case.attributes[name] for name in ("scale", "offset", "border"))
        return [Ratio(scale[2 * i], scale[2 * i + 1], offset[i], border[i]) for i in (0, 1)]
    plan = plan_of(case)
    return [_ratio(plan, axis) for axis in plan.axes]


def returns_accumulator(case: Case) -> bool:
    return case.outputs[0].dtype is not case.dtype


def accumulator_type(dtype: DType) -> DType:
    return DType.I48 if dtype.plain is DType.I16 else DType.I32


def fraction_fits(dtype: DType, ratio: Ratio) -> bool:
    """Past a numerator of 256, the fraction that TOSA computes in bf16 can cross a half."""
    return dtype is not DType.BF16 or ratio.n <= 256


def broken_rule(axis: Axis, ratio: Ratio) -> str | None:
    n, d, offset, border = ratio
    rules = {
        "every length must be below 16384": max(axis.length, axis.count) < 16384,
        "a scale's numerator must be at most 2048": n <= 2048,
        "a downscale must stay above 1/16": d < 16 * n,
        "an offset must lie in [-n, 16n)": -n <= offset < 16 * n,
        "a border must lie in [-16n, n)": -16 * n <= border < n,
        f"an upscale must be at most {_MAX_SCALE} at level 8K": n <= _MAX_SCALE * d,
    }
    return next((rule for rule, holds in rules.items() if not holds), None)


def accumulate(plan: Plan, ratios: list[Ratio], image: Array) -> Array:
    """Integer bilinear: the blend times both numerators."""
    taps = []
    for axis, ratio, exact in zip(plan.axes, ratios, EXACT.taps(plan), strict=True):
        upper = np.rint(locate(axis).part * ratio.n).astype(np.int64)
        taps.append(Taps(exact.indices, np.stack([ratio.n - upper, upper], axis=1)))
    return blend_all(image.astype(np.int64), plan.axes, taps)


def divider(ratios: list[Ratio], dtype: DType) -> tuple[int, int]:
    """RESCALE's multiplier and shift that divide an accumulator by both numerators.

    The 48-bit accumulator of a 16-bit input can only be scaled by a 16-bit multiplier.
    """
    divisor = math.prod(ratio.n for ratio in ratios)
    bits = 15 if dtype.plain is DType.I16 else 31
    shift = bits - 1 + (divisor - 1).bit_length()
    multiplier = (2 ** (shift + 1) + divisor) // (2 * divisor)
    return min(multiplier, 2**bits - 1), shift


def _ratio(plan: Plan, axis: Axis) -> Ratio:
    # TOSA's nearest rounds half up, which is the floor of a coordinate half a pixel further on.
    floors = plan.kernel == "nearest" and plan.rounding == "floor"
    start = axis.start - HALF if floors else axis.start
    # A step of zero is illegal. It means one input element, which any small step samples.
    step = axis.step or Fraction(1, axis.count)
    n = math.lcm(start.denominator, step.denominator)
    d, offset = int(step * n), int(start * n)
    return Ratio(n, d, offset, d * (axis.count - 1) - n * (axis.length - 1) + offset)
