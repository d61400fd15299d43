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
from verif.ops.kit.movement.reading import pairs
from verif.ops.kit.nodes.forms import tf, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.slicing import pad_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.layout.batch_blocks import (
    DIVISIBLE,
    EXEMPTIONS,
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

_NO_NEGATIVE_PAD = Rule("one of the pads is negative", ("tf",), fault="negative_pads_unchecked")


class SpaceToBatch(Blocks):
    pads: tuple[tuple[int, int], ...]
    """The zeros added before and after, for each length of `block`."""


def _padded_shape(call: Call[SpaceToBatch]) -> Shape:
    return padded_shape(input_shape(call), on_every_axis(call, call.attributes.pads))


def _packing(call: Call[SpaceToBatch]) -> Shuffle:
    return shuffle_of(call.attributes.block, _padded_shape(call), packs=True)


def _packed_shapes(call: Call[SpaceToBatch]) -> list[Shape]:
    require_blocks(call, call.attributes.pads, _NO_NEGATIVE_PAD)
    block, (_, *lengths) = call.attributes.block, _padded_shape(call)
    WHOLE_BLOCKS.require(not any(n % size for n, size in zip(lengths, block, strict=False)))
    _packing(call).require_within_limits()
    return [(*_packing(call).shape[:-1], *lengths[len(block) :])]


def space_to_batch(case: Case[SpaceToBatch], data: Array, shuffle: Shuffle | None = None) -> Array:
    pads = on_every_axis(case, case.attributes.pads)
    padded = np.pad(data, pads, constant_values=case.operands[0].stored_zero)
    return (shuffle or _packing(case)).moved(padded, case.outputs[0].shape)


def _has_pads(case: Case[SpaceToBatch]) -> bool:
    return bool(np.any(case.attributes.pads) and case.operands[0].size)


def _pad(write: Writer[SpaceToBatch], data: Value) -> Value:
    pads = on_every_axis(write.case, write.attributes.pads)
    result = data.spec.reshaped(_padded_shape(write.case))
    if write.format != "onnx":
        return pad_at(write, data, pads, result)
    zero = write.graph.constant(result.stored_zero, result.dtype.plain)
    return write("Pad", data, write.integers(np.ravel(pads, "F")), zero, result=result)


def _tf_padded_first(write: Writer[SpaceToBatch], data: Value) -> Value:
    padded, block = _pad(write, data), write.attributes.block
    parameters = write.integers(block), write.integers([(0, 0)] * len(block))
    return write("SpaceToBatchND", padded, *parameters, result=())


def _padded_and_packed(write: Writer[SpaceToBatch], data: Value) -> Value:
    padded = _pad(write, data) if np.any(write.attributes.pads) else data
    return _packing(write.case).written(write, padded, write.case.outputs[0].shape)


_to_batch = partial(call_of, SpaceToBatch, block=(2, 2), pads=(NO_MARGIN, NO_MARGIN))


def _padded_to_blocks(blocks: Shape, block: Shape, *pads: tuple[int, int]) -> Call:
    (count, *rest), pads = blocks, pads or (NO_MARGIN,) * len(block)
    inner = (n * size - sum(pair) for n, size, pair in zip(rest, block, pads, strict=False))
    return _to_batch((count, *inner, *rest[len(block) :]), block=block, pads=pads)


def _classic_to_batch(shape: Shape) -> Iterator[Call]:
    if spatial := shape[1:-1]:
        pads = tuple((0, 2 - length % 2) for length in spatial)
        yield _to_batch(shape, block=(2,) * len(spatial), pads=pads)


def _padded_by(mode: Literal["constant", "edge"], case: Case[SpaceToBatch], data: Array) -> Array:
    padded = np.pad(data, on_every_axis(case, case.attributes.pads), mode)
    return _packing(case).moved(padded, case.outputs[0].shape)


_PADS_WITH_ZERO_POINT = when(
    lambda case: case.operands[0].stored_zero and np.max(case.attributes.pads) > 0,
    "SpaceToBatchND pads with a stored 0, not with the zero point",
)


def _read_tflite(node: Reading) -> Call:
    return node.call(SpaceToBatch, 0, block=node.integers(1), pads=pairs(node, 2))


SPACE_TO_BATCH = movement(
    "space_to_batch",
    space_to_batch,
    _packed_shapes,
    [
        tf_form("SpaceToBatchND", "pads", "Tpaddings").unless(_PADS_WITH_ZERO_POINT),
        tf(_tf_padded_first, TYPES).unless(fed_attributes),
        *other_forms("SPACE_TO_BATCH_ND", "SpaceToBatchNDOptions", "pads", _padded_and_packed),
    ],
    block_tables(
        _padded_to_blocks,
        "pads",
        edges=_padded_to_blocks((1, 3, 3, 3), (2, 2), (1, 0), (0, 1)),
        classic=_classic_to_batch,
        refusals=[
            Refused(DIVISIBLE, _to_batch((1, 4, 5, 2))),
            Refused(POSITIVE_BLOCK, _to_batch((4, 2, 2, 2), block=(2, 0))),
            Refused(_NO_NEGATIVE_PAD, _to_batch((4, 4, 2, 2), pads=((-2, 0), (0, 0)))),
        ],
    ),
    attributes=SpaceToBatch,
    parameters=["block", "pads"],
    readers=[Reader("tflite", "SPACE_TO_BATCH_ND", _read_tflite)],
    faults=[
        *block_faults(space_to_batch, _packing, "pads"),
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
    exemptions=EXEMPTIONS,
)
