"""How wide a graph's bound is, by the measure that docs/graphs.md states."""

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.dtypes import DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.response import hull

LIMITS = {DType.F32: 0.001, DType.QI8: 3, DType.QU8: 3}
"""The most `median_width` that counts as sharp."""


def median_width(spec: TensorSpec, expected: Expected) -> float:
    """Of an output's intervals: as a share of a float's range, and otherwise in steps.

    The range of a float that has only one value is that value's size.
    """
    dtype = spec.dtype
    low, high = hull([Interval(*map(dtype.to_real, each)) for each in expected.accepted])
    values = dtype.to_real(expected.values)
    is_finite = np.isfinite(values)
    if not is_finite.any():
        return 0.0
    width = float(np.median(high[is_finite] - low[is_finite]))
    if not dtype.is_float or width == 0:
        return width
    return width / float(np.ptp(values[is_finite]) or np.abs(values[is_finite]).max() or 1)


def is_sharp(spec: TensorSpec, expected: Expected) -> bool:
    return median_width(spec, expected) <= LIMITS.get(spec.dtype, np.inf)
