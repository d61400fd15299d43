"""dynamic_quantize: from floats to u8, with the scale and zero point that their range gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, Interval, within
from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions import common
from verif.ops.kit import faults
from verif.ops.kit.arithmetic.rounding import Rounding, rounded_away
from verif.ops.kit.calls import call_of
from verif.ops.kit.generic_faults import generic_faults
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import F32, U8

_STEPS = 255
_SCALE_ERROR = 3 * FLOAT32_ROUNDING
"""Relative: the range is rounded, and so are the reciprocal of 255 and the product with it."""
_QUOTIENT_ERROR = _SCALE_ERROR + 3 * FLOAT32_ROUNDING
"""The scale's reciprocal and the product with it add two roundings. One covers higher orders."""
_TIES_SCALE = 0.25


def _range(x: Array) -> tuple[Array, Array]:
    return x.min(initial=0), x.max(initial=0)


@dataclass(frozen=True)
class _Steps:
    """ONNX's function, in float32. A fault is a copy with one step replaced."""

    range: Callable[[Array], tuple[Array, Array]] = _range
    steps: int = _STEPS
    round_zero_point: Rounding = np.rint
    round_value: Callable[[Array, Array], Array] = lambda quotient, zero: np.rint(quotient) + zero
    narrow: Callable[[Array], Array] = lambda stored: np.clip(stored, 0, _STEPS)

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        (x,) = operands
        low, high = self.range(x)
        scale = (high - low) / np.float32(self.steps)
        zero = np.nan_to_num(self.round_zero_point(np.clip(-low / scale, 0, _STEPS)))
        stored = self.narrow(np.nan_to_num(self.round_value(x / scale, zero)))
        return [U8.from_real(stored), np.asarray(scale), U8.from_real(zero)]


def _infer(call: Call) -> list[TensorSpec]:
    (data,) = call.operands
    require(data.size > 0, "the input must not be empty, since it must have a range")
    return [replace(data, dtype=U8, constant=False), TensorSpec(F32, ()), TensorSpec(U8, ())]


def _check_values(case: Case, operands: Arrays) -> None:
    low, high = _range(F32.to_real(operands[0]))
    rule = "the range of the values and zero must be from 2^-56 to 2^64 wide, and have no NaN"
    require(2.0**-56 <= high - low <= 2.0**64, rule)


def _reference(case: Case, operands: Arrays) -> list[Expected]:
    stored, scale, zero = _Steps().run(case, operands)
    x = F32.to_real(operands[0])
    low, high = _range(x)
    exact_scale = np.asarray((high - low) / _STEPS)
    if np.frexp(exact_scale)[0] == 0.5:  # Then no step rounds, and a tie must go to even.
        return [Expected(stored), Expected(scale), Expected(zero)]

    def nearest(quotient: Array) -> tuple[Array, Array]:
        error = _QUOTIENT_ERROR * np.abs(quotient)
        return np.ceil(quotient - error - 0.5), np.floor(quotient + error + 0.5)

    zeros, steps = nearest(-low / exact_scale), nearest(x / exact_scale)
    sums = (U8.from_real(step + end) for step, end in zip(steps, zeros, strict=True))
    return [
        Expected(stored, (Interval(*sums),)),
        Expected(scale, within(exact_scale, _SCALE_ERROR * exact_scale, F32).intervals),
        Expected(zero, (Interval(*map(U8.from_real, zeros)),)),
    ]


def _with_ties(lowest: float, count: int) -> Array:
    """The two ends of a range of 255 steps, and then half steps."""
    steps = np.resize(np.arange(np.ceil(lowest), lowest + _STEPS - 1, 7) + 0.5, count)
    steps[:2] = (lowest + _STEPS, lowest)[:count]
    return np.asarray(steps * _TIES_SCALE)


_PATTERNS: dict[str, Callable[[Array], Array]] = {
    "distinct": lambda x: x,
    "positive": lambda x: np.abs(x) + 3,
    "negative": lambda x: -np.abs(x) - 3,
    "constant": lambda x: np.full(x.shape, 2.7),
    "tiny": lambda x: x * 2.0**-40,
    "huge": lambda x: x * 2.0**50,
    "last": lambda x: np.append(x[:-1], 21.3),
    "ties": lambda x: _with_ties(-101, x.size),
    "zeropoint_down": lambda x: _with_ties(-100.5, x.size),
    "zeropoint_up": lambda x: _with_ties(-101.5, x.size),
}
"""From a flat list of usual values. With `zeropoint_up`, the largest value rounds to 256."""


def _fill(case: Case, stream: Stream) -> Arrays:
    (spec,) = case.operands
    usual = F32.to_real(distinct(spec, stream)).ravel()
    return [F32.from_real(_PATTERNS[case.data](usual)).reshape(spec.shape)]


def _call(shape: Shape, data: str = "distinct") -> Call:
    return call_of(NoAttributes, shape).but(data=data)


def _calls(operator: Operator) -> Iterator[Call]:
    yield from (call for call in common.shape_calls(_call) if call.operands[0].size)
    yield from (_call((3, 13), data).tagged("values") for data in _PATTERNS)
    yield _call(PAST_COUNTERS, "last").tagged("long")


def _fault(name: str, explanation: str, **steps: Any) -> Fault:
    return Fault(name, explanation, _Steps(**steps).run)


_FAULTS = (
    _fault("range_without_zero", "the range need not hold 0", range=lambda x: (x.min(), x.max())),
    _fault(
        "range_symmetric",
        "the range is made symmetric about 0",
        range=lambda x: (-np.abs(x).max(), np.abs(x).max()),
    ),
    _fault(
        "range_misses_tail",
        "the range is found in vectors of 8, and a partial last one is left out",
        range=lambda x: _range(x.ravel()[: max(x.size // 8 * 8, 8)]),
    ),
    _fault(
        "range_of_first_block",
        "the range is that of the first 65,536 elements",
        range=lambda x: _range(x.ravel()[: 2**16]),
    ),
    _fault("range_of_256_steps", "the range is divided by 256", steps=256),
    _fault("zero_point_truncated", "the zero point is rounded down", round_zero_point=np.floor),
    _fault("zero_point_tie_away", "a zero point's tie goes up", round_zero_point=rounded_away),
    _fault(
        "ties_away",
        "a tie goes away from zero",
        round_value=lambda quotient, zero: rounded_away(quotient) + zero,
    ),
    _fault(
        "zero_point_before_rounding",
        "the zero point is added before the value is rounded",
        round_value=lambda quotient, zero: np.rint(quotient + zero),
    ),
    _fault("result_wraps", "a result past the type's range wraps", narrow=lambda x: x % 256),
    faults.UNKNOWN_LENGTH_REFUSED,
    faults.RANK_5_REFUSED,
)
_OPERATOR = Operator(
    name="dynamic_quantize",
    operands=[Operand("input")],
    infer=_infer,
    check_values=_check_values,
    reference=_reference,
    computation=Computation.ROUNDED,
    forms=[onnx("DynamicQuantizeLinear", [F32])],
    calls=_calls,
    random_calls=lambda operator, stream: [
        _call(random_shape(stream)).variant("random", tags=("random",))
    ],
    fill=_fill,
    faults=_FAULTS,
)
DYNAMIC_QUANTIZE = _OPERATOR.extended(faults=generic_faults(_OPERATOR))
