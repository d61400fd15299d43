"""How far results lie from the expected values, whether or not they pass."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from verif.check.compare import difference, finite_sizes, outside, unit
from verif.core.answer import Answer, Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType


@dataclass(frozen=True)
class Accuracy:
    """Errors are in ulps or steps, and cover the `measured` elements."""

    elements: int
    exact: int
    not_finite: int
    """Wrong elements whose error is no number: one of the two values is infinite or NaN."""
    measured: int
    worst: float
    total: float
    """The sum of the signed errors."""

    @property
    def mean(self) -> float:
        return self.total / max(self.measured, 1)


def accuracy_of(case: Case, outputs: Arrays, answer: Answer) -> Accuracy:
    pairs = enumerate(zip(outputs, case.outputs, strict=True))
    return combined(
        _of_output(actual, answer, index, spec.dtype) for index, (actual, spec) in pairs
    )


def followed_reading(case: Case, outputs: Arrays, readings: Iterable[Answer]) -> Answer:
    """The one that the outputs are closest to, or the first among equals."""

    def distance(answer: Answer) -> float:
        pairs = zip(outputs, answer.values, case.outputs, strict=True)
        gaps = (np.abs(difference(actual, right, spec.dtype)) for actual, right, spec in pairs)
        return sum(float(gap[np.isfinite(gap)].sum()) for gap in gaps)

    return min(readings, key=distance)


def combined(parts: Iterable[Accuracy]) -> Accuracy:
    listed = list(parts)
    return Accuracy(
        elements=sum(part.elements for part in listed),
        exact=sum(part.exact for part in listed),
        not_finite=sum(part.not_finite for part in listed),
        measured=sum(part.measured for part in listed),
        worst=max(part.worst for part in listed),
        total=sum(part.total for part in listed),
    )


def _of_output(actual: Array, answer: Answer, index: int, dtype: DType) -> Accuracy:
    expected = answer.outputs[index]
    if actual.tobytes() == expected.values.tobytes():
        return Accuracy(actual.size, actual.size, 0, actual.size, 0.0, 0.0)
    gap = difference(actual, expected.values, dtype)
    is_error = ~_is_another_right_result(actual, expected, dtype, gap)
    errors = (gap / unit(answer, index, dtype))[is_error & np.isfinite(gap)]
    return Accuracy(
        elements=actual.size,
        exact=int(np.count_nonzero(gap == 0)),
        not_finite=int(np.count_nonzero(is_error & np.isinf(gap))),
        measured=errors.size,
        worst=float(np.abs(errors).max(initial=0)),
        total=float(errors.sum()),
    )


def _is_another_right_result(actual: Array, expected: Expected, dtype: DType, gap: Array) -> Array:
    """Such as the other neighbour at a tie, or a flushed subnormal. Its distance is no error."""
    if len(expected.intervals) < 2 and not dtype.is_float:
        return np.zeros(actual.shape, bool)
    elsewhere = np.ones(actual.shape, bool)
    for interval in expected.accepted:
        alone = Expected(expected.values, (interval,))
        elsewhere &= outside(actual, alone, dtype) | outside(expected.values, alone, dtype)
    if dtype.is_float:
        is_tiny = finite_sizes(expected.values, dtype) < dtype.smallest_normal
        elsewhere = elsewhere | np.isinf(gap) | (is_tiny & (gap != 0))
    return np.asarray(elsewhere & ~outside(actual, expected, dtype))
