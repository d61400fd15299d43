"""Sums of any floats that are the same on every machine, whatever order a library adds in."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from verif.core.dtypes import Array

_FLOAT64_BITS = 53


def multiply(left: Array, right: Array) -> Array:
    """Two stacks of matrices."""
    if np.isfinite(left).all() and np.isfinite(right).all():
        return np.asarray(left @ right)
    # A BLAS may skip a zero, and with it a NaN.
    return np.asarray(np.einsum("...mk,...kn->...mn", left, right))


def exact_sums(summing: Callable[..., Array], terms: int, *factors: Array) -> Array:
    """`summing(*factors)`, whose results each add up `terms` products of one element of each.

    Each factor is cut into parts on grids so coarse that float64 rounds nothing in `summing`. Only
    adding the few results rounds, and that is done in a fixed order.
    """
    bits = (_FLOAT64_BITS - terms.bit_length()) // len(factors)
    total = np.asarray(sum(summing(*parts) for parts in _combinations(bits, *factors)))
    if all(np.isfinite(each).all() for each in factors):
        return total
    # Next to a NaN or an infinity, only the sign of a finite value matters.
    special = summing(*(np.where(np.isfinite(each), np.sign(each), each) for each in factors))
    return np.where(np.isfinite(special), total, special)


def _combinations(bits: int, first: Array, *others: Array) -> Iterator[tuple[Array, ...]]:
    """As `itertools.product`, which would hold all the parts at once."""
    for part in _parts(first, bits):
        for rest in _combinations(bits, *others) if others else [()]:
            yield part, *rest


def _parts(values: Array, bits: int) -> Iterator[Array]:
    """They add up to the finite values. Each holds one power of two times integers of `bits`."""
    rest = np.where(np.isfinite(values), values, 0.0)
    while True:
        step = math.ldexp(1, math.frexp(np.abs(rest).max(initial=0))[1] - bits)
        step = max(step, math.ulp(0))  # For a subnormal it would be zero.
        part = np.trunc(rest / step) * step
        yield part
        rest -= part
        if not rest.any():
            return
