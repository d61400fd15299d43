"""TOSA's data sets for reduce_sum."""

from collections.abc import Iterator

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.arithmetic.exact_sums import exact_sums
from verif.ops.kit.data_set_answer import sizes_of
from verif.ops.kit.data_set_family import Accumulate, SumsOfProducts
from verif.ops.kit.data_sets import INPUT, DataSet
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.lines import along_lines, axes_of, from_lines, line_length, matrix_shape


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        if dtype.is_float:
            yield call_along(operator, dtype, (10, 16, 100), (1,), keep=True)


def _accumulator(call: Call) -> DType:
    return F16 if call.dtype is F16 else F32


def _fill(case: Case, data_set: DataSet) -> Arrays:
    places = from_lines(case, np.broadcast_to(np.arange(data_set.terms), matrix_shape(case)))
    return [data_set.tensor(case.operands[0], INPUT, places)]


def _exact(case: Case, values: Array) -> Array:
    total = along_lines(lambda case, lines: lines.sum(1))
    return exact_sums(lambda part: total(case, part), line_length(case), values)


def _accumulated(accumulate: Accumulate, case: Case, values: Array) -> Array:
    return along_lines(lambda case, lines: accumulate(lines.T))(case, values)


SUMS = SumsOfProducts(
    calls=_calls,
    terms=line_length,
    accumulator=_accumulator,
    fill=_fill,
    is_one_node=lambda case: len(axes_of(case)) == 1,
    exact=_exact,
    bound=lambda case, operands: _exact(case, *sizes_of(case, operands)),
    accumulated=_accumulated,
)
