"""unsorted_segment_max: the largest elements among the slices that have the same id."""

from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.rule import require
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.operator import Operator
from verif.ops.reductions.segment_family import segment_reduction
from verif.ops.reductions.segment_faults import wrong_segments
from verif.ops.reductions.segments import Combination, as_rows, combined, counted


def _anywhere(case: Case, stream: Stream, places: Array) -> Array:
    return as_rows(case, load(case.tensors[0], distinct(case.tensors[0], stream)))


def _check_data(case: Case, data: Array, ids: Array) -> None:
    require(not np.isnan(data).any(), "the data must have no NaN, as no format has a rule for it")


def _started_finite(how: Combination, case: Case, operands: Arrays) -> list[Expected] | None:
    def compute(case: Case, data: Array, ids: Array, *count: Array) -> Array:
        return combined(how.combine, how.of_nothing(case.dtype), case, data, ids)

    has_infinity = np.isinf(load(case.operands[0], operands[0])).any()
    return Arithmetic(compute).reference(case, operands) if has_infinity else None


def segment_extremum(word: str, how: Combination) -> Operator:
    """`word` is Max or Min."""

    def infinite_if_empty(case: Case, data: Array, ids: Array) -> Array:
        found = how(case, data, ids)
        return np.where(counted(case, np.ones(data.shape), ids), found, found * np.inf)

    name, op = f"unsorted_segment_{word.lower()}", f"UnsortedSegment{word}"
    return segment_reduction(name, op, how, _anywhere, _check_data).extended(
        tolerated_answers=[
            ToleratedAnswer(
                "starts_finite",
                ("tf", "tflite"),
                "a segment starts from the finite value that an empty one has, not from infinity",
                partial(_started_finite, how),
            )
        ],
        faults=[
            wrong_segments(
                "empty_segment_infinite",
                "a segment that no id names is infinite, not the type's finite end",
                infinite_if_empty,
            ).within(FLOAT_TYPES),
        ],
        exemptions=[Exemption("the format has no rule for NaN").of("nan_read_as_zero")],
    )


UNSORTED_SEGMENT_MAX = segment_extremum("Max", Combination(np.maximum, lambda dtype: dtype.lowest))
