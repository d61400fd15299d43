"""Between stored integers and the real numbers that they stand for."""

import math

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.rule import Rule
from verif.core.tensor import Quantization, Shape, TensorSpec

QUANTIZED = (DType.QI8, DType.QU8, DType.QI16)
NO_ZERO_POINT = Rule("16-bit values have no zero point", ("tflite", "tosa"))


def quantized(dtype: DType, shape: Shape, scale: float, zero_point: int = 0) -> TensorSpec:
    """The scale is rounded to float32, in which every format stores it."""
    return TensorSpec(dtype, shape, Quantization((float(np.float32(scale)),), (zero_point,)))


def spanning(dtype: DType, shape: Shape, low: float, high: float) -> TensorSpec:
    """A quantized type gets the parameters that calibration on [low, high] would give it."""
    if not dtype.is_quantized:
        return TensorSpec(dtype, shape)
    if dtype is DType.QI16:  # TFLite and TOSA allow it no zero point.
        return quantized(dtype, shape, max(-low, high) / dtype.highest)
    low, high = min(low, 0), max(high, 0)
    scale = (high - low) / (dtype.highest - dtype.lowest)
    return quantized(dtype, shape, scale, round(dtype.lowest - low / scale))


def has_16_bit_zero_point(*specs: TensorSpec) -> bool:
    return any(spec.dtype is DType.QI16 and zero_point_of(spec).any() for spec in specs)


def real_range(spec: TensorSpec) -> tuple[float, float]:
    """What the ends of a quantized type stand for, in a tensor that has one scale."""
    ends = (spec.dtype.lowest, spec.dtype.highest)
    low, high = (float((end - zero_point_of(spec)) * scale_of(spec)) for end in ends)
    return low, high


def scale_of(spec: TensorSpec) -> Array:
    """In float64, shaped to broadcast over the tensor; 1 if it is not quantized."""
    return _along_axis(spec, spec.quantization.scale if spec.quantization else (1.0,))


def zero_point_of(spec: TensorSpec) -> Array:
    return _along_axis(spec, spec.quantization.zero_point if spec.quantization else (0,))


def centred(spec: TensorSpec, stored: Array) -> Array:
    """Stored integers less their zero point, in int64."""
    return np.asarray(stored.astype(np.int64) - zero_point_of(spec))


def on_stored_scale(spec: TensorSpec, real: Array) -> Array:
    """Not yet rounded."""
    return np.asarray(real / scale_of(spec) + zero_point_of(spec))


def saturated(spec: TensorSpec, steps: Array) -> Array:
    """The inverse of `centred`, clamped to the type."""
    limits = int(spec.dtype.lowest), int(spec.dtype.highest)
    return np.asarray(np.clip(steps + zero_point_of(spec), *limits)).astype(spec.dtype.storage)


def _along_axis(spec: TensorSpec, parameters: tuple[float, ...]) -> Array:
    quantization = spec.quantization
    if quantization is None or (axis := quantization.axis) is None:
        return np.asarray(parameters[0])
    if quantization.block_size is None:
        return np.reshape(parameters, (-1,) + (1,) * (len(spec.shape) - axis - 1))
    blocks = np.reshape(parameters, quantization.parameter_shape(spec.shape))
    return np.asarray(blocks.take(np.arange(spec.shape[axis]) // quantization.block_size, axis))


def input_step(case: Case) -> Array:
    """What one stored step of the first operand is worth."""
    return scale_of(case.operands[0])


def with_power_of_two(spec: TensorSpec, factor: int = 1) -> TensorSpec:
    """With the scale raised to a power of two, times the factor, which makes many results ties."""
    scale = math.ldexp(factor, math.frexp(float(scale_of(spec)))[1])
    return quantized(spec.dtype, spec.shape, scale, int(zero_point_of(spec)))
