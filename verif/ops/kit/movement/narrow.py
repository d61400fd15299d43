"""Lengths that are held in too few bits, and the shape that shows them."""

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.fault import Fault
from verif.core.tensor import Shape
from verif.ops.kit.common_faults import after
from verif.ops.kit.movement.row import Move, running

LONG_COLUMN: Shape = (65571, 1)
"""More than 2^16 elements, rows, and indices along one axis."""


def row_length_of_8_bits(move: Move) -> Fault:
    return _wrapping("row_length_of_8_bits", "innermost", move, -1, 2**8)


def narrow_lengths(move: Move) -> list[Fault]:
    return [
        row_length_of_8_bits(move),
        _wrapping("length_of_16_bits", "longest", move, None, 2**16),
    ]


def _wrapping(name: str, which: str, move: Move, axis: int | None, limit: int) -> Fault:
    def length(shape: Shape) -> int:
        return max(shape, default=0) if axis is None or not shape else shape[axis]

    def change(dtype: DType, values: Array) -> Array:
        at = values.shape.index(length(values.shape)) if axis is None else axis
        np.moveaxis(values, at, 0)[length(values.shape) % limit :] = 0
        return values

    return Fault(
        name,
        f"the length of an output's {which} axis wraps at {limit:,}, and the rest is left zero",
        after(running(move), change),
        lambda case: length(case.outputs[0].shape) >= limit,
    )
