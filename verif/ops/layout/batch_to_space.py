"""batch_to_space: images are interleaved in blocks, and then cropped."""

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
from verif.ops.kit.movement.reading import pairs
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.slicing import slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.layout.batch_blocks import (
    DIVISIBLE,
    EXEMPTIONS,
    NATIVE,
    NO_MARGIN,
    POSITIVE_BLOCK,
    Blocks,
    block_faults,
    block_tables,
    on_every_axis,
    other_forms,
    require_blocks,
    shuffle_of,
    tf_form,
)
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle

_NO_NEGATIVE_CROP = Rule("one of the crops is negative", NATIVE, fault="negative_crops_unchecked")


class BatchToSpace(Blocks):
    crops: tuple[tuple[int, int], ...]
    """The elements dropped before and after, for each length of `block`."""


def _uncropped_shape(call: Call[BatchToSpace]) -> Shape:
    (batch, *lengths), block = input_shape(call), call.attributes.block
    grown = (length * size for length, size in zip(lengths, block, strict=False))
    return (batch // math.prod(block), *grown, *lengths[len(block) :])


def _unpacking(call: Call[BatchToSpace]) -> Shuffle:
    return shuffle_of(call.attributes.block, _uncropped_shape(call), packs=False)


def _kept(call: Call[BatchToSpace]) -> list[slice]:
    crops = on_every_axis(call, call.attributes.crops)
    pairs = zip(_uncropped_shape(call), crops, strict=True)
    return [slice(before, length - after) for length, (before, after) in pairs]


def _cropped_shapes(call: Call[BatchToSpace]) -> list[Shape]:
    require_blocks(call, call.attributes.crops, _NO_NEGATIVE_CROP)
    WHOLE_BLOCKS.require(input_shape(call)[0] % math.prod(call.attributes.block) == 0)
    _unpacking(call).require_within_limits()
    shape = tuple(kept.stop - kept.start for kept in _kept(call))
    require(min(shape) >= 0, "the crops must not take more than an axis has")
    return [shape]


def batch_to_space(case: Case[BatchToSpace], data: Array, shuffle: Shuffle | None = None) -> Array:
    return (shuffle or _unpacking(case)).moved(data, _uncropped_shape(case))[tuple(_kept(case))]


def _unpacked_and_cropped(write: Writer[BatchToSpace], data: Value) -> Value:
    case, result = write.case, write.case.outputs[0]
    whole = _unpacking(case).written(write, data, _uncropped_shape(case))
    if not np.any(write.attributes.crops):
        return whole
    starts, stops = zip(*((kept.start, kept.stop) for kept in _kept(case)), strict=True)
    if write.format == "tosa":
        return slice_at(write, whole, starts, result.shape, result)
    past_the_batch = (starts[1:], stops[1:], range(1, len(starts)))
    return write("Slice", whole, *map(write.integers, past_the_batch), result=result)


_to_space = partial(call_of, BatchToSpace, block=(2, 2), crops=(NO_MARGIN, NO_MARGIN))


def _cropped_from_blocks(blocks: Shape, block: Shape, *crops: tuple[int, int]) -> Call:
    shape = (blocks[0] * math.prod(block), *blocks[1:])
    return _to_space(shape, block=block, crops=crops or (NO_MARGIN,) * len(block))


def _classic_to_space(shape: Shape) -> Iterator[Call]:
    """The channels become the batch."""
    if (spatial := shape[1:-1]) and shape[-1] % 2 ** len(spatial) == 0:
        blocks = (shape[-1] // 2 ** len(spatial), *spatial, shape[0])
        yield _cropped_from_blocks(blocks, (2,) * len(spatial))


def _read_tflite(node: Reading) -> Call:
    return node.call(BatchToSpace, 0, block=node.integers(1), crops=pairs(node, 2))


BATCH_TO_SPACE = movement(
    "batch_to_space",
    batch_to_space,
    _cropped_shapes,
    [
        tf_form("BatchToSpaceND", "crops", "Tcrops"),
        *other_forms("BATCH_TO_SPACE_ND", "BatchToSpaceNDOptions", "crops", _unpacked_and_cropped),
    ],
    block_tables(
        _cropped_from_blocks,
        "crops",
        edges=_cropped_from_blocks((1, 3, 3, 3), (2, 2)),  # A crop could lose the edge values.
        classic=_classic_to_space,
        refusals=[
            Refused(DIVISIBLE, _to_space((6, 2, 2, 2))),
            Refused(POSITIVE_BLOCK, _to_space((4, 2, 2, 2), block=(2, 0))),
            Refused(_NO_NEGATIVE_CROP, _to_space((4, 4, 2, 2), crops=((-2, 0), (0, 0)))),
        ],
    ),
    attributes=BatchToSpace,
    parameters=["block", "crops"],
    readers=[Reader("tflite", "BATCH_TO_SPACE_ND", _read_tflite)],
    faults=block_faults(batch_to_space, _unpacking, "crops"),
    exemptions=EXEMPTIONS,
)
