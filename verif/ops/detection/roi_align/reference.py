"""Each region is cut into bins, and each bin pools a grid of bilinear samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected, within
from verif.core.attributes import Attributes, Float32
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.ops.kit.types import F32

_COORDINATE_ROUNDINGS = 16
_SAMPLE_ROUNDINGS = 8


class RoiAlign(Attributes):
    output_height: int = 1
    output_width: int = 1
    sampling_ratio: int = 0
    """Samples along each side of a bin. At 0, there are as many as the side has pixels."""
    spatial_scale: Float32 = 1.0
    mode: Literal["avg", "max"] = "avg"
    coordinate_transformation_mode: Literal["half_pixel", "output_half_pixel"] = "half_pixel"
    """The first moves each corner back by half a pixel. The second makes no side shorter than 1."""


@dataclass(frozen=True)
class Side:
    """Of a region, in pixels."""

    start: float
    length: float
    bins: int
    samples: int
    """In each bin."""
    slack: float
    """How far float32 can move a sample."""
    other_samples: int
    """What float32 may make of `samples`, where a bin's side is next to a whole number."""


class Taps(NamedTuple):
    """Along one axis. Each has a row for each bin, and a column for each of its samples."""

    positions: tuple[Array, Array]
    weights: tuple[Array, Array]
    """Zero for a sample that is more than a pixel outside."""
    is_at_the_brink: Array
    """Whether float32 can put it on either side of that limit."""


Sides = Callable[[RoiAlign, Array], list[Side]]


def sides_of(own: RoiAlign, roi: Array) -> list[Side]:
    """The height and the width of a region (x1, y1, x2, y2)."""
    x1, y1, x2, y2 = map(float, roi)
    return [_side(own, y1, y2, own.output_height), _side(own, x1, x2, own.output_width)]


def _side(own: RoiAlign, first: float, last: float, bins: int) -> Side:
    is_shifted = own.coordinate_transformation_mode == "half_pixel"
    scale = float(np.float32(own.spatial_scale))
    start, end = (corner * scale - 0.5 * is_shifted for corner in (first, last))
    length = end - start if is_shifted else max(end - start, 1.0)
    slack = _COORDINATE_ROUNDINGS * FLOAT32_ROUNDING * (max(abs(start), abs(end)) + 1)
    samples = other = own.sampling_ratio or math.ceil(length / bins)
    steps = np.array([first * scale, last * scale, start, end, end - start, length / bins])
    if not own.sampling_ratio and (steps.astype(np.float32) != steps).any():
        fewer, more = (max(math.ceil((length + off) / bins), 0) for off in (-slack, slack))
        other = fewer if fewer != samples else more
    return Side(start, length, bins, samples, slack, other)


def _taps(side: Side, samples: int, pixels: int) -> Taps:
    fractions = np.arange(side.bins)[:, None] + (np.arange(samples) + 0.5) / samples
    at = side.start + fractions * side.length / side.bins
    is_inside = (at >= -1) & (at <= pixels)
    is_at_the_brink = np.minimum(np.abs(at + 1), np.abs(at - pixels)) <= side.slack
    at = np.clip(at, 0, pixels - 1)
    low = np.floor(at).astype(np.int64)
    weights = (1 - (at - low)) * is_inside, (at - low) * is_inside
    return Taps((low, np.minimum(low + 1, pixels - 1)), weights, is_at_the_brink)


def _pooled(
    mode: str, image: Array, sides: list[Side], samples: tuple[int, ...], of_taps: bool
) -> tuple[Array, Array]:
    """One region's result, [C, bins, bins], and its error."""
    shape = (len(image), sides[0].bins, sides[1].bins)
    if not all(samples):
        return np.zeros(shape), np.zeros(shape)
    rows, columns = map(_taps, sides, samples, image.shape[1:])
    terms = (
        image[:, y[:, None, :, None], x[None, :, None, :]]
        * (down[:, None, :, None] * across[None, :, None, :])
        for y, down in zip(rows.positions, rows.weights, strict=True)
        for x, across in zip(columns.positions, columns.weights, strict=True)
    )
    values, count = next(terms), math.prod(samples)
    for term in terms:
        values = np.maximum(values, term) if of_taps else values + term
    values = values.reshape(*shape, count)
    is_at_the_brink = rows.is_at_the_brink[:, None, :, None] | columns.is_at_the_brink[:, None, :]
    if mode == "avg":  # A running sum has one order on every processor.
        pooled, doubtful = np.cumsum(values, -1)[..., -1] / count, is_at_the_brink.mean((2, 3))
    else:
        pooled, doubtful = values.max(-1), is_at_the_brink.any((2, 3))
    moved = 2 * (sides[0].slack + sides[1].slack)
    rounded = (_SAMPLE_ROUNDINGS + count * (mode == "avg")) * FLOAT32_ROUNDING
    largest = np.abs(image).max((1, 2), keepdims=True)
    return pooled + 0.0, largest * (moved + rounded + doubtful) + 4 * F32.smallest_normal


def aligned(
    case: Case[RoiAlign], operands: Arrays, sides: Sides = sides_of, of_taps: bool = False
) -> list[Expected]:
    """With `of_taps`, a sample is the largest of its four weighted pixels, and not their sum."""
    own, dtype = case.attributes, case.dtype
    images, rois = map(dtype.to_real, operands[:2])
    regions = [sides(own, roi) for roi in rois]

    def expected(counts: list[tuple[int, ...]]) -> Expected:
        exact, error = np.zeros((2, *case.outputs[0].shape))
        for at, (batch, region) in enumerate(zip(operands[2], regions, strict=True)):
            exact[at], error[at] = _pooled(own.mode, images[batch], region, counts[at], of_taps)
        return within(exact, error, dtype)

    choices = [list(product(*((s.samples, s.other_samples) for s in each))) for each in regions]
    distinct = dict.fromkeys(tuple(each[choice] for each in choices) for choice in range(4))
    first, *others = (expected(list(counts)) for counts in distinct)
    return [Expected(first.values, tuple(each.intervals[0] for each in (first, *others)))]
