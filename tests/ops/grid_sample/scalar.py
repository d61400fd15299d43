"""GridSample one point at a time, in any number type. Shares nothing with the reference."""

import math
from itertools import product

import numpy as np


def sample(image, grid, method, number, folded=False):
    """For a channels-first image. `folded` maps coordinates with one product and one sum."""
    batch, channels, *lengths = image.shape
    result = np.empty((batch, channels, *grid.shape[1:-1]))
    for n, *where in np.ndindex(grid.shape[:-1]):
        values = [number(float(value)) for value in grid[n, *where][::-1]]
        taps = [
            _taps(_coordinate(value, length, method, folded), length, method)
            for value, length in zip(values, lengths, strict=True)
        ]
        totals = [number(0)] * channels
        for corner in product(*taps):
            indices, weights = zip(*corner, strict=True)
            if None not in indices:
                weight, pixel = math.prod(weights), image[n, :, *indices].tolist()
                totals = [t + weight * number(p) for t, p in zip(totals, pixel, strict=True)]
        result[n, :, *where] = totals
    return result


def _coordinate(value, length, method, folded):
    while method.padding == "reflection" and abs(value) > 1:
        value = (2 if value > 0 else -2) - value
    if folded:
        return (value * (length - method.align_corners) + (length - 1)) / 2
    if method.align_corners:
        return (value + 1) / 2 * (length - 1)
    return ((value + 1) * length - 1) / 2


def _taps(x, length, method):
    whole = math.floor(x)
    t = x - whole
    if method.kernel == "nearest":
        taps = [(round(x), 1)]
    elif method.kernel == "linear":
        taps = [(whole, 1 - t), (whole + 1, t)]
    else:
        weights = (_outer(1 + t), _inner(t), _inner(1 - t), _outer(2 - t))
        taps = zip(range(whole - 1, whole + 3), weights, strict=True)
    return [(_index(index, length, method), weight) for index, weight in taps]


def _inner(d):
    return ((5 * d - 9) * d * d + 4) / 4


def _outer(d):
    return (((15 - 3 * d) * d - 24) * d + 12) / 4


def _index(index, length, method):
    if method.padding == "zeros":
        return index if 0 <= index < length else None
    if method.padding == "border" or length == 1:
        return min(max(index, 0), length - 1)
    forth = list(range(length))
    period = forth + (forth[-2:0:-1] if method.align_corners else forth[::-1])
    return period[index % len(period)]
