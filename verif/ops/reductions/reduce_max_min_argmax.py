"""reduce_max, reduce_min and argmax, which each pick an element of a line."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np

from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.comparing import (
    MISRANKINGS,
    NanMode,
    ignores_nan,
    nan_mode_faults,
    tosa_nan_mode,
)
from verif.ops.kit.arithmetic.extrema import maximum, maximum_number, minimum, minimum_number
from verif.ops.kit.arithmetic.quantization import quantized
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import FLOATS_ONLY, misreading
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import shared_quantization
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, FLOATS, I8, I16, I32, I64, INTEGERS, QI8, QI16, QU8, SIGNED, U8
from verif.ops.reductions import faults, nodes, patterns
from verif.ops.reductions.calls import AXIS_NOT_EMPTY, PRESCRIBED_SCALE, call_along
from verif.ops.reductions.family import formats_for_axes, infer, reduction
from verif.ops.reductions.faults import LANES, running, wrong_fold
from verif.ops.reductions.lines import (
    Axes,
    Fold,
    Reduce,
    Reducing,
    line_length,
    matrix_shape,
    reduced_shape,
    to_lines,
)
from verif.ops.reductions.nodes import tosa_obstacle, unless_default
from verif.ops.reductions.patterns import Pattern

UP, DOWN = 1, -1
"""The direction in which the wanted element lies."""
_AXIS_IS_FIXED = "ONNX takes the axis only as an attribute"


class Extremum(Reduce):
    nan_mode: NanMode = "propagate"
    """Whether a NaN beats or loses to every number. Only formats with that rule get a model."""


class ArgMax(Reducing):
    axis: int = filled_in(0)
    """Negative counts from the end."""
    nan_mode: NanMode = "propagate"
    """Whether a NaN beats or loses to every number. Only TOSA has such rules."""
    select_last: bool = False
    """The last of equal maxima wins. Only ONNX has this."""
    index_type: Literal["i32", "i64"] = "i32"

    def stated_axes(self, rank: int) -> Axes:
        return (self.axis,)

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("axis",) if self.fed else ()


def best(direction: int, case: Case, lines: Array) -> Array:
    is_ignoring = ignores_nan(case) and case.dtype.is_float
    picks = {UP: (maximum, maximum_number), DOWN: (minimum, minimum_number)}[direction]
    initial = np.nan if is_ignoring else worst(direction, case.dtype)
    return picks[is_ignoring].reduce(lines, 1, initial=initial)


def worst(direction: int, dtype: DType) -> float:
    if dtype.is_float or dtype.is_quantized:
        return -direction * np.inf
    return dtype.lowest if direction == UP else dtype.highest


def argmax(case: Case[ArgMax], lines: Array) -> Array:
    largest = best(UP, case, lines)[:, None]
    is_best = (lines == largest) | (np.isnan(lines) & np.isnan(largest))
    if case.attributes.select_last:
        return np.asarray(lines.shape[1] - 1 - is_best[:, ::-1].argmax(1))
    return np.asarray(is_best.argmax(1))


def _require_nan_mode(case: Case, operands: Arrays) -> None:
    is_settled = "nan_mode" in case.attributes.stated or not np.isnan(operands[0]).any()
    require(is_settled, "an input with a NaN needs nan_mode, as most formats have no rule for it")


def _close(case: Case, stream: Stream) -> Array:
    """Neighbouring values of the type, each several times. Every third float line is near 0."""
    spec = case.operands[0]
    steps = stream.integers(spec.size, 0, 3).reshape(matrix_shape(case))
    if not case.dtype.is_float:
        return load(spec, int(case.dtype.highest) - 9 + steps)
    near_one = 1 + steps * 2.0**-case.dtype.fraction_bits
    zeros = np.array([-1.0, -1.0, -0.0, 0.0])[steps]
    return np.asarray(np.choose(np.arange(len(steps))[:, None] % 3, [near_one, -near_one, zeros]))


def _patterns_toward(direction: int) -> dict[str, Pattern]:
    def band(low: float, high: float) -> Pattern:
        return patterns.band(low, high) if direction == UP else patterns.band(1 - high, 1 - low)

    def worst_finite(case: Case, stream: Stream) -> Array:
        end = case.dtype.lowest if direction == UP else case.dtype.highest
        return load(case.operands[0], patterns.constant(end)(case, stream))

    def special(case: Case, stream: Stream) -> Array:
        groups = (np.inf,), (-np.inf,), (case.dtype.highest, np.inf), (np.inf, np.inf)
        signed = [direction * np.array(group) for group in groups]
        return patterns.planted(patterns.ANYWHERE, signed)(case, stream)

    nans = (np.nan,), (np.nan, np.inf, -np.inf), (np.nan,) * 11, ()
    return {
        "distinct": patterns.ANYWHERE,
        "needle": patterns.needle(band(0.1, 0.8), band(0.85, 1)),
        "onesign": patterns.ONE_SIGN,
        "close": _close,
        "extremes": patterns.planted(worst_finite),
        "special": special,
        "infinite": patterns.constant(-direction * np.inf),
        "nan": patterns.planted(patterns.ONE_SIGN, nans),
    }


def _value_calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((6, 13), (1,), "signs", "onesign")
    yield call((12, 21), (1,), "ties", "close")
    yield call((48, 3), (1,), "extremes", "extremes")
    if dtype.is_float:
        yield call((20, 5), (1,), "special", "special")
        yield call((2, 3), (1,), "special", "infinite")
        yield call((44, 11), (1,), "special", "nan", nan_mode="propagate")
        yield call((44, 11), (1,), "special", "nan", nan_mode="ignore")


def _comparing_faults(fold: Fold, direction: int, propagating: Collection[str]) -> Iterator[Fault]:
    def ranking_by(name: str, explanation: str, key: Fold) -> Fault:
        def wrong(case: Case, lines: Array) -> Array:
            keys = direction * key(case, lines).astype(np.float64)
            is_best = keys == keys.max(1, keepdims=True)
            return fold(case, np.where(is_best, lines, worst(direction, case.dtype)))

        return wrong_fold(name, explanation, wrong, lambda c: "nan_mode" not in c.attributes.stated)

    def seen(key: Callable[[Array], Array], case: Case, lines: Array) -> Array:
        return key(store(case.operands[0], lines))

    yield ranking_by("comparison_reversed", "the wrong end is chosen", lambda _, lines: -lines)
    for name, explanation, scope, key in MISRANKINGS:
        yield ranking_by(name, explanation, partial(seen, key)).within(scope)
    yield wrong_fold(
        "starts_from_zero",
        "the best value so far starts at zero",
        lambda case, lines: fold(case, np.where(direction * lines < 0, 0, lines)),
    )
    yield from nan_mode_faults(running(fold), propagating)


def _picking(
    name: str,
    fold: Fold,
    direction: int,
    propagating: Collection[str],
    forms: Sequence[Form],
    **own: Any,
) -> Operator:
    """`propagating` are the formats in which a NaN wins. Only TOSA can ignore one."""

    def meant_for(call: Call) -> set[str]:
        stated, formats = call.attributes.stated, set(formats_for_axes(call))
        if "nan_mode" in stated:
            formats &= {"tosa"} if ignores_nan(call) else set(propagating)
        if stated.get("index_type") == "i64":
            formats -= {"tosa"}
        return formats & {"onnx"} if stated.get("select_last") else formats

    no_rule = Exemption("the format has no rule for NaN", FLOATS, set(FORMATS) - set(propagating))
    return reduction(
        name,
        fold,
        forms,
        check_values=_require_nan_mode,
        meant_for=meant_for,
        neutral=partial(worst, direction),
        patterns=_patterns_toward(direction),
        faults=_comparing_faults(fold, direction, propagating),
        exemptions=[no_rule.of("nan_read_as_zero")],
        **own,
    )


def _calibrate(call: Call) -> Call:
    source, output = call.operands[0].quantization, call.outputs[0].quantization
    PRESCRIBED_SCALE.require(source == output or None in (source, output))
    return shared_quantization(call)


def _extremum_calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    yield from _value_calls(operator, dtype)
    yield call_along(operator, dtype, (3, 0), (1,), "empty")
    if dtype.is_quantized:
        legal = operator.completed(call_along(operator, dtype, (3, 4), (1,)))
        yield legal.breaking(PRESCRIBED_SCALE, outputs=(quantized(dtype, (3,), 0.5),))


_EXTREMUM_DEFECTS = (
    Defect(
        "extremum_starts_finite",
        "litert",
        "2.4.1",
        "a maximum starts from the lowest finite value, not from -inf, and a minimum likewise",
        lambda case: case.dtype.is_float and (case.data == "infinite" or not line_length(case)),
        kind="tolerated",
    ),
    Defect(
        "extremum_scale_unchecked",
        "litert-xnnpack",
        "2.4.1",
        "an 8-bit maximum or minimum runs with an output scale that LiteRT's own kernel rejects",
        lambda case: case.dtype in (QI8, QU8) and case.rule == PRESCRIBED_SCALE,
        kind="tolerated",
    ),
)


def _extremum(word: str, direction: int, combine: np.ufunc) -> Operator:
    upper, fold = f"REDUCE_{word.upper()}", partial(best, direction)
    in_onnx = nodes.onnx_reduce(f"Reduce{word}", (*FLOATS, I8, I32, U8))
    stored_in_tosa = quantized_tosa(lambda write, _, data: nodes.tosa_reduced(write, upper, data))
    return _picking(
        upper.lower(),
        fold,
        direction,
        propagating=("tf", "tosa"),
        forms=(
            nodes.tf_reduce(word, (*FLOATS, *INTEGERS)),
            nodes.tflite_reduce(upper, {F32: 1, I32: 1, QI8: 2, QU8: 1, QI16: 3}),
            in_onnx,
            quantized_onnx(in_onnx),
            nodes.tosa_reduce(upper, (*FLOATS, *SIGNED)),
            stored_in_tosa.named(upper).unless(tosa_obstacle),
        ),
        attributes=Extremum,
        calibrate=_calibrate,
        further_calls=_extremum_calls,
        classic_types=(F32, I32, QI8, QU8),
        rules=[PRESCRIBED_SCALE],
        defects=_EXTREMUM_DEFECTS,
    ).extended(faults=[faults.carried_over(fold, combine), faults.EMPTY_LINE_GIVES_ZERO])


REDUCE_MAX = _extremum("Max", UP, np.maximum).extended(
    exemptions=[
        Exemption("zero is the type's minimum", [U8]).of("starts_from_zero line_padded_with_zeros"),
        Exemption("zero bits are the type's minimum", [U8, QU8]).of("empty_line_gives_zero"),
    ]
)
REDUCE_MIN = _extremum("Min", DOWN, np.minimum)


_VERSIONS = {F32: 1, I32: 1, I8: 2, U8: 1, QI8: 2, QU8: 1}


def _tf(write: Writer[ArgMax], data: Value) -> Value:
    axis, output = parameter(write, "axis"), write.case.outputs[0]
    stated = unless_default(write, output.dtype, I64)
    found = write("ArgMax", data, axis, result=output, Tidx=axis.spec.dtype, output_type=stated)
    if not write.attributes.keep_dims:
        return found
    return write("ExpandDims", found, axis, result=output, Tdim=axis.spec.dtype)


def _tflite(write: Writer[ArgMax], data: Value) -> Value:
    case, axis, output = write.case, parameter(write, "axis"), write.case.outputs[0]
    shape = reduced_shape(case, keep_dims=False)
    result = TensorSpec(output.dtype, shape, dynamic=output.dynamic[: len(shape)])
    options = {"options": "ArgMaxOptions", "outputType": output.dtype}
    found = write("ARG_MAX", data, axis, result=result, version=_VERSIONS[case.dtype], **options)
    return write("EXPAND_DIMS", found, axis) if case.attributes.keep_dims else found


def _onnx(write: Writer[ArgMax], data: Value) -> Value:
    found = write(
        "ArgMax",
        data,
        result=I64,
        axis=unless_default(write, write.attributes.axis, 0),
        keepdims=unless_default(write, int(write.attributes.keep_dims), 1),
        select_last_index=write.attributes.select_last or None,
    )
    return found if write.attributes.index_type == "i64" else write("Cast", found, to=I32)


def _tosa(write: Writer[ArgMax], data: Value) -> Value:
    case, result = write.case, TensorSpec(I32, reduced_shape(write.case, keep_dims=False))
    (axis,) = nodes.tosa_axes(case)
    found = write("ARGMAX", data, result=result, axis=axis, nan_mode=tosa_nan_mode(case))
    return write.reshaped(found, case.outputs[0].shape)


def _argmax_calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((4, 5, 6), (-2,), "fed").at_run_time(fed=True)
    yield from _value_calls(operator, dtype)
    yield call((21, 12), (0,), "ties", "close")
    yield call((12, 21), (1,), "ties", "close", select_last=True)
    if dtype in (F32, QI8):
        yield call((7, 9), (1,), "index_type", index_type="i64")
        legal = operator.completed(call((3, 1), (1,)))
        yield legal.with_operand(0, shape=(3, 0)).breaking(AXIS_NOT_EMPTY)


def _argmax_faults() -> Iterator[Fault]:
    def lowest_lane(case: Case, lines: Array) -> Array:
        order = np.argsort(np.arange(lines.shape[1]) % LANES, kind="stable")
        return np.asarray(order[argmax(case, lines[:, order])])

    def offset(case: Case, lines: Array) -> Array:
        places = to_lines(case, np.arange(lines.size).reshape(case.operands[0].shape))
        return np.asarray(places[np.arange(len(lines)), argmax(case, lines)])

    def narrow_index(bits: int) -> Fault:
        return wrong_fold(
            f"index_of_{bits}_bits",
            f"the index wraps at {bits} bits",
            lambda case, lines: argmax(case, lines) % 2**bits,
            lambda case: line_length(case) > 2**bits,
        )

    yield from map(narrow_index, (8, 16))
    last = misreading(running(argmax), select_last=True)
    yield Fault("last_tie_wins", "the last of equal maxima is chosen", last)
    yield Fault(
        "select_last_ignored",
        "the first of equal maxima is chosen, though the last is asked for",
        misreading(running(argmax), select_last=None),
        lambda case: case.attributes.select_last,
        (only_formats(["onnx"], "the attribute is ONNX's"),),
    )
    explanation = f"a tie goes to the lowest of {LANES} lanes, not to the lowest index"
    yield wrong_fold("lowest_lane_wins_ties", explanation, lowest_lane)
    yield wrong_fold("offset_for_index", "the offset in the whole tensor is returned", offset)
    yield wrong_fold("index_from_one", "indices count from 1", lambda case, x: argmax(case, x) + 1)
    yield wrong_fold(
        "zeros_ordered",
        "+0 is taken for larger than -0",
        lambda case, x: argmax(case, np.where((x == 0) & np.signbit(x), -1e-300, x)),
        lambda case: case.dtype.is_float,
    ).within(FLOATS_ONLY)
    yield faults.misread_axes(
        argmax,
        "axis_defaults_to_last",
        "ONNX's omitted axis is taken for the last, not the first",
        lambda axes, rank: (-1,),
        lambda case: case.attributes.omit_defaults,
    )


_PAST_RANK_7 = when(lambda case: rank_of(case) > 7, "TensorFlow's ArgMax stops at rank 7")
_AXIS_IS_FED = when(lambda case: case.parameters, _AXIS_IS_FIXED)
_IN_ONNX = onnx(_onnx, (*FLOATS, I8, I32, U8)).named("ArgMax").unless(_AXIS_IS_FED)
ARGMAX = _picking(
    "argmax",
    argmax,
    UP,
    propagating=("tosa",),
    forms=(
        tf(_tf, (*FLOATS, *INTEGERS)).named("ArgMax").unless(_PAST_RANK_7),
        tflite(_tflite, _VERSIONS).named("ARG_MAX"),
        _IN_ONNX,
        quantized_onnx(_IN_ONNX, (QI8, QU8)),
        tosa(_tosa, (*FLOATS, I8, I16)).named("ARGMAX").unless(tosa_obstacle),
        quantized_tosa(lambda write, _, data: _tosa(write, data), (QI8, QU8)).unless(tosa_obstacle),
    ),
    attributes=ArgMax,
    parameters={"axis": (I32, I64)},
    infer=lambda call: infer(call, DType(call.attributes.index_type), takes_empty=False),
    further_calls=_argmax_calls,
).extended(
    faults=_argmax_faults(),
    exemptions=[
        Exemption(_AXIS_IS_FIXED, formats=["onnx"]).of("fed_axes_refused"),
        Exemption("an offset keeps the order").of("input_zero_point_ignored"),
        Exemption("zero is the type's minimum", [U8]).of("starts_from_zero line_padded_with_zeros"),
    ],
)
