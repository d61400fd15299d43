"""space_to_depth and depth_to_space."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.grid import full_grid
from verif.core.tensor import Shape
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, refusing
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import row_length_of_8_bits
from verif.ops.kit.movement.nodes import native
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, I8, I32, QI8, QU8, U8
from verif.ops.layout.defects import EMPTY_BATCH_MISSHAPEN
from verif.ops.layout.shuffle import Shuffle, shuffle_faults

_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8)})
_SPATIAL = {"NHWC": "n hi wj c", "NCHW": "n c hi wj"}
_PACKED = {"NHWC": "n h w {}", "NCHW": "n {} h w"}
_DEPTH = {"DCR": "ijc", "CRD": "cij"}


def _packs(case: Case) -> bool:
    return case.op == "space_to_depth"


def _block(case: Case) -> int:
    return int(case.attributes["block"])


def _sides(layout: str, mode: str) -> dict[str, Any]:
    return {"spatial": _SPATIAL[layout], "packed": _PACKED[layout].format(_DEPTH[mode])}


def shuffle_of(case: Case) -> Shuffle:
    layout, block = case.attributes["layout"], _block(case)
    given = dict(zip(layout.lower(), case.operands[0].shape, strict=True))
    divisors = {"h": block, "w": block} if _packs(case) else {"c": block**2}
    lengths = {letter: length // divisors.get(letter, 1) for letter, length in given.items()}
    sides = _sides(layout, case.attributes.get("mode", "DCR"))
    return Shuffle(**sides, lengths=lengths | {"i": block, "j": block}, packs=_packs(case))


def move(case: Case, data: Array) -> Array:
    return shuffle_of(case).moved(data)


def _composed(write: Writer, data: Value) -> Value:
    return shuffle_of(write.case).written(write, data, write.case.outputs[0].shape)


def _not_native(case: Case) -> str | None:
    is_native = case.attributes["layout"] == "NHWC" and case.attributes.get("mode") != "CRD"
    return None if is_native else "the operator takes only NHWC, in DCR order"


def _onnx(op: str, write: Writer, data: Value) -> Value:
    case = write.case
    is_first = case.attributes["layout"] == "NCHW"
    image = data if is_first else write.transposed(data, (0, 3, 1, 2))
    moved = write(op, image, blocksize=_block(case), mode=case.attributes.get("mode"))
    return moved if is_first else write.transposed(moved, (0, 2, 3, 1))


def _forms(op: str, tflite_op: str) -> list[Form]:
    return [
        tf(native(op, block_size=_block), TYPES).unless(_not_native),
        tf(_composed, TYPES),
        tflite(tflite_op, _VERSIONS, options=f"{op}Options", blockSize=_block).unless(_not_native),
        tflite(_composed, _VERSIONS),
        onnx(partial(_onnx, op), TYPES),
        tosa(_composed, TYPES),
    ]


def _use(packs: bool, blocks: Shape, block: int, layout: str = "NHWC", mode: str = "") -> Call:
    """`blocks` is the batch, the blocks down and across, and the channels of the spatial side."""
    n, h, w, c = blocks
    h, w, c = (h * block, w * block, c) if packs else (h, w, c * block**2)
    shape = (n, h, w, c) if layout == "NHWC" else (n, c, h, w)
    return call(shape, block=block, layout=layout, mode=mode or None)


def _classic(packs: bool, shape: Shape) -> list[Call]:
    fits = len(shape) == 4 and not (shape[1] % 2 or shape[2] % 2 if packs else shape[3] % 4)
    return [call(shape, block=2, layout="NHWC")] * fits


def _other_order(right: Shuffle) -> Shuffle:
    dcr, crd = _DEPTH.values()
    swap = (dcr, crd) if dcr in right.packed else (crd, dcr)
    return replace(right, packed=right.packed.replace(*swap))


def _as_channels_last(right: Shuffle) -> Shuffle:
    return replace(right, **_sides("NHWC", "DCR" if _DEPTH["DCR"] in right.packed else "CRD"))


def _faults() -> list[Fault]:
    return [
        *shuffle_faults(
            shuffle_of,
            lambda case, data, wrong: wrong.moved(data).reshape(case.outputs[0].shape),
            ("depth_order_swapped", "DCR is taken as CRD, and CRD as DCR", _other_order),
            (
                "always_dcr",
                "the mode is ignored, and the depth is in DCR order",
                lambda right: _other_order(right) if _DEPTH["CRD"] in right.packed else right,
            ),
            ("layout_ignored", "an NCHW tensor is taken as NHWC", _as_channels_last),
        ),
        Fault(
            "odd_block_refused",
            "a block size that is not a power of two is refused",
            refusing,
            lambda case: _block(case).bit_count() > 1,
        ),
        row_length_of_8_bits(move),
        UNKNOWN_LENGTH_REFUSED,
    ]


def _row(name: str, op: str, packs: bool) -> Movement:
    use = partial(_use, packs)
    modes = ("",) if packs else ("", "DCR", "CRD")

    def sweep() -> Iterator[Call]:
        for row in full_grid(block=(2, 3, 4, 8), layout=tuple(_SPATIAL), mode=modes):
            yield use((2, 1, 3, 2) if row["block"] > 3 else (1, 3, 2, 5), **row)
        yield from (use(blocks, 2) for blocks in ((1, 1, 1, 1), (1, 3, 5, 1), (3, 1, 1, 16)))
        yield use((3, 2, 1, 2), 2, "NCHW", modes[-1]).but(dynamic=(0,))

    def drawn(stream: Stream) -> Iterator[Call]:
        blocks = tuple(stream.integer(1, 5) for _ in range(4))
        yield use(
            blocks, stream.integer(2, 4), stream.choice(tuple(_SPATIAL)), stream.choice(modes)
        )

    uneven = [(1, 4, 5, 2), (1, 3, 4, 2)] if packs else [(1, 2, 2, 6), (1, 2, 2, 2)]
    return Movement(
        name,
        move,
        _forms(op, name.upper()),
        directed={
            "blocks": [use((2, 2, 3, 2), 3), use((2, 3, 2, 3), 2, "NCHW")],
            "modes": [] if packs else [use((2, 2, 3, 3), 2, each, "CRD") for each in _SPATIAL],
            "tails": [use((1, 1, 2, 259), 2)],
            "empty": [use((0, 2, 3, 2), 2)],
            "long": [use((1, 259, 3, 22), 2)],
            "dynamic": [use((2, 2, 3, 2), 2).but(dynamic=(0, 1, 2))],
        },
        edges=use((1, 2, 3, 3), 2),
        classic=partial(_classic, packs),
        random=drawn,
        sweep=sweep,
        rules=[
            Rule(
                "divisibility_unchecked",
                "the input is not a whole number of blocks",
                [call(shape, block=2, layout="NHWC") for shape in uneven],
                OUTSIDE_TOSA,
            ),
            Rule(
                "block_unchecked",
                "the block size is not positive",
                [call((1, 2, 2, 4), block=block, layout="NHWC") for block in (0, -2)],
                OUTSIDE_TOSA,
            ),
        ],
        faults=_faults(),
        defects=[EMPTY_BATCH_MISSHAPEN],
        harmless=[
            Harmless("rank_5_refused", "the operator takes only rank 4"),
            *[Harmless("always_dcr", "DCR is the only order")] * packs,
        ],
    )


SPACE_TO_DEPTH = _row("space_to_depth", "SpaceToDepth", packs=True)
DEPTH_TO_SPACE = _row("depth_to_space", "DepthToSpace", packs=False)
