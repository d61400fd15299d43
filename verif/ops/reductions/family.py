"""What makes a function of lines an operator."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import NONCANONICAL
from verif.core.dtypes import Array, DType
from verif.core.fault import Fault
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import loading_faults
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
    has_16_bit_zero_point,
    scale_of,
    spanning,
)
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.calls import rank_of
from verif.ops.kit.nodes.forms import Form
from verif.ops.kit.operands import Operand, or_else, shared_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I32, I64, QI16
from verif.ops.reductions.calls import AXIS_IN_RANGE, AXIS_NOT_EMPTY, all_calls, random_calls, words
from verif.ops.reductions.faults import generic_faults
from verif.ops.reductions.lines import (
    AlongAxes,
    Fold,
    Reduce,
    Reducing,
    along_lines,
    axes_of,
    line_length,
    reduced_shape,
    stated_axes,
    to_lines,
)
from verif.ops.reductions.patterns import Pattern, fill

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
    further_calls: Callable[[Operator, DType], Iterable[Call]],
    classic_types: Collection[DType] = (F32,),
    calibrate: Callable[[Call], Call] = shared_quantization,
    faults: Iterable[Fault],
    **own: Any,
) -> Operator:
    """`own` extends the operator.

    `neutral` gives the real value that leaves the result alone, and that a skipped element counts
    as. `patterns` has `distinct`, `needle`, and whatever the further calls use. `calibrate` only
    gets quantized calls.
    """
    right = Arithmetic(along_lines(fold))
    operator = Operator(
        name=name,
        operands=[Operand("input")],
        attributes=attributes,
        parameters={"axes": (I32, I64)} if issubclass(attributes, Reduce) else {},
        infer=infer,
        calibrate=partial(_calibrate, calibrate),
        reference=right.reference,
        computation=Computation.EXACT,
        forms=forms,
        meant_for=formats_for_axes,
        calls=partial(all_calls, classic_types, further_calls),
        random_calls=random_calls,
        fill=partial(fill, patterns),
        words=words,
        tags=lambda call: [] if axes_of(call) else [NONCANONICAL],
        rules=[AXIS_IN_RANGE],
        faults=[*faults, *generic_faults(attributes, fold, neutral), *loading_faults(right)],
    )
    return operator.extended(**own)


def infer(call: Call, dtype: DType | None = None, takes_empty: bool = True) -> list[TensorSpec]:
    """`dtype` is the output's, if that is not the call's."""
    source, rank = call.operands[0], rank_of(call)
    AXIS_IN_RANGE.require(all(-rank <= axis < rank for axis in stated_axes(call)))
    AXIS_NOT_EMPTY.require(takes_empty or line_length(call))
    shape = source.shape
    if isinstance(call.attributes, Reducing):
        shape = reduced_shape(call, call.attributes.keep_dims)
    unknown = range(len(shape)) if source.dynamic or call.parameters else ()
    return [TensorSpec(dtype or call.dtype, shape, dynamic=tuple(unknown))]


def formats_for_axes(call: Call) -> tuple[str, ...]:
    """Only TFLite lets an axis be listed twice."""
    return FORMATS if len(axes_of(call)) == len(stated_axes(call)) else ("tflite",)


def with_usual(call: Call, source: TensorSpec, output: TensorSpec) -> Call:
    """The input and the output get the quantizations of these, unless they have their own."""
    operands = (or_else(call.operands[0], source), *call.operands[1:])
    return call.but(operands=operands, outputs=(or_else(call.outputs[0], output),))


def fitting_values(call: Call, source: TensorSpec, fold: Callable[[Array], Array]) -> TensorSpec:
    """An output for the range of the results, in a call that gives its values."""
    with np.errstate(all="ignore"):
        results = np.nan_to_num(fold(to_lines(call, load(source, call.values[0]))))
    ends = np.clip([results.min(initial=0), results.max(initial=0)], -_SCALE_LIMIT, _SCALE_LIMIT)
    is_too_fine = np.abs(ends).max() < 2**16 / _SCALE_LIMIT
    return source if is_too_fine else spanning(call.dtype, (), *ends)


def _calibrate(calibrate: Callable[[Call], Call], call: Call) -> Call:
    if not call.dtype.is_quantized:
        return call
    specs = (call.operands[0], call.outputs[0])
    is_moderate = all(1 / _SCALE_LIMIT <= scale_of(spec) <= _SCALE_LIMIT for spec in specs)
    require(is_moderate, "a scale must lie from 2^-40 to 2^40")
    NO_ZERO_POINT.require(call.dtype is not QI16 or not has_16_bit_zero_point(*specs))
    return calibrate(call)
