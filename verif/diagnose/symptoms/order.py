"""The right values in the wrong places: transposed, reversed or shifted."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from verif.core.dtypes import Array
from verif.diagnose.symptoms.miss import LEAST_ELEMENTS, Miss, Symptom, axis_name

_SHIFTS = (1, -1, 2, -2)
_TRANSPOSED = "the output is transposed"


def rearranged(miss: Miss) -> Iterator[Symptom]:
    got, right = miss.got, miss.right
    # Where a small error is all there is, neighbours in a smooth output resemble each other too.
    if not _is_varied(right) or not np.nanmax(np.abs(got - right), initial=0) > 4 * miss.slack:
        return
    if miss.are_alike(np.sort(got, None), np.sort(right, None)):
        for symptom, moved in _permutations(right):
            if miss.are_alike(got, moved.reshape(got.shape)):
                yield symptom
        yield Symptom("the output has the right values in the wrong order")
    for axis in range(got.ndim):
        general = f"the output is shifted along {axis_name(axis, got.ndim)}"
        for shift in _SHIFTS:
            if _is_shifted(miss, np.moveaxis(got, axis, 0), np.moveaxis(right, axis, 0), shift):
                yield Symptom(general, f"{general}, by {shift:+}")


def _permutations(right: Array) -> Iterator[tuple[Symptom, Array]]:
    rank = right.ndim
    yield Symptom(_TRANSPOSED, "the output is written in column-major order"), right.T
    if rank > 2:
        first, last = np.moveaxis(right, -1, 1), np.moveaxis(right, 1, -1)
        yield Symptom(_TRANSPOSED, "the output is written with its last axis second"), first
        yield Symptom(_TRANSPOSED, "the output is written with its second axis last"), last
    for one, other in combinations(range(rank), 2):
        words = f"the output's axes {one} and {other} are exchanged"
        yield Symptom(_TRANSPOSED, words), right.swapaxes(one, other)
    for axis in range(rank):
        words = f"the output is reversed along {axis_name(axis, rank)}"
        yield Symptom("the output is reversed along an axis", words), np.flip(right, axis)


def _is_shifted(miss: Miss, got: Array, right: Array, shift: int) -> bool:
    later, earlier = (got, right) if shift > 0 else (right, got)
    later, earlier = later[abs(shift) :], earlier[: -abs(shift)]
    return miss.wrong.mean() > 0.5 and miss.are_alike(later, earlier) and _is_varied(later)


def _is_varied(values: Array) -> bool:
    """Few distinct values take many elements to rule out chance."""
    distinct = np.unique(values).size
    return distinct >= LEAST_ELEMENTS or (distinct > 1 and values.size >= 8 * LEAST_ELEMENTS)
