"""CenterCropPad, step by step: find the output's shape, centre the overlap, and copy it."""

from collections.abc import Callable
from functools import partial
from operator import lt
from typing import Any, Literal, NamedTuple

import numpy as np

from verif.core.attributes import Attributes, filled_in
from verif.core.call import Call
from verif.core.dtypes import Array
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import rank_of
from verif.ops.kit.shapes import counted_forward

Offset = Callable[[int, int], int]
"""A position on an axis, from its length and its target."""


class CenterCropPad(Attributes):
    shape: tuple[int, ...]
    """The target length for each of `axes`."""
    shape_type: Literal["i32", "i64"] = filled_in("i64")
    """The type in which the models hold `shape`."""
    axes: tuple[int, ...] | None = None
    """Every axis unless stated."""
    fed: Literal["shape"] | None = None
    """The attribute that the models take as an input."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return (self.fed,) if self.fed else ()

    def defaults(self, call: Call) -> dict[str, Any]:
        return {"axes": tuple(range(rank_of(call)))}


# Only ONNX has the operator, so only ONNX has rules for it.
_rule = partial(Rule, formats=("onnx",), elsewhere="the format has no such rule")
AXES_IN_RANGE = _rule("each axis must lie in [-rank, rank - 1]", fault="axes_unchecked")
LENGTH_FOR_EACH_GIVEN_AXIS = _rule(
    "shape must have one length for each of axes", fault="shape_length_unchecked"
)
LENGTH_FOR_EVERY_AXIS = _rule(
    "without axes, shape must have one length for each axis of the input",
    fault="shape_length_unchecked",
)
INTEGER_SHAPE = _rule("shape must be int32 or int64")
SHAPE_OF_RANK_1 = _rule("shape must have rank 1")
NO_REPEATED_AXIS = _rule("an axis is repeated", advisory=True)
NO_NEGATIVE_LENGTH = _rule("a length in shape is negative", advisory=True)


class Overlap(NamedTuple):
    """On one axis, `kept` elements move from position `source` to position `destination`."""

    source: int
    destination: int
    kept: int


def infer(call: Call[CenterCropPad]) -> list[TensorSpec]:
    stated, data, axes = call.attributes, call.operands[0], axes_of(call)
    require(axes, "there must be at least one axis to crop or pad")
    AXES_IN_RANGE.require(all(0 <= axis < len(data.shape) for axis in axes))
    NO_REPEATED_AXIS.require(len(set(axes)) == len(axes))
    one_for_each = LENGTH_FOR_EVERY_AXIS if stated.axes is None else LENGTH_FOR_EACH_GIVEN_AXIS
    one_for_each.require(len(stated.shape) == len(axes))
    NO_NEGATIVE_LENGTH.require(min(stated.shape) >= 0)
    INTEGER_SHAPE.require(stated.shape_type in ("i32", "i64"))
    for spec in call.parameters.values():
        SHAPE_OF_RANK_1.require(len(spec.shape) == 1)
        require(spec.dtype == stated.shape_type, "the input for shape must be of shape_type")
    unknown = {*data.dynamic, *axes} if stated.fed else {*data.dynamic} - {*axes}
    return [call.output(output_shape(call), sorted(unknown))]


def axes_of(call: Call[CenterCropPad]) -> list[int]:
    axes, rank = call.attributes.axes, rank_of(call)
    return [counted_forward(axis, rank) for axis in (range(rank) if axes is None else axes)]


def output_shape(call: Call[CenterCropPad]) -> Shape:
    targets = dict(zip(axes_of(call), call.attributes.shape, strict=True))
    return tuple(targets.get(axis, length) for axis, length in enumerate(call.operands[0].shape))


def crop_start(length: int, target: int) -> int:
    """An odd element is removed at the end."""
    return max(length - target, 0) // 2


def pad_before(length: int, target: int) -> int:
    """An odd element is added at the end."""
    return max(target - length, 0) // 2


def overlaps(
    shape: Shape, targets: Shape, crop: Offset = crop_start, pad: Offset = pad_before
) -> list[Overlap]:
    return [
        Overlap(crop(length, target), pad(length, target), min(length, target))
        for length, target in zip(shape, targets, strict=True)
    ]


def centred(
    call: Call[CenterCropPad], data: Array, crop: Offset = crop_start, pad: Offset = pad_before
) -> Array:
    result = np.full(output_shape(call), call.operands[0].stored_zero, data.dtype)
    spans = overlaps(data.shape, result.shape, crop, pad)
    source = tuple(slice(span.source, span.source + span.kept) for span in spans)
    destination = tuple(slice(span.destination, span.destination + span.kept) for span in spans)
    result[destination] = data[source]
    return result


def is_static(call: Call) -> bool:
    return not call.parameters and not call.operands[0].dynamic


def crops(call: Call) -> bool:
    return any(map(lt, call.outputs[0].shape, call.operands[0].shape))


def pads(call: Call) -> bool:
    return any(map(lt, call.operands[0].shape, call.outputs[0].shape))
