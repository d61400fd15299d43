"""Input images."""

from collections.abc import Callable

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.quantization import saturated
from verif.ops.kit.palettes import edge_values
from verif.ops.kit.types import F32
from verif.ops.pooling.reference import Average, window_size

_REACH = 12
_GRID = 2**19
_BANDS = ((0.9, 1.0), (0.0, 0.1), (0.3, 0.42), (0.5, 0.6), (0.76, 0.86), (0.1, 0.3))
"""Fractions of the range. Three are wholly negative, and two are past relu6's limit."""


def fill(case: Case, stream: Stream) -> Arrays:
    (spec,) = case.operands
    if case.data == "extremes":
        return fill_operands(case, stream)
    if case.data == "plateaus":
        return [_plateaus(case)]
    return [_PATTERNS[case.data](spec, stream)]


def _between(spec: TensorSpec, stream: Stream, low: Array | float, high: Array | float) -> Array:
    dtype = spec.dtype
    fractions = low + (high - low) * stream.uniform(spec.size).reshape(spec.shape)
    if dtype.is_float:
        return dtype.from_real(np.rint((2 * fractions - 1) * _REACH * _GRID) / _GRID)
    return dtype.from_real(dtype.lowest + fractions * (dtype.highest - dtype.lowest))


def _anywhere(spec: TensorSpec, stream: Stream) -> Array:
    return _between(spec, stream, 0.0, 1.0)


def _bands(spec: TensorSpec, stream: Stream) -> Array:
    """Each channel keeps to one part of the range, so its sums do not cancel."""
    low, high = np.resize(_BANDS, (spec.shape[-1], 2)).T
    return _between(spec, stream, low, high)


def _needles(spec: TensorSpec, stream: Stream) -> Array:
    """Channel c has one large value, at the c-th pixel from the end."""
    pixels, channels = spec.shape[1] * spec.shape[2], spec.shape[3]
    is_large = np.eye(pixels, channels, dtype=bool)[::-1].reshape(spec.shape[1:])
    return _between(spec, stream, np.where(is_large, 0.9, 0.5), np.where(is_large, 1.0, 0.51))


def _neighbours(spec: TensorSpec, stream: Stream) -> Array:
    """Four values that differ only in their last two bits."""
    base = spec.dtype.from_real(100).view(f"u{spec.dtype.storage.itemsize}")
    steps = stream.integers(spec.size, 0, 3).reshape(spec.shape)
    return np.asarray((base + steps).astype(base.dtype).view(spec.dtype.storage))


def _boundaries(spec: TensorSpec, stream: Stream) -> Array:
    """Each channel is one large, odd number of steps throughout. Every other one is negative."""
    channels = spec.shape[-1]
    steps = (2 * stream.integers(channels, 40, 59) + 1) * np.resize((1, -1), channels)
    return saturated(spec, np.broadcast_to(steps, spec.shape))


def _plateaus(case: Case) -> Array:
    """Each channel is one of the type's edge values throughout."""
    levels = edge_values(case.dtype)
    if (
        isinstance(case.attributes, Average) and case.dtype is F32
    ):  # Whether the sum may overflow is left open.
        levels = np.clip(levels, *np.array([F32.lowest, F32.highest], "f4") / window_size(case))
    shape = case.operands[0].shape
    return np.broadcast_to(np.resize(levels, shape[-1]), shape).copy()


def _planted(spec: TensorSpec, stream: Stream, first: float, second: float) -> Array:
    """Channel c has `first` at its c-th pixel. The last channel has `second` next to it."""
    values = _anywhere(spec, stream).reshape(-1, spec.shape[-1])
    np.fill_diagonal(values, first)
    require(len(values) >= max(spec.shape[-1] - 1, 1), "this data needs a pixel for each channel")
    values[spec.shape[-1] - 2, -1] = second
    return values.reshape(spec.shape)


def _infinite_end(spec: TensorSpec, stream: Stream) -> Array:
    values = _bands(spec, stream)
    values[:, -1, -1] = np.inf
    return values


_PATTERNS: dict[str, Callable[[TensorSpec, Stream], Array]] = {
    "distinct": _anywhere,
    "bands": _bands,
    "boundaries": _boundaries,
    "neighbours": _neighbours,
    "needles": _needles,
    "infinities": lambda spec, stream: _planted(spec, stream, np.inf, -np.inf),
    "infinite_end": _infinite_end,
    "nan": lambda spec, stream: _planted(spec, stream, np.nan, np.nan),
    "bottomless": lambda spec, stream: spec.dtype.from_real(np.full(spec.shape, -np.inf)),
}
