"""unstack: one output for each index along an axis."""

from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.axes import AXIS_IN_RANGE, axis_faults, stated_axis
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.faults import stride_of_16_bits
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import misplacing, misshaping
from verif.ops.kit.movement.faults import LONG_COLUMN, narrow_lengths
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.movement.faults import running
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.slicing import slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import counted_forward, random_shape, with_length, with_new_axis
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, QI8, QI16, QU8, U8

_VERSIONS = by_type({1: (F32, I32), 2: (I8, U8, QI8, QU8), 3: (BOOL,), 4: (I16, QI16), 5: (F16,)})
_NO_EMPTY_INPUT = "TFLite's UNPACK takes no empty input"


def unstack(case: Case, data: Array) -> Arrays:
    return list(np.moveaxis(data, stated_axis(case), 0))


def _shared_out(case: Case, data: Array) -> Arrays:
    """Along any axis, into as many outputs as the case has."""
    return list(np.moveaxis(data, stated_axis(case), 0).reshape(len(case.outputs), -1))


def _tf(write: Writer, data: Value) -> list[Value]:
    case = write.case
    settings = {"T": case.dtype, "num": len(case.outputs), **case.attributes}
    return write.graph.multi_node("Unpack", [data], case.outputs, **settings)


def _tflite(write: Writer, data: Value) -> list[Value]:
    case = write.case
    options = {"options": "UnpackOptions", "num": len(case.outputs), "axis": stated_axis(case)}
    version = _VERSIONS[case.dtype]
    return write.graph.multi_node("UNPACK", [data], case.outputs, version=version, **options)


def _onnx(write: Writer, data: Value) -> list[Value]:
    case = write.case
    slabs = write.graph.multi_node("Split", [data], case.outputs, **case.attributes)
    axes = write.integers([stated_axis(case)])
    return [write("Squeeze", slab, axes, result=()) for slab in slabs]


def _tosa(write: Writer, data: Value) -> list[Value]:
    case, rank = write.case, rank_of(write.case)
    axis = counted_forward(stated_axis(case), rank)
    slab = data.spec.reshaped(with_length(data.spec.shape, axis, 1))
    starts = (with_length((0,) * rank, axis, index) for index in range(len(case.outputs)))
    slabs = [slice_at(write, data, start, slab.shape, slab) for start in starts]
    return [write.reshape(each, case.outputs[0].shape) for each in slabs]


def _reading(name: str, text: str, index: Callable[[Array], Array], fewest: int) -> Fault:
    """`index` gives the index that each output reads."""
    return misplacing(
        name,
        text,
        lambda case, data: unstack(
            case, data.take(index(np.arange(len(case.outputs))), stated_axis(case))
        ),
        lambda case: len(case.outputs) >= fewest,
    )


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.integer(-len(shape), len(shape) - 1)
    yield call(with_length(shape, axis % len(shape), stream.integer(1, 6)), axis=axis)


UNSTACK = Movement(
    "unstack",
    unstack,
    forms=[
        tf(_tf, TYPES),
        tflite(_tflite, _VERSIONS).unless(
            lambda case: None if case.operands[0].size else _NO_EMPTY_INPUT
        ),
        onnx(_onnx, TYPES),
        tosa(_tosa, TYPES),
    ],
    directed={
        "axes": [call((3, 3, 3), axis=-2), call((2, 3, 2, 259), axis=1), call((3, 1, 5), axis=1)],
        "scalar": [call((3,))],
        "rank_5": [call((2, 3, 2, 5, 3), axis=-1)],
        "empty": [call((0, 3), axis=1)],
        "many": [call((19, 33), axis=1)],
        "long": [call((2, *LONG_COLUMN), axis=0)],
        "dynamic": [call((3, 4, 2)).but(dynamic=(0, 1))],
    },
    edges=call((5, 2, 7), axis=1),
    classic=lambda shape: [call(shape, axis=axis) for axis in range(4) if len(shape) == 4],
    random=_random,
    sweep=lambda: [
        call((3, 2, 5, 4, 6)[:rank], axis=axis)
        for rank in range(1, 6)
        for axis in range(-rank, rank)
    ],
    rules=[
        Rule(
            "count_unchecked",
            "the axis's length is not the number of outputs",
            [
                call((4, 3), axis=0).but(outputs=((3,),) * 2),
                call((2, 3), axis=0).but(outputs=((3,),) * 3, dynamic=(0,)),
            ],
            OUTSIDE_TOSA,
            demanded_by=("tf", "onnx"),  # In ONNX, by Squeeze.
        ),
        Rule(
            "axis_unchecked",
            AXIS_IN_RANGE,
            [call((2, 2), axis=axis).but(outputs=((2,),) * 2) for axis in (2, -3)],
            OUTSIDE_TOSA,
            demanded_by=("tf",),
        ),
    ],
    faults=[
        *axis_faults(_shared_out, fits=lambda case: case.operands[0].size),
        _reading("outputs_in_reverse_order", "the outputs come last to first", np.flip, 2),
        _reading("first_output_repeated", "every output reads index 0", np.zeros_like, 2),
        _reading(
            "output_index_of_5_bits",
            "outputs from the 33rd on repeat the first ones",
            lambda index: index % 32,
            33,
        ),
        misshaping(
            "axis_kept",
            "each output keeps the axis, with length 1",
            unstack,
            lambda case: with_new_axis(case.outputs[0].shape, stated_axis(case)),
        ),
        *narrow_lengths(unstack),
        stride_of_16_bits(running(unstack)),
        UNKNOWN_LENGTH_REFUSED,
    ],
    harmless=[Harmless("empty_tensor_refused", _NO_EMPTY_INPUT, formats=("tflite",))],
)
