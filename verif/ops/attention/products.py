"""Matrix products that are the same on every machine, and inputs that keep them in range."""

from collections.abc import Callable

from verif.core.data import PATTERNS, Stream
from verif.core.dtypes import Array
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.exact_sums import exact_sums, multiply

USUAL_REACH = 8.0
"""The data patterns draw floats below this."""


def matrix_product(left: Array, right: Array) -> Array:
    """Of two stacks of matrices. Adding zero settles the sign of a sum of zeros."""
    return exact_sums(multiply, left.shape[-1], left, right) + 0.0


def largest_reach(fits: Callable[[float], bool], start: float = USUAL_REACH) -> float:
    """`start`, halved until it fits."""
    while start and not fits(start):
        start /= 2
    return start


def floats_below(reach: float, spec: TensorSpec, stream: Stream, pattern: str) -> Array:
    """`reach` is a power of two, so that values which differ stay different."""
    drawn = spec.dtype.to_real(PATTERNS[pattern](spec, stream))
    return spec.dtype.from_real(drawn * (reach / USUAL_REACH))
