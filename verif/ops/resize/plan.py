"""One description of where each output element samples the input, whichever way a case says it."""

from dataclasses import dataclass
from fractions import Fraction

from verif.core.tensor import Shape

HALF = Fraction(1, 2)


@dataclass(frozen=True)
class Axis:
    """Output position `o` samples input coordinate `start + step * o`."""

    index: int
    length: int
    count: int
    """The output's length."""
    start: Fraction
    step: Fraction
    stretch: Fraction = Fraction(1)
    """How much antialiasing widens the kernel."""
    rounded_terms: float = 0
    """The size of further inexact terms that a float32 formula for the coordinate holds."""

    @classmethod
    def copied(cls, index: int, length: int) -> "Axis":
        return cls(index, length, length, Fraction(0), Fraction(1))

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
