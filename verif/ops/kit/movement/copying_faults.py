"""Faults that any operator that only moves data can have."""

import math

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, Implementation, only_types
from verif.ops.kit import common_faults as common

_STRIDES = 2**16
_WORD_TYPES = (DType.F32, DType.I32)


def movement_faults(correct: Implementation) -> list[Fault]:
    return [*copying_faults(correct), stride_of_16_bits(correct)]


def stride_of_16_bits(correct: Implementation) -> Fault:
    return Fault(
        "stride_of_16_bits",
        "the input's strides wrap at 65,536",
        common.before(correct, _narrow_strides),
        lambda case: math.prod(case.operands[0].shape[1:]) >= _STRIDES,
    )


def copying_faults(correct: Implementation) -> list[Fault]:
    """Those that small tensors show."""
    return [
        common.tail_dropped(correct, 16),
        common.first_batch_repeated(correct),
        common.minimum_saturated(correct),
        *common.float_edge_faults(correct).values(),
        common.row_counter_of_8_bits(correct),
        Fault(
            "moved_with_less_precision",
            "f32 is moved as f16, and i32 as f32",
            common.before(correct, _narrowed),
            lambda case: case.dtype in _WORD_TYPES,
            (only_types(_WORD_TYPES, "narrower types pass through such a path whole"),),
        ),
        common.RANK_5_REFUSED,
        common.EMPTY_TENSOR_REFUSED,
    ]


def _narrow_strides(dtype: DType, values: Array) -> Array:
    strides = [math.prod(values.shape[axis + 1 :]) % _STRIDES for axis in range(values.ndim)]
    return np.asarray(values.ravel()[np.tensordot(strides, np.indices(values.shape), 1)])


def _narrowed(dtype: DType, values: Array) -> Array:
    return dtype.from_real(values.astype(np.float16 if dtype.is_float else np.float32))
