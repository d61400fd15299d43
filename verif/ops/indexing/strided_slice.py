"""strided_slice: its cases, written as NumPy's subscripts."""

from collections.abc import Iterator
from typing import Any

from numpy import s_

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.grid import pairwise
from verif.core.tensor import Shape
from verif.ops.indexing import defects
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.strided import MASKS, strided_slice
from verif.ops.indexing.strided_faults import FAULTS
from verif.ops.indexing.strided_forms import FORMS, LIMITS
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.faults import LONG_COLUMN, narrow_lengths
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import I64

_HIGHEST, _LOWEST = 2**31 - 1, -(2**31)
_DECOY = 1
"""Stands wherever a mask says that the number is ignored, so that using it shows."""
_NATIVE = ("tf", "tflite")


def subscript(shape: Shape, key: Any, axes: tuple[int, ...] | None = None) -> Call:
    entries = key if isinstance(key, tuple) else (key,)
    limits, masks = [], dict.fromkeys(MASKS, 0)
    for at, entry in enumerate(entries):
        if isinstance(entry, slice):
            begin, end = (_DECOY if n is None else n for n in (entry.start, entry.stop))
            limits.append((begin, end, 1 if entry.step is None else entry.step))
            masks["begin_mask"] |= (entry.start is None) << at
            masks["end_mask"] |= (entry.stop is None) << at
        elif isinstance(entry, int):
            limits.append((entry, entry + 1, 1))
            masks["shrink_axis_mask"] |= 1 << at
        else:
            limits.append((_DECOY, _DECOY + 1, 1))
            masks["new_axis_mask" if entry is None else "ellipsis_mask"] |= 1 << at
    columns = dict(zip(LIMITS, zip(*limits, strict=True), strict=True))
    return call(shape, **columns, **{name: bits or None for name, bits in masks.items()}, axes=axes)


def _is_noncanonical(case: Case) -> bool:
    """Where lengths and limits are known, the converter writes one entry for each axis."""
    attributes, data = case.attributes, case.operands[0]
    if attributes.keys() & {"axes", "fed"} or data.dynamic:
        return False
    is_short = len(attributes["begin"]) < len(data.shape)
    has_shorthand = bool(attributes.keys() & {"ellipsis_mask", "new_axis_mask"})
    is_copy = keeps_static_shape(case) and set(attributes["strides"]) == {1}
    return is_short or has_shorthand or is_copy


def _sweep() -> Iterator[Call]:
    limits = (None, -9, -3, 2, 9)
    for row in pairwise({"begin": limits, "end": limits, "stride": (1, 3, -1, -2)}):
        yield subscript((2, 7), (s_[0:2], slice(*row.values())))
    keys = (
        s_[1:3],
        s_[..., 1:],
        s_[1, ..., ::-1],
        s_[0:2, 1:3, ..., 1:4:2],
        s_[None, None, -2],
        s_[..., None],
        s_[-1, -2, -3],
        s_[1:, None, ..., None, 0],
        s_[0:3:5, 3:0:-7, _LOWEST:_HIGHEST],
        s_[0:3, 0:4, 4:_LOWEST:-1],
        s_[0:3, 0:4, 4:_HIGHEST:-1],
    )
    yield from (subscript((3, 4, 5), key) for key in keys)
    yield subscript((3, 4), s_[2:0:-1, 1:4:2]).but(fed=LIMITS, fed_type=I64)
    yield subscript((3, 4), s_[-1, ::-2]).but(fed=("begin",))
    yield subscript((3, 4, 5), s_[1:3], axes=(-2,))
    yield subscript((3, 4, 5), s_[1:9:2, 0:2], axes=(2, 0)).but(fed=(*LIMITS, "axes"))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)

    def entry(length: int) -> slice | int:
        low, high = sorted(stream.integers(2, 0, length - 1).tolist())
        stride, back = stream.integer(1, 3), stream.choice((0, length))
        forwards, backwards = s_[low - back : high + 1 : stride], s_[high - back :: -stride]
        return stream.choice((forwards, backwards, s_[::stride], low - back))

    yield subscript(shape, tuple(map(entry, shape)))


def _classic(shape: Shape) -> Iterator[Call]:
    pairs = zip(shape, (1, 2, 3, 2), strict=False)
    yield subscript(shape, tuple(s_[length // 4 : length : stride] for length, stride in pairs))


def _refused(key: Any) -> Call:
    return subscript((4, 5), key)


STRIDED_SLICE = Movement(
    "strided_slice",
    strided_slice,
    forms=FORMS,
    directed={
        "limits": [subscript((5, 6, 8), s_[-7:-1, 65538:-65538:-1, -2:0:-4])],
        "masks": [
            subscript((3, 2, 4, 5, 6), s_[:2, ..., -1, ::-2]),
            subscript((3, 4, 6), s_[None, 1:, None, 1, :5:2]),
            subscript((3, 4, 5, 6), s_[:2, 1:, -1, ::-2]),
        ],
        "rank_5": [subscript((3, 2, 4, 5, 3), s_[1:3, 0:2, 3:0:-2, 0:5:3, 1:3])],
        "tails": [
            subscript((2, 560), s_[0:2, 1:550:2]),
            *(subscript((260, 24), key) for key in (s_[1::257], s_[1::257, :])),
        ],
        "axes": [subscript((6, 7, 5), s_[-9:-9:-1, 1:6:2], axes=(1, -3))],
        "empty": [subscript((3, 4), s_[2:1, 0:4:2])],
        "long": [subscript(LONG_COLUMN, key) for key in (s_[-2:0:-1], s_[-2:0:-1, 0:1])],
        "dynamic": [subscript((4, 7), s_[1:9, -1:-9:-2]).but(dynamic=(0, 1), fed=LIMITS)],
    },
    edges=subscript((6, 10), s_[0:6, ::-1]),
    classic=_classic,
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    is_noncanonical=_is_noncanonical,
    rules=[
        Rule(
            "zero_stride_unchecked",
            "a stride is 0",
            [_refused(s_[0:4, 0:5:0]), _refused(s_[0:4, 0:5:0]).but(fed=LIMITS)],
            (*_NATIVE, "onnx"),
        ),
        Rule(
            "shrink_index_unchecked",
            "the index of a shrunk axis is out of range",
            [_refused(s_[0:4, index]).but(outputs=((4,),)) for index in (5, -6)],
            ("tf",),
        ),
        Rule("ellipses_unchecked", "there are two ellipses", [_refused((..., ...))], ("tf",)),
    ],
    faults=[*FAULTS, *narrow_lengths(strided_slice)],
    defects=defects.OF_STRIDED_SLICE,
)
