"""The answers that follow from a row's fold and its error."""

from dataclasses import replace
from functools import partial

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.operator import FormatAnswer
from verif.ops.kit.arithmetic.bounds import from_float32
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F16
from verif.ops.reductions.lines import along_lines
from verif.ops.reductions.row import Reduction


def arithmetic_of(row: Reduction) -> Arithmetic:
    right = Arithmetic(along_lines(row.fold))
    return replace(right, accuracy=from_float32(partial(_accuracy, row))) if row.error else right


def f16_answers(row: Reduction) -> list[FormatAnswer]:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        stepwise = Arithmetic(along_lines(row.fold), partial(_accuracy, row))
        return stepwise.reference(case, operands) if case.dtype is F16 else None

    source = "the same bound, with every step rounded to f16"
    return [FormatAnswer(f"{name}_f16", name, source, compute) for name in row.f16_steps_in]


def _accuracy(row: Reduction, case: Case, exact: Array, *operands: Array) -> Array:
    assert row.error
    return along_lines(row.error)(case, *operands)
