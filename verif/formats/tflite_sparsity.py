"""TFLite's sparse constants, which are a tree with one level for each axis and each block axis."""

from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import DimensionType

from verif.core.dtypes import Array
from verif.core.tensor import Shape


def densified(stored: Array, shape: Shape, sparsity: Any) -> Array:
    order, levels = list(sparsity.traversalOrder), sparsity.dimMetadata
    # For each node of the current level, its index along every level above.
    coordinates: list[Array] = []
    count = 1
    for level in levels:
        if level.format == DimensionType.DENSE:
            if count * level.denseSize > np.prod(shape):
                raise ValueError("a sparse constant has more elements than its shape")
            children = np.full(count, level.denseSize)
            indices = np.tile(np.arange(level.denseSize), count)
        else:
            children = np.diff(level.arraySegments.values.astype(np.int64))
            indices = level.arrayIndices.values.astype(np.int64)
            if len(children) != count or children.sum() != len(indices):
                raise ValueError("a sparse constant's segments do not match its indices")
        coordinates = [*(np.repeat(each, children) for each in coordinates), indices]
        count = len(indices)

    along = dict(zip(order, coordinates, strict=True))
    blocked = () if sparsity.blockMap is None else sparsity.blockMap
    for block_axis, axis in enumerate(blocked, len(shape)):
        block_size = levels[order.index(block_axis)].denseSize
        along[axis] = along[axis] * block_size + along[block_axis]
    dense = np.zeros(shape, stored.dtype)
    np.put(dense, np.ravel_multi_index([along[axis] for axis in range(len(shape))], shape), stored)
    if len(stored) != count:
        raise ValueError("a sparse constant does not have a value for each of its indices")
    return dense
