"""table: TOSA's lookup. i8 picks one of 256 entries, and i16 interpolates between 513."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verif.core.answer import Computation, Expected
from verif.core.attributes import NoAttributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import RUNTIME_PARAMETERS, Case
from verif.core.data import Stream, distinct, extremes
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Fault, only_kernels
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.elementwise_faults import layout_faults
from verif.ops.kit.faults import minimum_saturated, refusing
from verif.ops.kit.nodes.forms import tosa
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import every_value
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import I8, I16, I32

_ENTRIES = {I8: 256, I16: 513}
_FRACTION_BITS = 7
_STEEPEST = (-32768, -1, 32766, 32767, -1, -32768)
"""Reaches both ends of i16, by the steepest slopes that i16 holds."""
_INTERPOLATES = only_kernels([I16], "only i16 interpolates")


@dataclass(frozen=True)
class _Lookup:
    """A fault is a copy with one step replaced."""

    position: Callable[[DType, Array], Array] = lambda dtype, x: x - int(dtype.lowest)
    entries: Callable[[Array], Array] = lambda table: table
    blend: Callable[[Array, Array, Array], Array] = lambda base, slope, fraction: (
        (base << _FRACTION_BITS) + slope * fraction
    )

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        position = self.position(case.dtype, operands[0].astype(np.int64))
        table = self.entries(operands[1].astype(np.int64))
        if case.dtype is I8:
            return [np.asarray(table[position], np.int8)]
        index, fraction = np.divmod(position, 2**_FRACTION_BITS)
        return [np.asarray(self.blend(table[index], np.diff(table)[index], fraction), np.int32)]


def _infer(call: Call) -> list[TensorSpec]:
    data, table = call.operands
    entries = _ENTRIES[call.dtype]
    require(table.shape == (entries,), f"a table of {call.dtype} must have the shape [{entries}]")
    return [TensorSpec(I8 if call.dtype is I8 else I32, data.shape, dynamic=data.dynamic)]


def _check_values(case: Case, operands: Arrays) -> None:
    if case.dtype is I16:
        index = (operands[0].astype(np.int64) + 2**15) >> _FRACTION_BITS
        slopes = np.diff(operands[1].astype(np.int64))[index]
        is_held = (slopes >= I16.lowest) & (slopes <= I16.highest)
        require(is_held.all(), "two entries that an input lies between must differ by an i16")


def _fill(case: Case, stream: Stream) -> Arrays:
    data, table = case.operands
    if case.data == "exhaustive":
        values = np.resize(every_value(case.dtype), data.shape)
    else:
        values = (extremes if case.data == "extremes" else distinct)(data, stream)
    if case.dtype is I8:
        return [values, every_value(I8)[stream.permutation(table.size)]]
    if case.data == "steep":
        return [values, np.resize(np.array(_STEEPEST, np.int16), table.shape)]
    return [values, distinct(table, stream) >> 1]


def _call(dtype: DType, shape: Shape, data: str = USUAL_DATA, is_fed: bool = False) -> Call:
    table = TensorSpec(dtype, (_ENTRIES[dtype],), constant=not is_fed)
    return Call(dtype, (TensorSpec(dtype, shape), table), NoAttributes(), data=data)


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in operator.types:
        for shape in ((), (3, 19), (2, 3, 2, 3, 2), (2, 1, 2, 3, 1, 5), (2, 323)):
            yield _call(dtype, shape).tagged("shapes")
        yield _call(dtype, (7, 9), "extremes").tagged("extremes")
        yield _call(dtype, PAST_COUNTERS, "exhaustive").tagged("long", "exhaustive")
        yield _call(dtype, (15, 17), is_fed=True).tagged("fed")
    yield _call(I16, (23, 25), "steep").tagged("extremes")


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    return (_call(dtype, shape) for dtype in operator.types)


def _fault(name: str, explanation: str, **steps: Any) -> Fault:
    return Fault(name, explanation, replace(_RIGHT, **steps).run)


def _interpolating(name: str, explanation: str, blend: Callable[..., Array]) -> Fault:
    return _fault(name, explanation, blend=blend).within(_INTERPOLATES)


_RIGHT = _Lookup()
_FAULTS = (
    _fault(
        "indexed_as_unsigned",
        "the input's bits are the index, so the table's halves change places",
        position=lambda dtype, x: x % 2**dtype.bits,
    ),
    _fault(
        "last_entry_not_loaded",
        "the last entry is taken to be the one before it",
        entries=lambda table: np.append(table[:-1], table[-2]),
    ),
    _interpolating(
        "not_interpolated",
        "the entry below the input is the result",
        lambda base, slope, fraction: base * 128,
    ),
    _interpolating(
        "fraction_bits_dropped",
        "the result is cut to 16 bits before it is widened",
        lambda *parts: _RIGHT.blend(*parts) & -128,
    ),
    _interpolating(
        "slope_unsigned",
        "the difference of two entries is not sign-extended",
        lambda base, slope, fraction: _RIGHT.blend(base, slope % 2**16, fraction),
    ),
    _interpolating(
        "slope_of_15_bits",
        "the difference of two entries wraps at 15 bits",
        lambda base, slope, fraction: _RIGHT.blend(base, (slope + 2**14) % 2**15 - 2**14, fraction),
    ),
    Fault(
        "fed_table_refused",
        "a table that is an input, as EXT-DYNAMIC allows, is refused",
        refusing,
        lambda case: not case.operands[1].constant,
    ),
    minimum_saturated(_RIGHT.run),
    *layout_faults(_RIGHT.run),
)

TABLE = Operator(
    name="table",
    operands=[Operand("input"), Operand("table")],
    infer=_infer,
    check_values=_check_values,
    reference=lambda case, operands: [Expected(each) for each in _RIGHT.run(case, operands)],
    computation=Computation.EXACT,
    forms=[tosa("TABLE", list(_ENTRIES), result=lambda case: case.outputs[0])],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    tags=lambda call: [] if call.operands[1].constant else [RUNTIME_PARAMETERS],
    faults=_FAULTS,
)
