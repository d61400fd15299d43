"""One reference for every operator here: arrange two matrices, multiply, add the bias, clamp."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.ops.kit.arithmetic.activation import activation_limits, clamped
from verif.ops.kit.arithmetic.bounds import Accuracy, dot_product
from verif.ops.kit.arithmetic.exact_sums import exact_sums
from verif.ops.kit.arithmetic.quantization import centred, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import QI16

Multiply = Callable[[Array, Array], Array]
"""The product of two stacks of matrices."""
Contraction = Callable[[Case, Multiply, Array, Array], Array]
"""From the input and the weights to the output's sums, by arranging them as matrices."""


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


def sum_factor(call: Call, precision: type = np.float64) -> Array:
    """From an integer sum to steps of the output. `precision` is that of `sum_scale`."""
    return np.asarray(sum_scale(call).astype(precision) / scale_of(call.outputs[0]))


def sum_limit(call: Call) -> Array:
    """What an integer sum must stay below, to fit its accumulator and then TOSA's RESCALE."""
    return np.minimum(2.0 ** (47 if call.dtype is QI16 else 31), 2**29 / sum_factor(call))


def multiply(left: Array, right: Array) -> Array:
    if np.isfinite(left).all() and np.isfinite(right).all():
        return np.asarray(left @ right)
    # A BLAS may skip a zero, and with it a NaN.
    return np.asarray(np.einsum("...mk,...kn->...mn", left, right))


def add_bias(case: Case, sums: Array, bias: Array) -> Array:
    return np.asarray(sums + bias)


@dataclass(frozen=True)
class DotProduct:
    """A fault is a copy with one step replaced."""

    contract: Contraction
    multiply: Multiply = multiply
    scale: Callable[[Case], Array] = sum_scale
    add_bias: Callable[[Case, Array, Array], Array] = add_bias
    limits: Callable[[Case], tuple[float, float]] = activation_limits

    def with_weights(self, change: Callable[[Case, Array], Array]) -> "DotProduct":
        def contract(case: Case, multiply: Multiply, data: Array, weights: Array) -> Array:
            return self.contract(case, multiply, data, change(case, weights))

        return replace(self, contract=contract)

    def sums(self, case: Case, data: Array, weights: Array) -> Array:
        summing = partial(self.contract, case, self.multiply)
        # Integers need no help to be exact, and a wrong multiplication must see whole factors.
        if case.dtype.is_float and self.multiply is multiply:
            return exact_sums(summing, terms_of(case), data, weights)
        return summing(data, weights)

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

    def check_values(self, case: Case[Product], operands: Arrays) -> None:
        reals = Arithmetic(self.compute).loaded(case, operands)
        # A kernel may multiply its padding by the weights, or skip it.
        is_padded = case.attributes.real_terms(case) < terms_of(case)
        rule = "the weights must be finite, since some taps fall outside the input"
        require(not is_padded or np.isfinite(reals[1]).all(), rule)
        sizes = self.magnitudes(case, *(np.where(np.isfinite(x), x, 0) for x in reals))
        if case.dtype.is_float:
            fits = sizes <= case.dtype.highest
        else:
            fits = sizes < sum_limit(case) * sum_scale(case)
        require(fits.all(), "no sum may be able to overflow, whatever order its terms are added in")

    def _accuracy(self, case: Case, exact: Array, *reals: Array) -> Array:
        distance = dot_product(case, self.magnitudes(case, *reals), terms_of(case))
        if case.dtype.is_quantized and len(reals) > 2:
            # Integer kernels take the bias to be on the sum's scale, whatever it states.
            ratio = sum_scale(case).astype(np.float32) / scale_of(case.operands[2])
            distance += np.abs(reals[2] * (ratio - 1))
        return distance
