"""The answers that follow from a row's fold and its error."""

from dataclasses import replace
from functools import partial

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.operator import FormatAnswer
from verif.core.tensor import TensorSpec
from verif.ops.arithmetic.bounds import ulp
from verif.ops.arithmetic.steps import Arithmetic
from verif.ops.reductions.lines import Fold, along_lines
from verif.ops.reductions.row import Reduction
from verif.ops.types import F16, F32


def arithmetic_of(row: Reduction) -> Arithmetic:
    right = Arithmetic(along_lines(row.fold))
    return replace(right, accuracy=partial(_in_float32, row.error)) if row.error else right


def f16_answers(row: Reduction) -> list[FormatAnswer]:
    def accuracy(case: Case, exact: Array, *operands: Array) -> Array:
        assert row.error
        return along_lines(row.error)(case, *operands)

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        stepwise = Arithmetic(along_lines(row.fold), accuracy)
        return stepwise.reference(case, operands) if case.dtype is F16 else None

    source = "the same bound, with every step rounded to f16"
    return [FormatAnswer(f"{name}_f16", name, source, compute) for name in row.f16_steps_in]


def _in_float32(error: Fold, case: Case, exact: Array, *operands: Array) -> Array:
    if case.dtype is not F16:
        return along_lines(error)(case, *operands)
    widened = replace(case, outputs=(TensorSpec(F32, exact.shape),))
    distance = along_lines(error)(widened, *operands)
    rounded: Array = distance + ulp(abs(exact) + distance, F16) / 2
    return rounded
