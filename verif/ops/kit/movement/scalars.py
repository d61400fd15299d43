"""Data for an operand that is one value, and so can be only one edge of its type at a time."""

import math

import numpy as np

from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec


def scalar_edges(dtype: DType) -> dict[str, float]:
    """By the name of the case's pattern."""
    ends = {"lowest": dtype.lowest, "highest": dtype.highest}
    if not dtype.is_float:
        return ends
    tiny = dtype.smallest_normal / 2
    infinity = {"infinity": -math.inf} if dtype.has_infinity else {}
    return ends | infinity | {"negative_zero": -0.0, "subnormal": tiny, "nan": math.nan}


def scalar_value(spec: TensorSpec, pattern: str, stream: Stream) -> Array:
    """The edge that the pattern names, or else a value that no default or narrower copy equals."""
    dtype = spec.dtype
    if pattern in scalar_edges(dtype):
        return dtype.from_real(scalar_edges(dtype)[pattern])
    if dtype is DType.BOOL:
        return np.array(True)
    while True:
        value = distinct(spec, stream)
        real = float(dtype.to_real(value))
        defaults = (0, 1, *(spec.quantization.zero_point if spec.quantization else ()))
        is_whole_float = dtype.is_float and real.is_integer()
        has_like_bytes = value.itemsize > 1 and len(set(value.tobytes())) == 1
        if not (real in defaults or is_whole_float or has_like_bytes):
            return value
