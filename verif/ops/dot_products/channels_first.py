"""`layout = "NCHW"`: a convolution with ONNX's own order of axes, and so a model of one node.

The family works channels-last. Such a call is turned into that order, and its results back.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, Implementation, only_formats
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.dot_products.convolution import Dense
from verif.ops.dot_products.family import CHANNELS_MATCH
from verif.ops.dot_products.translation import Translation
from verif.ops.kit.operator import Operator

C = TypeVar("C", bound=Call[Dense])
_ONLY_ONNX = only_formats(["onnx"], "only ONNX has channels-first models")


def is_channels_first(call: Call[Dense]) -> bool:
    return call.attributes.layout == "NCHW"


def as_channels_last(call: C) -> C:
    return _turned(call, 1, -1).with_attributes(layout=None) if is_channels_first(call) else call


def as_channels_first(call: C) -> C:
    return _turned(call, -1, 1).with_attributes(layout="NCHW")


def exchanged_channels(weights: Array, groups: int) -> Array:
    """In each group of channels-first weights, exchanges the axes of inputs and outputs."""
    outer, inner, *kernel = weights.shape
    split = weights.reshape(groups, outer // groups, inner, *kernel)
    return split.swapaxes(1, 2).reshape(groups * inner, outer // groups, *kernel)


def moved(spec: TensorSpec, source: int, target: int) -> TensorSpec:
    if (rank := len(spec.shape)) < 2:  # A stated output need not have its shape.
        return spec
    order = [axis for axis in range(rank) if axis != source % rank]
    order.insert(target % rank, source % rank)
    shape = tuple(spec.shape[axis] for axis in order)
    return replace(spec, shape=shape, dynamic=tuple(sorted(map(order.index, spec.dynamic))))


def _exchanged(spec: TensorSpec, groups: int) -> TensorSpec:
    outer, inner, *kernel = spec.shape
    quantization = spec.quantization
    if quantization and quantization.axis is not None:
        quantization = replace(quantization, axis=1 - quantization.axis)
    shape = (inner * groups, outer // groups, *kernel)
    return replace(spec, shape=shape, quantization=quantization)


def _turned(call: C, source: int, target: int) -> C:
    """With the channels' axis moved."""
    (image, weights, *bias), layer = call.operands, call.attributes
    if layer.is_transposed and source == 1:
        weights = _exchanged(weights, layer.group_count)
    weights = moved(weights, source, target)
    if layer.is_transposed and target == 1:
        weights = _exchanged(weights, layer.group_count)
    outputs = tuple(moved(spec, source, target) for spec in call.outputs)
    return call.but(operands=(moved(image, source, target), weights, *bias), outputs=outputs)


def _first(values: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(values, -1, 1))


def _operands_last(case: Case[Dense], operands: Arrays) -> Arrays:
    image, weights, *bias = operands
    if case.attributes.is_transposed:
        weights = exchanged_channels(weights, case.attributes.group_count)
    return [*(np.ascontiguousarray(np.moveaxis(x, 1, -1)) for x in (image, weights)), *bias]


def _expected_first(case: Case, expected: Expected) -> Expected:
    intervals = (Interval(_first(low), _first(high)) for low, high in expected.intervals)
    return Expected(_first(expected.values), tuple(intervals))


TRANSLATION = Translation(
    is_channels_first, as_channels_last, _operands_last, lambda _, x: _first(x), _expected_first
)


def _infer(operator: Operator, call: Call[Dense]) -> Sequence[TensorSpec]:
    if not is_channels_first(call):
        return operator.infer(call)
    weights, layer = call.operands[1], call.attributes
    require(len(weights.shape) > 2, "the weights must have two axes of channels and the kernel's")
    require(layer.group_count > 0, "groups must be at least 1")
    CHANNELS_MATCH.require(not layer.is_transposed or weights.shape[0] % layer.group_count == 0)
    axis = int(layer.is_transposed)
    is_along_outputs = not weights.quantization or weights.quantization.axis in (None, axis)
    require(is_along_outputs, f"the weights' scales must lie along axis {axis}")
    return [moved(spec, -1, 1) for spec in operator.infer(as_channels_last(call))]


def _calibrate(operator: Operator, call: Call[Dense]) -> Call:
    calibrated = operator.calibrate(as_channels_last(call))
    return as_channels_first(calibrated) if is_channels_first(call) else calibrated


def _fill(operator: Operator, case: Case[Dense], stream: Stream) -> Arrays:
    image, weights, *bias = operands = operator.fill(as_channels_last(case), stream)
    if not is_channels_first(case):
        return operands
    weights = _first(weights)
    if case.attributes.is_transposed:
        weights = exchanged_channels(weights, case.attributes.group_count)
    return [_first(image), weights, *bias]


def _layout_faults(right: Implementation) -> list[Fault]:
    """`right` takes either layout."""

    def misread(position: int, case: Case, operands: Arrays) -> Arrays:
        spoiled, shape = list(operands), operands[position].shape
        spoiled[position] = _first(operands[position].reshape(shape[0], *shape[2:], shape[1]))
        return right(case, spoiled)

    def left_last(case: Case, operands: Arrays) -> Arrays:
        return [np.moveaxis(x, 1, -1).reshape(x.shape) for x in right(case, operands)]

    rows: tuple[tuple[str, str, Implementation], ...] = (
        ("layout_ignored", "an NCHW input is taken as NHWC", partial(misread, 0)),
        ("weights_channels_last", "OIHW weights are taken as OHWI", partial(misread, 1)),
        ("result_left_channels_last", "an NCHW result is written as NHWC", left_last),
    )
    return [Fault(*row, is_channels_first, (_ONLY_ONNX,)) for row in rows]


def with_channels_first(operator: Operator, right: Implementation) -> Operator:
    """For a finished operator. Its ONNX forms must take either layout themselves."""
    translated = TRANSLATION.of(operator)
    return replace(
        translated,
        infer=partial(_infer, operator),
        calibrate=partial(_calibrate, operator),
        meant_for=lambda call: [
            name
            for name in operator.meant_for(call)
            if name == "onnx" or not is_channels_first(call)
        ],
        fill=partial(_fill, operator),
        words=lambda call: (
            *operator.words(as_channels_last(call)),
            (call.attributes.layout or "").lower(),
        ),
        faults=[*translated.faults, *_layout_faults(TRANSLATION.running(right))],
    )
