"""Cases of the normalizations, from values."""

import numpy as np

from verif.core.dtypes import DType
from verif.ops import operator_named
from verif.ops.kit.calls import call_of


def case_for(op, *operands, dtype=DType.F32, **attributes):
    operator = operator_named(op)
    kind = next(each for each in operator.attribute_classes if each.takes(attributes))
    return operator.case_of(call_of(kind, *map(np.shape, operands), **attributes).in_type(dtype))
