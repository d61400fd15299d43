"""Rounding floats to the grid of a quantized type, as TensorFlow defines it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, within
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.arithmetic.rounding import ROUNDINGS, Rounding
from verif.ops.kit.arithmetic.steps import either
from verif.ops.kit.types import F32

DEFAULTS = {"min": -6.0, "max": 6.0, "num_bits": 8, "narrow_range": False}


class Grid(NamedTuple):
    """The multiples of `scale` from `first` to `last`. Each is one number, or one per channel."""

    scale: Array
    first: Array
    last: Array


def setting(case: Case, name: str) -> Any:
    return case.attributes.get(name, DEFAULTS[name])


def grid_of(case: Case, rounding: Rounding = ROUNDINGS["away"]) -> Grid:
    """TensorFlow nudges the range in float32, and that decides a zero point near a tie."""
    low, high = (np.asarray(setting(case, name), np.float32) for name in ("min", "max"))
    lowest, highest = int(setting(case, "narrow_range")), 2 ** setting(case, "num_bits") - 1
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
        rounding = self.rounding or ROUNDINGS[case.attributes.get("ties", "up")]
        offset = grid.first % 1  # Zero, unless a fault leaves the range unnudged.
        steps = rounding(_position(grid, operands) - offset) + offset
        return [F32.from_real(steps * grid.scale + 0.0)]


def _position(grid: Grid, operands: Arrays) -> Array:
    return np.asarray(np.clip(F32.to_real(operands[0]) / grid.scale, grid.first, grid.last))


def reference(case: Case, operands: Arrays) -> list[Expected]:
    grid = grid_of(case)
    (nearest,) = Snapping().run(case, operands)
    if "ties" in case.attributes:
        return [within(F32.to_real(nearest), 0.0, F32)]
    position = _position(grid, operands)
    doubt = FLOAT32_ROUNDING * (2 * np.abs(grid.first) + 6 * (position - grid.first + 1))
    below, above = np.ceil(position - doubt - 0.5), np.floor(position + doubt + 0.5)
    expected = Expected(nearest, _on_step(grid, below).intervals)
    return [either(expected, _on_step(grid, above)) if (below != above).any() else expected]


def _on_step(grid: Grid, steps: Array) -> Expected:
    """It may be computed from the grid's start, which rounds that, a product and their sum."""
    reach = np.abs(grid.first) + (steps - grid.first) + np.abs(steps)
    return within(steps * grid.scale, FLOAT32_ROUNDING * reach * grid.scale, F32)


def integer_parameters(case: Case) -> dict[str, tuple[int, ...]]:
    if case.expects_refusal:
        return {}
    _, first, last = (tuple(np.ravel(part).astype(int).tolist()) for part in grid_of(case))
    return {"grid.first": first, "grid.last": last}
