"""segment_sum: the sum of each run of slices that have the same id."""

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array
from verif.core.rule import require
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, I32
from verif.ops.reductions.accumulating import Steps, accumulating
from verif.ops.reductions.patterns import FLOAT_REACH
from verif.ops.reductions.segment_family import segment_reduction
from verif.ops.reductions.segments import Combination, as_rows, counted, summed
from verif.ops.reductions.summing import divided

_SUM = Combination(np.add, lambda dtype: 0)


def _error(steps: Steps, case: Case, data: Array, ids: Array, *count: Array) -> Array:
    total, magnitude = summed(case, data, ids), summed(case, np.abs(data), ids)
    return steps.sum_error(total, magnitude, counted(case, data != 0, ids))


def _check_data(case: Case, data: Array, ids: Array) -> None:
    """Floats of one sign overflow in every order."""
    finite = np.where(np.isfinite(data), data, 0)
    above, below = summed(case, finite.clip(min=0), ids), summed(case, finite.clip(max=0), ids)
    is_open = (above > case.dtype.highest) | (below < case.dtype.lowest)
    if case.dtype.is_float:
        is_open &= (counted(case, data > 0, ids) > 0) & (counted(case, data < 0, ids) > 0)
    require(not is_open.any(), "a partial sum must not overflow, in any order of the terms")


def _terms(case: Case, stream: Stream, places: Array) -> Array:
    spec, longest = case.tensors[0], int(places.max(initial=0)) + 1
    rows = as_rows(case, load(spec, distinct(spec, stream)))
    if case.dtype is F16:
        return rows / (1 << int(FLOAT_REACH * longest / F16.highest).bit_length())
    return divided(rows, longest) if case.dtype is I32 else rows


def summing_segments(name: str, op: str) -> Operator:
    return accumulating(segment_reduction(name, op, _SUM, _terms, _check_data), _SUM, _error)


SEGMENT_SUM = summing_segments("segment_sum", "SegmentSum")
