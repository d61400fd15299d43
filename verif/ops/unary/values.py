"""The patterns that fill the input. A case's `data` names one."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream, distinct
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.quantization import zero_point_of
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.palettes import edge_values, every_value
from verif.ops.unary.row import Unary

# Distances from a hard spot, in places of the type.
_PLACES = (1, 2, 3, *(4**power for power in range(1, 11)))
_NUDGES = (0, *_PLACES, *(-places for places in _PLACES))
_PER_EXPONENT = 4
_SWEEP = (32, 64)
# Long enough to put each value both in a vector and in the tail after it.
_PLANTED = (21,)


def value_patterns(row: Unary, dtype: DType) -> Iterator[tuple[str, Shape]]:
    """The directed patterns of an unquantized type, each with the shape that it fills."""
    if dtype is not DType.BOOL:
        yield "edges", edge_values(dtype).shape
    if dtype.is_float:
        yield "exponents", (2, len(_exponents(dtype)), _PER_EXPONENT)
        yield "spots", (2, len(row.spots) + 1, len(_NUDGES))
        yield "infinities", _PLANTED
        yield "nan", _PLANTED


def range_pattern(dtype: DType) -> tuple[str, Shape]:
    """A small pattern that crosses the whole range of a quantized type."""
    return ("every", (16, 16)) if dtype.storage.itemsize == 1 else ("sweep", _SWEEP)


def operands(row: Unary, case: Case, stream: Stream) -> Arrays:
    spec = case.operands[0]
    values = _PATTERNS[case.data](row, spec, stream).reshape(spec.shape)
    if spec.quantization and row.span[0] == 0:
        return [_made_positive(spec, values)]
    return [_without_overflow(row, spec, values) if spec.dtype is DType.I32 else values]


def _made_positive(spec: TensorSpec, values: Array) -> Array:
    first = int(zero_point_of(spec)) + 1
    count = int(spec.dtype.highest) + 1 - first
    return np.asarray((values.astype(int) - first) % count + first, values.dtype)


def _without_overflow(row: Unary, spec: TensorSpec, values: Array) -> Array:
    """No format says what an overflow of i32 gives."""
    while (overflows := row.function(load(spec, values)) > spec.dtype.highest).any():
        values = np.where(overflows, values >> 1, values)
    return values


def _distinct(row: Unary, spec: TensorSpec, stream: Stream) -> Array:
    values = distinct(spec, stream)
    if not spec.dtype.is_float:
        return values
    low, high = row.span
    return spec.dtype.from_real((high + low) / 2 + spec.dtype.to_real(values) * (high - low) / 16)


def _every(row: Unary, spec: TensorSpec, stream: Stream) -> Array:
    palette = every_value(spec.dtype)
    return np.asarray(palette[stream.permutation(spec.size) % len(palette)])


def _sweep(row: Unary, spec: TensorSpec, stream: Stream) -> Array:
    """One value from each of equal slices of the range, with its ends and those around zero."""
    low, high = int(spec.dtype.lowest), int(spec.dtype.highest)
    width = (high + 1 - low) // spec.size
    values = low + width * np.arange(spec.size) + stream.integers(spec.size, 0, width - 1)
    middle = spec.size // 2
    values[[0, middle - 1, middle, middle + 1, -1]] = low, -1, 0, 1, high
    return np.asarray(values, spec.dtype.storage)


def _exponents(dtype: DType) -> range:
    return range(math.frexp(dtype.smallest_normal)[1], math.frexp(dtype.highest)[1] + 1)


def _all_exponents(row: Unary, spec: TensorSpec, stream: Stream) -> Array:
    """With either sign, and a significand from each quarter of their range."""
    unit = 2**spec.dtype.fraction_bits
    width = unit // _PER_EXPONENT
    within = stream.integers(spec.size, 0, width - 1).reshape(spec.shape)
    fractions = (unit + width * np.arange(_PER_EXPONENT) + within) / (2 * unit)
    sizes = np.ldexp(fractions, np.array(_exponents(spec.dtype))[:, None])
    return spec.dtype.from_real([sizes[0], -sizes[1]])


def _around_spots(row: Unary, spec: TensorSpec, stream: Stream) -> Array:
    dtype, as_bits = spec.dtype, f"<i{spec.dtype.storage.itemsize}"
    limits = dtype.from_real([dtype.smallest_normal, dtype.highest]).view(as_bits)
    centres = dtype.from_real([1, *row.spots]).view(as_bits)
    sizes = np.clip(centres[:, None] + np.array(_NUDGES), *limits).astype(as_bits)
    return np.stack([sizes.view(dtype.storage), -sizes.view(dtype.storage)])


def _planting(*planted: float) -> Callable[[Unary, TensorSpec, Stream], Array]:
    def pattern(row: Unary, spec: TensorSpec, stream: Stream) -> Array:
        values = _distinct(row, spec, stream)
        values[1::2] = np.resize(planted, spec.size // 2)
        return values

    return pattern


_PATTERNS: dict[str, Callable[[Unary, TensorSpec, Stream], Array]] = {
    "distinct": _distinct,
    "every": _every,
    "sweep": _sweep,
    "edges": lambda row, spec, stream: edge_values(spec.dtype),
    "exponents": _all_exponents,
    "spots": _around_spots,
    "infinities": _planting(np.inf, -np.inf),
    "nan": _planting(np.nan, -np.nan),
}
