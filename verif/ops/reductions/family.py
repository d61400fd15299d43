"""What makes a function of lines an operator."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.call import Call
from verif.core.case import NONCANONICAL, Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.bounds import Accuracy, from_float32
from verif.ops.kit.arithmetic.faults import loading_faults, storing_faults
from verif.ops.kit.arithmetic.half_precision import accumulated_in_f16, f16_arithmetic
from verif.ops.kit.arithmetic.onnx_ties import onnx_ties
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
    has_16_bit_zero_point,
    scale_of,
    spanning,
)
from verif.ops.kit.arithmetic.rounding import as_tosa_narrows
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import WIDER_THAN_A_STEP
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand, or_else, shared_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I32, I64, QI16
from verif.ops.reductions import calls, lines
from verif.ops.reductions.calls import AXIS_IN_RANGE, AXIS_NOT_EMPTY, Table
from verif.ops.reductions.faults import generic_faults
from verif.ops.reductions.lines import AlongAxes, Fold, Reduce, Reducing, along_lines, axes_of
from verif.ops.reductions.patterns import Pattern, fill

ALL_FLOATS = (F32, F16, BF16)
_SCALE_LIMIT = 2.0**40
"""Within it, float32 has room for any dequantized value and any sum of such."""


def reduction(
    name: str,
    fold: Fold,
    forms: Sequence[Form],
    *,
    attributes: type[AlongAxes] = Reduce,
    neutral: Callable[[DType], float],
    patterns: Mapping[str, Pattern],
    further_calls: Table,
    classic_types: Collection[DType] = (F32,),
    is_lean: bool = False,
    calibrate: Callable[[Call], Call] = shared_quantization,
    faults: Iterable[Fault],
    **own: Any,
) -> Operator:
    """`own` extends the operator.

    `neutral` gives the real value that leaves the result alone, and that a skipped element counts
    as. `patterns` has `distinct`, `needle`, and whatever the further calls use. `calibrate` only
    gets quantized calls. `is_lean` chooses the short table of shapes and axes.
    """
    right = Arithmetic(along_lines(fold))
    table = calls.lean_calls if is_lean else partial(calls.all_calls, classic_types)
    return Operator(
        name=name,
        operands=[Operand("input")],
        attributes=attributes,
        parameters={"axes": (I32, I64)} if issubclass(attributes, Reduce) else {},
        infer=infer,
        calibrate=partial(calibrated, calibrate),
        reference=right.reference,
        computation=Computation.EXACT,
        forms=forms,
        meant_for=formats_for_axes,
        calls=partial(table, further_calls),
        random_calls=calls.random_calls,
        fill=partial(fill, patterns),
        words=calls.words,
        tags=lambda call: [] if axes_of(call) else [NONCANONICAL],
        rules=[AXIS_IN_RANGE],
        faults=[*faults, *generic_faults(attributes, fold, neutral), *loading_faults(right)],
    ).extended(**own)


def bounded_reduction(
    name: str,
    fold: Fold,
    forms: Sequence[Form],
    error: Fold,
    half_errors: Mapping[str, Fold],
    is_exact_in_float32: Callable[[Case, Arrays], bool] = lambda case, operands: False,
    **own: Any,
) -> Operator:
    """`error` is how far off a result may be, when every step is rounded to the case's precision.

    `half_errors` has the formats with their own bound for f16 and bf16. TensorFlow rounds every
    step to the type, and its error can be less than `error`: its steps round to nearest, and some
    are exact. `is_exact_in_float32` says whether a quantized ONNX model rounds nothing before its
    QuantizeLinear.
    """

    def cast_in_tosa(case: Case, nearest: Expected, *reals: Array) -> Expected:
        """Only the float32 result nearest to zero can be chopped to a value not yet accepted."""
        exact = along_lines(fold)(case, *reals)
        distance = along_lines(error)(case.but(outputs=(TensorSpec(F32, exact.shape),)), *reals)
        least = np.copysign(np.maximum(abs(exact) - distance, 0), exact)
        return as_tosa_narrows(nearest, case.dtype, least)

    right = Arithmetic(along_lines(fold), from_float32(accuracy_of(error)))
    answers = []
    for dtype in (F16, BF16):
        for each, its in half_errors.items():
            is_rule = each == "tosa" and dtype is BF16
            source = "TOSA's rule for bf16" if is_rule else f"every step is rounded to {dtype}"
            answers.append(_answer(each, dtype, source, replace(right, accuracy=accuracy_of(its))))
        if "tosa" not in half_errors:
            cast = replace(right, refine=cast_in_tosa)
            answers.append(_answer("tosa", dtype, "the last CAST may round toward zero", cast))
    answers.append(onnx_ties(right.reference, right.real_results, is_exact_in_float32))
    return reduction(name, fold, forms, **own).extended(
        reference=right.reference,
        format_answers=answers,
        faults=storing_faults(right),
        exemptions=[
            Exemption(WIDER_THAN_A_STEP, [F32]).of("result_chopped"),
            Exemption(WIDER_THAN_A_STEP, [F16, BF16], [*half_errors, "tosa"]).of("result_chopped"),
        ],
    )


def infer(call: Call, dtype: DType | None = None, takes_empty: bool = True) -> list[TensorSpec]:
    """`dtype` is the output's, if that is not the call's."""
    source, rank = call.operands[0], rank_of(call)
    AXIS_IN_RANGE.require(all(-rank <= axis < rank for axis in lines.stated_axes(call)))
    AXIS_NOT_EMPTY.require(takes_empty or lines.line_length(call))
    shape = source.shape
    if isinstance(call.attributes, Reducing):
        shape = lines.reduced_shape(call, call.attributes.keep_dims)
    unknown = range(len(shape)) if source.dynamic or call.parameters else ()
    return [TensorSpec(dtype or call.dtype, shape, dynamic=tuple(unknown))]


def formats_for_axes(call: Call) -> tuple[str, ...]:
    """Only TFLite lets an axis be listed twice."""
    return FORMATS if len(axes_of(call)) == len(lines.stated_axes(call)) else ("tflite",)


def with_usual(call: Call, source: TensorSpec, output: TensorSpec) -> Call:
    """The input and the output get the quantizations of these, unless they have their own."""
    operands = (or_else(call.operands[0], source), *call.operands[1:])
    return call.but(operands=operands, outputs=(or_else(call.outputs[0], output),))


def fitting_values(call: Call, source: TensorSpec, fold: Callable[[Array], Array]) -> TensorSpec:
    """An output for the range of the results, in a call that gives its values."""
    with np.errstate(all="ignore"):
        results = np.nan_to_num(fold(lines.to_lines(call, load(source, call.values[0]))))
    ends = np.clip([results.min(initial=0), results.max(initial=0)], -_SCALE_LIMIT, _SCALE_LIMIT)
    is_too_fine = np.abs(ends).max() < 2**16 / _SCALE_LIMIT
    return source if is_too_fine else spanning(call.dtype, (), *ends)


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


def _answer(format_name: str, dtype: DType, source: str, arithmetic: Arithmetic) -> FormatAnswer:
    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        return arithmetic.reference(case, operands) if case.dtype is dtype else None

    return FormatAnswer(f"{format_name}_{dtype}", format_name, source, compute)


def calibrated(calibrate: Callable[[Call], Call], call: Call) -> Call:
    if not call.dtype.is_quantized:
        return call
    specs = (call.operands[0], call.outputs[0])
    is_moderate = all(1 / _SCALE_LIMIT <= scale_of(spec) <= _SCALE_LIMIT for spec in specs)
    require(is_moderate, "a scale must lie from 2^-40 to 2^40")
    NO_ZERO_POINT.require(call.dtype is not QI16 or not has_16_bit_zero_point(*specs))
    return calibrate(call)
