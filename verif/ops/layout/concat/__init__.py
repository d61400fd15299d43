"""concat: tensors joined along one of their axes."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.axes import AXIS_IN_EVERY_FORMAT, axis_faults, checked_axis
from verif.ops.kit.movement.family import TYPES, Refused, Tables, keeps_static_shape, movement
from verif.ops.kit.movement.faults import LONG_COLUMN, misplacing
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_length
from verif.ops.kit.types import BOOL, F16, F32, I32
from verif.ops.layout import joining
from verif.ops.layout.concat import rescaling

_VERSIONS = joining.PACK_VERSIONS | {BOOL: 1, F16: 6}
_ONE_RANK = Rule("the inputs differ in rank", fault="ranks_unchecked")
_OTHER_LENGTHS_AGREE = Rule("the inputs differ along another axis", fault="lengths_unchecked")


class Concat(Attributes):
    axis: int


_call = partial(call_of, Concat)


def _shapes(call: Call[Concat]) -> list[Shape]:
    _ONE_RANK.require(all(len(spec.shape) == rank_of(call) for spec in call.operands))
    axis = checked_axis(call.attributes.axis, rank_of(call))
    _OTHER_LENGTHS_AGREE.require(len({with_length(s.shape, axis, 0) for s in call.operands}) == 1)
    return [with_length(input_shape(call), axis, sum(_lengths(call)))]


def _lengths(call: Call[Concat]) -> list[int]:
    return [spec.shape[call.attributes.axis] for spec in call.operands]


def concat(case: Case[Concat], *parts: Array) -> Array:
    if rescaling.is_rescaled(case):
        return rescaling.ARITHMETIC.run(case, parts)[0]
    return np.concatenate(parts, case.attributes.axis)


def _axis(case: Case[Concat]) -> int:
    return case.attributes.axis


def _tf(write: Writer[Concat], *parts: Value) -> Value:
    axis = write.integers(write.attributes.axis)
    return write("ConcatV2", *parts, axis, result=(), N=len(parts))


_ONNX = onnx("Concat", TYPES, axis=_axis)
_TOSA = tosa(joining.tosa_concat, TYPES).named("CONCAT").unless(joining.past_tosa_level)
_FORMS = (
    tf(_tf, TYPES)
    .named("ConcatV2")
    .unless(rescaling.copies_only)
    .unless(lambda case: "ConcatV2 needs two inputs" if joining.input_count(case) < 2 else None),
    tflite("CONCATENATION", _VERSIONS, options="ConcatenationOptions", axis=_axis).unless(
        rescaling.tflite_obstacle
    ),
    _ONNX.unless(rescaling.copies_only),
    quantized_onnx(_ONNX),
    _TOSA.unless(rescaling.copies_only),
    rescaling.TOSA.unless(joining.past_tosa_level),
)


def _written_at(
    name: str, text: str, starts: Callable[[Array], Array], applies: Condition
) -> Fault:
    """`starts` gets the inputs' lengths. What falls past the output's end is lost."""

    def move(case: Case[Concat], *parts: Array) -> Array:
        right = np.moveaxis(concat(case, *parts), case.attributes.axis, 0)
        lengths, result = np.array(_lengths(case)), np.zeros_like(right)
        for start, piece in zip(
            starts(lengths), np.split(right, lengths.cumsum()[:-1]), strict=True
        ):
            room = result[start : start + len(piece)]
            room[...] = piece[: len(room)]
        return np.moveaxis(result, 0, case.attributes.axis)

    return misplacing(name, text, move, applies)


def _narrow_start(bits: int) -> Fault:
    return _written_at(
        f"start_of_{bits}_bits",
        f"an input's start along the axis wraps at {2**bits:,}",
        lambda lengths: (lengths.cumsum() - lengths) % 2**bits,
        lambda case: sum(_lengths(case)[:-1]) >= 2**bits,
    )


def _along(shape: Shape, axis: int, *lengths: int) -> Call:
    return _call(*(with_length(shape, axis % len(shape), n) for n in lengths), axis=axis)


def _sweep() -> Iterator[Call]:
    for rank in range(1, 6):
        for axis in range(-rank, rank):
            yield _along((3, 2, 5, 4, 3)[:rank], axis, 2, 1, 3)
    yield _call((3, 5), axis=1)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    lengths = [stream.integer(1, 9) for _ in range(stream.integer(2, 4))]
    yield _along(shape, stream.integer(-len(shape), len(shape) - 1), *lengths)


_TABLES = Tables(
    directed={
        "axes": [_along((3, 3, 3), -2, 3, 3), _along((2, 3, 4, 5), 1, 3, 3, 3)],
        "rank_5": [_along((2, 3, 2, 1, 3), 3, 3, 1, 2).with_operand(1, constant=True)],
        "tails": [_along((3, 1), -1, 17, 1, 8, 33, 259, 65)],
        "empty": [_along((3, 1, 2), 1, 0, 2, 0, 3, 0)],
        "many": [_along((9, 1), 1, *[2] * joining.MANY)],
        "long": [_call(LONG_COLUMN, (19, 1), axis=0)],
        "dynamic": [_along((2, 1, 3), 1, 4, 1).with_dynamic(0, 1)],
    },
    edges=_along((5, 1), 1, 7, 6),
    classic=lambda shape: [_call(shape, shape, axis=len(shape) // 2), _call(*[shape] * 4, axis=-1)],
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    further=lambda operator: rescaling.calls(_call((8, 5), (8, 32), (8, 33), axis=1)),
    refusals=[
        Refused(
            _OTHER_LENGTHS_AGREE,
            _call((3, 4), (2, 4), axis=1).with_outputs((3, 8)),
            also=[_call((2, 4), (2, 5), axis=0).with_outputs((4, 4)).with_dynamic(1)],
        ),
        Refused(
            AXIS_IN_EVERY_FORMAT,
            _call((3, 4), (3, 4), axis=2),
            also=[_call((3, 4), (3, 4), axis=-3)],
        ),
        Refused(_ONE_RANK, _call((3, 4), (3, 4, 1), axis=0).with_outputs((6, 4))),
    ],
)
CONCAT = movement(
    "concat",
    concat,
    _shapes,
    _FORMS,
    _TABLES,
    operands=joining.INPUTS,
    attributes=Concat,
    calibrate=rescaling.calibrate,
    reference=rescaling.reference,
    fill=rescaling.values,
    is_noncanonical=lambda call: keeps_static_shape(call) and not rescaling.is_rescaled(call),
    faults=[
        *axis_faults(concat, fits=lambda case: len(set(_lengths(case))) == 1),
        *joining.input_faults(concat),
        _written_at(
            "starts_assume_equal_inputs",
            "input k is written at k times the first input's length",
            lambda lengths: np.arange(len(lengths)) * lengths[0],
            lambda case: len(set(_lengths(case)[:-1])) > 1,
        ),
        *map(_narrow_start, (8, 16)),
        _written_at(
            "starts_aligned_to_4",
            "each input's length along the axis is rounded up to a multiple of 4",
            lambda lengths: np.cumsum([0, *(-(-lengths[:-1] // 4) * 4)]),
            lambda case: any(length % 4 for length in _lengths(case)[:-1]),
        ),
        *rescaling.FAULTS,
    ],
    format_answers=rescaling.ANSWERS,
)
