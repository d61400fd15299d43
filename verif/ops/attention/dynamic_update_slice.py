"""dynamic_update_slice: a tensor with one block replaced. The block is moved until it fits."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.attention.copies import in_every_type
from verif.ops.attention.refusals import refusable, refused
from verif.ops.kit.calls import call_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.family import INDEX_TYPES, Feedable, copying, form_tags, in_types
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import BF16, BOOL, F16, F32, I8, I16, I32, I64, QI8, QI16

_VERSIONS = {F32: 1, I8: 1, I32: 1, I64: 1, BOOL: 1, QI8: 1, F16: 3, I16: 4, QI16: 4, BF16: 6}
_WITH_I64_STARTS = 2
_ONE_RANK = refusable("the update must have the input's rank", "rank_unchecked", ("tflite",))
_FITS = refusable("the update must be no longer than the input", "lengths_unchecked", ("tflite",))
_START_PER_AXIS = refusable("each axis must have one start", "starts_unchecked", ("tflite",))


class DynamicUpdateSlice(Feedable):
    starts: tuple[int, ...]
    """Where the update begins on each axis. Each is clamped so that all of it is inside."""


def _infer(call: Call[DynamicUpdateSlice]) -> list[TensorSpec]:
    (data, update), starts = call.tensors, call.attributes.starts
    _ONE_RANK.require(len(update.shape) == len(data.shape))
    _FITS.require(all(own <= room for own, room in zip(update.shape, data.shape, strict=True)))
    _START_PER_AXIS.require(len(starts) == len(data.shape))
    return [call.output(data.shape, data.dynamic)]


def _clamped(start: int, length: int, room: int) -> int:
    return min(max(start, 0), room - length)


def dynamic_update_slice(
    case: Case[DynamicUpdateSlice],
    data: Array,
    update: Array,
    place: Callable[[int, int, int], int] = _clamped,
) -> Array:
    result = data.copy()
    starts = map(place, case.attributes.starts, update.shape, data.shape)
    block = result[(*(slice(at, at + n) for at, n in zip(starts, update.shape, strict=True)), ...)]
    # Only a faulty `place` leaves the block smaller than the update.
    block[...] = update[tuple(map(slice, block.shape))]
    return result


def _tflite(write: Writer[DynamicUpdateSlice], data: Value, update: Value) -> Value:
    case = write.case
    starts = write.run_time.get("starts") or write.integers(write.attributes.starts)
    version = max(_VERSIONS[case.dtype], _WITH_I64_STARTS if index_type(case) is I64 else 1)
    return write("DYNAMIC_UPDATE_SLICE", data, update, starts, result=data.spec, version=version)


def _call(shape: Shape, update: Shape, *starts: int) -> Call:
    return call_of(DynamicUpdateSlice, shape, update, starts=starts)


def _fed(call: Call, kind: DType = I32) -> Call:
    return call.at_run_time(kind, fed=("starts",))


def _calls(operator: Operator) -> Iterator[Call]:
    directed = [
        _fed(_call((2, 1, 2, 65, 19), (1, 1, 2, 3, 5), 1, 0, 0, -9, 16)).tagged("long", "rank_5"),
        _call((0, 4), (0, 2), 0, 1).tagged("empty"),
        _call((4, 5), (2, 2), 1, 2).with_dynamic(0),
    ]
    edges = _fed(_call((4, 7, 9), (2, 3, 4), 1, 2, 3), I64)
    yield from in_every_type(operator, directed, edges)
    sweep = [
        *(_fed(_call((5, 7), (2, 3), *at)) for at in ((0, 0), (3, 4), (4, 5), (-1, -1), (1, 9))),
        _fed(_call((5, 7), (2, 3), 2**31 - 1, -(2**31))),
        _fed(_call((5, 7), (2, 3), -(2**31), 2**31 - 1), I64),
        _call((5, 7), (2, 3), 1, 2),
        _call((5, 7), (5, 7), 2, -2),
        _call((5, 7), (0, 3), 1, 2).tagged("empty"),
        _call((9,), (1,), 8),
        _fed(_call((1, 300, 2, 4), (1, 1, 2, 4), 0, 299, 0, 0)),
        _fed(_call((2, 3, 4, 9), (2, 3, 4, 1), 0, 0, 0, 5)),
        _call((2, 3, 2, 3, 2, 3), (1, 2, 2, 1, 1, 2), 1, 1, 0, 2, 1, 0),
    ]
    yield from in_types(operator, sweep, (F32, QI8), "sweep")
    yield refused(_ONE_RANK, _call((5, 7), (3,), 0, 0))
    yield refused(_FITS, _call((5, 7), (2, 8), 0, 0))
    yield refused(_START_PER_AXIS, _call((5, 7), (2, 3), 1))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    update = tuple(stream.integer(1, length) for length in shape)
    call = _fed(_call(shape, update, *(stream.integer(-1, length) for length in shape)))
    return map(call.in_type, operator.types)


def _misplaced(
    name: str, explanation: str, place: Callable[[int, int, int], int], applies: Condition
) -> Fault:
    return misplacing(name, explanation, partial(dynamic_update_slice, place=place), applies)


def _starts_reversed(case: Case[DynamicUpdateSlice], data: Array, update: Array) -> Array:
    misread = case.with_attributes(starts=case.attributes.starts[::-1])
    return dynamic_update_slice(misread, data, update)


_FAULTS = (
    UNKNOWN_LENGTH_REFUSED,
    FED_PARAMETER_REFUSED,
    _misplaced(
        "overhang_cut_off",
        "an update that passes the end is cut off there, not moved back",
        lambda start, length, room: max(start, 0),
        lambda case: any(case.attributes.starts),
    ),
    _misplaced(
        "negative_start_from_end",
        "a negative start counts from the end, and is not clamped to 0",
        lambda start, length, room: _clamped(start + room * (start < 0), length, room),
        lambda case: min(case.attributes.starts, default=0) < 0,
    ),
    _misplaced(
        "clamped_one_short",
        "an update can never reach an axis's last element",
        lambda start, length, room: max(min(start, room - length - 1), 0),
        lambda case: any(case.attributes.starts),
    ),
    misplacing(
        "starts_in_reverse_order",
        "the starts are read innermost axis first",
        _starts_reversed,
        lambda case: len(set(case.attributes.starts)) > 1,
    ),
    misplacing(
        "input_not_copied",
        "only the update is written, as if the output were the input's own memory",
        lambda case, data, update: dynamic_update_slice(case, np.zeros_like(data), update),
        lambda case: True,
    ),
)
DYNAMIC_UPDATE_SLICE = copying(
    "dynamic_update_slice",
    dynamic_update_slice,
    _infer,
    [tflite(_tflite, _VERSIONS).named("DYNAMIC_UPDATE_SLICE")],
    _calls,
).extended(
    operands=[Operand("data"), Operand("update")],
    attributes=DynamicUpdateSlice,
    readers=[plain_reader("tflite", "DYNAMIC_UPDATE_SLICE", "starts")],
    parameters={"starts": INDEX_TYPES},
    random_calls=_random_calls,
    tags=form_tags,
    rules=[_ONE_RANK, _FITS, _START_PER_AXIS],
    faults=_FAULTS,
)
