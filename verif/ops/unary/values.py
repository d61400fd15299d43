"""The inputs that a function takes, and the patterns that fill them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verif.core.call import USUAL_DATA
from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.palettes import edge_values, every_value
from verif.ops.kit.shapes import PAST_COUNTERS
from verif.ops.kit.types import BOOL, I32, I64, QI16, width
from verif.ops.unary.accuracy import Function, applied

# Distances from a hard point, in ulps.
_ULPS = (1, 2, 3, *(4**power for power in range(1, 11)))
_NUDGES = (0, *_ULPS, *(-ulps for ulps in _ULPS))
_PER_EXPONENT = 4
_PLANTED = {"infinities": (np.inf, -np.inf), "nan": (np.nan, -np.nan)}


@dataclass(frozen=True)
class Domain:
    function: Function
    span: tuple[float, float]
    hard_points: Sequence[float]

    @property
    def is_positive(self) -> bool:
        return self.span[0] == 0

    @property
    def _has_pole_at_zero(self) -> bool:
        with np.errstate(all="ignore"):
            return bool(np.isinf(self.function(np.zeros(()))))

    def shapes(self, dtype: DType) -> dict[str, Shape]:
        """The type's patterns, each with the shape that just holds it."""
        shapes: dict[str, Shape] = {}
        if dtype is not BOOL and width(dtype) <= 16:
            shapes["every"] = (16, 16) if width(dtype) == 8 else PAST_COUNTERS
        if dtype is QI16:
            shapes["sweep"] = (32, 64)
        if dtype.is_float:
            shapes[USUAL_DATA] = (37, 29)
        if dtype is not BOOL and not dtype.is_quantized:
            shapes["edges"] = edge_values(dtype).shape
        if dtype.is_float:
            shapes["exponents"] = (2, len(_exponents(dtype)), _PER_EXPONENT)
            shapes["spots"] = (2, len(self.hard_points) + 1, len(_NUDGES))
            # Long enough to put each value both in a vector and in the tail after it.
            shapes |= dict.fromkeys(_PLANTED, (21,))
        return shapes

    def fill(self, case: Case, stream: Stream) -> Arrays:
        (spec,) = case.operands
        if case.data == USUAL_DATA:
            values = self._distinct(spec, stream)
        else:
            least = spec.reshaped(self.shapes(spec.dtype)[case.data])
            require(spec.size >= least.size, f"{case.data} data needs {least.size:,} elements")
            values = np.resize(self._pattern(case.data, least, stream), spec.shape)
        if spec.quantization and self.is_positive:
            first = spec.stored_zero + self._has_pole_at_zero
            count = int(spec.dtype.highest) + 1 - first
            values = np.asarray((values.astype(int) - first) % count + first, values.dtype)
        while (overflows := self._overflows(case, values)).any():
            values = np.where(overflows, values >> 1, values)
        return [values]

    def check(self, case: Case, operands: Arrays) -> None:
        (spec,), (values,) = case.operands, operands
        require(not self._overflows(case, values).any(), "an i32 or i64 result must fit its type")
        if spec.quantization and self.is_positive:
            require((values >= spec.stored_zero).all(), "a quantized input must not be negative")

    def _overflows(self, case: Case, values: Array) -> Array:
        """No format says what an overflow of i32 or i64 gives."""
        if case.dtype is I64:  # Only a magnitude or an opposite can, and it wraps to itself.
            return np.asarray((values == I64.lowest) & (self.function(values) == values))
        if case.dtype is not I32:
            return np.asarray(False)
        results = applied(self.function)(case, values.astype(np.int64))
        return np.asarray((results < I32.lowest) | (results > I32.highest))

    def _distinct(self, spec: TensorSpec, stream: Stream) -> Array:
        values, (low, high) = distinct(spec, stream), self.span
        if not spec.dtype.is_float:
            return values
        reals = spec.dtype.to_real(values)
        return spec.dtype.from_real((high + low) / 2 + reals * (high - low) / 16)

    def _pattern(self, data: str, spec: TensorSpec, stream: Stream) -> Array:
        match data:
            case "every":
                palette = every_value(spec.dtype)
                return np.asarray(palette[stream.permutation(spec.size) % len(palette)])
            case "sweep":
                return _sweep(spec, stream)
            case "edges":
                return edge_values(spec.dtype)
            case "exponents":
                return _all_exponents(spec, stream)
            case "spots":
                return _around([1, *self.hard_points], spec.dtype)
        values = self._distinct(spec, stream)
        planted = np.resize(_PLANTED[data], spec.size // 2)
        values[1::2] = spec.dtype.from_real(planted) if spec.dtype.is_encoded else planted
        return values


def _sweep(spec: TensorSpec, stream: Stream) -> Array:
    """One value from each of equal slices of the range, with its ends and those around zero."""
    low, high = int(spec.dtype.lowest), int(spec.dtype.highest)
    step = (high + 1 - low) // spec.size
    values = low + step * np.arange(spec.size) + stream.integers(spec.size, 0, step - 1)
    middle = spec.size // 2
    values[[0, middle - 1, middle, middle + 1, -1]] = low, -1, 0, 1, high
    return np.asarray(values, spec.dtype.storage)


def _exponents(dtype: DType) -> range:
    return range(math.frexp(dtype.smallest_normal)[1], math.frexp(dtype.highest)[1] + 1)


def _all_exponents(spec: TensorSpec, stream: Stream) -> Array:
    """With either sign, and a significand from each quarter of their range."""
    unit = 2**spec.dtype.fraction_bits
    quarter = unit // _PER_EXPONENT
    within = stream.integers(spec.size, 0, quarter - 1).reshape(spec.shape)
    fractions = (unit + quarter * np.arange(_PER_EXPONENT) + within) / (2 * unit)
    sizes = np.ldexp(fractions, np.array(_exponents(spec.dtype))[:, None])
    return spec.dtype.from_real([sizes[0], -sizes[1]])


def _around(points: Sequence[float], dtype: DType) -> Array:
    as_bits = f"<i{dtype.storage.itemsize}"
    limits = dtype.from_real([dtype.smallest_normal, dtype.highest]).view(as_bits)
    centres = dtype.from_real(points).view(as_bits)
    sizes = np.clip(centres[:, None] + np.array(_NUDGES), *limits).astype(as_bits)
    reals = dtype.to_real(sizes.view(dtype.storage))
    return dtype.from_real([reals, -reals])
