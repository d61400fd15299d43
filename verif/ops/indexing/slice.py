"""slice: a box, given by its first corner and its size."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.grid import pairwise
from verif.core.tensor import Shape
from verif.ops.indexing import defects
from verif.ops.indexing.common import CLASSIC_TYPES, TO_THE_END, onnx_slice, read_at, reshaping
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.movement.faults import LONG_COLUMN, narrow_lengths
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.slicing import TFLITE_VERSIONS, slice_at, slice_by
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import I64

REST = -1
_BOTH = ("begin", "size")
_STRICT = ("tf", "tflite", "tosa")
# The begin and size on an axis of each length.
_SPANS: dict[str, Callable[[int], tuple[int, int]]] = {
    "whole": lambda length: (0, length),
    "head": lambda length: (0, length - 1),
    "rest": lambda length: (1, REST),
    "inside": lambda length: (1, length - 2),
}


def _begin(case: Case) -> list[int]:
    return list(case.attributes["begin"])


def _size(case: Case) -> list[int]:
    limits = zip(case.operands[0].shape, _begin(case), case.attributes["size"], strict=True)
    return [length - begin if size == REST else size for length, begin, size in limits]


def _box(data: Array, begin: Sequence[int], size: Sequence[int]) -> Array:
    return read_at(data, [np.arange(b, b + n) for b, n in zip(begin, size, strict=True)])


def _slice(case: Case, data: Array) -> Array:
    return _box(data, _begin(case), _size(case))


def _native(write: Writer, data: Value, *fed: Value) -> Value:
    begin, size = (parameter(write, name) for name in _BOTH)
    return slice_by(write, data, begin, size, write.case.outputs[0])


def _onnx(write: Writer, data: Value, *fed: Value) -> Value:
    if fed:
        begin, size = (parameter(write, name) for name in _BOTH)
        return write("Slice", data, begin, write("Add", begin, size), result=data.spec)
    pairs = zip(_begin(write.case), write.case.attributes["size"], strict=True)
    ends = [TO_THE_END if size == REST else begin + size for begin, size in pairs]
    return onnx_slice(write, data, _begin(write.case), ends)


def _onnx_obstacle(case: Case) -> str | None:
    is_open = "fed" in case.attributes and REST in case.attributes["size"]
    return "ONNX's end is begin plus size, which a size of -1 breaks" if is_open else None


def _tosa(write: Writer, data: Value) -> Value:
    case = write.case
    return slice_at(write, data, _begin(case), _size(case), case.outputs[0])


def _starting(name: str, text: str, begin: Callable[[list[int]], list[int]]) -> Fault:
    return misplacing(
        name,
        text,
        lambda case, data: _box(data, begin(_begin(case)), _size(case)),
        lambda case: begin(_begin(case)) != _begin(case),
    )


def _sizing(name: str, text: str, size: Callable[[int, int], int], of_rest: bool = False) -> Fault:
    """`size` maps an axis's begin and right size, for the sizes of -1 or else for the others."""

    def sizes(case: Case) -> list[int]:
        limits = zip(_begin(case), _size(case), case.attributes["size"], strict=True)
        return [size(b, n) if (stated == REST) == of_rest else n for b, n, stated in limits]

    return reshaping(
        name,
        text,
        lambda case, data: _box(data, _begin(case), sizes(case)),
        lambda case: sizes(case) != _size(case),
    )


def _one_run(case: Case, data: Array) -> Array:
    return data.ravel()[np.ravel_multi_index(_begin(case), data.shape) :]


def _spanning(shape: Shape, *spans: str) -> Call:
    begin, size = zip(*(_SPANS[s](n) for s, n in zip(spans, shape, strict=True)), strict=True)
    return call(shape, begin=begin, size=size)


def _sweep() -> Iterator[Call]:
    for row in pairwise(dict.fromkeys("nhwc", tuple(_SPANS))):
        yield _spanning((3, 4, 5, 6), *row.values())
    yield _spanning((9,), "inside")
    yield _spanning((3, 4), "whole", "whole")
    yield _spanning((3, 4), "rest", "head").but(fed=_BOTH, fed_type=I64)
    yield call((5, 4), begin=(1, 3), size=(3, 1)).but(fed=("begin",))
    yield call((3, 4), begin=(3, 0), size=(REST, 2))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    begin = tuple(stream.integer(0, length - 1) for length in shape)
    size = (stream.integer(0, length - b) or REST for length, b in zip(shape, begin, strict=True))
    yield call(shape, begin=begin, size=tuple(size))


def _classic(shape: Shape) -> Iterator[Call]:
    yield call(shape, begin=tuple(n // 3 for n in shape), size=tuple(n - n // 2 for n in shape))


def _refused(begin: Shape, size: Shape) -> Call:
    return call((4, 5), begin=begin, size=size).but(outputs=(tuple(map(abs, size)),))


SLICE = Movement(
    "slice",
    _slice,
    forms=[
        tf(_native, TYPES),
        tflite(_native, TFLITE_VERSIONS["SLICE"]),
        onnx(_onnx, TYPES).unless(_onnx_obstacle),
        tosa(_tosa, TYPES),
    ],
    directed={
        "limits": [call((5, 6, 7), begin=(2, 1, 3), size=(2, REST, 3))],
        "tails": [call((3, 540), begin=(1, 259), size=(2, 275))],
        "rank_5": [call((4, 3, 2, 4, 5), begin=(1, 1, 0, 2, 1), size=(2, 2, 2, REST, 3))],
        "empty": [call((3, 4), begin=(1, 2), size=(2, 0))],
        "long": [call(LONG_COLUMN, begin=(3, 0), size=(LONG_COLUMN[0] - 5, 1))],
        "dynamic": [call((4, 5), begin=(1, 2), size=(3, 2)).but(dynamic=(0, 1), fed=_BOTH)],
    },
    edges=call((2, 200), begin=(0, 1), size=(2, 199)),
    classic=_classic,
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    is_noncanonical=keeps_static_shape,
    rules=[
        Rule(
            "end_unchecked",
            defects.PAST_THE_END,
            [_refused((1, 3), (2, 3)), _refused((1, 3), (2, 3)).but(fed=_BOTH)],
            _STRICT,
        ),
        Rule("begin_unchecked", "a begin is negative", [_refused((1, -2), (2, 2))], _STRICT),
        Rule("size_unchecked", "a size is below -1", [_refused((1, 2), (2, -2))], _STRICT),
    ],
    faults=[
        _starting("begin_ignored", "the box starts at the origin", lambda b: [0] * len(b)),
        _starting("begin_reversed", "begin is read innermost axis first", lambda b: b[::-1]),
        _starting("batch_begin_ignored", "the first axis starts at 0", lambda b: [0, *b[1:]]),
        _starting("channel_begin_ignored", "the last axis starts at 0", lambda b: [*b[:-1], 0]),
        _starting(
            "only_four_begins_read",
            "axes before the last four start at 0",
            lambda b: [0] * (len(b) - 4) + b[-4:],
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
            _one_run,
            lambda case: case.outputs[0].size,
        ),
        *narrow_lengths(_slice),
        UNKNOWN_LENGTH_REFUSED,
        FED_PARAMETER_REFUSED,
    ],
    defects=defects.OF_SLICE,
)
