"""One wrong output beside the right one, and what can be said of the two."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verif.check.compare import finite_sizes
from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.tensor import TensorSpec

LEAST_ELEMENTS = 4
"""In fewer, almost any relation holds by chance."""


class Symptom(NamedTuple):
    """A true statement about one wrong output."""

    general: str
    """Without numbers, so that other cases can share it."""
    particular: str | None = None
    is_place: bool = False
    """Whether it says where the wrong elements are, rather than what they are."""


@dataclass(frozen=True)
class Miss:
    case: Case
    operands: Arrays
    spec: TensorSpec
    actual: Array
    expected: Expected
    wrong: Array
    """Marks the elements that fail the case."""

    @property
    def dtype(self) -> DType:
        return self.spec.dtype

    @cached_property
    def got(self) -> Array:
        return self.dtype.to_real(self.actual)

    @cached_property
    def right(self) -> Array:
        return self.dtype.to_real(self.expected.values)

    @cached_property
    def slack(self) -> float:
        """How far a correct result may lie from the right one."""
        lower, upper = map(self.dtype.to_real, self.expected.accepted[0])
        widths = np.asarray(upper - lower)
        widest = float(widths[np.isfinite(widths)].max(initial=0))
        if not self.dtype.is_float:
            return min(widest, 1)
        return min(widest, 0.01 * float(finite_sizes(self.expected.values, self.dtype).max()))

    def are_alike(self, got: Array, right: Array) -> bool:
        is_near = (np.abs(got - right) <= self.slack) | (got == right)
        return bool((is_near | (np.isnan(got) & np.isnan(right))).all())

    def only_where(self, marks: Array) -> bool:
        """Whether all the wrong elements are marked."""
        return bool(marks[self.wrong].all())


def number(value: float) -> str:
    return str(int(value)) if float(value).is_integer() and abs(value) < 2**53 else f"{value:.4g}"


def axis_name(axis: int, rank: int) -> str:
    if axis == rank - 1:
        return "the innermost axis"
    return f"axis {axis}" if axis else "the outermost axis"
