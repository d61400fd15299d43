"""Where each output element samples the input, whichever of three ways a call says it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Self

from verif.core.attributes import Attributes
from verif.core.call import Call
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.interpolation import FARTHEST

ZERO, HALF, ONE = Fraction(0), Fraction(1, 2), Fraction(1)
_MOST_BETWEEN_AXES = 2**24


@dataclass(frozen=True)
class Axis:
    """Output position `o` samples input coordinate `start + step * o`."""

    index: int
    length: int
    count: int
    """The output's length."""
    start: Fraction
    step: Fraction
    stretch: Fraction = ONE
    """How much antialiasing widens the kernel."""
    rounded_terms: float = 0
    """The size of further inexact terms that a float32 formula for the coordinate holds."""

    @classmethod
    def copied(cls, index: int, length: int) -> "Axis":
        return cls(index, length, length, ZERO, ONE)

    @property
    def is_identity(self) -> bool:
        return self.count == self.length and self.start == 0 and self.step == self.stretch == 1

    @property
    def is_exact_in_float32(self) -> bool:
        # A formula may multiply position by length before it divides.
        product_fits = 2 * self.count * self.length <= 2**24
        exact = is_power_of_two(self.step) and product_fits and not self.rounded_terms
        return exact or self.length == 1


@dataclass(frozen=True)
class Plan:
    axes: tuple[Axis, ...]
    kernel: str
    """nearest, linear or cubic."""
    rounding: str = "round_prefer_ceil"
    """For nearest, by ONNX's names."""
    cubic_a: float = -0.75
    exclude_outside: bool = False
    extrapolation: float | None = None
    """What a coordinate outside the input gives, if not the nearest edge."""

    @property
    def is_exact_in_float32(self) -> bool:
        return all(axis.is_exact_in_float32 for axis in self.axes)

    @property
    def is_antialiased(self) -> bool:
        return any(axis.stretch != 1 for axis in self.axes)

    @property
    def is_plain_image(self) -> bool:
        """Whether this is nearest or bilinear over the axes of NHWC's H and W, and no more."""
        is_plain = self.kernel != "cubic" and not self.is_antialiased and self.extrapolation is None
        return is_plain and [axis.index for axis in self.axes] == [1, 2]

    def output_shape(self, shape: Shape) -> Shape:
        counts = {axis.index: axis.count for axis in self.axes}
        return tuple(counts.get(index, length) for index, length in enumerate(shape))


def is_power_of_two(ratio: Fraction) -> bool:
    """Zero counts. No other ratio is exact in float32 both as a factor and as a divisor."""
    return abs(ratio.numerator).bit_count() <= 1 and ratio.denominator.bit_count() == 1


class Convention(Attributes):
    """The base of the attribute classes in `flags`, `onnx` and `tosa`."""

    mode: str
    layout: str | None = None

    def infer(self, call: Call) -> TensorSpec:
        """The output, or else the rule that the call breaks."""
        raise NotImplementedError

    def plan(self, shape: Shape) -> Plan:
        raise NotImplementedError

    def words(self, call: Call) -> Iterator[str]:
        raise NotImplementedError

    @property
    def transform(self) -> str | None:
        """ONNX's name for the coordinates, if the attributes state any that have one."""
        return None

    def with_transform(self, transform: str) -> Self:
        """Only for attributes that have a `transform`."""
        raise NotImplementedError

    @property
    def blends(self) -> bool:
        return self.mode != "nearest"


@lru_cache(maxsize=8192)  # Every form, answer and fault asks for it.
def plan_for(shape: Shape, attributes: Convention) -> Plan:
    return attributes.plan(shape)


def plan_of(call: Call[Convention]) -> Plan:
    return plan_for(call.operands[0].shape, call.attributes)


@lru_cache(maxsize=1024)  # The tables repeat each geometry in every type.
def require_computable(shape: Shape, output: Shape, resized_axes: int) -> None:
    """The reference resizes one axis at a time, and nearest has two choices on each."""
    longer = list(map(max, shape, output))
    require(max(longer) <= FARTHEST, f"an axis may have at most {FARTHEST:,} elements")
    most = _MOST_BETWEEN_AXES >> max(resized_axes - 3, 0)
    text = f"taking each axis's longer length, before or after, must give at most {most:,} elements"
    require(math.prod(longer) <= most, text)


def list_word(numbers: tuple[float, ...]) -> str:
    return "x".join(f"{number:g}" for number in numbers).replace("-", "m")
