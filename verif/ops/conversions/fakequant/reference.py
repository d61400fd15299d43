"""Rounding floats to the grid of a quantized type, as TensorFlow defines it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, within
from verif.core.attributes import Attributes, Float32s
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.conversions.common import converted, require_scales, tested_rule
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding
from verif.ops.kit.arithmetic.steps import either
from verif.ops.kit.types import F32


class FakeQuant(Attributes):
    min: Float32s = -6.0
    """Lists of `min` and `max` give a range for each index of the last axis."""
    max: Float32s = 6.0
    num_bits: int = 8
    narrow_range: bool = False
    """The lowest level is not used."""
    ties: Literal["up", "even"] | None = None
    """Demands that rule, so the case is only for the formats that have it."""
    fed: bool | None = None
    """The models take `min` and `max` as inputs."""

    @property
    def run_time_inputs(self) -> tuple[str, ...]:
        return ("min", "max") if self.fed else ()

    @property
    def is_per_channel(self) -> bool:
        return isinstance(self.min, tuple)


_rule = partial(tested_rule, formats=("tf",), demanded_by=())
BITS_IN_RANGE = _rule("num_bits_out_of_range", "`num_bits` is from 2 to 16")
MIN_BELOW_MAX = _rule("empty_range", "`min` is below `max`")


def infer(call: Call[FakeQuant]) -> list[TensorSpec]:
    stated, channels = call.attributes, call.operands[0].shape[-1:]
    BITS_IN_RANGE.require(2 <= stated.num_bits <= 16)
    require(
        np.shape(stated.min) == np.shape(stated.max) in ((), channels) and np.size(stated.min),
        "min and max must be two numbers, or two lists with one for each index of the last axis",
    )
    MIN_BELOW_MAX.require(np.less(stated.min, stated.max).all())
    with np.errstate(all="ignore"):
        scale = grid_of(call).scale
    require_scales(scale)
    if stated.ties:  # Under any other scale, float32 makes and breaks ties.
        require(np.all(np.frexp(scale)[0] == 0.5), "with ties, the scale must be a power of two")
    return converted(call, [F32])


class Grid(NamedTuple):
    """The multiples of `scale` from `first` to `last`. Each is one number, or one per channel."""

    scale: Array
    first: Array
    last: Array


def grid_of(call: Call[FakeQuant], rounding: Rounding = ROUNDINGS["away"]) -> Grid:
    """TensorFlow nudges the range in float32, and that decides a zero point near a tie."""
    stated = call.attributes
    low, high = np.asarray(stated.min, np.float32), np.asarray(stated.max, np.float32)
    lowest, highest = int(stated.narrow_range), 2**stated.num_bits - 1
    scale = (high - low) / np.float32(highest - lowest)
    zero_point = rounding(np.clip(np.float32(lowest) - low / scale, lowest, highest).astype("f8"))
    return Grid(np.asarray(scale, np.float64), lowest - zero_point, highest - zero_point)


@dataclass(frozen=True)
class Snapping:
    """A fault is a copy with one step replaced."""

    grid: Callable[[Case], Grid] = grid_of
    rounding: Rounding | None = None
    """The case's own rule unless given."""

    def run(self, case: Case, operands: Arrays) -> list[Array]:
        grid = self.grid(case)
        rounding = self.rounding or ROUNDINGS[case.attributes.ties or "up"]
        offset = grid.first % 1  # Zero, unless a fault leaves the range unnudged.
        steps = rounding(_position(grid, operands) - offset) + offset
        return [F32.from_real(steps * grid.scale + 0.0)]


def _position(grid: Grid, operands: Arrays) -> Array:
    return np.asarray(np.clip(F32.to_real(operands[0]) / grid.scale, grid.first, grid.last))


def reference(case: Case[FakeQuant], operands: Arrays) -> list[Expected]:
    grid, ties = grid_of(case), case.attributes.ties
    (nearest,) = Snapping().run(case, operands)
    position = _position(grid, operands)
    doubt = FLOAT32_ROUNDING * (2 * np.abs(grid.first) + 6 * (position - grid.first + 1))
    below, above = np.ceil(position - doubt - 0.5), np.floor(position + doubt + 0.5)
    if ties:
        is_tie = position % 1 == 0.5
        below, above = (np.where(is_tie, ROUNDINGS[ties](position), x) for x in (below, above))

    def on_step(steps: Array) -> Expected:
        """It may be computed from the grid's start, which rounds that, a product and their sum."""
        reach = 0 if ties else np.abs(grid.first) + (steps - grid.first) + np.abs(steps)
        return within(steps * grid.scale, FLOAT32_ROUNDING * reach * grid.scale, F32)

    expected = Expected(nearest, on_step(below).intervals)
    return [either(expected, on_step(above)) if (below != above).any() else expected]


def integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    if case.expects_refusal:
        return {}
    _, first, last = (tuple(np.ravel(part).astype(int).tolist()) for part in grid_of(case))
    return {"grid.first": first, "grid.last": last}
