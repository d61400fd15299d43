"""The inverse square root of LiteRT's integer kernels, bit for bit."""

import math

import numpy as np

from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.fixed_point import Factor, shift_rounding_away
from verif.ops.kit.arithmetic.gemmlowp import leading_zeros, times

_NEWTON_STEPS = 5
_EVEN_PAIRS = 11
"""A value that is moved up by this many pairs of bits leaves a root that needs no shift."""


def inverse_root(values: Array) -> Factor:
    """Of 31-bit integers, by Newton's steps in Q3. Zero is taken for 1."""
    # A value past 29 bits is moved down by one pair.
    pairs = (leading_zeros(np.maximum(values, 1)) - 1) // 2 - 1
    moved = np.where(pairs < 0, values >> 2, values << 2 * np.maximum(pairs, 0))
    half = shift_rounding_away(moved >> 1, 1)
    root = np.full_like(values, 2**28)
    for _ in range(_NEWTON_STEPS):
        cube = times(times(root, root), root) << 6
        root = (times(3 * 2**27, root) - times(half, cube)) << 3
    root = times(root, round(2**31 * math.sqrt(0.5))) << np.maximum(pairs - _EVEN_PAIRS, 0)
    shift = 31 + np.maximum(_EVEN_PAIRS - pairs, 0)
    return Factor(np.where(values <= 1, 2**31 - 1, root), shift)
