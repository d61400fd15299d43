"""one_hot: a new axis that holds `on` at each index and `off` elsewhere."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.data import Stream
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.indexing import defects
from verif.ops.indexing.common import CLASSIC_TYPES
from verif.ops.indexing.hot import FAULTS, axis_of, one_hot, operands
from verif.ops.indexing.indices import indexing, wide_in_tosa
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.axes import AXIS_IN_RANGE
from verif.ops.kit.movement.call import Call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.family import cases_of
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.movement.scalars import scalar_edges
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import random_shape, with_new_axis
from verif.ops.kit.types import BF16, BOOL, F32, I8, I32, QI8, QU8, U8

_VERSIONS = dict.fromkeys((F32, I8, I32, U8, BOOL, QI8, QU8), 1)


def _wraps(case: Case) -> str | None:
    is_onnx = case.attributes.get("negative") == "wrap"
    return "only ONNX counts a negative index from the end" if is_onnx else None


def _onnx_obstacle(case: Case) -> str | None:
    if not case.operands[2].shape or case.attributes["depth"] < 1:
        return "ONNX's OneHot takes neither a scalar index nor a depth of 0"
    is_off = case.attributes.get("negative") == "off"
    return "ONNX counts a negative index from the end" if is_off else None


def _native(write: Writer, on: Value, off: Value, indices: Value, *fed: Value) -> Value:
    """The only negative axis that these nodes take is -1."""
    case, stated = write.case, write.case.attributes.get("axis")
    axis = stated if stated in (None, -1) or case.expects_refusal else axis_of(case)
    inputs = indices, parameter(write, "depth"), on, off
    if write.format == "tf":
        types = {"T": case.dtype, "TI": indices.spec.dtype}
        return write("OneHot", *inputs, result=on.spec, axis=axis, **types)
    axis = -1 if axis is None else axis
    return write("ONE_HOT", *inputs, result=on.spec, options="OneHotOptions", axis=axis)


def _onnx(write: Writer, on: Value, off: Value, indices: Value, *fed: Value) -> Value:
    attributes = write.case.attributes
    if on.data is not None and off.data is not None:
        values = write.graph.constant([off.data, on.data], on.spec.dtype)
    else:
        values = write("Concat", *(write.reshape(x, (1,)) for x in (off, on)), axis=0)
    depth = fed[0] if fed else write.graph.constant(attributes["depth"], indices.spec.dtype)
    return write("OneHot", indices, depth, values, result=on.spec, axis=attributes.get("axis"))


def _tosa(write: Writer, on: Value, off: Value, indices: Value) -> Value:
    case, shape = write.case, write.case.outputs[0].shape
    ones = (1,) * len(shape)
    classes = np.arange(shape[axis_of(case)]).reshape(-1, *ones[axis_of(case) + 1 :])
    positions = write.graph.constant(classes.reshape(ones[: axis_of(case)] + classes.shape), I32)
    indices = write.reshape(indices, with_new_axis(indices.spec.shape, axis_of(case)))
    is_on = write("EQUAL", indices, positions, result=BOOL)
    choices = (write.reshape(value, ones) for value in (on, off))
    return write("SELECT", is_on, *choices, result=case.outputs[0])


def _hot(indices: Shape, depth: int, pattern: str = "distinct", **options: Any) -> Call:
    use = indexing((), indices, pattern, depth=depth, **options)
    return use.but(operands=((), *use.operands), constant=(0, 1))


def _value_edges() -> Iterator[Case]:
    for dtype in TYPES:
        for name in (name for name in scalar_edges(dtype) if name != "highest"):
            yield from cases_of(ONE_HOT, _hot((4,), 3, name), [dtype], "directed", "extremes")


def _sweep() -> Iterator[Call]:
    for rank in range(4):
        for axis in range(-rank - 1, rank + 1):
            yield _hot((3, 2, 4)[:rank], 5, axis=axis, wide=axis % 3 == 0)
    yield _hot((5,), 1)
    yield _hot((3,), 0, "outside")
    yield _hot((2, 5), 4, constant=True).but(constant=(), tags=(RUNTIME_PARAMETERS,))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, 1, 3)
    yield _hot(shape, stream.integer(1, 9), axis=stream.integer(-1, len(shape)))


_ONNX = onnx(_onnx, [t for t in TYPES if t is not BF16 and not t.is_quantized]).unless(
    _onnx_obstacle
)

ONE_HOT: Movement = Movement(
    "one_hot",
    one_hot,
    forms=[
        tf(_native, TYPES).unless(_wraps),
        tflite(_native, _VERSIONS).unless(_wraps),
        _ONNX,
        quantized_onnx(_ONNX),
        tosa(_tosa, TYPES).unless(_wraps).unless(wide_in_tosa),
    ],
    directed={
        "axes": [_hot((4, 5), 6, axis=-2), _hot((2, 3, 4), 5, axis=1)],
        "outside": [_hot((20,), 7, "outside"), _hot((20,), 7, "outside", wide=True)],
        "negative": [_hot((9,), 5, "negative", negative=rule) for rule in ("off", "wrap")],
        "rank_5": [_hot((3, 5, 2, 9), 19)],
        "empty": [_hot((0, 3), 4)],
        "long": [_hot((1,), LONG_COLUMN[0])],
        "dynamic": [_hot((3, 4), 5, dynamic=(0,)).but(constant=(), fed=("depth",))],
    },
    edges=_hot((2, 3), 4),
    classic=lambda shape: [_hot(shape, 3, "unit")],
    classic_types=CLASSIC_TYPES,
    random=_random,
    sweep=_sweep,
    sweep_types=(F32,),
    further_cases=_value_edges,
    operands=operands,
    rules=[
        Rule(
            "axis_unchecked",
            AXIS_IN_RANGE,
            [_hot((3,), 4, axis=axis).but(outputs=((3, 4),)) for axis in (2, -3)],
            OUTSIDE_TOSA,
        ),
        Rule(
            "depth_unchecked",
            "the depth is negative",
            [_hot((3,), -4, "outside").but(outputs=((3, 4),))],
            ("tf", "tflite"),
        ),
    ],
    faults=FAULTS,
    harmless=[
        Harmless("first_batch_repeated address_of_16_bits", "the data is two values"),
    ],
    defects=defects.OF_ONE_HOT,
)
