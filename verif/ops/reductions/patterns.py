"""Input data, as the real values of the lines."""

from collections.abc import Callable, Sequence

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array
from verif.ops.kit.arithmetic.steps import load
from verif.ops.kit.palettes import edge_values
from verif.ops.kit.types import F16
from verif.ops.reductions.lines import line_count, line_length
from verif.ops.reductions.row import Pattern

_FLOAT_REACH = 8
_GRID = 2**20
"""Floats are multiples of its reciprocal, so that a float64 sum is exact in any order."""
_F16_TERMS = 1024
"""From here on, a bound for f16 steps is as large as the result."""


def band(low: float, high: float) -> Pattern:
    """Uniform between two fractions of the type's range, which for floats is -8 to 8."""

    def draw(case: Case, stream: Stream) -> Array:
        spec, size = case.operands[0], (line_count(case), line_length(case))
        reach = _FLOAT_REACH * _GRID
        first, last = (
            (-reach, reach) if spec.dtype.is_float else (spec.dtype.lowest, spec.dtype.highest)
        )
        limits = (round(first + (last - first) * share) for share in (low, high))
        steps = stream.integers(spec.size, *limits).reshape(size)
        return steps / _GRID if spec.dtype.is_float else load(spec, steps)

    return draw


def constant(value: float) -> Pattern:
    return lambda case, _: np.full((line_count(case), line_length(case)), float(value))


def by_turns(*patterns: Pattern) -> Pattern:
    """Each line has the next pattern."""

    def draw(case: Case, stream: Stream) -> Array:
        turn = np.arange(line_count(case))[:, None] % len(patterns)
        return np.asarray(np.choose(turn, [pattern(case, stream) for pattern in patterns]))

    return draw


def needle(background: Pattern, deciding: Pattern) -> Pattern:
    """Line i is decided by its i-th element from the end. Lines left over have no such element."""

    def draw(case: Case, stream: Stream) -> Array:
        count, length = line_count(case), line_length(case)
        is_deciding = np.eye(count, length, dtype=bool)[:, ::-1]
        return np.where(is_deciding, deciding(case, stream), background(case, stream))

    return draw


def unmistakable(pattern: Pattern, infinity: float = np.inf) -> Pattern:
    """Infinite, where the bound for f16 steps would hide the loss of any finite element."""

    def draw(case: Case, stream: Stream) -> Array:
        is_hidden = case.dtype is F16 and line_length(case) > _F16_TERMS
        return (constant(infinity) if is_hidden else pattern)(case, stream)

    return draw


def planted(background: Pattern, groups: Callable[[Case], Sequence[Array]]) -> Pattern:
    """The lines take turns to hold a group of values, each time one place further along."""

    def draw(case: Case, stream: Stream) -> Array:
        lines, values = background(case, stream), groups(case)
        for index, line in enumerate(lines):
            group = np.ravel(values[index % len(values)])
            line[(index // len(values) + np.arange(group.size)) % line.size] = group
        return lines

    return draw


def edges(case: Case) -> list[Array]:
    spec = case.operands[0]
    return list(load(spec, edge_values(spec.dtype)))


def groups_of(*groups: Sequence[float]) -> Callable[[Case], list[Array]]:
    return lambda case: [np.array(group) for group in groups]


def level(case: Case, stream: Stream) -> Array:
    """Each line is one of the type's edge values throughout."""
    return np.resize(edges(case), line_count(case))[:, None].repeat(line_length(case), 1)


ANYWHERE = band(0, 1)
ONE_SIGN = by_turns(band(0.8, 1), band(0, 0.2))
