"""Elementwise work on large tensors, a slab at a time, so that its temporaries stay small."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import Expected, Interval
from verif.core.dtypes import Array
from verif.core.tensor import Shape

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
    starts = range(0, size, SLAB)
    slabs: list[Any] = [function(*(line[at : at + SLAB] for line in lines)) for at in starts]
    join: Any = _joined_expected if isinstance(slabs[0], Expected) else _joined
    joined: Result = join(slabs, shape)
    return joined


def _joined(slabs: Sequence[Array], shape: Shape) -> Array:
    return np.concatenate(slabs).reshape(shape)


def _joined_expected(slabs: Sequence[Expected], shape: Shape) -> Expected:
    """A slab with fewer intervals than others repeats its last."""
    slabs = [_packed(slab) for slab in slabs]
    intervals = []
    for rank in range(max(len(slab.intervals) for slab in slabs)):
        own = (slab.accepted[min(rank, len(slab.accepted) - 1)] for slab in slabs)
        lowers, uppers = zip(*own, strict=True)
        intervals.append(Interval(_joined(lowers, shape), _joined(uppers, shape)))
    return Expected(_joined([slab.values for slab in slabs], shape), tuple(intervals))


def _packed(expected: Expected) -> Expected:
    """The same in fewer intervals. Few elements need more than one, and hardly any needs all."""
    if len(expected.intervals) < 2:
        return expected
    first, *others = expected.intervals
    packed, counts = [first], np.ones(expected.values.shape, np.int8)
    for other in others:
        known = (*packed, Interval(expected.values, expected.values))
        is_new = ~np.any([_is_same(other, each) for each in known], axis=0)
        for rank in np.unique(counts[is_new]):
            if rank == len(packed):
                packed.append(first)
            here, (lower, upper) = is_new & (counts == rank), packed[rank]
            packed[rank] = Interval(
                np.where(here, other.lower, lower), np.where(here, other.upper, upper)
            )
        counts += is_new
    return Expected(expected.values, tuple(packed))


def _is_same(one: Interval, other: Interval) -> Array:
    """Bit for bit, since the sign of a zero counts."""
    bits = f"u{one.lower.itemsize}"
    return np.asarray(
        (one.lower.view(bits) == other.lower.view(bits))
        & (one.upper.view(bits) == other.upper.view(bits))
    )
