"""What softmax and log_softmax share as operators."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from verif.core.answer import Computation, Interval
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.elementary import exp
from verif.ops.kit.arithmetic.quantization import scale_of, spanning
from verif.ops.kit.arithmetic.response import Accepted, Response, before_rounding
from verif.ops.kit.arithmetic.rounding import rounded_to, to_top_bits
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import FLOATS_ONLY, element_counter_of_16_bits
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_onnx
from verif.ops.kit.nodes.tosa_arithmetic import computed_in
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import with_length
from verif.ops.kit.types import F16, F32, FLOATS, QI8, QI16, QU8
from verif.ops.reductions import patterns
from verif.ops.reductions import softmax_reference as exact
from verif.ops.reductions.calls import PRESCRIBED_SCALE, call_along
from verif.ops.reductions.family import bounded_reduction, infer, with_usual
from verif.ops.reductions.faults import flattening_faults, running, wrong_fold
from verif.ops.reductions.lines import Fold, axes_of, line_length, matrix_shape, real_lines
from verif.ops.reductions.nodes import onnx_normalizing, read_normalizing, tosa_axes, tosa_obstacle
from verif.ops.reductions.patterns import ANYWHERE, Pattern, band, by_turns
from verif.ops.reductions.softmax_reference import Normalizing, beta_of, exponents, normalized

Step = Callable[[Array], Array]
Finish = Callable[[Array, Array], Array]
"""From the exponents and the sums of their exponentials to the results."""
_PRESCRIBED_SCALE = replace(PRESCRIBED_SCALE, binds_only_models=True)
"""ONNX takes any."""
_SPANS = {"wide": (-150, 120), "narrow": (-0.3, 0.2), "zeropoints": (0, 11), "needle": (-9, 7)}
"""A quantized input's range, where it is not the usual one."""
_MASKS = (-np.inf,), (-np.inf,) * 4, ()
_ODD_BETA = float(np.float32(1.3))


def _infer(call: Call[Normalizing]) -> list[TensorSpec]:
    dtype = DType(call.attributes.stated.get("output", call.dtype))
    is_allowed = dtype is call.dtype or (dtype is QI16 and call.dtype.is_quantized)
    require(is_allowed, "output must be the input's type, or qi16 from 8 bits")
    require(2**-14 <= beta_of(call) <= 2**12, "beta must lie from 2^-14 to 2^12")
    require(call.dtype.is_float or not call.attributes.opset, "opset 11 is only for floats")
    return infer(call, dtype, takes_empty=False)


def _calibrate(is_log: bool, call: Call) -> Call:
    source = spanning(call.dtype, (), *_SPANS.get(call.data, (-5, 7)))
    return with_usual(call, source, exact.prescribed_output(is_log, call))


def _check_values(case: Case, operands: Arrays) -> None:
    """A model may multiply by beta before it subtracts the maximum, or after."""
    if case.dtype.is_float and beta_of(case) != 1:
        sizes = np.abs(operands[0])
        largest = float(sizes.max(where=np.isfinite(sizes), initial=0))
        fits = largest * max(beta_of(case), 2) <= case.dtype.highest
        require(fits, "unless beta is 1, each value times beta, and times 2, must fit in the type")


def _limits(
    is_log: bool, case: Case, operands: Sequence[Interval], accepted: Accepted
) -> list[Interval]:
    """A result is greatest where its own element is, and the line's others are least."""
    ((low, high),) = operands
    (at_low,), (at_high,) = accepted(case, [low]), accepted(case, [high])
    width = beta_of(case) * (high - low)
    at_low, at_high = (before_rounding(case, each) for each in (at_low, at_high))
    if is_log:
        return [Interval(at_high.lower - width, at_low.upper + width)]
    # A result that underflowed may have been as large as the smallest normal number.
    largest = np.maximum(at_low.upper, case.outputs[0].dtype.smallest_normal) * exp(width)
    least = np.maximum(at_high.lower, 0) / exp(width)
    one_with_error = 1 + (at_low.upper - at_low.lower) / np.maximum(at_low.upper, 1e-30)
    return [Interval(least, np.minimum(largest, one_with_error))]


def _forms(is_log: bool, versions: Mapping[DType, int]) -> list[Form]:
    """`versions` are TFLite's. ONNX has the same quantized types."""
    op, upper = ("LogSoftmax", "LOG_SOFTMAX") if is_log else ("Softmax", "SOFTMAX")

    def in_tf(write: Writer, data: Value) -> Value:
        return _on_last_axis(write, _scaled(write, data), lambda moved: write(op, moved))

    def in_tflite(write: Writer, data: Value) -> Value:
        case = write.case
        options = {"options": f"{op}Options", "beta": None if is_log else beta_of(case)}

        def node(moved: Value) -> Value:
            result = case.outputs[0].reshaped(moved.spec.shape)
            return write(upper, moved, result=result, version=versions[case.dtype], **options)

        return _on_last_axis(write, data, node)

    def in_onnx(write: Writer[Normalizing], data: Value) -> Value:
        return onnx_normalizing(write, op, _scaled(write, data))

    def in_tosa(write: Writer, data: Value) -> Value:
        (axis,) = tosa_axes(write.case)
        reduce = partial(write, result=with_length(data.spec.shape, axes_of(write.case)[0], 1))
        scaled = _scaled(write, data)
        largest = reduce("REDUCE_MAX", scaled, axis=axis, nan_mode="PROPAGATE")
        shifted = write("SUB", scaled, largest)
        terms = write("EXP", shifted)
        total = reduce("REDUCE_SUM", terms, axis=axis)
        if is_log:
            return write("SUB", shifted, write("LOG", total))
        return write.product(terms, write("RECIPROCAL", total))

    rounds_beta = when(
        lambda case: case.dtype is F16 and math.frexp(beta_of(case))[0] != 0.5,
        "multiplying f16 by beta is exact only for a power of two",
    )
    floats = onnx(in_onnx, FLOATS).named(op).unless(rounds_beta)
    return [
        tf(in_tf, FLOATS).named(op).unless(rounds_beta),
        tflite(in_tflite, versions).named(upper).unless(partial(_tflite_obstacle, is_log)),
        floats,
        quantized_onnx(floats, [dtype for dtype in versions if dtype.is_quantized]),
        # In float32, or each of its steps would round to f16.
        tosa(computed_in(F32, [F16], in_tosa), FLOATS).unless(tosa_obstacle),
    ]


def _tflite_obstacle(is_log: bool, case: Case) -> str | None:
    if case.expects_refusal or not case.dtype.is_quantized:
        return None
    output, prescribed = case.outputs[0], exact.prescribed_output(is_log, case)
    # SOFTMAX takes a scale within a thousandth, and early converters wrote 1/65535 for 16 bits.
    is_near = abs(scale_of(output) / scale_of(prescribed) - 1) <= (0 if is_log else 1e-3)
    if not is_near or output.stored_zero != prescribed.stored_zero:
        return "TFLite prescribes another scale or zero point for the output"
    step = beta_of(case) * scale_of(case.operands[0])
    if step <= 2.0**-26 or (case.dtype is QI16 and step >= 4):
        return "LiteRT's fixed point needs scale times beta above 2^-26, and for qi16 below 4"
    return None


def _with_output_type(call: Call) -> Call:
    is_wider = call.outputs and call.outputs[0].dtype is not call.dtype
    return call.with_attributes(output=str(call.outputs[0].dtype)) if is_wider else call


def _read_tflite(node: Reading) -> Call:
    return _with_output_type(node.call(exact.Softmax, 0, beta=node.attribute("beta", 0.0)))


_READERS = (
    Reader("tflite", "SOFTMAX", _read_tflite),
    Reader("onnx", "Softmax", lambda node: _with_output_type(read_normalizing(node))),
)
_LOG_READERS = plain_reader("tflite", "LOG_SOFTMAX"), Reader("onnx", "LogSoftmax", read_normalizing)


def _scaled(write: Writer, data: Value) -> Value:
    beta = beta_of(write.case)
    return data if beta == 1 else write.product(data, write.number(beta, data))


def _on_last_axis(write: Writer, data: Value, node: Callable[[Value], Value]) -> Value:
    last = rank_of(write.case) - 1
    if axes_of(write.case) in ((), (last,)):
        return node(data)
    (axis,) = axes_of(write.case)
    swap = tuple({axis: last, last: axis}.get(each, each) for each in range(last + 1))
    return write.transposed(node(write.transposed(data, swap)), swap)


def _stretched(factor: float, offset: float = 0, source: Pattern = ANYWHERE) -> Pattern:
    """A quantized type gets its range from its scale instead."""

    def draw(case: Case, stream: Stream) -> Array:
        lines = source(case, stream)
        return lines * factor + offset if case.dtype.is_float else lines

    return draw


def _ramp(case: Case, stream: Stream) -> Array:
    """Pairs of the type's top and a value that sinks from there to its bottom."""
    require(min(matrix_shape(case)) > 1, "ramp needs at least two lines of two elements")
    lines = band(1, 1)(case, stream)
    fall = lines[0, 0] - band(0, 0)(case, stream)[0, 0]
    lines[:, 1] -= fall * np.arange(len(lines)) / (len(lines) - 1)
    return lines


_PATTERNS: dict[str, Pattern] = {
    **dict.fromkeys(("distinct", "narrow", "zeropoints"), ANYWHERE),
    "needle": patterns.needle(patterns.unmistakable(band(0, 0.125), -np.inf), band(0.875, 1)),
    "onesign": patterns.ONE_SIGN,
    "flat": by_turns(band(1, 1), band(0, 0)),
    "ramp": _ramp,
    "wide": _stretched(16, source=by_turns(band(0, 0.1), ANYWHERE, band(0.9, 1))),
    "large": by_turns(_stretched(0.5, 1000), _stretched(0.5, -1000), _stretched(0.5, 90)),
    "extremes": patterns.planted(patterns.constant(0)),
    "masked": patterns.planted(ANYWHERE, _MASKS),
    "nan": patterns.planted(ANYWHERE, [(np.nan,), ()]),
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


def _sums(shifted: Array) -> Array:
    return np.asarray(np.exp(shifted).sum(1, keepdims=True))


def _maxima(lines: Array) -> Array:
    return np.asarray(lines.max(1, keepdims=True))


def _wrong_step(
    name: str, text: str, finish: Finish, add: Step = _sums, top: Step = _maxima
) -> Fault:
    def fold(case: Case, lines: Array) -> Array:
        shifted = beta_of(case) * (lines - top(lines))
        return finish(shifted, add(shifted))

    return wrong_fold(name, text, fold)


def _shared_faults(fold: Fold, finish: Finish) -> Iterator[Fault]:
    def in_float32(shifted: Array) -> Array:
        return rounded_to(F32, rounded_to(F32, np.exp(shifted)).sum(1, keepdims=True))

    summing = partial(_wrong_step, finish=finish)
    shifting = partial(summing, add=in_float32)
    yield shifting(
        "maximum_not_subtracted", "large inputs overflow float32's exponential", top=np.zeros_like
    )
    yield shifting(
        "maximum_of_whole_tensor", "one maximum serves all lines, so low ones underflow", top=np.max
    )
    yield shifting(
        "maximum_starts_from_zero",
        "the maximum is never below zero, so very negative lines underflow",
        top=lambda lines: _maxima(lines).clip(min=0),
    )
    yield summing(
        "small_terms_dropped",
        "terms below exp(-8) are left out of the sum",
        add=lambda x: _sums(np.where(x < -8, -np.inf, x)),
    )
    yield summing(
        "sum_saturates_at_16",
        "the sum has four bits before the point",
        add=lambda x: _sums(x).clip(max=16),
    )
    yield summing(
        "sum_not_cleared",
        "each line's sum starts from the one before",
        add=lambda x: _sums(x).cumsum(0),
    )
    yield summing(
        "sum_of_5_bits",
        "the sum is cut to its top five bits, to index a table",
        add=lambda x: to_top_bits(np.floor, 5, _sums(x)),
    )
    yield from flattening_faults(fold, only_types(FLOATS, "quantized models need a later opset"))
    yield element_counter_of_16_bits(running(fold))


def _softmax_faults() -> Iterator[Fault]:
    def with_beta(name: str, explanation: str, misread: Callable[[float], float]) -> Fault:
        return wrong_fold(
            name,
            explanation,
            lambda case, x: exact.softmax(case, x * misread(beta_of(case)) / beta_of(case)),
            lambda case: misread(beta_of(case)) != beta_of(case),
        )

    yield from _shared_faults(exact.softmax, lambda shifted, sums: np.exp(shifted) / sums)
    yield with_beta("beta_ignored", "beta is taken to be 1", lambda beta: 1.0)
    yield with_beta("beta_as_temperature", "the input is divided by beta", lambda beta: 1 / beta)
    yield with_beta("beta_as_integer", "beta loses its fraction", int)
    yield wrong_fold(
        "exp_of_base_2",
        "2 is raised to the power, not e",
        lambda case, lines: normalized(np.exp2(exponents(case, lines))),
    )
    yield wrong_fold(
        "exponent_in_sixteenths",
        "the exponential comes from a table in steps of 1/16, without interpolation",
        lambda case, lines: normalized(np.exp(np.ceil(exponents(case, lines) * 16) / 16)),
    )


def _log_softmax_faults() -> Iterator[Fault]:
    yield from _shared_faults(exact.log_softmax, lambda shifted, sums: shifted - np.log(sums))
    yield _wrong_step(
        "log_of_base_2", "the sum's logarithm has base 2", lambda x, sums: x - np.log2(sums)
    )
    yield _wrong_step("log_of_sum_omitted", "only the maximum is subtracted", lambda x, sums: x)
    yield _wrong_step(
        "log_after_softmax",
        "the logarithm is taken of a float32 softmax, which underflows",
        lambda x, sums: np.log(rounded_to(F32, np.exp(x) / sums)),
    ).within(FLOATS_ONLY)
    yield _wrong_step(
        "epsilon_inside_log",
        "1e-6 is added before the logarithm",
        lambda x, sums: np.log(np.exp(x) / sums + 1e-6),
    )


def sums_to(limit: int, case: Case) -> bool:
    """Whether a quantized line's exponentials may, with some to spare for another seed."""
    if not case.dtype.is_quantized or line_length(case) < limit:
        return False
    lines = real_lines(case, patterns.sample(_PATTERNS, case))
    return bool((_sums(exponents(case, lines)) > 0.8 * limit).any())


_SUM_OVERFLOWS = Defect(
    "softmax_sum_overflows",
    "litert",
    "2.4.1",
    "the 32-bit sum of a line's exponentials overflows at 4,096, or with a qi16 input at 65,536",
    lambda case: sums_to(2**16 if case.dtype is QI16 else 2**12, case),
    kind="unsafe",
    example='op = "log_softmax", dtype = "qi8", inputs = [{ shape = [4096] }], data = "flat"',
)


def normalizing(name: str, is_log: bool, versions: Mapping[DType, int], **own: Any) -> Operator:
    fold = exact.log_softmax if is_log else exact.softmax
    error = exact.log_softmax_error if is_log else exact.softmax_error
    return bounded_reduction(
        name,
        fold,
        _forms(is_log, versions),
        error,
        {"tf": error},
        attributes=Normalizing if is_log else exact.Softmax,
        readers=_LOG_READERS if is_log else _READERS,
        infer=_infer,
        calibrate=partial(_calibrate, is_log),
        check_values=_check_values,
        computation=Computation.APPROXIMATED,
        response=Response(partial(_limits, is_log), terms=line_length),
        format_answers=exact.fixed_point_answers(is_log),
        meant_for=lambda call: ["onnx"] if call.attributes.opset else FORMATS,
        neutral=lambda dtype: -np.inf,
        patterns=_PATTERNS,
        further_calls=partial(_calls, is_log),
        classic_types=(F32,) if is_log else (F32, QI8, QU8, QI16),
        rules=[_PRESCRIBED_SCALE],
        faults=_log_softmax_faults() if is_log else _softmax_faults(),
        exemptions=[
            Exemption("an offset cancels").of("input_zero_point_ignored"),
            Exemption("the output's scale is a power of two").of("multiplier_of_8_bits"),
            Exemption("a sum in f16 loses such terms too", [F16], ["tf"]).of("small_terms_dropped"),
        ],
        defects=[_SUM_OVERFLOWS],
    ).extended(**own)
