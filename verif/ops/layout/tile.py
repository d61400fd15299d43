"""tile: the whole input, repeated along each axis."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import (
    misplacing,
    misshaping,
)
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.nodes import index_type, native
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8
from verif.ops.layout.repeating import repeated_axes, repeating_faults, source_shape

_TILE_VERSIONS = by_type({1: (F32, I16, I32, U8, BOOL, QU8, QI16), 3: (I8, QI8)})


def tile(case: Case, data: Array) -> Array:
    return np.tile(data, case.attributes["multiples"])


def _elements_repeated(case: Case, data: Array) -> Array:
    for axis, multiple in enumerate(case.attributes["multiples"]):
        data = data.repeat(multiple, axis)
    return data


def _tile_sweep() -> Iterator[Call]:
    yield from (call((2, 3, 4), multiples=each) for each in product((1, 3), repeat=3))
    yield from (call((1, 3, 1, 2), multiples=each) for each in ((2, 1, 5, 1), (1, 2, 2, 4)))
    yield call((2, 1, 2, 3, 1, 2), multiples=(1, 2, 2, 1, 3, 2))
    yield call((0, 3), multiples=(2, 2))
    yield call((2, 3), multiples=(3, 2)).but(fed=("multiples",), fed_type=I64)


def _random_tile(stream: Stream) -> Iterator[Call]:
    shape = tuple(1 + length // 3 for length in random_shape(stream))
    yield call(shape, multiples=tuple(stream.integer(1, 4) for _ in shape))


TILE = Movement(
    "tile",
    tile,
    forms=[
        tf(native("Tile", "multiples", Tmultiples=index_type), TYPES),
        tflite(
            native("TILE", "multiples", version=lambda case: _TILE_VERSIONS[case.dtype]),
            _TILE_VERSIONS,
        ),
        onnx(native("Tile", "multiples"), TYPES),
        tosa(native("TILE", "multiples"), TYPES),
    ],
    directed={
        "multiples": [call((3, 3), multiples=(2, 3)), call((19, 1), multiples=(1, 260))],
        "tails": [call((2, 3, 7), multiples=(2, 1, 5))],
        "rank_5": [call((2, 1, 2, 3, 2), multiples=(2, 3, 1, 2, 1))],
        "empty": [call((2, 3), multiples=(2, 0))],
        "long": [call(LONG_COLUMN, multiples=(1, 2))],
        "dynamic": [call((2, 3), multiples=(3, 2)).but(dynamic=(0, 1), fed=("multiples",))],
    },
    edges=call((6, 7), multiples=(1, 2)),
    classic=lambda shape: [call(shape, multiples=(2, 1, 3, 2)[: len(shape)])],
    classic_types=(F32, I32),
    random=_random_tile,
    sweep=_tile_sweep,
    is_noncanonical=keeps_static_shape,
    rules=[
        Rule(
            "multiples_unchecked",
            "there is not one multiple for each axis",
            [
                call((2, 3), multiples=(2, 2, 2)).but(outputs=((4, 6),)),
                call((2, 3), multiples=(2,)).but(outputs=((2, 6),)),
            ],
            OUTSIDE_TOSA,
        ),
        Rule(
            "negative_multiple_unchecked",
            "a multiple is negative",
            [call((2, 3), multiples=(1, -2)).but(outputs=((2, 6),))],
            ("tf", "tosa"),
        ),
    ],
    faults=[
        *repeating_faults(tile),
        misplacing(
            "elements_repeated",
            "each element is repeated where it stands, so 1, 2 becomes 1, 1, 2, 2",
            _elements_repeated,
            repeated_axes,
        ),
        misplacing(
            "multiples_in_reverse_order",
            "the multiples are read innermost axis first",
            lambda case, data: np.tile(data, case.attributes["multiples"][::-1]),
            lambda case: len(set(case.attributes["multiples"])) > 1,
        ),
        misshaping(
            "multiple_0_taken_as_1",
            "a multiple of 0 leaves the axis as it is",
            tile,
            lambda case: tuple(
                n or m for n, m in zip(case.outputs[0].shape, source_shape(case), strict=True)
            ),
            lambda case: 0 in case.attributes["multiples"],
            only_formats(OUTSIDE_TOSA, "TOSA 1.0 has no empty tensors"),
        ),
    ],
)
