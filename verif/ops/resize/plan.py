"""A case's attributes as one description of where each output element samples the input."""

from dataclasses import dataclass
from fractions import Fraction

from verif.core.case import Case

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


@dataclass(frozen=True)
class Plan:
    axes: tuple[Axis, ...]
    kernel: str
    """nearest or linear."""
    rounding: str
    """For nearest, by ONNX's names: floor or round_prefer_ceil."""


def plan_of(case: Case) -> Plan:
    align, half = case.attributes["align_corners"], case.attributes["half_pixel"]
    shape, layout = case.operands[0].shape, case.attributes["layout"]
    axes = []
    for letter, count in zip("HW", case.attributes["size"], strict=True):
        index = layout.index(letter)
        length = shape[index]
        step = Fraction(length - 1, count - 1) if align and count > 1 else Fraction(length, count)
        # With both flags, which only TFLite's nearest allows, the half pixel is not taken back.
        start = Fraction(0) if not half else step / 2 if align else step / 2 - HALF
        axes.append(Axis(index, length, count, start, step))
    kernel = "nearest" if case.attributes["mode"] == "nearest" else "linear"
    return Plan(tuple(axes), kernel, "round_prefer_ceil" if align or half else "floor")
