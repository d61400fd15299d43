"""An operand of indices, always the last: its values, its nodes, and the ways to misread it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.rule import Rule
from verif.core.selection import CUSTOM_TAG
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing.common import onnx_alone
from verif.ops.kit.calls import call_of, usual_words
from verif.ops.kit.faults import not_in_tosa
from verif.ops.kit.movement.family import INDEX_TYPES, TYPES, Refused
from verif.ops.kit.movement.faults import Move, length_faults, misplacing
from verif.ops.kit.nodes.forms import when
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.types import BOOL, F32, I32, I64

Indexed = Callable[[Case], Shape]
"""The lengths of the axes that one index, or one tuple of them, addresses."""
INDICES = Operand("indices", INDEX_TYPES)
COORDINATES = Operand("indices", INDEX_TYPES, holds_coordinates=True)
TOSA_TYPES = tuple(dtype for dtype in TYPES if dtype is not BOOL)
"""Those of GATHER and SCATTER."""
ONNX_COUNTS_BACK = "only ONNX counts a negative index from the end"
IN_RANGE = Rule("an index is out of range")
_NOT_NEGATIVE = Rule(
    "an index is negative",
    ("tflite",),
    fault="negative_index_unchecked",
    binds_only_models=True,  # The call is ONNX's.
)


def indexing(
    kind: type[Attributes],
    data: Shape,
    indices: Shape,
    pattern: str = "distinct",
    *,
    wide: bool = False,
    constant: bool = False,
    dynamic: tuple[int, ...] = (),
    **attributes: Any,
) -> Call:
    """`wide` indices are i64. `dynamic` names axes of both the data and the indices."""
    spec = TensorSpec(I64 if wide else I32, indices, dynamic=dynamic, constant=constant)
    call = call_of(kind, TensorSpec(F32, data, dynamic=dynamic), spec, **attributes)
    return call.but(data=pattern)


def range_refusals(call: Call, strict: tuple[str, ...]) -> Iterator[Refused]:
    """The formats that are not `strict` leave an index out of range to the device.

    Of the others, only ONNX calls it an error.
    """
    checked = Rule(IN_RANGE.text, strict, demanded_by=("onnx",), fault="index_unchecked")
    yield Refused(checked, call.but(data="above"), also=[call.but(data="below")])
    lenient = tuple(name for name in ("tf", "onnx") if name not in strict)
    yield Refused(Rule(IN_RANGE.text, lenient, advisory=True), call.but(data="above"))
    yield Refused(_NOT_NEGATIVE, call.but(data="negative"))


def has_i64(call: Call) -> bool:
    return call.tensors[-1].dtype is I64


def words(call: Call) -> list[str]:
    return [*usual_words(call), "i64" * has_i64(call)]


def given_indices(call: Call) -> Array | None:
    return call.values.get(len(call.tensors) - 1)


def drawn(case: Case, lengths: Shape, stream: Stream) -> Array:
    """The last and the first position come first, and none comes again before all have come.

    The patterns are listed in docs/operators/indexing.md.
    """
    spec, pattern = case.tensors[-1], case.data
    count, room = spec.size // len(lengths), math.prod(lengths)
    if not count:
        return np.zeros(spec.shape, spec.dtype.storage)
    order = np.concatenate([[room - 1, 0], 1 + stream.permutation(max(room - 2, 0))])[:room]
    flat = np.resize(np.arange(room) if pattern == "ascending" else order, count)
    if pattern == "repeated":
        few = order[: count // 3]
        flat = np.concatenate([few.repeat(2), np.resize(few, count - 2 * len(few))])
    tuples = np.stack(np.unravel_index(flat, lengths), -1)
    if pattern == "negative":
        tuples[np.arange(count) % 3 < 2] -= lengths
    elif pattern in ("above", "below"):  # The flat offset of a tuple can stay in range.
        tuples[0] = 0
        tuples[0, -1] = lengths[-1] if pattern == "above" else -1 - lengths[-1]
    if pattern not in ("ascending", "repeated"):
        tuples = tuples[stream.permutation(count)]
    return tuples.reshape(spec.shape).astype(spec.dtype.storage)


def require_in_range(indices: Array, lengths: Shape) -> None:
    tuples = indices.reshape(-1, len(lengths))
    IN_RANGE.require(((tuples >= np.negative(lengths)) & (tuples < lengths)).all())


def flat_positions(indices: Array, lengths: Shape) -> Array:
    """One for each tuple. A negative index counts from the end; a faulty one wraps round."""
    columns = indices.reshape(-1, len(lengths)).T
    return np.asarray(np.ravel_multi_index(tuple(columns), lengths, mode="wrap"))


def has_negative(case: Case) -> str | None:
    given = given_indices(case)
    is_negative = case.data == "negative" if given is None else (given < 0).any()
    return ONNX_COUNTS_BACK if is_negative and not case.expects_refusal else None


tuples_in_tf = when(lambda c: c.operands[1].shape[-1] > 7, "TensorFlow's tuples stop at 7 indices")
i64_in_tosa = when(has_i64, "TOSA 1.0 has no i64")


def tosa_positions(write: Writer, indices: Value, lengths: Shape, batches: int) -> Value:
    """`flat_positions`, as a row for each batch."""
    count = indices.spec.size // len(lengths)
    if len(lengths) > 1:
        strides = [[math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]]
        tuples = write.reshaped(indices, (count, len(lengths)))
        terms = write.product(tuples, write.graph.constant(strides, I32))
        indices = write("REDUCE_SUM", terms, result=(count, 1), axis=1)
    return write.reshaped(indices, (batches, count // batches))


def misread_indices(
    move: Move,
    name: str,
    text: str,
    read: Callable[[Case, Array], Array],
    applies: Condition = lambda case: True,
) -> Fault:
    def wrong(case: Case, *operands: Array) -> Any:
        *data, indices = operands
        return move(case, *data, np.reshape(read(case, indices.astype(np.int64)), indices.shape))

    return misplacing(name, text, wrong, lambda case: case.tensors[-1].size and applies(case))


def or_if_custom(applies: Condition) -> Condition:
    """For a fault that needs certain indices. A stored case does not say which a user gave."""
    return lambda case: CUSTOM_TAG in case.tags or applies(case)


def narrow_index(move: Move, bits: int, applies: Condition) -> Fault:
    name, text = f"index_of_{bits}_bits", f"an index is cut to {bits} bits"
    return misread_indices(move, name, text, lambda _, x: np.fmod(x, 2**bits), applies)


def index_faults(
    move: Move, indexed: Indexed, is_negative: Condition = has_negative
) -> list[Fault]:
    def tuples(case: Case, indices: Array) -> Array:
        return indices.reshape(-1, len(indexed(case)))

    def last_lost(case: Case, indices: Array) -> Array:
        each = tuples(case, indices)
        return np.where(each == np.subtract(indexed(case), 1), np.maximum(each - 1, 0), each)

    def in_order(case: Case, indices: Array) -> Array:
        each = tuples(case, indices)
        return np.asarray(each[np.lexsort(each.T[::-1])])

    fault = partial(misread_indices, move)
    return [
        narrow_index(move, 8, lambda case: max(indexed(case)) > 2**8),
        narrow_index(move, 16, lambda case: max(indexed(case)) > 2**16),
        *length_faults(move),
        fault("indices_from_1", "indices count from 1", lambda _, x: x - 1),
        fault("last_position_lost", "indices are clamped one short of the end", last_lost),
        fault("indices_sorted", "the indices are taken in sorted order", in_order),
        fault(
            "index_list_wraps_at_256",
            "the 257th index and those after it are read from the start of the list",
            lambda case, x: np.resize(tuples(case, x)[: 2**8], x.size),
            lambda case: case.tensors[-1].size > 2**8 * len(indexed(case)),
        ),
        fault(
            "i64_indices_read_as_i32",
            "each half of an i64 index is read as an index",
            lambda _, x: np.ravel(x).view(np.int32)[: x.size],
            has_i64,
        ).within(*not_in_tosa("i64")),
        fault(
            "negative_index_is_0",
            "a negative index is clamped to 0, not counted from the end",
            lambda _, x: np.maximum(x, 0),
            or_if_custom(is_negative),
        ).within(onnx_alone("indices that count from the end")),
    ]


def tuple_faults(move: Move, indexed: Indexed) -> list[Fault]:
    """For indices whose last axis holds tuples."""

    def column_major(case: Case, indices: Array) -> Array:
        lengths = indexed(case)
        flat = flat_positions(indices[..., ::-1], lengths[::-1])
        return np.stack(np.unravel_index(flat, lengths), -1)

    fault = partial(misread_indices, move, applies=lambda case: len(indexed(case)) > 1)
    return [
        fault("tuple_reversed", "a tuple is read innermost axis first", lambda _, x: x[..., ::-1]),
        fault("strides_column_major", "the first index has the smallest stride", column_major),
        fault(
            "tuples_read_by_column",
            "the indices are read as one list for each axis",
            lambda _, x: x.reshape(x.shape[-1], -1).T,
        ),
        fault(
            "only_two_indices_read",
            "a tuple's third index and those after it are taken as 0",
            lambda _, x: x * (np.arange(x.shape[-1]) < 2),
            applies=lambda case: len(indexed(case)) > 2,
        ),
    ]
