"""An operand of indices, always the last: its values, its nodes, and the ways to misread it."""

import math
from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.data import PATTERNS, Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.graph import Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.indexing.common import onnx_alone
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED, not_in_tosa
from verif.core.fault import Condition
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.faults import narrow_lengths
from verif.ops.kit.movement.row import unfed_count
from verif.ops.kit.movement.faults import Move
from verif.ops.kit.nodes.lengths import Lengths
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import I32, I64

Indexed = Callable[[Case], Shape]
"""The lengths of the axes that one index, or one tuple of them, addresses."""


def indexing(
    data: Shape,
    indices: Shape,
    pattern: str = "distinct",
    *,
    wide: bool = False,
    constant: bool = False,
    dynamic: tuple[int, ...] = (),
    **attributes: object,
) -> Call:
    """`wide` indices are i64. `dynamic` names axes of both the data and the indices."""
    spec = TensorSpec(I64 if wide else I32, indices, dynamic=dynamic, constant=constant)
    use = call(data, spec, **attributes)
    return use.but(data=pattern, dynamic=dynamic, word="i64" * wide)


def indices_of(case: Case) -> TensorSpec:
    return case.operands[unfed_count(case) - 1]


def drawn(spec: TensorSpec, lengths: Shape, pattern: str, stream: Stream) -> Array:
    """The last and the first position come first, and none comes again before all have come.

    The patterns are listed in docs/operators/indexing.md.
    """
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


def data_and_indices(indexed: Indexed) -> Callable[[Case, Stream], Arrays]:
    def operands(case: Case, stream: Stream) -> Arrays:
        data, indices = case.operands
        filled = PATTERNS.get(case.data, distinct)(data, stream)
        return [filled, drawn(indices, indexed(case), case.data, stream)]

    return operands


def flat_positions(indices: Array, lengths: Shape) -> Array:
    """One for each tuple. A negative index counts from the end; a faulty one wraps round."""
    columns = indices.reshape(-1, len(lengths)).T
    return np.asarray(np.ravel_multi_index(tuple(columns), lengths, mode="wrap"))


def has_negative(case: Case) -> str | None:
    is_onnx = case.data == "negative" and not case.expects_refusal
    return "only ONNX counts a negative index from the end" if is_onnx else None


def wide_in_tosa(case: Case) -> str | None:
    return "TOSA 1.0 has no i64" if indices_of(case).dtype is I64 else None


def for_lengths(write: Writer, indices: Value) -> Value:
    """Cast to i64 in ONNX and to i32 in TFLite, for a node that takes only that."""
    return Lengths(write).converted(indices)


def tosa_positions(write: Writer, indices: Value, lengths: Shape, batches: int) -> Value:
    """`flat_positions`, as a row for each batch."""
    count = indices.spec.size // len(lengths)
    if len(lengths) > 1:
        strides = [[math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))]]
        tuples = write.reshaped(indices, (count, len(lengths)))
        terms = write.product(tuples, write.graph.constant(strides, DType.I32))
        indices = write("REDUCE_SUM", terms, result=(count, 1), axis=1)
    return write.reshaped(indices, (batches, count // batches))


def misread_indices(
    move: Move,
    name: str,
    text: str,
    read: Callable[[Case, Array], Array],
    applies: Condition = lambda case: True,
    *exemptions: Exemption,
) -> Fault:
    def wrong(case: Case, *operands: Array) -> Array | Arrays:
        *data, indices = operands
        return move(case, *data, np.reshape(read(case, indices.astype(np.int64)), indices.shape))

    return misplacing(
        name, text, wrong, lambda case: indices_of(case).size and applies(case), *exemptions
    )


def narrow_index(move: Move, bits: int, applies: Condition, *exemptions: Exemption) -> Fault:
    return misread_indices(
        move,
        f"index_of_{bits}_bits",
        f"an index is cut to {bits} bits",
        lambda case, indices: np.fmod(indices, 2**bits),
        applies,
        *exemptions,
    )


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

    def words(case: Case, indices: Array) -> Array:
        return np.ravel(indices).view(np.int32)[: indices.size]

    return [
        narrow_index(move, 8, lambda case: max(indexed(case)) > 2**8),
        narrow_index(move, 16, lambda case: max(indexed(case)) > 2**16),
        *narrow_lengths(move),
        misread_indices(move, "indices_from_1", "indices count from 1", lambda _, x: x - 1),
        misread_indices(
            move, "last_position_lost", "indices are clamped one short of the end", last_lost
        ),
        misread_indices(move, "indices_sorted", "the indices are taken in sorted order", in_order),
        misread_indices(
            move,
            "index_list_wraps_at_256",
            "the 257th index and those after it are read from the start of the list",
            lambda case, x: np.resize(tuples(case, x)[: 2**8], x.size),
            lambda case: indices_of(case).size > 2**8 * len(indexed(case)),
        ),
        misread_indices(
            move,
            "i64_indices_read_as_i32",
            "each half of an i64 index is read as an index",
            words,
            lambda case: indices_of(case).dtype is I64,
            *not_in_tosa("i64"),
        ),
        misread_indices(
            move,
            "negative_index_is_0",
            "a negative index is clamped to 0, not counted from the end",
            lambda _, x: np.maximum(x, 0),
            is_negative,
            onnx_alone("indices that count from the end"),
        ),
        UNKNOWN_LENGTH_REFUSED,
    ]


def tuple_faults(move: Move, indexed: Indexed) -> list[Fault]:
    """For indices whose last axis holds tuples."""

    def fault(name: str, text: str, read: Callable[[Case, Array], Array]) -> Fault:
        return misread_indices(move, name, text, read, lambda case: len(indexed(case)) > 1)

    def column_major(case: Case, indices: Array) -> Array:
        lengths = indexed(case)
        flat = flat_positions(indices[..., ::-1], lengths[::-1])
        return np.stack(np.unravel_index(flat, lengths), -1)

    return [
        fault("tuple_reversed", "a tuple is read innermost axis first", lambda _, x: x[..., ::-1]),
        fault("strides_column_major", "the first index has the smallest stride", column_major),
        fault(
            "tuples_read_by_column",
            "the indices are read as one list for each axis",
            lambda _, x: x.reshape(x.shape[-1], -1).T,
        ),
        misread_indices(
            move,
            "only_two_indices_read",
            "a tuple's third index and those after it are taken as 0",
            lambda _, x: x * (np.arange(x.shape[-1]) < 2),
            lambda case: len(indexed(case)) > 2,
        ),
    ]
