"""argmin: the index of each line's smallest element."""

from collections.abc import Iterator
from functools import partial

from verif.core.call import Call
from verif.core.dtypes import DType
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import I32, I64
from verif.ops.reductions.best_index import (
    INDEX_EXEMPTIONS,
    BestIndex,
    best_index,
    index_calls,
    index_faults,
    index_forms,
    index_readers,
    infer_indices,
)
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.family import ALL_FLOATS
from verif.ops.reductions.ordering import DOWN, picking
from verif.ops.reductions.ranking import ranked


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    yield from index_calls(operator, dtype)
    if dtype.is_float:
        yield call_along(operator, dtype, (6, 4), (1,), "ties", "zeros")


ARGMIN = picking(
    "argmin",
    partial(best_index, DOWN),
    DOWN,
    propagating=(),
    forms=index_forms("Min", ALL_FLOATS),
    attributes=BestIndex,
    parameters={"axis": (I32, I64)},
    readers=index_readers("Min"),
    response=ranked(lambda case: False),
    infer=infer_indices,
    is_lean=True,
    further_calls=_calls,
).extended(faults=index_faults(DOWN), exemptions=INDEX_EXEMPTIONS)
