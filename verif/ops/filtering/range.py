"""range: from a start, in equal steps, up to a limit that is left out."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from verif.core.answer import Computation, Expected, within
from verif.core.attributes import NoAttributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_types
from verif.core.graph import Value
from verif.core.rule import Rule, require
from verif.core.tensor import TensorSpec
from verif.ops.kit import faults as common
from verif.ops.kit.calls import call_of
from verif.ops.kit.deciding_values import counted_output, deciding_values, require_no_subnormals
from verif.ops.kit.movement.lean import refusal
from verif.ops.kit.movement.reading import scalar
from verif.ops.kit.nodes.forms import by_type, onnx, tf, tflite, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import ELEMENT_LIMIT, Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import BF16, F16, F32, I16, I32, I64

_MOVES = Rule(
    "delta must not be zero",
    ("tf", "tflite", "onnx"),
    fault="zero_delta_unchecked",
    types=[F32, I32],
)


class Steps(NamedTuple):
    start: Fraction
    limit: Fraction
    delta: Fraction

    @property
    def quotient(self) -> Fraction:
        return (self.limit - self.start) / self.delta

    @property
    def length(self) -> int:
        return max(math.ceil(self.quotient), 0)


_PATTERNS = {
    "distinct": (-7, 50, 3),
    "descending": (20, -19, -2),
    "single": (3, 4, 100),
    "empty": (5, 5, 1),
    "backward": (5, 2, 1),
    "fractional": (0.1, 2.05, 0.3),
    "long": (0, 65571, 1),
    "still": (1, 5, 0),
}


def _draw(call: Call, stream: Stream) -> Arrays:
    dtype = call.dtype
    low, high = int(dtype.lowest), int(dtype.highest)
    ends = {"highest": (high - 100, high - 13, 13), "lowest": (low + 100, low + 13, -13)}
    store = dtype.from_real if dtype.is_float else lambda number: np.array(number, dtype.storage)
    return [store(number) for number in (_PATTERNS | ends)[call.data]]


def _steps(dtype: DType, operands: Arrays) -> Steps:
    numbers = (dtype.to_real(each) if dtype.is_float else each for each in operands)
    return Steps(*(Fraction(number.item()) for number in numbers))


def _sequence(dtype: DType, steps: Steps, length: int) -> Array:
    """In float64 or int64."""
    number = float if dtype.is_float else int
    return np.asarray(number(steps.start) + np.arange(length) * number(steps.delta))


def _stored(dtype: DType, values: Array) -> Array:
    return dtype.from_real(values) if dtype.is_float else values.astype(dtype.storage)


def _is_exact(dtype: DType, steps: Steps) -> bool:
    """Whether the type holds every multiple of delta, and every sum, on the way."""
    span = abs(steps.delta) * max(steps.length - 1, 0)
    reach = max(abs(steps.start), abs(steps.limit), span)
    grid = Fraction(float(dtype.spacing(float(reach))))
    return steps.start % grid == 0 and steps.delta % grid == 0


def _rounding(dtype: DType) -> float:
    return 2.0 ** (-1 - dtype.fraction_bits)


def _reference(case: Case, operands: Arrays) -> list[Expected]:
    dtype, steps = case.dtype, _steps(case.dtype, operands)
    exact = _sequence(dtype, steps, steps.length)
    if not dtype.is_float:
        return [Expected(_stored(dtype, exact))]
    if _is_exact(dtype, steps):
        return [within(exact, 0.0, dtype)]
    share = (np.arange(steps.length) + 2) * _rounding(dtype)
    error = share / (1 - share) * np.maximum(abs(float(steps.start)), np.abs(exact))
    error[:1] = 0
    return [within(exact, error, dtype)]


def _require_one_length(dtype: DType, steps: Steps) -> None:
    """Runtimes divide in the type itself, in float32 or in float64."""
    span, delta = float(steps.limit - steps.start), float(steps.delta)
    lengths = {steps.length, max(math.ceil(span / delta), 0)}
    for kind in (dtype, F32):
        quotient = kind.to_real(kind.from_real(kind.to_real(kind.from_real(span)) / delta))
        lengths.add(max(np.ceil(quotient).item(), 0))
    require(len(lengths) == 1, "the length must not depend on how the quotient is rounded")
    is_bounded = _is_exact(dtype, steps) or (steps.length + 2) * _rounding(dtype) < 0.5
    require(is_bounded, "a range whose steps round must be short enough for the type's precision")


def _checked_length(dtype: DType, operands: Arrays) -> int:
    is_finite = all(np.isfinite(dtype.to_real(each)) for each in operands)
    require(is_finite, "start, limit and delta must be finite")
    require_no_subnormals(dtype, operands)
    steps = _steps(dtype, operands)
    _MOVES.require(steps.delta)
    require(steps.length <= ELEMENT_LIMIT, f"a range may have at most {ELEMENT_LIMIT:,} elements")
    fits = abs(steps.limit - steps.start) + abs(steps.delta) <= dtype.highest
    require(fits, "the distance from start to limit, and one more step, must fit the type")
    if dtype.is_float:
        _require_one_length(dtype, steps)
    return steps.length


def _infer(call: Call) -> list[TensorSpec]:
    require(not any(spec.shape for spec in call.operands), "the inputs must be scalars")
    length = _checked_length(call.dtype, deciding_values(call, _draw))
    return [counted_output(call, call.dtype, (length,), 0)]


def _check_values(case: Case, operands: Arrays) -> None:
    has_length = (_checked_length(case.dtype, operands),) == case.outputs[0].shape
    require(has_length, "the values must give the output's length")


def _leads_away(case: Case) -> bool:
    return not case.rule and _steps(case.dtype, deciding_values(case, _draw)).quotient < 0


def _tf(write: Writer, *operands: Value) -> Value:
    return write("Range", *operands, T=None, Tidx=write.case.dtype)


def _call(dtype: DType, pattern: str) -> Call:
    return call_of(NoAttributes, (), (), ()).in_type(dtype).but(data=pattern)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        own = ["fractional"] if dtype.is_float else ["highest", "lowest"]
        for pattern in ("distinct", "descending", "single", "empty", "backward", *own):
            yield _call(dtype, pattern).tagged("directed")
    for dtype in (F32, I32):
        usual = _call(dtype, "distinct").tagged("sweep")
        yield usual.with_operand(0, constant=True).with_operand(2, constant=True)
        yield _call(dtype, "long").tagged("long")
        yield refusal(_MOVES, _call(dtype, "still"), TensorSpec(dtype, (1,), dynamic=(0,)))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    pattern = stream.choice(("distinct", "descending", "single"))
    return (_call(dtype, pattern) for dtype in operator.types)


def _miscounting(name: str, text: str, length: Callable[[Steps], int]) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        steps = _steps(case.dtype, operands)
        return [_stored(case.dtype, _sequence(case.dtype, steps, max(length(steps), 0)))]

    return Fault(name, text, run)


def _changing(name: str, text: str, change: Callable[[Array, Steps], Array]) -> Fault:
    def run(case: Case, operands: Arrays) -> Arrays:
        steps = _steps(case.dtype, operands)
        return [case.dtype.from_real(change(_sequence(case.dtype, steps, steps.length), steps))]

    return Fault(name, text, run, lambda case: case.outputs[0].size)


_FAULTS = [
    _miscounting("limit_included", "the limit is included", lambda s: math.floor(s.quotient) + 1),
    _miscounting("length_rounded_down", "a last, partial step is lost", lambda s: int(s.quotient)),
    _miscounting(
        "direction_ignored",
        "a delta that leads away from the limit still gives elements",
        lambda steps: math.ceil(abs(steps.quotient)),
    ).within(Exemption("only ONNX allows such a delta", formats=["tf", "tflite"])),
    _changing("start_left_out", "each element is a step ahead", lambda x, s: x + float(s.delta)),
    _changing(
        "computed_in_f32", "integers are computed in float32", lambda x, _: x.astype(np.float32)
    ).within(only_types((I32, I64), "float32 holds every value of the type")),
    common.EMPTY_TENSOR_REFUSED,
]
_AWAY = when(_leads_away, "only ONNX allows a delta that leads away from the limit")


def _read(node: Reading) -> Call:
    return node.call(NoAttributes, *(scalar(node.take(position)) for position in range(3)))


RANGE = Operator(
    name="range",
    operands=[Operand("start"), Operand("limit"), Operand("delta")],
    infer=_infer,
    check_values=_check_values,
    reference=_reference,
    computation=Computation.APPROXIMATED,
    forms=[
        tf(_tf, (F32, F16, BF16, I32, I64)).named("Range").unless(_AWAY),
        tflite("RANGE", by_type({1: (F32, I32), 2: (I64,)}), options="RangeOptions").unless(_AWAY),
        onnx("Range", (F32, I16, I32, I64)),
    ],
    readers=[Reader("tflite", "RANGE", _read), Reader("onnx", "Range", _read)],
    calls=_calls,
    random_calls=_random_calls,
    fill=lambda case, stream: deciding_values(case, _draw),
    rules=[_MOVES],
    faults=_FAULTS,
)
