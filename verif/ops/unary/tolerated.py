"""Results outside a function's bound that are as good as real kernels give (see the doc page)."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.formats import OUTSIDE_TOSA
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.int16_table import SEGMENTS
from verif.ops.kit.arithmetic.steps import Arithmetic, either
from verif.ops.kit.types import F16, F32, QI16
from verif.ops.unary.accuracy import epsilon
from verif.ops.unary.row import Unary

_PLACES_OF_ONE = 4
_SMALL_RESULT = {F32: 0.05, F16: 0.8}
"""A case with a result of this size has as much room under the general tolerance."""


def tolerated_answers(row: Unary, right: Arithmetic) -> Iterator[ToleratedAnswer]:
    if row.computation is Computation.APPROXIMATED:
        reason = "the error is a few last places of 1, as that of any common kernel is"
        compute = partial(_with_error_of_one, right)
        yield ToleratedAnswer("absolute_error", OUTSIDE_TOSA, reason, compute)
    if row.fixed_point and row.fixed_point.is_tabulated:
        yield _no_worse_than(row.fixed_point.answers[0], right)


def _with_error_of_one(right: Arithmetic, case: Case, operands: Arrays) -> list[Expected] | None:
    """Sigmoid(-8) is no easier to compute in a case that has no larger result beside it."""
    if not case.dtype.is_float:
        return None
    with np.errstate(all="ignore"):
        (exact,) = right.real_results(case, operands)
    if not exact.size or not (np.abs(exact) < _SMALL_RESULT[case.dtype]).all():
        return None
    loose = within(exact, _PLACES_OF_ONE * epsilon(case.dtype), case.dtype)
    (expected,) = right.reference(case, operands)
    return [either(expected, loose)]


def _no_worse_than(table: FormatAnswer, right: Arithmetic) -> ToleratedAnswer:
    """A table is far off where the function bends, and a device must not fail for being nearer."""
    every_input = np.arange(QI16.lowest, QI16.highest + 1).astype(QI16.storage)

    @cache
    def worst_errors(source: TensorSpec, output: TensorSpec, *attributes: tuple[str, Any]) -> Array:
        case = Case("", "", QI16, (source,), (output,), dict(attributes))
        with np.errstate(all="ignore"):
            (exact,), tabled = right.run(case, [every_input]), table.compute(case, [every_input])
        assert tabled
        errors = np.abs(tabled[0].values.astype(np.int32) - exact)
        return np.asarray(errors.reshape(SEGMENTS, -1).max(axis=1))

    def compute(case: Case, operands: Arrays) -> Sequence[Expected] | None:
        if case.dtype is not QI16:
            return None
        specs = (
            replace(spec, shape=every_input.shape, dynamic=())
            for spec in (*case.operands, *case.outputs)
        )
        segments = (operands[0].astype(np.int32) - every_input[0]) // (every_input.size // SEGMENTS)
        errors = worst_errors(*specs, *case.attributes.items())[segments]
        # One step is left to the general tolerance, which fails errors that lean one way.
        is_coarse = np.asarray(errors > 1)
        if not is_coarse.any():
            return None
        (expected,) = right.reference(case, operands)
        (loose,) = within(expected.values.astype(np.float64), errors, QI16).accepted
        return [expected.also(is_coarse, *loose)]

    reason = "no further from the exact result than LiteRT's own table is between the same entries"
    return ToleratedAnswer("table_error", ("tflite",), reason, compute)
