"""Input data, as the real values of the lines."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.arithmetic.steps import load, store
from verif.ops.kit.palettes import edge_values
from verif.ops.kit.types import F16, I64
from verif.ops.reductions.lines import from_lines, line_count, line_length, matrix_shape

Pattern = Callable[[Case, Stream], Array]
FLOAT_REACH = 8
_GRID = 2**20
"""Floats are multiples of its reciprocal, so that a float64 sum is exact in any order."""
_F16_TERMS = 1024
"""From here on, a bound for f16 steps is as large as the result."""


def fill(patterns: Mapping[str, Pattern], case: Case, stream: Stream) -> Arrays:
    source = case.operands[0]
    pattern = patterns[case.data] if source.size else constant(0)
    return [store(source, from_lines(case, pattern(case, stream)))]


def sample(patterns: Mapping[str, Pattern], case: Case) -> Array:
    """For a defect that depends on the input: the given values, or else those of some seed."""
    return case.values[0] if 0 in case.values else fill(patterns, case, Stream(0, ""))[0]


def band(low: float, high: float) -> Pattern:
    """Uniform between two fractions of the type's range, which for floats is -8 to 8."""

    def draw(case: Case, stream: Stream) -> Array:
        spec, dtype, reach = case.operands[0], case.dtype, FLOAT_REACH * _GRID
        first, last = (-reach, reach) if dtype.is_float else (dtype.lowest, dtype.highest)
        if dtype is I64:  # Past 2^53, ONNX Runtime could not witness a sum.
            first, last = -(2**52), 2**52
        limits = (round(first + (last - first) * fraction) for fraction in (low, high))
        steps = stream.integers(spec.size, *limits).reshape(matrix_shape(case))
        return steps / _GRID if dtype.is_float else load(spec, steps)

    return draw


def constant(value: float) -> Pattern:
    return lambda case, _: np.full(
        matrix_shape(case), value, np.int64 if case.dtype is I64 else float
    )


def by_turns(*patterns: Pattern) -> Pattern:
    """Each line has the next pattern."""

    def draw(case: Case, stream: Stream) -> Array:
        turn = np.arange(line_count(case))[:, None] % len(patterns)
        return np.asarray(np.choose(turn, [pattern(case, stream) for pattern in patterns]))

    return draw


def needle(background: Pattern, deciding: Pattern) -> Pattern:
    """Line i is decided by its i-th element from the end. Lines left over have no such element."""

    def draw(case: Case, stream: Stream) -> Array:
        is_deciding = np.eye(*matrix_shape(case), dtype=bool)[:, ::-1]
        return np.where(is_deciding, deciding(case, stream), background(case, stream))

    return draw


def unmistakable(pattern: Pattern, infinity: float = np.inf) -> Pattern:
    """Infinite, where the bound for f16 steps would hide the loss of any finite element."""

    def draw(case: Case, stream: Stream) -> Array:
        is_hidden = case.dtype is F16 and line_length(case) > _F16_TERMS
        return (constant(infinity) if is_hidden else pattern)(case, stream)

    return draw


def planted(background: Pattern, groups: Sequence[ArrayLike] = ()) -> Pattern:
    """The lines take turns to hold a group of values, each time one place further along.

    Without groups, they hold the type's edge values one by one.
    """

    def draw(case: Case, stream: Stream) -> Array:
        lines, values = background(case, stream), groups or list(_edges(case))
        for turn, group in enumerate(values):
            own = lines[turn :: len(values)]
            rows = np.arange(len(own))
            for offset, value in enumerate(np.ravel(group)):
                own[rows, (rows + offset) % lines.shape[1]] = value
        return lines

    return draw


def level(case: Case, stream: Stream) -> Array:
    """Each line is one of the type's edge values throughout."""
    return np.resize(_edges(case), line_count(case))[:, None].repeat(line_length(case), 1)


def _edges(case: Case) -> Array:
    return load(case.operands[0], edge_values(case.dtype))


ANYWHERE = band(0, 1)
ONE_SIGN = by_turns(band(0.8, 1), band(0, 0.2))
INFINITE_NEEDLE = needle(constant(1), constant(np.inf))
"""For a long line of bf16, whose bounds would hide the loss of any finite element."""
