"""Quantized arithmetic in the formats whose operators do not carry scales: ONNX and TOSA."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.fixed_point import Factor, factor_of
from verif.ops.kit.arithmetic.quantization import QUANTIZED, zero_point_of
from verif.ops.kit.nodes.forms import Form, Recipe, tosa
from verif.ops.kit.nodes.writer import Writer

_UNSIGNED_OFFSET = 128
_OPSET_WITH_BLOCKS = 21
"""And with integers of 4 and of 16 bits."""


def quantized_onnx(floats: Form, types: Collection[DType] = QUANTIZED) -> Form:
    """The float form between DequantizeLinear and QuantizeLinear."""

    def recipe(write: Writer, *operands: Value) -> Value:
        real = floats.recipe(write, *(dequantize_linear(write, value) for value in operands))
        assert isinstance(real, Value)
        output = write.case.outputs[0]
        return quantize_linear(write, real, output) if output.quantization else real

    return replace(floats, types=types, recipe=recipe).unless(_overflows_float32)


def _overflows_float32(case: Case) -> str | None:
    for spec in (*case.operands, *case.outputs):
        if spec.quantization and spec.dtype.is_quantized:
            steps = spec.dtype.highest - spec.dtype.lowest
            if max(spec.quantization.scale) * steps > DType.F32.highest:
                return "ONNX dequantizes to float32, which overflows at this scale"
    return None


def dequantize_linear(write: Writer, value: Value) -> Value:
    spec = value.spec
    if spec.quantization is None:
        return value
    result = replace(spec, dtype=DType.F32, quantization=None)
    return _linear(write, "DequantizeLinear", value, spec, result)


def quantize_linear(write: Writer, value: Value, result: TensorSpec) -> Value:
    return _linear(write, "QuantizeLinear", value, result, result)


def quantized_tosa(signed: Recipe, types: Collection[DType] = QUANTIZED) -> Form:
    """TOSA computes on signed integers only, so qu8 is moved to qi8 and back around `signed`.

    `signed` takes the output's spec, and then the operands.
    """

    def recipe(write: Writer, *operands: Value) -> Value:
        output = write.case.outputs[0]
        made = signed(write, _as_signed(output), *(_moved(write, value) for value in operands))
        assert isinstance(made, Value)
        if output.dtype is not DType.QU8:
            return made
        return flip_sign_bit(write.graph, made, output)

    return tosa(recipe, types)


def rescale(graph: Graph, value: Value, factor: Factor, result: TensorSpec) -> Value:
    """TOSA's RESCALE with single rounding, between the zero points of the two specs."""
    zero_points = [int(zero_point_of(spec)) for spec in (value.spec, result)]
    return rescale_between(graph, value, factor, result, zero_points)


def flip_sign_bit(graph: Graph, value: Value, result: TensorSpec) -> Value:
    """From unsigned to signed 8 bits or back, keeping the order of the values."""
    zero_points = [_UNSIGNED_OFFSET * (s.dtype.plain is DType.U8) for s in (value.spec, result)]
    return rescale_between(graph, value, factor_of(1.0), result, zero_points)


def rescale_between(
    graph: Graph, value: Value, factor: Factor, result: TensorSpec, zero_points: list[int]
) -> Value:
    """A 48-bit value needs a factor with a 16-bit multiplier."""
    types = value.spec.dtype.plain, result.dtype.plain
    scale32 = types[0] is not DType.I48
    return graph.node(
        "RESCALE",
        [
            value,
            graph.constant(np.ravel(factor.multiplier), DType.I32 if scale32 else DType.I16),
            graph.constant(np.ravel(factor.shift), DType.I8),
            *(graph.constant([z], dtype) for z, dtype in zip(zero_points, types, strict=True)),
        ],
        replace(result, shape=value.spec.shape),
        scale32=scale32,
        rounding_mode="SINGLE_ROUND",
        per_channel=np.size(factor.shift) > 1,
        input_unsigned=types[0] is DType.U8,
        output_unsigned=types[1] is DType.U8,
    )


def linear_parameters(write: Writer, stored: TensorSpec, real: DType = DType.F32) -> list[Value]:
    """The scale and zero point that QuantizeLinear and DequantizeLinear take."""
    assert stored.quantization is not None
    if stored.dtype.bits in (4, 16) or stored.quantization.block_size:
        write.require_opset(_OPSET_WITH_BLOCKS)
    shape: Shape = () if stored.quantization.axis is None else (-1,)
    if stored.quantization.block_size:
        shape = stored.quantization.parameter_shape(stored.shape)
    scale = write.graph.constant(real.from_real(stored.quantization.scale).reshape(shape), real)
    zero = write.graph.constant(np.reshape(stored.quantization.zero_point, shape), stored.dtype)
    return [scale, zero]


def _linear(write: Writer, op: str, value: Value, stored: TensorSpec, result: TensorSpec) -> Value:
    assert stored.quantization is not None
    parameters = linear_parameters(write, stored)
    axis, block_size = stored.quantization.axis, stored.quantization.block_size
    return write(op, value, *parameters, result=result, axis=axis, block_size=block_size)


def _as_signed(spec: TensorSpec) -> TensorSpec:
    if spec.dtype is not DType.QU8 or spec.quantization is None:
        return spec
    moved = tuple(zero - _UNSIGNED_OFFSET for zero in spec.quantization.zero_point)
    return replace(spec, dtype=DType.QI8, quantization=replace(spec.quantization, zero_point=moved))


def _moved(write: Writer, value: Value) -> Value:
    if value.spec.dtype is not DType.QU8:
        return value
    signed = _as_signed(value.spec)
    if value.data is None:
        return flip_sign_bit(write.graph, value, signed)
    stored = value.data.astype(np.int16) - _UNSIGNED_OFFSET
    return write.graph.constant(stored, signed.dtype, signed.quantization)
