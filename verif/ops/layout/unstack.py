"""unstack: one output for each index along an axis."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.axes import AXIS_AS_TF_DEMANDS, axis_faults, axis_refused, checked_axis
from verif.ops.kit.movement.family import TYPES, Refused, Tables, movement
from verif.ops.kit.movement.faults import (
    LONG_COLUMN,
    length_faults,
    misplacing,
    misshaping,
    running,
    stride_of_16_bits,
)
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.slicing import slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import TENSOR_LIMIT
from verif.ops.kit.shapes import counted_forward, random_shape, with_length, with_new_axis
from verif.ops.kit.types import BOOL, F16, F32, I8, I16, I32, QI8, QI16, QU8, U8

_VERSIONS = by_type({1: (F32, I32), 2: (I8, U8, QI8, QU8), 3: (BOOL,), 4: (I16, QI16), 5: (F16,)})
_NO_EMPTY_INPUT = "TFLite's UNPACK takes no empty input"
_ONE_OUTPUT_PER_INDEX = Rule(
    "the axis's length is not the number of outputs",
    OUTSIDE_TOSA,
    demanded_by=("tf", "onnx"),  # In ONNX, by Squeeze.
    fault="count_unchecked",
)


class Unstack(Attributes):
    axis: int = 0


_call = partial(call_of, Unstack)


def _shapes(call: Call[Unstack]) -> list[Shape]:
    shape, axis = input_shape(call), checked_axis(call.attributes.axis, rank_of(call))
    _ONE_OUTPUT_PER_INDEX.require(len(call.outputs) in (0, shape[axis]))
    require(1 <= shape[axis] <= TENSOR_LIMIT, f"the axis's length must be from 1 to {TENSOR_LIMIT}")
    return [shape[:axis] + shape[axis + 1 :]] * shape[axis]


def unstack(case: Case[Unstack], data: Array) -> Arrays:
    return list(np.moveaxis(data, case.attributes.axis, 0))


def _in_equal_parts(case: Case[Unstack], data: Array) -> Arrays:
    """Along any axis, into as many outputs as the case has."""
    return list(np.moveaxis(data, case.attributes.axis, 0).reshape(len(case.outputs), -1))


def _count(case: Case[Unstack]) -> int:
    return len(case.outputs)


def _onnx(write: Writer[Unstack], data: Value) -> list[Value]:
    case = write.case
    slabs = write.several("Split", data, results=case.outputs, **case.attributes.stated)
    axes = write.integers([case.attributes.axis])
    return [write("Squeeze", slab, axes, result=()) for slab in slabs]


def _tosa(write: Writer[Unstack], data: Value) -> list[Value]:
    case, rank = write.case, rank_of(write.case)
    axis = counted_forward(case.attributes.axis, rank)
    slab = data.spec.reshaped(with_length(data.spec.shape, axis, 1))
    starts = (with_length((0,) * rank, axis, index) for index in range(len(case.outputs)))
    slabs = [slice_at(write, data, start, slab.shape, slab) for start in starts]
    return [write.reshape(each, case.outputs[0].shape) for each in slabs]


def _reading(name: str, text: str, index: Callable[[Array], Array], fewest: int) -> Fault:
    """`index` gives the index that each output reads."""

    def move(case: Case[Unstack], data: Array) -> Arrays:
        return unstack(case, data.take(index(np.arange(_count(case))), case.attributes.axis))

    return misplacing(name, text, move, lambda case: _count(case) >= fewest)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    axis = stream.integer(-len(shape), len(shape) - 1)
    yield _call(with_length(shape, axis % len(shape), stream.integer(1, 6)), axis=axis)


_TABLES = Tables(
    directed={
        "axes": [
            _call((3, 3, 3), axis=-2),
            _call((2, 3, 2, 259), axis=1),
            _call((3, 1, 5), axis=1),
        ],
        "scalar": [_call((3,))],
        "rank_5": [_call((2, 3, 2, 5, 3), axis=-1)],
        "empty": [_call((0, 3), axis=1)],
        "many": [_call((19, 33), axis=1)],
        "long": [_call((2, *LONG_COLUMN), axis=0)],
        "dynamic": [_call((3, 4, 2)).with_dynamic(0, 1)],
    },
    edges=_call((5, 2, 7), axis=1),
    classic=lambda shape: [_call(shape, axis=axis) for axis in range(4) if len(shape) == 4],
    random=_random,
    sweep=lambda: [
        _call((3, 2, 5, 4, 6)[:rank], axis=axis)
        for rank in range(1, 6)
        for axis in range(-rank, rank)
    ],
    refusals=[
        Refused(
            _ONE_OUTPUT_PER_INDEX,
            _call((4, 3), axis=0).with_outputs((3,), (3,)),
            also=[_call((2, 3), axis=0).with_outputs((3,), (3,), (3,)).with_dynamic(0)],
        ),
        axis_refused(AXIS_AS_TF_DEMANDS, _call((2, 2), axis=2).with_outputs((2,), (2,))),
    ],
)


def _read_tflite(node: Reading) -> Call:
    node.expect("num", len(node.outputs))
    return node.call(Unstack, 0, axis=node.attribute("axis", 0))


UNSTACK = movement(
    "unstack",
    unstack,
    _shapes,
    [
        tf("Unpack", TYPES, num=_count, axis=lambda case: case.attributes.stated.get("axis")),
        tflite(
            "UNPACK",
            _VERSIONS,
            options="UnpackOptions",
            num=_count,
            axis=lambda c: c.attributes.axis,
        ).unless(when(lambda case: not case.operands[0].size, _NO_EMPTY_INPUT)),
        onnx(_onnx, TYPES),
        tosa(_tosa, TYPES),
    ],
    _TABLES,
    attributes=Unstack,
    readers=[Reader("tflite", "UNPACK", _read_tflite)],
    faults=[
        *axis_faults(_in_equal_parts, fits=lambda case: case.operands[0].size),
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
            lambda case: with_new_axis(case.outputs[0].shape, case.attributes.axis),
        ),
        *length_faults(unstack),
        stride_of_16_bits(running(unstack)),
    ],
    exemptions=[Exemption(_NO_EMPTY_INPUT, formats=["tflite"]).of("empty_tensor_refused")],
)
