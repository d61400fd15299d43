"""TOSA's six data sets for dot products: its appendix "Floating-Point Test Data Generator"."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from verif.core.call import Call
from verif.core.data import DATA_SETS
from verif.core.dtypes import Array, DType
from verif.core.tensor import TensorSpec
from verif.ops.kit.arithmetic.elementary import exp

DATA_SET = "data_set"
"""Tags a case that one of them fills."""
MIN_DOT_PRODUCTS = 1000
"""The fewest results whose statistics count."""
INPUT, WEIGHT, BIAS = range(3)
_MULTIPLIER = 0x705A5E75


def in_each_set(call: Call) -> list[Call]:
    return [call.variant(name, data=name, tags=(DATA_SET,)) for name in DATA_SETS]


def set_data(sequence: int, count: int) -> Array:
    """The first numbers of one of the sequences. They are float32 numbers from -1 to 1."""
    multiplier = (8 * sequence + 1) * _MULTIPLIER % 2**32
    # Each state is the last one times the multiplier, plus 1: a sum of the multiplier's powers.
    powers = np.cumprod(np.full(count, multiplier, np.uint32), dtype=np.uint32)
    states = np.cumsum(powers, dtype=np.uint32) + np.uint32(1)
    sizes = (states & 0x7FFFFFFF).astype(np.float32).astype(np.float64) / 2**31
    return np.where(states >> 31, -sizes, sizes)


def largest_factor(dtype: DType, output: DType) -> float:
    """The specification's B: the largest number of the type whose square the output can hold."""
    root = min(math.sqrt(output.highest), dtype.highest)
    step = float(dtype.spacing(root))
    return math.floor(root / step) * step


@dataclass(frozen=True)
class DataSet:
    number: int
    terms: int
    """KS, the number of products in each sum."""
    largest: float
    """B, which scales the sets that test large values."""

    @classmethod
    def of(cls, call: Call, terms: int) -> "DataSet":
        """The one that the call's `data` names."""
        largest = largest_factor(call.operands[0].dtype, call.outputs[0].dtype)
        return cls(DATA_SETS.index(call.data), terms, largest)

    def tensor(self, spec: TensorSpec, role: int, places: ArrayLike = 0) -> Array:
        """In stored form. `places` broadcasts to each element's place k in its sums."""
        k = np.broadcast_to(places, spec.shape).ravel()
        return spec.dtype.from_real(self._reals(role, k)).reshape(spec.shape)

    def _reals(self, role: int, k: Array) -> Array:
        def drawn(offset: int) -> Array:
            return set_data(3 * self.number + offset, k.size)

        def drawn_in_pairs() -> Array:
            return set_data(3 * self.number + role, 2 * k.size).reshape(-1, 2).T

        root = math.sqrt(self.terms)
        if self.number == 1:  # Large exponents.
            scale = self.largest / math.sqrt(self.terms + 1)
            if role == BIAS:
                scale = self.largest * self.largest / (self.terms + 1)
            side, rest = drawn_in_pairs()
            return np.asarray(scale * (np.where(side < 0, -0.75, 0.75) + 0.25 * rest))
        if role == BIAS:
            return np.zeros(k.size)
        if self.number == 2:  # Small terms of one size, added to a large one.
            return np.where(k == 0, 1.0, drawn(role) / root)
        if self.number == 3:  # Small terms of many sizes, added to a large one.
            first, second = drawn_in_pairs()
            return np.where(k == 0, np.where(first < 0, -16.0, 16.0), exp(2 * first) * second)
        if self.number == 5:  # Both signs, and a large range.
            return np.asarray(self.largest / root * drawn(role))
        is_zero = (drawn(0) < 0) == (role == INPUT)
        if self.number == 0:  # Products with zero.
            return np.where(is_zero, 0.0, drawn(1))
        # Zeros and large numbers, around one small term.
        others = np.where(is_zero, 0.0, self.largest / root * drawn(1))
        return np.where(k == self.terms // 2, np.where(is_zero, -0.5, 0.5), others)
