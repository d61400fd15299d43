"""A resize as TOSA states it: its integer parameters, its limits and its arithmetic."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from verif.core.attributes import filled_in
from verif.core.call import Call
from verif.core.dtypes import Array, DType
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.calls import data_word
from verif.ops.kit.types import BF16, F16, F32, I8, I16, I32, I48
from verif.ops.resize.flags import MODES, Mode
from verif.ops.resize.plan import (
    HALF,
    Axis,
    Convention,
    Plan,
    list_word,
    plan_of,
    require_computable,
)
from verif.ops.resize.reference import EXACT, Taps, blend_all, locate

TYPES = (I8, I16, F16, BF16, F32)

_rule = partial(Rule, formats=("tosa",))
RANK_4 = _rule("the input must have rank 4")
KNOWN_MODE = _rule("mode must be NEAREST or BILINEAR")
POSITIVE_SCALE = _rule("a scale must be positive")
DIVIDES = _rule("the denominator must divide the sampled span")
LENGTH = _rule("every length must be below 16384")
NUMERATOR = _rule("a scale's numerator must be at most 2048")
DOWNSCALE = _rule("a downscale must stay above 1/16", fault="sixteenth_accepted", types=TYPES)
LOW_OFFSET = _rule("an offset must be at least -n")
HIGH_OFFSET = _rule("an offset must be below 16n")
LOW_BORDER = _rule("a border must be at least -16n")
HIGH_BORDER = _rule("a border must be below n")
LEVEL = _rule(
    "past a scale of 256, the result is unpredictable at level 8K", demanded_by=(), advisory=True
)


class Ratio(NamedTuple):
    """One axis: output `o` samples coordinate `(o * d + offset) / n`."""

    n: int
    d: int
    offset: int
    border: int


class TosaResize(Convention):
    """As TOSA states it. Integer bilinear returns its raw accumulator, in i32 or i48."""

    mode: Mode
    layout: Literal["NHWC"] = filled_in("NHWC")
    scale: tuple[int, int, int, int]
    """The numerator and the denominator for the height, and then those for the width."""
    offset: tuple[int, int] = filled_in((0, 0))
    border: tuple[int, int] = filled_in((0, 0))

    @classmethod
    def of(cls, mode: Mode, y: Ratio, x: Ratio) -> "TosaResize":
        scale, offset, border = (y.n, y.d, x.n, x.d), (y.offset, x.offset), (y.border, x.border)
        return cls(mode=mode, scale=scale, offset=offset, border=border)

    @property
    def ratios(self) -> list[Ratio]:
        return list(map(Ratio, self.scale[::2], self.scale[1::2], self.offset, self.border))

    def infer(self, call: Call) -> TensorSpec:
        image, dtype = call.operands[0], call.dtype
        require(dtype in TYPES, f"with TOSA's parameters, the type must be {' or '.join(TYPES)}")
        RANK_4.require(len(image.shape) == 4)
        KNOWN_MODE.require(self.mode in MODES)
        POSITIVE_SCALE.require(min(self.scale) > 0)
        plan = self.plan(image.shape)
        for axis, ratio in zip(plan.axes, self.ratios, strict=True):
            if rule := broken_rule(axis, ratio):
                rule.require(False)
            DIVIDES.require(_span(axis.length, ratio) % ratio.d == 0)
        shape = plan.output_shape(image.shape)
        require(min(*image.shape, *shape) > 0, "the input and the output must have elements")
        require(not image.dynamic, "TOSA 1.0 has no unknown lengths")
        require_computable(image.shape, shape, 2)
        is_accumulated = self.blends and not dtype.is_float
        return TensorSpec(accumulator_type(dtype) if is_accumulated else dtype, shape)

    def plan(self, shape: Shape) -> Plan:
        axes = []
        for index, ratio in enumerate(self.ratios, 1):
            start, step = Fraction(ratio.offset, ratio.n), Fraction(ratio.d, ratio.n)
            count = _span(shape[index], ratio) // ratio.d + 1
            axes.append(Axis(index, shape[index], count, start, step))
        return Plan(tuple(axes), "linear" if self.blends else "nearest")

    def words(self, call: Call) -> Iterator[str]:
        yield f"{self.mode}_tosa"
        yield from (name + list_word(self.stated[name]) for name in ("scale", "offset", "border"))
        yield data_word(call)


def ratios_of(call: Call[Convention]) -> list[Ratio]:
    """The parameters for H and W: the call's own, or its plan's in lowest terms."""
    if isinstance(call.attributes, TosaResize):
        return call.attributes.ratios
    plan = plan_of(call)
    return [_ratio(plan, axis) for axis in plan.axes]


def returns_accumulator(call: Call) -> bool:
    return call.outputs[0].dtype is not call.dtype


def accumulator_type(dtype: DType) -> DType:
    return I48 if dtype.plain is I16 else I32


def fraction_fits(dtype: DType, ratio: Ratio) -> bool:
    """Past a numerator of 256, the fraction that TOSA computes in bf16 can cross a half."""
    return dtype is not BF16 or ratio.n <= 256


def broken_rule(axis: Axis, ratio: Ratio) -> Rule | None:
    n, d, offset, border = ratio
    limits = (
        (LENGTH, max(axis.length, axis.count) < 16384),
        (NUMERATOR, n <= 2048),
        (DOWNSCALE, d < 16 * n),
        (LOW_OFFSET, offset >= -n),
        (HIGH_OFFSET, offset < 16 * n),
        (LOW_BORDER, border >= -16 * n),
        (HIGH_BORDER, border < n),
        (LEVEL, n <= 256 * d),
    )
    return next((rule for rule, holds in limits if not holds), None)


def accumulate(plan: Plan, ratios: list[Ratio], image: Array) -> Array:
    """Integer bilinear: the blend times both numerators."""
    taps = []
    for axis, ratio, exact in zip(plan.axes, ratios, EXACT.taps(plan), strict=True):
        upper = np.rint(locate(axis).part * ratio.n).astype(np.int64)
        taps.append(Taps(exact.indices, np.stack([ratio.n - upper, upper], axis=1)))
    return blend_all(image.astype(np.int64), plan.axes, taps)


def divider(ratios: list[Ratio], dtype: DType) -> tuple[int, int]:
    """RESCALE's multiplier and shift that divide an accumulator by both numerators.

    The 48-bit accumulator of a 16-bit input can only be scaled by a 16-bit multiplier.
    """
    divisor = math.prod(ratio.n for ratio in ratios)
    bits = 15 if dtype.plain is I16 else 31
    shift = bits - 1 + (divisor - 1).bit_length()
    multiplier = (2 ** (shift + 1) + divisor) // (2 * divisor)
    return min(multiplier, 2**bits - 1), shift


def _span(length: int, ratio: Ratio) -> int:
    """From the first sample to the last, in units of 1/n."""
    return (length - 1) * ratio.n - ratio.offset + ratio.border


def _ratio(plan: Plan, axis: Axis) -> Ratio:
    # TOSA's nearest rounds half up, which is the floor of a coordinate half a pixel further on.
    floors = plan.kernel == "nearest" and plan.rounding == "floor"
    start = axis.start - HALF if floors else axis.start
    # A step of zero is illegal. It means one input element, which any small step samples.
    step = axis.step or Fraction(1, axis.count)
    n = math.lcm(start.denominator, step.denominator)
    d, offset = int(step * n), int(start * n)
    return Ratio(n, d, offset, d * (axis.count - 1) - n * (axis.length - 1) + offset)
