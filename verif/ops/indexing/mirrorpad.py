"""mirrorpad: the padding is the input's mirror image, with or without the edge itself."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.grid import pairwise
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.indexing import common, padding
from verif.ops.indexing.common import TO_THE_START, has_axes, onnx_slice, tosa_part
from verif.ops.indexing.padding import SOURCES, amounts_of, extended, misread_source, padded
from verif.ops.kit.calls import call_of, rank_of
from verif.ops.kit.movement.family import TYPES, Refused, Tables, movement
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing, running
from verif.ops.kit.movement.nodes import fed_attributes, index_type
from verif.ops.kit.movement.reading import pairs
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.slicing import Amounts
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape, random_shape, with_length
from verif.ops.kit.types import BOOL, F32, I8, I32, I64, QI8, QI16, QU8, U8

_MODES = ("reflect", "symmetric")
"""In the order of TFLite's enumeration."""
_SKIPPED = {"reflect": 1, "symmetric": 0}
"""How many elements at an edge have no image."""
_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8, QI16)})
_WITHIN_IMAGE = Rule(
    "an amount is more than the mirror image holds", ("tf", "tflite"), fault="limit_unchecked"
)
_NOT_NEGATIVE = Rule("an amount is negative", ("tf", "tflite"), fault="negative_amount_unchecked")


class MirrorPad(padding.Padding):
    mode: Literal["reflect", "symmetric"] = filled_in("reflect")
    """With symmetric, the image starts with the edge itself."""


_call = partial(call_of, MirrorPad)


def _shapes(call: Call[MirrorPad]) -> list[Shape]:
    shape, amounts = call.operands[0].shape, padding.checked_amounts(call)
    for length, pair in zip(shape, amounts, strict=True):
        _NOT_NEGATIVE.require(min(pair) >= 0)
        _WITHIN_IMAGE.require(max(pair) <= max(length - _SKIPPED[call.attributes.mode], 0))
    return [padded_shape(shape, amounts)]


def _native_obstacle(case: Case[MirrorPad]) -> str | None:
    if case.attributes.mode == "reflect" and not case.operands[0].size:
        return "to reflect, even an amount of 0 must be less than the axis's length"
    return has_axes(case)


def _onnx_symmetric(write: Writer[MirrorPad], data: Value) -> Value:
    if not np.any(write.attributes.pads):
        return write("Identity", data)
    for axis, (before, after) in enumerate(amounts_of(write.case)):
        parts = [data]
        if before:
            parts.insert(0, onnx_slice(write, data, [before - 1], [TO_THE_START], [axis], [-1]))
        if after:
            parts.append(onnx_slice(write, data, [-1], [-1 - after], [axis], [-1]))
        if before or after:
            data = write("Concat", *parts, result=data.spec, axis=axis)
    return data


def _tosa(write: Writer[MirrorPad], data: Value) -> Value:
    if not np.any(write.attributes.pads):
        return write("IDENTITY", data)
    skipped = _SKIPPED[write.attributes.mode]
    for axis, (before, after) in enumerate(amounts_of(write.case)):
        length, parts = data.spec.shape[axis], [data]
        if before:
            head = tosa_part(write, data, axis, skipped, before)
            parts.insert(0, write("REVERSE", head, axis=axis))
        if after:
            tail = tosa_part(write, data, axis, length - skipped - after, after)
            parts.append(write("REVERSE", tail, axis=axis))
        if before or after:
            grown = with_length(data.spec.shape, axis, before + length + after)
            data = write("CONCAT", *parts, result=grown, axis=axis)
    return data


_is_symmetric = when(lambda c: c.attributes.mode == "symmetric", "ONNX's Pad has no symmetric mode")
_FORMS = [
    tf(
        "MirrorPad",
        [dtype for dtype in TYPES if dtype is not BOOL],
        "pads",
        Tpaddings=index_type,
        mode=lambda case: case.attributes.mode.upper(),
    ).unless(common.past_rank(5), _native_obstacle),
    tflite(
        "MIRROR_PAD",
        _VERSIONS,
        "pads",
        options="MirrorPadOptions",
        mode=lambda case: _MODES.index(case.attributes.mode),
    ).unless(_native_obstacle),
    onnx(padding.onnx_pad, TYPES).named("Pad").unless(_is_symmetric),
    onnx(_onnx_symmetric, TYPES).unless(fed_attributes),
    tosa(_tosa, TYPES).unless(has_axes),
]


def _sweep() -> Iterator[Call]:
    sides = ((0, 0), (2, 0), (1, 2))
    for row in pairwise({"mode": _MODES, **dict.fromkeys("nhwc", sides)}):
        yield _call((3, 3, 4, 5), pads=tuple(row[axis] for axis in "nhwc"), mode=row["mode"])
    for mode in _MODES:
        yield _call((3, 4), pads=((0, 0), (0, 0)), mode=mode)
    yield _call((1, 3), pads=((1, 1), (0, 1)), mode="symmetric")
    yield _call((3, 4), pads=((1, 2), (0, 3))).at_run_time(I64, fed=("pads",))
    yield _call((3, 4), pads=((3, 0), (1, 4)), mode="symmetric").at_run_time(fed=("pads",))
    yield _call((3, 4), pads=((1, 0), (1, 2)), mode="symmetric").with_dynamic(0, 1)


def _within_limit(shape: Shape, mode: str, pads: Amounts) -> Call:
    pairs = zip(shape, pads, strict=False)
    limited = tuple(tuple(min(n, length - _SKIPPED[mode]) for n in pair) for length, pair in pairs)
    return _call(shape, pads=limited, mode=mode)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    pads = [(stream.integer(0, 4), stream.integer(0, 4)) for _ in shape]
    return (_within_limit(shape, mode, pads) for mode in _MODES)


def _refused(mode: str, before: int, after: int) -> Call:
    call = _call((3, 4), pads=((0, 0), (before, after)), mode=mode)
    return call.with_outputs((3, 4 + before + after))


_TABLES = Tables(
    directed={
        "limits": [
            _call((4, 6), pads=((3, 1), (2, 5))),
            _call((4, 6), pads=((1, 4), (6, 2)), mode="symmetric"),
        ],
        "outer": [_call((4, 3, 19), pads=((2, 0), (0, 0), (0, 0)))],
        "rank_5": [
            _call((2, 3, 2, 1, 3), pads=((1, 0), (0, 2), (0, 0), (1, 1), (2, 1)), mode="symmetric")
        ],
        "tails": [_call((2, 261), pads=((0, 0), (259, 3)))],
        "empty": [_call((0, 3), pads=((0, 0), (1, 2)), mode="symmetric")],
        "axes": [_call((5, 3, 6), pads=((1, 3), (2, 0)), mode="reflect", axes=(2, -3))],
        "long": [_call(LONG_COLUMN, pads=((2, 3), (0, 0)))],
        "dynamic": [
            _call((3, 4), pads=((1, 2), (3, 0))).with_dynamic(0, 1).at_run_time(fed=("pads",))
        ],
    },
    edges=_call((6, 10), pads=((0, 1), (2, 1))),
    classic=lambda shape: [
        _within_limit(shape, _MODES[sum(shape) % 2], ((1, 1), (1, 2), (2, 1), (0, 1)))
    ],
    classic_types=common.CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    refusals=[
        Refused(_WITHIN_IMAGE, _refused("reflect", 4, 0), also=[_refused("symmetric", 0, 5)]),
        Refused(Rule(_WITHIN_IMAGE.text, ("onnx",), advisory=True), _refused("reflect", 4, 0)),
        Refused(_NOT_NEGATIVE, _refused("reflect", -1, 2)),
    ],
)


def _reflects_only_before(index: Array, length: int) -> Array:
    before, after = SOURCES["reflect"](index, length), SOURCES["symmetric"](index, length)
    return np.where(index < 0, before, after)


def _not_reversed(case: Case[MirrorPad], data: Array) -> Array:
    def source(index: Array, length: int) -> Array:
        right = SOURCES[case.attributes.mode](index, length)
        for side in (index < 0, index >= length):
            right[side] = right[side][::-1]
        return right

    return extended(data, amounts_of(case), source)


def _inner_axes_reversed(case: Case, data: Array) -> Array:
    result = padded(case, data)
    before = amounts_of(case)[0][0]
    result[:before] = np.flip(result[:before], tuple(range(1, data.ndim)))
    return result


_FAULTS = [
    *padding.FAULTS,
    misread_source("reflect_repeats_edge", "reflect is symmetric", SOURCES["symmetric"], "reflect"),
    misread_source("symmetric_skips_edge", "symmetric is reflect", SOURCES["reflect"], "symmetric"),
    misread_source("edge_repeated", "the padding repeats the edge", SOURCES["edge"], *_MODES),
    misread_source(
        "wrapped_round", "the padding comes from the other end", SOURCES["wrap"], *_MODES
    ),
    misread_source(
        "far_edge_repeated",
        "reflect skips the edge before the input, but not after it",
        _reflects_only_before,
        "reflect",
    ),
    misread_source(
        "near_edge_skipped",
        "symmetric reads position -i at i, not i - 1",
        _reflects_only_before,
        "symmetric",
    ),
    misplacing(
        "image_not_reversed",
        "the elements next to an edge are copied out in their own order",
        _not_reversed,
        lambda case: case.operands[0].size and np.max(case.attributes.pads) > 1,
    ),
    Fault(
        "inner_axes_reversed_too",
        "padding before the first axis mirrors the flat data, so inner axes are reversed",
        running(_inner_axes_reversed),
        lambda case: amounts_of(case)[0][0] and rank_of(case) > 1,
        report="https://github.com/microsoft/onnxruntime/issues/6442",
    ),
]


def _read_tflite(node: Reading) -> Call:
    node.expect("mode", *range(len(_MODES)))
    return node.call(MirrorPad, 0, pads=pairs(node, 1), mode=_MODES[node.attribute("mode", 0)])


def _read_onnx(node: Reading) -> Call:
    node.only_if(node.attribute("mode") == "reflect")
    node.ignore("value")
    if node.has(2):
        node.constant(2)  # The value has no effect.
    return node.call(MirrorPad, 0, **padding.read_onnx_pads(node))


MIRRORPAD = movement(
    "mirrorpad",
    padded,
    _shapes,
    _FORMS,
    _TABLES,
    attributes=MirrorPad,
    parameters=padding.PARAMETERS,
    readers=[Reader("tflite", "MIRROR_PAD", _read_tflite), Reader("onnx", "Pad", _read_onnx)],
    faults=_FAULTS,
)
