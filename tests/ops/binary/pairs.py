"""Cases of a binary operator, made to measure."""

from dataclasses import replace

import numpy as np

from tests.ops.support import cases_of, primary
from verif.ops.binary.cases import with_operands


def case_for(op, dtype, *shapes, **attributes):
    like = next(case for case in cases_of(op).values() if case.dtype is dtype)
    operands = [spec.reshaped(shape) for spec, shape in zip(like.operands, shapes, strict=False)]
    return replace(with_operands(like, operands), attributes=attributes)


def result(op, dtype, *operands, **attributes):
    return primary(case_for(op, dtype, *map(np.shape, operands), **attributes), *operands)[0]
