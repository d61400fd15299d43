"""reverse: the order along some axes is turned round."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.movement.axes import AXIS_IN_EVERY_FORMAT, checked_axis
from verif.ops.kit.movement.family import TOSA_TYPES, TYPES, Feedable, Refused, Tables, movement
from verif.ops.kit.movement.faults import LONG_COLUMN, WIDER_THAN_A_BYTE, length_faults, misplacing
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import counted_forward, random_shape
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_VERSIONS = by_type({1: (F32, F16, I16, I32, U8, QU8, QI16), 2: (BOOL,), 3: (I8, QI8)})
_PAST_THE_START = -(2**63)
_VECTOR = 16
_NAMED_ONCE = Rule(
    "an axis is named twice", ("tf",), demanded_by=("tf",), fault="repeated_axis_unchecked"
)


class Reverse(Feedable):
    axes: tuple[int, ...]


_call = partial(call_of, Reverse)


def _shapes(call: Call[Reverse]) -> list[Shape]:
    axes = [checked_axis(axis, rank_of(call)) for axis in call.attributes.axes]
    _NAMED_ONCE.require(len(set(axes)) == len(axes))
    return [input_shape(call)]


def _axes(case: Case[Reverse]) -> list[int]:
    return [counted_forward(axis, rank_of(case)) for axis in case.attributes.axes]


def reverse(case: Case[Reverse], data: Array) -> Array:
    return np.flip(data, tuple(_axes(case)))


def _are_adjacent(case: Case[Reverse]) -> bool:
    """One TFLite node takes only such axes."""
    return max(_axes(case)) - min(_axes(case)) < len(_axes(case))


def _tflite(write: Writer[Reverse], data: Value) -> Value:
    case = write.case
    if _are_adjacent(case):
        lists = [parameter(write, "axes")]
    else:
        lists = [write.integers([axis]) for axis in case.attributes.axes]
    settings = {"version": _VERSIONS[case.dtype], "options": "ReverseV2Options"}
    for each in lists:
        data = write("REVERSE_V2", data, each, result=data.spec, **settings)
    return data


def _onnx(write: Writer[Reverse], data: Value) -> Value:
    back, end = (write.integers([n] * len(_axes(write.case))) for n in (-1, _PAST_THE_START))
    return write("Slice", data, back, end, parameter(write, "axes"), back, result=())


def _tosa(write: Writer[Reverse], data: Value) -> Value:
    for axis in _axes(write.case):
        data = write("REVERSE", data, axis=axis)
    return data


def _overruns(case: Case[Reverse]) -> bool:
    """Whether a node's input has no elements, though its axes up to the reversed ones do."""
    shape, axes = input_shape(case), _axes(case)
    if not axes or 0 not in shape:
        return False
    return shape.index(0) > (max(axes) if _are_adjacent(case) else min(axes))


def _flipping(name: str, text: str, axes: Callable[[Case], Sequence[int]]) -> Fault:
    return misplacing(
        name,
        text,
        lambda case, data: np.flip(data, tuple(set(axes(case)))),
        lambda case: _axes(case) and set(axes(case)) != set(_axes(case)),
    )


def _reading(name: str, text: str, source: Callable[[Array, int], Array], shortest: int) -> Fault:
    """`source` maps the output's indices along a reversed axis, given its length."""

    def move(case: Case[Reverse], data: Array) -> Array:
        for axis in _axes(case):
            length = data.shape[axis]
            data = data.take(source(np.arange(length), length), axis, mode="wrap")
        return data

    def applies(case: Case[Reverse]) -> object:
        spec = case.operands[0]
        return spec.size and any(spec.shape[axis] >= shortest for axis in _axes(case))

    return misplacing(name, text, move, applies)


def _within_vectors(index: Array, length: int) -> Array:
    start = index // _VECTOR * _VECTOR
    return np.asarray(np.minimum(start + _VECTOR, length) - 1 - (index - start))


def _sweep() -> Iterator[Call]:
    for rank in range(1, 5):
        yield from (_call((3, 2, 5, 4)[:rank], axes=(axis,)) for axis in range(-rank, rank))
    for count in (0, 2, 3, 4):
        yield from (_call((3, 2, 5, 4), axes=axes) for axes in combinations(range(4), count))
    yield _call((3, 1, 4), axes=(1,))
    yield _call((3, 4), axes=(1, 0)).at_run_time(I64, fed=("axes",))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axes = stream.permutation(len(shape))[: stream.integer(1, len(shape))].tolist()
    yield _call(shape, axes=tuple(axis - stream.choice((0, len(shape))) for axis in axes))


_TABLES = Tables(
    directed={
        "axes": [_call((3, 5, 4), axes=(-2,)), _call((2, 3, 4, 5), axes=(2, 0))],
        "tails": [_call((3, 291), axes=(1,))],
        "rank_5": [_call((2, 3, 2, 4, 3), axes=(2, 3, -1))],
        "empty": [_call((0, 3), axes=(1,))],
        "long": [_call(LONG_COLUMN, axes=(0,))],
        "dynamic": [_call((3, 4, 5), axes=(1,)).with_dynamic(0, 1).at_run_time(fed=("axes",))],
    },
    edges=_call((6, 10), axes=(1,)),
    classic=lambda shape: [_call(shape, axes=(len(shape) // 2,)), _call(shape, axes=(-1,))],
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    refusals=[
        Refused(AXIS_IN_EVERY_FORMAT, _call((3, 4), axes=(2,)), also=[_call((3, 4), axes=(-3,))]),
        Refused(_NAMED_ONCE, _call((3, 4), axes=(1, -1))),
    ],
)
_NO_AXES = when(lambda case: not case.attributes.axes, "the format needs an axis to reverse")
_FED_APART = when(
    lambda case: case.parameters and not _are_adjacent(case),
    "REVERSE_V2 takes only axes that are next to each other",
)
REVERSE = movement(
    "reverse",
    reverse,
    _shapes,
    [
        tf("ReverseV2", TYPES, "axes", Tidx=index_type),
        tflite(_tflite, _VERSIONS).named("REVERSE_V2").unless(_NO_AXES, _FED_APART),
        onnx(_onnx, TYPES).unless(_NO_AXES),
        tosa(_tosa, TOSA_TYPES).named("REVERSE").unless(_NO_AXES),
    ],
    _TABLES,
    attributes=Reverse,
    parameters=["axes"],
    readers=[plain_reader("tflite", "REVERSE_V2", "axes")],
    faults=[
        _flipping("nothing_reversed", "the input is copied as it is", lambda case: []),
        _flipping("only_first_axis_read", "only one axis is reversed", lambda c: _axes(c)[:1]),
        _flipping("axis_always_last", "the last axis is always taken", lambda c: [rank_of(c) - 1]),
        _flipping(
            "negative_axis_is_last",
            "every negative axis is taken as -1",
            lambda case: [max(axis, -1) % rank_of(case) for axis in case.attributes.axes],
        ),
        _flipping(
            "inner_axes_reversed_too",
            "everything from the first named axis inward is reversed as one run",
            lambda case: range(min(_axes(case)), rank_of(case)),
        ),
        _flipping(
            "axes_between_reversed_too",
            "the axes are taken as a range",
            lambda case: range(min(_axes(case)), max(_axes(case)) + 1),
        ),
        _reading("index_off_by_one", "index i reads n - i, not n - 1 - i", lambda i, n: n - i, 2),
        _reading(
            "first_half_overwritten",
            "it is done in place without swapping, so the second half stays as it was",
            lambda i, n: np.maximum(i, n - 1 - i),
            2,
        ),
        _reading(
            "reversed_within_vectors",
            f"each run of {_VECTOR} is reversed, but not the order of the runs",
            _within_vectors,
            _VECTOR + 1,
        ),
        _reading(
            "index_of_8_bits", "the index read wraps at 256", lambda i, n: (n - 1 - i) % 2**8, 257
        ),
        misplacing(
            "bytes_reversed",
            "along the last axis the bytes are reversed, not the elements",
            lambda case, data: reverse(case, data).byteswap(),
            lambda case: rank_of(case) - 1 in _axes(case) and case.dtype.storage.itemsize > 1,
            WIDER_THAN_A_BYTE,
        ),
        *length_faults(reverse),
    ],
    defects=in_both_literts(
        "reverse_overruns_empty_tensor",
        "REVERSE_V2 takes inner axes without elements for one element, and so reads and writes "
        "past its buffers",
        _overruns,
        "unsafe",
        example='op = "reverse", dtype = "f32", inputs = [{ shape = [3, 0] }], '
        "attributes = { axes = [0] }",
    ),
)
