"""Exact values, each with the radius within which a device's value lies, carried from step to step.

A step's radius is what its operands' radii can move the result, plus TOSA's rule for the step
itself. No term of higher order is dropped. All values must be finite.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from verif.core.answer import FLOAT32_ROUNDING
from verif.core.dtypes import Array, DType
from verif.ops.kit.arithmetic import elementary
from verif.ops.kit.arithmetic.bounds import epsilon, relative

Function = Callable[[Array], Array]
OwnError = Callable[[Array, Array], Array]
"""From the largest sizes of a function's result and of its argument to a kernel's error."""


@dataclass(frozen=True)
class Ball:
    """Two float64 arrays of one shape."""

    value: Array
    radius: Array

    @staticmethod
    def exactly(value: ArrayLike) -> "Ball":
        real = np.asarray(value, np.float64)
        return Ball(real, np.zeros_like(real))

    @staticmethod
    def joined(join: Callable[[list[Array]], Array], balls: Sequence["Ball"]) -> "Ball":
        """`join` only moves elements, as `np.stack` does."""
        return Ball(join([each.value for each in balls]), join([each.radius for each in balls]))

    @property
    def size(self) -> Array:
        """The largest absolute value that a device may hold."""
        return np.asarray(np.abs(self.value) + self.radius)

    def moved(self, move: Function) -> "Ball":
        """`move` only moves elements, as a transpose does."""
        return Ball(move(self.value), move(self.radius))

    def widened(self, error: ArrayLike) -> "Ball":
        return Ball(self.value, np.asarray(self.radius + error))

    def through(self, function: Function) -> "Ball":
        """A monotone function of each element that a device computes exactly, such as a clamp."""
        points = [self.value - self.radius, self.value, self.value + self.radius]
        low, value, high = function(np.array(points))
        return Ball(value, np.maximum(np.abs(low - value), np.abs(high - value)))

    def __getitem__(self, index: Any) -> "Ball":
        return Ball(self.value[index], self.radius[index])

    def __neg__(self) -> "Ball":
        return Ball(-self.value, self.radius)


@dataclass(frozen=True)
class Rounded:
    """Arithmetic that rounds each step's result to `dtype`. Products are summed in float32."""

    dtype: DType = DType.F32

    def loaded(self, real: Array) -> Ball:
        """An operand, whose subnormals may be read as zeros."""
        return Ball(real, np.where(np.abs(real) < self.dtype.smallest_normal, np.abs(real), 0.0))

    def stored(self, x: Ball) -> Ball:
        """One rounding, or a subnormal's flush to zero."""
        flushed = np.where(np.abs(x.value) - x.radius < self.dtype.smallest_normal, x.size, 0.0)
        flushed = np.minimum(flushed, self.dtype.smallest_normal)
        return x.widened(np.maximum(epsilon(self.dtype) / 2 * x.size, flushed))

    def sum(self, a: Ball, b: Ball) -> Ball:
        return self.stored(Ball(a.value + b.value, a.radius + b.radius))

    def product(self, a: Ball, b: Ball) -> Ball:
        return self.stored(Ball(a.value * b.value, a.radius * b.size + np.abs(a.value) * b.radius))

    def sum_of_products(
        self, pairs: Sequence[tuple[Ball, Ball]], addends: Sequence[Ball] = ()
    ) -> Ball:
        """The pairs' matrix products and the addends, all summed in any order.

        Each product of two matrices may be stored on its own, and so may each sum of those parts.
        """
        parts = [*(_matrix_product(left, right) for left, right in pairs), *addends]
        magnitude = magnitude_of(pairs, addends)
        terms = sum(left.value.shape[-1] for left, _ in pairs) + len(addends)
        unit = np.maximum(FLOAT32_ROUNDING * magnitude, DType.F32.smallest_normal)
        error = np.where(magnitude == 0, 0.0, 2 * (terms + 1) * unit)
        if self.dtype is not DType.F32:
            partial_sum = np.asarray(sum(each.size for each in parts)) + error
            error = error + len(parts) * self.stored(Ball.exactly(partial_sum)).radius
        value = np.asarray(sum(each.value for each in parts))
        return Ball(value, np.asarray(sum(each.radius for each in parts) + error))

    def monotone(self, function: Function, x: Ball, own_error: OwnError) -> Ball:
        result = x.through(function)
        return result.widened(own_error(result.size, x.size))

    def sigmoid(self, x: Ball) -> Ball:
        def own_error(size: Array, argument: Array) -> Array:
            count = 2 * (1 + np.minimum(argument, self._flat_from))
            return np.maximum(relative(self.dtype, size, count), self.dtype.smallest_normal)

        return self.monotone(_sigmoid, x, own_error)

    def tanh(self, x: Ball) -> Ball:
        def own_error(size: Array, argument: Array) -> Array:
            return np.maximum(4 * self.exp_error(size, argument), epsilon(self.dtype) / 2)

        return self.monotone(elementary.tanh, x, own_error)

    def exp_error(self, size: Array, argument: Array) -> Array:
        """TOSA's rule for EXP, as an `OwnError`."""
        least = 3 if self.dtype is DType.F32 else 1
        return relative(self.dtype, size, least + 2 * np.minimum(argument, self._flat_from))

    @property
    def _flat_from(self) -> float:
        """Where e^-x rounds to zero, so that the rounding of x no longer matters."""
        _, exponent = np.frexp(self.dtype.smallest_normal * epsilon(self.dtype))
        return float((2 - exponent) * elementary.LN2)


def magnitude_of(pairs: Sequence[tuple[Ball, Ball]], addends: Sequence[Ball] = ()) -> Array:
    """A sum of products over the terms' sizes. No partial sum is larger."""
    sizes = [_times(left.size, right.size) for left, right in pairs]
    return np.asarray(sum([*sizes, *(each.size for each in addends)]))


def _times(left: Array, right: Array) -> Array:
    """Summed in a fixed order, which a BLAS would not keep on every processor."""
    total = left[..., :0] @ right[..., :0, :]
    for term in range(left.shape[-1]):
        total += left[..., term, None] * right[..., term, None, :]
    return np.asarray(total)


def _matrix_product(left: Ball, right: Ball) -> Ball:
    """Without its roundings."""
    value = _times(left.value, right.value)
    radius = np.zeros_like(value)
    if left.radius.any():
        radius += _times(left.radius, right.size)
    if right.radius.any():
        radius += _times(np.abs(left.value), right.radius)
    return Ball(value, radius)


def _sigmoid(x: Array) -> Array:
    small = elementary.exp(-np.abs(x))
    return np.asarray(np.where(x < 0, small, 1.0) / (1 + small))
