"""Ways to get strided_slice wrong."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.ops.indexing import common
from verif.ops.indexing.common import has_axes, onnx_alone
from verif.ops.indexing.strided_slice import reference
from verif.ops.indexing.strided_slice.reference import StridedSlice, Subscript, walk
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.faults import misreading
from verif.ops.kit.movement.faults import running
from verif.ops.kit.shapes import counted_forward


def _walking(name: str, text: str, wrong: reference.Walk) -> Fault:
    """`wrong` departs from `walk`. Where it does not, the case's own walk stands."""

    def steps(case: Case, entry: Subscript, length: int) -> range:
        taken = wrong(entry, length)
        return reference.walk_of(case)(entry, length) if taken == walk(entry, length) else taken

    def applies(case: Case) -> object:
        pairs = reference.by_axis(case)
        return case.operands[0].size and any(wrong(*pair) != walk(*pair) for pair in pairs)

    run = running(lambda case, data: reference.strided_slice(case, data, partial(steps, case)))
    return Fault(name, text, run, applies)


def _limits(name: str, text: str, read: Callable[[int, int], int], only: str = "") -> Fault:
    """`read` maps each limit that is not open, or `only` one, given the axis's length."""

    def wrong(entry: Subscript, length: int) -> range:
        begin, end = (
            read(limit, length) if only in ("", key) and limit is not None else limit
            for key, limit in (("begin", entry.begin), ("end", entry.end))
        )
        return walk(entry._replace(begin=begin, end=end), length)

    return _walking(name, text, wrong)


def _stepping(name: str, text: str, change: Callable[[range], range]) -> Fault:
    return _walking(name, text, lambda entry, length: change(walk(entry, length)))


def _restrided(steps: range, stride: int) -> range:
    """As many positions from the same start."""
    return range(steps.start, steps.start + stride * len(steps), stride)


def _signed(number: int, bits: int) -> int:
    return int(wrapped(np.array(number), bits))


def _open_end_is_minus_1(entry: Subscript, length: int) -> range:
    return walk(entry._replace(end=-1) if entry.end is None and entry.stride < 0 else entry, length)


def _clamped_as_forwards(entry: Subscript, length: int) -> range:
    steps = walk(entry, length)
    is_past = entry.begin is not None and entry.begin >= length and entry.stride < 0
    return range(length, steps.stop, steps.step) if is_past else steps


def _shrink_uses_end(entry: Subscript, length: int) -> range:
    is_empty = entry.shrinks and not walk(entry._replace(shrinks=False), length)
    return range(1) if is_empty else walk(entry, length)


def _ellipsis_of_one_axis(case: Case[StridedSlice], data: Array) -> Array:
    own, bit = case.attributes, case.attributes.ellipsis_mask
    opened = case.with_attributes(begin_mask=own.begin_mask | bit, end_mask=own.end_mask | bit)
    return reference.strided_slice(opened.with_attributes(ellipsis_mask=0), data)


def _axes_read(name: str, text: str, read: Callable[[Sequence[int]], Sequence[int]]) -> Fault:
    def move(case: Case, data: Array) -> Array:
        return reference.strided_slice(case.with_attributes(axes=read(case.attributes.axes)), data)

    return Fault(name, text, running(move), has_axes).within(onnx_alone("axes"))


def _has_mask(mask: str, case: Case) -> object:
    return case.operands[0].size and getattr(case.attributes, mask)


def _mask_ignored(mask: str) -> Fault:
    run = misreading(running(reference.strided_slice), **{mask: None})
    return Fault(f"{mask}_ignored", f"{mask} is ignored", run, partial(_has_mask, mask))


FAULTS = [
    *map(_mask_ignored, reference.MASKS),
    Fault(
        "ellipsis_of_one_axis",
        "an ellipsis always stands for one axis",
        running(_ellipsis_of_one_axis),
        partial(_has_mask, "ellipsis_mask"),
    ),
    _limits("negative_begin_is_0", "a negative begin is 0", lambda n, _: max(n, 0), "begin"),
    _limits(
        "negative_end_is_open",
        "a negative end is the axis's length",
        lambda n, length: length if n < 0 else n,
        "end",
    ),
    _limits(
        "limits_wrap_round",
        "a limit out of range is taken modulo the length, not clamped",
        lambda n, length: n if n == length else n % length,
    ),
    _limits(
        "low_limit_counted_twice",
        "a limit still negative after adding the length gets it added again",
        counted_forward,
    ),
    _limits("limits_of_8_bits", "a limit has 8 bits", lambda n, _: _signed(n, 8)),
    _limits(
        "limits_of_16_bits",
        "a limit is cut to 16 bits before it is clamped",
        lambda n, _: _signed(n, 16),
    ),
    _stepping("stride_ignored", "every stride is 1", lambda r: _restrided(r, 1)),
    _stepping(
        "stride_sign_ignored",
        "a negative stride reads the right elements, but forwards",
        lambda r: r[::-1] if r.step < 0 else r,
    ),
    _stepping(
        "backward_stride_is_1",
        "every negative stride is -1",
        lambda r: _restrided(r, max(r.step, -1)),
    ),
    _stepping(
        "stepped_before_reversing",
        "a negative stride steps up from the low end, and the result is reversed",
        lambda r: range(r.stop + 1, r.start + 1, -r.step)[::-1] if r.step < 0 else r,
    ),
    _stepping(
        "count_rounded_down",
        "the number of steps is the span divided by the stride, rounded down",
        lambda r: r[: (r.stop - r.start) // r.step] if len(r) > 1 else r,
    ),
    _stepping(
        "stride_of_8_bits", "a stride has 8 bits", lambda r: _restrided(r, _signed(r.step, 8) or 1)
    ),
    _stepping(
        "backward_walk_stops_before_0",
        "going backwards, the end is clamped to 0, so element 0 is never read",
        lambda r: range(r.start, max(r.stop, 0), r.step),
    ),
    _walking(
        "open_end_is_minus_1",
        "going backwards, an open end becomes -1 and is then counted from the back",
        _open_end_is_minus_1,
    ),
    _walking(
        "begin_clamped_as_forwards",
        "going backwards, begin is clamped to the length, one past the last element",
        _clamped_as_forwards,
    ),
    _walking(
        "shrink_uses_end",
        "a shrunk axis goes from begin to end, so index -1, whose end is 0, reads element 0",
        _shrink_uses_end,
    ),
    _axes_read("axes_ignored", "entry k applies to axis k", lambda axes: range(len(axes))),
    _axes_read("axes_sorted", "axes is sorted, but the limits are not", sorted),
    Fault(
        "backward_begin_not_clamped_to_0",
        "going backwards from before the axis reads nothing, as in NumPy",
        running(partial(reference.strided_slice, steps=walk)),
        has_axes,
    ).within(onnx_alone("that clamp")),
    *common.parameter_faults(reference.strided_slice),
]
