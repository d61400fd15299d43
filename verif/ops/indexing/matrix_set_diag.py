"""matrix_set_diag: each matrix, with its main diagonal replaced."""

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.lean import (
    TYPES_WITH_I64,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.nodes.forms import tf, tflite
from verif.ops.kit.operands import Operand
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import F32, I8, I16, I32, I64, QI8, QI16, QU8, U8

_DIAGONAL_FITS = Rule(
    "there must be one value for each element of the diagonals", ("tf",), fault="shape_unchecked"
)


def _diagonals(shape: Shape) -> Shape:
    return (*shape[:-2], min(shape[-2:]))


def _replaced(case: Case, data: Array, diagonal: Array) -> Array:
    result, steps = data.copy(), np.arange(diagonal.shape[-1])
    result[..., steps, steps] = diagonal
    return result


def _infer(call: Call) -> list[TensorSpec]:
    require(rank_of(call) >= 2, "the data must have at least two axes")
    _DIAGONAL_FITS.require(call.operands[1].shape == _diagonals(input_shape(call)))
    return moved_output(call, input_shape(call))


def _call(shape: Shape) -> Call:
    return call_of(NoAttributes, shape, _diagonals(shape))


def _strided_as_square(case: Case, data: Array, diagonal: Array) -> Array:
    flat, count = data.reshape(*data.shape[:-2], -1).copy(), diagonal.shape[-1]
    flat[..., np.arange(count) * (count + 1)] = diagonal
    return flat


_TABLES = LeanTables(
    every_type=[_call((2, 3, 9, 5, 19)).tagged("rank_5"), _call((2, 0, 3)).tagged("empty")],
    edges=_call((3, 12, 8)),
    sweep=[
        *map(_call, ((1, 1), (4, 4), (1, 5), (5, 1), (2, 7, 3), (2, 3, 7), (0, 3, 3))),
        _call((2, 3, 4)).with_dynamic(0),
        _call((2, 3, 4)).with_operand(1, constant=True),
        _call(PAST_COUNTERS).in_type(I8).tagged("long"),
    ],
    refusals=[refusal(_DIAGONAL_FITS, _call((3, 4)).with_operand(1, shape=(4,)))],
    random=lambda stream: _call(random_shape(stream, lowest_rank=2)),
)

MATRIX_SET_DIAG = lean_movement(
    "matrix_set_diag",
    _replaced,
    _infer,
    [
        tf("MatrixSetDiag", TYPES_WITH_I64, result=()),
        tflite(
            "MATRIX_SET_DIAG",
            dict.fromkeys((F32, I8, I16, I32, I64, U8, QI8, QU8, QI16), 1),
            options="MatrixSetDiagOptions",
            result=(),
        ),
    ],
    _TABLES,
    operands=[Operand("data"), Operand("diagonal")],
    faults=[
        misplacing(
            "taken_for_square",
            "a row is taken to be as long as the diagonal",
            _strided_as_square,
            lambda case: case.outputs[0].size,
        ),
        misplacing(
            "diagonal_shared_by_batches",
            "every matrix gets the first diagonal",
            lambda case, data, values: _replaced(case, data, values[(0,) * (values.ndim - 1)]),
            lambda case: case.outputs[0].size,
        ),
    ],
)
