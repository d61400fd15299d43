"""The reference of local_response_norm in both conventions, and its bound."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Expected
from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.rule import require
from verif.ops.kit.arithmetic.bounds import finite_sizes
from verif.ops.kit.arithmetic.elementary import expm1, log, power
from verif.ops.kit.arithmetic.exact_sums import exact_sums
from verif.ops.kit.arithmetic.half_precision import accumulated_in_f16
from verif.ops.kit.arithmetic.steps import Arithmetic, load
from verif.ops.kit.calls import input_shape
from verif.ops.kit.slabs import in_slabs
from verif.ops.kit.types import F16, F32
from verif.ops.normalization import bound
from verif.ops.normalization.lines import Lines, along


class BySize(Attributes):
    """ONNX's way. The channels are on axis 1."""

    size: int
    """The channels in a window. An even one reaches further up than down."""
    alpha: Float32 = float(np.float32(1e-4))
    """Multiplies the sum of the squares, divided by size."""
    beta: Float32 = 0.75
    """The exponent."""
    bias: Float32 = 1.0
    """Added before the power is taken."""


class ByRadius(Attributes):
    """TensorFlow's and TFLite's way. The channels are on the last axis."""

    radius: int
    """The channels on each side of the element's own."""
    alpha: Float32 = 1.0
    """Multiplies the sum of the squares."""
    beta: Float32 = 0.5
    """The exponent."""
    bias: Float32 = 1.0
    """Added before the power is taken."""


class Response(NamedTuple):
    """What both ways come to: x / (bias + weight * the window's sum of squares) ^ beta."""

    below: int
    above: int
    weight: float
    bias: float
    beta: float


def is_by_size(call: Call) -> bool:
    return isinstance(call.attributes, BySize)


def response_of(call: Call[BySize | ByRadius]) -> Response:
    own = call.attributes
    if isinstance(own, BySize):
        return Response(
            (own.size - 1) // 2, own.size // 2, own.alpha / own.size, own.bias, own.beta
        )
    return Response(own.radius, own.radius, own.alpha, own.bias, own.beta)


def channel_lines(call: Call) -> Lines:
    return along(input_shape(call), [1 if is_by_size(call) else -1])


def _window_sums(response: Response, squares: Array) -> Array:
    channels = squares.shape[1]
    below, above = min(response.below, channels), min(response.above, channels)

    def add(part: Array) -> Array:
        padded = np.pad(part, ((0, 0), (below, above)))
        return np.asarray(sum(padded[:, at : at + channels] for at in range(below + above + 1)))

    return exact_sums(add, below + above + 1, squares)


def bases_of(response: Response, matrix: Array) -> Array:
    return np.asarray(response.bias + response.weight * _window_sums(response, np.square(matrix)))


def normalized(
    case: Case,
    data: Array,
    read: Callable[[Call], Response] = response_of,
    bases: Callable[[Response, Array], Array] = bases_of,
) -> Array:
    response, lines = read(case), channel_lines(case)
    matrix = lines.of(data)
    with np.errstate(all="ignore"):
        divisors = in_slabs(power, bases(response, matrix), np.asarray(response.beta))
        return lines.restored(matrix / divisors, data.shape)


def reach(case: Case, centres: Arrays, radii: Arrays) -> Array:
    """A divisor is monotone in the sizes of its window's elements."""
    response, lines = response_of(case), channel_lines(case)
    sizes, moves = lines.of(np.abs(centres[0])), lines.of(radii[0])
    ends = (np.maximum(sizes - moves, 0), sizes, sizes + moves)
    bases = np.array([bases_of(response, each) for each in ends])
    require((bases > 0).all(), "a base must not be near zero")
    first, middle, last = in_slabs(power, bases, np.asarray(-response.beta))
    moved = moves * middle + (sizes + moves) * np.maximum(abs(first - middle), abs(last - middle))
    return lines.restored(moved, input_shape(case))


def _base_errors(case: Case, data: Array) -> tuple[Array, Array]:
    """The bases, and their relative errors. A running sum keeps those of other windows."""
    response, lines = response_of(case), channel_lines(case)
    matrix = lines.of(data)
    largest = _window_sums(response, np.square(finite_sizes(matrix))).max(1, keepdims=True)
    held = abs(response.bias) + abs(response.weight) * largest
    underflow = F32.smallest_normal * lines.length * (1 + abs(response.weight))
    bases = bases_of(response, matrix)
    relative = (bound.sum_error(2 * lines.length + 1) * held + underflow) / np.abs(bases)
    return lines.restored(bases, data.shape), lines.restored(relative, data.shape)


def _accuracy(case: Case, exact: Array, data: Array) -> Array:
    bases, of_bases = _base_errors(case, data)
    # TOSA's rule for a power, which admits exp(beta * log(base)).
    exponent = abs(case.attributes.beta) * finite_sizes(in_slabs(log, np.abs(bases)))
    of_power = 2 * FLOAT32_ROUNDING * (3 + 3 * exponent)
    inherited = -abs(case.attributes.beta) * in_slabs(log, 1 - np.where(of_bases < 1, of_bases, 0))
    relative = in_slabs(expm1, inherited + of_power + 3 * FLOAT32_ROUNDING)
    return bound.with_last_rounding(case, exact, np.abs(exact) * relative)


def _leaves_range(case: Case, data: Array, bases: Array, dtype: DType) -> Array:
    """Whether a window's sum, its weight, the base or the divisor may overflow or vanish."""
    response, lines = response_of(case), channel_lines(case)
    totals = _window_sums(response, np.square(finite_sizes(lines.of(data))))
    # An overflow spoils the rest of its line, as an infinity does.
    totals = np.broadcast_to(totals.max(1, keepdims=True), totals.shape)
    largest = max(abs(response.weight), abs(response.bias))
    overflows = np.maximum(lines.restored(totals, data.shape), largest) > dtype.highest / 2
    twos = finite_sizes(in_slabs(log, np.abs(bases))) / log(np.asarray(2.0))
    _, lowest = math.frexp(dtype.smallest_normal)
    return np.asarray(overflows | (twos * max(abs(response.beta), 1) > -lowest))


def _with_special_values(
    case: Case, expected: Expected, data: Array, steps: DType = F32
) -> Expected:
    """A running sum subtracts an infinity from itself, and a band matrix multiplies it by zero."""
    lines, (bases, of_bases) = channel_lines(case), _base_errors(case, data)
    matrix = lines.of(data)
    is_spoiled = np.broadcast_to(~np.isfinite(matrix).all(1, keepdims=True), matrix.shape)
    may_be_nan = lines.restored(is_spoiled, data.shape) | (bases < 0)
    expected = bound.also_nan(expected, may_be_nan, case.dtype)
    is_open = (of_bases >= 1) | _leaves_range(case, data, bases, steps)
    return bound.also_anything(expected, is_open, case.dtype)


RIGHT = Arithmetic(normalized, _accuracy, _with_special_values)


def in_f16(is_running: bool, case: Case, operands: Arrays) -> list[Expected] | None:
    """With every step in f16, for a running sum or for each window's own."""
    if case.dtype is not F16:
        return None
    data, response = load(case.operands[0], operands[0]), response_of(case)
    exact = normalized(case, data)
    with np.errstate(all="ignore"):
        bases, of_bases = _base_errors(case, data)
        window = min(response.below + response.above + 1, channel_lines(case).length)
        of_sum = finite_sizes(of_bases) / (2 * FLOAT32_ROUNDING) if is_running else window + 3
        of_power = 2 * finite_sizes(in_slabs(log, np.abs(bases)))
        close = accumulated_in_f16(exact, np.abs(exact), abs(response.beta) * (of_sum + of_power))
        return [_with_special_values(case, close, data, F16)]
