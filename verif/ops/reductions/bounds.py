"""The answers of an operator that rounds, from its fold and its error."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import Accuracy, from_float32
from verif.ops.kit.arithmetic.faults import storing_faults
from verif.ops.kit.arithmetic.half_precision import accumulated_in_f16, f16_arithmetic
from verif.ops.kit.arithmetic.onnx_ties import onnx_ties
from verif.ops.kit.arithmetic.rounding import as_tosa_narrows
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.faults import WIDER_THAN_A_STEP
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32
from verif.ops.reductions.lines import Fold, along_lines


def bounded(
    operator: Operator,
    fold: Fold,
    error: Fold,
    f16_errors: Mapping[str, Fold],
    is_exact_in_float32: Callable[[Case, Arrays], bool] = lambda case, operands: False,
) -> Operator:
    """`error` is how far off a result may be, when every step is rounded to the case's precision.

    `f16_errors` has the formats whose f16 operator rounds every step to f16. TensorFlow's error can
    be less than `error`: its steps round to nearest, and some are exact. `is_exact_in_float32` says
    whether a quantized ONNX model rounds nothing before its QuantizeLinear.
    """
    right = Arithmetic(along_lines(fold), from_float32(accuracy_of(error)))
    answers = [
        _f16_answer(name, "every step is rounded to f16", replace(right, accuracy=accuracy_of(own)))
        for name, own in f16_errors.items()
    ]
    if "tosa" not in f16_errors:
        cast = replace(right, refine=partial(_cast_in_tosa, fold, error))
        answers.append(_f16_answer("tosa", "the last CAST may round toward zero", cast))
    answers.append(onnx_ties(right.reference, right.real_results, is_exact_in_float32))
    return operator.extended(
        reference=right.reference,
        format_answers=answers,
        faults=storing_faults(right),
        exemptions=[
            Exemption(WIDER_THAN_A_STEP, [F32]).of("result_chopped"),
            Exemption(WIDER_THAN_A_STEP, [F16], [*f16_errors, "tosa"]).of("result_chopped"),
        ],
    )


def accuracy_of(error: Fold) -> Accuracy:
    return lambda case, exact, *operands: along_lines(error)(case, *operands)


def f16_steps(fold: Fold, terms: Fold) -> ToleratedAnswer:
    """For a sum, a mean or a product. `terms` counts the elements that bring a rounding."""

    def compute(case: Case, operands: Arrays) -> list[Expected]:
        real = F16.to_real(operands[0])
        with np.errstate(all="ignore"):
            exact, magnitude = (along_lines(fold)(case, each) for each in (real, abs(real)))
            return [accumulated_in_f16(exact, magnitude, along_lines(terms)(case, real))]

    return f16_arithmetic(compute)


def _f16_answer(format_name: str, source: str, arithmetic: Arithmetic) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        return arithmetic.reference(case, operands) if case.dtype is F16 else None

    return FormatAnswer(f"{format_name}_f16", format_name, source, compute)


def _cast_in_tosa(
    fold: Fold, error: Fold, case: Case, nearest: Expected, *reals: Array
) -> Expected:
    """Only the float32 result nearest to zero can be chopped to a value not yet accepted."""
    exact = along_lines(fold)(case, *reals)
    distance = along_lines(error)(case.but(outputs=(TensorSpec(F32, exact.shape),)), *reals)
    return as_tosa_narrows(nearest, F16, np.copysign(np.maximum(abs(exact) - distance, 0), exact))
