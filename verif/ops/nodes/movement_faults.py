"""Faults that any operator that only moves data can have."""

import math

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, Implementation, only_types
from verif.ops import common_faults as common

_ROWS = 2**8
_STRIDES = 2**16
_WORD_TYPES = (DType.F32, DType.I32)


def not_in_tosa(what: str) -> tuple[Exemption]:
    return (Exemption(f"TOSA 1.0 has no {what}", lambda _, format_name: format_name == "tosa"),)


def movement_faults(correct: Implementation) -> list[Fault]:
    return [
        common.tail_dropped(correct, 16),
        common.first_batch_repeated(correct),
        common.minimum_saturated(correct),
        *common.float_edge_faults(correct).values(),
        Fault(
            "row_counter_of_8_bits",
            f"only the first {_ROWS} rows of an output are written",
            common.after(correct, _first_rows),
            lambda case: any(math.prod(spec.shape[:-1]) > _ROWS for spec in case.outputs),
        ),
        Fault(
            "stride_of_16_bits",
            "the input's strides wrap at 65,536",
            common.before(correct, _narrow_strides),
            lambda case: math.prod(case.operands[0].shape[1:]) >= _STRIDES,
        ),
        Fault(
            "moved_with_less_precision",
            "f32 is moved as f16, and i32 as f32",
            common.before(correct, _narrowed),
            lambda case: case.dtype in _WORD_TYPES,
            (only_types(_WORD_TYPES, "narrower types pass through such a path whole"),),
        ),
        Fault(
            "rank_5_refused",
            "a tensor with five axes is refused",
            common.refusing,
            lambda case: len(case.operands[0].shape) > 4,
        ),
        Fault(
            "empty_tensor_refused",
            "an input or output without elements is refused",
            common.refusing,
            lambda case: any(spec.size == 0 for spec in (case.operands[0], *case.outputs)),
            not_in_tosa("empty tensors"),
        ),
    ]


def _first_rows(dtype: DType, values: Array) -> Array:
    rows = values.reshape(math.prod(values.shape[:-1]), values.shape[-1])
    rows[_ROWS:] = 0
    return rows.reshape(values.shape)


def _narrow_strides(dtype: DType, values: Array) -> Array:
    strides = [math.prod(values.shape[axis + 1 :]) % _STRIDES for axis in range(values.ndim)]
    return np.asarray(values.ravel()[np.tensordot(strides, np.indices(values.shape), 1)])


def _narrowed(dtype: DType, values: Array) -> Array:
    return dtype.from_real(values.astype(np.float16 if dtype.is_float else np.float32))
