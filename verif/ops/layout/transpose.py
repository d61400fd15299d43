"""transpose: output axis k is input axis perm[k]."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import UNKNOWN_LENGTH_REFUSED
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.movement.call import Call, call
from verif.ops.kit.movement.faults import stride_of_16_bits
from verif.ops.kit.movement.family import TYPES
from verif.ops.kit.movement.faults import FED_PARAMETER_REFUSED, misplacing, misshaping
from verif.ops.kit.movement.faults import LONG_COLUMN, narrow_lengths
from verif.ops.kit.movement.nodes import fed_attributes, index_type, native
from verif.ops.kit.movement.family import keeps_static_shape
from verif.ops.kit.movement.row import Movement, Rule
from verif.ops.kit.movement.faults import running
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.writer import Writer, transpose_version
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F16, F32, I32, I64, QI8
from verif.ops.layout.defects import REPEATED_AXIS_RUN
from verif.ops.layout.reshaping import TFLITE_ANY_TYPE

_BLOCK = 8
_OMITTED_IN_ONNX = "only ONNX can omit the permutation"


def perm_of(case: Case) -> tuple[int, ...]:
    return tuple(case.attributes.get("perm", reversed(range(rank_of(case)))))


def transpose(case: Case, data: Array) -> Array:
    return data.transpose(perm_of(case))


def _omitted(case: Case) -> str | None:
    return None if "perm" in case.attributes else _OMITTED_IN_ONNX


def _moves_no_axis(case: Case) -> bool:
    return keeps_static_shape(case) and list(perm_of(case)) == sorted(perm_of(case))


def _tosa(write: Writer, data: Value) -> Value:
    return write("TRANSPOSE", data, result=(), perms=list(perm_of(write.case)))


def _permuting(
    name: str, text: str, perm: Callable[[Case], Sequence[int]], *exemptions: Exemption
) -> Fault:
    return misplacing(
        name,
        text,
        lambda case, data: data.transpose(perm(case)),
        lambda case: tuple(perm(case)) != perm_of(case),
        *exemptions,
    )


def _inverse(case: Case) -> list[int]:
    return [perm_of(case).index(axis) for axis in range(rank_of(case))]


def _staying(case: Case, axes: Sequence[int]) -> list[int]:
    """The permutation of the other axes, with these left where they are."""
    moving = (axis for axis in perm_of(case) if axis not in axes)
    return [at if at in axes else next(moving) for at in range(rank_of(case))]


def _unit_axes_dropped(case: Case) -> list[int]:
    """The entries are dropped by their place, where they should be by their value."""
    lengths, perm = case.operands[0].shape, perm_of(case)
    kept = [axis for axis, length in enumerate(lengths) if length != 1]
    ranks = np.argsort(np.argsort([perm[at] for at in kept]))
    moved = iter(kept[rank] for rank in ranks)
    return [axis if lengths[axis] == 1 else next(moved) for axis in perm]


def _partial_blocks_dropped(case: Case, data: Array) -> Array:
    whole = data.copy()
    for axis in (data.ndim - 1, perm_of(case)[-1]):
        if data.shape[axis] > _BLOCK:
            np.moveaxis(whole, axis, 0)[data.shape[axis] // _BLOCK * _BLOCK :] = 0
    return transpose(case, whole)


def _sweep() -> Iterator[Call]:
    for rank in range(1, 5):
        yield from (call((3, 2, 5, 4)[:rank], perm=perm) for perm in permutations(range(rank)))
    yield call((2, 3, 2, 4, 3, 2), perm=(0, 3, 1, 5, 2, 4))
    yield call((2, 3, 4, 5, 2), perm=(0, 4, 1, 2, 3))
    yield call((16, 16), perm=(1, 0))
    yield call((2, 3, 4), perm=(2, 0, 1)).but(fed=("perm",), fed_type=I64)


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, 2, 5)
    yield call(shape, perm=tuple(stream.permutation(len(shape)).tolist()))


TRANSPOSE = Movement(
    "transpose",
    transpose,
    forms=[
        tf(native("Transpose", "perm", Tperm=index_type), TYPES).unless(_omitted),
        tflite(
            native("TRANSPOSE", "perm", version=lambda case: transpose_version(case.operands[0])),
            TFLITE_ANY_TYPE,
        ).unless(_omitted),
        onnx(native("Transpose", perm=lambda case: case.attributes.get("perm")), TYPES).unless(
            fed_attributes
        ),
        tosa(_tosa, TYPES).unless(_omitted),
    ],
    directed={
        "perms": [call((3, 3, 3), perm=(1, 2, 0)), call((2, 1, 3, 4), perm=(1, 3, 0, 2))],
        "omitted": [call((2, 3, 4))],
        "tails": [call((2, 259, 11), perm=(0, 2, 1))],
        "rank_5": [call((2, 3, 2, 4, 3), perm=(3, 0, 4, 2, 1))],
        "empty": [call((2, 0, 3), perm=(2, 0, 1))],
        "long": [call((2, LONG_COLUMN[0]), perm=(1, 0))],
        "dynamic": [
            call((2, 3, 4), perm=(1, 0, 2)).but(dynamic=(0, 2)),
            call((2, 3, 4), perm=(2, 0, 1)).but(fed=("perm",)),
        ],
    },
    edges=call((6, 10), perm=(1, 0)),
    classic=lambda shape: [call(shape, perm=(*range(1, len(shape)), 0))] * (len(shape) > 1),
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    sweep_types=(F32, F16, QI8),  # Kernels differ by the element's width.
    is_noncanonical=_moves_no_axis,
    rules=[
        Rule(
            "perm_unchecked",
            "perm is not a permutation of the axes",
            [call((3, 3, 3), perm=perm) for perm in ((0, 1, 3), (0, 1, 1), (1, 0))],
        )
    ],
    faults=[
        _permuting("perm_inverted", "input axis k goes to output axis perm[k]", _inverse),
        _permuting(
            "elements_not_moved", "only the shape changes", lambda case: range(rank_of(case))
        ),
        _permuting(
            "axes_always_reversed",
            "perm is ignored, and the axes are reversed",
            lambda case: range(rank_of(case))[::-1],
        ),
        _permuting("batch_axis_fixed", "the first axis never moves", lambda c: _staying(c, [0])),
        _permuting(
            "channel_axis_fixed",
            "the last axis never moves",
            lambda case: _staying(case, [rank_of(case) - 1]),
        ),
        _permuting(
            "only_four_axes_move",
            "only the last four axes are permuted",
            lambda case: _staying(case, range(rank_of(case) - 4)),
        ),
        _permuting(
            "unit_axes_dropped_wrongly",
            "axes of length 1 are dropped, and the wrong entries of perm with them",
            _unit_axes_dropped,
        ),
        misplacing(
            "partial_blocks_dropped",
            f"it is done in blocks of {_BLOCK} by {_BLOCK}, and partial ones are left zero",
            _partial_blocks_dropped,
            lambda case: perm_of(case)[-1] != rank_of(case) - 1,
        ),
        misshaping(
            "omitted_perm_keeps_shape",
            "without perm, the output has the input's shape",
            transpose,
            lambda case: case.operands[0].shape,
            _omitted,
            only_formats(("onnx",), _OMITTED_IN_ONNX),
        ),
        *narrow_lengths(transpose),
        stride_of_16_bits(running(transpose)),
        UNKNOWN_LENGTH_REFUSED,
        FED_PARAMETER_REFUSED,
    ],
    defects=[REPEATED_AXIS_RUN],
    harmless=[Harmless("fed_parameter_refused", "perm is an attribute", formats=("onnx",))],
)
