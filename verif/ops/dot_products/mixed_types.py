"""Calls whose tensors differ in type, as quantizers leave them and as TOSA's tables list them."""

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.ops.kit.types import BF16, F16, F32, FP8, I4, I8, I16, I32, I48, I64, QI4, QI8, QI16, QU8

IEEE_AND_BF16 = (F32, F16, BF16)
UNSCALED = (I8, I16)
TOSA_ONLY = (*FP8, *UNSCALED)
"""Their sums are given as they are, in a wider type."""
_WIDER = {I8: I32, I16: I48} | dict.fromkeys(FP8, F16)
_WEIGHTS = {
    F32: [F32, QI8, F16],
    I8: [I8, I4],
    I16: [I8],
    QI8: [QI8, QI4],
    QU8: [QU8, QI8],
    QI16: [QI8, QI4],
}


def weight_types(dtype: DType) -> list[DType]:
    """The usual one is first."""
    return _WEIGHTS.get(dtype, [dtype])


def bias_types(dtype: DType) -> list[DType]:
    """The usual one is first."""
    own = {QI8: [I32], QU8: [I32], QI16: [I64, I32], F32: [F32, F16]}
    return own.get(dtype, [_WIDER.get(dtype, dtype)])


def output_type(call: Call) -> DType:
    return DType(call.attributes.stated.get("out_type") or _WIDER.get(call.dtype, call.dtype))


def is_widening(call: Call) -> bool:
    """Only TOSA has a result that is wider than the input."""
    return output_type(call) is not call.dtype


def accumulator_type(call: Call) -> DType:
    of_floats = DType(call.attributes.stated.get("acc_type") or F32)
    return _WIDER.get(call.dtype.plain, of_floats if call.dtype.is_float else I32)


def is_unsigned_by_signed(call: Call) -> bool:
    return call.dtype is QU8 and call.operands[1].dtype is QI8


def is_hybrid(call: Call) -> bool:
    """TFLite's word for a float input with quantized weights."""
    return call.dtype is F32 and call.operands[1].dtype is QI8


def has_f16_weights(call: Call) -> bool:
    return call.dtype is F32 and any(spec.dtype is F16 for spec in call.operands[1:])


def has_4_bit_weights(call: Call) -> bool:
    return call.operands[1].dtype.bits == 4


def has_narrow_bias(call: Call) -> bool:
    """Then LiteRT keeps a sum of 16-bit values in 32 bits too."""
    return call.dtype is QI16 and any(spec.dtype is I32 for spec in call.operands[2:])


def has_48_bit_sums(call: Call) -> bool:
    return call.dtype.plain is I16 and not has_narrow_bias(call)
