"""Input data: the image, and grids aimed at the places where implementations differ."""

import numpy as np
from numpy.typing import ArrayLike

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.ops.grid_sample.attributes import Axis, GridSample, grid_limit, plan_of
from verif.ops.kit.arithmetic.interpolation import fill_image

_MIXED = ("ties", "ties", "centres", "near_ties", "borders", "just_outside", "far")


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
    elsewhere = "dyadic" if kind == "dyadic" else "inside"
    columns = []
    for index, axis in enumerate(axes):
        column = _draw(elsewhere, axis, count, stream)
        aimed = (turn == index) | (turn == len(axes))
        column[aimed] = _draw(kind, axis, int(aimed.sum()), stream)
        columns.append(column)
    return np.stack(columns[::-1], axis=1)


def _draw(kind: str, axis: Axis, count: int, stream: Stream) -> Array:
    """Some grid values for one axis."""
    span = max(axis.span, 1)  # Where it is zero, any width will do for a pixel.
    pixel = 2 / span
    values: Array

    def each_of(choices: ArrayLike) -> Array:
        """In random order, and all of them if the count allows, whatever the seed."""
        palette = np.asarray(choices, np.float64)
        return palette.take(stream.permutation(max(count, len(palette)))[:count], mode="wrap")

    def either_sign(sizes: ArrayLike) -> Array:
        return each_of(np.append(sizes, np.negative(sizes)))

    def normalized(at: Array) -> Array:
        return 2 * (at - axis.centre) / span

    match kind:
        case "inside":
            # One in each equal part of the range, so that no seed misses the end of a long axis.
            values = 2 * (stream.permutation(count) + stream.uniform(count)) / count - 1
        case "spread":
            values = 1.5 * _draw("inside", axis, count, stream)
        case "centres":
            values = normalized(each_of(np.arange(-2, axis.length + 2)))
        case "ties":
            values = normalized(each_of(np.arange(-3, axis.length + 2) + 0.5))
        case "near_ties":  # For coordinates with too few fraction bits.
            ties = each_of(np.arange(-1, axis.length) + 0.5)
            values = normalized(ties + either_sign(np.ldexp(1.0, np.arange(-18, -3))))
        case "borders":
            # The ends of the range with their neighbours in both types, the end pixels, the middle.
            ends = [1, 1 - 2.0**-24, 1 + 2.0**-23, 1 - 2.0**-11, 1 + 2.0**-10]
            values = either_sign([*ends, axis.centre * pixel, 0])
        case "just_outside":
            beyond = each_of(np.arange(10) / 4) + stream.uniform(count, 0, 0.25)
            values = either_sign([1]) * (axis.centre + beyond) * pixel
        case "far":  # Up to twenty reflections away.
            values = either_sign([2, 4, 6, 8, 10, 22, 40]) + stream.uniform(count, -1, 1)
        case "wrapping":  # Coordinates that fall inside the image when cut to 7 to 16 bits.
            wraps = either_sign(np.ldexp(1.0, np.arange(7, 17)))
            values = wraps * pixel + stream.uniform(count, -1, 1)
        case "huge":  # Beyond float32's whole numbers and 32-bit integers.
            values = either_sign([*np.ldexp(pixel, [24, 31, 32, 33]), 1e9])
        case "vast":  # Beyond 64-bit integers.
            values = either_sign([*np.ldexp(pixel, [63, 64]), 1e30])
        case "dyadic":  # Float32 holds their coordinates and weights exactly.
            values = each_of(np.arange(-22, 23) / 16)
        case "mixed":
            each = -(-count // len(_MIXED))
            values = each_of(np.concatenate([_draw(part, axis, each, stream) for part in _MIXED]))
        case "non_finite":
            values = each_of([np.nan, np.inf, -np.inf])
    return values
