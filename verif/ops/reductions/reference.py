"""The answers that follow from a row's fold and its error."""

from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.bounds import from_float32
from verif.ops.kit.arithmetic.half_precision import accumulated_in_f16, f16_arithmetic
from verif.ops.kit.arithmetic.rounding import as_tosa_narrows
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F16, F32
from verif.ops.reductions.lines import Fold, along_lines
from verif.ops.reductions.row import Reduction


def arithmetic_of(row: Reduction) -> Arithmetic:
    right = Arithmetic(along_lines(row.fold))
    return (
        replace(right, accuracy=from_float32(partial(_accuracy, row.error))) if row.error else right
    )


def f16_answers(row: Reduction) -> list[FormatAnswer]:
    def answer(name: str, source: str, arithmetic: Arithmetic) -> FormatAnswer:
        def compute(case: Case, operands: Arrays) -> list[Expected] | None:
            return arithmetic.reference(case, operands) if case.dtype is F16 else None

        return FormatAnswer(f"{name}_f16", name, source, compute)

    if not row.error:
        return []
    right, answers = arithmetic_of(row), []
    for name in row.f16_steps_in:
        error = row.error_to_nearest if name == "tf" else None
        stepwise = replace(right, accuracy=partial(_accuracy, error or row.error))
        answers.append(answer(name, "every step is rounded to f16", stepwise))
    if "tosa" not in row.f16_steps_in:
        cast = replace(right, refine=partial(_cast_in_tosa, row.fold, row.error))
        answers.append(answer("tosa", "the last CAST may round toward zero", cast))
    return answers


def f16_steps(fold: Fold, magnitude: Fold, terms: Fold) -> ToleratedAnswer:
    """`magnitude` and `terms` give each line's arguments of `accumulated_in_f16`."""

    def compute(case: Case, operands: Arrays) -> list[Expected]:
        real = F16.to_real(operands[0])
        with np.errstate(all="ignore"):
            parts = (along_lines(each)(case, real) for each in (fold, magnitude, terms))
            return [accumulated_in_f16(*parts)]

    return f16_arithmetic(compute)


def _cast_in_tosa(
    fold: Fold, error: Fold, case: Case, nearest: Expected, *reals: Array
) -> Expected:
    """Only the float32 result nearest to zero can be chopped to a value not yet accepted."""
    exact = along_lines(fold)(case, *reals)
    distance = along_lines(error)(replace(case, outputs=(TensorSpec(F32, exact.shape),)), *reals)
    return as_tosa_narrows(nearest, F16, np.copysign(np.maximum(abs(exact) - distance, 0), exact))


def _accuracy(error: Fold, case: Case, exact: Array, *operands: Array) -> Array:
    return along_lines(error)(case, *operands)
