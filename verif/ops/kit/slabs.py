"""Elementwise work on large tensors, a slab at a time, so that its temporaries stay small."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected, Interval
from verif.core.dtypes import Array

SLAB = 2**18
"""In elements. A tensor up to this size is worked on whole."""
Result = TypeVar("Result", Array, Expected)


def in_slabs(function: Callable[..., Result], *operands: ArrayLike) -> Result:
    """`function(*operands)`, where each element of the result depends only on its own operands.

    The operands broadcast. `function` may get flat runs of them, so it must not go by axes.
    """
    arrays = [np.asarray(each) for each in operands]
    shape = np.broadcast_shapes(*(each.shape for each in arrays))
    size = math.prod(shape)
    if size <= SLAB:
        return function(*arrays)
    lines = [x.reshape(-1) if x.size == size else np.broadcast_to(x, shape).flat for x in arrays]
    # Each slab is copied out as it is made, so that the result is never held twice.
    wholes: list[Array] = []
    for at in range(0, size, SLAB):
        slab = function(*(line[at : at + SLAB] for line in lines))
        parts = _arrays_of(slab)
        wholes = wholes or [np.empty(size, part.dtype) for part in parts]
        # A slab with fewer intervals than others repeats its last.
        while len(wholes) < len(parts):
            wholes += [each.copy() for each in _last_interval(wholes)]
        while len(parts) < len(wholes):
            parts += _last_interval(parts)
        for whole, part in zip(wholes, parts, strict=True):
            whole[at : at + SLAB] = part
    values, *ends = (whole.reshape(shape) for whole in wholes)
    intervals = tuple(map(Interval, ends[::2], ends[1::2]))
    joined: Any = Expected(values, intervals) if isinstance(slab, Expected) else values
    result: Result = joined
    return result


def _arrays_of(result: Array | Expected) -> list[Array]:
    """The values, and then both ends of each interval."""
    if not isinstance(result, Expected):
        return [result]
    return [result.values, *(end for interval in _packed(result).intervals for end in interval)]


def _last_interval(arrays: list[Array]) -> list[Array]:
    """Without any, just the values are accepted."""
    return arrays[-2:] if len(arrays) > 1 else arrays * 2


def _packed(expected: Expected) -> Expected:
    """The same in fewer intervals. Few elements need more than one, and hardly any needs all."""
    if len(expected.intervals) < 2:
        return expected
    first, *others = expected.intervals
    packed, counts = [first], np.ones(expected.values.shape, np.int8)
    for other in others:
        known = (*packed, Interval(expected.values, expected.values))
        is_new = ~np.any([_covers(each, other) for each in known], axis=0)
        ranks = counts
        for at, each in enumerate(packed):  # It takes the place of one that it covers.
            ranks = np.where((at < counts) & _covers(other, each), at, ranks)
        for rank in np.unique(ranks[is_new]):
            if rank == len(packed):
                packed.append(first)
            here, (lower, upper) = is_new & (ranks == rank), packed[rank]
            packed[rank] = Interval(
                np.where(here, other.lower, lower), np.where(here, other.upper, upper)
            )
        counts = counts + (is_new & (ranks == counts))
    return Expected(expected.values, tuple(packed))


def _covers(outer: Interval, inner: Interval) -> Array:
    return np.asarray(_is_at_most(outer.lower, inner.lower) & _is_at_most(inner.upper, outer.upper))


def _is_at_most(low: Array, high: Array) -> Array:
    """-0 is below +0. Other floats than NumPy's are stored unsigned, and are not in that order."""
    bits = f"u{low.itemsize}"
    is_same = np.asarray(low.view(bits) == high.view(bits))
    if low.dtype.kind == "u":
        return is_same
    return np.asarray(is_same | (low < high) | ((low == high) & np.signbit(low)))
