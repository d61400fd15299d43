"""broadcastto: axes of length 1, and new leading axes, grow to a given shape."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Fault, only_formats
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import refusing
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import (
    misplacing,
)
from verif.ops.kit.movement.faults import LONG_COLUMN
from verif.ops.kit.movement.nodes import index_type, native
from verif.ops.kit.nodes.forms import by_type
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.shapes import broadcast, random_shape
from verif.ops.kit.types import BOOL, F32, I8, I16, I32, I64, QI8, QI16, QU8, U8
from verif.ops.layout.repeating import repeating_faults, tosa_broadcast

_BROADCAST_VERSIONS = by_type({2: (F32, I32, U8, BOOL, QU8), 3: (I8, I16, QI8, QI16)})
_BOTH_WAYS_IN_ONNX = "only ONNX broadcasts the target to the input"


def broadcast_to(case: Case, data: Array) -> Array:
    return np.broadcast_to(data, broadcast(data.shape, case.attributes["shape"]))


def _both_ways(case: Case) -> str | None:
    is_target = case.expects_refusal or case.outputs[0].shape == case.attributes["shape"]
    return None if is_target else _BOTH_WAYS_IN_ONNX


def _aligned_left(case: Case, data: Array) -> Array:
    target = case.outputs[0].shape
    data = data.reshape(data.shape + (1,) * (len(target) - data.ndim))
    return np.asarray(data[np.ix_(*map(np.mod, map(np.arange, target), data.shape))])


def _broadcast_sweep() -> Iterator[Call]:
    target = (2, 3, 4, 5)
    for rank in range(5):
        for source in product(*((1, length) for length in target[4 - rank :])):
            yield call(source, shape=target)
    yield call((3, 1), shape=(1, 3, 1))
    yield call((2, 3, 4), shape=(4,))
    yield call((3, 1), shape=(2, 3, 4)).but(fed=("shape",), fed_type=I64)


def _random_broadcast(stream: Stream) -> Iterator[Call]:
    target = random_shape(stream)
    kept = target[stream.integer(0, len(target) - 1) :]
    yield call(tuple(stream.choice((1, length)) for length in kept), shape=target)


BROADCAST_TO = Movement(
    "broadcastto",
    broadcast_to,
    forms=[
        tf(native("BroadcastTo", "shape", Tidx=index_type), TYPES).unless(_both_ways),
        tflite(
            native("BROADCAST_TO", "shape", version=lambda case: _BROADCAST_VERSIONS[case.dtype]),
            _BROADCAST_VERSIONS,
        ).unless(_both_ways),
        onnx(native("Expand", "shape"), TYPES),
        tosa(tosa_broadcast, TYPES).unless(_both_ways),
    ],
    directed={
        "ranks": [call((5,), shape=(5, 5)), call((3, 1, 19), shape=(2, 3, 5, 19))],
        "multiples": [call((19, 1), shape=(19, 260))],
        "scalar": [call((), shape=(3, 7))],
        "both_ways": [call((3, 1), shape=(2, 1, 4))],
        "rank_5": [call((2, 1, 3, 1, 2), shape=(2, 3, 3, 2, 2))],
        "empty": [call((3, 1), shape=(3, 0))],
        "long": [call(LONG_COLUMN, shape=(LONG_COLUMN[0], 2))],
        "dynamic": [call((3, 1), shape=(2, 3, 4)).but(dynamic=(0, 1), fed=("shape",))],
    },
    edges=call((6, 1, 7), shape=(6, 2, 7)),
    classic=lambda shape: [call((*shape[:-2], 1, *shape[-1:])[-len(shape) :], shape=shape)],
    classic_types=(F32, I32, BOOL),
    random=_random_broadcast,
    sweep=_broadcast_sweep,
    is_noncanonical=keeps_static_shape,
    rules=[
        Rule(
            "lengths_unchecked",
            "a length is neither 1 nor the target's",
            [call((3, 2), shape=(3, 4)), call((3, 4), shape=(3, 2)).but(fed=("shape",))],
            OUTSIDE_TOSA,
        ),
        Rule(
            "shrinking_unchecked",
            "the target is smaller than the input",
            [call((3, 4), shape=(3, 1)), call((1, 4), shape=(4,))],
            ("tf", "tflite"),
        ),
    ],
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
