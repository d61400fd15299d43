"""What space_to_depth and depth_to_space share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal

from verif.core.attributes import Attributes, filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.grid import full_grid
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, refusing
from verif.ops.kit.movement.family import TYPES, Refused, Tables, movement
from verif.ops.kit.movement.faults import row_length_of_8_bits
from verif.ops.kit.nodes.forms import Form, by_type, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I8, I32, QI8, QU8, U8
from verif.ops.layout.shuffle import Shuffle, ShuffleOf, needs_lengths, shuffle_faults

_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8)})
_SPATIAL = {"NHWC": "n hi wj c", "NCHW": "n c hi wj"}
_PACKED = {"NHWC": "n h w {}", "NCHW": "n {} h w"}
_DCR, _CRD = "ijc", "cij"
_POSITIVE_BLOCK = Rule("the block size is not positive", OUTSIDE_TOSA, fault="block_unchecked")
_EMPTY_BATCH_MISSHAPEN = Defect(
    "xnnpack_empty_batch_has_garbage_shape",
    "litert-xnnpack",
    "2.4.1",
    "SPACE_TO_DEPTH and DEPTH_TO_SPACE of no images get garbage as output lengths, which "
    "usually overflow",
    lambda case: case.dtype in (F32, QI8, QU8) and input_shape(case)[0] == 0,
    kind="unsafe",
)


class DepthBlocks(Attributes):
    block: int
    """The height and the width of a block."""
    layout: Literal["NHWC", "NCHW"] = filled_in("NHWC")
    mode = "DCR"  # Only depth_to_space lets a call choose.


def channels_last(call: Call[DepthBlocks]) -> Shape:
    """The input's batch, height, width and depth."""
    require(rank_of(call) == 4, "the input must have four axes")
    _POSITIVE_BLOCK.require(call.attributes.block > 0)
    return tuple(input_shape(call)[call.attributes.layout.index(axis)] for axis in "NHWC")


def shuffle(attributes: DepthBlocks, blocks: Shape, packs: bool) -> Shuffle:
    """`blocks` is the batch, the blocks down and across, and the channels of the spatial side."""
    lengths = dict(zip("nhwc", blocks, strict=True)) | dict.fromkeys("ij", attributes.block)
    packed = _PACKED[attributes.layout].format(_DCR if attributes.mode == "DCR" else _CRD)
    return Shuffle(_SPATIAL[attributes.layout], packed, lengths, packs)


def image_call(
    kind: type[DepthBlocks], nhwc: Shape, block: int, layout: str = "NHWC", mode: str | None = None
) -> Call:
    shape = tuple(nhwc["NHWC".index(axis)] for axis in layout)
    return call_of(kind, shape, block=block, layout=layout, mode=mode)


def _block(case: Case[DepthBlocks]) -> int:
    return case.attributes.block


def _not_native(case: Case[DepthBlocks]) -> str | None:
    is_native = case.attributes.layout == "NHWC" and case.attributes.mode == "DCR"
    return None if is_native else "the operator takes only NHWC, in DCR order"


def _forms(op: str, tflite_op: str, shuffle_of: ShuffleOf) -> list[Form]:
    def composed(write: Writer, data: Value) -> Value:
        return shuffle_of(write.case).written(write, data, write.case.outputs[0].shape)

    def channels_first(write: Writer[DepthBlocks], data: Value) -> Value:
        is_first = write.attributes.layout == "NCHW"
        image = data if is_first else write.transposed(data, (0, 3, 1, 2))
        mode = write.attributes.stated.get("mode")
        moved = write(op, image, blocksize=write.attributes.block, mode=mode)
        return moved if is_first else write.transposed(moved, (0, 2, 3, 1))

    return [
        tf(op, TYPES, block_size=_block)
        .unless(_not_native)
        .unless(lambda case: "the operator takes no block of 1" if _block(case) == 1 else None),
        tf(composed, TYPES).unless(needs_lengths),
        tflite(tflite_op, _VERSIONS, options=f"{op}Options", blockSize=_block).unless(_not_native),
        tflite(composed, _VERSIONS).unless(needs_lengths),
        onnx(channels_first, TYPES).named(op),
        tosa(composed, TYPES),
    ]


def tables(
    of_blocks: Callable[..., Call],
    modes: Sequence[str | None],
    classic: Callable[[Shape], Iterable[Call]],
    uneven: Refused,
    further: Callable[[Operator], Iterable[Call]],
) -> Tables:
    """`of_blocks` makes a call from the `blocks` of `shuffle`, and the attributes."""

    def sweep() -> Iterator[Call]:
        for row in full_grid(block=(2, 3, 4, 8), layout=("NHWC", "NCHW"), mode=modes):
            yield of_blocks((2, 1, 3, 2) if row["block"] > 3 else (1, 3, 2, 5), **row)
        yield from (of_blocks(each, 2) for each in ((1, 1, 1, 1), (1, 3, 5, 1), (3, 1, 1, 16)))

    def random(stream: Stream) -> Iterator[Call]:
        blocks, block = tuple(stream.integer(1, 5) for _ in range(4)), stream.integer(2, 4)
        layout, mode = stream.choice(("NHWC", "NCHW")), stream.choice(modes)
        yield of_blocks(blocks, block, layout=layout, mode=mode)

    unit = call_of(type(uneven.call.attributes), (1, 2, 2, 4), block=0)
    return Tables(
        directed={
            "blocks": [of_blocks((2, 2, 3, 2), 3), of_blocks((2, 3, 2, 3), 2, layout="NCHW")],
            "tails": [of_blocks((1, 1, 2, 259), 2)],
            "empty": [of_blocks((0, 2, 3, 2), 2)],
            "long": [of_blocks((1, 259, 3, 22), 2)],
            "dynamic": [of_blocks((2, 2, 3, 2), 2).with_dynamic(0, 1, 2)],
        },
        edges=of_blocks((1, 2, 3, 3), 2),
        classic=classic,
        random=random,
        sweep=sweep,
        further=further,
        refusals=[uneven, Refused(_POSITIVE_BLOCK, unit, also=[unit.with_attributes(block=-2)])],
    )


def _other_order(right: Shuffle) -> Shuffle:
    swap = (_DCR, _CRD) if _DCR in right.packed else (_CRD, _DCR)
    return replace(right, packed=right.packed.replace(*swap))


def _as_channels_last(right: Shuffle) -> Shuffle:
    packed = _PACKED["NHWC"].format(_DCR if _DCR in right.packed else _CRD)
    return replace(right, spatial=_SPATIAL["NHWC"], packed=packed)


def operator_of(
    name: str, node: str, attributes: type[DepthBlocks], shuffle_of: ShuffleOf, tables: Tables
) -> Operator:
    """`shuffle_of` raises for an illegal call."""

    def shapes(call: Call) -> list[Shape]:
        shuffle_of(call).require_within_limits()
        return [shuffle_of(call).shape]

    def moved(case: Case, data: Array, shuffle: Shuffle | None = None) -> Array:
        return (shuffle or shuffle_of(case)).moved(data, case.outputs[0].shape)

    faults = [
        *shuffle_faults(
            shuffle_of,
            moved,
            ("depth_order_swapped", "DCR is taken as CRD, and CRD as DCR", _other_order),
            (
                "always_dcr",
                "the mode is ignored, and the depth is in DCR order",
                lambda right: replace(right, packed=right.packed.replace(_CRD, _DCR)),
            ),
            ("layout_ignored", "an NCHW tensor is taken as NHWC", _as_channels_last),
        ),
        Fault(
            "odd_block_refused",
            "a block size that is not a power of two is refused",
            refusing,
            lambda case: _block(case).bit_count() > 1,
        ),
        row_length_of_8_bits(moved),
        UNKNOWN_LENGTH_REFUSED,
    ]
    return movement(name, moved, shapes, _forms(node, name.upper(), shuffle_of), tables).extended(
        attributes=attributes,
        faults=faults,
        exemptions=[Exemption("the operator takes only rank 4").of("rank_5_refused")],
        defects=[_EMPTY_BATCH_MISSHAPEN],
    )
