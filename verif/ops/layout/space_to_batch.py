"""space_to_batch: after padding, each position within a block becomes an image of its own."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement.family import TYPES, Refused, movement
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.nodes import fed_attributes
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.slicing import Amounts, pad_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.layout import batch_blocks
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle

_NOT_NEGATIVE = Rule("one of the pads is negative", ("tf",), fault="negative_pads_unchecked")


class SpaceToBatch(batch_blocks.Blocks):
    pads: tuple[tuple[int, int], ...]
    """The zeros added before and after, for each length of `block`."""


def _pads(call: Call[SpaceToBatch]) -> Amounts:
    return batch_blocks.on_every_axis(call, call.attributes.pads)


def _padded_shape(call: Call[SpaceToBatch]) -> Shape:
    return padded_shape(input_shape(call), _pads(call))


def _shuffle(call: Call[SpaceToBatch]) -> Shuffle:
    return batch_blocks.shuffle(call.attributes.block, _padded_shape(call), packs=True)


def _shapes(call: Call[SpaceToBatch]) -> list[Shape]:
    batch_blocks.require_blocks(call, call.attributes.pads, _NOT_NEGATIVE)
    block, (_, *lengths) = call.attributes.block, _padded_shape(call)
    WHOLE_BLOCKS.require(not any(n % size for n, size in zip(lengths, block, strict=False)))
    _shuffle(call).require_within_limits()
    return [(*_shuffle(call).shape[:-1], *lengths[len(block) :])]


def space_to_batch(case: Case[SpaceToBatch], data: Array, shuffle: Shuffle | None = None) -> Array:
    padded = np.pad(data, _pads(case), constant_values=case.operands[0].stored_zero)
    return (shuffle or _shuffle(case)).moved(padded, case.outputs[0].shape)


def _pads_with_zero_point(case: Case[SpaceToBatch]) -> str | None:
    if case.operands[0].stored_zero and np.max(_pads(case)) > 0:
        return "SpaceToBatchND pads with a stored 0, not with the zero point"
    return None


def _pad(write: Writer[SpaceToBatch], data: Value) -> Value:
    pads, result = _pads(write.case), data.spec.reshaped(_padded_shape(write.case))
    if write.format != "onnx":
        return pad_at(write, data, pads, result)
    zero = write.graph.constant(result.stored_zero, result.dtype.plain)
    return write("Pad", data, write.integers(np.ravel(pads, "F")), zero, result=result)


def _tf_padded_first(write: Writer[SpaceToBatch], data: Value) -> Value:
    padded, block = _pad(write, data), write.attributes.block
    parameters = write.integers(block), write.integers([(0, 0)] * len(block))
    return write("SpaceToBatchND", padded, *parameters, result=())


def _composed(write: Writer[SpaceToBatch], data: Value) -> Value:
    padded = _pad(write, data) if np.any(write.attributes.pads) else data
    return _shuffle(write.case).written(write, padded, write.case.outputs[0].shape)


_call = partial(call_of, SpaceToBatch, block=(2, 2), pads=((0, 0), (0, 0)))


def _of_blocks(blocks: Shape, block: Shape, *pads: tuple[int, int]) -> Call:
    (count, *rest), pads = blocks, pads or ((0, 0),) * len(block)
    inner = (n * size - sum(pair) for n, size, pair in zip(rest, block, pads, strict=False))
    return _call((count, *inner, *rest[len(block) :]), block=block, pads=pads)


def _classic(shape: Shape) -> Iterator[Call]:
    if spatial := shape[1:-1]:
        yield _call(shape, block=(2,) * len(spatial), pads=tuple((0, 2 - n % 2) for n in spatial))


def _padded_by(mode: Literal["constant", "edge"], case: Case[SpaceToBatch], data: Array) -> Array:
    return _shuffle(case).moved(np.pad(data, _pads(case), mode), case.outputs[0].shape)


def _has_pads(case: Case[SpaceToBatch]) -> bool:
    return bool(np.any(case.attributes.pads) and case.operands[0].size)


_TABLES = batch_blocks.tables(
    _of_blocks,
    "pads",
    edges=_of_blocks((1, 3, 3, 3), (2, 2), (1, 0), (0, 1)),
    classic=_classic,
    refusals=[
        Refused(batch_blocks.DIVISIBLE, _call((1, 4, 5, 2))),
        Refused(batch_blocks.POSITIVE_BLOCK, _call((4, 2, 2, 2), block=(2, 0))),
        Refused(_NOT_NEGATIVE, _call((4, 4, 2, 2), pads=((-2, 0), (0, 0)))),
    ],
)
SPACE_TO_BATCH = movement(
    "space_to_batch",
    space_to_batch,
    _shapes,
    [
        batch_blocks.tf_form("SpaceToBatchND", "pads", "Tpaddings").unless(_pads_with_zero_point),
        tf(_tf_padded_first, TYPES).unless(fed_attributes),
        *batch_blocks.other_forms("SPACE_TO_BATCH_ND", "SpaceToBatchNDOptions", "pads", _composed),
    ],
    _TABLES,
    attributes=SpaceToBatch,
    parameters=["block", "pads"],
    faults=[
        *batch_blocks.faults(space_to_batch, _shuffle, "pads"),
        misplacing(
            "padded_with_stored_zero",
            "the padding is a stored 0, not the zero point",
            partial(_padded_by, "constant"),
            lambda case: case.operands[0].stored_zero and _has_pads(case),
            ZERO_POINT_TYPES,
        ),
        misplacing(
            "padded_with_edge",
            "an index in the padding is clamped, so the edge is repeated",
            partial(_padded_by, "edge"),
            _has_pads,
        ),
    ],
    exemptions=batch_blocks.EXEMPTIONS,
)
