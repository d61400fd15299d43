"""argmax: the index of each line's largest element."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

import numpy as np

from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, DType
from verif.core.fault import Exemption, Fault, only_formats
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.comparing import NanMode, tosa_nan_mode
from verif.ops.kit.calls import rank_of
from verif.ops.kit.faults import FLOATS_ONLY, misreading
from verif.ops.kit.nodes.forms import onnx, tf, tflite, tosa, when
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, FLOATS, I8, I16, I32, I64, INTEGERS, QI8, QU8, U8
from verif.ops.reductions import faults, nodes
from verif.ops.reductions.calls import AXIS_NOT_EMPTY, call_along
from verif.ops.reductions.family import infer
from verif.ops.reductions.faults import LANES, running, wrong_fold
from verif.ops.reductions.lines import Axes, Reducing, line_length, reduced_shape, to_lines
from verif.ops.reductions.nodes import tosa_obstacle, unless_default
from verif.ops.reductions.ordering import UP, best, picking, value_calls

_AXIS_IS_FIXED = "ONNX takes the axis only as an attribute"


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


def argmax(case: Case[ArgMax], lines: Array) -> Array:
    largest = best(UP, case, lines)[:, None]
    is_best = (lines == largest) | (np.isnan(lines) & np.isnan(largest))
    if case.attributes.select_last:
        return np.asarray(lines.shape[1] - 1 - is_best[:, ::-1].argmax(1))
    return np.asarray(is_best.argmax(1))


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
    yield from value_calls(operator, dtype)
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
ARGMAX = picking(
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
