"""strided_slice in each format."""

import math

from verif.core.call import Call
from verif.core.case import Case
from verif.core.graph import Value
from verif.core.rule import require
from verif.ops.indexing import common
from verif.ops.indexing.common import TO_THE_END, TO_THE_START, has_axes, limit
from verif.ops.indexing.strided_slice import reference
from verif.ops.indexing.strided_slice.reference import LIMITS, StridedSlice, Subscript, walk
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.nodes import fed_attributes, index_type
from verif.ops.kit.movement.reading import onnx_list
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.slicing import pad_at, slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_VERSIONS = by_type({1: (F32, I16, I32, I64, U8, QU8), 2: (I8, QI8, QI16), 3: (BOOL,)})
_OPTIONS = ("beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask")

HIGHEST, LOWEST = 2**31 - 1, -(2**31)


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
_lowest_stride = when(lambda c: LOWEST in c.attributes.steps, "TFLite takes no stride of -2^31")
FORMS = [
    tf(_tf, TYPES_WITH_I64).named("StridedSlice").unless(has_axes),
    tflite(_tflite, _VERSIONS).named("STRIDED_SLICE").unless(_lowest_stride, has_axes),
    onnx(_onnx, TYPES_WITH_I64).named("Slice").unless(_onnx_obstacle),
    tosa(_tosa, TYPES).unless(has_axes, _is_scalar, fed_attributes),
]


def _read_tflite(node: Reading) -> Call:
    begin, end, strides = map(node.integers, (1, 2, 3))
    masks = {
        name: node.attribute(key, 0) for name, key in zip(reference.MASKS, _OPTIONS, strict=True)
    }
    for name in ("begin_mask", "end_mask"):  # The axes that have no entry are whole anyway.
        masks[name] &= (1 << len(begin)) - 1
    stated = {name: bits or None for name, bits in masks.items()}
    return node.call(StridedSlice, 0, begin=begin, end=end, strides=strides, **stated)


def _in_32_bits(numbers: tuple[int, ...] | None) -> tuple[int, ...]:
    """No axis is so long that this changes a slice."""
    return tuple(min(max(number, LOWEST), HIGHEST) for number in numbers or ())


def _read_onnx(node: Reading) -> Call:
    begin = _in_32_bits(onnx_list(node, "starts", 1, since=10))
    end = _in_32_bits(onnx_list(node, "ends", 2, since=10))
    axes = onnx_list(node, "axes", 3, since=10) or tuple(range(len(begin)))
    strides = _in_32_bits(node.integers(4)) if node.has(4) else (1,) * len(begin)
    if min(strides, default=1) < 0:  # ONNX clamps these limits in its own way.
        return node.call(StridedSlice, 0, begin=begin, end=end, strides=strides, axes=axes)

    # With an entry for each axis, the other formats can have a model too.
    shape = node.spec(0).shape
    require(shape, "the data must have an axis")
    require(len(begin) == len(end) == len(axes) == len(strides), "its lists must be as long")
    common.require_distinct_axes(axes, len(shape))
    entries = [(0, length, 1) for length in shape]
    for axis, first, last, stride in zip(axes, begin, end, strides, strict=True):
        entries[axis] = (first, last, stride)
    begin, end, strides = zip(*entries, strict=True)
    return node.call(StridedSlice, 0, begin=begin, end=end, strides=strides)


READERS = [Reader("tflite", "STRIDED_SLICE", _read_tflite), Reader("onnx", "Slice", _read_onnx)]
