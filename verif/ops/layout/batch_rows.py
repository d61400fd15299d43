"""space_to_batch and batch_to_space: the cases and faults."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.grid import full_grid
from verif.core.tensor import Shape
from verif.ops.kit.arithmetic.faults import WITH_ZERO_POINT
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.movement.faults import row_length_of_8_bits
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.slicing import Amounts
from verif.ops.layout import batch
from verif.ops.layout.batch import margins_of, moved, shuffle_of
from verif.ops.layout.shuffle import Shuffle, shuffle_faults

_NATIVE = ("tf", "tflite")
_NONE = (0, 0)


def _use(packs: bool, blocks: Shape, block: Shape, *margins: tuple[int, int]) -> Call:
    """`blocks` is the shape of the spatial side with its margins, counted in blocks."""
    count, *rest = blocks
    margins = margins or (_NONE,) * len(block)
    if not packs:
        return call((count * math.prod(block), *rest), block=block, crops=margins)
    inner = (n * size - sum(pair) for n, size, pair in zip(rest, block, margins, strict=False))
    return call((count, *inner, *rest[len(block) :]), block=block, pads=margins)


def _classic(packs: bool, shape: Shape) -> Iterator[Call]:
    if len(shape) < 3:
        return
    block = (2,) * (len(shape) - 2)
    if packs:
        yield call(shape, block=block, pads=tuple((0, 2 - n % 2) for n in shape[1:-1]))
    elif shape[-1] % math.prod(block) == 0:  # The channels become the batch.
        yield call((shape[-1], *shape[1:-1], shape[0]), block=block, crops=(_NONE,) * len(block))


def _batch_outermost(right: Shuffle) -> Shuffle:
    first, rest = right.packed.split(" ", 1)
    return replace(right, packed=f"n{first[:-1]} {rest}")


def _has_margins(case: Case) -> bool:
    return bool(np.any(margins_of(case)) and case.operands[0].size)


def _misreading(name: str, text: str, change: Callable[[int, int], tuple[int, int]]) -> Fault:
    def wrong(case: Case) -> Amounts:
        return [change(*pair) for pair in margins_of(case)]

    return misplacing(
        name,
        text,
        lambda case, data: moved(case, data, shuffle_of(case), wrong(case)),
        lambda case: wrong(case) != margins_of(case),
    )


def _padding_faults() -> list[Fault]:
    def padding_with(mode: str, case: Case, data: Array) -> Array:
        pad: Callable[..., Array] = np.pad
        return shuffle_of(case).moved(pad(data, margins_of(case), mode))

    return [
        misplacing(
            "padded_with_stored_zero",
            "the padding is a stored 0, not the zero point",
            partial(padding_with, "constant"),
            lambda case: case.operands[0].stored_zero and _has_margins(case),
            WITH_ZERO_POINT,
        ),
        misplacing(
            "padded_with_edge",
            "an index in the padding is clamped, so the edge is repeated",
            partial(padding_with, "edge"),
            _has_margins,
        ),
    ]


def _faults(margins: str) -> list[Fault]:
    return [
        *shuffle_faults(
            shuffle_of,
            lambda case, data, wrong: moved(case, data, wrong, margins_of(case)),
            (
                "batch_outermost",
                "the packed batch runs over images first, and over a block's elements within that",
                _batch_outermost,
            ),
        ),
        _misreading(
            f"{margins}_swapped", "the amounts before and after are swapped", lambda a, b: (b, a)
        ),
        _misreading(
            f"{margins}_all_at_the_end", "the amount before goes after", lambda a, b: (0, a + b)
        ),
        _misreading(
            f"{margins}_centred",
            "the total is shared evenly between the two ends",
            lambda a, b: ((a + b) // 2, (a + b + 1) // 2),
        ),
        row_length_of_8_bits(batch.move),
        UNKNOWN_LENGTH_REFUSED,
        FED_PARAMETER_REFUSED,
    ]


def _row(name: str, op: str, margins: str) -> Movement:
    packs = margins == "pads"
    use = partial(_use, packs)

    def sweep() -> Iterator[Call]:
        for row in full_grid(
            block=((2, 2), (1, 3), (4, 1), (1, 1)),
            margins=((_NONE, _NONE), ((1, 0), (0, 2)), ((0, 2), (1, 1))),
        ):
            yield use((2, 3, 4, 2), row["block"], *row["margins"])
        yield use((2, 4), (3,), (2, 1))
        yield use((2, 3, 4), (2, 3), (1, 0), (0, 2))
        yield use((1, 4, 3, 2), (3,), (0, 1))
        yield use((2, 2, 3, 2, 2), (2, 3, 2), (1, 0), (0, 2), (0, 1))
        yield use((1, 1, 1, 1), (8, 8))
        yield use((1, 3, 2, 2), (2, 3), (1, 0), (1, 2)).but(fed=("block", margins))
        yield use((1, 2, 3, 2), (2, 2), (0, 1), (1, 0)).but(dynamic=(0, 1, 2))

    def drawn(stream: Stream) -> Iterator[Call]:
        block = tuple(stream.integer(1, 4) for _ in range(stream.integer(1, 2)))
        blocks = (
            stream.integer(1, 3),
            *(stream.integer(3, 6) for _ in block),
            stream.integer(1, 9),
        )
        yield use(blocks, block, *((stream.integer(0, n), stream.integer(0, n)) for n in block))

    def refused(shape: Shape, block: Shape, first: tuple[int, int] = _NONE) -> Call:
        return call(shape, block=block, **{margins: (first, _NONE)})

    return Movement(
        name,
        batch.move,
        batch.forms(op, f"{name.upper()}_ND", margins),
        directed={
            "blocks": [use((2, 3, 2, 3), (2, 3)), use((2, 4, 3, 3), (3, 2), (4, 1), (0, 3))],
            "tails": [use((2, 3, 19), (2,), (1, 0)), use((1, 2, 1, 259), (1, 2))],
            "rank_5": [use((1, 2, 2, 3, 2), (2, 2))],
            "empty": [use((0, 2, 3, 2), (2, 2))],
            "long": [use((1, 3, 259, 22), (2, 2))],
            "dynamic": [
                use((2, 2, 3, 2), (2, 2)).but(dynamic=(0,)),
                use((1, 3, 2, 2), (2, 3)).but(fed=("block", margins)),
            ],
        },
        # A crop could lose the values that matter.
        edges=use((1, 3, 3, 3), (2, 2), *[(1, 0), (0, 1)] * packs),
        classic=partial(_classic, packs),
        random=drawn,
        sweep=sweep,
        rules=[
            Rule(
                "divisibility_unchecked",
                "the input is not a whole number of blocks",
                [refused((1, 4, 5, 2) if packs else (6, 2, 2, 2), (2, 2))],
                _NATIVE,
            ),
            Rule(
                "block_unchecked",
                "a block's length is not positive",
                [refused((4, 2, 2, 2), (2, 0))],
                _NATIVE,
            ),
            Rule(
                f"negative_{margins}_unchecked",
                f"one of the {margins} is negative",
                [refused((4, 4, 2, 2), (2, 2), (-2, 0))],
                ("tf",) if packs else _NATIVE,
            ),
        ],
        faults=[*_faults(margins), *(_padding_faults() if packs else [])],
        harmless=[
            Harmless("rank_5_refused", batch.TFLITE_RANKS, formats=("tflite",)),
            Harmless("fed_parameter_refused", "the parameters are constants", formats=("onnx",)),
        ],
    )


SPACE_TO_BATCH = _row("space_to_batch", "SpaceToBatchND", "pads")
BATCH_TO_SPACE = _row("batch_to_space", "BatchToSpaceND", "crops")
