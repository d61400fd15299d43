"""What operators that interpolate between pixels share."""

import numpy as np

from verif.core.dtypes import Array, DType


def cubic_weights(t: Array, a: float) -> Array:
    """Keys's kernel at distances `t`, factored so that it is exactly zero at 1 and 2."""
    inner, outer = (t - 1) * (((a + 2) * t - 1) * t - 1), a * (t - 1) * (t - 2) * (t - 2)
    return np.where(t <= 1, inner, np.where(t < 2, outer, 0))


def subnormal_sizes(dtype: DType, finite: Array) -> Array:
    """What is lost of each pixel if subnormals are read as zeros."""
    return np.asarray(np.abs(finite) * (np.abs(finite) < dtype.smallest_normal))
