"""Ways to round a real number."""

from collections.abc import Callable

import numpy as np

from verif.core.answer import Expected
from verif.core.dtypes import Array, DType

Rounding = Callable[[Array], Array]


def rounded_away(values: Array) -> Array:
    """As C's `round`, in the precision that the values have."""
    return np.asarray(np.trunc(values) + np.trunc(2 * np.modf(values)[0]))


ROUNDINGS: dict[str, Rounding] = {
    "even": np.rint,
    "away": rounded_away,
    "up": lambda x: np.floor(x) + (x - np.floor(x) >= 0.5),
}
"""To the nearest integer, by where a tie goes."""


def on_spacing(rounding: Rounding, dtype: DType, real: Array) -> Array:
    """Rounded to the spacing of a float type, whatever its range."""
    spacing = dtype.spacing(np.where(np.isfinite(real), real, 1.0))
    return np.asarray(rounding(real / spacing) * spacing)


def as_tosa_narrows(nearest: Expected, dtype: DType, real: Array) -> Expected:
    """TOSA's CAST may also round a float toward zero, or a tie away from it."""
    for rounding in (np.trunc, ROUNDINGS["away"]):
        other = dtype.from_real(on_spacing(rounding, dtype, real))
        nearest = nearest.also(np.isfinite(real) & (other != nearest.values), other, other)
    return nearest


def rounded_to(dtype: DType, real: Array) -> Array:
    return dtype.to_real(dtype.from_real(real))


def to_top_bits(rounding: Rounding, bits: int, real: Array) -> Array:
    """Rounded to that many significant bits."""
    fraction, exponent = np.frexp(real)
    return np.asarray(np.ldexp(rounding(fraction * 2**bits), exponent - bits))
