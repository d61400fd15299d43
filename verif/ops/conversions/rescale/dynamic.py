"""The operands of RESCALE that EXT-DYNAMIC lets a model take at run time."""

import numpy as np

from verif.core.dtypes import Array
from verif.ops.conversions.common import target_of
from verif.ops.conversions.rescale.reference import End, ends_of
from verif.ops.kit.dynamic_operands import DynamicOperand
from verif.ops.kit.types import I8, I16, I32, INTEGERS


def _stored_zero(end: End) -> Array:
    return end.written(np.array(end.zero_point))


OPERANDS = (
    DynamicOperand(
        "multiplier",
        1,
        lambda call: call.attributes.multiplier,
        lambda call: I32 if call.attributes.scale32 else I16,
        lambda dtype: [I32, I16],
    ),
    DynamicOperand(
        "shift", 2, lambda call: call.attributes.shift, lambda call: I8, lambda dtype: [I8]
    ),
    DynamicOperand("input_zp", 3, lambda call: _stored_zero(ends_of(call)[0])),
    DynamicOperand(
        "output_zp",
        4,
        lambda call: _stored_zero(ends_of(call)[1]),
        target_of,
        lambda dtype: INTEGERS,
    ),
)
