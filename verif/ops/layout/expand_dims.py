"""expand_dims: the same elements, with a new axis of length 1."""

from collections.abc import Callable, Iterator
from functools import partial

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.axes import AXIS_AS_TF_DEMANDS, axis_refused, checked_axis, misread_axes
from verif.ops.kit.movement.family import TYPES, Feedable, Tables, movement
from verif.ops.kit.movement.faults import LONG_COLUMN, misshaping
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.movement.reading import onnx_list
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_new_axis
from verif.ops.kit.types import F32, I32, I64
from verif.ops.layout.reshaping import RESHAPING_FAULTS, TFLITE_ANY_TYPE, reshaped, tosa_reshape


class ExpandDims(Feedable):
    axis: int
    """The new one, counted in the output."""


_call = partial(call_of, ExpandDims)


def _expanded_shapes(call: Call[ExpandDims]) -> list[Shape]:
    return [with_new_axis(input_shape(call), checked_axis(call.attributes.axis, rank_of(call) + 1))]


def _onnx_unsqueeze(write: Writer[ExpandDims], data: Value) -> Value:
    if write.run_time:
        axes = write.reshape(parameter(write, "axis"), (1,))
    else:
        axes = write.integers([write.attributes.axis])
    return write("Unsqueeze", data, axes, result=())


def _sweep() -> Iterator[Call]:
    yield _call((3, 5), axis=1).at_run_time(I64, fed=("axis",))
    yield _call((3, 5), axis=1).with_dynamic(0)
    for rank in range(5):
        yield from (_call((4, 2, 5, 3)[:rank], axis=axis) for axis in range(-rank - 1, rank + 1))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    yield _call(shape, axis=stream.integer(-len(shape) - 1, len(shape)))


_EXPAND_TABLES = Tables(
    directed={
        "axes": [_call((3, 259), axis=-2), _call((2, 3, 5), axis=1), _call((2, 3, 4, 5), axis=-1)],
        "scalar": [_call((), axis=0)],
        "rank_5": [_call((2, 3, 2, 4, 3), axis=3)],
        "empty": [_call((3, 0), axis=1)],
        "long": [_call(LONG_COLUMN, axis=1)],
        "dynamic": [_call((3, 5), axis=-3).with_dynamic(0, 1).at_run_time(fed=("axis",))],
    },
    edges=_call((6, 10), axis=1),
    classic=lambda shape: [_call(shape, axis=len(shape) // 2), _call(shape, axis=-1)],
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    refusals=[axis_refused(AXIS_AS_TF_DEMANDS, _call((3, 4), axis=3).with_outputs((3, 4, 1)))],
)


def _misplaced_axis(name: str, text: str, axis: Callable[[Case], int], differs: Condition) -> Fault:
    return misshaping(
        name, text, reshaped, lambda case: with_new_axis(input_shape(case), axis(case)), differs
    )


def _read_unsqueeze(node: Reading) -> Call:
    """With several axes, it is a reshape."""
    axes = onnx_list(node, "axes", 1, since=13) or ()
    node.only_if(len(axes) == 1)
    return node.call(ExpandDims, 0, axis=axes[0])


EXPAND_DIMS = movement(
    "expand_dims",
    reshaped,
    _expanded_shapes,
    [
        tf("ExpandDims", TYPES_WITH_I64, "axis", Tdim=index_type),
        tflite("EXPAND_DIMS", TFLITE_ANY_TYPE, "axis", options="ExpandDimsOptions"),
        onnx(_onnx_unsqueeze, TYPES_WITH_I64).named("Unsqueeze"),
        tosa(tosa_reshape, TYPES),
    ],
    _EXPAND_TABLES,
    attributes=ExpandDims,
    parameters=["axis"],
    readers=[Reader("onnx", "Unsqueeze", _read_unsqueeze)],
    faults=[*RESHAPING_FAULTS, *(_misplaced_axis(*each) for each in misread_axes(added=1))],
)
