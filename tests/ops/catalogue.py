"""Running one catalogued fault on chosen values."""

import numpy as np

from verif.ops import operator_named


def faulty(name, case, *operands):
    (fault,) = (fault for fault in operator_named(case.op).catalogue if fault.name == name)
    assert fault.reaches(case)
    pairs = zip(case.operands, operands, strict=True)
    return fault.outcome(case, [np.reshape(x, s.shape).astype(s.dtype.storage) for s, x in pairs])
