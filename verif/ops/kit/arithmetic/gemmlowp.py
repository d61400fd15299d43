"""The exponential, reciprocal and logarithm of LiteRT's 8-bit kernels, bit for bit.

A number in Qn has n bits before the point and 31 - n after it, and is held in int64. The 16-bit
kernels have `bits` = 15 in place of 31.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.fixed_point import shift_rounding_away

_ALMOST_ONE = 2**31 - 1
_ROOT = 2**0.25


def times(left: ArrayLike, right: ArrayLike, bits: int = 31) -> Array:
    """Qm by Qn gives Q(m + n). Ties go up."""
    return np.asarray((np.multiply(left, right, dtype=np.int64) + 2 ** (bits - 1)) >> bits)


def leading_zeros(values: Array) -> Array:
    """Of positive 32-bit integers."""
    return np.asarray(32 - np.frexp(values.astype(np.float64))[1], np.int64)


def exp_of_negative(values: Array, integer_bits: int, bits: int = 31) -> Array:
    """From at most Q5 to Q0: a polynomial for the last quarter, and a factor for each bit above."""
    product, fixed = partial(times, bits=bits), partial(_fixed, bits=bits)
    point, almost_one = bits - integer_bits, 2**bits - 1
    quarter = 1 << (point - 2)
    rest = values % quarter - quarter
    x = (rest << integer_bits) + fixed(1 / 8)
    square = product(x, x)
    higher = shift_rounding_away(product(square, square), 2) + product(square, x)
    series = x + shift_rounding_away(product(higher, fixed(1 / 3)) + square, 1)
    centre = fixed(math.exp(-1 / 8))
    result = np.minimum(centre + product(centre, series), almost_one)
    for power in range(-2, integer_bits):
        has_bit = (rest - values) >> (point + power) & 1
        result = np.where(has_bit, product(result, fixed(math.exp(-(2.0**power)))), result)
    return np.where(values == 0, almost_one, result)


def reciprocal_of_one_plus(values: Array) -> Array:
    """Q0 to Q0."""
    return _shifted_left(two_over_one_plus(values), 1)


def two_over_one_plus(values: Array, bits: int = 31) -> Array:
    """Q0 to Q2, by three of Newton's steps."""
    product, fixed = partial(times, bits=bits), partial(_fixed, integer_bits=2, bits=bits)
    half = shift_rounding_away(values + 2**bits - 1, 1)
    guess = fixed(48 / 17) + product(half, fixed(-32 / 17))
    for _ in range(3):
        guess = guess + (product(guess, fixed(1) - product(half, guess)) << 2)
    return guess


def log_of_at_least_one(values: Array, integer_bits: int) -> Array:
    """To Q5. The value is split into a power of the root of 2 and a rest near 2^-0.25."""
    root_half = _fixed(math.sqrt(0.5))
    spare = leading_zeros(values) - 1
    spare_below = leading_zeros(times(values, root_half)) - 1
    rest = np.minimum(
        _shifted_left(times(values << spare, root_half), 1), _shifted_left(values, spare_below)
    )
    quarters = np.maximum(4 * (integer_bits - spare) - 3, 4 * (integer_bits - spare_below) - 1)
    middle = shift_rounding_away(rest + _fixed(1 / _ROOT), 1)
    gap = 2 * (rest - _fixed(1 / _ROOT))
    square = times(gap, gap)
    above = times(gap, rest) + times(times(gap, square), _fixed(11 / 240 * _ROOT))
    inner = _fixed(2 / _ROOT - _ROOT) + gap + times(square, _fixed(_ROOT / 20))
    below = times(middle, inner) + times(gap, _fixed(_ROOT / 4))
    ratio = times(shift_rounding_away(above, 6), reciprocal_of_one_plus(below))
    return _shifted_left(times(quarters * _fixed(1 / 4, 6), _fixed(math.log(2))) + ratio, 1)


def _fixed(real: float, integer_bits: int = 0, bits: int = 31) -> int:
    return round(real * 2.0 ** (bits - integer_bits))


def _shifted_left(values: Array, shift: ArrayLike) -> Array:
    return np.asarray(np.minimum(values << np.asarray(shift), _ALMOST_ONE))
