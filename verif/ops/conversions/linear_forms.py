"""The models of quantize and dequantize."""

from functools import partial

import numpy as np

from verif.core.case import Case
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.conversions.common import float_constant
from verif.ops.conversions.linear import Linear, real_type, stored_spec
from verif.ops.kit.arithmetic.quantization import QUANTIZED, scale_of, zero_point_of
from verif.ops.kit.nodes.forms import onnx, tflite
from verif.ops.kit.nodes.requantizing import linear_parameters, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F16, F32, FLOATS, I32, QI8, QI16, QU8

_OPSET_WITH_F16 = 19


def _onnx(op: str, write: Writer[Linear], value: Value) -> Value:
    stored, real = stored_spec(write.case), real_type(write.case)
    if real is F16:
        write.require_opset(_OPSET_WITH_F16)
    scale, zero = linear_parameters(write, stored, real)
    if not write.attributes.omit_defaults:
        return write(op, value, scale, zero, result=stored, axis=write.attributes.axis)
    is_needed = op == "QuantizeLinear" and stored.dtype is not QU8  # It names the type.
    return write(op, value, scale, *[zero] * is_needed, result=stored)


def tflite_quantize(write: Writer, value: Value) -> Value:
    (output,) = write.case.outputs
    version = 3 if scale_of(output).ndim else 2 if output.dtype is QI16 else 1
    return write("QUANTIZE", value, result=output, version=version)


def _tflite_dequantize(write: Writer[Linear], value: Value) -> Value:
    version = {QU8: 1, QI8: 2 if write.attributes.axis is None else 5, QI16: 3}[write.case.dtype]
    return write("DEQUANTIZE", value, result=F32, version=version)


def _tflite_dequantize_obstacle(case: Case[Linear]) -> str | None:
    if real_type(case) is not F32:
        return "TFLite dequantizes only to f32"
    if case.attributes.axis is not None and case.dtype is QI16:
        return "TFLite dequantizes only 8 bits along an axis"
    return None


def _needs_known_axis(case: Case[Linear]) -> str | None:
    stored = stored_spec(case)
    is_unknown = stored.quantization and stored.quantization.axis in stored.dynamic
    return "TFLite needs the length of the scales' axis" if is_unknown else None


def _tosa_quantize(write: Writer, output: TensorSpec, value: Value) -> Value:
    real = value if value.spec.dtype is F32 else write("CAST", value, result=F32)
    steps = write.product(real, float_constant(write, 1 / scale_of(output), real))
    if np.any(zero := zero_point_of(output)):
        steps = write("ADD", steps, float_constant(write, zero, real))
    return write("CAST", steps, result=output)


def _tosa_dequantize(write: Writer, output: TensorSpec, value: Value) -> Value:
    steps = write("CAST", value, result=F32)
    if np.any(zero := zero_point_of(value.spec)):
        steps = write("SUB", steps, float_constant(write, zero, steps))
    real = write.product(steps, float_constant(write, scale_of(value.spec), steps))
    return real if output.dtype is F32 else write("CAST", real, result=output)


def _constant_obstacle(case: Case) -> str | None:
    return None if case.inputs else "converters to TOSA fold a constant's conversion"


QUANTIZE = (
    tflite(tflite_quantize, {F32: 1}).named("QUANTIZE").unless(_needs_known_axis),
    onnx(partial(_onnx, "QuantizeLinear"), FLOATS).named("QuantizeLinear"),
    quantized_tosa(_tosa_quantize, FLOATS),
)
DEQUANTIZE = (
    tflite(_tflite_dequantize, dict.fromkeys(QUANTIZED, 1))
    .named("DEQUANTIZE")
    .unless(_tflite_dequantize_obstacle)
    .unless(_needs_known_axis),
    onnx(partial(_onnx, "DequantizeLinear"), (*QUANTIZED, I32)).named("DequantizeLinear"),
    quantized_tosa(_tosa_dequantize, (*QUANTIZED, I32)).unless(_constant_obstacle),
)
