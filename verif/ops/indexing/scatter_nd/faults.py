"""Wrong implementations of scatter_nd."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault
from verif.ops.indexing.indices import index_faults, or_if_custom, tuple_faults
from verif.ops.indexing.scatter_nd import reference
from verif.ops.indexing.scatter_nd.reference import indexed, scatter_nd, stored, summed, terms_of
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.types import BOOL

NO_BOOLEAN_SUM = "ONNX does not define the sum of booleans"
_SUMS = (*not_in_tosa("repeated indices"), Exemption(NO_BOOLEAN_SUM, [BOOL], ["onnx"]))
_REPEATS = or_if_custom(reference.has_repeats)


def _keeping(name: str, text: str, kept: Callable[[Array], Array]) -> Fault:
    """`kept` picks, from the positions, the updates that reach the output."""

    def move(case: Case, updates: Array, indices: Array) -> Array:
        terms, positions = terms_of(case, updates, indices)
        chosen = kept(positions)
        return stored(case, summed(case, terms[chosen], positions[chosen]))

    return misplacing(name, text, move, _REPEATS, *_SUMS)


def _first(positions: Array) -> Array:
    return np.unique(positions, return_index=True)[1]


def _background(name: str, text: str, left: int) -> Fault:
    def move(case: Case, updates: Array, indices: Array) -> Array:
        is_written = reference.update_counts(case, indices) > 0
        return np.where(is_written, scatter_nd(case, updates, indices), case.dtype.from_real(left))

    return misplacing(
        name, text, move, lambda c: c.outputs[0].size and left != c.operands[0].stored_zero
    )


def _zero_points_summed(case: Case, updates: Array, indices: Array) -> Array:
    (terms, positions), zero = terms_of(case, updates, indices), case.operands[0].stored_zero
    further = np.maximum(reference.update_counts(case, indices) - 1, 0)
    return stored(case, summed(case, terms, positions) + further * zero)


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
    _background("zero_point_ignored", "positions without an update hold a stored 0", 0).within(
        ZERO_POINT_TYPES
    ),
    misplacing(
        "zero_points_summed",
        "updates that meet are added as stored, each with its zero point",
        _zero_points_summed,
        lambda case: _REPEATS(case) and case.operands[0].stored_zero,
    ).within(ZERO_POINT_TYPES, *_SUMS),
    FED_PARAMETER_REFUSED,
]
