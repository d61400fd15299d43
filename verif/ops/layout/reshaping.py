"""What reshape and expand_dims share: the elements keep their order."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.tensor import Shape
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing, misshaping
from verif.ops.kit.movement.faults import narrow_lengths
from verif.ops.kit.movement.faults import Move
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16

TFLITE_ANY_TYPE = {dtype: 1 for dtype in TYPES if dtype is not BF16}


def to_output_shape(write: Writer, data: Value) -> Value:
    return write.reshape(data, write.case.outputs[0].shape)


def reshaping_faults(move: Move) -> list[Fault]:
    def wrong(case: Case, data: Array) -> Array:
        return np.moveaxis(data, -1, 1)

    text = "a tensor of rank 4 is held channels first, and reshaped in that order"
    return [
        misplacing("reshaped_channels_first", text, wrong, lambda case: rank_of(case) == 4),
        misplacing(
            "row_padding_kept",
            "rows are held padded to 4 elements, and the padding is taken for data",
            lambda case, data: np.pad(
                data, [*[(0, 0)] * (data.ndim - 1), (0, -data.shape[-1] % 4)]
            ),
            lambda case: rank_of(case) > 1 and input_shape(case)[-1] % 4,
        ),
        misshaping("shape_unchanged", "the output has the input's shape", move, input_shape),
        *narrow_lengths(move),
        UNKNOWN_LENGTH_REFUSED,
        FED_PARAMETER_REFUSED,
    ]


def input_shape(case: Case) -> Shape:
    return case.operands[0].shape
