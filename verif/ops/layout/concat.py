"""concat: tensors joined along one of their axes."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.core.fault import Condition
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, axis_faults, stated_axis
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.family import cases_of
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.nodes import native
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_length
from verif.ops.kit.types import BOOL, F16, F32, I32
from verif.ops.layout import rescaling
from verif.ops.layout.joining import MANY, PACK_VERSIONS, input_count, input_faults, tosa_concat

_CONCATENATION_VERSIONS = PACK_VERSIONS | {BOOL: 1, F16: 6}


def concat(case: Case, *parts: Array) -> Array:
    if rescaling.is_rescaled(case):
        return rescaling.ARITHMETIC.run(case, parts)[0]
    return np.concatenate(parts, stated_axis(case))


def _tf_concat(write: Writer, *parts: Value) -> Value:
    axis = write.integers(stated_axis(write.case))
    return write("ConcatV2", *parts, axis, result=(), N=len(parts))


def _lengths(case: Case) -> list[int]:
    return [spec.shape[stated_axis(case)] for spec in case.operands]


def _written_at(
    name: str, text: str, starts: Callable[[Array], Array], applies: Condition
) -> Fault:
    """`starts` gets the inputs' lengths. What falls past the output's end is lost."""

    def move(case: Case, *parts: Array) -> Array:
        right = np.moveaxis(concat(case, *parts), stated_axis(case), 0)
        lengths, result = np.array(_lengths(case)), np.zeros_like(right)
        for start, piece in zip(
            starts(lengths), np.split(right, lengths.cumsum()[:-1]), strict=True
        ):
            room = result[start : start + len(piece)]
            room[...] = piece[: len(room)]
        return np.moveaxis(result, 0, stated_axis(case))

    return misplacing(name, text, move, applies)


def _narrow_start(bits: int) -> Fault:
    return _written_at(
        f"start_of_{bits}_bits",
        f"an input's start along the axis wraps at {2**bits:,}",
        lambda lengths: (lengths.cumsum() - lengths) % 2**bits,
        lambda case: sum(_lengths(case)[:-1]) >= 2**bits,
    )


def _along(shape: Shape, axis: int, *lengths: int) -> Call:
    return call(*(with_length(shape, axis % len(shape), n) for n in lengths), axis=axis)


def _concat_sweep() -> Iterator[Call]:
    for rank in range(1, 6):
        for axis in range(-rank, rank):
            yield _along((3, 2, 5, 4, 3)[:rank], axis, 2, 1, 3)
    yield call((3, 5), axis=1)


def _random_concat(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    lengths = [stream.integer(1, 9) for _ in range(stream.integer(2, 4))]
    yield _along(shape, stream.integer(-len(shape), len(shape) - 1), *lengths)


_ONNX_CONCAT = onnx(native("Concat", axis=stated_axis), TYPES)


CONCAT: Movement = Movement(
    "concat",
    concat,
    forms=[
        tf(_tf_concat, TYPES)
        .unless(rescaling.copies_only)
        .unless(lambda case: "ConcatV2 needs two inputs" if input_count(case) < 2 else None),
        tflite(
            "CONCATENATION",
            _CONCATENATION_VERSIONS,
            options="ConcatenationOptions",
            axis=stated_axis,
            result=(),
        ).unless(rescaling.tflite_obstacle),
        _ONNX_CONCAT.unless(rescaling.copies_only),
        quantized_onnx(_ONNX_CONCAT),
        tosa(tosa_concat, TYPES).unless(rescaling.copies_only),
        quantized_tosa(rescaling.rescaled_before(tosa_concat)),
    ],
    directed={
        "axes": [_along((3, 3, 3), -2, 3, 3), _along((2, 3, 4, 5), 1, 3, 3, 3)],
        "rank_5": [_along((2, 3, 2, 1, 3), 3, 3, 1, 2).but(constant=(1,))],
        "tails": [_along((3, 1), -1, 17, 1, 8, 33, 259, 65)],
        "empty": [_along((3, 1, 2), 1, 0, 2, 0, 3, 0)],
        "many": [_along((9, 1), 1, *[2] * MANY)],
        "long": [call(LONG_COLUMN, (19, 1), axis=0)],
        "dynamic": [_along((2, 1, 3), 1, 4, 1).but(dynamic=(0, 1))],
    },
    edges=_along((5, 1), 1, 7, 6),
    classic=lambda shape: [call(shape, shape, axis=len(shape) // 2), call(*[shape] * 4, axis=-1)],
    classic_types=(F32, I32),
    random=_random_concat,
    sweep=_concat_sweep,
    further_cases=lambda: rescaling.cases(lambda use, types: cases_of(CONCAT, use, types)),
    operands=rescaling.operands,
    is_noncanonical=keeps_static_shape,
    rules=[
        Rule(
            "lengths_unchecked",
            "the inputs differ along another axis",
            [
                call((3, 4), (2, 4), axis=1).but(outputs=((3, 8),)),
                call((2, 4), (2, 5), axis=0).but(outputs=((4, 4),), dynamic=(1,)),
            ],
        ),
        Rule("axis_unchecked", AXIS_IN_RANGE, [call((3, 4), (3, 4), axis=a) for a in (2, -3)]),
        Rule(
            "ranks_unchecked",
            "the inputs differ in rank",
            [call((3, 4), (3, 4, 1), axis=0).but(outputs=((6, 4),))],
        ),
    ],
    faults=[
        *axis_faults(concat, fits=lambda case: len(set(_lengths(case))) == 1),
        *input_faults(concat),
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
    answers=rescaling.ANSWERS,
)
