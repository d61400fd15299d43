"""tensor_scatter: a cache in which each batch has a run of tokens replaced."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, Literal

import numpy as np

from verif.core.answer import Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Condition, Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.attention.copies import in_every_type
from verif.ops.attention.nodes import as_stated
from verif.ops.attention.refusals import refusable, refused
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.movement.family import TYPES, Feedable, copying, form_tags
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import counted_forward, random_shape, with_length
from verif.ops.kit.types import I64

_AXIS = refusable("the axis must be one of the cache's, and not the first", "axis_unchecked")
_SHAPES_AGREE = refusable(
    "the update must have the cache's shape, or be shorter along the axis", "lengths_unchecked"
)
_INDEX_PER_BATCH = refusable("there must be one write index for each batch", "indices_unchecked")
_FITS = refusable("a linear update must end within the cache", "overrun_unchecked")


class TensorScatter(Feedable):
    axis: int = -2
    """That of the tokens. Negative counts from the end."""
    mode: Literal["linear", "circular"] = "linear"
    """A circular update goes on at the cache's start when it reaches the end."""
    write_indices: tuple[int, ...] | None = None
    """Where each batch's update starts; at 0 unless stated."""


def _axis(call: Call[TensorScatter]) -> int:
    return counted_forward(call.attributes.axis, rank_of(call))


def _starts(call: Call[TensorScatter]) -> tuple[int, ...]:
    stated = call.attributes.write_indices
    return (0,) * input_shape(call)[0] if stated is None else stated


def _infer(call: Call[TensorScatter]) -> list[TensorSpec]:
    (cache, update), axis = call.tensors, _axis(call)
    _AXIS.require(0 < axis < len(cache.shape))
    room = cache.shape[axis]
    _SHAPES_AGREE.require(with_length(update.shape, axis, room) == cache.shape)
    _SHAPES_AGREE.require(update.shape[axis] <= room)
    require(room, "the cache must have room for a token")
    starts = _starts(call)
    _INDEX_PER_BATCH.require(len(starts) == cache.shape[0])
    require(min(starts, default=0) >= 0, "a write index must not be negative")
    if call.attributes.mode == "linear":
        _FITS.require(max(starts, default=0) + update.shape[axis] <= room)
    return [call.output(cache.shape, cache.dynamic)]


def _places(start: int, count: int, room: int) -> Array:
    return (start % room + np.arange(count)) % room


def tensor_scatter(
    case: Case, cache: Array, update: Array, places: Callable[[int, int, int], Array] = _places
) -> Array:
    result, axis = cache.copy(), _axis(case)
    target, source = np.moveaxis(result, axis, 1), np.moveaxis(update, axis, 1)
    for batch, start in enumerate(_starts(case)):
        rows = places(start, source.shape[1], target.shape[1])
        target[batch, rows] = source[batch, : len(rows)]
    return result


def _every_index_wrapped(case: Case[TensorScatter], operands: Arrays) -> list[Expected] | None:
    (cache, update, *_), axis = operands, _axis(case)
    room, starts = cache.shape[axis], _starts(case)
    if case.attributes.mode == "linear" or max(cache.shape[:axis]) <= room:
        return None
    result = cache.copy()
    for outer in np.ndindex(cache.shape[:axis]):
        rows = _places(starts[outer[0]], update.shape[axis], room)
        result[tuple(index % room for index in outer)][rows] = update[outer]
    return [Expected(result)]


def _onnx(write: Writer[TensorScatter], cache: Value, update: Value) -> Value:
    is_stated = write.attributes.write_indices is not None
    indices = [parameter(write, "write_indices")] if is_stated else []
    stated = {name: as_stated(name)(write.case) for name in ("axis", "mode")}
    return write("TensorScatter", cache, update, *indices, result=cache.spec, **stated)


def _read_onnx(node: Reading) -> Call:
    starts = node.integers(2) if node.has(2) else None
    axis, mode = node.attribute("axis"), node.attribute("mode")
    return node.call(TensorScatter, 0, 1, axis=axis, mode=mode, write_indices=starts)


def _call(shape: Shape, tokens: int, *starts: int, **attributes: Any) -> Call:
    update = with_length(shape, counted_forward(attributes.get("axis", -2), len(shape)), tokens)
    return call_of(TensorScatter, shape, update, write_indices=starts or None, **attributes)


def _fed(call: Call) -> Call:
    return call.at_run_time(I64, fed=("write_indices",))


def _calls(operator: Operator) -> Iterator[Call]:
    directed = [
        _call((2, 1, 2, 65, 19), 3, 64, 7, mode="circular").tagged("long", "rank_5"),
        _call((2, 0, 4, 3), 2).tagged("empty"),
    ]
    edges = _fed(_call((2, 9, 8, 4), 2, 4, 1, axis=1).with_dynamic(0))
    yield from in_every_type(operator, directed, edges)
    for call in _sweep():
        yield call.tagged("sweep")
    yield refused(_AXIS, _call((4, 5, 3), 2, axis=0))
    yield refused(_SHAPES_AGREE, _call((2, 5, 3), 6))
    yield refused(_SHAPES_AGREE, _call((2, 5, 3), 2).with_operand(1, shape=(2, 2, 4)))
    yield refused(_INDEX_PER_BATCH, _call((2, 5, 3), 2, 0, 1, 2))
    yield refused(_FITS, _call((2, 5, 3), 2, 0, 4))


def _sweep() -> Iterator[Call]:
    cache = (2, 3, 6, 4)
    yield from (_call(cache, tokens) for tokens in (0, 2, 6))
    for mode, axis in product(("linear", "circular"), (1, 2, -1)):
        yield _fed(_call(cache, 2, 1, 0, axis=axis, mode=mode))
    yield _fed(_call(cache, 1, 5, 0))
    yield _call((3, 7), 2, 5, 0, 3, axis=1)
    yield _fed(_call((1, 300, 2), 1, 299))
    circular = partial(_call, mode="circular")
    yield from (_fed(circular(cache, 3, *each)) for each in ((3, 4), (6, 17), (2**31 - 1, 5)))
    yield circular(cache, 6, 1, 5)
    yield circular((2, 5, 3, 4), 2, 2, 0)


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, lowest_rank=3)
    axis, mode = stream.integer(1, len(shape) - 1), stream.choice(("linear", "circular"))
    tokens = stream.integer(1, shape[axis])
    last = shape[axis] - tokens if mode == "linear" else 9
    shape = with_length(shape, 0, min(shape[0], 4))
    starts = stream.integers(shape[0], 0, last).tolist()
    return map(_fed(_call(shape, tokens, *starts, axis=axis, mode=mode)).in_type, operator.types)


def _misplaced(
    name: str, explanation: str, places: Callable[[int, int, int], Array], applies: Condition
) -> Fault:
    return misplacing(name, explanation, partial(tensor_scatter, places=places), applies)


def _is_circular(case: Case[TensorScatter]) -> bool:
    return case.attributes.mode == "circular"


def _first_index_repeated(case: Case, cache: Array, update: Array) -> Array:
    starts = _starts(case)[:1] * len(cache)
    return tensor_scatter(case.with_attributes(write_indices=starts), cache, update)


_FAULTS = (
    UNKNOWN_LENGTH_REFUSED,
    FED_PARAMETER_REFUSED,
    _misplaced(
        "write_indices_ignored",
        "every update starts at 0",
        lambda start, count, room: np.arange(count),
        lambda case: any(_starts(case)),
    ),
    _misplaced(
        "wrapped_tokens_dropped",
        "a circular update stops at the cache's end",
        lambda start, count, room: np.arange(start % room, min(start % room + count, room)),
        _is_circular,
    ),
    _misplaced(
        "start_clamped",
        "a circular update is moved back until it fits",
        lambda start, count, room: min(start, room - count) + np.arange(count),
        _is_circular,
    ),
    misplacing(
        "first_index_repeated",
        "every batch has the first one's write index",
        _first_index_repeated,
        lambda case: len(set(_starts(case))) > 1,
    ),
    misplacing(
        "cache_not_copied",
        "only the update is written, as if the output were the cache's own memory",
        lambda case, cache, update: tensor_scatter(case, np.zeros_like(cache), update),
        lambda case: True,
    ),
)
_FORMS = [onnx(_onnx, (*TYPES, I64), opset=24).named("TensorScatter")]
TENSOR_SCATTER = copying("tensor_scatter", tensor_scatter, _infer, _FORMS, _calls).extended(
    operands=[Operand("past_cache"), Operand("update")],
    attributes=TensorScatter,
    readers=[Reader("onnx", "TensorScatter", _read_onnx)],
    parameters={"write_indices": (I64,)},
    tolerated_answers=[
        ToleratedAnswer(
            "every_index_wrapped",
            ("onnx",),
            "the batch and head indices wrap too, as in ONNX's pseudocode but not in its text",
            _every_index_wrapped,
            is_other_reading=True,
        )
    ],
    random_calls=_random_calls,
    tags=form_tags,
    rules=[_AXIS, _SHAPES_AGREE, _INDEX_PER_BATCH, _FITS],
    faults=_FAULTS,
)
