"""Which elements nonzero finds and compress keeps."""

import math

import numpy as np

from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.tensor import Shape


def drawn_mask(shape: Shape, pattern: str, stream: Stream) -> Array:
    """True for half of the elements, unless the pattern is `none`, `sparse` or `all`."""
    size = math.prod(shape)
    counts = {"none": 0, "sparse": math.isqrt(size), "all": size}
    return np.asarray(stream.permutation(size) < counts.get(pattern, (size + 1) // 2)).reshape(
        shape
    )
