"""The discrete Fourier transform as a direct sum, with the same bits on every machine.

Arrays are complex only to keep two parts together. NumPy's complex products and moduli differ
between processors, so all arithmetic is on the parts.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.elementary import cos, sin
from verif.ops.kit.arithmetic.exact_sums import exact_sums, multiply

Twiddles = Callable[[int], Array]
_GRID = 2.0**-40
OWN_ERROR = 16 * _GRID
"""Of a result here, as a share of the sum of its terms' moduli."""
_WEIGHTS_AT_ONCE = 2**19


def complex_of(real: Array, imaginary: ArrayLike = 0.0) -> Array:
    numbers = real.astype(np.complex128)
    numbers.imag = imaginary
    return numbers


def scaled(numbers: Array, factor: Array | float) -> Array:
    return complex_of(numbers.real * factor, numbers.imag * factor)


def moduli(numbers: Array) -> Array:
    return np.asarray(np.sqrt(numbers.real * numbers.real + numbers.imag * numbers.imag))


def total(values: Array, axes: int) -> Array:
    """Over the last axes, which keep a length of 1."""
    over = tuple(range(-axes, 0))
    terms = math.prod(values.shape[-axes:])
    return exact_sums(lambda part: part.sum(over, keepdims=True), terms, values)


def twiddles(length: int) -> Array:
    """e^(-2 pi i k / length) for each k. Rounding to a grid makes the quarter turns exact."""
    angles = 2 * math.pi * np.arange(length) / length
    return complex_of(*(np.rint(part / _GRID) * _GRID for part in (cos(angles), -sin(angles))))


def transformed(signal: Array, axes: int, inverse: bool, factors: Twiddles = twiddles) -> Array:
    """Along each of the last axes. Neither direction is scaled."""
    for axis in range(-axes, 0):
        table = factors(signal.shape[axis])
        lines = signal.swapaxes(axis, -1)
        signal = _along_lines(lines, table.conj() if inverse else table).swapaxes(axis, -1)
    return signal


def resized(signal: Array, *lengths: int) -> Array:
    """The last axes are cut at their ends, or padded there with zeros."""
    kept = signal[(..., *map(slice, lengths))]
    result = np.zeros((*signal.shape[: -len(lengths)], *lengths), signal.dtype)
    result[tuple(map(slice, kept.shape))] = kept
    return result


def is_power_of_two(length: int) -> bool:
    return length.bit_count() == 1


def _along_lines(signal: Array, table: Array) -> Array:
    length = len(table)
    lines = signal.reshape(-1, length)
    positions = np.flatnonzero(lines.any(axis=0))  # Padding adds nothing.
    parts = np.concatenate([lines.real[:, positions], lines.imag[:, positions]])
    spectrum = np.empty_like(lines)
    block = max(_WEIGHTS_AT_ONCE // length, 1)
    for start in range(0, length, block):
        bins = np.arange(start, min(start + block, length))
        turns = np.outer(positions, bins) % length
        real_cos, imaginary_cos = np.split(_product(parts, table.real[turns]), 2)
        real_sin, imaginary_sin = np.split(_product(parts, table.imag[turns]), 2)
        spectrum[:, bins] = complex_of(real_cos - imaginary_sin, real_sin + imaginary_cos)
    return spectrum.reshape(signal.shape)


def _product(left: Array, right: Array) -> Array:
    return exact_sums(multiply, len(right), left, right) + 0.0
