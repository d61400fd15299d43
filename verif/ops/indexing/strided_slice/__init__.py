"""strided_slice: NumPy's subscripts, in which its cases are also written."""

from collections.abc import Iterator
from typing import Any

from numpy import s_

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.grid import pairwise
from verif.core.tensor import Shape
from verif.ops.indexing import common
from verif.ops.indexing.common import has_axes
from verif.ops.indexing.strided_slice import reference
from verif.ops.indexing.strided_slice.faults import FAULTS
from verif.ops.indexing.strided_slice.forms import FORMS, HIGHEST, LOWEST, READERS
from verif.ops.indexing.strided_slice.reference import LIMITS, StridedSlice
from verif.ops.kit.calls import call_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.movement.family import Refused, Tables, keeps_static_shape, movement
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.operands import shared_quantization
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import I64

_DECOY = 1
"""Stands wherever a mask says that the number is ignored, so that using it shows."""


def subscript(shape: Shape, key: Any, axes: tuple[int, ...] | None = None) -> Call:
    entries = key if isinstance(key, tuple) else (key,)
    limits, masks = [], dict.fromkeys(reference.MASKS, 0)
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
    stated = {name: bits or None for name, bits in masks.items()}
    return call_of(StridedSlice, shape, **columns, **stated, axes=axes)


def _is_noncanonical(call: Call[StridedSlice]) -> bool:
    """Where lengths and limits are known, the converter writes one entry for each axis."""
    own, data = call.attributes, call.operands[0]
    if has_axes(call) or call.parameters or data.dynamic:
        return False
    is_short = len(own.begin) < len(data.shape)
    is_copy = keeps_static_shape(call) and set(own.steps) == {1}
    return is_short or is_copy or bool(own.ellipsis_mask or own.new_axis_mask)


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
        s_[0:3:5, 3:0:-7, LOWEST:HIGHEST],
        s_[0:3, 0:4, 4:LOWEST:-1],
        s_[0:3, 0:4, 4:HIGHEST:-1],
    )
    yield from (subscript((3, 4, 5), key) for key in keys)
    yield subscript((3, 4), s_[2:0:-1, 1:4:2]).at_run_time(I64, fed=LIMITS)
    yield subscript((3, 4), s_[-1, ::-2]).at_run_time(fed=("begin",))
    yield subscript((3, 4, 5), s_[1:3], axes=(-2,))
    yield subscript((3, 4, 5), s_[1:9:2, 0:2], axes=(2, 0)).at_run_time(fed=(*LIMITS, "axes"))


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


_ZERO_STRIDE = subscript((4, 5), s_[0:4, 0:5:0])
_TABLES = Tables(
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
        "dynamic": [
            subscript((4, 7), s_[1:9, -1:-9:-2]).with_dynamic(0, 1).at_run_time(fed=LIMITS)
        ],
    },
    edges=subscript((6, 10), s_[0:6, ::-1]),
    classic=_classic,
    classic_types=common.CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    refusals=[
        Refused(reference.NO_ZERO_STRIDE, _ZERO_STRIDE, [_ZERO_STRIDE.at_run_time(fed=LIMITS)]),
        Refused(
            reference.SHRINKS_INSIDE,
            subscript((4, 5), s_[0:4, 5]).with_outputs((4,)),
            also=[subscript((4, 5), s_[0:4, -6]).with_outputs((4,))],
        ),
        Refused(reference.ONE_ELLIPSIS, subscript((4, 5), (..., ...))),
    ],
)


def _has_entry_after_empty_ellipsis(case: Case[StridedSlice]) -> bool:
    count, ellipsis = len(case.attributes.begin), case.attributes.ellipsis_mask
    return 0 < ellipsis < 1 << count - 1 and len(reference.expanded(case)) < count


def _goes_backwards_to_highest(case: Case[StridedSlice]) -> bool:
    entries = reference.stated_entries(case.attributes)
    return any(entry.stride < 0 and entry.end == HIGHEST for entry in entries)


STRIDED_SLICE = movement(
    "strided_slice",
    reference.strided_slice,
    reference.infer,
    FORMS,
    _TABLES,
    attributes=StridedSlice,
    parameters=[*LIMITS, "axes"],
    calibrate=lambda c: shared_quantization(c.with_attributes(strides=c.attributes.steps)),
    is_noncanonical=_is_noncanonical,
    readers=READERS,
    faults=FAULTS,
    defects=[
        *in_both_literts(
            "empty_ellipsis_takes_an_axis",
            "an ellipsis that stands for no axis takes one, so the entries after it are misplaced",
            _has_entry_after_empty_ellipsis,
        ),
        Defect(
            "highest_end_is_open",
            "onnxruntime-unoptimized",
            "1.32",
            "going backwards, an end of 2^31 - 1 is taken as open instead of being clamped",
            _goes_backwards_to_highest,
        ),
    ],
)
