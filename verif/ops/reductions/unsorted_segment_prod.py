"""unsorted_segment_prod: the product of the slices that have the same id."""

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.rule import require
from verif.ops.kit.arithmetic.elementary import expm1
from verif.ops.kit.types import I32
from verif.ops.reductions.accumulating import Steps, accumulating
from verif.ops.reductions.segment_family import segment_reduction
from verif.ops.reductions.segments import Combination, as_rows, counted

_PRODUCT = Combination(np.multiply, lambda dtype: 1)
_FACTORS = 4
"""How many of a segment's slices are other than 1 and -1."""
_LARGEST_I32_FACTOR = 215
"""Its fourth power fits."""


def _error(steps: Steps, case: Case, data: Array, ids: Array, *count: Array) -> Array:
    if steps.rounding == FLOAT32_ROUNDING:  # TOSA's rule counts every factor.
        roundings = counted(case, np.ones(data.shape), ids)
    else:  # Multiplying by 1 or -1 is exact.
        roundings = np.maximum(counted(case, np.abs(data) != 1, ids) - 1, 0)
    share = expm1(steps.rounding * roundings)
    size = np.abs(_PRODUCT(case, data, ids))
    smallest = case.dtype.smallest_normal if case.dtype.is_float else 0
    return np.where(size == 0, 0.0, share * np.maximum(size, smallest))


def _check_data(case: Case, data: Array, ids: Array) -> None:
    sizes, dtype = np.abs(data, dtype=np.float64), case.dtype
    most = _PRODUCT(case, np.where((sizes > 1) & (sizes < np.inf), sizes, 1.0), ids)
    least = _PRODUCT(case, np.where((sizes < 1) & (sizes > 0), sizes, 1.0), ids)
    if dtype is I32:  # The type's minimum has no opposite, so only ones may go with it.
        fits = (most <= I32.highest) | (counted(case, data != 1, ids) == 1)
    else:
        fits = (most <= dtype.highest) | (counted(case, sizes < 1, ids) == 0)
        fits &= (least >= dtype.smallest_normal) | (counted(case, sizes > 1, ids) == 0)
    require(
        fits.all(), "the order of the factors must not decide whether a product leaves its type"
    )


def _factors(case: Case, stream: Stream, places: Array) -> Array:
    count = case.tensors[0].size
    signs = as_rows(case, 2 * stream.integers(count, 0, 1) - 1)
    if case.dtype is I32:
        sizes = stream.integers(count, 2, _LARGEST_I32_FACTOR)
    else:
        sizes = stream.uniform(count, 0.5, 2)
    return np.asarray(signs * np.where(places < _FACTORS, as_rows(case, sizes), 1))


UNSORTED_SEGMENT_PROD = accumulating(
    segment_reduction(
        "unsorted_segment_prod", "UnsortedSegmentProd", _PRODUCT, _factors, _check_data
    ),
    _PRODUCT,
    _error,
).extended(computation=Computation.ROUNDED)
