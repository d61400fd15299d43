"""cumsum: the running sums along each line."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.faults import FLOAT_TYPES
from verif.ops.kit.arithmetic.response import rising
from verif.ops.kit.faults import element_counter_of_16_bits, misreading
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.lengths import parameter
from verif.ops.kit.nodes.plain_reader import plain_reader
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F32, I32, I64
from verif.ops.reductions.accumulating import (
    TF_ACCUMULATES_IN_F16,
    ZEROS_ADD_NOTHING,
    Steps,
    accumulating,
)
from verif.ops.reductions.calls import call_along
from verif.ops.reductions.family import ALL_FLOATS, infer, reduction
from verif.ops.reductions.faults import FED_AXES_REFUSED, LANES, running, wrong_fold
from verif.ops.reductions.lines import AlongAxes, Axes, along_lines, line_length, real_lines
from verif.ops.reductions.nodes import unless_default
from verif.ops.reductions.summing import PATTERNS, can_overflow

_TYPES = (*ALL_FLOATS, I32)


class CumSum(AlongAxes):
    axis: int = filled_in(0)
    """Negative counts from the end."""
    exclusive: bool = False
    """Each sum leaves out the element in its own place."""
    reverse: bool = False
    """The sums run from the line's end."""
    fed: bool = False
    """The models take the axis as an input."""
    omit_defaults: bool = False
    """Each model leaves out the attributes that equal its format's default."""

    def stated_axes(self, rank: int) -> Axes:
        return (self.axis,)

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("axis",) if self.fed else ()


def _infer(call: Call[CumSum]) -> list[TensorSpec]:
    (output,) = infer(call)
    return [call.output(output.shape, call.operands[0].dynamic)]


def _directed(case: Case[CumSum], lines: Array) -> Array:
    return lines[:, ::-1] if case.attributes.reverse else lines


def _terms(case: Case[CumSum], lines: Array) -> Array:
    """What each sum adds to the one before it, in the order in which they run."""
    ordered = _directed(case, lines)
    return np.pad(ordered, ((0, 0), (1, 0)))[:, :-1] if case.attributes.exclusive else ordered


def cumsum(case: Case[CumSum], lines: Array) -> Array:
    return _directed(case, _terms(case, lines).cumsum(1))


def _error(steps: Steps, case: Case[CumSum], data: Array, *axis: Array) -> Array:
    summed = partial(along_lines(cumsum), case)
    return steps.sum_error(summed(data), summed(np.abs(data)), summed(data != 0))


def _check_values(case: Case[CumSum], operands: Arrays) -> None:
    """A parallel scan adds in another order. Floats of one sign overflow in every order."""
    terms = _terms(case, real_lines(case, operands[0]))
    is_open = can_overflow(case.dtype, terms)
    if case.dtype.is_float:
        is_open &= (terms > 0).any(1) & (terms < 0).any(1)
    require(not is_open.any(), "a partial sum must not overflow, in any order of the terms")


def _flags(write: Writer[CumSum]) -> dict[str, bool | None]:
    return {
        "exclusive": unless_default(write, write.attributes.exclusive, False),
        "reverse": unless_default(write, write.attributes.reverse, False),
    }


def _tf(write: Writer[CumSum], data: Value) -> Value:
    axis = parameter(write, "axis")
    return write("Cumsum", data, axis, result=data.spec, Tidx=axis.spec.dtype, **_flags(write))


def _tflite(write: Writer[CumSum], data: Value) -> Value:
    axis = parameter(write, "axis")
    return write("CUMSUM", data, axis, result=data.spec, options="CumsumOptions", **_flags(write))


def _onnx(write: Writer[CumSum], data: Value) -> Value:
    axis = write.run_time.get("axis") or parameter(write, "axis")  # It takes i32 too.
    return write("CumSum", data, axis, result=data.spec, **_flags(write))


def _calls(operator: Operator, dtype: DType) -> Iterator[Call]:
    call = partial(call_along, operator, dtype)
    yield call((3, 19), (1,), "direction", exclusive=True)
    yield call((3, 19), (1,), "direction", reverse=True)
    yield call((2, 5, 3), (-2,), "direction", exclusive=True, reverse=True)
    yield call((2, 300), (1,), "long", "onesign")
    yield call((48, 3), (1,), "extremes", "extremes")
    if dtype.is_float:
        yield call((25, 5), (1,), "special", "special", exclusive=True)
        yield call((24, 3), (1,), "extremes", "level")
    if dtype is F32:
        yield call((4, 1), (1,), "direction", exclusive=True, reverse=True)
        yield call((3, 0), (1,), "empty", exclusive=True)
        yield call((4, 5), (0,), "fed", reverse=True).at_run_time(I64, fed=True)


def _faults() -> Iterator[Fault]:
    right = running(cumsum)

    def in_blocks(case: Case, lines: Array) -> Array:
        terms = _terms(case, lines)
        blocks = np.pad(terms, ((0, 0), (0, -terms.shape[1] % LANES))).reshape(-1, LANES)
        return _directed(case, blocks.cumsum(1).reshape(len(lines), -1)[:, : terms.shape[1]])

    def in_f16(case: Case, lines: Array) -> Array:
        return _directed(case, _terms(case, lines).astype(np.float16).cumsum(1).astype(np.float64))

    def carried(case: Case, lines: Array) -> Array:
        return _directed(case, _terms(case, lines).cumsum().reshape(lines.shape))

    yield Fault(
        "exclusive_ignored",
        "each sum includes its own element",
        misreading(right, exclusive=None),
        lambda case: case.attributes.exclusive,
    )
    yield Fault(
        "reverse_ignored",
        "the sums always run from the front",
        misreading(right, reverse=None),
        lambda case: case.attributes.reverse,
    )
    yield wrong_fold(
        "not_reversed_back",
        "the input is reversed, and the sums are left in that order",
        lambda case, lines: _terms(case, lines).cumsum(1),
        lambda case: case.attributes.reverse,
    )
    yield wrong_fold(
        "exclusive_by_subtraction",
        "an element is subtracted from the sum that includes it, which fails for an infinity",
        lambda case, lines: cumsum(case.with_attributes(exclusive=None), lines) - lines,
        lambda case: case.attributes.exclusive,
    ).within(FLOAT_TYPES)
    yield wrong_fold("carry_dropped", f"each block of {LANES} starts again from zero", in_blocks)
    yield wrong_fold("accumulator_not_cleared", "each line starts from the one before", carried)
    yield wrong_fold("accumulator_of_f16", "each sum is rounded to f16", in_f16).within(FLOAT_TYPES)
    yield element_counter_of_16_bits(right)
    yield FED_AXES_REFUSED


CUMSUM = accumulating(
    reduction(
        "cumsum",
        cumsum,
        (
            tf(_tf, _TYPES).named("Cumsum"),
            tflite(_tflite, {F32: 1, I32: 1, I64: 1}).named("CUMSUM"),
            onnx(_onnx, (*_TYPES, I64), opset=14).named("CumSum"),
        ),
        readers=[plain_reader("tflite", "CUMSUM", "axis"), plain_reader("onnx", "CumSum", "axis")],
        attributes=CumSum,
        parameters={"axis": (I32, I64)},
        response=rising(terms=line_length),
        infer=_infer,
        check_values=_check_values,
        neutral=lambda dtype: 0,
        patterns=PATTERNS,
        is_lean=True,
        further_calls=_calls,
        faults=_faults(),
        exemptions=[ZEROS_ADD_NOTHING, TF_ACCUMULATES_IN_F16],
    ),
    along_lines(cumsum),
    _error,
)
