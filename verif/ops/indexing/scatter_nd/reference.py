"""scatter_nd: its rules, its sums and their bound, and data on which sums are exact."""

import math

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, within
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.indexing import indices as index
from verif.ops.kit.movement.family import Feedable
from verif.ops.kit.types import BOOL

ONE_UPDATE_PER_TUPLE = Rule(
    "there is not one update for each tuple", OUTSIDE_TOSA, fault="updates_unchecked"
)
_MOST_TERMS = 32
"""Of a sum of drawn updates. Past that, the narrowest types would leave each of them only zero."""


class ScatterNd(Feedable):
    shape: tuple[int, ...]
    """Of the output."""


def indexed(call: Call[ScatterNd]) -> Shape:
    return call.attributes.shape[: call.operands[1].shape[-1]]


def update_count(call: Call) -> int:
    return math.prod(call.operands[1].shape[:-1])


def update_counts(case: Case[ScatterNd], indices: Array) -> Array:
    """How many updates each position gets. It broadcasts over the output."""
    lengths = indexed(case)
    counts = np.bincount(index.flat_positions(indices, lengths), minlength=math.prod(lengths))
    return counts.reshape(lengths + (1,) * (len(case.attributes.shape) - len(lengths)))


def has_repeats(case: Case[ScatterNd]) -> bool:
    if (given := index.given_indices(case)) is not None:
        return bool(update_counts(case, given).max(initial=0) > 1)
    return update_count(case) > (1 if case.data == "repeated" else math.prod(indexed(case)))


def infer(call: Call[ScatterNd]) -> list[Shape]:
    (updates, indices), shape = (spec.shape for spec in call.tensors), call.attributes.shape
    require(min(shape, default=0) >= 0, "the lengths in shape must not be negative")
    fits = indices and 1 <= indices[-1] <= len(shape)
    require(fits, "the indices' last axis must hold from 1 index to one for each axis of shape")
    ONE_UPDATE_PER_TUPLE.require(updates == (*indices[:-1], *shape[indices[-1] :]))
    index.IN_RANGE.require(all(indexed(call)) or not update_count(call))
    return [shape]


def check_values(case: Case[ScatterNd], operands: Arrays) -> None:
    """No format says in which order it adds, nor what an overflow gives."""
    index.require_in_range(operands[1], indexed(case))
    if case.dtype is BOOL or not has_repeats(case):
        return
    terms, positions = terms_of(case, *operands[:2])
    low, high = _reach(case, terms, positions)
    error = _error(case, terms, positions) if case.dtype.is_float else 0
    zero = case.operands[0].stored_zero
    fits = (low - error + zero >= case.dtype.lowest) & (high + error + zero <= case.dtype.highest)
    require(fits.all(), "the updates that meet must add up within the type's range, in any order")


def terms_of(case: Case[ScatterNd], updates: Array, indices: Array) -> tuple[Array, Array]:
    """Each update as a row, less the zero point, and its position among the output's rows."""
    inner = math.prod(case.attributes.shape[len(indexed(case)) :])
    rows = case.dtype.to_real(updates).reshape(update_count(case), inner)
    return rows - case.operands[0].stored_zero, index.flat_positions(indices, indexed(case))


def summed(case: Case[ScatterNd], terms: Array, positions: Array) -> Array:
    sums = np.zeros((math.prod(indexed(case)), terms.shape[1]))
    with np.errstate(invalid="ignore"):
        np.add.at(sums, positions, terms.astype(np.float64, copy=False))
    return sums.reshape(case.attributes.shape)


def stored(case: Case, sums: Array) -> Array:
    """Booleans saturate, so their sum is an or."""
    return case.dtype.from_real(sums + case.operands[0].stored_zero)


def scatter_nd(case: Case[ScatterNd], updates: Array, indices: Array) -> Array:
    return stored(case, summed(case, *terms_of(case, updates, indices)))


def primary_answer(case: Case[ScatterNd], operands: Arrays) -> list[Expected]:
    dtype, (terms, positions) = case.dtype, terms_of(case, *operands[:2])
    exact = summed(case, terms, positions)
    expected = Expected(stored(case, exact))
    if (dtype.is_float or dtype.is_quantized) and has_repeats(case):
        error = _error(case, terms, positions)
        bound = within(exact + case.operands[0].stored_zero, error, dtype)
        expected = expected.also(error > 0, *bound.intervals[0])
    if dtype.is_float:
        # A device may add an update to zero or copy it, which differs for -0 and subnormals.
        is_tiny = (update_counts(case, operands[1]) > 0) & (np.abs(exact) < dtype.smallest_normal)
        expected = expected.also(is_tiny, *within(exact, 0.0, dtype).intervals[0])
    return [expected]


def _reach(case: Case[ScatterNd], terms: Array, positions: Array) -> tuple[Array, Array]:
    """No partial sum of the finite terms lies beyond these two."""
    finite = np.where(np.isfinite(terms), terms, 0)
    low, high = (summed(case, side(finite, 0), positions) for side in (np.minimum, np.maximum))
    return low, high


def _error(case: Case[ScatterNd], terms: Array, positions: Array) -> Array:
    """How far each sum can be off, in any order: a rounding for each term that is not zero."""
    dtype, (low, high) = case.dtype, _reach(case, terms, positions)
    count, reach = summed(case, terms != 0, positions), np.maximum(-low, high)
    if dtype.is_quantized:  # ONNX adds the real values in float32, and rounds to a step.
        error = (count + 2) * FLOAT32_ROUNDING * (high - low)
        return np.where(error < 0.5, 0, error)
    # Nothing rounds on a grid that the type holds as far as the sums reach, and nothing is flushed.
    grid = np.maximum(dtype.spacing(np.nextafter(reach, 0)), dtype.smallest_normal)
    with np.errstate(invalid="ignore"):
        is_off_grid = terms % grid.reshape(math.prod(indexed(case)), terms.shape[1])[positions] > 0
    rounds = (count > 1) & (summed(case, is_off_grid, positions) > 0)
    each = 2.0 ** (-1 - dtype.fraction_bits) * (high - low) + 2 * dtype.smallest_normal
    return np.where(rounds, count * each, 0)


def fill(case: Case[ScatterNd], stream: Stream) -> Arrays:
    """Updates that meet lie on a grid where every partial sum is exact and in range."""
    dtype, spec = case.dtype, case.operands[0]
    updates = PATTERNS.get(case.data, distinct)(spec, stream)
    indices = case.values.get(1, index.drawn(case, indexed(case), stream))
    if dtype is BOOL or case.data in ("extremes", "special") or not has_repeats(case):
        return [updates, indices]
    positions = index.flat_positions(indices, indexed(case))
    most = int(np.bincount(positions).max())
    # Of a position's very many updates, only every so many is not zero.
    every = math.ceil(most / _MOST_TERMS)
    most = math.ceil(most / every)
    if dtype.is_float:
        reach = 2 ** (dtype.fraction_bits + 1)
        terms = stream.integers(spec.size, -(reach // most), reach // most) * (8 / reach)
    else:
        low, high = (int((end - spec.stored_zero) / most) for end in (dtype.lowest, dtype.highest))
        terms = stream.integers(spec.size, low, high)
    terms = terms.reshape(len(positions), -1)
    terms[np.argsort(positions, kind="stable")[np.arange(len(positions)) % every > 0]] = 0
    return [stored(case, terms).reshape(spec.shape), indices]
