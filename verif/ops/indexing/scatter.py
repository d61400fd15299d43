"""scatter_nd: its reference, its input data and its faults."""

import math
from collections.abc import Callable

import numpy as np

from verif.core.answer import Computation, Expected, within
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.core.tensor import Shape
from verif.ops.indexing.indices import (
    data_and_indices,
    flat_positions,
    index_faults,
    tuple_faults,
)
from verif.ops.kit.arithmetic.faults import WITH_ZERO_POINT
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.types import BOOL

NO_BOOLEAN_SUM = "ONNX does not define the sum of booleans"
_SUMS = (
    *not_in_tosa("repeated indices"),
    Exemption(NO_BOOLEAN_SUM, lambda dtype, name: dtype is BOOL and name == "onnx"),
)


def indexed(case: Case) -> Shape:
    return tuple(case.attributes["shape"][: case.operands[1].shape[-1]])


def update_count(case: Case) -> int:
    return math.prod(case.operands[1].shape[:-1])


def has_repeats(case: Case) -> bool:
    return case.data == "repeated" or update_count(case) > math.prod(indexed(case))


def _rows(case: Case, updates: Array, indices: Array) -> tuple[Array, Array]:
    """Each update as a row, and its position among the output's rows."""
    inner = math.prod(case.attributes["shape"][len(indexed(case)) :])
    return updates.reshape(update_count(case), inner), flat_positions(indices, indexed(case))


def _summed(case: Case, rows: Array, positions: Array, zero: int) -> Array:
    """Booleans saturate, so their sum is an or."""
    sums = np.zeros((math.prod(indexed(case)), rows.shape[1]))
    np.add.at(sums, positions, case.dtype.to_real(rows) - zero)
    return case.dtype.from_real(sums + zero).reshape(case.attributes["shape"])


def scatter_nd(case: Case, updates: Array, indices: Array) -> Array:
    return _summed(case, *_rows(case, updates, indices), case.operands[0].stored_zero)


def primary_answer(case: Case, operands: Arrays) -> list[Expected]:
    """A device may add an update to zero or copy it, which differs for -0 and subnormals."""
    dtype, (updates, indices) = case.dtype, operands[:2]
    expected = Expected(scatter_nd(case, updates, indices))
    if not dtype.is_float:
        return [expected]
    exact = dtype.to_real(expected.values)
    is_written = scatter_nd(case, dtype.from_real(np.ones(updates.shape)), indices) != 0
    is_tiny = is_written & (np.abs(exact) < dtype.smallest_normal)
    return [expected.also(is_tiny, *within(exact, 0.0, dtype).intervals[0])]


def computation(case: Case) -> Computation:
    """No order of summation rounds on the data of `operands`, so sums need no tolerance."""
    return Computation.EXACT if has_repeats(case) else Computation.MOVED


def operands(case: Case, stream: Stream) -> Arrays:
    """Updates that meet lie on a grid where every partial sum is exact and in range."""
    updates, indices = data_and_indices(indexed)(case, stream)
    dtype, spec = case.dtype, case.operands[0]
    if not has_repeats(case) or dtype is BOOL:
        return [updates, indices]
    most = int(np.bincount(flat_positions(indices, indexed(case))).max())
    if dtype.is_float:
        reach = 2 ** (dtype.fraction_bits + 1)
        real = stream.integers(spec.size, -(reach // most), reach // most) * (8 / reach)
    else:
        zero = spec.stored_zero
        low, high = (int((end - zero) / most) for end in (dtype.lowest, dtype.highest))
        real = stream.integers(spec.size, low, high) + zero
    return [dtype.from_real(real).reshape(spec.shape), indices]


def _keeping(name: str, text: str, kept: Callable[[Array], Array]) -> Fault:
    """`kept` picks, from the positions, the updates that reach the output."""

    def move(case: Case, updates: Array, indices: Array) -> Array:
        rows, positions = _rows(case, updates, indices)
        chosen = kept(positions)
        return _summed(case, rows[chosen], positions[chosen], case.operands[0].stored_zero)

    return misplacing(name, text, move, has_repeats, *_SUMS)


def _first(positions: Array) -> Array:
    return np.unique(positions, return_index=True)[1]


def _background(name: str, text: str, stored: int, *exemptions: Exemption) -> Fault:
    def move(case: Case, updates: Array, indices: Array) -> Array:
        result = scatter_nd(case, updates, indices).reshape(math.prod(indexed(case)), -1)
        is_left = ~np.isin(np.arange(len(result)), flat_positions(indices, indexed(case)))
        result[is_left] = case.dtype.from_real(stored)
        return result

    def applies(case: Case) -> object:
        return case.outputs[0].size and stored != case.operands[0].stored_zero

    return misplacing(name, text, move, applies, *exemptions)


def _zero_points_summed(case: Case, updates: Array, indices: Array) -> Array:
    rows, positions = _rows(case, updates, indices)
    stored = _summed(case, rows, positions, 0).reshape(-1, rows.shape[1])
    result = scatter_nd(case, updates, indices).reshape(stored.shape)
    result[positions] = stored[positions]
    return result


FAULTS = [
    *index_faults(scatter_nd, indexed),
    *tuple_faults(scatter_nd, indexed),
    _keeping(
        "last_update_wins",
        "an update overwrites the earlier ones at its position",
        lambda positions: len(positions) - 1 - _first(positions[::-1]),
    ),
    _keeping("first_update_wins", "a position takes only its first update", _first),
    _keeping(
        "adjacent_update_lost",
        "an update is lost if the next one reads its position before it is written back",
        lambda positions: np.diff(positions, append=-1) != 0,
    ),
    _background("output_not_cleared", "positions without an update hold stale ones", 1),
    _background(
        "zero_point_ignored", "positions without an update hold a stored 0", 0, WITH_ZERO_POINT
    ),
    misplacing(
        "zero_points_summed",
        "updates that meet are added as stored, each with its zero point",
        _zero_points_summed,
        lambda case: has_repeats(case) and case.operands[0].stored_zero,
        WITH_ZERO_POINT,
        *_SUMS,
    ),
    FED_PARAMETER_REFUSED,
]
