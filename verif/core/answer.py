"""Accepted results, and the one rule for comparing a value with them (see docs/accuracy.md)."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from verif.core.dtypes import Array, DType

PRIMARY = "exact"
FLOAT32_ROUNDING = 2.0**-24
"""The largest relative error of one float32 operation."""


class Interval(NamedTuple):
    """Inclusive limits per element, with -0 below +0. A NaN limit accepts any NaN."""

    lower: Array
    upper: Array


@dataclass(frozen=True)
class Expected:
    """One output. An element passes in any interval; with none it must equal `values`."""

    values: Array
    intervals: tuple[Interval, ...] = ()

    @property
    def accepted(self) -> tuple[Interval, ...]:
        return self.intervals or (Interval(self.values, self.values),)

    def also(self, where: Array, lower: Array, upper: Array) -> "Expected":
        """Accept one more interval, given in stored form, at the elements marked by `where`."""
        if not where.any():
            return self
        low = np.where(where, lower, self.values)
        extra = Interval(low, low if upper is lower else np.where(where, upper, self.values))
        return Expected(self.values, (*self.accepted, extra))


class Computation(StrEnum):
    """How a result comes about, which decides what is tolerated outside its bound."""

    MOVED = "moved"
    """Elements are copied from the operands."""
    EXACT = "exact"
    """They are compared, clamped, counted or computed in integers."""
    ROUNDED = "rounded"
    """The error is relative to each element, as that of a product is."""
    APPROXIMATED = "approximated"
    """An element near zero has the error of larger ones, as in a sum, a blend or a sigmoid."""


@dataclass(frozen=True)
class Answer:
    """One result for all of a case's outputs."""

    name: str
    source: str
    formats: tuple[str, ...]
    outputs: tuple[Expected, ...]
    computation: Computation | None = None
    """Without it, nothing outside the bound is tolerated."""
    is_tolerated: bool = False
    """Whether a device that fits it is only tolerated. `source` then says why."""
    is_other_reading: bool = False
    """Whether it computes something else than the first answer, not the same less exactly."""

    @property
    def values(self) -> list[Array]:
        return [expected.values for expected in self.outputs]


def within(exact: Array, error: ArrayLike, dtype: DType) -> Expected:
    """Accept whatever a number within `error` of `exact` rounds to.

    An integer tie may round either way. A float that is zero or subnormal may become either zero,
    but fp8 keeps its subnormals. In E4M3 a limit that overflows is the NaN beyond that end.
    """
    margin = np.where(np.isfinite(exact), error, 0.0)
    return between(exact, exact - margin, exact + margin, dtype)


def between(exact: Array, low: Array, high: Array, dtype: DType) -> Expected:
    """Accept whatever a number from `low` to `high` rounds to, by the rules of `within`."""
    if dtype.is_float:
        least_kept = float(dtype.spacing(0)) / 2 if dtype.is_fp8 else dtype.smallest_normal
        low = np.where((low >= 0) & (low < least_kept), -0.0, low)
        high = np.where((high <= 0) & (high > -least_kept), 0.0, high)
    else:
        low, high = np.ceil(low - 0.5), np.floor(high + 0.5)
    return Expected(
        dtype.from_real(exact), (Interval(dtype.from_real(low), dtype.from_real(high)),)
    )
