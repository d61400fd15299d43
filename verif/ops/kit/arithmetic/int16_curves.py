"""TFLite's two 16-bit kernels each for sigmoid and tanh, bit for bit. Results are in Q0.15.

A `position` in the table is the argument in units of 2^-12 / 3. All is in int64.
"""

from functools import cache

import numpy as np

from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.elementary import exp
from verif.ops.kit.arithmetic.gemmlowp import exp_of_negative, two_over_one_plus

ALMOST_ONE = 2**15 - 1
# Bit i says that entry i of LiteRT's table is one above the rounded sigmoid.
_RAISED_ENTRIES = 1 << 255 | 0x800011009020440005C0467BAEFA7BD110


def tabled_sigmoid(position: Array) -> Array:
    upper = _between_entries(position, 9, ALMOST_ONE << 10)
    return np.asarray((np.where(position >= 0, upper, 2**25 - 1 - upper) + 2**9) >> 10)


def tabled_tanh(position: Array) -> Array:
    """2 sigmoid(2x) - 1."""
    upper = _between_entries(position, 8, (2**16 - 1) << 8) - 2**23
    return np.asarray((np.where(position >= 0, upper, -1 - upper) + 2**7) >> 8)


def gemmlowp_sigmoid(x: Array) -> Array:
    """From Q3.12."""
    exps = exp_of_negative(-np.abs(x), 3, bits=15)
    upper = np.minimum(two_over_one_plus(exps, bits=15) << 1, ALMOST_ONE)
    return np.where(x == 0, 2**14, np.where(x > 0, upper, ALMOST_ONE - upper))


def gemmlowp_tanh(x: Array, integer_bits: int = 3) -> Array:
    exps = exp_of_negative(-np.abs(x), integer_bits + 1, bits=15)
    size = np.minimum((two_over_one_plus(exps, bits=15) - 2**13) << 2, ALMOST_ONE)
    return np.asarray(np.sign(x) * size)


def _between_entries(position: Array, bits: int, past_the_end: int) -> Array:
    table = _table()
    index, offset = np.divmod(np.abs(position), 2**bits)
    entry = np.minimum(index, len(table) - 2)
    line = (table[entry] << bits) + offset * (table[entry + 1] - table[entry])
    return np.where(index > entry, past_the_end, line)


@cache
def _table() -> Array:
    """sigmoid(i / 24), with 16 fraction bits."""
    rounded = np.rint(2**16 / (1 + exp(np.arange(256) / -24))).astype(np.int64)
    return np.asarray(rounded + [_RAISED_ENTRIES >> index & 1 for index in range(256)])
