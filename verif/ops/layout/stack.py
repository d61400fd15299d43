"""stack: tensors of one shape joined along a new axis."""

from collections.abc import Iterator

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, axis_faults, stated_axis
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.nodes import native
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_new_axis
from verif.ops.kit.types import F32, I32
from verif.ops.layout.joining import MANY, PACK_VERSIONS, input_count, input_faults, tosa_concat


def stack(case: Case, *parts: Array) -> Array:
    return np.stack(parts, stated_axis(case))


def _tosa_stack(write: Writer, *parts: Value) -> Value:
    shapes = (with_new_axis(part.spec.shape, stated_axis(write.case)) for part in parts)
    return tosa_concat(write, *map(write.reshape, parts, shapes))


def _onnx_stack(write: Writer, *parts: Value) -> Value:
    axis = stated_axis(write.case)
    axes = write.integers([axis])
    slabs = [write("Unsqueeze", part, axes, result=()) for part in parts]
    return write("Concat", *slabs, result=(), axis=axis)


def _random_stack(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.integer(-len(shape) - 1, len(shape))
    yield call(*[shape] * stream.integer(2, 4), axis=axis)


STACK = Movement(
    "stack",
    stack,
    forms=[
        tf(native("Pack", N=input_count, axis=lambda case: case.attributes.get("axis")), TYPES),
        tflite(
            "PACK",
            PACK_VERSIONS,
            options="PackOptions",
            valuesCount=input_count,
            axis=stated_axis,
            result=(),
        ),
        onnx(_onnx_stack, TYPES),
        tosa(_tosa_stack, TYPES),
    ],
    directed={
        "axes": [call(*[(3, 3)] * 3, axis=-2), call(*[(2, 2, 259)] * 2, axis=1)],
        "scalar": [call((), (), ())],
        "rank_5": [call(*[(2, 3, 2, 1, 3)] * 3, axis=-1).but(constant=(1,))],
        "empty": [call((0, 3), (0, 3), axis=1)],
        "many": [call(*[(19,)] * MANY, axis=1)],
        "long": [call(LONG_COLUMN, LONG_COLUMN, axis=0)],
        "dynamic": [call((3, 5), (3, 5)).but(dynamic=(0, 1))],
    },
    edges=call((5, 7), (5, 7), axis=2),
    classic=lambda shape: [call(*[shape] * 4, axis=len(shape) - 1)],
    classic_types=(F32, I32),
    random=_random_stack,
    sweep=lambda: [
        call((3, 5), axis=1),
        *(
            call(*[(4, 2, 5, 6)[:rank]] * 3, axis=axis)
            for rank in range(5)
            for axis in range(-rank - 1, rank + 1)
        ),
    ],
    rules=[
        Rule(
            "shapes_unchecked",
            "the inputs differ in shape",
            [call((3, 4), other, axis=0).but(outputs=((2, 3, 4),)) for other in ((4, 3), (1, 4))],
        ),
        Rule(
            "axis_unchecked",
            AXIS_IN_RANGE,
            [call((3, 4), (3, 4), axis=a).but(outputs=((3, 4, 2),)) for a in (3, -4)],
            OUTSIDE_TOSA,
            demanded_by=("tf",),
        ),
    ],
    faults=[*axis_faults(stack, added=1), *input_faults(stack)],
)
