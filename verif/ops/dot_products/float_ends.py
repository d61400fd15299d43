"""A quantized layer that takes and gives floats, as a quantizer leaves a whole model.

Its input is quantized first and its result dequantized last. In between it is the usual call.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, Interval, between
from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault, Implementation, only_formats, only_kernels
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.dot_products.translation import Translation
from verif.ops.kit.arithmetic.quantization import (
    centred,
    quantized,
    saturated,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.nodes.requantizing import dequantize_linear, quantize_linear
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, QI8, QU8

C = TypeVar("C", bound=Call)
_FORMATS = ("tflite", "onnx")
_FARTHEST = 2.0**20
_OFF_THE_STEP = 0.45


class FloatEnds(Attributes):
    input_scale: Float32 | None = None
    """For an f32 input in a qi8 or qu8 call: the scale that it is quantized to."""
    input_zero_point: int | None = None
    output_scale: Float32 | None = None
    """The scale of the result, before it is dequantized to f32."""
    output_zero_point: int | None = None


def has_float_ends(call: Call) -> bool:
    return call.dtype.is_quantized and call.operands[0].dtype is F32


def as_float_ends(call: Call) -> Call:
    """From a quantized call with all its scales."""
    (data, *others), (output,) = call.operands, call.outputs
    floats = [replace(spec, dtype=F32, quantization=None) for spec in (data, output)]
    return call.but(operands=(floats[0], *others), outputs=(floats[1],)).with_attributes(
        input_scale=float(scale_of(data)),
        input_zero_point=data.stored_zero,
        output_scale=float(scale_of(output)),
        output_zero_point=output.stored_zero,
    )


def _as_quantized(call: C) -> C:
    if not has_float_ends(call):
        return call

    def stored(spec: TensorSpec, scale: float, zero_point: int | None) -> TensorSpec:
        quantization = quantized(call.dtype, (), scale, zero_point or 0).quantization
        return replace(spec, dtype=call.dtype, quantization=quantization)

    (data, *others), ends = call.operands, call.attributes
    return call.but(
        operands=(stored(data, ends.input_scale, ends.input_zero_point), *others),
        outputs=tuple(stored(s, ends.output_scale, ends.output_zero_point) for s in call.outputs),
    )


def _steps(case: Case, data: Array) -> Array:
    steps = F32.to_real(data) / scale_of(_as_quantized(case).operands[0])
    return np.asarray(np.clip(steps, -_FARTHEST, _FARTHEST))


def _quantized_operands(
    case: Case, operands: Arrays, rounding: Callable[[Array], Array] = np.rint
) -> Arrays:
    data, *others = operands
    return [saturated(_as_quantized(case).operands[0], rounding(_steps(case, data))), *others]


def _dequantized(case: Case, stored: Array) -> Array:
    return F32.from_real(load(_as_quantized(case).outputs[0], stored))


def _dequantized_answer(case: Case, expected: Expected) -> Expected:
    """Each accepted step, and nothing between two. The zero point may be scaled apart."""
    (output,) = _as_quantized(case).outputs
    offset = zero_point_of(output) * scale_of(output)

    def around(stored: Array) -> Interval:
        real = load(output, stored)
        error = FLOAT32_ROUNDING * (np.abs(real + offset) + np.abs(offset))
        return between(real, real - error, real + error, F32).intervals[0]

    intervals = [
        around(np.minimum(low.astype(np.int64) + step, high))
        for low, high in expected.accepted
        for step in range(int((high.astype(np.int64) - low).max(initial=0)) + 1)
    ]
    return Expected(_dequantized(case, expected.values), tuple(intervals))


_TRANSLATION = Translation(
    has_float_ends, _as_quantized, _quantized_operands, _dequantized, _dequantized_answer
)


def _infer(operator: Operator, call: Call[FloatEnds]) -> Sequence[TensorSpec]:
    ends = call.attributes
    if not has_float_ends(call):
        rule = "the input's and output's scales are attributes only for a quantized call on f32"
        require(ends.stated.keys().isdisjoint(FloatEnds.fields()), rule)
        return operator.infer(call)
    for scale in (ends.input_scale, ends.output_scale):
        require(scale and scale > 0, "an f32 input needs a positive input_scale and output_scale")
    for zero in (ends.input_zero_point or 0, ends.output_zero_point or 0):
        require(call.dtype.lowest <= zero <= call.dtype.highest, "a zero point must fit the type")
    return [replace(spec, dtype=F32) for spec in operator.infer(_as_quantized(call))]


def _calibrate(operator: Operator, call: Call) -> Call:
    calibrated = operator.calibrate(_as_quantized(call))
    if not has_float_ends(call):
        return calibrated
    return call.but(operands=(call.operands[0], *calibrated.operands[1:]))


def _fill(operator: Operator, case: Case, stream: Stream) -> Arrays:
    """Off the steps, and where a value is at an end of the type, far past it."""
    inner = _as_quantized(case)
    stored, *others = operands = operator.fill(inner, stream)
    if not has_float_ends(case):
        return operands
    spec = inner.operands[0]
    noise = stream.uniform(spec.size, -_OFF_THE_STEP, _OFF_THE_STEP).reshape(spec.shape)
    past = (stored == spec.dtype.highest).astype(int) - (stored == spec.dtype.lowest)
    return [F32.from_real((centred(spec, stored) + noise + 100 * past) * scale_of(spec)), *others]


def _check_values(operator: Operator, case: Case, operands: Arrays) -> None:
    if has_float_ends(case):
        require(not np.isnan(operands[0]).any(), "no input may be NaN, which cannot be quantized")
        steps, spec = _steps(case, operands[0]), _as_quantized(case).operands[0]
        error = 3 * FLOAT32_ROUNDING * (np.abs(steps) + abs(spec.stored_zero))
        low, high = (saturated(spec, np.rint(steps + each)) for each in (-error, error))
        rule = "no input may be so near a half step that float32 can round it either way"
        require(np.array_equal(low, high), rule)
    operator.check_values(case, operands)


def _between_conversions(form: Form) -> Form:
    def recipe(write: Writer, data: Value, *others: Value) -> Value | Sequence[Value]:
        if not has_float_ends(write.case):
            return form.recipe(write, data, *others)
        inner, is_onnx = _as_quantized(write.case), write.format == "onnx"
        spec = inner.operands[0]
        data = (
            quantize_linear(write, data, spec) if is_onnx else write("QUANTIZE", data, result=spec)
        )
        made = form.recipe(replace(write, case=inner), data, *others)
        assert isinstance(made, Value)
        made.spec = inner.outputs[0]
        if is_onnx:
            return dequantize_linear(write, made)
        return write("DEQUANTIZE", made, result=F32, version=2 if inner.dtype is QI8 else 1)

    return replace(form, recipe=recipe, obstacle=_TRANSLATION.on_call(form.obstacle))


def _faults(right: Implementation) -> Iterator[Fault]:
    """`right` is for a quantized call."""

    def quantizing(wrong: Callable[[Case, Arrays], Arrays]) -> Implementation:
        return replace(_TRANSLATION, operands=wrong).running(right)

    def wrapping(case: Case, operands: Arrays) -> Arrays:
        spec = _as_quantized(case).operands[0]
        steps = np.rint(_steps(case, operands[0])).astype(np.int64) + spec.stored_zero
        return [steps.astype(spec.dtype.storage), *operands[1:]]

    def uncentred(case: Case, stored: Array) -> Array:
        return F32.from_real(stored * scale_of(_as_quantized(case).outputs[0]))

    reason = "only ONNX and TFLite have 8-bit models with float ends"
    scope = only_kernels((QI8, QU8), reason), only_formats(_FORMATS, reason)
    truncating = partial(_quantized_operands, rounding=np.trunc)
    for name, explanation, run in (
        ("float_input_truncated", "an f32 input is quantized toward zero", quantizing(truncating)),
        ("float_input_wraps", "an f32 input past the range wraps", quantizing(wrapping)),
        (
            "float_output_keeps_zero_point",
            "the result is dequantized without its zero point",
            replace(_TRANSLATION, result=uncentred).running(right),
        ),
    ):
        yield Fault(name, explanation, run, has_float_ends, scope)


def with_float_ends(operator: Operator, right: Implementation) -> Operator:
    """For a finished layer, whose attributes are `FloatEnds`."""
    translated, (data, *others) = _TRANSLATION.of(operator), operator.operands
    return replace(
        translated,
        operands=[replace(data, types=lambda t: [t, F32] if t in (QI8, QU8) else [t]), *others],
        infer=partial(_infer, operator),
        calibrate=partial(_calibrate, operator),
        check_values=partial(_check_values, translated),
        forms=[_between_conversions(form) for form in operator.forms],
        meant_for=lambda call: [
            name
            for name in operator.meant_for(call)
            if name in _FORMATS or not has_float_ends(call)
        ],
        fill=partial(_fill, operator),
        words=lambda call: (*operator.words(_as_quantized(call)), "f32ends" * has_float_ends(call)),
        faults=[*translated.faults, *_faults(right)],
    )
