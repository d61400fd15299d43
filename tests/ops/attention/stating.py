"""A case for given arrays, as a user might state it."""

import numpy as np

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.ops import operator_named

_TYPES = {
    dtype.storage: dtype for dtype in (DType.F32, DType.F16, DType.I32, DType.I64, DType.BOOL)
}


def f32(values):
    return np.array(values, np.float32)


def stated(op, *arrays, **attributes):
    """Arrays that carry attributes at run time come last."""
    operator = operator_named(op)
    specs = tuple(TensorSpec(_TYPES[each.dtype], each.shape) for each in arrays)
    kind = next(each for each in operator.attribute_classes if each.takes(attributes))
    case = operator.case_of(Call(specs[0].dtype, specs, kind(**attributes)))
    operator.check_values(case, arrays)
    return case


def expected(op, *arrays, **attributes):
    return operator_named(op).reference(stated(op, *arrays, **attributes), arrays)


def result(op, *arrays, **attributes):
    return expected(op, *arrays, **attributes)[0].values.tolist()
