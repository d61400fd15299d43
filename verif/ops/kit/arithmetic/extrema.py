"""IEEE 754's maximum and minimum, in which -0 is below +0.

Which of two zeros NumPy's own return depends on the processor, and on where in the array they lie.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from verif.core.dtypes import Array


@dataclass(frozen=True)
class Extremum:
    """Used like the NumPy function that it wraps."""

    pick: np.ufunc
    winning_zero: float

    def __call__(self, left: Array, right: Array) -> Array:
        return self.reduce(np.stack(np.broadcast_arrays(left, right)), 0)

    def reduce(self, values: Array, axis: int | tuple[int, ...], **options: Any) -> Array:
        picked = np.asarray(self.pick.reduce(values, axis, **options))
        if picked.dtype.kind != "f" or picked.all():
            return picked
        is_winner = (values == 0) & (np.signbit(values) == np.signbit(self.winning_zero))
        zeros = np.where(is_winner.any(axis), self.winning_zero, -self.winning_zero)
        return np.where(picked == 0, zeros.astype(picked.dtype), picked)


maximum = Extremum(np.maximum, 0.0)
minimum = Extremum(np.minimum, -0.0)
# In these two, a NaN loses to any number.
maximum_number = Extremum(np.fmax, 0.0)
minimum_number = Extremum(np.fmin, -0.0)
