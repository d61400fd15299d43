"""expand_dims: a new axis of length 1."""

from collections.abc import Callable, Iterator

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.fault import Condition
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, misread_axes, stated_axis
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import misshaping
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.nodes import index_type, native
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_new_axis
from verif.ops.kit.types import F32, I32, I64
from verif.ops.layout.reshaping import (
    TFLITE_ANY_TYPE,
    input_shape,
    reshaping_faults,
    to_output_shape,
)


def expand_dims(case: Case, data: Array) -> Array:
    return data.reshape(with_new_axis(data.shape, stated_axis(case)))


def _onnx_expand_dims(write: Writer, data: Value, *fed: Value) -> Value:
    if "fed" in write.case.attributes:
        axes = write.reshape(parameter(write, "axis"), (1,))
    else:
        axes = write.integers([stated_axis(write.case)])
    return write("Unsqueeze", data, axes, result=())


def _misplaced_axis(name: str, text: str, axis: Callable[[Case], int], differs: Condition) -> Fault:
    return misshaping(
        name, text, expand_dims, lambda case: with_new_axis(input_shape(case), axis(case)), differs
    )


def _random_expand_dims(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    yield call(shape, axis=stream.integer(-len(shape) - 1, len(shape)))


EXPAND_DIMS = Movement(
    "expand_dims",
    expand_dims,
    forms=[
        tf(native("ExpandDims", "axis", Tdim=index_type), TYPES),
        tflite(native("EXPAND_DIMS", "axis", options="ExpandDimsOptions"), TFLITE_ANY_TYPE),
        onnx(_onnx_expand_dims, TYPES),
        tosa(to_output_shape, TYPES),
    ],
    directed={
        "axes": [call((3, 259), axis=-2), call((2, 3, 5), axis=1), call((2, 3, 4, 5), axis=-1)],
        "scalar": [call((), axis=0)],
        "rank_5": [call((2, 3, 2, 4, 3), axis=3)],
        "empty": [call((3, 0), axis=1)],
        "long": [call(LONG_COLUMN, axis=1)],
        "dynamic": [call((3, 5), axis=-3).but(dynamic=(0, 1), fed=("axis",))],
    },
    edges=call((6, 10), axis=1),
    classic=lambda shape: [call(shape, axis=len(shape) // 2), call(shape, axis=-1)],
    classic_types=(F32, I32),
    random=_random_expand_dims,
    sweep=lambda: [
        call((3, 5), axis=1).but(fed=("axis",), fed_type=I64),
        call((3, 5), axis=1).but(dynamic=(0,)),
        *(
            call((4, 2, 5, 3)[:rank], axis=axis)
            for rank in range(5)
            for axis in range(-rank - 1, rank + 1)
        ),
    ],
    rules=[
        Rule(
            "axis_unchecked",
            AXIS_IN_RANGE,
            [call((3, 4), axis=axis).but(outputs=((3, 4, 1),)) for axis in (3, -4)],
            OUTSIDE_TOSA,
            demanded_by=("tf",),
        )
    ],
    faults=[
        *reshaping_faults(expand_dims),
        *(_misplaced_axis(*each) for each in misread_axes(added=1)),
    ],
)
