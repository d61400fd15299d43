"""transpose: output axis k is input axis perm[k]."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.rule import Rule
from verif.core.tensor import Shape
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.movement.family import (
    TOSA_TYPES,
    Feedable,
    Refused,
    Tables,
    keeps_static_shape,
    movement,
)
from verif.ops.kit.movement.faults import (
    LONG_COLUMN,
    length_faults,
    misplacing,
    misshaping,
    running,
    stride_of_16_bits,
)
from verif.ops.kit.movement.lean import TYPES_WITH_I64
from verif.ops.kit.movement.nodes import fed_attributes, index_type, tosa_scalar
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import transpose_version
from verif.ops.kit.shapes import counted_forward, random_shape
from verif.ops.kit.types import F16, F32, I32, I64, QI8
from verif.ops.layout.reshaping import TFLITE_ANY_TYPE

_BLOCK = 8
_OMITTED_IN_ONNX = "only ONNX can omit the permutation"
_PERMUTATION = Rule("perm is not a permutation of the axes", fault="perm_unchecked")


class Transpose(Feedable):
    perm: tuple[int, ...] | None = None
    """The input's axis for each of the output's. Only ONNX can omit it, to reverse their order."""

    def defaults(self, call: Call) -> dict[str, Any]:
        return {"perm": tuple(reversed(range(rank_of(call))))}


_call = partial(call_of, Transpose)


def _perm(call: Call[Transpose]) -> Shape:
    perm = call.attributes.perm
    return call.attributes.defaults(call)["perm"] if perm is None else perm


def _shapes(call: Call[Transpose]) -> list[Shape]:
    _PERMUTATION.require(sorted(_perm(call)) == list(range(rank_of(call))))
    return [tuple(input_shape(call)[axis] for axis in _perm(call))]


def transpose(case: Case[Transpose], data: Array) -> Array:
    return data.transpose(_perm(case))


def _omitted(case: Case[Transpose]) -> str | None:
    return _OMITTED_IN_ONNX if case.attributes.perm is None else None


def _moves_no_axis(call: Call[Transpose]) -> bool:
    return keeps_static_shape(call) and list(_perm(call)) == sorted(_perm(call))


def _tflite_version(case: Case[Transpose]) -> int:
    return transpose_version(case.operands[0])


def _permuting(name: str, text: str, perm: Callable[[Case], Sequence[int]]) -> Fault:
    return misplacing(
        name,
        text,
        lambda case, data: data.transpose(perm(case)),
        lambda case: tuple(perm(case)) != _perm(case),
    )


def _staying(case: Case[Transpose], axes: Sequence[int]) -> list[int]:
    """The permutation of the other axes, with these left where they are."""
    moving = (axis for axis in _perm(case) if axis not in axes)
    return [at if at in axes else next(moving) for at in range(rank_of(case))]


def _unit_axes_dropped(case: Case[Transpose]) -> list[int]:
    """The entries are dropped by their place, where they should be by their value."""
    lengths, perm = input_shape(case), _perm(case)
    kept = [axis for axis, length in enumerate(lengths) if length != 1]
    ranks = np.argsort(np.argsort([perm[at] for at in kept]))
    moved = iter(kept[rank] for rank in ranks)
    return [axis if lengths[axis] == 1 else next(moved) for axis in perm]


def _partial_blocks_dropped(case: Case[Transpose], data: Array) -> Array:
    whole = data.copy()
    for axis in (data.ndim - 1, _perm(case)[-1]):
        if data.shape[axis] > _BLOCK:
            np.moveaxis(whole, axis, 0)[data.shape[axis] // _BLOCK * _BLOCK :] = 0
    return transpose(case, whole)


def _sweep() -> Iterator[Call]:
    for rank in range(1, 5):
        yield from (_call((3, 2, 5, 4)[:rank], perm=perm) for perm in permutations(range(rank)))
    yield _call((2, 3, 2, 4, 3, 2), perm=(0, 3, 1, 5, 2, 4))
    yield _call((2, 3, 4, 5, 2), perm=(0, 4, 1, 2, 3))
    yield _call((16, 16), perm=(1, 0))
    yield _call((2, 3, 4), perm=(2, 0, 1)).at_run_time(I64, fed=("perm",))


def _random(stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream, 2, 5)
    yield _call(shape, perm=tuple(stream.permutation(len(shape)).tolist()))


_TABLES = Tables(
    directed={
        "perms": [_call((3, 3, 3), perm=(1, 2, 0)), _call((2, 1, 3, 4), perm=(1, 3, 0, 2))],
        "omitted": [_call((2, 3, 4))],
        "tails": [_call((2, 259, 11), perm=(0, 2, 1))],
        "rank_5": [_call((2, 3, 2, 4, 3), perm=(3, 0, 4, 2, 1))],
        "empty": [_call((2, 0, 3), perm=(2, 0, 1))],
        "long": [_call((2, LONG_COLUMN[0]), perm=(1, 0))],
        "dynamic": [
            _call((2, 3, 4), perm=(1, 0, 2)).with_dynamic(0, 2),
            _call((2, 3, 4), perm=(2, 0, 1)).at_run_time(fed=("perm",)),
        ],
    },
    edges=_call((6, 10), perm=(1, 0)),
    classic=lambda shape: [_call(shape, perm=(*range(1, len(shape)), 0))] * (len(shape) > 1),
    classic_types=(F32, I32),
    random=_random,
    sweep=_sweep,
    sweep_types=(F32, F16, QI8),  # Kernels differ by the element's width.
    refusals=[
        Refused(
            _PERMUTATION,
            _call((3, 3, 3), perm=(0, 1, 3)),
            also=[_call((3, 3, 3), perm=perm) for perm in ((0, 1, 1), (1, 0))],
        )
    ],
)


def _read_tflite(node: Reading) -> Call:
    rank = len(node.spec(0).shape)
    return node.call(Transpose, 0, perm=tuple(counted_forward(n, rank) for n in node.integers(1)))


TRANSPOSE = movement(
    "transpose",
    transpose,
    _shapes,
    [
        tf("Transpose", TYPES_WITH_I64, "perm", Tperm=index_type).unless(_omitted),
        tflite("TRANSPOSE", TFLITE_ANY_TYPE, "perm", version=_tflite_version).unless(_omitted),
        onnx("Transpose", TYPES_WITH_I64, perm=lambda c: c.attributes.perm or None).unless(
            fed_attributes
        ),
        tosa("TRANSPOSE", TOSA_TYPES, perms=lambda case: list(_perm(case))).unless(
            _omitted, tosa_scalar
        ),
    ],
    _TABLES,
    attributes=Transpose,
    parameters=["perm"],
    is_noncanonical=_moves_no_axis,
    readers=[Reader("tflite", "TRANSPOSE", _read_tflite)],
    faults=[
        _permuting(
            "perm_inverted",
            "input axis k goes to output axis perm[k]",
            lambda c: np.argsort(_perm(c)).tolist(),
        ),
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
            lambda case: rank_of(case) and _perm(case)[-1] != rank_of(case) - 1,
        ),
        misshaping(
            "omitted_perm_keeps_shape",
            "without perm, the output has the input's shape",
            transpose,
            input_shape,
            _omitted,
            only_formats(("onnx",), _OMITTED_IN_ONNX),
        ),
        *length_faults(transpose),
        stride_of_16_bits(running(transpose)),
    ],
    exemptions=[Exemption("perm is an attribute", formats=["onnx"]).of("fed_parameter_refused")],
    defects=[
        Defect(
            "repeated_axis_in_perm_run",
            "litert",
            "2.4.1",
            "TRANSPOSE checks that each entry of perm is in range, but not that none is repeated",
            lambda case: len(set(_perm(case))) < len(_perm(case)),
            kind="tolerated",
        ),
        *in_both_literts(
            "scalar_transpose_out_of_bounds",
            "TRANSPOSE of a scalar indexes its strides at -1, and crashes or leaves garbage",
            lambda case: rank_of(case) == 0,
            "unsafe",
            example='op = "transpose", dtype = "f32", inputs = [{ shape = [] }], '
            "attributes = { perm = [] }",
        ),
    ],
)
