"""What space_to_depth and depth_to_space share."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from operator import mod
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
from verif.ops.kit.nodes.forms import Form, by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I8, I32, QI8, QU8, U8
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle, needs_lengths, shuffle_faults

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


class SpaceToDepth(Attributes):
    block: int
    """The height and the width of a block."""
    layout: Literal["NHWC", "NCHW"] = filled_in("NHWC")
    # Without a type, these are no attributes.
    mode = "DCR"
    packs = True


class DepthToSpace(SpaceToDepth):
    mode: Literal["DCR", "CRD"] = "DCR"
    """The input's depth runs over a block and then the channels in DCR, and the reverse in CRD."""
    packs = False


def _shuffle(call: Call[SpaceToDepth]) -> Shuffle:
    stated, block = call.attributes, call.attributes.block
    require(rank_of(call) == 4, "the input must have four axes")
    _POSITIVE_BLOCK.require(block > 0)
    lengths = dict(zip(stated.layout.lower(), input_shape(call), strict=True))
    for axis, divisor in ({"h": block, "w": block} if stated.packs else {"c": block**2}).items():
        WHOLE_BLOCKS.require(lengths[axis] % divisor == 0)
        lengths[axis] //= divisor
    packed = _PACKED[stated.layout].format(_DCR if stated.mode == "DCR" else _CRD)
    return Shuffle(
        _SPATIAL[stated.layout], packed, lengths | {"i": block, "j": block}, stated.packs
    )


def _shapes(call: Call[SpaceToDepth]) -> list[Shape]:
    _shuffle(call).require_within_limits()
    return [_shuffle(call).shape]


def moved(case: Case[SpaceToDepth], data: Array, shuffle: Shuffle | None = None) -> Array:
    return (shuffle or _shuffle(case)).moved(data, case.outputs[0].shape)


def _block(case: Case[SpaceToDepth]) -> int:
    return case.attributes.block


def _composed(write: Writer[SpaceToDepth], data: Value) -> Value:
    return _shuffle(write.case).written(write, data, write.case.outputs[0].shape)


def _forms(op: str, tflite_op: str) -> list[Form]:
    def channels_first(write: Writer[SpaceToDepth], data: Value) -> Value:
        is_first = write.attributes.layout == "NCHW"
        image = data if is_first else write.transposed(data, (0, 3, 1, 2))
        mode = write.attributes.stated.get("mode")
        result = write(op, image, blocksize=write.attributes.block, mode=mode)
        return result if is_first else write.transposed(result, (0, 2, 3, 1))

    not_native = when(
        lambda case: case.attributes.layout != "NHWC" or case.attributes.mode != "DCR",
        "the operator takes only NHWC, in DCR order",
    )
    unit_block = when(lambda case: _block(case) == 1, "the operator takes no block of 1")
    return [
        tf(op, TYPES, block_size=_block).unless(not_native, unit_block),
        tf(_composed, TYPES).unless(needs_lengths),
        tflite(tflite_op, _VERSIONS, options=f"{op}Options", blockSize=_block).unless(not_native),
        tflite(_composed, _VERSIONS).unless(needs_lengths),
        onnx(channels_first, TYPES).named(op),
        tosa(_composed, TYPES),
    ]


def _tables(kind: type[SpaceToDepth], modes: Sequence[str | None], uneven: Refused) -> Tables:
    def call(blocks: Shape, block: int = 2, layout: str = "NHWC", mode: str | None = None) -> Call:
        """`blocks` is the batch, the blocks down and across, and the spatial side's channels."""
        n, h, w, c = blocks
        nhwc = (n, h * block, w * block, c) if kind.packs else (n, h, w, c * block**2)
        shape = tuple(nhwc["NHWC".index(axis)] for axis in layout)
        return call_of(kind, shape, block=block, layout=layout, mode=mode)

    def classic(shape: Shape) -> Iterator[Call]:
        one_block = input_shape(call((1, 1, 1, 1)))
        if len(shape) == 4 and not any(map(mod, shape, one_block)):
            yield call_of(kind, shape, block=2)

    def sweep() -> Iterator[Call]:
        for row in full_grid(block=(2, 3, 4, 8), layout=("NHWC", "NCHW"), mode=modes):
            yield call((2, 1, 3, 2) if row["block"] > 3 else (1, 3, 2, 5), **row)
        yield from map(call, ((1, 1, 1, 1), (1, 3, 5, 1), (3, 1, 1, 16)))
        yield call((3, 2, 1, 2), 2, "NCHW", "CRD" if "CRD" in modes else None).with_dynamic(0)

    def random(stream: Stream) -> Iterator[Call]:
        blocks, block = tuple(stream.integer(1, 5) for _ in range(4)), stream.integer(2, 4)
        yield call(blocks, block, stream.choice(("NHWC", "NCHW")), stream.choice(modes))

    directed = {
        "blocks": [call((2, 2, 3, 2), 3), call((2, 3, 2, 3), 2, "NCHW")],
        "tails": [call((1, 1, 2, 259))],
        "empty": [call((0, 2, 3, 2))],
        "long": [call((1, 259, 3, 22))],
        "dynamic": [call((2, 2, 3, 2)).with_dynamic(0, 1, 2)],
    }
    if "CRD" in modes:
        directed["modes"] = [call((2, 2, 3, 3), 2, layout, "CRD") for layout in ("NHWC", "NCHW")]
    no_block = call_of(kind, (1, 2, 2, 4), block=0)
    refusals = [
        uneven,
        Refused(_POSITIVE_BLOCK, no_block, also=[no_block.with_attributes(block=-2)]),
    ]
    return Tables(
        directed=directed,
        edges=call((1, 2, 3, 3)),
        classic=classic,
        random=random,
        sweep=sweep,
        refusals=refusals,
    )


def _other_order(right: Shuffle) -> Shuffle:
    swap = (_DCR, _CRD) if _DCR in right.packed else (_CRD, _DCR)
    return replace(right, packed=right.packed.replace(*swap))


def _as_channels_last(right: Shuffle) -> Shuffle:
    packed = _PACKED["NHWC"].format(_DCR if _DCR in right.packed else _CRD)
    return replace(right, spatial=_SPATIAL["NHWC"], packed=packed)


_FAULTS = (
    *shuffle_faults(
        _shuffle,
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
)


def _readers(op: str, tflite_op: str, kind: type[SpaceToDepth]) -> list[Reader]:
    def read_tflite(node: Reading) -> Call:
        return node.call(kind, 0, block=node.attribute("blockSize", 0))

    def read_onnx(node: Reading) -> Call:
        mode = None if kind.packs else node.attribute("mode")
        return node.call(kind, 0, block=node.attribute("blocksize", 0), layout="NCHW", mode=mode)

    return [Reader("tflite", tflite_op, read_tflite), Reader("onnx", op, read_onnx)]


def depth_operator(
    name: str, node: str, kind: type[SpaceToDepth], modes: Sequence[str | None], uneven: Refused
) -> Operator:
    tables = _tables(kind, modes, uneven)
    return movement(name, moved, _shapes, _forms(node, name.upper()), tables).extended(
        attributes=kind,
        readers=_readers(node, name.upper(), kind),
        faults=_FAULTS,
        exemptions=[Exemption("the operator takes only rank 4").of("rank_5_refused")],
        defects=[_EMPTY_BATCH_MISSHAPEN],
    )


to_depth, to_space = (partial(call_of, kind, block=2) for kind in (SpaceToDepth, DepthToSpace))
