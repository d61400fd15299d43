"""Fixed lists of the values at which arithmetic goes wrong, in stored form."""

import numpy as np

from verif.core.dtypes import Array, DType


def edge_values(dtype: DType) -> Array:
    """The finite ends of the type, its smallest values, and those next to 1, with either sign."""
    if dtype.is_float:
        step, tiny = 2.0**-dtype.fraction_bits, dtype.smallest_normal
        small = [0.0, tiny * step, tiny / 2, tiny, 0.5, 1 - step / 2]
        sizes = [*small, 1.0, 1 + step, 2.0, 3.0, dtype.highest / 2, dtype.highest]
        return dtype.from_real([sign * size for size in sizes for sign in (1, -1)])
    low, high = int(dtype.lowest), int(dtype.highest)
    # On each side of every narrower field, and of the integers that float32 holds.
    powers = [2**bits + nudge for bits in (0, 7, 8, 15, 16, 24) for nudge in (-1, 0, 1)]
    wanted = {low, low + 1, high - 1, high, *powers, *(-power for power in powers)}
    return np.array(sorted(value for value in wanted if low <= value <= high), dtype.storage)


def special_values(dtype: DType) -> Array:
    """A float type's edge values, then the infinities and NaN."""
    return np.concatenate([edge_values(dtype), dtype.from_real([np.inf, -np.inf, np.nan])])


def every_value(dtype: DType) -> Array:
    """For types of at most 16 bits: integers in order, and floats by their bits, NaNs included."""
    if dtype.is_float:
        return np.arange(2**dtype.bits, dtype=f"<u{dtype.storage.itemsize}").view(dtype.storage)
    return np.arange(int(dtype.lowest), int(dtype.highest) + 1).astype(dtype.storage)
