"""ONNX's products take a vector as a row or a column, and leave that axis out of the result."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from verif.core.answer import Expected, Interval
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.dot_products.translation import Translation
from verif.ops.kit.operator import Operator

C = TypeVar("C", bound=Call)


def _has_vector(call: Call) -> bool:
    return any(len(spec.shape) == 1 for spec in call.operands[:2])


def _added_axes(call: Call) -> list[int]:
    """Of the result, from its end, outermost first."""
    return [at - 2 for at, spec in enumerate(call.operands[:2]) if len(spec.shape) == 1]


def _with_axis(spec: TensorSpec, from_end: int) -> TensorSpec:
    at = len(spec.shape) + 1 + from_end
    dynamic = tuple(axis + (axis >= at) for axis in spec.dynamic)
    return replace(spec, shape=(*spec.shape[:at], 1, *spec.shape[at:]), dynamic=dynamic)


def _without_axis(spec: TensorSpec, from_end: int) -> TensorSpec:
    at = len(spec.shape) + from_end
    dynamic = tuple(axis - (axis > at) for axis in spec.dynamic if axis != at)
    return replace(spec, shape=(*spec.shape[:at], *spec.shape[at + 1 :]), dynamic=dynamic)


def _as_matrices(call: C) -> C:
    if not _has_vector(call):
        return call
    operands, outputs = list(call.operands), call.outputs
    for axis in reversed(_added_axes(call)):
        operands[axis + 2] = _with_axis(operands[axis + 2], axis)
        outputs = tuple(_with_axis(spec, axis) for spec in outputs)
    return call.but(operands=tuple(operands), outputs=outputs)


def _operands(case: Case, operands: Arrays) -> Arrays:
    return [x.reshape(s.shape) for x, s in zip(operands, _as_matrices(case).operands, strict=True)]


def _result(case: Case, values: Array) -> Array:
    """A fault may have given it any shape."""
    is_whole = values.shape == _as_matrices(case).outputs[0].shape
    return values.reshape(case.outputs[0].shape) if is_whole else values


def _expected(case: Case, expected: Expected) -> Expected:
    intervals = (
        Interval(_result(case, low), _result(case, high)) for low, high in expected.intervals
    )
    return Expected(_result(case, expected.values), tuple(intervals))


def _infer(operator: Operator, call: Call) -> Sequence[TensorSpec]:
    if not _has_vector(call):
        return operator.infer(call)
    turns = (call.attributes.stated.get(name) for name in ("transpose_a", "transpose_b"))
    require(not any(turns), "a product with a vector has no transposes")
    b = call.operands[1]
    has_one_scale = not b.quantization or b.quantization.axis is None
    require(len(b.shape) > 1 or has_one_scale, "a vector must have one scale")
    (output,) = operator.infer(_as_matrices(call))
    for axis in _added_axes(call):
        output = _without_axis(output, axis)
    return [output]


def _calibrate(operator: Operator, call: Call) -> Call:
    twin = operator.calibrate(_as_matrices(call))
    if not _has_vector(call):
        return twin

    def scaled(own: TensorSpec, other: TensorSpec) -> TensorSpec:
        return replace(own, quantization=other.quantization)

    return call.but(
        operands=tuple(map(scaled, call.operands, twin.operands)),
        outputs=tuple(map(scaled, call.outputs, twin.outputs)),
    )


def _fill(operator: Operator, case: Case, stream: Stream) -> Arrays:
    operands = operator.fill(_as_matrices(case), stream)
    return [x.reshape(spec.shape) for x, spec in zip(operands, case.operands, strict=False)]


def with_vectors(operator: Operator) -> Operator:
    """For a finished operator. Its ONNX forms must take vectors themselves."""
    translation = Translation(_has_vector, _as_matrices, _operands, _result, _expected)
    return replace(
        translation.of(operator),
        infer=partial(_infer, operator),
        calibrate=partial(_calibrate, operator),
        fill=partial(_fill, operator),
        meant_for=lambda call: [
            name for name in operator.meant_for(call) if name == "onnx" or not _has_vector(call)
        ],
    )
