"""What operators that interpolate between pixels share."""

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, extremes
from verif.core.dtypes import Array, DType
from verif.core.rule import require

CUBIC_GAIN = 1.375
"""The largest sum of the magnitudes of one axis's weights, at the usual coefficient."""
FARTHEST = 2**19
"""In pixels. Up to here, float32 places a point to well within half a pixel."""
_HEADROOM = 8
"""A correct float32 blend subtracts and overshoots, which overflows at the type's very ends."""


def cubic_weights(t: Array, a: float) -> Array:
    """Keys's kernel at distances `t`, factored so that it is exactly zero at 1 and 2."""
    inner, outer = (t - 1) * (((a + 2) * t - 1) * t - 1), a * (t - 1) * (t - 2) * (t - 2)
    return np.where(t <= 1, inner, np.where(t < 2, outer, 0))


def subnormal_sizes(dtype: DType, finite: Array) -> Array:
    """What is lost of each pixel if subnormals are read as zeros."""
    return np.asarray(np.abs(finite) * (np.abs(finite) < dtype.smallest_normal))


def near_non_finite_pixels(expected: Expected, dtype: DType, near: Array, loose: Array) -> Expected:
    """`near` marks the results that have a NaN or an infinity among their taps.

    Correct implementations compute 0 * inf and inf - inf there. `loose` marks those of them whose
    coordinates are inexact, so that such a tap may be missed, or get a weight of either sign.
    """
    nan, low, high = (dtype.from_real(each) for each in (np.nan, -np.inf, np.inf))
    ((lower, upper),) = expected.intervals
    widened = Interval(np.where(loose, low, lower), np.where(loose, high, upper))
    return Expected(expected.values, (widened,)).also(near, nan, nan)


def fill_image(case: Case, stream: Stream, is_blended: bool) -> Array:
    if case.data == "extremes" and is_blended and _can_overflow(case.dtype):
        return extremes(case.operands[0], stream, _HEADROOM)
    return PATTERNS[case.data](case.operands[0], stream)


def require_headroom(dtype: DType, image: Array) -> None:
    """Of an image that is blended."""
    if _can_overflow(dtype):
        sizes, limit = np.abs(dtype.to_real(image)), dtype.highest / _HEADROOM
        fits = sizes[np.isfinite(sizes)].max(initial=0) <= limit
        require(fits, f"a finite pixel must be at most {limit:.3g} in size, or a blend overflows")


def _can_overflow(dtype: DType) -> bool:
    return dtype.highest * _HEADROOM > DType.F32.highest
