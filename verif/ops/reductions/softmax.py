"""softmax and log_softmax."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.fixed_point import litert_answers
from verif.ops.kit.arithmetic.quantization import quantized, spanning
from verif.ops.kit.harmless import Harmless
from verif.ops.kit.rules import breaking
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8
from verif.ops.reductions import defects, patterns, softmax_faults
from verif.ops.reductions import softmax_fixed_point as fixed
from verif.ops.reductions import softmax_reference as exact
from verif.ops.reductions.cases import SCALE_RULE, case_of
from verif.ops.reductions.log_of_softmax import LOG_OF_SOFTMAX
from verif.ops.reductions.row import Kind, Pattern, Reduction
from verif.ops.reductions.softmax_nodes import forms

_SPANS = {"wide": (-150, 120), "narrow": (-0.3, 0.2), "zeropoints": (0, 11), "needle": (-9, 7)}
"""A quantized input's range, where it is not the usual one."""
_MASKS = (-np.inf,), (-np.inf,) * 4, ()
_ODD_BETA = float(np.float32(1.3))


def _stretched(factor: float, offset: float = 0, source: Pattern = patterns.ANYWHERE) -> Pattern:
    """A quantized type gets its range from its scale instead."""

    def draw(case: Case, stream: Stream) -> Array:
        lines = source(case, stream)
        return lines * factor + offset if case.dtype.is_float else lines

    return draw


def _ramp(case: Case, stream: Stream) -> Array:
    """Pairs of the type's top and a value that sinks from there to its bottom."""
    lines = patterns.band(1, 1)(case, stream)
    fall = lines[0, 0] - patterns.band(0, 0)(case, stream)[0, 0]
    lines[:, 1] -= fall * np.arange(len(lines)) / (len(lines) - 1)
    return lines


_PATTERNS: dict[str, Pattern] = {
    **dict.fromkeys(("distinct", "narrow", "zeropoints"), patterns.ANYWHERE),
    "needle": patterns.needle(
        patterns.unmistakable(patterns.band(0, 0.125), -np.inf), patterns.band(0.875, 1)
    ),
    "onesign": patterns.ONE_SIGN,
    "flat": patterns.by_turns(patterns.band(1, 1), patterns.band(0, 0)),
    "ramp": _ramp,
    "wide": _stretched(
        16,
        source=patterns.by_turns(patterns.band(0, 0.1), patterns.ANYWHERE, patterns.band(0.9, 1)),
    ),
    "large": patterns.by_turns(_stretched(0.5, 1000), _stretched(0.5, -1000), _stretched(0.5, 90)),
    "extremes": patterns.planted(patterns.constant(0), patterns.edges),
    "masked": patterns.planted(patterns.ANYWHERE, patterns.groups_of(*_MASKS)),
    "nan": patterns.planted(patterns.ANYWHERE, patterns.groups_of((np.nan,), ())),
}


def _calibrate(is_log: bool, case: Case) -> tuple[TensorSpec, TensorSpec]:
    """TFLite fixes the output's parameters."""
    dtype, shape = case.dtype, case.operands[0].shape
    source = spanning(dtype, shape, *_SPANS.get(case.data, (-5, 7)))
    if is_log:
        return source, quantized(dtype, shape, 1 / 16, int(dtype.highest))
    if dtype is QI16:
        return source, quantized(dtype, shape, 2.0**-15)
    output = DType(case.attributes.get("output", dtype))
    return source, quantized(
        output, shape, 1 / (output.highest - output.lowest + 1), int(output.lowest)
    )


def _further_cases(row: Reduction, dtype: DType) -> Iterator[Case]:
    case = partial(case_of, row, dtype)
    yield case((6, 13), (-1,), "large", "wide")
    yield case((48, 3), (-1,), "extremes", "extremes")
    yield case((256, 2), (-1,), "ramp", "ramp")
    yield case((2, 500), (-1,), "long", "flat")
    yield case((2, 300), (-1,), "long", "onesign")
    if dtype.is_float:
        yield case((6, 13), (-1,), "large", "large")
        yield case((15, 5), (-1,), "special", "masked")
        yield case((10, 5), (-1,), "special", "nan")
        yield case((3, 4, 5), (1,), "flattened", opset=11, omit_defaults=True, meant_for=("onnx",))
        yield case((2, 3, 4, 2), (-2,), "flattened", opset=11, meant_for=("onnx",))
    else:
        yield case((9, 7), (-1,), "quantization", "narrow")
        plain = case((3, 4), (-1,), "", meant_for=("tflite",))
        if dtype is not QU8 or row.fold is exact.log_softmax:
            yield breaking(replace(plain, outputs=plain.operands), SCALE_RULE, demanded_by=())
    if dtype in (QI8, QU8):
        yield case((9, 7), (-1,), "zero_point", "zeropoints")
    if row.fold is exact.softmax:
        yield from _only_of_softmax(row, dtype)


def _only_of_softmax(row: Reduction, dtype: DType) -> Iterator[Case]:
    case = partial(case_of, row, dtype)
    yield case((7, 19), (-1,), "beta", beta=0.5)
    yield case((5, 4, 3), (1,), "beta", beta=2.0 if dtype is F16 else _ODD_BETA)
    yield case((6, 13), (-1,), "beta", "wide", beta=2.0**-4)
    if dtype is QI8:
        yield case((7, 19), (-1,), "quantization", output="qi16")
        yield case((2, 600), (-1,), "long", "flat")


_HARMLESS = (
    Harmless("input_zero_point_ignored", "an offset cancels"),
    Harmless("multiplier_of_8_bits", "the output's scale is a power of two"),
    Harmless("small_terms_dropped", "a sum in f16 loses such terms too", (F16,), ("tf",)),
)
_SOFTMAX = Reduction(
    "softmax",
    exact.softmax,
    lambda dtype: -np.inf,
    forms(False, {F32: 1, QI8: 2, QU8: 1, QI16: 3}),
    _PATTERNS,
    _further_cases,
    Kind.NORMALIZES,
    calibrate=partial(_calibrate, False),
    error=exact.softmax_error,
    computation=Computation.APPROXIMATED,
    f16_steps_in=("tf",),
    classic_types=(F32, QI8, QU8, QI16),
    answers=litert_answers(fixed.softmax),
    defects=defects.OF_SOFTMAX,
    faults=softmax_faults.of_softmax,
    harmless=(
        *_HARMLESS,
        Harmless("infinity_saturated", "a masked element gives 0 either way"),
        Harmless("overflow_saturated", "no result is above 1"),
        Harmless("output_zero_point_ignored", "the zero point is 0", (QU8,)),
        Harmless("result_in_narrow_range", "no result is negative", (QI16,)),
        Harmless("quantization_unchecked", "LiteRT takes any scale for qu8", (QU8,)),
    ),
)
_LOG_SOFTMAX = replace(
    _SOFTMAX,
    name="log_softmax",
    fold=exact.log_softmax,
    forms=forms(True, {F32: 1, QI8: 2, QU8: 1}),
    calibrate=partial(_calibrate, True),
    error=exact.log_softmax_error,
    classic_types=(F32,),
    answers=litert_answers(fixed.log_softmax),
    tolerated=(LOG_OF_SOFTMAX,),
    defects=defects.OF_LOG_SOFTMAX,
    harmless=_HARMLESS,
    faults=softmax_faults.of_log_softmax,
)
ROWS = (_SOFTMAX, _LOG_SOFTMAX)
