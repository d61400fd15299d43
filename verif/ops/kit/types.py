"""Short names for the types, for tables of forms."""

from verif.core.dtypes import DType

F32, F16, BF16, BOOL = DType.F32, DType.F16, DType.BF16, DType.BOOL
I8, I16, I32, I48, I64, U8 = DType.I8, DType.I16, DType.I32, DType.I48, DType.I64, DType.U8
QI8, QU8, QI16 = DType.QI8, DType.QU8, DType.QI16
F8E4M3, F8E5M2 = DType.F8E4M3, DType.F8E5M2
I4, U4, QI4, QU4 = DType.I4, DType.U4, DType.QI4, DType.QU4

FP8 = (F8E4M3, F8E5M2)
FLOATS = (F32, F16)
SIGNED = (I8, I16, I32)
INTEGERS = (*SIGNED, U8)


def width(dtype: DType) -> int:
    """In bits, as stored."""
    return 8 * dtype.storage.itemsize
