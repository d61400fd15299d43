"""mirrorpad: the padding is the input's mirror image, with or without the edge itself."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.grid import pairwise
from verif.core.tensor import Shape
from verif.ops.indexing import padding
from verif.ops.indexing.common import (
    CLASSIC_TYPES,
    TO_THE_START,
    has_axes,
    onnx_slice,
    tosa_part,
)
from verif.ops.indexing.padding import SOURCES, Source, amounts_of, extended, mode_of
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.nodes import fed_attributes, index_type, native
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.slicing import Amounts
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_length
from verif.ops.kit.types import BOOL, F32, I8, I32, I64, QI8, QI16, QU8, U8

_MODES = ("reflect", "symmetric")
"""In the order of TFLite's enumeration."""
_VERSIONS = by_type({1: (F32, I32, U8, QU8), 2: (I8, QI8, QI16)})
_PAST_LIMIT = "an amount is more than the mirror image holds"
_NATIVE = ("tf", "tflite")


def _mirrored(case: Case, amounts: Amounts, data: Array) -> Array:
    return extended(data, amounts, SOURCES[mode_of(case)])


def _skipped(mode: str) -> int:
    """How many elements at an edge have no image."""
    return int(mode == "reflect")


def _is_symmetric(case: Case) -> str | None:
    return "ONNX's Pad has no symmetric mode" if mode_of(case) == "symmetric" else None


def _onnx_symmetric(write: Writer, data: Value) -> Value:
    for axis, (before, after) in enumerate(amounts_of(write.case)):
        spans = [(before - 1, TO_THE_START)] * bool(before), [(-1, -1 - after)] * bool(after)
        head, tail = (
            [onnx_slice(write, data, [start], [end], [axis], [-1]) for start, end in side]
            for side in spans
        )
        if head or tail:
            data = write("Concat", *head, data, *tail, result=data.spec, axis=axis)
    return data if write.graph.nodes else write("Identity", data)


def _tosa(write: Writer, data: Value) -> Value:
    skipped = _skipped(mode_of(write.case))
    for axis, (before, after) in enumerate(amounts_of(write.case)):
        shape = data.spec.shape
        head, tail = (
            [write("REVERSE", tosa_part(write, data, axis, start, count), axis=axis)]
            if count
            else []
            for start, count in ((skipped, before), (shape[axis] - skipped - after, after))
        )
        if head or tail:
            grown = with_length(shape, axis, before + shape[axis] + after)
            data = write("CONCAT", *head, data, *tail, result=grown, axis=axis)
    return data if write.graph.nodes else write("IDENTITY", data)


def _sourcing(name: str, text: str, mode: str | None, source: Source) -> Fault:
    return misplacing(
        name,
        text,
        lambda case, data: extended(data, amounts_of(case), source),
        lambda case: case.operands[0].size and mode in (None, mode_of(case)),
    )


def _split_at_start(before: str, after: str) -> Source:
    return lambda at, n: np.where(at < 0, SOURCES[before](at, n), SOURCES[after](at, n))


def _not_reversed(case: Case, data: Array) -> Array:
    def source(index: Array, length: int) -> Array:
        right, (head, tail) = SOURCES[mode_of(case)](index, length), (index < 0, index >= length)
        right[head], right[tail] = right[head][::-1], right[tail][::-1]
        return right

    return extended(data, amounts_of(case), source)


def _inner_axes_reversed(case: Case, data: Array) -> Array:
    result = _mirrored(case, amounts_of(case), data)
    before = amounts_of(case)[0][0]
    result[:before] = np.flip(result[:before], tuple(range(1, data.ndim)))
    return result


def _sweep() -> Iterator[Call]:
    sides = ((0, 0), (2, 0), (1, 2))
    for row in pairwise({"mode": _MODES, **dict.fromkeys("nhwc", sides)}):
        mode, *pads = row.values()
        yield call((3, 3, 4, 5), pads=tuple(pads), mode=mode)
    for mode in _MODES:
        yield call((3, 4), pads=((0, 0), (0, 0)), mode=mode)
    yield call((1, 3), pads=((1, 1), (0, 1)), mode="symmetric")
    yield call((3, 4), pads=((1, 2), (0, 3)), mode="reflect").but(fed=("pads",), fed_type=I64)
    yield call((3, 4), pads=((3, 0), (1, 4)), mode="symmetric").but(fed=("pads",))
    yield call((3, 4), pads=((1, 0), (1, 2)), mode="symmetric").but(dynamic=(0, 1))


def _within_limit(shape: Shape, mode: str, pads: Amounts) -> Call:
    pairs = zip(shape, pads, strict=False)
    limited = tuple(tuple(min(n, length - _skipped(mode)) for n in pair) for length, pair in pairs)
    return call(shape, pads=limited, mode=mode)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    pads = [(stream.integer(0, 4), stream.integer(0, 4)) for _ in shape]
    return (_within_limit(shape, mode, pads) for mode in _MODES)


def _refused(mode: str, before: int, after: int) -> Call:
    use = call((3, 4), pads=((0, 0), (before, after)), mode=mode)
    return use.but(outputs=((3, 4 + before + after),))


MIRRORPAD = Movement(
    "mirrorpad",
    padding.moving(_mirrored),
    forms=[
        tf(
            native("MirrorPad", "pads", Tpaddings=index_type, mode=lambda c: mode_of(c).upper()),
            [dtype for dtype in TYPES if dtype is not BOOL],
        ).unless(has_axes),
        tflite(
            native(
                "MIRROR_PAD",
                "pads",
                version=lambda case: _VERSIONS[case.dtype],
                options="MirrorPadOptions",
                mode=lambda case: _MODES.index(mode_of(case)),
            ),
            _VERSIONS,
        ).unless(has_axes),
        onnx(lambda write, data, *fed: padding.onnx_pad(write, data), TYPES).unless(_is_symmetric),
        onnx(_onnx_symmetric, TYPES).unless(fed_attributes),
        tosa(_tosa, TYPES).unless(has_axes),
    ],
    directed={
        "limits": [
            call((4, 6), pads=((3, 1), (2, 5)), mode="reflect"),
            call((4, 6), pads=((1, 4), (6, 2)), mode="symmetric"),
        ],
        "outer": [call((4, 3, 19), pads=((2, 0), (0, 0), (0, 0)), mode="reflect")],
        "rank_5": [
            call((2, 3, 2, 1, 3), pads=((1, 0), (0, 2), (0, 0), (1, 1), (2, 1)), mode="symmetric")
        ],
        "tails": [call((2, 261), pads=((0, 0), (259, 3)), mode="reflect")],
        "empty": [call((0, 3), pads=((0, 0), (1, 2)), mode="symmetric")],
        "axes": [call((5, 3, 6), pads=((1, 3), (2, 0)), mode="reflect", axes=(2, -3))],
        "long": [call(LONG_COLUMN, pads=((2, 3), (0, 0)), mode="reflect")],
        "dynamic": [
            call((3, 4), pads=((1, 2), (3, 0)), mode="reflect").but(dynamic=(0, 1), fed=("pads",))
        ],
    },
    edges=call((6, 10), pads=((0, 1), (2, 1)), mode="reflect"),
    classic=lambda shape: [
        _within_limit(shape, _MODES[sum(shape) % 2], ((1, 1), (1, 2), (2, 1), (0, 1)))
    ],
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    rules=[
        Rule(
            "limit_unchecked",
            _PAST_LIMIT,
            [_refused("reflect", 4, 0), _refused("symmetric", 0, 5)],
            _NATIVE,
        ),
        Rule("", _PAST_LIMIT, [_refused("reflect", 4, 0)], ("onnx",), advisory=True),
        Rule(
            "negative_amount_unchecked",
            "an amount is negative",
            [_refused("reflect", -1, 2)],
            _NATIVE,
        ),
    ],
    faults=[
        *padding.amount_faults(_mirrored),
        _sourcing("reflect_repeats_edge", "reflect is symmetric", "reflect", SOURCES["symmetric"]),
        _sourcing("symmetric_skips_edge", "symmetric is reflect", "symmetric", SOURCES["reflect"]),
        _sourcing("edge_repeated", "the padding repeats the edge", None, SOURCES["edge"]),
        _sourcing("wrapped_round", "the padding comes from the other end", None, SOURCES["wrap"]),
        _sourcing(
            "far_edge_repeated",
            "reflect skips the edge before the input, but not after it",
            "reflect",
            _split_at_start("reflect", "symmetric"),
        ),
        _sourcing(
            "near_edge_skipped",
            "symmetric reads position -i at i, not i - 1",
            "symmetric",
            _split_at_start("reflect", "symmetric"),
        ),
        misplacing(
            "image_not_reversed",
            "the elements next to an edge are copied out in their own order",
            _not_reversed,
            lambda case: case.operands[0].size and np.max(case.attributes["pads"]) > 1,
        ),
        replace(
            misplacing(
                "inner_axes_reversed_too",
                "padding before the first axis mirrors the flat data, so inner axes are reversed",
                _inner_axes_reversed,
                lambda case: amounts_of(case)[0][0] and len(case.operands[0].shape) > 1,
            ),
            report="https://github.com/microsoft/onnxruntime/issues/6442",
        ),
    ],
)
