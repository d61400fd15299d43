"""The specification's steps: unnormalize, round or weigh, pad, blend, store.

Between `load` and `store` an image is (batch, *lengths, channel), a grid is one (batch, point)
array per axis, and a result is (batch, point, channel).
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from verif.core.dtypes import Array
from verif.core.tensor import Shape
from verif.ops.grid_sample.attributes import Axis, Plan
from verif.ops.kit.arithmetic.interpolation import cubic_weights

CUBIC_COEFFICIENT = -0.75
REACH = 4
"""This many pixels outside the image, no kernel touches it."""


class Taps(NamedTuple):
    """For one axis, the indices that each point reads and their weights, as (tap, batch, point)."""

    indices: Array
    weights: Array


def load(plan: Plan, image: Array) -> Array:
    """Each axis gains a zero at its end, for taps outside the image to read."""
    pixels = image if plan.channels_last else np.moveaxis(image, 1, -1)
    return np.pad(pixels, [(0, 0), *[(0, 1)] * len(plan.axes), (0, 0)])


def components(grid: Array) -> list[Array]:
    """The grid's values for each axis, outermost first."""
    points = grid.astype(np.float64).reshape(len(grid), math.prod(grid.shape[1:-1]), grid.shape[-1])
    return list(np.moveaxis(points, -1, 0)[::-1])


def unnormalize(axis: Axis, normalized: Array) -> Array:
    """Pixel coordinates, which are on a tie only if the true coordinate is."""
    offset = normalized * (axis.span / 2)
    at = axis.centre + offset
    absorbed = (at == axis.centre) & (offset != 0)
    return np.where(absorbed, np.nextafter(at, np.copysign(np.inf, offset)), at)


def reflect(axis: Axis, at: Array) -> Array:
    """Mirror at the coordinates of grid values -1 and 1 until between them."""
    if axis.span == 0:
        return np.zeros(at.shape)
    first = axis.centre - axis.span / 2
    folded = first + axis.span - np.abs((at - first) % (2 * axis.span) - axis.span)
    return np.where(np.abs(at - axis.centre) <= axis.span / 2, at, folded)


def pad_point(plan: Plan, axis: Axis, at: Array) -> Array:
    """Bring a point near the image. Clamping it to the image itself is another cubic."""
    if plan.padding == "reflection":
        return reflect(axis, at)
    return np.asarray(np.clip(at, -REACH, axis.length - 1 + REACH))


def weigh(plan: Plan, at: Array, a: float = CUBIC_COEFFICIENT) -> Taps:
    """The linear or cubic kernel around each point."""
    offsets = np.arange(2) if plan.kernel == "linear" else np.arange(-1, 3)
    indices = np.floor(at) + offsets[:, None, None]
    distance = np.abs(at - indices)
    if plan.kernel == "linear":
        return Taps(indices, 1 - distance)
    return Taps(indices, cubic_weights(distance, a))


def pad_taps(plan: Plan, axis: Axis, indices: Array) -> Array:
    """Where each tap reads in a loaded image."""
    if plan.padding == "reflection":
        indices = reflect(axis, indices)
    elif plan.padding == "border":
        indices = np.clip(indices, 0, axis.length - 1)
    return np.where((indices >= 0) & (indices < axis.length), indices, axis.length).astype(np.intp)


def merge(taps: Taps) -> Taps:
    """Give a pixel that is read twice one weight, so that an infinity does not cancel itself."""
    weights = taps.weights.copy()
    for kept, other in combinations(range(len(weights)), 2):
        moved = weights[other] * (taps.indices[kept] == taps.indices[other])
        weights[kept] += moved
        weights[other] -= moved
    return Taps(taps.indices, weights)


def pick(pixels: Array, indices: Sequence[Array]) -> Array:
    """One pixel for each point. Values are only moved, so every bit survives."""
    return np.asarray(pixels[(np.arange(len(pixels))[:, None], *indices)])


def blend(pixels: Array, taps: Sequence[Taps]) -> Array:
    """The weighted sum. A tap of weight zero is not read, even if it is NaN."""
    total = np.zeros(())
    with np.errstate(invalid="ignore"):
        for indices, weight in _corners(taps):
            total = total + np.where(weight == 0, 0, weight * pick(pixels, indices))
    return total


def store(plan: Plan, result: Array, shape: Shape) -> Array:
    ordered = result if plan.channels_last else np.moveaxis(result, -1, 1)
    return np.ascontiguousarray(ordered).reshape(shape)


@dataclass(frozen=True)
class Steps:
    """The steps in order. Replacing one gives another reading, or a faulty implementation."""

    load: Callable[[Plan, Array], Array] = load
    components: Callable[[Array], list[Array]] = components
    unnormalize: Callable[[Axis, Array], Array] = unnormalize
    pad_point: Callable[[Plan, Axis, Array], Array] = pad_point
    round: Callable[[Array], Array] = np.rint
    weigh: Callable[[Plan, Array], Taps] = weigh
    pad_taps: Callable[[Plan, Axis, Array], Array] = pad_taps
    store: Callable[[Plan, Array, Shape], Array] = store

    def nearest(self, plan: Plan, axis: Axis, at: Array) -> Array:
        return self.pad_taps(plan, axis, self.round(self.pad_point(plan, axis, at)))

    def taps(self, plan: Plan, axis: Axis, at: Array) -> Taps:
        indices, weights = self.weigh(plan, self.pad_point(plan, axis, at))
        return merge(Taps(self.pad_taps(plan, axis, indices), weights))

    def locate(self, plan: Plan, grid: Array) -> list[Array]:
        pairs = zip(plan.axes, self.components(grid), strict=True)
        return [self.unnormalize(axis, normalized) for axis, normalized in pairs]

    def sample(self, plan: Plan, image: Array, grid: Array, shape: Shape) -> Array:
        """The output: in the image's type for nearest, otherwise in float64 and not yet rounded."""
        pixels = self.load(plan, image)
        points = zip(plan.axes, self.locate(plan, grid), strict=True)
        if plan.kernel == "nearest":
            result = pick(pixels, [self.nearest(plan, axis, at) for axis, at in points])
        else:
            result = blend(pixels, [self.taps(plan, axis, at) for axis, at in points])
        return self.store(plan, result, shape)


EXACT = Steps()


def _corners(taps: Sequence[Taps]) -> Iterator[tuple[Sequence[Array], Array]]:
    """Each combination of one tap per axis."""
    for corner in product(*(zip(*each, strict=True) for each in taps)):
        indices, weights = zip(*corner, strict=True)
        yield indices, np.prod(weights, axis=0)[..., None]
