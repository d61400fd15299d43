"""Layers whose weights or bias have another type than is usual, as quantizers leave them."""

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.ops.kit.types import F16, F32, I32, I64, QI8, QI16, QU8


def weight_types(dtype: DType) -> list[DType]:
    """The usual one is first."""
    return {QI16: [QI8], QU8: [QU8, QI8], F32: [F32, QI8, F16]}.get(dtype, [dtype])


def bias_types(dtype: DType) -> list[DType]:
    """The usual one is first."""
    return {QI16: [I64, I32], F32: [F32, F16], F16: [F16]}.get(dtype, [I32])


def is_unsigned_by_signed(call: Call) -> bool:
    return call.dtype is QU8 and call.operands[1].dtype is QI8


def is_hybrid(call: Call) -> bool:
    """TFLite's word for a float input with quantized weights."""
    return call.dtype is F32 and call.operands[1].dtype is QI8


def has_f16_weights(call: Call) -> bool:
    return call.dtype is F32 and any(spec.dtype is F16 for spec in call.operands[1:])


def has_narrow_bias(call: Call) -> bool:
    """Then LiteRT keeps a sum of 16-bit values in 32 bits too."""
    return call.dtype is QI16 and any(spec.dtype is I32 for spec in call.operands[2:])


def has_48_bit_sums(call: Call) -> bool:
    return call.dtype is QI16 and not has_narrow_bias(call)
