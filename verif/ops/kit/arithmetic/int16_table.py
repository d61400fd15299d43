"""LiteRT's tables for functions of 16-bit values: 513 entries, with a straight line between."""

from collections.abc import Callable

import numpy as np

from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic.rounding import rounded_away

SEGMENTS = 512
_BITS_BETWEEN = 7


def table_of(function: Callable[[Array], Array], first: float, last: float, steps: float) -> Array:
    """For inputs from `first` to `last`, with `steps` output steps to the unit."""
    width = (last - first) / SEGMENTS
    inputs = first + np.arange(SEGMENTS + 1) * width
    exact = function(inputs) * steps
    return balanced(exact, function(inputs[:-1] + width / 2) * steps, exact[1:])


def balanced(starts: Array, middles: Array, ends: Array) -> Array:
    """Each entry is moved by half the line's error at the middle of its segment.

    The values are in output steps. `starts` has one more, for the table's last entry.
    """
    entries = rounded_away(starts)
    on_line = rounded_away((entries[:-1] + ends) / 2)
    entries[:-1] -= rounded_away((on_line - rounded_away(middles)) / 2)
    return np.asarray(np.clip(entries, DType.I16.lowest, DType.I16.highest), np.int64)


def look_up(table: Array, values: Array) -> Array:
    """Values past 16 bits are clamped first."""
    segment, offset = np.divmod(np.clip(values + 2**15, 0, 2**16 - 1), 2**_BITS_BETWEEN)
    rise = (table[segment + 1] - table[segment]) * offset
    return np.asarray(table[segment] + ((rise + 2 ** (_BITS_BETWEEN - 1)) >> _BITS_BETWEEN))
