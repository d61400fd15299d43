"""Ways to give an element another block's scale and zero point."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault, Implementation
from verif.core.tensor import Quantization, TensorSpec

OPSET = 21
"""ONNX's first with blocks, and with 4 bits."""


class Blocks(NamedTuple):
    """The positions in a tensor's list of scales, laid out as its blocks are."""

    table: Array
    axis: int
    size: int
    length: int
    """Of the axis."""

    @property
    def per_axis(self) -> int:
        return int(self.table.shape[self.axis])

    @property
    def indices(self) -> Array:
        return np.arange(self.length)

    def taken(self, block_of_each_index: Array) -> Array:
        return np.asarray(self.table.take(block_of_each_index, self.axis, mode="clip"))

    def spread(self) -> Array:
        """The right position for each element."""
        return self.taken(self.indices // self.size)


def _transposed(blocks: Blocks) -> Array:
    return blocks._replace(table=blocks.table.reshape(blocks.table.shape[::-1]).T).spread()


def _along_another_axis(blocks: Blocks) -> Array:
    right = blocks.spread()
    other = right.ndim - 1 if blocks.axis == 0 else 0
    shape = Quantization((), (), other, blocks.size).parameter_shape(right.shape)
    return Blocks(np.resize(blocks.table, shape), other, blocks.size, right.shape[other]).spread()


def _across_rows(blocks: Blocks) -> Array:
    rows = np.moveaxis(blocks.spread(), blocks.axis, -1)
    listed = np.moveaxis(blocks.table, blocks.axis, -1).ravel()
    flat = listed[np.arange(rows.size) // blocks.size]
    return np.moveaxis(flat.reshape(rows.shape), -1, blocks.axis)


_Lookup = Callable[[Blocks], Array]
_WRONG_BLOCKS: list[tuple[str, str, _Lookup]] = [
    (
        "first_block_for_all",
        "every block along the axis has the first one's scale",
        lambda b: b.taken(b.indices * 0),
    ),
    (
        "blocks_interleaved",
        "the scales are tiled along the axis, where each should be repeated",
        lambda b: b.taken(b.indices % b.per_axis),
    ),
    (
        "block_size_of_32",
        "every block is taken to have 32 elements",
        lambda b: b.taken(b.indices // 32),
    ),
    ("block_scales_transposed", "the blocks' scales are read in column-major order", _transposed),
    ("blocks_along_another_axis", "the blocks run along the wrong axis", _along_another_axis),
]
_WRONG_PARTIAL_BLOCKS: list[tuple[str, str, _Lookup]] = [
    (
        "partial_block_merged",
        "a partial last block has the scale of the one before",
        lambda b: b.taken(np.minimum(b.indices // b.size, max(b.length // b.size - 1, 0))),
    ),
    (
        "block_size_from_shapes",
        "the block size is taken to be the axis's length over the number of blocks",
        lambda b: b.taken(b.indices // -(-b.length // b.per_axis)),
    ),
    ("blocks_cross_rows", "a partial last block is filled from the next row", _across_rows),
]
PARTIAL_BLOCK_FAULTS = " ".join(name for name, _, _ in _WRONG_PARTIAL_BLOCKS)


def block_size_of(spec: TensorSpec) -> int | None:
    return spec.quantization.block_size if spec.quantization else None


def block_faults(correct: Implementation) -> Iterator[Fault]:
    def applies(case: Case) -> bool:
        return any(block_size_of(spec) and spec.size for spec in (*case.operands, *case.outputs))

    def fault(name: str, text: str, lookup: _Lookup) -> Fault:
        def read(case: Case) -> Case:
            return case.but(
                operands=tuple(_as_read(lookup, spec) for spec in case.operands),
                outputs=tuple(_as_read(lookup, spec) for spec in case.outputs),
            )

        return Fault(name, text, lambda case, operands: correct(read(case), operands), applies)

    return (fault(*row) for row in (*_WRONG_BLOCKS, *_WRONG_PARTIAL_BLOCKS))


def _as_read(lookup: _Lookup, spec: TensorSpec) -> TensorSpec:
    """With blocks of one element."""
    right = spec.quantization
    if right is None or right.axis is None or right.block_size is None:
        return spec
    table = np.arange(len(right.scale)).reshape(right.parameter_shape(spec.shape))
    positions = lookup(Blocks(table, right.axis, right.block_size, spec.shape[right.axis])).ravel()
    scale, zero = (tuple(np.take(x, positions).tolist()) for x in (right.scale, right.zero_point))
    return replace(spec, quantization=Quantization(scale, zero, right.axis, 1))
