"""softmax and log_softmax."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.answer import Computation
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption
from verif.core.formats import FORMATS
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.fixed_point import litert_answers
from verif.ops.kit.arithmetic.quantization import spanning
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8
from verif.ops.reductions import patterns
from verif.ops.reductions.bounds import bounded
from verif.ops.reductions.calls import PRESCRIBED_SCALE, call_along
from verif.ops.reductions.family import infer, reduction, with_usual
from verif.ops.reductions.lines import line_length, matrix_shape, real_lines
from verif.ops.reductions.patterns import Pattern
from verif.ops.reductions.softmax import fixed_point
from verif.ops.reductions.softmax import reference as exact
from verif.ops.reductions.softmax.faults import log_softmax_faults, softmax_faults
from verif.ops.reductions.softmax.forms import forms

_PRESCRIBED_SCALE = replace(PRESCRIBED_SCALE, binds_only_models=True)
"""ONNX takes any."""
_SPANS = {"wide": (-150, 120), "narrow": (-0.3, 0.2), "zeropoints": (0, 11), "needle": (-9, 7)}
"""A quantized input's range, where it is not the usual one."""
_MASKS = (-np.inf,), (-np.inf,) * 4, ()
_ODD_BETA = float(np.float32(1.3))


def _infer(call: Call[exact.Normalizing]) -> list[TensorSpec]:
    dtype = DType(call.attributes.stated.get("output", call.dtype))
    is_widened = dtype is QI16 and call.dtype.is_quantized
    require(
        dtype is call.dtype or is_widened, "output must be the input's type, or qi16 from 8 bits"
    )
    require(2**-14 <= exact.beta_of(call) <= 2**12, "beta must lie from 2^-14 to 2^12")
    require(call.dtype.is_float or not call.attributes.opset, "opset 11 is only for floats")
    return infer(call, dtype, takes_empty=False)


def _calibrate(is_log: bool, call: Call) -> Call:
    source = spanning(call.dtype, (), *_SPANS.get(call.data, (-5, 7)))
    return with_usual(call, source, fixed_point.prescribed_output(is_log, call))


def _check_values(case: Case, operands: Arrays) -> None:
    """A model may multiply by beta before it subtracts the maximum, or after."""
    if case.dtype.is_float and exact.beta_of(case) != 1:
        sizes = np.abs(operands[0])
        largest = float(sizes.max(where=np.isfinite(sizes), initial=0))
        fits = largest * max(exact.beta_of(case), 2) <= case.dtype.highest
        require(fits, "unless beta is 1, each value times beta, and times 2, must fit in the type")


def _stretched(factor: float, offset: float = 0, source: Pattern = patterns.ANYWHERE) -> Pattern:
    """A quantized type gets its range from its scale instead."""

    def draw(case: Case, stream: Stream) -> Array:
        lines = source(case, stream)
        return lines * factor + offset if case.dtype.is_float else lines

    return draw


def _ramp(case: Case, stream: Stream) -> Array:
    """Pairs of the type's top and a value that sinks from there to its bottom."""
    require(min(matrix_shape(case)) > 1, "ramp needs at least two lines of two elements")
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
    "extremes": patterns.planted(patterns.constant(0)),
    "masked": patterns.planted(patterns.ANYWHERE, _MASKS),
    "nan": patterns.planted(patterns.ANYWHERE, [(np.nan,), ()]),
}


def _calls(is_log: bool, operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((6, 13), (-1,), "large", "wide")
    yield call((48, 3), (-1,), "extremes", "extremes")
    yield call((256, 2), (-1,), "ramp", "ramp")
    yield call((2, 500), (-1,), "long", "flat")
    yield call((2, 300), (-1,), "long", "onesign")
    if dtype.is_float:
        yield call((6, 13), (-1,), "large", "large")
        yield call((15, 5), (-1,), "special", "masked")
        yield call((10, 5), (-1,), "special", "nan")
        yield call((3, 4, 5), (1,), "flattened", opset=11, omit_defaults=True)
        yield call((2, 3, 4, 2), (-2,), "flattened", opset=11)
    else:
        yield call((9, 7), (-1,), "quantization", "narrow")
        if dtype is not QU8 or is_log:
            legal = operator.completed(call((3, 4), (-1,)))
            yield legal.breaking(_PRESCRIBED_SCALE, outputs=legal.operands)
    if dtype in (QI8, QU8):
        yield call((9, 7), (-1,), "zero_point", "zeropoints")
    if is_log:
        return
    yield call((7, 19), (-1,), "beta", beta=0.5)
    yield call((5, 4, 3), (1,), "beta", beta=2.0 if dtype is F16 else _ODD_BETA)
    yield call((6, 13), (-1,), "beta", "wide", beta=2.0**-4)
    if dtype is QI8:
        yield call((7, 19), (-1,), "quantization", output="qi16")
        yield call((2, 600), (-1,), "long", "flat")


def _sums_to(limit: int, case: Case) -> bool:
    """Whether a quantized line's exponentials may, with some to spare for another seed."""
    if not case.dtype.is_quantized or line_length(case) < limit:
        return False
    lines = real_lines(case, patterns.sample(_PATTERNS, case))
    return bool((np.exp(exact.exponents(case, lines)).sum(1) > 0.8 * limit).any())


_SUM_OVERFLOWS = Defect(
    "softmax_sum_overflows",
    "litert",
    "2.4.1",
    "the 32-bit sum of a line's exponentials overflows at 4,096, or with a qi16 input at 65,536",
    lambda case: _sums_to(2**16 if case.dtype is QI16 else 2**12, case),
    kind="unsafe",
)
_ABORTS = Defect(
    "softmax_aborts_on_large_sum",
    "litert",
    "2.4.1",
    "the 8-bit reference kernel aborts the process once a line's exponentials sum to 512",
    lambda case: case.outputs[0].dtype in (QI8, QU8) and _sums_to(512, case),
    kind="unsafe",
)
_SCALAR_UNCHECKED = in_both_literts(
    "log_softmax_of_scalar",
    "LOG_SOFTMAX does not check its rank, and runs or crashes on a scalar",
    lambda case: not case.operands[0].shape,
    kind="unsafe",
)


def _normalizing(name: str, is_log: bool, versions: Mapping[DType, int], **own: Any) -> Operator:
    fold = exact.log_softmax if is_log else exact.softmax
    error = exact.log_softmax_error if is_log else exact.softmax_error
    small_terms = Exemption("a sum in f16 loses such terms too", [F16], ["tf"])
    operator = reduction(
        name,
        fold,
        forms(is_log, versions),
        attributes=exact.Normalizing if is_log else exact.Softmax,
        infer=_infer,
        calibrate=partial(_calibrate, is_log),
        check_values=_check_values,
        computation=Computation.APPROXIMATED,
        format_answers=litert_answers(fixed_point.log_softmax if is_log else fixed_point.softmax),
        meant_for=lambda call: ["onnx"] if call.attributes.opset else FORMATS,
        neutral=lambda dtype: -np.inf,
        patterns=_PATTERNS,
        further_calls=partial(_calls, is_log),
        classic_types=(F32,) if is_log else (F32, QI8, QU8, QI16),
        rules=[_PRESCRIBED_SCALE],
        faults=log_softmax_faults() if is_log else softmax_faults(),
        exemptions=[
            Exemption("an offset cancels").of("input_zero_point_ignored"),
            Exemption("the output's scale is a power of two").of("multiplier_of_8_bits"),
            small_terms.of("small_terms_dropped"),
        ],
        defects=[_SUM_OVERFLOWS],
    )
    return bounded(operator.extended(**own), fold, error, {"tf": error})


SOFTMAX = _normalizing(
    "softmax",
    is_log=False,
    versions={F32: 1, QI8: 2, QU8: 1, QI16: 3},
    exemptions=[
        Exemption("a masked element gives 0 either way").of("infinity_saturated"),
        Exemption("no result is above 1").of("overflow_saturated"),
        Exemption("the zero point is 0", [QU8]).of("output_zero_point_ignored"),
        Exemption("no result is negative", [QI16]).of("result_in_narrow_range"),
        Exemption("LiteRT takes any scale for qu8", [QU8]).of("quantization_unchecked"),
    ],
    defects=[_ABORTS],
)
LOG_SOFTMAX = _normalizing(
    "log_softmax",
    is_log=True,
    versions={F32: 1, QI8: 2, QU8: 1},
    tolerated_answers=[exact.LOG_OF_SOFTMAX],
    defects=_SCALAR_UNCHECKED,
)
