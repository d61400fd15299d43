"""hardmax: 1 for the first largest element of each line, and 0 for the others."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault, only_types
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, FLOATS
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.family import ALL_FLOATS, infer
from verif.ops.reductions.faults import flattening_faults, wrong_fold
from verif.ops.reductions.nodes import onnx_normalizing, read_normalizing
from verif.ops.reductions.ordering import UP, best, picking, value_calls, with_ordered_zeros
from verif.ops.reductions.ranking import ranked
from verif.ops.reductions.softmax_reference import Normalizing


def _infer(call: Call[Normalizing]) -> list[TensorSpec]:
    require(call.dtype is not BF16 or not call.attributes.opset, "opset 11 has no bf16")
    return infer(call)


def _maxima(case: Case, lines: Array) -> Array:
    return np.asarray(lines == best(UP, case, lines)[:, None], np.float64)


def hardmax(case: Case, lines: Array) -> Array:
    marks = _maxima(case, lines)
    return np.where(marks.cumsum(1) == 1, marks, 0.0)


def _onnx(write: Writer[Normalizing], data: Value) -> Value:
    return onnx_normalizing(write, "Hardmax", data)


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield from value_calls(operator, dtype)
    yield call((6, 4), (1,), "ties", "zeros")
    if dtype is not BF16:
        yield call((3, 4, 5), (1,), "flattened", opset=11, omit_defaults=True)
        yield call((2, 3, 4, 2), (-2,), "flattened", "close", opset=11)
        yield call((3, 4), (0,), "flattened", opset=11)
        yield call((3, 0), (1,), "empty")


def _faults() -> Iterator[Fault]:
    yield wrong_fold("every_tie_marked", "all of equal maxima get a 1", _maxima)
    yield wrong_fold(
        "last_tie_wins",
        "the last of equal maxima is chosen",
        lambda case, lines: hardmax(case, lines[:, ::-1])[:, ::-1],
    )
    yield wrong_fold(
        "zeros_ordered",
        "+0 is taken for larger than -0",
        lambda case, lines: hardmax(case, with_ordered_zeros(lines)),
    )
    yield wrong_fold(
        "maximum_kept",
        "the largest element keeps its value, in place of 1",
        lambda case, lines: np.where(hardmax(case, lines), lines, 0.0),
    )
    yield from flattening_faults(hardmax, only_types(FLOATS, "opset 11 has no bf16"))


HARDMAX = picking(
    "hardmax",
    hardmax,
    UP,
    propagating=(),
    forms=[onnx(_onnx, ALL_FLOATS).named("Hardmax")],
    readers=[Reader("onnx", "Hardmax", read_normalizing)],
    attributes=Normalizing,
    response=ranked(lambda case: True),
    infer=_infer,
    is_lean=True,
    further_calls=_calls,
).extended(faults=_faults())
