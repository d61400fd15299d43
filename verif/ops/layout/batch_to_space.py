"""batch_to_space: images are interleaved as the positions within a block, and then cropped."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.family import Refused, movement
from verif.ops.kit.nodes.slicing import slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.layout import batch_blocks
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle

_NOT_NEGATIVE = Rule(
    "one of the crops is negative", batch_blocks.NATIVE, fault="negative_crops_unchecked"
)


class BatchToSpace(batch_blocks.Blocks):
    crops: tuple[tuple[int, int], ...]
    """The elements dropped before and after, for each length of `block`."""


def _uncropped_shape(call: Call[BatchToSpace]) -> Shape:
    (batch, *lengths), block = input_shape(call), call.attributes.block
    grown = (length * size for length, size in zip(lengths, block, strict=False))
    return (batch // math.prod(block), *grown, *lengths[len(block) :])


def _shuffle(call: Call[BatchToSpace]) -> Shuffle:
    return batch_blocks.shuffle(call.attributes.block, _uncropped_shape(call), packs=False)


def _kept(call: Call[BatchToSpace]) -> list[slice]:
    crops = batch_blocks.on_every_axis(call, call.attributes.crops)
    pairs = zip(_uncropped_shape(call), crops, strict=True)
    return [slice(before, length - after) for length, (before, after) in pairs]


def _shapes(call: Call[BatchToSpace]) -> list[Shape]:
    batch_blocks.require_blocks(call, call.attributes.crops, _NOT_NEGATIVE)
    WHOLE_BLOCKS.require(input_shape(call)[0] % math.prod(call.attributes.block) == 0)
    _shuffle(call).require_within_limits()
    shape = tuple(kept.stop - kept.start for kept in _kept(call))
    require(min(shape) >= 0, "the crops must not take more than an axis has")
    return [shape]


def batch_to_space(case: Case[BatchToSpace], data: Array, shuffle: Shuffle | None = None) -> Array:
    return (shuffle or _shuffle(case)).moved(data, _uncropped_shape(case))[tuple(_kept(case))]


def _composed(write: Writer[BatchToSpace], data: Value) -> Value:
    case, result = write.case, write.case.outputs[0]
    whole = _shuffle(case).written(write, data, _uncropped_shape(case))
    if not np.any(write.attributes.crops):
        return whole
    starts, stops = zip(*((kept.start, kept.stop) for kept in _kept(case)), strict=True)
    if write.format == "tosa":
        return slice_at(write, whole, starts, result.shape, result)
    past_the_batch = (starts[1:], stops[1:], range(1, len(starts)))
    return write("Slice", whole, *map(write.integers, past_the_batch), result=result)


_call = partial(call_of, BatchToSpace, block=(2, 2), crops=((0, 0), (0, 0)))


def _of_blocks(blocks: Shape, block: Shape, *crops: tuple[int, int]) -> Call:
    shape = (blocks[0] * math.prod(block), *blocks[1:])
    return _call(shape, block=block, crops=crops or ((0, 0),) * len(block))


def _classic(shape: Shape) -> Iterator[Call]:
    """The channels become the batch."""
    if (spatial := shape[1:-1]) and shape[-1] % 2 ** len(spatial) == 0:
        yield _of_blocks((shape[-1] // 2 ** len(spatial), *spatial, shape[0]), (2,) * len(spatial))


_TABLES = batch_blocks.tables(
    _of_blocks,
    "crops",
    edges=_of_blocks((1, 3, 3, 3), (2, 2)),  # A crop could lose the values that matter.
    classic=_classic,
    refusals=[
        Refused(batch_blocks.DIVISIBLE, _call((6, 2, 2, 2))),
        Refused(batch_blocks.POSITIVE_BLOCK, _call((4, 2, 2, 2), block=(2, 0))),
        Refused(_NOT_NEGATIVE, _call((4, 4, 2, 2), crops=((-2, 0), (0, 0)))),
    ],
)
BATCH_TO_SPACE = movement(
    "batch_to_space",
    batch_to_space,
    _shapes,
    [
        batch_blocks.tf_form("BatchToSpaceND", "crops", "Tcrops"),
        *batch_blocks.other_forms("BATCH_TO_SPACE_ND", "BatchToSpaceNDOptions", "crops", _composed),
    ],
    _TABLES,
    attributes=BatchToSpace,
    parameters=["block", "crops"],
    faults=batch_blocks.faults(batch_to_space, _shuffle, "crops"),
    exemptions=batch_blocks.EXEMPTIONS,
)
