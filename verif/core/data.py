"""Seeded input data, made to expose errors."""

import hashlib
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import Shape, TensorSpec

T = TypeVar("T")


class Stream:
    """Random numbers fixed by a seed and a name.

    Only raw generator output is used, because NumPy's distributions may change between releases.
    """

    def __init__(self, seed: int, name: str) -> None:
        key = hashlib.sha256(f"{seed}/{name}".encode()).digest()
        self._bits = np.random.PCG64(int.from_bytes(key, "little"))

    def uniform(self, count: int, low: float = 0.0, high: float = 1.0) -> Array:
        unit = (self._bits.random_raw(count) >> np.uint64(11)) * 2.0**-53
        return np.asarray(low + (high - low) * unit)

    def integers(self, count: int, low: int, high: int) -> Array:
        """Integers from `low` to `high` inclusive."""
        raw = self._bits.random_raw(count)
        if high - low + 1 < 2**64:
            raw %= np.uint64(high - low + 1)
        return np.asarray(raw.view(np.int64) + low)

    def integer(self, low: int, high: int) -> int:
        return int(self.integers(1, low, high)[0])

    def choice(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def permutation(self, count: int) -> Array:
        return np.argsort(self._bits.random_raw(count), kind="stable")


def distinct(spec: TensorSpec, stream: Stream) -> Array:
    """Floats in (-8, 8), or integers over the whole range. Neighbours on every axis differ."""
    dtype = spec.dtype
    if dtype.is_float:
        return _unlike_neighbours(spec.shape, lambda n: dtype.from_real(stream.uniform(n, -8, 8)))

    def draw(count: int) -> Array:
        return stream.integers(count, int(dtype.lowest), int(dtype.highest)).astype(dtype.storage)

    if dtype is DType.BOOL:
        return draw(spec.size).reshape(spec.shape)
    return _unlike_neighbours(spec.shape, draw)


def extremes(spec: TensorSpec, stream: Stream, headroom: float = 1.0) -> Array:
    """The ends of the type's range, side by side with its smallest values.

    The largest floats are divided by `headroom`, for arithmetic that would otherwise overflow.
    """
    dtype = spec.dtype
    if dtype is DType.BOOL:
        return distinct(spec, stream)
    if dtype.is_float:
        tiny = dtype.smallest_normal
        sizes = [dtype.highest / headroom, tiny, tiny / 2, tiny * 2.0**-dtype.fraction_bits, 1.0]
        palette = dtype.from_real([sign * size for size in sizes for sign in (1, -1)])
    else:
        low, high = int(dtype.lowest), int(dtype.highest)
        middle = (low + high + 1) // 2
        ends = [low, high, low, high, low + 1, high - 1, middle - 1, middle]
        palette = np.array(ends, dtype.storage)
    order = stream.permutation(spec.size) % len(palette)
    return np.asarray(palette[order].reshape(spec.shape))


def special(spec: TensorSpec, stream: Stream) -> Array:
    """Distinct floats with NaN, infinities and zeros, sparse enough for a leak to show.

    A type without infinities has its largest values in their place.
    """
    values = distinct(spec, stream).reshape(-1)
    end = np.inf if spec.dtype.has_infinity or not spec.dtype.is_float else spec.dtype.highest
    planted = spec.dtype.from_real([np.nan, end, -end, -0.0, 0.0])
    count = min(spec.size, len(planted) * max(1, spec.size // 64))
    values[stream.permutation(spec.size)[:count]] = planted[np.arange(count) % len(planted)]
    return values.reshape(spec.shape)


PATTERNS: dict[str, Callable[[TensorSpec, Stream], Array]] = {
    "distinct": distinct,
    "extremes": extremes,
    "special": special,
}


def fill_operands(case: Case, stream: Stream) -> Arrays:
    """Fill every tensor with the case's pattern."""
    return [PATTERNS[case.data](spec, stream) for spec in case.tensors]


def _unlike_neighbours(shape: Shape, draw: Callable[[int], Array]) -> Array:
    values = draw(int(np.prod(shape))).reshape(shape)
    while True:
        repeated = np.zeros(shape, bool)
        for axis in range(len(shape)):
            along = values.swapaxes(0, axis)
            repeated.swapaxes(0, axis)[1:] |= along[1:] == along[:-1]
        if not repeated.any():
            return values
        values[repeated] = draw(int(repeated.sum()))
