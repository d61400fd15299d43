"""The tables of windows, values and refusals, and the images that fill them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.dtypes import Array, Arrays, DType
from verif.core.grid import pairwise
from verif.core.rule import Rule, require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.kit.arithmetic.activation import ACTIVATIONS
from verif.ops.kit.arithmetic.quantization import quantized, real_range, saturated, scale_of
from verif.ops.kit.calls import numbers_word
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import edge_values
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS
from verif.ops.kit.types import BF16, F16, F32, FLOATS, FP8, QI8, QI16, QU8, U8
from verif.ops.kit.windows.geometry import Padding, padded_by, window_of
from verif.ops.pooling import reference
from verif.ops.pooling.reference import Average, Maximum, usual_tensor, window_size

_BOUNDARY_SCALE = 2 / (1 + 2**-17)
"""Puts an odd mean just past a half step. A 16-bit multiplier for six taps falls short of that."""
_REACH = 12
_GRID = 2**19
_BANDS = ((0.9, 1.0), (0.0, 0.1), (0.3, 0.42), (0.5, 0.6), (0.76, 0.86), (0.1, 0.3))
"""Fractions of the range. Three are wholly negative, and two are past relu6's limit."""
_MANY_TAPS, _MANY_REQUANTIZED_TAPS = 100, 8
"""Past these, means of values from the whole range are alike, or may miss the output's range."""
TYPES_WITH_FED_ZERO_POINTS = (*FLOATS, BF16, *FP8, QI8, QI16)
_MOST_UNCANCELLED_TAPS = 2**16
"""Their sum fits 32 bits."""


@dataclass(frozen=True)
class PoolCalls:
    """Makes the calls of one operator in one type."""

    is_average: bool
    dtype: DType

    def __call__(
        self,
        tag: str,
        shape: Shape,
        kernel: Shape,
        strides: Shape = (1, 1),
        padding: Padding = "valid",
        *,
        dilations: Shape | None = None,
        data: str = USUAL_DATA,
        zero_points: tuple[int, int] | None = None,
        **others: Any,
    ) -> Call:
        """`zero_points` are the input's and the output's."""
        kind = Average if self.is_average else Maximum
        window: dict[str, Any] = {"kernel": kernel, "strides": strides, "dilations": dilations}
        pool = kind(**window, **padded_by(padding), **others)
        call = Call(self.dtype, (TensorSpec(self.dtype, shape),), pool, data=data, tags=(tag,))
        if zero_points:
            image, output = (usual_tensor(self.dtype, shape, zero) for zero in zero_points)
            word = "zp" + numbers_word(zero_points).replace(".", "to")
            call = call.variant(word, operands=(image,), outputs=(output,))
        return call if data == USUAL_DATA else call.variant(data)


def table_calls(operator: Operator) -> Iterator[Call]:
    is_average, pairs = operator.attributes is Average, ((1, 1), (1, 2), (2, 1), (2, 2))
    shapes = [shape for shape in CLASSIC if len(shape) == 4 and shape[1] > 1]
    choices = {"shape": shapes, "kernel": pairs, "strides": pairs, "padding": ("same", "valid")}
    for row in pairwise({**choices, "dtype": (F32, QI8, QU8, QI16)}):
        yield PoolCalls(is_average, row.pop("dtype"))("classic", **row)
    for dtype in operator.types:
        make = PoolCalls(is_average, dtype)
        tables = (_windows, _large_windows, _values) if not dtype.is_encoded else (_short_table,)
        for calls in (*tables, _refusals):
            yield from calls(make)
        if dtype.is_quantized and is_average:
            yield from _quantized_averages(make)


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = (stream.integer(1, 3), *(stream.integer(5, 20) for _ in range(3)))
    for dtype in operator.types:
        make = PoolCalls(operator.attributes is Average, dtype)
        kernel, strides = ((stream.integer(1, n), stream.integer(1, n)) for n in (5, 3))
        pads = tuple(stream.integer(0, length - 1) for length in kernel for _ in range(2))
        paddings: tuple[Padding, ...] = ("same", "valid", "same_lower", pads, pads)
        padding = stream.choice(paddings)
        options: dict[str, Any] = {
            "ceil_mode": stream.choice((False, True)) if padding is pads else None,
            "count_include_pad": stream.choice((False, True)) if make.is_average else None,
        }
        yield make("random", shape, kernel, strides, padding, **options).variant("random")


def _windows(make: PoolCalls) -> Iterator[Call]:
    yield make("window", (1, 1, 1, 1), (1, 1))
    yield make("window", (2, 7, 8, 19), (3, 3), (2, 2), "same")
    yield make("window", (1, 8, 11, 3), (2, 3), (3, 2))
    yield make("window", (1, 3, 2, 2), (5, 6), (1, 1), "same")
    yield make("window", (1, 8, 17, 1), (2, 1), (5, 6), "same")
    yield make("window", (1, 10, 11, 2), (9, 10), (1, 1), "same")
    yield make("window", (1, 2, 300, 1), (2, 3), (1, 1), "same")
    yield make("window", (1, 300, 1, 1), (3, 1))
    yield make("window", (1, 2, 2, 259), (2, 2))
    for counted in (False, True) if make.is_average else (None,):
        padded = partial(make, "padding", count_include_pad=counted)
        yield padded((1, 5, 6, 2), (2, 4), (1, 2), "same_lower")
        yield padded((2, 6, 7, 3), (3, 4), (2, 1), (2, 1, 0, 3))
        ceiled = partial(make, ceil_mode=True, count_include_pad=counted)
        yield ceiled("ceil_mode", (1, 5, 7, 2), (2, 2), (2, 2), (0, 0, 0, 0))
        yield ceiled("ceil_mode", (1, 6, 6, 2), (3, 3), (2, 2), (1, 1, 1, 1))
        yield ceiled("ceil_mode", (1, 6, 5, 2), (1, 2), (2, 2), (0, 0, 1, 1))
        yield ceiled("dilation", (1, 8, 9, 2), (3, 2), (2, 1), (1, 1, 1, 0), dilations=(2, 3))
    yield make("ceil_mode", (1, 6, 6, 2), (3, 3), (2, 2), (1, 1, 1, 1), ceil_mode=False)
    yield make("dilation", (1, 6, 7, 2), (2, 3), (1, 2), "same", dilations=(2, 2))
    yield make("global", (2, 7, 7, 9), (7, 7), is_global=True)
    yield make("dynamic", (3, 4, 5, 2), (2, 2)).with_dynamic(0).variant("dynamic")


def _large_windows(make: PoolCalls) -> Iterator[Call]:
    yield make("taps", (1, 4, 5, 20), (4, 5), data="needles")
    yield make("long", (1, 19, 17, 6), (19, 17), data="needles")
    if make.is_average:
        yield make("long", (1, 15, 14, 6), (15, 14), data="bands")
        yield make("long", (1, 33, 35, 3), (33, 35), data="bands")
    longest = partial(make, "long", (1, *PAST_COUNTERS, 1), PAST_COUNTERS)
    if not make.is_average:
        yield longest(data="needles")
    elif make.dtype in (QI8, QU8):
        yield longest(data="bands", zero_points=(int(make.dtype.lowest),) * 2)
    else:
        yield longest(data="bands")
    if make.is_average and make.dtype is F16:  # TOSA's bound hides the loss of a finite element.
        yield longest(data="infinite_end")


def _values(make: PoolCalls) -> Iterator[Call]:
    dtype, small = make.dtype, ((1, 3, 3, 9), (2, 2), (1, 1), "same")
    yield make("signs", (1, 4, 5, 6), (3, 3), (1, 1), "same", data="bands")
    yield make("signs", (1, 4, 4, 6), (3, 3), (2, 2), (1, 1, 1, 1), data="bands")
    yield make("extremes", (1, 2, 3, 28), (2, 2), data="plateaus")
    if not make.is_average:
        yield make("ties", *small, data="neighbours")
    if not (dtype.is_float and make.is_average):
        yield make("extremes", *small, data="extremes")
    if dtype is F32 or dtype.is_quantized:
        for name in ACTIVATIONS:
            yield make("activation", (1, 3, 4, 6), (2, 2), data="bands", activation=name)
        yield make("activation", *small, activation="relu")
    if dtype in (QI8, QU8):
        for end in (int(dtype.lowest), int(dtype.highest)):
            counted = make.is_average or None
            yield make("zero_point", *small, zero_points=(end, end), count_include_pad=counted)
    if not dtype.is_float:
        return
    yield make("special", *small, data="infinities")
    yield make("special", (1, 2, 2, 2), (2, 2), data="bottomless")
    for mode in (None,) if make.is_average else ("propagate", "ignore"):
        yield make("special", *small, data="nan", nan_mode=mode)
    if make.is_average and dtype is F16:
        yield make("accumulator", *small, accumulator="f16")


def _short_table(make: PoolCalls) -> Iterator[Call]:
    """For bf16 and fp8: just enough calls to catch the faults."""
    small, counted = ((1, 3, 3, 9), (2, 2), (1, 1), "same"), make.is_average or None
    yield make("window", (2, 8, 9, 19), (3, 2), (2, 1), "same")
    yield make("window", (1, 8, 17, 1), (2, 1), (5, 6), "same")
    yield make("window", (1, 1, 12, 12), (1, 10), (1, 1), "same", data="needles")
    yield make("window", (1, 2, 300, 1), (2, 3), (1, 1), "same")
    yield make("window", (1, 2, 2, 259), (2, 2))
    yield make("padding", (1, 5, 6, 2), (2, 4), (1, 2), "same_lower", count_include_pad=counted)
    yield make("padding", (2, 6, 7, 3), (3, 4), (2, 1), (2, 1, 0, 3), count_include_pad=counted)
    ceiled = partial(make, "ceil_mode", ceil_mode=True, count_include_pad=counted)
    yield ceiled((1, 6, 6, 6), (3, 3), (2, 2), (1, 1, 1, 1), data="bands")
    yield ceiled((1, 6, 5, 2), (1, 2), (2, 2), (0, 0, 1, 1))
    yield make("dynamic", (3, 4, 5, 2), (2, 2)).with_dynamic(0).variant("dynamic")
    yield make("taps", (1, 1, 10, 10), (1, 10), data="needles")
    yield make("signs", (1, 4, 5, 6), (3, 3), (1, 1), "same", data="bands")
    for mode in (None,) if make.is_average else ("propagate", "ignore"):
        yield make("special", *small, data="nan", nan_mode=mode)
    if make.dtype.has_infinity:
        yield make("special", *small, data="infinities")
        yield make("special", (1, 2, 2, 2), (2, 2), data="bottomless")
    if not make.is_average:
        yield make("ties", *small, data="neighbours")
        yield make("extremes", *small, data="extremes")
        yield make("long", (1, *PAST_COUNTERS, 1), PAST_COUNTERS, data="needles")
        return
    yield make("extremes", (1, 2, 3, 28), (2, 2), data="plateaus")
    yield make("long", (1, 16, 16, 6), (16, 16), data="bands")
    if not make.dtype.is_fp8:
        yield make("long", (1, 33, 35, 3), (33, 35), data="bands")
        for data in ("bands", "infinite_end"):
            yield make("long", (1, *PAST_COUNTERS, 1), PAST_COUNTERS, data=data)


def with_fed_zero_points(operator: Operator) -> Iterator[Call]:
    window = (1, 6, 7, 8), (2, 3), (1, 1), "same"
    for dtype in TYPES_WITH_FED_ZERO_POINTS:
        yield PoolCalls(True, dtype)("", *window, zero_points=(-100, 90) if dtype is QI8 else None)


def _quantized_averages(make: PoolCalls) -> Iterator[Call]:
    window = (1, 6, 7, 8), (2, 3), (1, 1), "same"
    yield make("ties", *window, zero_points=(0, 0), ties="away")
    if make.dtype is not QI16:
        yield make("ties", *window, ties="away")
        middle = int(make.dtype.lowest) + 128
        yield make("zero_point", *window, zero_points=(middle - 100, middle + 90))
    yield _rescaled(make("quantization", *window), 0.3)
    yield make("ties", (1, 6, 7, 8), (1, 2), ties="even")
    if make.dtype is not QI16:
        yield _rescaled(make("rounding", (1, 2, 3, 32), (2, 3), data="boundaries"), _BOUNDARY_SCALE)


def _rescaled(call: Call, ratio: float) -> Call:
    image = usual_tensor(call.dtype, call.operands[0].shape)
    output = quantized(call.dtype, (), ratio * float(scale_of(image)), image.stored_zero)
    return call.variant("rescaled", operands=(image,), outputs=(output,))


def _refusals(make: PoolCalls) -> Iterator[Call]:
    def breaking(rule: Rule, call: Call, output: Shape) -> Call:
        zero = call.outputs[0].stored_zero if call.outputs else None
        shapes = call.operands[0].shape, output
        image, result = (usual_tensor(call.dtype, shape, zero) for shape in shapes)
        return call.breaking(rule, operands=(image,), outputs=(result,))

    # One window, so that the declared shapes fit whatever the strides are.
    small, single = partial(make, "", (1, 2, 2, 3)), (1, 1, 1, 3)
    yield breaking(reference.POSITIVE_STRIDE, small((2, 2), (0, 0)), single)
    cut = make("", (1, 2, 3, 3), (2, 2), padding=(0, 0, -1, 0))
    yield breaking(reference.NO_CROPPING, cut, single)
    yield breaking(reference.POSITIVE_KERNEL, small((2, 0)), (1, 1, 3, 3))
    if make.dtype is U8:  # TOSA, whose rules the others are, has no such type.
        return
    yield breaking(reference.NARROW_PADDING, small((2, 2), padding=(0, 0, 2, 0)), (1, 1, 3, 3))
    yield breaking(reference.ENDS_EXACTLY, make("", (1, 5, 5, 3), (2, 2), (2, 2)), (1, 2, 2, 3))
    yield breaking(reference.ONE_PER_WINDOW, small((2, 2)), (1, 2, 1, 3))
    if make.dtype is QI16 and make.is_average:
        yield breaking(reference.SYMMETRIC_16_BITS, small((2, 2), zero_points=(5, 5)), single)


def fill(case: Case, stream: Stream) -> Arrays:
    if case.data == "extremes":
        return fill_operands(case, stream)
    if case.data == "plateaus":
        return [_plateaus(case)]
    if case.data == USUAL_DATA and isinstance(case.attributes, Average):
        is_requantized = case.operands[0].quantization != case.outputs[0].quantization
        many = _MANY_REQUANTIZED_TAPS if is_requantized else _MANY_TAPS
        taps = math.prod(min(axis.kernel, axis.length) for axis in window_of(case))
        if many < taps <= _MOST_UNCANCELLED_TAPS:
            return [_around_levels(case, stream)]
    return [_PATTERNS[case.data](case.operands[0], stream)]


def _between(
    spec: TensorSpec, stream: Stream, low: Array | float = 0, high: Array | float = 1
) -> Array:
    dtype = spec.dtype
    fractions = low + (high - low) * stream.uniform(spec.size).reshape(spec.shape)
    if dtype.is_float:
        return dtype.from_real(np.rint((2 * fractions - 1) * _REACH * _GRID) / _GRID)
    return dtype.from_real(dtype.lowest + fractions * (dtype.highest - dtype.lowest))


def _around_levels(case: Case, stream: Stream) -> Array:
    """Each channel has a mean of its own, which the output can hold."""
    (spec,), ends = case.operands, np.array([0.0, 1.0])
    if spec.quantization:
        low, high = real_range(spec)
        ends = np.clip((np.array(real_range(case.outputs[0])) - low) / (high - low), 0, 1)
    levels = ends[0] + np.ptp(ends) * stream.uniform(spec.shape[-1], 0.05, 0.95)
    reach = np.minimum(levels, 1 - levels)
    return _between(spec, stream, levels - reach, levels + reach)


def _bands(spec: TensorSpec, stream: Stream) -> Array:
    """Each channel keeps to one part of the range, so its sums do not cancel."""
    low, high = np.resize(_BANDS, (spec.shape[-1], 2)).T
    return _between(spec, stream, low, high)


def _needles(spec: TensorSpec, stream: Stream) -> Array:
    """Channel c has one large value, at the c-th pixel from the end."""
    pixels, channels = math.prod(spec.shape[1:-1]), spec.shape[-1]
    is_large = np.eye(pixels, channels, dtype=bool)[::-1].reshape(spec.shape[1:])
    return _between(spec, stream, np.where(is_large, 0.9, 0.5), np.where(is_large, 1.0, 0.51))


def _neighbours(spec: TensorSpec, stream: Stream) -> Array:
    """Four values that differ only in their last two bits."""
    base = spec.dtype.from_real(100).view(f"u{spec.dtype.storage.itemsize}")
    steps = stream.integers(spec.size, 0, 3).reshape(spec.shape)
    return np.asarray((base + steps).astype(base.dtype).view(spec.dtype.storage))


def _boundaries(spec: TensorSpec, stream: Stream) -> Array:
    """Each channel is one large, odd number of steps throughout. Every other one is negative."""
    channels = spec.shape[-1]
    steps = (2 * stream.integers(channels, 40, 59) + 1) * np.resize((1, -1), channels)
    return saturated(spec, np.broadcast_to(steps, spec.shape))


def _plateaus(case: Case) -> Array:
    """Each channel is one of the type's edge values throughout."""
    levels = edge_values(case.dtype)
    # Whether the sum may overflow is left open.
    if isinstance(case.attributes, Average) and case.dtype is F32:
        levels = np.clip(levels, *np.array([F32.lowest, F32.highest], "f4") / window_size(case))
    elif isinstance(case.attributes, Average) and case.dtype.is_encoded:
        real = case.dtype.to_real(levels)
        fits = np.abs(real) * window_size(case) < reference.accumulator_of(case).highest
        levels = case.dtype.from_real(np.where(fits, real, real / (2 * window_size(case))))
    shape = case.operands[0].shape
    return np.broadcast_to(np.resize(levels, shape[-1]), shape).copy()


def _planted(spec: TensorSpec, stream: Stream, first: float, second: float) -> Array:
    """Channel c has `first` at its c-th pixel. The last channel has `second` next to it."""
    values = _between(spec, stream).reshape(-1, spec.shape[-1])
    np.fill_diagonal(values, spec.dtype.from_real(first))
    require(len(values) >= max(spec.shape[-1] - 1, 1), "this data needs a pixel for each channel")
    values[spec.shape[-1] - 2, -1] = spec.dtype.from_real(second)
    return values.reshape(spec.shape)


def _infinite_end(spec: TensorSpec, stream: Stream) -> Array:
    values = _bands(spec, stream)
    values[:, -1, -1] = spec.dtype.from_real(np.inf)
    return values


_PATTERNS: dict[str, Callable[[TensorSpec, Stream], Array]] = {
    "distinct": _between,
    "bands": _bands,
    "boundaries": _boundaries,
    "neighbours": _neighbours,
    "needles": _needles,
    "infinities": lambda spec, stream: _planted(spec, stream, np.inf, -np.inf),
    "infinite_end": _infinite_end,
    "nan": lambda spec, stream: _planted(spec, stream, np.nan, np.nan),
    "bottomless": lambda spec, stream: spec.dtype.from_real(np.full(spec.shape, -np.inf)),
}
