"""TensorFlow's DataType numbers, which its graphs and its C interface share."""

from verif.core.dtypes import DType

TF_TYPES = {
    DType.F32: 1,
    DType.I32: 3,
    DType.U8: 4,
    DType.I16: 5,
    DType.I8: 6,
    DType.I64: 9,
    DType.BOOL: 10,
    DType.BF16: 14,
    DType.F16: 19,
}
