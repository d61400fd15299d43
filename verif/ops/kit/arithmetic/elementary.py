"""Elementary functions of float64 arrays that give the same bits on every machine.

NumPy's own differ in the last place between processors, which can move a stored limit. These use
only the operations that IEEE 754 defines exactly, and are right to 12 digits or more.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from verif.core.dtypes import Array

LN2 = 0.6931471805599453
# Few enough bits for any exponent's multiple to be exact, and the rest.
_LN2_HEAD, _LN2_TAIL = 0.693145751953125, 1.4286068203094173e-06
_ROOT_PI = math.sqrt(math.pi)
_FACTORIALS = [1 / math.factorial(n) for n in range(18)]
_ERF_SERIES = [2**n / math.prod(range(1, 2 * n + 2, 2)) for n in range(32)]
_ERF_SERIES_END = 2.0
_EXPONENTS = range(-1, 130)


def exp(x: Array) -> Array:
    twos, rest = _split_exp(x)
    return np.asarray(np.ldexp(1 + rest, twos))


def expm1(x: Array) -> Array:
    twos, rest = _split_exp(x)
    return np.where(twos == 0, rest, np.ldexp(1 + rest, twos) - 1)


def log(x: Array) -> Array:
    fraction, twos = np.frexp(x)
    is_low = fraction < math.sqrt(0.5)
    fraction = np.where(is_low, 2 * fraction, fraction)
    ratio = (fraction - 1) / (fraction + 1)
    series = 2 * ratio * polynomial(ratio * ratio, [1 / n for n in range(1, 23, 2)])
    edge = np.where(x == 0, -np.inf, np.where(x > 0, np.inf, np.nan))
    return np.where((x > 0) & (x < np.inf), (twos - is_low) * LN2 + series, edge)


def log1p(x: Array) -> Array:
    """The quotient undoes the rounding of 1 + x."""
    total = 1 + x
    return np.where((total == 1) | (x == np.inf), x, log(total) * (x / (total - 1)))


def power(base: Array, exponent: Array) -> Array:
    """C's pow. It is rounded to 42 bits, so that a power with few digits comes out exact."""
    size = np.abs(base)
    fraction, scale = np.frexp(exp(exponent * log(size)))
    result = np.ldexp(np.rint(fraction * 2.0**42), scale - 42)
    result = np.where(np.signbit(base) & (np.abs(np.fmod(exponent, 2)) == 1), -result, result)
    is_complex = (base < 0) & (base > -np.inf) & (np.trunc(exponent) != exponent)
    is_one = (exponent == 0) | (base == 1) | ((size == 1) & np.isinf(exponent))
    return np.where(is_one, 1.0, np.where(is_complex, np.nan, result))


def atan2(y: Array, x: Array) -> Array:
    small, large = np.minimum(np.abs(y), np.abs(x)), np.maximum(np.abs(y), np.abs(x))
    slope = np.where(small == large, np.sign(large), small / large)
    for _ in range(2):  # Each halves the angle.
        slope = slope / (1 + np.sqrt(1 + slope * slope))
    angle = 4 * slope * polynomial(-slope * slope, [1 / n for n in range(1, 23, 2)])
    angle = np.where(np.abs(y) > np.abs(x), math.pi / 2 - angle, angle)
    return np.asarray(np.copysign(np.where(np.signbit(x), math.pi - angle, angle), y))


def tanh(x: Array) -> Array:
    below_one = expm1(-2 * np.abs(x))
    return np.asarray(np.copysign(below_one / (2 + below_one), x))


def sin(x: Array) -> Array:
    """Past 2^26, the argument must be a float32 number."""
    return _sine(x, 0)


def cos(x: Array) -> Array:
    return _sine(x, 1)


def tan(x: Array) -> Array:
    return np.asarray(sin(x) / cos(x))


def asin(x: Array) -> Array:
    return atan2(x, np.sqrt((1 - x) * (1 + x)))


def acos(x: Array) -> Array:
    return atan2(np.sqrt((1 - x) * (1 + x)), x)


def atan(x: Array) -> Array:
    return atan2(x, np.ones_like(x))


def sinh(x: Array) -> Array:
    return np.asarray(np.copysign((expm1(x) - expm1(-x)) / 2, x))


def cosh(x: Array) -> Array:
    return np.asarray((exp(x) + exp(-x)) / 2)


def asinh(x: Array) -> Array:
    """The argument's square must not overflow, as that of no float32 number does."""
    above_one = np.abs(x) + x * x / (1 + np.sqrt(1 + x * x))
    return np.where(np.isinf(x), x, np.copysign(log1p(above_one), x))


def acosh(x: Array) -> Array:
    return log1p(x - 1 + np.sqrt(x - 1) * np.sqrt(x + 1))


def atanh(x: Array) -> Array:
    return np.asarray((log1p(x) - log1p(-x)) / 2)


def erf(x: Array) -> Array:
    is_near, value = _erf_or_tail(np.abs(x))
    return np.asarray(np.copysign(np.where(is_near, value, 1 - value), x))


def erfc(x: Array) -> Array:
    is_near, value = _erf_or_tail(np.abs(x))
    tail = np.where(is_near, 1 - value, value)
    return np.where(x < 0, 2 - tail, tail)


def polynomial(x: Array, coefficients: Sequence[float]) -> Array:
    """From the constant term up."""
    total = np.full_like(x, coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total *= x
        total += coefficient
    return total


def _split_exp(x: Array) -> tuple[Array, Array]:
    """e^x = 2^twos (1 + rest)."""
    x = np.clip(x, -800.0, 800.0)
    twos = np.rint(np.where(np.isnan(x), 0.0, x) / LN2)
    reduced = x - twos * _LN2_HEAD - twos * _LN2_TAIL
    return twos.astype(np.int32), reduced * polynomial(reduced, _FACTORIALS[1:14])


def _erf_or_tail(size: Array) -> tuple[Array, Array]:
    """Near zero, erf by its series; elsewhere erfc by Laplace's continued fraction."""
    is_near = size < _ERF_SERIES_END
    near, far = size[is_near], size[~is_near]
    fraction = far.copy()
    for depth in range(48 if far.size else 0, 0, -1):
        fraction = far + depth / 2 / fraction
    factor = np.empty_like(size)
    factor[is_near] = 2 * near * polynomial(near * near, _ERF_SERIES)
    factor[~is_near] = 1 / fraction
    return is_near, factor * exp(-size * size) / _ROOT_PI


def _sine(x: Array, quarters_ahead: int) -> Array:
    fraction, twos = np.frexp(x)
    parts = _quarter_turns()[np.clip(twos, _EXPONENTS[0], _EXPONENTS[-1]) - _EXPONENTS[0]]
    high, middle, low = (fraction * 2**24 * parts[..., index] for index in range(3))
    is_small = np.abs(x) < 0.75
    whole = np.where(is_small, 0.0, np.rint(high + middle))
    angle = np.where(is_small, x, (high - whole + middle + low) * (math.pi / 2))
    quadrant = (whole + quarters_ahead) % 4
    square = -angle * angle
    odd, even = (polynomial(square, _FACTORIALS[first::2]) for first in (1, 0))
    value = np.where(quadrant % 2, even, angle * odd)
    return np.where(quadrant < 2, value, -value)


@cache
def _quarter_turns() -> Array:
    """For each exponent, the last place of a float32 in quarter turns, modulo 4, in three parts.

    The first two have 28 bits each, so their products with a 24-bit significand are exact.
    """
    unit = 2**300

    def arccot(n: int) -> int:
        return sum((-1) ** k * (unit // n ** (2 * k + 1) // (2 * k + 1)) for k in range(70))

    half_pi = 8 * arccot(5) - 2 * arccot(239)
    rows = []
    for exponent in _EXPONENTS:
        turns = (unit << (exponent - 24 + 110)) // half_pi % 2**112
        rows.append([(turns >> 84) / 2**26, (turns >> 56) % 2**28 / 2**54, turns % 2**56 / 2**110])
    return np.array(rows)
