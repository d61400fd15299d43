"""slice: a box, given by its first corner and its size."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.grid import pairwise
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.indexing import common
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.movement import family
from verif.ops.kit.movement.family import TOSA_TYPES, TYPES, Feedable, Refused, Tables, movement
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing, running
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.slicing import TFLITE_VERSIONS, slice_at, slice_by
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F32, I64, QI8, QU8

_REST = -1
_BOTH = ("begin", "size")
_STRICT = ("tf", "tflite", "tosa")
_ENDS_INSIDE = Rule("the box ends past the input", _STRICT, fault="end_unchecked")
_BEGINS_INSIDE = Rule("a begin is negative", _STRICT, fault="begin_unchecked")
_HAS_SIZE = Rule("a size is below -1", _STRICT, fault="size_unchecked")


class Slice(Feedable):
    begin: tuple[int, ...]
    size: tuple[int, ...]
    """For each axis; -1 is the rest of it."""


_call = partial(call_of, Slice)


def _size(call: Call[Slice]) -> Shape:
    limits = zip(input_shape(call), call.attributes.begin, call.attributes.size, strict=True)
    return tuple(length - begin if size == _REST else size for length, begin, size in limits)


def _shapes(call: Call[Slice]) -> list[Shape]:
    shape, begin, size = input_shape(call), call.attributes.begin, call.attributes.size
    require(shape, "the data must have an axis")
    require(len(begin) == len(size) == len(shape), "there must be a begin and a size for each axis")
    common.require_one_parameter_type(call)
    _BEGINS_INSIDE.require(min(begin) >= 0)
    _HAS_SIZE.require(min(size) >= _REST)
    _ENDS_INSIDE.require((np.add(begin, np.maximum(size, 0)) <= shape).all())
    return [_size(call)]


def _box(data: Array, begin: Sequence[int], size: Sequence[int]) -> Array:
    return common.read_at(data, [np.arange(b, b + n) for b, n in zip(begin, size, strict=True)])


def _slice(case: Case[Slice], data: Array) -> Array:
    return _box(data, case.attributes.begin, _size(case))


def _native(write: Writer[Slice], data: Value) -> Value:
    begin, size = (common.limit(write, name) for name in _BOTH)
    return slice_by(write, data, begin, size, write.case.outputs[0])


def _onnx(write: Writer[Slice], data: Value) -> Value:
    if write.run_time:
        begin, size = (common.limit(write, name) for name in _BOTH)
        return write("Slice", data, begin, write("Add", begin, size), result=data.spec)
    pairs = zip(write.attributes.begin, write.attributes.size, strict=True)
    ends = [common.TO_THE_END if size == _REST else begin + size for begin, size in pairs]
    return common.onnx_slice(write, data, write.attributes.begin, ends)


def _onnx_obstacle(case: Case[Slice]) -> str | None:
    is_open = case.parameters and _REST in case.attributes.size
    return "ONNX's end is begin plus size, which a size of -1 breaks" if is_open else None


def _tosa(write: Writer[Slice], data: Value) -> Value:
    return slice_at(write, data, write.attributes.begin, _size(write.case), write.case.outputs[0])


# The begin and size on an axis of each length.
_SPANS: dict[str, Callable[[int], tuple[int, int]]] = {
    "whole": lambda length: (0, length),
    "head": lambda length: (0, length - 1),
    "rest": lambda length: (1, _REST),
    "inside": lambda length: (1, length - 2),
}


def _spanning(shape: Shape, *spans: str) -> Call:
    begin, size = zip(*(_SPANS[s](n) for s, n in zip(spans, shape, strict=True)), strict=True)
    return _call(shape, begin=begin, size=size)


def _sweep() -> Iterator[Call]:
    for row in pairwise(dict.fromkeys("nhwc", tuple(_SPANS))):
        yield _spanning((3, 4, 5, 6), *row.values())
    yield _spanning((9,), "inside")
    yield _spanning((3, 4), "whole", "whole")
    yield _spanning((3, 4), "rest", "head").at_run_time(I64, fed=_BOTH)
    yield _call((5, 4), begin=(1, 3), size=(3, 1)).at_run_time(fed=("begin",))
    yield _call((3, 4), begin=(3, 0), size=(_REST, 2))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    begin = tuple(stream.integer(0, length - 1) for length in shape)
    size = (stream.integer(0, length - b) or _REST for length, b in zip(shape, begin, strict=True))
    yield _call(shape, begin=begin, size=tuple(size))


def _classic(shape: Shape) -> Iterator[Call]:
    yield _call(shape, begin=tuple(n // 3 for n in shape), size=tuple(n - n // 2 for n in shape))


_PAST_THE_END = _call((4, 5), begin=(1, 3), size=(2, 3)).with_outputs((2, 3))
_TABLES = Tables(
    directed={
        "limits": [_call((5, 6, 7), begin=(2, 1, 3), size=(2, _REST, 3))],
        "tails": [_call((3, 540), begin=(1, 259), size=(2, 275))],
        "rank_5": [_call((4, 3, 2, 4, 5), begin=(1, 1, 0, 2, 1), size=(2, 2, 2, _REST, 3))],
        "empty": [_call((3, 4), begin=(1, 2), size=(2, 0))],
        "long": [_call(LONG_COLUMN, begin=(3, 0), size=(LONG_COLUMN[0] - 5, 1))],
        "dynamic": [
            _call((4, 5), begin=(1, 2), size=(3, 2)).with_dynamic(0, 1).at_run_time(fed=_BOTH)
        ],
    },
    edges=_call((2, 200), begin=(0, 1), size=(2, 199)),
    classic=_classic,
    classic_types=common.CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    refusals=[
        Refused(_ENDS_INSIDE, _PAST_THE_END, also=[_PAST_THE_END.at_run_time(fed=_BOTH)]),
        Refused(_BEGINS_INSIDE, _call((4, 5), begin=(1, -2), size=(2, 2)).with_outputs((2, 2))),
        Refused(_HAS_SIZE, _call((4, 5), begin=(1, 2), size=(2, -2)).with_outputs((2, 2))),
    ],
)


def _starting(name: str, text: str, read: Callable[[Shape], Sequence[int]]) -> Fault:
    return misplacing(
        name,
        text,
        lambda case, data: _box(data, read(case.attributes.begin), _size(case)),
        lambda case: tuple(read(case.attributes.begin)) != case.attributes.begin,
    )


def _sizing(name: str, text: str, size: Callable[[int, int], int], of_rest: bool = False) -> Fault:
    """`size` maps an axis's begin and right size, for the sizes of -1 or else for the others."""

    def sizes(case: Case[Slice]) -> Shape:
        limits = zip(case.attributes.begin, _size(case), case.attributes.size, strict=True)
        return tuple(size(b, n) if (stated == _REST) == of_rest else n for b, n, stated in limits)

    run = running(lambda case, data: _box(data, case.attributes.begin, sizes(case)))
    return Fault(name, text, run, lambda case: sizes(case) != _size(case))


SLICE = movement(
    "slice",
    _slice,
    _shapes,
    [
        tf(_native, TYPES).named("Slice"),
        tflite(_native, TFLITE_VERSIONS["SLICE"]).named("SLICE"),
        onnx(_onnx, TYPES).named("Slice").unless(_onnx_obstacle),
        tosa(_tosa, TOSA_TYPES).named("SLICE"),
    ],
    _TABLES,
    attributes=Slice,
    parameters=_BOTH,
    is_noncanonical=family.keeps_static_shape,
    readers=[plain_reader("tflite", "SLICE", *_BOTH)],
    faults=[
        _starting("begin_ignored", "the box starts at the origin", lambda b: [0] * len(b)),
        _starting("begin_reversed", "begin is read innermost axis first", lambda b: b[::-1]),
        _starting("batch_begin_ignored", "the first axis starts at 0", lambda b: [0, *b[1:]]),
        _starting("channel_begin_ignored", "the last axis starts at 0", lambda b: [*b[:-1], 0]),
        _starting(
            "only_four_begins_read",
            "axes before the last four start at 0",
            lambda b: (0,) * (len(b) - 4) + b[-4:],
        ),
        _starting("begin_of_8_bits", "a begin wraps at 256", lambda b: [n % 2**8 for n in b]),
        _starting(
            "begin_aligned_to_4",
            "the last axis starts at a multiple of 4",
            lambda b: [*b[:-1], b[-1] // 4 * 4],
        ),
        _sizing("size_taken_as_end", "size is read as the end", lambda b, n: n - b),
        _sizing(
            "rest_is_whole_axis", "a size of -1 is the axis's length", lambda b, n: b + n, True
        ),
        _sizing("rest_one_short", "a size of -1 stops one early", lambda b, n: n - 1, True),
        misplacing(
            "box_copied_as_one_run",
            "the input is read with the output's strides",
            lambda case, x: x.ravel()[np.ravel_multi_index(case.attributes.begin, x.shape) :],
            lambda case: case.outputs[0].size,
        ),
        *common.parameter_faults(_slice),
    ],
    defects=[
        Defect(
            "slice_end_unchecked",
            "litert-xnnpack",
            "2.4.1",
            "a constant slice that ends past the input is run, though LiteRT's own kernel "
            "rejects it",
            lambda c: c.rule == _ENDS_INSIDE and c.dtype in (F32, QI8, QU8) and not c.parameters,
            kind="tolerated",
        )
    ],
)
