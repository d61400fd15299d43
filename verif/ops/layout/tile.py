"""tile: the whole input, repeated along each axis."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.movement.family import (
    TOSA_TYPES,
    Feedable,
    Refused,
    Tables,
    keeps_static_shape,
    movement,
)
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing, misshaping
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.nodes import index_type, tosa_scalar
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8
from verif.ops.layout.broadcastto import repeated_axes, repeating_faults, source_shape

_VERSIONS = by_type({1: (F32, I16, I32, I64, U8, BOOL, QU8, QI16), 3: (I8, QI8)})
_ONE_PER_AXIS = Rule(
    "there is not one multiple for each axis", OUTSIDE_TOSA, fault="multiples_unchecked"
)
_NOT_NEGATIVE = Rule("a multiple is negative", ("tf", "tosa"), fault="negative_multiple_unchecked")


class Tile(Feedable):
    multiples: tuple[int, ...]
    """How often the input is repeated along each axis."""


_call = partial(call_of, Tile)


def _shapes(call: Call[Tile]) -> list[Shape]:
    shape, multiples = input_shape(call), call.attributes.multiples
    _ONE_PER_AXIS.require(len(multiples) == len(shape))
    _NOT_NEGATIVE.require(min(multiples, default=0) >= 0)
    return [tuple(length * times for length, times in zip(shape, multiples, strict=True))]


def tile(case: Case[Tile], data: Array) -> Array:
    return np.tile(data, case.attributes.multiples)


def _elements_repeated(case: Case[Tile], data: Array) -> Array:
    for axis, multiple in enumerate(case.attributes.multiples):
        data = data.repeat(multiple, axis)
    return data


def _sweep() -> Iterator[Call]:
    yield from (_call((2, 3, 4), multiples=each) for each in product((1, 3), repeat=3))
    yield from (_call((1, 3, 1, 2), multiples=each) for each in ((2, 1, 5, 1), (1, 2, 2, 4)))
    yield _call((2, 1, 2, 3, 1, 2), multiples=(1, 2, 2, 1, 3, 2))
    yield _call((0, 3), multiples=(2, 2))
    yield _call((2, 3), multiples=(3, 2)).at_run_time(I64, fed=("multiples",))


def _random(stream: Stream) -> Iterator[Call]:
    shape = tuple(1 + length // 3 for length in random_shape(stream))
    yield _call(shape, multiples=tuple(stream.integer(1, 4) for _ in shape))


_TABLES = Tables(
    directed={
        "multiples": [_call((3, 3), multiples=(2, 3)), _call((19, 1), multiples=(1, 260))],
        "tails": [_call((2, 3, 7), multiples=(2, 1, 5))],
        "rank_5": [_call((2, 1, 2, 3, 2), multiples=(2, 3, 1, 2, 1))],
        "empty": [_call((2, 3), multiples=(2, 0))],
        "long": [_call(LONG_COLUMN, multiples=(1, 2))],
        "dynamic": [
            _call((2, 3), multiples=(3, 2)).with_dynamic(0, 1).at_run_time(fed=("multiples",))
        ],
    },
    edges=_call((6, 7), multiples=(1, 2)),
    classic=lambda shape: [_call(shape, multiples=(2, 1, 3, 2)[: len(shape)])],
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    refusals=[
        Refused(
            _ONE_PER_AXIS,
            _call((2, 3), multiples=(2, 2, 2)).with_outputs((4, 6)),
            also=[_call((2, 3), multiples=(2,)).with_outputs((2, 6))],
        ),
        Refused(_NOT_NEGATIVE, _call((2, 3), multiples=(1, -2)).with_outputs((2, 6))),
    ],
)
TILE = movement(
    "tile",
    tile,
    _shapes,
    [
        tf("Tile", TYPES_WITH_I64, "multiples", Tmultiples=index_type),
        tflite("TILE", _VERSIONS, "multiples"),
        onnx("Tile", TYPES_WITH_I64, "multiples"),
        tosa("TILE", TOSA_TYPES, "multiples").unless(tosa_scalar),
    ],
    _TABLES,
    attributes=Tile,
    parameters=["multiples"],
    is_noncanonical=keeps_static_shape,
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
            lambda case, data: np.tile(data, case.attributes.multiples[::-1]),
            lambda case: len(set(case.attributes.multiples)) > 1,
        ),
        misshaping(
            "multiple_0_taken_as_1",
            "a multiple of 0 leaves the axis as it is",
            tile,
            lambda case: tuple(
                n or m for n, m in zip(case.outputs[0].shape, source_shape(case), strict=True)
            ),
            lambda case: 0 in case.attributes.multiples,
            *not_in_tosa("empty tensors"),
        ),
    ],
)
