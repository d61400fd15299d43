"""matrix_diag: for each row, a square matrix with that diagonal and zeros elsewhere."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array
from verif.core.rule import Rule
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.kit.arithmetic.faults import ZERO_POINT_TYPES
from verif.ops.kit.calls import call_of, input_shape, rank_of
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.movement.faults import misplacing
from verif.ops.kit.movement.lean import (
    PLAIN_TYPES,
    LeanTables,
    lean_movement,
    moved_output,
    refusal,
)
from verif.ops.kit.nodes.forms import tf, tflite
from verif.ops.kit.operands import with_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import F32, I8, I16, I32, I64, QI8, QU8, U8

_HAS_AN_AXIS = Rule("the diagonal must have an axis", ("tf", "tflite"), fault="rank_unchecked")


def _on(background: int, diagonal: Array) -> Array:
    is_diagonal = np.eye(diagonal.shape[-1], dtype=bool)
    return np.where(is_diagonal, diagonal[..., None], np.array(background, diagonal.dtype))


def _matrices(case: Case, diagonal: Array) -> Array:
    return _on(case.operands[0].stored_zero, diagonal)


def _infer(call: Call) -> list[TensorSpec]:
    _HAS_AN_AXIS.require(rank_of(call))
    return moved_output(call, (*input_shape(call), input_shape(call)[-1]))


_call = partial(call_of, NoAttributes)
_TABLES = LeanTables(
    every_type=[_call((2, 2, 2, 2, 19)).tagged("rank_5"), _call((0, 3)).tagged("empty")],
    edges=_call((12, 5)),
    sweep=[
        *map(_call, ((1,), (7,), (3, 1), (3, 0), (2, 3, 4))),
        _call((3, 5)).with_dynamic(0),
        _call((259,)).in_type(I8).tagged("long"),
    ],
    refusals=[refusal(_HAS_AN_AXIS, _call(()), TensorSpec(F32, (1, 1), dynamic=(0, 1)))],
    random=lambda stream: _call(random_shape(stream, lowest_rank=3)),
)


def _calls(operator: Operator) -> Iterator[Call]:
    """LiteRT's kernel is right only where the zero point is 0, so most cases have that."""
    for call in _TABLES.calls(operator):
        is_quantized = call.dtype.is_quantized
        yield with_quantization(call, Quantization((0.25,), (0,))) if is_quantized else call
    for dtype in (QI8, QU8):
        yield _call((3, 5)).in_type(dtype).variant("zeropoint").tagged("directed", "zero_point")


def _is_cleared_off_the_diagonal(diagonal: Array, got: Array, right: Array) -> Array:
    return np.asarray((got == 0) & ~np.eye(got.shape[-1], dtype=bool))


MATRIX_DIAG = lean_movement(
    "matrix_diag",
    _matrices,
    _infer,
    [
        tf("MatrixDiag", PLAIN_TYPES),
        tflite(
            "MATRIX_DIAG",
            dict.fromkeys((F32, I8, I16, I32, I64, U8, QI8, QU8), 1),
            options="MatrixDiagOptions",
        ),
    ],
    _TABLES,
    calls=_calls,
    faults=[
        misplacing(
            "output_not_cleared",
            "the elements off the diagonal hold stale ones",
            lambda case, diagonal: _on(1, diagonal),
            lambda case: case.outputs[0].size,
        ),
        misplacing(
            "zero_point_ignored",
            "the elements off the diagonal hold a stored 0",
            lambda case, diagonal: _on(0, diagonal),
            lambda case: case.outputs[0].size and case.operands[0].stored_zero,
            ZERO_POINT_TYPES,
        ),
    ],
    defects=[
        replace(defect, elements=_is_cleared_off_the_diagonal)
        for defect in in_both_literts(
            "matrix_diag_ignores_zero_point",
            "the elements off the diagonal are stored zeros, whatever the zero point",
            lambda case: bool(case.operands[0].stored_zero),
        )
    ],
)
