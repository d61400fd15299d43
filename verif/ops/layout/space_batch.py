"""space_to_batch and batch_to_space.

After padding, each position within a block becomes an image of its own. The inverse interleaves
the images, and then crops. The margins are the pads or the crops.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.family import TYPES, Feedable, Refused, Tables, movement
from verif.ops.kit.movement.faults import misplacing, row_length_of_8_bits
from verif.ops.kit.movement.nodes import fed_attributes
from verif.ops.kit.nodes.forms import Form, Recipe, by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.slicing import Amounts, pad_at, slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.types import F32, I8, I16, I32, I64, QI8, QI16, QU8, U8
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle, ShuffleOf, needs_lengths, shuffle_faults

_NO_MARGIN = (0, 0)
_OUTER, _INNER = "hwde", "ijkl"  # TensorFlow's kernels stop at four blocked axes too.
_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8), 4: (I16, QI16)})
_TFLITE_RANKS = "TFLite takes ranks 3 and 4, with a block on every axis but the first and last"
_NATIVE = ("tf", "tflite")
_DIVISIBLE = replace(WHOLE_BLOCKS, formats=_NATIVE)
_POSITIVE_BLOCK = Rule("a block's length is not positive", _NATIVE, fault="block_unchecked")
_NO_NEGATIVE_PAD = Rule("one of the pads is negative", ("tf",), fault="negative_pads_unchecked")
_NO_NEGATIVE_CROP = Rule("one of the crops is negative", _NATIVE, fault="negative_crops_unchecked")


class Blocks(Feedable):
    block: tuple[int, ...]
    """A length for each of the first axes after the batch."""


class SpaceToBatch(Blocks):
    pads: tuple[tuple[int, int], ...]
    """The zeros added before and after, for each length of `block`."""


class BatchToSpace(Blocks):
    crops: tuple[tuple[int, int], ...]
    """The elements dropped before and after, for each length of `block`."""


def _require_blocks(call: Call[Blocks], margins: Amounts, not_negative: Rule) -> None:
    count = len(call.attributes.block)
    require(1 <= count <= len(_OUTER), f"block must have from 1 to {len(_OUTER)} lengths")
    require(rank_of(call) > count, "the input must have a batch, and an axis for each of block")
    require(len(margins) == count, "there must be a pair of amounts for each length of block")
    _POSITIVE_BLOCK.require(min(call.attributes.block) > 0)
    not_negative.require(min(map(min, margins)) >= 0)


def _on_every_axis(call: Call, margins: Amounts) -> Amounts:
    return [_NO_MARGIN, *margins, *[_NO_MARGIN] * (rank_of(call) - 1 - len(margins))]


def _shuffle(block: Shape, whole: Shape, packs: bool) -> Shuffle:
    """`whole` is the spatial side with its margins. The axes after the blocked count as one."""
    outer, inner = _OUTER[: len(block)], _INNER[: len(block)]
    lengths = {"n": whole[0], "c": math.prod(whole[1 + len(block) :])}
    for axis, size in enumerate(block):
        lengths |= {outer[axis]: whole[1 + axis] // size, inner[axis]: size}
    spatial = " ".join(map(str.__add__, outer, inner))
    return Shuffle(f"n {spatial} c", f"{inner}n {' '.join(outer)} c", lengths, packs)


def _padded_shape(call: Call[SpaceToBatch]) -> Shape:
    return padded_shape(input_shape(call), _on_every_axis(call, call.attributes.pads))


def _packing(call: Call[SpaceToBatch]) -> Shuffle:
    return _shuffle(call.attributes.block, _padded_shape(call), packs=True)


def _packed_shapes(call: Call[SpaceToBatch]) -> list[Shape]:
    _require_blocks(call, call.attributes.pads, _NO_NEGATIVE_PAD)
    block, (_, *lengths) = call.attributes.block, _padded_shape(call)
    WHOLE_BLOCKS.require(not any(n % size for n, size in zip(lengths, block, strict=False)))
    _packing(call).require_within_limits()
    return [(*_packing(call).shape[:-1], *lengths[len(block) :])]


def space_to_batch(case: Case[SpaceToBatch], data: Array, shuffle: Shuffle | None = None) -> Array:
    pads = _on_every_axis(case, case.attributes.pads)
    padded = np.pad(data, pads, constant_values=case.operands[0].stored_zero)
    return (shuffle or _packing(case)).moved(padded, case.outputs[0].shape)


def _uncropped_shape(call: Call[BatchToSpace]) -> Shape:
    (batch, *lengths), block = input_shape(call), call.attributes.block
    grown = (length * size for length, size in zip(lengths, block, strict=False))
    return (batch // math.prod(block), *grown, *lengths[len(block) :])


def _unpacking(call: Call[BatchToSpace]) -> Shuffle:
    return _shuffle(call.attributes.block, _uncropped_shape(call), packs=False)


def _kept(call: Call[BatchToSpace]) -> list[slice]:
    crops = _on_every_axis(call, call.attributes.crops)
    pairs = zip(_uncropped_shape(call), crops, strict=True)
    return [slice(before, length - after) for length, (before, after) in pairs]


def _cropped_shapes(call: Call[BatchToSpace]) -> list[Shape]:
    _require_blocks(call, call.attributes.crops, _NO_NEGATIVE_CROP)
    WHOLE_BLOCKS.require(input_shape(call)[0] % math.prod(call.attributes.block) == 0)
    _unpacking(call).require_within_limits()
    shape = tuple(kept.stop - kept.start for kept in _kept(call))
    require(min(shape) >= 0, "the crops must not take more than an axis has")
    return [shape]


def batch_to_space(case: Case[BatchToSpace], data: Array, shuffle: Shuffle | None = None) -> Array:
    return (shuffle or _unpacking(case)).moved(data, _uncropped_shape(case))[tuple(_kept(case))]


def _has_pads(case: Case[SpaceToBatch]) -> bool:
    return bool(np.any(case.attributes.pads) and case.operands[0].size)


def _pad(write: Writer[SpaceToBatch], data: Value) -> Value:
    pads = _on_every_axis(write.case, write.attributes.pads)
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


def _tf(op: str, margins: str, margins_type: str) -> Form:
    def wide(name: str) -> Callable[[Case], DType | None]:
        return lambda c: I64 if name in c.parameters and c.parameters[name].dtype is I64 else None

    types = {"Tblock_shape": wide("block"), margins_type: wide(margins)}
    return tf(op, TYPES, "block", margins, **types)


def _other_forms(op: str, options: str, margins: str, composed: Recipe) -> list[Form]:
    def version(case: Case) -> int:
        return max(_VERSIONS[case.dtype], 1 if rank_of(case) == 4 else 3)

    def has_other_rank(case: Case[Blocks]) -> bool:
        return rank_of(case) not in (3, 4) or len(case.attributes.block) != rank_of(case) - 2

    node = tflite(op, _VERSIONS, "block", margins, version=version, options=options)
    past_level = when(lambda case: len(case.attributes.block) > 2, "three blocked axes need rank 8")
    return [
        node.unless(when(has_other_rank, _TFLITE_RANKS)),
        onnx(composed, TYPES).unless(fed_attributes, needs_lengths),
        tosa(composed, TYPES).unless(past_level),
    ]


_to_batch = partial(call_of, SpaceToBatch, block=(2, 2), pads=(_NO_MARGIN, _NO_MARGIN))
_to_space = partial(call_of, BatchToSpace, block=(2, 2), crops=(_NO_MARGIN, _NO_MARGIN))


def _padded_to_blocks(blocks: Shape, block: Shape, *pads: tuple[int, int]) -> Call:
    (count, *rest), pads = blocks, pads or (_NO_MARGIN,) * len(block)
    inner = (n * size - sum(pair) for n, size, pair in zip(rest, block, pads, strict=False))
    return _to_batch((count, *inner, *rest[len(block) :]), block=block, pads=pads)


def _cropped_from_blocks(blocks: Shape, block: Shape, *crops: tuple[int, int]) -> Call:
    shape = (blocks[0] * math.prod(block), *blocks[1:])
    return _to_space(shape, block=block, crops=crops or (_NO_MARGIN,) * len(block))


def _classic_to_batch(shape: Shape) -> Iterator[Call]:
    if spatial := shape[1:-1]:
        pads = tuple((0, 2 - length % 2) for length in spatial)
        yield _to_batch(shape, block=(2,) * len(spatial), pads=pads)


def _classic_to_space(shape: Shape) -> Iterator[Call]:
    """The channels become the batch."""
    if (spatial := shape[1:-1]) and shape[-1] % 2 ** len(spatial) == 0:
        blocks = (shape[-1] // 2 ** len(spatial), *spatial, shape[0])
        yield _cropped_from_blocks(blocks, (2,) * len(spatial))


def _tables(of_blocks: Callable[..., Call], margins: str, **own: Any) -> Tables:
    """`of_blocks` makes a call from the spatial side in whole blocks, the block and any margins."""
    fed = ("block", margins)

    def sweep() -> Iterator[Call]:
        for block in ((2, 2), (1, 3), (4, 1), (1, 1)):
            for pairs in ((), ((1, 0), (0, 2)), ((0, 2), (1, 1))):
                yield of_blocks((2, 3, 4, 2), block, *pairs)
        yield of_blocks((2, 4), (3,), (2, 1))
        yield of_blocks((2, 3, 4), (2, 3), (1, 0), (0, 2))
        yield of_blocks((1, 4, 3, 2), (3,), (0, 1))
        yield of_blocks((2, 2, 3, 2, 2), (2, 3, 2), (1, 0), (0, 2), (0, 1))
        yield of_blocks((1, 1, 1, 1), (8, 8))
        yield of_blocks((1, 3, 2, 2), (2, 3), (1, 0), (1, 2)).at_run_time(fed=fed)
        yield of_blocks((1, 2, 3, 2), (2, 2), (0, 1), (1, 0)).with_dynamic(0, 1, 2)

    def random(stream: Stream) -> Iterator[Call]:
        draw = stream.integer
        block = tuple(draw(1, 4) for _ in range(draw(1, 2)))
        blocks = (draw(1, 3), *(draw(3, 6) for _ in block), draw(1, 9))
        yield of_blocks(blocks, block, *((draw(0, n), draw(0, n)) for n in block))

    directed = {
        "blocks": [
            of_blocks((2, 3, 2, 3), (2, 3)),
            of_blocks((2, 4, 3, 3), (3, 2), (4, 1), (0, 3)),
        ],
        "tails": [of_blocks((2, 3, 19), (2,), (1, 0)), of_blocks((1, 2, 1, 259), (1, 2))],
        "rank_5": [of_blocks((1, 2, 2, 3, 2), (2, 2))],
        "empty": [of_blocks((0, 2, 3, 2), (2, 2))],
        "long": [of_blocks((1, 3, 259, 22), (2, 2))],
        "dynamic": [
            of_blocks((2, 2, 3, 2), (2, 2)).with_dynamic(0),
            of_blocks((1, 3, 2, 2), (2, 3)).at_run_time(fed=fed),
        ],
    }
    return Tables(directed=directed, random=random, sweep=sweep, **own)


def _batch_outermost(right: Shuffle) -> Shuffle:
    first, rest = right.packed.split(" ", 1)
    return replace(right, packed=f"n{first[:-1]} {rest}")


def _faults(move: Callable[..., Array], shuffle_of: ShuffleOf, margins: str) -> list[Fault]:
    """`move` may be given another shuffle."""

    def misread(name: str, text: str, change: Callable[[int, int], tuple[int, int]]) -> Fault:
        def wrong(case: Case) -> Case:
            pairs = getattr(case.attributes, margins)
            return case.with_attributes(**{margins: tuple(change(*pair) for pair in pairs)})

        return misplacing(
            f"{margins}_{name}",
            text,
            lambda case, data: move(wrong(case), data),
            lambda case: wrong(case).attributes != case.attributes,
        )

    outermost = "the packed batch runs over images first, and over a block's elements within that"
    return [
        *shuffle_faults(shuffle_of, move, ("batch_outermost", outermost, _batch_outermost)),
        misread("swapped", "the amounts before and after are swapped", lambda a, b: (b, a)),
        misread("all_at_the_end", "the amount before goes after", lambda a, b: (0, a + b)),
        misread(
            "centred",
            "the total is shared evenly between the two ends",
            lambda a, b: ((a + b) // 2, (a + b + 1) // 2),
        ),
        row_length_of_8_bits(move),
        UNKNOWN_LENGTH_REFUSED,
    ]


def _padded_by(mode: Literal["constant", "edge"], case: Case[SpaceToBatch], data: Array) -> Array:
    padded = np.pad(data, _on_every_axis(case, case.attributes.pads), mode)
    return _packing(case).moved(padded, case.outputs[0].shape)


_EXEMPTIONS = (
    Exemption(_TFLITE_RANKS, formats=["tflite"]).of("rank_5_refused"),
    Exemption("the parameters are constants", formats=["onnx"]).of("fed_parameter_refused"),
)
_PADS_WITH_ZERO_POINT = when(
    lambda case: case.operands[0].stored_zero and np.max(case.attributes.pads) > 0,
    "SpaceToBatchND pads with a stored 0, not with the zero point",
)
SPACE_TO_BATCH = movement(
    "space_to_batch",
    space_to_batch,
    _packed_shapes,
    [
        _tf("SpaceToBatchND", "pads", "Tpaddings").unless(_PADS_WITH_ZERO_POINT),
        tf(_tf_padded_first, TYPES).unless(fed_attributes),
        *_other_forms("SPACE_TO_BATCH_ND", "SpaceToBatchNDOptions", "pads", _padded_and_packed),
    ],
    _tables(
        _padded_to_blocks,
        "pads",
        edges=_padded_to_blocks((1, 3, 3, 3), (2, 2), (1, 0), (0, 1)),
        classic=_classic_to_batch,
        refusals=[
            Refused(_DIVISIBLE, _to_batch((1, 4, 5, 2))),
            Refused(_POSITIVE_BLOCK, _to_batch((4, 2, 2, 2), block=(2, 0))),
            Refused(_NO_NEGATIVE_PAD, _to_batch((4, 4, 2, 2), pads=((-2, 0), (0, 0)))),
        ],
    ),
    attributes=SpaceToBatch,
    parameters=["block", "pads"],
    faults=[
        *_faults(space_to_batch, _packing, "pads"),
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
    exemptions=_EXEMPTIONS,
)
BATCH_TO_SPACE = movement(
    "batch_to_space",
    batch_to_space,
    _cropped_shapes,
    [
        _tf("BatchToSpaceND", "crops", "Tcrops"),
        *_other_forms("BATCH_TO_SPACE_ND", "BatchToSpaceNDOptions", "crops", _unpacked_and_cropped),
    ],
    _tables(
        _cropped_from_blocks,
        "crops",
        edges=_cropped_from_blocks((1, 3, 3, 3), (2, 2)),  # A crop could lose the edge values.
        classic=_classic_to_space,
        refusals=[
            Refused(_DIVISIBLE, _to_space((6, 2, 2, 2))),
            Refused(_POSITIVE_BLOCK, _to_space((4, 2, 2, 2), block=(2, 0))),
            Refused(_NO_NEGATIVE_CROP, _to_space((4, 4, 2, 2), crops=((-2, 0), (0, 0)))),
        ],
    ),
    attributes=BatchToSpace,
    parameters=["block", "crops"],
    faults=_faults(batch_to_space, _unpacking, "crops"),
    exemptions=_EXEMPTIONS,
)
