"""Faults in walking over the tensors of an elementwise operator, whatever it computes."""

import numpy as np

from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, Implementation
from verif.ops.kit import faults as common

_LANES = 8


def layout_faults(correct: Implementation) -> list[Fault]:
    """They need `shapes.PAST_COUNTERS`, rank 5, and a scalar, an empty and a dynamic shape."""
    return [
        common.tail_dropped(correct, 16),
        common.first_batch_repeated(correct),
        common.row_counter_of_8_bits(correct),
        common.element_counter_of_16_bits(correct),
        Fault(
            "column_counter_of_8_bits",
            "the index along the innermost axis wraps at 256",
            common.after(correct, lambda _, x: x[..., np.arange(x.shape[-1]) % 2**8]),
            lambda case: case.outputs[0].shape[-1:] > (2**8,),
        ),
        Fault(
            "last_vector_stale",
            f"elements go in vectors of {_LANES}, and a partial last one repeats the one before",
            common.after(correct, _stale_tail),
            lambda case: case.outputs[0].size > _LANES and case.outputs[0].size % _LANES,
        ),
        Fault(
            "written_column_major",
            "the output is written with its first axis innermost",
            common.after(correct, lambda _, x: x.T.reshape(x.shape)),
            lambda case: sum(length > 1 for length in case.outputs[0].shape) > 1,
        ),
        Fault(
            "scalar_refused",
            "a result without axes is refused",
            common.refusing,
            lambda case: not case.outputs[0].shape,
        ),
        common.UNKNOWN_LENGTH_REFUSED,
        common.RANK_5_REFUSED,
        common.EMPTY_TENSOR_REFUSED,
    ]


def _stale_tail(dtype: DType, values: Array) -> Array:
    flat = values.ravel()
    whole = flat.size // _LANES * _LANES
    flat[whole:] = flat[whole - _LANES : flat.size - _LANES]
    return flat.reshape(values.shape)
