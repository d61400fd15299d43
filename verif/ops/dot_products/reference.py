"""One reference for every operator here: arrange two matrices, multiply, add the bias, clamp."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.arithmetic.activation import activation_limits, clamped
from verif.ops.kit.arithmetic.bounds import Accuracy, dot_product
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic

Arrangement = Callable[[Case, Array, Array], tuple[Array, Array]]
"""From the input and the weights to two stacks of matrices whose product is the output's sums."""


class Product(Attributes):
    """The attributes of an operator here, and what follows from them for its sums."""

    @property
    def channel_axis(self) -> int | None:
        """The weights' axis of output channels. None if they are a second input, with no bias."""
        return 0

    def terms(self, call: Call) -> int:
        """The number of products in each sum, counting those with padding."""
        return math.prod(call.operands[1].shape[1:])

    def real_terms(self, call: Call) -> float:
        """How many products of an average sum are not with padding."""
        return self.terms(call)


def terms_of(call: Call[Product]) -> int:
    return call.attributes.terms(call)


def sum_scale(case: Call) -> Array:
    """What one unit of the integer sum stands for, by output channel; 1 for floats."""
    return np.ravel(scale_of(case.operands[0]) * scale_of(case.operands[1]))


def multiply(left: Array, right: Array) -> Array:
    """Exact in any order: the operands are integers, or on the grid that `values` draws from."""
    if np.isfinite(left).all():
        return np.asarray(left @ right)
    # A BLAS may skip a zero weight, and with it a NaN.
    return np.asarray(np.einsum("...mk,...kn->...mn", left, right))


def add_bias(case: Case, sums: Array, bias: Array) -> Array:
    return np.asarray(sums + bias)


@dataclass(frozen=True)
class DotProduct:
    """A fault is a copy with one step replaced."""

    arrange: Arrangement
    multiply: Callable[[Array, Array], Array] = multiply
    scale: Callable[[Case], Array] = sum_scale
    add_bias: Callable[[Case, Array, Array], Array] = add_bias
    limits: Callable[[Case], tuple[float, float]] = activation_limits

    def with_weights(self, change: Callable[[Case, Array], Array]) -> "DotProduct":
        return replace(self, arrange=lambda case, x, w: self.arrange(case, x, change(case, w)))

    def sums(self, case: Case, data: Array, weights: Array) -> Array:
        return self.multiply(*self.arrange(case, data, weights)).reshape(case.outputs[0].shape)

    def accumulators(self, case: Case, operands: Arrays) -> Array:
        """For a quantized case, from stored operands to integer sums with their bias."""
        data, weights, *bias = map(centred, case.operands, operands)
        sums = self.sums(case, data.astype(np.float64), weights.astype(np.float64))
        return np.asarray(sums.astype(np.int64) + sum(bias))

    def unclamped(self, case: Case, data: Array, weights: Array, *bias: Array) -> Array:
        if case.dtype.is_quantized:  # Back to integers, whose sums are exact.
            data, weights = data / scale_of(case.operands[0]), weights / scale_of(case.operands[1])
        sums = self.sums(case, data, weights) * self.scale(case)
        # Adding zero settles the sign of a sum of zeros, which depends on their order.
        return self.add_bias(case, sums, *bias) if bias else sums + 0.0

    def compute(self, case: Case, *reals: Array) -> Array:
        return np.asarray(np.clip(self.unclamped(case, *reals), *self.limits(case)))

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        return Arithmetic(self.compute).run(case, operands)

    def magnitudes(self, case: Case, *reals: Array) -> Array:
        """The same sums over absolute values."""
        return self.unclamped(case, *map(np.abs, reals))

    def reference(self, case: Case, operands: Arrays) -> list[Expected]:
        return self.accepted_within(self._accuracy, case, operands)

    def accepted_within(self, accuracy: Accuracy, case: Case, operands: Arrays) -> list[Expected]:
        (expected,) = Arithmetic(self.unclamped, accuracy).reference(case, operands)
        return [clamped(case, expected)]

    def _accuracy(self, case: Case, exact: Array, *reals: Array) -> Array:
        return dot_product(case, self.magnitudes(case, *reals), terms_of(case))
