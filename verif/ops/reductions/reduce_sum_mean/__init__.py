"""reduce_sum and reduce_mean."""

from collections.abc import Iterator, Sequence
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
from verif.core.graph import Value
from verif.core.rule import require
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.nodes.forms import Form, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.tosa_arithmetic import computed_in
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32, I32, QI8, QI16, QU8
from verif.ops.reductions import nodes, patterns
from verif.ops.reductions.bounds import bounded, f16_steps
from verif.ops.reductions.calls import LONG, call_along
from verif.ops.reductions.family import infer, reduction
from verif.ops.reductions.faults import EMPTY_LINE_GIVES_ZERO
from verif.ops.reductions.lines import line_length, real_lines
from verif.ops.reductions.patterns import Pattern
from verif.ops.reductions.reduce_sum_mean import fixed_point
from verif.ops.reductions.reduce_sum_mean import reference as exact
from verif.ops.reductions.reduce_sum_mean.faults import accumulating_faults, dividing_faults

_TYPES = (F32, F16, I32)
_INFINITIES = (np.inf,), (-np.inf,), (np.inf, -np.inf), (np.nan,), ()


def _check_values(is_mean: bool, case: Case, operands: Arrays) -> None:
    """No format says what an integer overflow gives, or in which order floats are added."""
    if case.dtype.is_quantized:
        fixed_point.check_values(is_mean, case, operands)
        return
    lines = real_lines(case, operands[0])
    is_open = exact.can_overflow(F32 if is_mean and case.dtype is F16 else case.dtype, lines)
    if case.dtype.is_float and not is_mean:  # Terms of one sign overflow in every order.
        is_open &= (lines > 0).any(1) & (lines < 0).any(1)
    require(not is_open.any(), "a partial sum must not overflow, in any order of the terms")


def _tosa_mean(write: Writer, data: Value) -> Value:
    summed, length = nodes.tosa_reduced(write, "REDUCE_SUM", data), line_length(write.case)
    if data.spec.dtype is I32:
        return write("INTDIV", summed, write.number(length, summed))
    return write.product(summed, write.number(1 / length, summed))


def _without_overflow(pattern: Pattern) -> Pattern:
    def draw(case: Case, stream: Stream) -> Array:
        lines, length = pattern(case, stream), line_length(case)
        if case.dtype is F16:
            return lines / (1 << int(patterns.FLOAT_REACH * length / F16.highest).bit_length())
        return exact.divided(lines, length) if case.dtype is I32 else lines

    return draw


_PATTERNS: dict[str, Pattern] = {
    **dict.fromkeys(
        ("distinct", "ties", "halves", "samescale"), _without_overflow(patterns.ANYWHERE)
    ),
    "needle": patterns.needle(patterns.constant(0), patterns.unmistakable(patterns.band(0.8, 1))),
    "onesign": _without_overflow(patterns.ONE_SIGN),
    "zeropoints": patterns.by_turns(patterns.band(0.8, 1), patterns.ANYWHERE),
    "extremes": patterns.planted(lambda *args: 0 * patterns.level(*args)),
    "level": patterns.level,
    "special": patterns.planted(patterns.ANYWHERE, _INFINITIES),
}


def _calls(is_mean: bool, operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((2, 1031), (1,), "long", "onesign")
    yield call((23, 29, 2), (0, 1), "long", "onesign", keep=True)
    yield call((48, 3), (1,), "extremes", "extremes")
    if dtype.is_float:
        yield call((25, 5), (1,), "special", "special")
    if dtype.is_quantized:
        yield call((4, 40), (0,), "ties", "ties")
        yield call((2, 256), (0,), "ties", "halves")
        yield call((3, 7, 7, 9), (1, 2), "quantization", "samescale", keep=True)
    if dtype in (QI8, QU8):
        yield call((LONG,), (0,), "long", "zeropoints")
        yield call((12, 5), (1,), "zero_point", "zeropoints")
    # Whether a sum may overflow on the way to a mean that does not is left open for f32.
    if dtype is not I32 and not (is_mean and dtype is F32):
        yield call((24, 3), (1,), "extremes", "level")
    if not is_mean:
        yield call((3, 0), (1,), "empty")


def _overflows_f16(case: Case) -> bool:
    if case.dtype is not F16:
        return False
    lines = real_lines(case, patterns.sample(_PATTERNS, case))
    return line_length(case) > F16.highest or bool(exact.can_overflow(F16, lines).any())


_LANES_OF_16_BITS = Defect(
    "sum_lanes_of_16_bits",
    "litert-xnnpack",
    "2.4.1",
    "with AVX2, a sum of more than 8,192 adjacent qi8 values wraps as 32 lanes of 16 bits would",
    lambda case: case.dtype is QI8 and line_length(case) > 8192 and case.data != "needle",
    depends_on_processor=True,
)
_EMPTY_SUM_IS_ZERO_BITS = Defect(
    "empty_sum_without_zero_point",
    "litert",
    "2.4.1",
    "a quantized sum of no elements is stored as 0, not as the zero point",
    lambda case: case.dtype in (QI8, QU8) and not line_length(case),
)
EMPTY_LINE_UNWRITTEN = Defect(
    "empty_reduction_unwritten",
    "litert-xnnpack",
    "2.4.1",
    "a quantized product of no elements, or such a qi16 sum, leaves its output unwritten",
    lambda case: case.dtype is QI16 and not line_length(case),
    "unsafe",  # What was in memory is sometimes the right answer.
)
_F16_MEAN_OVERFLOWS = Defect(
    "f16_mean_overflows",
    "tensorflow",
    "2.20",
    "an f16 mean holds its sum and its count in f16, so it overflows where the mean does not",
    _overflows_f16,
)


def _summing(name: str, is_mean: bool, forms: Sequence[Form], **own: Any) -> Operator:
    fold = exact.mean if is_mean else exact.total
    operator = reduction(
        name,
        fold,
        (*forms, fixed_point.tosa_form(is_mean)),
        calibrate=partial(fixed_point.calibrate, is_mean),
        check_values=partial(_check_values, is_mean),
        computation=Computation.APPROXIMATED,
        format_answers=fixed_point.answers(is_mean),
        tolerated_answers=[f16_steps(fold, exact.terms)],
        neutral=lambda dtype: 0,
        patterns=_PATTERNS,
        further_calls=partial(_calls, is_mean),
        classic_types=(F32, *QUANTIZED) if is_mean else (F32,),
        faults=accumulating_faults(fold),
        exemptions=[Exemption("adding zero changes nothing").of("line_padded_with_zeros")],
        defects=[_LANES_OF_16_BITS],
    )
    return operator.extended(**own)


_SUM = _summing(
    "reduce_sum",
    is_mean=False,
    forms=(
        nodes.tf_reduce("Sum", _TYPES),
        nodes.tflite_reduce("SUM", {F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 1}),
        nodes.onnx_reduce("ReduceSum", _TYPES),
        quantized_onnx(nodes.onnx_reduce("ReduceSum", ())),
        nodes.tosa_reduce("REDUCE_SUM", _TYPES),
    ),
    faults=[EMPTY_LINE_GIVES_ZERO],
    exemptions=[
        Exemption("an empty sum is zero bits", (*_TYPES, QI16)).of("empty_line_gives_zero"),
        Exemption("the format accumulates in f16", [F16], ["tf", "tosa"]).of("accumulator_of_f16"),
    ],
    defects=[_EMPTY_SUM_IS_ZERO_BITS, EMPTY_LINE_UNWRITTEN],
)
_MEAN = _summing(
    "reduce_mean",
    is_mean=True,
    forms=(
        nodes.tf_reduce("Mean", _TYPES),
        nodes.tflite_reduce("MEAN", {F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 3}),
        nodes.onnx_reduce("ReduceMean", _TYPES),
        quantized_onnx(nodes.onnx_reduce("ReduceMean", ())),
        # In float32, or each of its steps would round to f16.
        tosa(computed_in(F32, [F16], _tosa_mean), _TYPES).unless(nodes.tosa_obstacle),
    ),
    infer=partial(infer, takes_empty=False),
    tolerated_answers=[exact.ROUNDED_EITHER_WAY],
    faults=list(dividing_faults()),
    defects=[_F16_MEAN_OVERFLOWS],
)
REDUCE_SUM = bounded(
    _SUM,
    exact.total,
    exact.total_error,
    {"tf": exact.total_error_to_nearest, "tosa": exact.total_error},
    exact.total_is_exact,
)
REDUCE_MEAN = bounded(
    _MEAN, exact.mean, exact.mean_error, {"tf": exact.mean_error_to_nearest}, exact.mean_is_exact
)
