"""Operands. Floats lie on one grid, so that a single product of matrices sums them exactly.

Besides `distinct`, `extremes` and `special`, the patterns are:

- `aligned`, `opposed`: large factors, whose products are all positive, or all negative.
- `small`: integers within 3 of the zero point. `halfway`: within 1, and a bias of ±7984.
- `boundaries`: equal weights, and inputs that put each result just past a half step.
- `huge`, `tiny`: a float input at the top of its type's range, or partly subnormal.
- `sparse`: a float input that is mostly zero, and no bias, so that most sums have a term or none.
"""

import math
from collections.abc import Sequence

import numpy as np

from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, extremes, special
from verif.core.dtypes import Array, Arrays
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.dot_products.reference import Product, sum_factor, sum_limit, terms_of
from verif.ops.kit.arithmetic.quantization import real_range, saturated, scale_of

Range = tuple[int, int]
HALFWAY_SUM, HALFWAY_FACTOR = 7984, 1583594044 / 2**40
"""Their product is 11.4991, which double rounding makes 12."""
BOUNDARY_TERMS, _BOUNDARY_WEIGHT = 16, 119
BOUNDARY_FACTOR = (1 + 6e-6) / (BOUNDARY_TERMS * _BOUNDARY_WEIGHT)
"""Makes a sum a little more than the mean of its inputs. Rounded or cut to 15 or 16 significant
bits, the factor makes it a little less.
"""
_BOUNDARY_MEANS = (84, 120)
"""From 84 on, the distance to the half step is more than double rounding can bridge."""
_NEAR_ZERO = {"small": 3, "halfway": 1}
_SIGNS = {"aligned": 1, "opposed": -1}
_LARGE = 0.6
"""Of its range, the least that a factor of an aligned product has."""
_EXACT_BITS = 50
_SPREAD = 2.2
"""The standard deviations of a sum that fit in the output."""


def fill(case: Case, stream: Stream) -> Arrays:
    if case.data == "boundaries":
        is_possible = len(case.operands) == 2 and case.operands[0].size
        require(is_possible, "boundaries data needs an input that is not empty, and no bias")
        return _boundaries(case, stream)
    return (_floats if case.dtype.is_float else _integers)(case, stream)


def drawn_ranges(data: TensorSpec, weights: TensorSpec, pattern: str) -> list[Range]:
    """For quantized operands, the least and the greatest value, less the zero point."""
    if pattern in _NEAR_ZERO:
        return [(-_NEAR_ZERO[pattern], _NEAR_ZERO[pattern])] * 2
    ranges = []
    for spec in (data, weights):
        zero = spec.stored_zero
        is_symmetric = spec is weights and spec.dtype.lowest == -128 and zero == 0
        low, high = int(spec.dtype.lowest) + is_symmetric - zero, int(spec.dtype.highest) - zero
        if pattern in _SIGNS:
            is_negative = spec is weights and _SIGNS[pattern] < 0
            low, high = (low, int(_LARGE * low)) if is_negative else (int(_LARGE * high), high)
        ranges.append((low, high))
    return ranges


def usual_sum(call: Call[Product], ranges: Sequence[Range]) -> float:
    """How large sums get, when each factor is uniform in its range."""
    mean = math.prod((low + high) / 2 for low, high in ranges)
    square = math.prod((low * low + low * high + high * high) / 3 for low, high in ranges)
    terms = max(call.attributes.real_terms(call), 1)
    return max(1.3 * terms * abs(mean) + _SPREAD * math.sqrt(terms * (square - mean * mean)), 1)


def _narrowed(case: Case, ranges: Sequence[Range]) -> list[Range]:
    """Where given scales would saturate most results, or a sum could overflow."""
    (output,) = case.outputs
    fitting = max(map(abs, real_range(output))) / float(scale_of(output))
    excess = usual_sum(case, ranges) * float(np.median(sum_factor(case))) / fitting
    largest = terms_of(case) * math.prod(max(-low, high) for low, high in ranges)
    divisor = math.sqrt(max(excess if excess > 2 else 1, 2 * largest / sum_limit(case).min()))
    return [(math.floor(low / divisor), math.ceil(high / divisor)) for low, high in ranges]


def _integers(case: Case, stream: Stream) -> Arrays:
    data, weights, *bias = case.operands
    values, ranges = [], drawn_ranges(data, weights, case.data)
    if case.data == USUAL_DATA and not case.expects_refusal:
        ranges = _narrowed(case, ranges)
    for spec, ends in zip((data, weights), ranges, strict=True):
        if case.data == "extremes":
            values.append(np.maximum(extremes(spec, stream), saturated(spec, np.array(ends[0]))))
        else:
            values.append(saturated(spec, stream.integers(spec.size, *ends).reshape(spec.shape)))
    (output,) = case.outputs
    for spec in bias:
        reach = (output.dtype.highest - output.dtype.lowest) / 8 * scale_of(output) / scale_of(spec)
        reach = np.minimum(reach, sum_limit(case) / 4)
        sizes = HALFWAY_SUM if case.data == "halfway" else reach * stream.uniform(spec.size, 0.1, 1)
        values.append(spec.dtype.from_real(sizes * np.resize((1, -1), spec.size)))
    return values


def _boundaries(case: Case, stream: Stream) -> Arrays:
    """The inputs of each row are half k and half k + 1. Every other row is negated."""
    data, weights = case.operands
    rows = data.shape[0]
    row_length = data.size // rows
    first_half = np.arange(row_length) < row_length // 2
    sizes = stream.integers(rows, *_BOUNDARY_MEANS)[:, None] + first_half
    steps = sizes * np.resize((1, -1), (rows, 1))
    return [
        saturated(data, steps.reshape(data.shape)),
        saturated(weights, np.full(weights.shape, _BOUNDARY_WEIGHT)),
    ]


def _floats(case: Case, stream: Stream) -> Arrays:
    data, weights, *bias = case.operands
    dtype, terms = case.dtype, max(terms_of(case), 1)
    bits = min(dtype.fraction_bits + 1, (_EXACT_BITS - terms.bit_length()) // 2)

    def draw(spec: TensorSpec, limit: float) -> Array:
        """Multiples of one power of two, up to `limit`."""
        least = int(_LARGE * 2**bits) if case.data in _SIGNS else 1 - 2**bits
        steps = stream.integers(spec.size, least, 2**bits - 1).reshape(spec.shape)
        return np.asarray(steps * (limit / 2**bits))

    # So that sums are as large as relu6's upper limit, however many terms they have.
    data_limit, weight_limit = 4.0, 2.0 ** (1 - (terms // 4).bit_length() // 2)
    if case.data == "huge":
        data_limit, weight_limit = 2.0 ** math.frexp(dtype.highest)[1], 2.0**-6
    elif case.data == "tiny":
        data_limit, weight_limit = 4 * dtype.smallest_normal, 2.0**12
    elif case.data in _SIGNS:
        weight_limit = _SIGNS[case.data]
    values = [draw(data, data_limit), draw(weights, weight_limit)]
    values += [draw(spec, 4.0) for spec in bias]

    if case.data == "special":
        planted = dtype.to_real(special(data, stream))
        values[0] = np.where(np.isfinite(planted) & (planted != 0), values[0], planted)
        values[1].flat[::5] = 0
    elif case.data == "sparse":
        values[0].flat[stream.permutation(data.size)[1 + data.size // terms :]] = -0.0
    if case.data != "tiny":
        values = [np.where((x != 0) & (np.abs(x) < dtype.smallest_normal), 0, x) for x in values]
    return [dtype.from_real(each) for each in values]
