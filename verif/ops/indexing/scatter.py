"""scatter: in each batch, the data with some of its rows replaced, as TOSA's SCATTER does it."""

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import PATTERNS, Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing import indices as index
from verif.ops.indexing.elements import unrepeated
from verif.ops.kit.calls import call_of, input_shape
from verif.ops.kit.faults import named
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.lean import LeanTables, lean_movement, refusal
from verif.ops.kit.nodes.forms import tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.types import F32, FP8, I8, I32

_SHAPES_AGREE = Rule(
    "the data, updates and indices must be [N, K, C], [N, W, C] and [N, W]",
    ("tosa",),
    fault="shapes_unchecked",
)
_NO_REPEATS = "no row may be updated twice"


def _scattered(case: Case, data: Array, updates: Array, indices: Array) -> Array:
    """A faulty index wraps round."""
    result = data.copy()
    result[np.arange(len(data))[:, None], indices % data.shape[1]] = updates
    return result


def _infer(call: Call) -> list[TensorSpec]:
    data, updates, indices = (spec.shape for spec in call.operands)
    _SHAPES_AGREE.require(len(data) == 3 and len(indices) == 2 and indices[0] == data[0])
    _SHAPES_AGREE.require(updates == (*indices, data[2]))
    require(indices[1] <= data[1], _NO_REPEATS)
    return [call.output(data)]


def _check_values(case: Case, operands: Arrays) -> None:
    rows = np.sort(operands[2], axis=1)
    index.IN_RANGE.require(((rows >= 0) & (rows < input_shape(case)[1])).all())
    require(np.diff(rows, axis=1).all(), _NO_REPEATS)


def _fill(case: Case, stream: Stream) -> Arrays:
    data, updates, indices = case.operands
    rows = unrepeated(indices.shape, 1, data.shape[1], stream).astype(np.int32)
    return [PATTERNS[case.data](data, stream), PATTERNS[case.data](updates, stream), rows]


def _tosa(write: Writer, data: Value, updates: Value, indices: Value) -> Value:
    return write("SCATTER", data, indices, updates, result=data.spec)


def _call(data: Shape, count: int) -> Call:
    batches, _, channels = data
    indices = TensorSpec(I32, (batches, count))
    return call_of(NoAttributes, data, (batches, count, channels), indices)


def _random(stream: Stream) -> Call:
    shape = (stream.integer(1, 4), stream.integer(1, 40), stream.integer(1, 40))
    return _call(shape, stream.integer(1, shape[1]))


_SMALL = _call((2, 5, 3), 2)
_TABLES = LeanTables(
    every_type=[_call((2, 300, 17), 40), _call((3, 5, 4), 5)],
    edges=_call((2, 40, 8), 3),
    sweep=[
        _call((1, 1, 1), 1),
        _call((1, 7, 1), 3),
        _call((4, 6, 275), 1),
        _SMALL.with_operand(2, constant=True),
        _SMALL.with_operand(0, constant=True),
        _call((1, 65571, 1), 300).in_type(I8).tagged("long"),
    ],
    refusals=[
        refusal(_SHAPES_AGREE, _SMALL.with_operand(1, shape=shape), TensorSpec(F32, (2, 5, 3)))
        for shape in ((1, 2, 3), (2, 3, 3), (2, 2, 4))
    ],
    random=_random,
)

SCATTER = lean_movement(
    "scatter",
    _scattered,
    _infer,
    [tosa(_tosa, (*index.TOSA_TYPES, *FP8)).named("SCATTER")],
    _TABLES,
    operands=[Operand("data"), Operand("updates"), Operand("indices", [I32])],
    check_values=_check_values,
    fill=_fill,
    exemptions=[Exemption("the operands have rank 3").of("rank_5_refused")],
    faults=[
        *named(
            index.index_faults(_scattered, lambda case: input_shape(case)[1:2]),
            "index_of_8_bits indices_from_1 last_position_lost indices_sorted",
        ),
        index.misread_indices(
            _scattered,
            "indices_shared_by_batches",
            "every batch uses the first batch's indices",
            lambda _, indices: np.broadcast_to(indices[:1], indices.shape),
        ),
        misplacing(
            "data_not_copied",
            "the output starts as zeros",
            lambda case, data, *others: _scattered(case, np.zeros_like(data), *others),
            lambda case: True,
        ),
    ],
)
