"""strided_slice: NumPy's subscripts, in which its cases are also written."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy import s_

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.grid import pairwise
from verif.core.tensor import Shape
from verif.ops.indexing import common
from verif.ops.indexing.common import TO_THE_END, TO_THE_START, has_axes, limit, onnx_alone
from verif.ops.indexing.strided_slice import reference
from verif.ops.indexing.strided_slice.reference import LIMITS, StridedSlice, Subscript, walk
from verif.ops.kit.arithmetic.fixed_point import wrapped
from verif.ops.kit.calls import call_of, rank_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.faults import misreading
from verif.ops.kit.movement.family import TYPES, Refused, Tables, keeps_static_shape, movement
from verif.ops.kit.movement.faults import LONG_COLUMN, running
from verif.ops.kit.movement.nodes import fed_attributes, index_type
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.slicing import pad_at, slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import shared_quantization
from verif.ops.kit.shapes import counted_forward, random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_VERSIONS = by_type({1: (F32, I16, I32, U8, QU8), 2: (I8, QI8, QI16), 3: (BOOL,)})
_OPTIONS = ("beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask")

_HIGHEST, _LOWEST = 2**31 - 1, -(2**31)
_DECOY = 1
"""Stands wherever a mask says that the number is ignored, so that using it shows."""


def _tf(write: Writer[StridedSlice], data: Value) -> Value:
    masks = {name: write.attributes.stated.get(name) for name in reference.MASKS}
    limits = (limit(write, name) for name in LIMITS)
    return write("StridedSlice", data, *limits, result=(), Index=index_type(write.case), **masks)


def _tflite(write: Writer[StridedSlice], data: Value) -> Value:
    own = write.attributes
    version = 4 if rank_of(write.case) > 4 else _VERSIONS[write.case.dtype]
    if own.ellipsis_mask or own.new_axis_mask:
        version = 6
    limits = (limit(write, name) for name in LIMITS)
    options = {"options": "StridedSliceOptions", **dict(zip(_OPTIONS, own.masks, strict=True))}
    return write("STRIDED_SLICE", data, *limits, result=(), version=version, **options)


def _onnx_obstacle(case: Case[StridedSlice]) -> str | None:
    if case.parameters and any(case.attributes.masks):
        return "ONNX has no masks to apply to limits that are fed"
    if has_axes(case) or case.expects_refusal:
        return None
    if any(walk(*pair) != reference.onnx_walk(*pair) for pair in reference.by_axis(case)):
        return "going backwards from before the axis, ONNX starts at element 0"
    return _is_scalar(case)


def _onnx(write: Writer[StridedSlice], data: Value) -> Value:
    own = write.attributes
    if any(own.masks):
        return _onnx_with_masks(write, data)
    axes = None if own.axes is None else limit(write, "axes")
    if axes is None and len(own.begin) < rank_of(write.case):  # Omitted axes stand for all.
        axes = write.integers(list(range(len(own.begin))))
    inputs = [limit(write, "begin"), limit(write, "end"), axes]
    if write.run_time or set(own.steps) != {1}:
        inputs.append(limit(write, "strides"))
    elif axes is None:
        inputs.pop()
    return write("Slice", data, *inputs, result=data.spec)


def _onnx_with_masks(write: Writer[StridedSlice], data: Value) -> Value:
    entries = [entry for entry, _ in reference.by_axis(write.case)]
    named = [axis for axis, entry in enumerate(entries) if entry != Subscript()] or [0]
    starts, ends, steps = zip(*(_onnx_limits(entries[axis]) for axis in named), strict=True)
    data = common.onnx_slice(write, data, starts, ends, named, steps)
    if shrunk := [axis for axis, entry in enumerate(entries) if entry.shrinks]:
        data = write("Squeeze", data, write.integers(shrunk), result=data.spec)
    kept = [entry for entry in reference.expanded(write.case) if entry is None or not entry.shrinks]
    if new := [axis for axis, entry in enumerate(kept) if entry is None]:
        data = write("Unsqueeze", data, write.integers(new), result=data.spec)
    return data


def _onnx_limits(entry: Subscript) -> tuple[int, int, int]:
    if entry.shrinks:
        index = entry.begin or 0
        return index, index + 1 or TO_THE_END, 1
    first, last = (0, TO_THE_END) if entry.stride > 0 else (-1, TO_THE_START)
    begin = first if entry.begin is None else entry.begin
    return begin, last if entry.end is None else entry.end, entry.stride


def _tosa(write: Writer[StridedSlice], data: Value) -> Value:
    """The smallest box that holds the result, reversed and thinned axis by axis."""
    ranges = [walk(*pair) for pair in reference.by_axis(write.case)]
    starts = [min(each[0], each[-1]) for each in ranges]
    size = tuple(abs(each[-1] - each[0]) + 1 for each in ranges)
    data = slice_at(write, data, starts, size, data.spec.reshaped(size))
    for axis, each in enumerate(ranges):
        if len(each) > 1 and each.step < 0:
            data = write("REVERSE", data, axis=axis)
        if len(each) > 1 and abs(each.step) > 1:
            data = _every_nth(write, data, axis, abs(each.step), len(each))
    return write.reshaped(data, write.case.outputs[0].shape)


def _every_nth(write: Writer, data: Value, axis: int, stride: int, count: int) -> Value:
    outer, inner = data.spec.shape[:axis], data.spec.shape[axis + 1 :]
    amounts = [(0, (stride - 1) * (at == axis)) for at in range(len(data.spec.shape))]
    whole = data.spec.reshaped((*outer, count * stride, *inner))
    padded = pad_at(write, data, amounts, whole)
    groups = write.reshape(padded, (math.prod(outer), count, stride, math.prod(inner)))
    return write.reshape(common.tosa_part(write, groups, 2, 0, 1), (*outer, count, *inner))


_is_scalar = when(lambda case: not rank_of(case), "the format's slice takes no scalar")
_lowest_stride = when(lambda c: _LOWEST in c.attributes.steps, "TFLite takes no stride of -2^31")
_FORMS = [
    tf(_tf, TYPES).named("StridedSlice").unless(has_axes),
    tflite(_tflite, _VERSIONS).named("STRIDED_SLICE").unless(_lowest_stride, has_axes),
    onnx(_onnx, TYPES).named("Slice").unless(_onnx_obstacle),
    tosa(_tosa, TYPES).unless(has_axes, _is_scalar, fed_attributes),
]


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
        s_[0:3:5, 3:0:-7, _LOWEST:_HIGHEST],
        s_[0:3, 0:4, 4:_LOWEST:-1],
        s_[0:3, 0:4, 4:_HIGHEST:-1],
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


_FAULTS = [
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


def _has_entry_after_empty_ellipsis(case: Case[StridedSlice]) -> bool:
    count, ellipsis = len(case.attributes.begin), case.attributes.ellipsis_mask
    return 0 < ellipsis < 1 << count - 1 and len(reference.expanded(case)) < count


def _goes_backwards_to_highest(case: Case[StridedSlice]) -> bool:
    entries = reference.stated_entries(case.attributes)
    return any(entry.stride < 0 and entry.end == _HIGHEST for entry in entries)


STRIDED_SLICE = movement(
    "strided_slice",
    reference.strided_slice,
    reference.infer,
    _FORMS,
    _TABLES,
    attributes=StridedSlice,
    parameters=[*LIMITS, "axes"],
    calibrate=lambda c: shared_quantization(c.with_attributes(strides=c.attributes.steps)),
    is_noncanonical=_is_noncanonical,
    faults=_FAULTS,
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
