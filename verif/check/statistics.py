"""The tests on a whole output: the variance and the bias of its errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from verif.core.answer import Answer, Statistics
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType

STATISTICS = "statistics"
"""The cause of a failure in which no single element is out."""
_MEANINGS = {"variance": "mean squared error", "bias": "mean error"}


@dataclass(frozen=True)
class Excess:
    """A figure of an output that is past its limit."""

    output: int
    test: str
    measured: float
    limit: float

    def __str__(self) -> str:
        limit = f"{'+/-' * (self.test == 'bias')}{self.limit:.4g}"
        return (
            f"output {self.output}: every element is within its bound, but the {self.test} test "
            f"fails: the {_MEANINGS[self.test]} is {self.measured:.4g}, and the limit is {limit}"
        )


def excesses(case: Case, outputs: Arrays, answer: Answer) -> Iterator[Excess]:
    """For outputs of the declared form."""
    for index, (actual, spec) in enumerate(zip(outputs, case.outputs, strict=True)):
        if (limits := answer.outputs[index].statistics) is None or not spec.size:
            continue
        errors = _errors(actual, limits, spec.dtype)
        # A NaN is past every limit.
        if not (variance := _mean(errors * errors)) <= limits.variance:
            yield Excess(index, "variance", variance, limits.variance)
        if limits.bias is not None and not abs(bias := _mean(errors)) <= limits.bias:
            yield Excess(index, "bias", bias, limits.bias)


def _errors(actual: Array, limits: Statistics, dtype: DType) -> Array:
    with np.errstate(all="ignore"):
        errors = (dtype.to_real(actual) - limits.exact) / limits.unit
    return np.where(np.isinf(limits.unit), 0.0, errors)


def _mean(values: Array) -> float:
    """Added in order, so that every processor finds the same figure."""
    return float(np.cumsum(values)[-1] / values.size)
