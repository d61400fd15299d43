"""Input values, inside the range for which TOSA defines a result."""

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays
from verif.ops.conversions.rescale.reference import ends_of, factor_for
from verif.ops.kit.palettes import edge_values

REPORTED_VALUE = 7984
"""Under the reported factor it is 11.4991: single rounding gives 11, and double rounding 12."""
_HALVES = 12


def fill(case: Case, stream: Stream) -> Arrays:
    (spec,), (source, _) = case.operands, ends_of(case)
    if case.expects_refusal:
        return [np.ones(spec.shape, spec.dtype.storage)]
    if case.data == "every":
        low, high = source.limits
        centred = np.resize(np.arange(low, high + 1), spec.shape) - source.zero_point
    elif case.data == "reported":
        centred = np.resize(np.outer((1, -1), REPORTED_VALUE + np.arange(-2, 3)), spec.shape)
    else:
        centred = _drawn(case, stream)
    reach = _reach(case)
    return [source.written(np.clip(centred, -reach, reach - 1) + source.zero_point)]


def _reach(case: Case) -> Array:
    multiplier, shift = factor_for(case)
    if case.dtype.is_quantized or case.attributes.scale32:
        return np.asarray(np.int64(1) << (shift - 1))
    largest = np.ldexp(2.0**31 - 2**17, shift) / np.maximum(multiplier, 1)
    return np.asarray(np.minimum(largest, 2**47)).astype(np.int64)


def _drawn(case: Case, stream: Stream) -> Array:
    """Centred values. `mixed` has three kinds of row: anywhere, next to a tie, and edge values."""
    (spec,), (source, output), factor = case.operands, ends_of(case), factor_for(case)

    def uniform(low: Array | float, high: Array | float) -> Array:
        return np.asarray(low + (high - low) * stream.uniform(spec.size).reshape(spec.shape))

    ratio = np.ldexp(np.maximum(factor.multiplier, 1), -factor.shift)
    least, most = (limit - source.zero_point for limit in source.limits)
    low, high = (1.1 * (limit - output.zero_point) for limit in output.limits)
    anywhere = uniform(np.maximum((low - 9) / ratio, least), np.minimum((high + 9) / ratio, most))
    if case.data == "distinct":
        return np.rint(anywhere).astype(np.int64)
    halves = np.floor(np.fmod(uniform(-1, 1) * most * ratio, _HALVES)) + 0.5
    near_ties = np.clip(halves / ratio + np.rint(uniform(-1, 1)), least, most)
    length = spec.shape[-1] if spec.shape else 1
    row, column = np.divmod(np.arange(spec.size).reshape(spec.shape), length)
    edges = source.read(edge_values(spec.dtype)) - source.zero_point
    kinds = [anywhere, near_ties, edges[(row // 3 * length + column) % len(edges)]]
    return np.asarray(np.rint(np.choose(row % 3, kinds)).astype(np.int64))
