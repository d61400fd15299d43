"""Input data: the image, and grids aimed at the places where implementations differ."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.ops.grid_sample.attributes import Axis, GridSample, grid_limit, plan_of
from verif.ops.kit.arithmetic.interpolation import fill_image

Draw = Callable[[Axis, int, Stream], Array]
"""Some grid values for one axis."""


def fill(case: Case[GridSample], stream: Stream) -> Arrays:
    grid, plan = case.operands[1], plan_of(case)
    image = fill_image(case, stream, is_blended=plan.kernel != "nearest")
    if case.expects_refusal and not case.advisory:
        points = stream.uniform(grid.size, -1, 1)
    else:
        points = _points(case.attributes.grid, plan.axes, grid.size // len(plan.axes), stream)
    if not case.expects_refusal:
        limits = np.array([min(grid_limit(plan, a), grid.dtype.highest) for a in plan.axes[::-1]])
        points = np.clip(points, -limits, limits)
    return [image, grid.dtype.from_real(points).reshape(grid.shape)]


def _points(kind: str, axes: tuple[Axis, ...], count: int, stream: Stream) -> Array:
    """Points take turns: of the kind on one axis and inside on the others, then on all axes."""
    turn = np.arange(count) % (len(axes) + 1)
    elsewhere = _dyadic if kind == "dyadic" else _inside
    columns = []
    for index, axis in enumerate(axes):
        column = elsewhere(axis, count, stream)
        aimed = (turn == index) | (turn == len(axes))
        column[aimed] = KINDS[kind](axis, int(aimed.sum()), stream)
        columns.append(column)
    return np.stack(columns[::-1], axis=1)


def _inside(axis: Axis, count: int, stream: Stream) -> Array:
    """One value in each equal part of the range, so that no seed misses the end of a long axis."""
    return np.asarray(2 * (stream.permutation(count) + stream.uniform(count)) / count - 1)


def _spread(axis: Axis, count: int, stream: Stream) -> Array:
    return 1.5 * _inside(axis, count, stream)


def _centres(axis: Axis, count: int, stream: Stream) -> Array:
    return _normalize(axis, _each_of(np.arange(-2, axis.length + 2), count, stream))


def _ties(axis: Axis, count: int, stream: Stream) -> Array:
    return _normalize(axis, _each_of(np.arange(-3, axis.length + 2) + 0.5, count, stream))


def _near_ties(axis: Axis, count: int, stream: Stream) -> Array:
    """From 2**-4 to 2**-18 pixels off a tie, for coordinates with too few fraction bits."""
    ties = _each_of(np.arange(-1, axis.length) + 0.5, count, stream)
    return _normalize(axis, ties + _either_sign(np.ldexp(1.0, np.arange(-18, -3)), count, stream))


def _borders(axis: Axis, count: int, stream: Stream) -> Array:
    """The ends of the range with their neighbours in both types, the end pixels and the middle."""
    ends = [1, 1 - 2.0**-24, 1 + 2.0**-23, 1 - 2.0**-11, 1 + 2.0**-10]
    return _either_sign([*ends, axis.centre * _pixel(axis), 0], count, stream)


def _just_outside(axis: Axis, count: int, stream: Stream) -> Array:
    beyond = _each_of(np.arange(10) / 4, count, stream) + stream.uniform(count, 0, 0.25)
    return np.asarray(_either_sign([1], count, stream) * (axis.centre + beyond) * _pixel(axis))


def _far(axis: Axis, count: int, stream: Stream) -> Array:
    """Up to twenty reflections away."""
    return _either_sign([2, 4, 6, 8, 10, 22, 40], count, stream) + stream.uniform(count, -1, 1)


def _wrapping(axis: Axis, count: int, stream: Stream) -> Array:
    """Coordinates that fall inside the image when cut to between 7 and 16 bits."""
    wraps = _either_sign(np.ldexp(1.0, np.arange(7, 17)), count, stream)
    return np.asarray(wraps * _pixel(axis) + stream.uniform(count, -1, 1))


def _huge(axis: Axis, count: int, stream: Stream) -> Array:
    """Coordinates beyond float32's whole numbers and 32-bit integers."""
    return _either_sign([*np.ldexp(_pixel(axis), [24, 31, 32, 33]), 1e9], count, stream)


def _vast(axis: Axis, count: int, stream: Stream) -> Array:
    """Coordinates beyond 64-bit integers."""
    return _either_sign([*np.ldexp(_pixel(axis), [63, 64]), 1e30], count, stream)


def _dyadic(axis: Axis, count: int, stream: Stream) -> Array:
    """Multiples of 1/16, whose coordinates and weights float32 holds exactly."""
    return _each_of(np.arange(-22, 23) / 16, count, stream)


def _mixed(axis: Axis, count: int, stream: Stream) -> Array:
    kinds = (_ties, _ties, _centres, _near_ties, _borders, _just_outside, _far)
    each = -(-count // len(kinds))
    return _each_of(np.concatenate([kind(axis, each, stream) for kind in kinds]), count, stream)


def _non_finite(axis: Axis, count: int, stream: Stream) -> Array:
    return _each_of([np.nan, np.inf, -np.inf], count, stream)


# fmt: off
_DRAWS: tuple[Draw, ...] = (
    _inside, _spread, _centres, _ties, _near_ties, _borders, _just_outside, _far, _wrapping, _huge,
    _vast, _dyadic, _mixed, _non_finite,
)
# fmt: on
KINDS = {draw.__name__.removeprefix("_"): draw for draw in _DRAWS}


def _pixel(axis: Axis) -> float:
    """One pixel's width in grid units. Where the span is zero any width will do."""
    return 2 / max(axis.span, 1)


def _normalize(axis: Axis, at: Array) -> Array:
    return 2 * (at - axis.centre) / max(axis.span, 1)


def _each_of(values: ArrayLike, count: int, stream: Stream) -> Array:
    """In random order, and all of them if the count allows, whatever the seed."""
    palette = np.asarray(values, np.float64)
    return np.asarray(palette[stream.permutation(max(count, len(palette)))[:count] % len(palette)])


def _either_sign(sizes: ArrayLike, count: int, stream: Stream) -> Array:
    return _each_of(np.append(sizes, np.negative(sizes)), count, stream)
