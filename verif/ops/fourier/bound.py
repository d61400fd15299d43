"""How far a float32 transform may be off. docs/operators/fourier.md has the derivation.

Each function takes a signal whose last `axes` are transformed, and gives the error of either part
of any bin, before an inverse is scaled.
"""

import math

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING
from verif.core.dtypes import Array
from verif.ops.fourier.sums import is_power_of_two, moduli, total
from verif.ops.kit.types import F32

TWIDDLE = 20
"""In roundings: three of an angle below 2 pi, and one of its sine or cosine."""
_STAGE = TWIDDLE + 4
"""A butterfly: the twiddle, a complex product and a sum."""
_CHIRPS = 3
_CHIRP_ANGLE = 4 * math.pi
"""For each point of the length: four roundings of an angle of up to pi N."""


def error(signal: Array, axes: int) -> Array:
    lengths, sizes = signal.shape[-axes:], moduli(signal)
    # For each axis, one stage more splits a real signal's spectrum, or applies a window or a scale.
    stages = sum(_stages(n) + 1 if is_power_of_two(n) else _CHIRPS + 1 for n in lengths)
    products = 2 * total(np.sign(sizes), axes)
    roundings = products + _STAGE * stages
    # Bluestein's convolution is three transforms, of a power of two that holds 2 N - 1 points.
    inner_stages = sum(3 * _stages(2 * n - 1) for n in lengths if not is_power_of_two(n))
    energy = np.sqrt(2 * math.prod(lengths) * total(sizes * sizes, axes))
    rounded = roundings * total(sizes, axes) + _STAGE * inner_stages * energy
    underflow = np.sign(products) * roundings * math.prod(lengths) * F32.smallest_normal
    return np.asarray(FLOAT32_ROUNDING * rounded + underflow)


def with_unreduced_angles(signal: Array, axes: int) -> Array:
    """Where an angle is formed in float32 before its whole turns are taken off."""
    roundings = _CHIRPS * _CHIRP_ANGLE * sum(signal.shape[-axes:])
    return np.asarray(
        error(signal, axes) + FLOAT32_ROUNDING * roundings * total(moduli(signal), axes)
    )


def _stages(length: int) -> int:
    return (length - 1).bit_length()
