"""What the operators share that keep the elements and their order, and change the shape."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.graph import Value
from verif.ops.kit.calls import input_shape, rank_of
from verif.ops.kit.movement.faults import length_faults, misplacing, misshaping
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16

TFLITE_ANY_TYPE = {dtype: 1 for dtype in TYPES_WITH_I64 if dtype is not BF16}


def reshaped(case: Case, data: Array) -> Array:
    return data.reshape(case.outputs[0].shape)


def tosa_reshape(write: Writer, data: Value) -> Value:
    return write.reshape(data, write.case.outputs[0].shape)


ORDER_FAULTS = (
    misplacing(
        "reshaped_channels_first",
        "a tensor of rank 4 is held channels first, and reshaped in that order",
        lambda case, data: np.moveaxis(data, -1, 1),
        lambda case: rank_of(case) == 4,
    ),
    misplacing(
        "row_padding_kept",
        "rows are held padded to 4 elements, and the padding is taken for data",
        lambda case, data: np.pad(data, [(0, 0)] * (data.ndim - 1) + [(0, -data.shape[-1] % 4)]),
        lambda case: rank_of(case) > 1 and input_shape(case)[-1] % 4,
    ),
)
RESHAPING_FAULTS = (
    *ORDER_FAULTS,
    misshaping("shape_unchanged", "the output has the input's shape", reshaped, input_shape),
    *length_faults(reshaped),
)
