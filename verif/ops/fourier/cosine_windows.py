"""ONNX's windows: a0 - a1 cos(x) + a2 cos(2 x), where x goes once around the circle."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected, between, within
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, only_kernels
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.fourier.bound import TWIDDLE
from verif.ops.fourier.lines import TYPES, flag
from verif.ops.fourier.sums import twiddles
from verif.ops.kit.arithmetic.faults import F32_KERNELS, FLOAT_TYPES
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.calls import call_of
from verif.ops.kit.faults import tail_dropped
from verif.ops.kit.movement.lean import refusal
from verif.ops.kit.nodes.forms import onnx
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.operands import ELEMENT_LIMIT, Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.refusable import refusable
from verif.ops.kit.types import BF16, F16, F32, I32, I64, INTEGERS

_POSITIVE = refusable("size must be positive", "size_unchecked")
_INTEGERS = (*INTEGERS, I64)
_OTHER_ROUNDINGS = 4
"""Of numbers up to 1: the coefficients together, their products, and two sums."""


class Window(Attributes):
    size: int
    """The value of the input."""
    periodic: bool = True
    """Whether the period is size, for a spectrum. Otherwise it is size - 1, for a filter."""


class Coefficients(NamedTuple):
    a0: float
    a1: float
    a2: float = 0.0


def _period(case: Case[Window]) -> int:
    return case.attributes.size - (not case.attributes.periodic)


def _values(terms: Coefficients, size: int, period: int, first: int = 0) -> Array:
    cosines, steps = twiddles(period).real, np.arange(first, first + size)
    once, twice = cosines[steps % period], cosines[2 * steps % period]
    # Snapping makes the ends that should be zero so, where the coefficients leave 1e-17.
    return np.asarray(np.rint((terms.a0 - terms.a1 * once + terms.a2 * twice) * 2**44) / 2**44 + 0)


def _exact(terms: Coefficients, case: Case[Window]) -> Array:
    return _values(terms, case.attributes.size, _period(case))


def _reference(terms: Coefficients, case: Case[Window], operands: Arrays) -> list[Expected]:
    exact = _exact(terms, case)
    error = (TWIDDLE * (terms.a1 + 2 * terms.a2) + _OTHER_ROUNDINGS) * FLOAT32_ROUNDING
    if case.dtype.is_float:
        return [within(exact, error, case.dtype)]
    return [between(np.trunc(exact), np.trunc(exact - error), np.trunc(exact + error), case.dtype)]


def _infer(call: Call[Window]) -> list[TensorSpec]:
    (operand,), own = call.operands, call.attributes
    require(not operand.shape, "the input must be a scalar")
    _POSITIVE.require(own.size > 0)
    require(own.size <= ELEMENT_LIMIT, f"size may be at most {ELEMENT_LIMIT:,}")
    require(own.periodic or own.size > 1, "a symmetric window needs two points, or it divides by 0")
    return [call.output((own.size,), () if operand.constant else (0,))]


def _check_values(case: Case[Window], operands: Arrays) -> None:
    require(operands[0] == case.attributes.size, "the input must hold the attribute size")


def _read(node: Reading) -> Call:
    dtype, periodic = node.type_attribute("output_datatype", F32), node.flag("periodic", True)
    size = int(node.sample[0].item()) if 0 in node.sample else node.integer(0)
    operand = node.take(0).reshaped(()) if node.spec(0).shape else node.take(0)
    return node.call(Window, operand, dtype=dtype, size=size, periodic=periodic)


def _call(dtype: DType, size: int, index: DType = I64, **attributes: Any) -> Call:
    return call_of(Window, TensorSpec(index, ()), size=size, **attributes).but(dtype=dtype)


def _constant(dtype: DType, size: int, **attributes: Any) -> Call:
    """As exporters write it, and as some runtimes need it."""
    return _call(dtype, size, **attributes).with_operand(0, constant=True)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        yield _call(dtype, 21, periodic=False).tagged("directed")
    for dtype in TYPES:
        yield _call(dtype, 12).tagged("directed")
    yield _constant(F32, 1).tagged("sweep")
    for periodic in (True, False):
        for size in (2, 3, 4, 7, 16, 64, 255, 400, 512, 4099):
            yield _constant(F32, size, periodic=periodic).tagged("sweep")
        for size in (2, 9, 400, 4099):
            yield _constant(F16, size, periodic=periodic).tagged("sweep")
        yield _call(F32, 10, periodic=periodic).tagged("sweep")
    yield _call(F32, 10, I32).variant("from_i32").tagged("sweep")
    for size in (0, -1):
        yield refusal(_POSITIVE, _constant(F32, size), TensorSpec(F32, (1,), dynamic=(0,)))


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    size, periodic = stream.integer(2, 600), stream.choice((False, True))
    return (_call(dtype, size, periodic=periodic) for dtype in (F32, F16, BF16))


def _fault(name: str, explanation: str, values: Callable[[Case[Window]], Array]) -> Fault:
    return Fault(name, explanation, lambda case, _: [case.dtype.from_real(values(case))])


def other_coefficients(name: str, explanation: str, terms: Coefficients) -> Fault:
    return _fault(name, explanation, partial(_exact, terms)).within(FLOAT_TYPES)


def _faults(terms: Coefficients) -> list[Fault]:
    exact = partial(_exact, terms)
    of_floats = (
        tail_dropped(lambda case, _: [case.dtype.from_real(exact(case))], 16),
        _fault(
            "always_periodic",
            "a symmetric window has the period size too",
            lambda case: exact(case.with_attributes(periodic=True)),
        ),
        _fault(
            "symmetric_by_default",
            "a window is symmetric unless it is stated to be periodic, as in NumPy",
            lambda case: _values(
                terms,
                case.attributes.size,
                max(case.attributes.size - (not case.attributes.stated.get("periodic")), 1),
            ),
        ),
        _fault(
            "first_point_left_out",
            "the points are counted from 1",
            lambda case: _values(terms, case.attributes.size, _period(case), first=1),
        ),
    )
    return [
        *(fault.within(FLOAT_TYPES) for fault in of_floats),
        _fault(
            "computed_in_f16",
            "an f32 window has the precision of f16",
            lambda case: rounded_to(F16, exact(case)),
        ).within(F32_KERNELS),
        _fault("integers_rounded", "an integer is rounded, not truncated", exact).within(
            only_kernels(_INTEGERS, "it is a fault of integers")
        ),
    ]


def cosine_window(name: str, op: str, terms: Coefficients, faults: Sequence[Fault]) -> Operator:
    form = onnx(
        op,
        (*TYPES, *_INTEGERS),
        opset=17,
        result=lambda case: case.outputs[0],
        output_datatype=lambda case: None if case.dtype is F32 else case.dtype,
        periodic=lambda case: flag(case, "periodic"),
    )
    return Operator(
        name=name,
        operands=[Operand("size", (I64, I32))],
        attributes=Window,
        readers=[Reader("onnx", op, _read)],
        infer=_infer,
        check_values=_check_values,
        reference=partial(_reference, terms),
        computation=Computation.APPROXIMATED,
        forms=[form],
        calls=_calls,
        random_calls=_random_calls,
        fill=lambda case, _: [np.array(case.attributes.size, case.operands[0].dtype.storage)],
        rules=[_POSITIVE],
        faults=[*_faults(terms), *faults],
    )
