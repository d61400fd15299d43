"""The models of strided_slice."""

import math

from verif.core.case import Case
from verif.core.graph import Value
from verif.ops.indexing.common import TO_THE_END, TO_THE_START, has_axes, onnx_slice, tosa_part
from verif.ops.indexing.strided import MASKS, Cut, cuts_of, layout_of, onnx_walk, walk
from verif.ops.kit.calls import rank_of
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.slicing import pad_at, slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, QI8, QI16, QU8, U8

LIMITS = ("begin", "end", "strides")
_VERSIONS = by_type({1: (F32, I16, I32, U8, QU8), 2: (I8, QI8, QI16), 3: (BOOL,)})
_OPTIONS = ("beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask")


def _tf(write: Writer, data: Value, *fed: Value) -> Value:
    masks = {name: write.case.attributes.get(name) for name in MASKS}
    limits = (parameter(write, name) for name in LIMITS)
    return write("StridedSlice", data, *limits, result=(), Index=index_type(write.case), **masks)


def _tflite(write: Writer, data: Value, *fed: Value) -> Value:
    case = write.case
    masks = {key: case.attributes.get(name, 0) for key, name in zip(_OPTIONS, MASKS, strict=True)}
    version = 4 if len(case.operands[0].shape) > 4 else _VERSIONS[case.dtype]
    if masks["ellipsisMask"] or masks["newAxisMask"]:
        version = 6
    limits = (parameter(write, name) for name in LIMITS)
    settings = {"version": version, "options": "StridedSliceOptions", **masks}
    return write("STRIDED_SLICE", data, *limits, result=(), **settings)


def _onnx_obstacle(case: Case) -> str | None:
    if "fed" in case.attributes and any(name in case.attributes for name in MASKS):
        return "ONNX has no masks to apply to limits that are fed"
    if "axes" in case.attributes or case.expects_refusal:
        return None
    if any(walk(*pair) != onnx_walk(*pair) for pair in cuts_of(case)):
        return "going backwards from before the axis, ONNX starts at element 0"
    return None


def _onnx_limits(cut: Cut) -> tuple[int, int, int]:
    if cut.shrinks:
        index = cut.begin or 0
        return index, index + 1 or TO_THE_END, 1
    first, last = (0, TO_THE_END) if cut.stride > 0 else (-1, TO_THE_START)
    begin = first if cut.begin is None else cut.begin
    return begin, last if cut.end is None else cut.end, cut.stride


def _onnx_axes(write: Writer) -> Value | None:
    """Omitted axes stand for all of them, so fewer entries must name theirs."""
    case, entries = write.case, len(write.case.attributes["begin"])
    if "axes" in case.attributes:
        return parameter(write, "axes")
    return write.integers(list(range(entries))) if entries < rank_of(case) else None


def _onnx(write: Writer, data: Value, *fed: Value) -> Value:
    case = write.case
    if not any(name in case.attributes for name in MASKS):
        axes = _onnx_axes(write)
        inputs = [parameter(write, "begin"), parameter(write, "end"), axes]
        if fed or set(case.attributes["strides"]) != {1}:
            inputs.append(parameter(write, "strides"))
        elif axes is None:
            inputs.pop()
        return write("Slice", data, *inputs, result=data.spec)

    cuts = [cut for cut, _ in cuts_of(case)]
    named = [axis for axis, cut in enumerate(cuts) if cut != Cut()] or [0]
    starts, ends, steps = zip(*(_onnx_limits(cuts[axis]) for axis in named), strict=True)
    data = onnx_slice(write, data, starts, ends, named, steps)
    if shrunk := [axis for axis, cut in enumerate(cuts) if cut.shrinks]:
        data = write("Squeeze", data, write.integers(shrunk), result=data.spec)
    kept = [cut for cut in layout_of(case) if cut is None or not cut.shrinks]
    if new := [axis for axis, cut in enumerate(kept) if cut is None]:
        data = write("Unsqueeze", data, write.integers(new), result=data.spec)
    return data


def _tosa(write: Writer, data: Value) -> Value:
    """The smallest box that holds the result, reversed and thinned axis by axis."""
    ranges = [walk(*pair) for pair in cuts_of(write.case)]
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
    return write.reshape(tosa_part(write, groups, 2, 0, 1), (*outer, count, *inner))


FORMS = [
    tf(_tf, TYPES).unless(has_axes),
    tflite(_tflite, _VERSIONS).unless(has_axes),
    onnx(_onnx, TYPES).unless(_onnx_obstacle),
    tosa(_tosa, TYPES).unless(has_axes),
]
