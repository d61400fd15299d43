"""Place the window, gather its taps, fold them and, for an average, divide."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.ops.kit.arithmetic import extrema
from verif.ops.kit.arithmetic.activation import Activation, activated
from verif.ops.kit.arithmetic.comparing import NanMode, ignores_nan
from verif.ops.kit.arithmetic.quantization import scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.windows.gathering import Windows
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Sliding, Window, window_of

TAPS = 3
"""The axis of gathered windows that holds their taps."""


class Pool(Sliding):
    ceil_mode: bool = False
    """One more window takes in what is left over, unless it would start past the input."""
    is_global: bool = False
    """The kernel is the whole image, and ONNX's node is a global pool if the type has one."""
    activation: Activation = "none"


class Average(Pool):
    count_include_pad: bool = False
    """The divisor counts the padding, but never what `ceil_mode` lets hang over that."""
    accumulator: Literal["f16"] | None = None
    """TOSA sums an f16 average in f16 instead of f32."""
    ties: Literal["away", "even"] | None = None
    """Demands that a quantized tie go away from the zero point, or to an even step from it."""


class Maximum(Pool):
    nan_mode: NanMode = "propagate"
    """TOSA's: whether a NaN beats every number or loses to it."""


def counts_padding(call: Call) -> bool:
    return isinstance(call.attributes, Average) and call.attributes.count_include_pad


def accumulator_of(call: Call[Average]) -> DType:
    return DType(call.attributes.accumulator or ("f32" if call.dtype.is_float else "i32"))


def window_size(call: Call[Pool]) -> int:
    return math.prod(call.attributes.kernel)


def drops_a_window(case: Case[Pool]) -> list[bool]:
    """On each axis, whether rounding the count up would start a window past the input."""
    return [case.attributes.ceil_mode and axis.overhang < axis.after for axis in window_of(case)]


def counted_taps(call: Call, axis: Axis) -> Array:
    """For each placement. What `ceil_mode` lets hang over the padding never counts."""
    if counts_padding(call):
        return np.asarray((axis.positions() < axis.length + axis.after).sum(1))
    return np.asarray((axis.taps() != OUTSIDE).sum(1))


@dataclass(frozen=True)
class Pooling:
    """A fault is a copy with one step replaced."""

    fold: Callable[[Case, Array], Array]
    neutral: Callable[[Case], float]
    """The real value that leaves the fold unchanged."""
    divide: Callable[[Case, Array, Array], Array] | None = None
    window: Callable[[Case], Window] = window_of
    taps: Callable[[Axis], Array] = Axis.taps
    count: Callable[[Call, Axis], Array] = counted_taps

    def folded(self, case: Case, image: Array) -> Array:
        taps = [self.taps(axis) for axis in self.window(case)]
        windows = Windows(np.asarray(image, np.float64), taps, self.neutral(case))
        return windows.folded(partial(self.fold, case))

    def divisors(self, case: Case) -> Array:
        rows, columns = (self.count(case, axis) for axis in self.window(case))
        return np.outer(rows, columns)[..., None]

    def divided(self, case: Case, folded: Array) -> Array:
        if self.divide is None:
            return folded
        means, step = self.divide(case, folded, self.divisors(case)), scale_of(case.outputs[0])
        # Storing would send a tie away from zero.
        return np.rint(means / step) * step if case.attributes.ties == "even" else means

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(lambda case, x: activated(case, self.divided(case, self.folded(case, x))))

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        return self.arithmetic.run(case, operands)


def _lowest(case: Case) -> float:
    if case.dtype.is_float:
        return np.nan if ignores_nan(case) else -np.inf
    return -np.inf if case.dtype.is_quantized else case.dtype.lowest


def _largest(case: Case, windows: Array) -> Array:
    pick = extrema.maximum_number if ignores_nan(case) else extrema.maximum
    return pick.reduce(windows, TAPS)


AVERAGE = Pooling(
    fold=lambda case, windows: windows.sum(TAPS),
    neutral=lambda case: 0.0,
    divide=lambda case, sums, counts: sums / counts,
)
MAXIMUM = Pooling(_largest, _lowest)
