"""A pooling's attributes and rules, and its steps: place the window, gather, fold and divide."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Literal

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Condition, Fault
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic import extrema
from verif.ops.kit.arithmetic.activation import Activation, activated
from verif.ops.kit.arithmetic.comparing import NanMode, ignores_nan
from verif.ops.kit.arithmetic.exact_sums import exact_sums
from verif.ops.kit.arithmetic.quantization import NO_ZERO_POINT, quantized, scale_of
from verif.ops.kit.arithmetic.steps import Arithmetic
from verif.ops.kit.operands import CASE_ELEMENT_LIMIT
from verif.ops.kit.types import QI8, QI16, QU8
from verif.ops.kit.windows import rules
from verif.ops.kit.windows.gathering import Windows
from verif.ops.kit.windows.geometry import OUTSIDE, Axis, Sliding, Window, window_of, window_over

TAPS = -2
"""The axis of gathered windows that holds their taps."""


class Pool(Sliding):
    layout: Literal["NHWC", "NCHW"] | None = None
    """Channels come last unless it is NCHW, at any rank. Only ONNX has a model of that."""
    ceil_mode: bool = False
    """One more window takes in what is left over, unless it would start past the input."""
    is_global: bool = False
    """The kernel is the whole image, and ONNX's node is a global pool if the type has one."""
    activation: Activation = "none"

    def __init__(self, /, **given: Any) -> None:
        super().__init__(**given)
        vars(self).update(self._unit_steps() | self.stated)

    def defaults(self, call: Call) -> dict[str, Any]:
        defaults = super().defaults(call) | self._unit_steps()
        # The formats that have these pool only two axes.
        absent = () if len(self.kernel) == 2 else ("activation", "nan_mode")
        return {name: value for name, value in defaults.items() if name not in absent}

    def _unit_steps(self) -> dict[str, Shape]:
        return dict.fromkeys(("strides", "dilations"), (1,) * len(self.kernel))


class Average(Pool):
    count_include_pad: bool = False
    """The divisor counts the padding, but never what `ceil_mode` lets hang over that."""
    accumulator: Literal["f16"] | None = None
    """TOSA sums an f16 average in f16 instead of f32. It always sums fp8 in f16."""
    ties: Literal["away", "even"] | None = None
    """Demands that a quantized tie go away from the zero point, or to an even step from it."""


class Maximum(Pool):
    nan_mode: NanMode = "propagate"
    """TOSA's: whether a NaN beats every number or loses to it."""


def counts_padding(call: Call) -> bool:
    return isinstance(call.attributes, Average) and call.attributes.count_include_pad


def accumulator_of(call: Call[Average]) -> DType:
    if call.dtype.is_fp8:
        return DType.F16
    return DType(call.attributes.accumulator or ("f32" if call.dtype.is_float else "i32"))


def window_size(call: Call[Pool]) -> int:
    return math.prod(call.attributes.kernel)


def drops_a_window(case: Case[Pool]) -> bool:
    """Whether rounding the count up would start a window past the input."""
    return case.attributes.ceil_mode and any(axis.overhang < axis.after for axis in window_of(case))


def reads_padding(case: Case) -> bool:
    return any(axis.before > 0 or axis.overhang > 0 for axis in window_of(case))


def overhangs(case: Case) -> bool:
    """Whether `ceil_mode` lets a window hang over the padding."""
    return any(axis.overhang > axis.after for axis in window_of(case))


def counted_taps(call: Call, axis: Axis) -> Array:
    """For each placement. What `ceil_mode` lets hang over the padding never counts."""
    if counts_padding(call):
        return np.asarray((axis.positions() < axis.length + axis.after).sum(1))
    return np.asarray((axis.taps() != OUTSIDE).sum(1))


def _named(word: str, rule: Rule, **changes: Any) -> Rule:
    return replace(rule, word=word, fault=f"{word}_accepted", **changes)


def _of_tosa(word: str, text: str, **changes: Any) -> Rule:
    return _named(word, Rule(text, ("tosa",)), **changes)


POSITIVE_STRIDE = _named("zero_stride", rules.POSITIVE_STRIDE)
POSITIVE_KERNEL = _named("zero_kernel", Rule("a kernel must be at least 1 long", ("tf", "tosa")))
NO_CROPPING = _named("negative_pad", rules.NO_CROPPING, formats=("onnx", "tosa"))
NARROW_PADDING = _of_tosa("wide_pad", "padding must be shorter than the kernel")
ENDS_EXACTLY = _of_tosa(
    "ragged", "the last window must end where the padded input does", binds_only_models=True
)
ONE_PER_WINDOW = _of_tosa(
    "wrong_size", "the output has one element for each window", binds_only_models=True
)
SYMMETRIC_16_BITS = _of_tosa("zero_point", NO_ZERO_POINT.text, types=[QI16])
SHARED_RULES = (
    POSITIVE_STRIDE,
    POSITIVE_KERNEL,
    NO_CROPPING,
    NARROW_PADDING,
    ENDS_EXACTLY,
    ONE_PER_WINDOW,
)

# About -12 to 12, with scales of two bits.
_USUAL = {QI8: (3 / 2**5, -7), QU8: (3 / 2**5, 113), QI16: (3 / 2**13, 0)}


def usual_tensor(dtype: DType, shape: Shape, zero_point: int | None = None) -> TensorSpec:
    if not dtype.is_quantized:
        return TensorSpec(dtype, shape)
    scale, usual = _USUAL[dtype]
    return quantized(dtype, shape, scale, usual if zero_point is None else zero_point)


def ceiled(axis: Axis) -> Axis:
    starts_inside = axis.places * axis.stride < axis.before + axis.length
    return axis._replace(places=axis.places + (axis.overhang < axis.after and starts_inside))


def infer(call: Call[Pool], axes: int = 2) -> list[TensorSpec]:
    (image,), pool = call.operands, call.attributes
    rules.require_sliding(call, axes)
    POSITIVE_KERNEL.require(min(pool.kernel) > 0)
    window = window_over(image.shape[1:-1], pool)
    if pool.ceil_mode:
        window = tuple(map(ceiled, window))
    NARROW_PADDING.require(all(max(axis.before, axis.after) < axis.span for axis in window))
    rules.require_fitting(call, window)
    rule = f"one window may have at most {CASE_ELEMENT_LIMIT:,} elements, over all its channels"
    require(window_size(call) * image.shape[-1] <= CASE_ELEMENT_LIMIT, rule)
    # Only dilated taps can step over the whole image.
    reads = ((a.taps() != OUTSIDE).any(1).all() for a in window if a.dilation > a.length)
    require(all(reads), "each window must have a tap inside the image")
    if pool.is_global:
        is_whole = all(a.kernel == a.span == a.length and a.before == a.after == 0 for a in window)
        require(is_whole, "is_global needs a kernel as large as the image, and no padding")
    is_real = call.dtype.is_float or call.dtype.is_quantized
    require(is_real or pool.activation == "none", "an activation needs a float or quantized type")
    require(not call.dtype.is_fp8 or pool.activation == "none", "no format can clamp fp8")
    shape = (image.shape[0], *(axis.places for axis in window), image.shape[-1])
    return [call.output(shape, image.dynamic)]


@dataclass(frozen=True)
class Pooling:
    """A fault is a copy with some steps replaced."""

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
        counts = (self.count(case, axis) for axis in self.window(case))
        return np.asarray(reduce(np.multiply.outer, counts))[..., None]

    def divided(self, case: Case, folded: Array) -> Array:
        if self.divide is None:
            return folded
        means, step = self.divide(case, folded, self.divisors(case)), scale_of(case.outputs[0])
        # Storing would send a tie away from zero.
        is_even = isinstance(case.attributes, Average) and case.attributes.ties == "even"
        return np.rint(means / step) * step if is_even else means

    @property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(lambda case, x: activated(case, self.divided(case, self.folded(case, x))))

    def fault(
        self, name: str, explanation: str, applies: Condition = lambda _: True, **steps: Any
    ) -> Fault:
        return Fault(name, explanation, replace(self, **steps).run, applies)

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


def mean(case: Case, image: Array) -> Array:
    sums = exact_sums(partial(AVERAGE.folded, case), window_size(case), image)
    return AVERAGE.divided(case, sums)
