"""broadcastto: axes of length 1, and new leading axes, grow to a given shape."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Condition, Fault, only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.faults import refusing
from verif.ops.kit.movement.family import (
    TYPES,
    Feedable,
    Refused,
    Tables,
    keeps_static_shape,
    movement,
)
from verif.ops.kit.movement.faults import LONG_COLUMN, Move, length_faults, misplacing
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.nodes import index_type
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import broadcast, broadcasts, random_shape, with_rank
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_VERSIONS = by_type({2: (F32, I32, I64, U8, BOOL, QU8), 3: (I8, I16, QI8, QI16)})
_BOTH_WAYS_IN_ONNX = "only ONNX broadcasts the target to the input"
_LENGTHS_FIT = Rule(
    "a length is neither 1 nor the target's", OUTSIDE_TOSA, fault="lengths_unchecked"
)
_ONLY_GROWS = Rule(
    "the target is smaller than the input",
    ("tf", "tflite"),
    fault="shrinking_unchecked",
    binds_only_models=True,  # ONNX broadcasts both ways, and so has a model of such a call.
)


class BroadcastTo(Feedable):
    shape: tuple[int, ...]
    """The target, aligned with the input at the last axis."""


_call = partial(call_of, BroadcastTo)


def _shapes(call: Call[BroadcastTo]) -> list[Shape]:
    require(min(call.attributes.shape, default=0) >= 0, "no length may be negative")
    _LENGTHS_FIT.require(broadcasts(input_shape(call), call.attributes.shape))
    return [broadcast(input_shape(call), call.attributes.shape)]


def broadcast_to(case: Case[BroadcastTo], data: Array) -> Array:
    return np.broadcast_to(data, case.outputs[0].shape)


def source_shape(case: Case) -> Shape:
    """The input's shape at the output's rank."""
    return with_rank(case.operands[0].shape, len(case.outputs[0].shape))


def _multiples(case: Case) -> list[int]:
    return [n // max(m, 1) for n, m in zip(case.outputs[0].shape, source_shape(case), strict=True)]


def repeated_axes(case: Case) -> list[int]:
    return [axis for axis, multiple in enumerate(_multiples(case)) if multiple > 1]


def tosa_broadcast(write: Writer, data: Value) -> Value:
    """TILE takes no scalar."""
    target = write.case.outputs[0].shape
    if not target:
        return write("IDENTITY", data)
    aligned = write.reshaped(data, with_rank(data.spec.shape, len(target)))
    return write("TILE", aligned, write.integers(_multiples(write.case)), result=target)


def _both_ways(case: Case[BroadcastTo]) -> str | None:
    is_target = case.expects_refusal or case.outputs[0].shape == case.attributes.shape
    return None if is_target else _BOTH_WAYS_IN_ONNX


def _sweep() -> Iterator[Call]:
    target = (2, 3, 4, 5)
    for rank in range(5):
        for source in product(*((1, length) for length in target[4 - rank :])):
            yield _call(source, shape=target)
    yield _call((3, 1), shape=(1, 3, 1))
    yield _call((2, 3, 4), shape=(4,))
    yield _call((3, 1), shape=(2, 3, 4)).at_run_time(I64, fed=("shape",))


def _random(stream: Stream) -> Iterator[Call]:
    target = random_shape(stream)
    kept = target[stream.integer(0, len(target) - 1) :]
    yield _call(tuple(stream.choice((1, length)) for length in kept), shape=target)


_TABLES = Tables(
    directed={
        "ranks": [_call((5,), shape=(5, 5)), _call((3, 1, 19), shape=(2, 3, 5, 19))],
        "multiples": [_call((19, 1), shape=(19, 260))],
        "scalar": [_call((), shape=(3, 7))],
        "both_ways": [_call((3, 1), shape=(2, 1, 4))],
        "rank_5": [_call((2, 1, 3, 1, 2), shape=(2, 3, 3, 2, 2))],
        "empty": [_call((3, 1), shape=(3, 0))],
        "long": [_call(LONG_COLUMN, shape=(LONG_COLUMN[0], 2))],
        "dynamic": [_call((3, 1), shape=(2, 3, 4)).with_dynamic(0, 1).at_run_time(fed=("shape",))],
    },
    edges=_call((6, 1, 7), shape=(6, 2, 7)),
    classic=lambda shape: [_call((*shape[:-2], 1, *shape[-1:])[-len(shape) :], shape=shape)],
    classic_types=(F32, I32, BOOL),
    random=_random,
    sweep=_sweep,
    refusals=[
        Refused(
            _LENGTHS_FIT,
            _call((3, 2), shape=(3, 4)),
            also=[_call((3, 4), shape=(3, 2)).at_run_time(fed=("shape",))],
        ),
        Refused(_ONLY_GROWS, _call((3, 4), shape=(3, 1)), also=[_call((1, 4), shape=(4,))]),
    ],
)


def _aligned_left(case: Case[BroadcastTo], data: Array) -> Array:
    target = case.outputs[0].shape
    data = data.reshape(data.shape + (1,) * (len(target) - data.ndim))
    return np.asarray(data[np.ix_(*map(np.mod, map(np.arange, target), data.shape))])


def repeating_faults(move: Move) -> list[Fault]:
    """tile can have them too."""

    def cut_short(
        name: str, text: str, copies: Callable[[Case], dict[int, int]], applies: Condition
    ) -> Fault:
        """Only so many copies are written along each of these axes; the rest is left zero."""

        def wrong(case: Case, data: Array) -> Array:
            result = np.array(move(case, data))
            for axis, count in copies(case).items():
                np.moveaxis(result, axis, 0)[source_shape(case)[axis] * count :] = 0
            return result

        return misplacing(name, text, wrong, applies)

    return [
        misplacing(
            "whole_input_repeated",
            "the input is repeated as one run, whichever axes grow",
            lambda case, data: data,
            repeated_axes,
        ),
        cut_short(
            "only_one_axis_repeated",
            "only the innermost axis that grows is filled",
            lambda case: dict.fromkeys(repeated_axes(case)[:-1], 1),
            lambda case: len(repeated_axes(case)) > 1,
        ),
        cut_short(
            "copies_by_doubling",
            "copies are made by doubling, and those past the last power of two are left zero",
            lambda c: {at: 2 ** (n.bit_length() - 1) for at, n in enumerate(_multiples(c)) if n},
            lambda case: any(n.bit_count() > 1 for n in _multiples(case)),
        ),
        cut_short(
            "copy_counter_of_8_bits",
            "only the first 256 copies along an axis are written",
            lambda case: dict.fromkeys(repeated_axes(case), 2**8),
            lambda case: max(_multiples(case), default=0) > 2**8,
        ),
        *length_faults(move),
    ]


BROADCAST_TO = movement(
    "broadcastto",
    broadcast_to,
    _shapes,
    [
        tf("BroadcastTo", TYPES_WITH_I64, "shape", Tidx=index_type).unless(_both_ways),
        tflite("BROADCAST_TO", _VERSIONS, "shape").unless(_both_ways),
        onnx("Expand", TYPES_WITH_I64, "shape"),
        tosa(tosa_broadcast, TYPES).unless(_both_ways),
    ],
    _TABLES,
    attributes=BroadcastTo,
    parameters=["shape"],
    is_noncanonical=keeps_static_shape,
    faults=[
        *repeating_faults(broadcast_to),
        misplacing(
            "axes_aligned_left",
            "an input of lower rank gets its new axes at the end",
            _aligned_left,
            lambda case: 0 < rank_of(case) < len(case.outputs[0].shape) and case.outputs[0].size,
        ),
        Fault(
            "broadcast_one_way_only",
            "a target with a length of 1 or a lower rank, which the input overrides, is refused",
            refusing,
            _both_ways,
            (only_formats(("onnx",), _BOTH_WAYS_IN_ONNX),),
        ),
    ],
)
