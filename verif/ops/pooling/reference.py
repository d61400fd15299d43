"""Place the window, gather its taps, fold them and, for an average, divide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from verif.core.answer import Expected
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.arithmetic import extrema
from verif.ops.kit.arithmetic.activation import activated, clamped
from verif.ops.kit.arithmetic.bounds import Accuracy, dot_product, from_float32
from verif.ops.kit.arithmetic.comparing import ignores_nan
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.types import F16, F32
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Window, gathered, window_of

TAPS = 3
"""The axis of gathered windows that holds their taps."""


def counts_padding(case: Case) -> bool:
    return bool(case.attributes.get("count_include_pad"))


def accumulator_of(case: Case) -> DType:
    return DType(case.attributes.get("accumulator", "f32" if case.dtype.is_float else "i32"))


def window_size(case: Case) -> int:
    height, width = case.attributes["kernel"]
    return int(height * width)


def counted_taps(case: Case, axis: Axis) -> Array:
    """For each placement. What `ceil_mode` lets hang over the padding never counts."""
    if counts_padding(case):
        return np.asarray((axis.positions() < axis.length + axis.after).sum(1))
    return np.asarray((axis.taps() != OUTSIDE).sum(1))


def _gather_inside(case: Case, image: Array, window: Window, fill: float) -> Array:
    return gathered(image, [axis.taps() for axis in window], fill)


@dataclass(frozen=True)
class Pooling:
    """A fault is a copy with one step replaced."""

    fold: Callable[[Case, Array], Array]
    neutral: Callable[[Case], float]
    """The real value that leaves the fold unchanged."""
    is_average: bool
    window: Callable[[Case], Window] = window_of
    gather: Callable[[Case, Array, Window, float], Array] = _gather_inside
    count: Callable[[Case, Axis], Array] = counted_taps
    divide: Callable[[Case, Array, Array], Array] = lambda case, sums, counts: sums / counts

    def folded(self, case: Case, image: Array) -> Array:
        windows = self.gather(case, image.astype(np.float64), self.window(case), self.neutral(case))
        return self.fold(case, windows)

    def divisors(self, case: Case) -> Array:
        rows, columns = (self.count(case, axis) for axis in self.window(case))
        return np.outer(rows, columns)[..., None]

    def pooled(self, case: Case, image: Array) -> Array:
        folded = self.folded(case, image)
        if not self.is_average:
            return folded
        means, step = self.divide(case, folded, self.divisors(case)), scale_of(case.outputs[0])
        # Storing would send a tie away from zero.
        return np.rint(means / step) * step if case.attributes.get("ties") == "even" else means

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(lambda case, image: activated(case, self.pooled(case, image)))

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        return self.arithmetic.run(case, operands)


def _lowest(case: Case) -> float:
    if case.dtype.is_float or case.dtype.is_quantized:
        return np.nan if ignores_nan(case) else -np.inf
    return case.dtype.lowest


def _largest(case: Case, windows: Array) -> Array:
    pick = extrema.maximum_number if ignores_nan(case) else extrema.maximum
    return pick.reduce(windows, TAPS)


AVERAGE = Pooling(lambda case, windows: windows.sum(TAPS), lambda case: 0.0, is_average=True)
MAXIMUM = Pooling(_largest, _lowest, is_average=False)


def maximum(case: Case, operands: Arrays) -> Sequence[Expected]:
    (expected,) = Arithmetic(MAXIMUM.pooled).reference(case, operands)
    return [clamped(case, expected)]


def average(case: Case, operands: Arrays) -> Sequence[Expected]:
    if accumulator_of(case) is F16:
        return by_tosa_rule(F16, case, operands)
    return average_within(from_float32(partial(_dot_product_error, F32)), case, operands)


def by_tosa_rule(accumulator: DType, case: Case, operands: Arrays) -> Sequence[Expected]:
    return average_within(partial(_dot_product_error, accumulator), case, operands)


def _dot_product_error(accumulator: DType, case: Case, exact: Array, image: Array) -> Array:
    return dot_product(case, AVERAGE.pooled(case, np.abs(image)), window_size(case), accumulator)


def average_within(accuracy: Accuracy, case: Case, operands: Arrays) -> list[Expected]:
    (expected,) = Arithmetic(AVERAGE.pooled, accuracy).reference(case, operands)
    return [clamped(case, Expected(expected.values) if "ties" in case.attributes else expected)]
