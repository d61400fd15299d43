"""What space_to_batch and batch_to_space share. The margins are the pads or the crops."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.family import TYPES, Feedable, Tables
from verif.ops.kit.movement.faults import misplacing, row_length_of_8_bits
from verif.ops.kit.movement.nodes import fed_attributes
from verif.ops.kit.nodes.forms import Form, Recipe, by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.slicing import Amounts
from verif.ops.kit.types import F32, I8, I16, I32, I64, QI8, QI16, QU8, U8
from verif.ops.layout.shuffle import WHOLE_BLOCKS, Shuffle, ShuffleOf, needs_lengths, shuffle_faults

NO_MARGIN = (0, 0)
_OUTER, _INNER = "hwde", "ijkl"  # TensorFlow's kernels stop at four blocked axes too.
_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8), 4: (I16, QI16)})
_TFLITE_RANKS = "TFLite takes ranks 3 and 4, with a block on every axis but the first and last"
NATIVE = ("tf", "tflite")
DIVISIBLE = replace(WHOLE_BLOCKS, formats=NATIVE)
POSITIVE_BLOCK = Rule("a block's length is not positive", NATIVE, fault="block_unchecked")


class Blocks(Feedable):
    block: tuple[int, ...]
    """A length for each of the first axes after the batch."""


def require_blocks(call: Call[Blocks], margins: Amounts, not_negative: Rule) -> None:
    count = len(call.attributes.block)
    require(1 <= count <= len(_OUTER), f"block must have from 1 to {len(_OUTER)} lengths")
    require(rank_of(call) > count, "the input must have a batch, and an axis for each of block")
    require(len(margins) == count, "there must be a pair of amounts for each length of block")
    POSITIVE_BLOCK.require(min(call.attributes.block) > 0)
    not_negative.require(min(map(min, margins)) >= 0)


def on_every_axis(call: Call, margins: Amounts) -> Amounts:
    return [NO_MARGIN, *margins, *[NO_MARGIN] * (rank_of(call) - 1 - len(margins))]


def shuffle_of(block: Shape, whole: Shape, packs: bool) -> Shuffle:
    """`whole` is the spatial side with its margins. The axes after the blocked count as one."""
    outer, inner = _OUTER[: len(block)], _INNER[: len(block)]
    lengths = {"n": whole[0], "c": math.prod(whole[1 + len(block) :])}
    for axis, size in enumerate(block):
        lengths |= {outer[axis]: whole[1 + axis] // size, inner[axis]: size}
    spatial = " ".join(map(str.__add__, outer, inner))
    return Shuffle(f"n {spatial} c", f"{inner}n {' '.join(outer)} c", lengths, packs)


def tf_form(op: str, margins: str, margins_type: str) -> Form:
    def wide(name: str) -> Callable[[Case], DType | None]:
        return lambda c: I64 if name in c.parameters and c.parameters[name].dtype is I64 else None

    types = {"Tblock_shape": wide("block"), margins_type: wide(margins)}
    return tf(op, TYPES, "block", margins, **types)


def other_forms(op: str, options: str, margins: str, composed: Recipe) -> list[Form]:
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


def block_tables(of_blocks: Callable[..., Call], margins: str, **own: Any) -> Tables:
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


def block_faults(move: Callable[..., Array], shuffle_of: ShuffleOf, margins: str) -> list[Fault]:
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


EXEMPTIONS = (
    Exemption(_TFLITE_RANKS, formats=["tflite"]).of("rank_5_refused"),
    Exemption("the parameters are constants", formats=["onnx"]).of("fed_parameter_refused"),
)
