"""strided_slice, step by step: give each axis its entry, clamp the limits, step, and reshape."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.ops.indexing.common import read_at
from verif.ops.kit.shapes import counted_forward

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


class Cut(NamedTuple):
    """What happens to one input axis. None is an open limit."""

    begin: int | None = None
    end: int | None = None
    stride: int = 1
    shrinks: bool = False


Layout = list[Cut | None]
"""A cut for each input axis, with None wherever the output gets a new axis."""
Walk = Callable[[Cut, int], range]
"""The positions that a cut reads on an axis of that length."""


def is_set(case: Case, mask: str, entry: int) -> bool:
    return bool(case.attributes.get(mask, 0) >> entry & 1)


def stated_cuts(case: Case) -> list[Cut]:
    limits = zip(*(case.attributes[name] for name in ("begin", "end", "strides")), strict=True)
    return [
        Cut(
            None if is_set(case, "begin_mask", entry) else begin,
            None if is_set(case, "end_mask", entry) else end,
            stride,
            is_set(case, "shrink_axis_mask", entry),
        )
        for entry, (begin, end, stride) in enumerate(limits)
    ]


def layout_of(case: Case) -> Layout:
    rank, cuts = len(case.operands[0].shape), stated_cuts(case)
    if "axes" in case.attributes:
        named = dict(zip((axis % rank for axis in case.attributes["axes"]), cuts, strict=True))
        return [named.get(axis, Cut()) for axis in range(rank)]
    entries = [None if is_set(case, "new_axis_mask", at) else cut for at, cut in enumerate(cuts)]
    # Without an ellipsis, the axes that are left over come last.
    at = next((at for at in range(len(cuts)) if is_set(case, "ellipsis_mask", at)), len(cuts))
    before, after = entries[:at], entries[at + 1 :]
    skipped = rank - sum(cut is not None for cut in (*before, *after))
    return [*before, *[Cut()] * skipped, *after]


def cuts_of(case: Case) -> list[tuple[Cut, int]]:
    """Each input axis's cut and length."""
    cuts = (cut for cut in layout_of(case) if cut is not None)
    return list(zip(cuts, case.operands[0].shape, strict=False))


def walk(cut: Cut, length: int) -> range:
    if cut.shrinks:
        index = counted_forward(cut.begin or 0, length)
        return range(index, index + 1)
    first, last = (0, length) if cut.stride > 0 else (length - 1, -1)

    def clamped(limit: int | None, default: int) -> int:
        if limit is None:
            return default
        return min(max(counted_forward(limit, length), min(first, last)), max(first, last))

    return range(clamped(cut.begin, first), clamped(cut.end, last), cut.stride)


def onnx_walk(cut: Cut, length: int) -> range:
    """Going backwards from before the axis, ONNX starts at element 0, where others read nothing."""
    steps = walk(cut, length)
    return range(max(steps.start, 0), steps.stop, steps.step) if length else steps


def walk_of(case: Case) -> Walk:
    return onnx_walk if "axes" in case.attributes else walk


def strided_slice(case: Case, data: Array, steps: Walk | None = None) -> Array:
    ranges = [(steps or walk_of(case))(cut, length) for cut, length in cuts_of(case)]
    picked = read_at(data, [np.array(each, np.int64) for each in ranges])
    lengths = iter(picked.shape)
    sized = [(cut, 1 if cut is None else next(lengths, 1)) for cut in layout_of(case)]
    return picked.reshape([length for cut, length in sized if cut is None or not cut.shrinks])
