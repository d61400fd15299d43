"""strided_slice, step by step: give each axis its entry, clamp the limits, step, and reshape."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from verif.core.call import Call
from verif.core.dtypes import Array
from verif.core.formats import OUTSIDE_TOSA
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.indexing.common import read_at, require_distinct_axes, require_one_parameter_type
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.family import Feedable
from verif.ops.kit.shapes import counted_forward

LIMITS = ("begin", "end", "strides")
MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")
NO_ZERO_STRIDE = Rule("a stride is 0", OUTSIDE_TOSA, fault="zero_stride_unchecked")
SHRINKS_INSIDE = Rule(
    "the index of a shrunk axis is out of range", ("tf",), fault="shrink_index_unchecked"
)
ONE_ELLIPSIS = Rule("there are two ellipses", ("tf",), fault="ellipses_unchecked")


class StridedSlice(Feedable):
    begin: tuple[int, ...]
    """Like end and strides, it has an entry for each of NumPy's subscripts."""
    end: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    """Unless stated, each is 1."""
    begin_mask: int = 0
    """Bit k leaves the begin of entry k open, as in x[:3]."""
    end_mask: int = 0
    """Bit k leaves the end of entry k open, as in x[3:]."""
    ellipsis_mask: int = 0
    """Bit k makes entry k all the axes that the others leave, as in x[..., 1:]."""
    new_axis_mask: int = 0
    """Bit k makes entry k a new axis of length 1, as in x[None]."""
    shrink_axis_mask: int = 0
    """Bit k makes entry k the one element at begin, without its axis, as in x[2]."""
    axes: tuple[int, ...] | None = None
    """ONNX only, and without masks: the axis of each entry."""

    @property
    def steps(self) -> tuple[int, ...]:
        return (1,) * len(self.begin) if self.strides is None else self.strides

    @property
    def masks(self) -> list[int]:
        return [getattr(self, name) for name in MASKS]


class Subscript(NamedTuple):
    """What happens to one input axis. None is an open limit."""

    begin: int | None = None
    end: int | None = None
    stride: int = 1
    shrinks: bool = False


Walk = Callable[[Subscript, int], range]
"""The positions that a subscript reads on an axis of that length."""


def infer(call: Call[StridedSlice]) -> list[Shape]:
    own, rank = call.attributes, rank_of(call)
    count = len(own.begin)
    require(len(own.end) == len(own.steps) == count, "begin, end and strides must be as long")
    require(1 <= count <= 31, "there must be from 1 to 31 entries")
    require(all(0 <= mask < 2**count for mask in own.masks), "a mask's bit must have an entry")
    require_one_parameter_type(call)
    NO_ZERO_STRIDE.require(0 not in own.steps)
    ONE_ELLIPSIS.require(own.ellipsis_mask.bit_count() <= 1)
    no_axis = own.ellipsis_mask | own.new_axis_mask
    overlaps = own.ellipsis_mask & own.new_axis_mask or no_axis & own.shrink_axis_mask
    require(not overlaps, "an entry may be only one of an ellipsis, a new axis and a shrunk axis")
    require(count - no_axis.bit_count() <= rank, "there must be an axis for each entry")
    if own.axes is not None:
        require(len(own.axes) == count, "axes must have one axis for each entry")
        require(not any(own.masks), "a call with axes must have no masks")
        require_distinct_axes(own.axes, rank)
    for entry, begin in zip(stated_entries(own), own.begin, strict=True):
        if entry.shrinks:
            require(entry.stride > 0, "the stride of a shrunk axis must be positive")
            # TensorFlow reads the begin, and TFLite the mask.
            require((entry.begin or 0) == begin, "begin_mask must not move a shrunk axis's index")
    for entry, length in by_axis(call):
        SHRINKS_INSIDE.require(not entry.shrinks or -length <= (entry.begin or 0) < length)
    return [_reshaped(call, (len(walk_of(call)(*pair)) for pair in by_axis(call)))]


def stated_entries(own: StridedSlice) -> list[Subscript]:
    return [
        Subscript(
            None if own.begin_mask >> at & 1 else own.begin[at],
            None if own.end_mask >> at & 1 else own.end[at],
            stride,
            bool(own.shrink_axis_mask >> at & 1),
        )
        for at, stride in enumerate(own.steps)
    ]


def expanded(call: Call[StridedSlice]) -> list[Subscript | None]:
    """A subscript for each input axis, with None wherever the output gets a new axis."""
    own, rank, stated = call.attributes, rank_of(call), stated_entries(call.attributes)
    if own.axes is not None:
        named = dict(zip((axis % rank for axis in own.axes), stated, strict=True))
        return [named.get(axis, Subscript()) for axis in range(rank)]
    entries = [None if own.new_axis_mask >> at & 1 else each for at, each in enumerate(stated)]
    # Without an ellipsis, the axes that are left over come last.
    at = next((at for at in range(len(stated)) if own.ellipsis_mask >> at & 1), len(stated))
    before, after = entries[:at], entries[at + 1 :]
    skipped = rank - sum(entry is not None for entry in (*before, *after))
    return [*before, *[Subscript()] * skipped, *after]


def by_axis(call: Call[StridedSlice]) -> list[tuple[Subscript, int]]:
    """Each input axis's subscript and length."""
    entries = (entry for entry in expanded(call) if entry is not None)
    return list(zip(entries, call.operands[0].shape, strict=False))


def walk(entry: Subscript, length: int) -> range:
    if entry.shrinks:
        index = counted_forward(entry.begin or 0, length)
        return range(index, index + 1)
    first, last = (0, length) if entry.stride > 0 else (length - 1, -1)

    def clamped(limit: int | None, default: int) -> int:
        if limit is None:
            return default
        return min(max(counted_forward(limit, length), min(first, last)), max(first, last))

    return range(clamped(entry.begin, first), clamped(entry.end, last), entry.stride)


def onnx_walk(entry: Subscript, length: int) -> range:
    """Going backwards from before the axis, ONNX starts at element 0, where others read nothing."""
    steps = walk(entry, length)
    return range(max(steps.start, 0), steps.stop, steps.step) if length else steps


def walk_of(call: Call[StridedSlice]) -> Walk:
    return walk if call.attributes.axes is None else onnx_walk


def strided_slice(call: Call[StridedSlice], data: Array, steps: Walk | None = None) -> Array:
    ranges = [(steps or walk_of(call))(*pair) for pair in by_axis(call)]
    picked = read_at(data, [np.arange(each.start, each.stop, each.step) for each in ranges])
    return picked.reshape(_reshaped(call, picked.shape))


def _reshaped(call: Call[StridedSlice], lengths: Iterable[int]) -> Shape:
    """From the lengths on the input's axes: with the new axes, and without the shrunk ones."""
    remaining = iter(lengths)
    sized = [(entry, 1 if entry is None else next(remaining, 1)) for entry in expanded(call)]
    return tuple(length for entry, length in sized if entry is None or not entry.shrinks)
