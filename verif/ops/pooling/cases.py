"""Windows, values and refusals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.grid import Row, pairwise
from verif.ops.kit.arithmetic.activation import ACTIVATIONS
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    quantized,
    scale_of,
    with_power_of_two,
    zero_point_of,
)
from verif.ops.kit.cases import variant, with_attributes, with_unknown_batch
from verif.ops.kit.rules import Rule
from verif.ops.kit.shapes import CLASSIC, PAST_COUNTERS
from verif.ops.kit.types import F16, F32, QI8, QI16, QU8, U8
from verif.ops.kit.windows.geometry import Padding
from verif.ops.pooling.problem import Maker

_STATING = ("tf", "tflite", "tosa")
ZERO_STRIDE = Rule("zero_stride", "a stride must be at least 1", _STATING)
ZERO_KERNEL = Rule("zero_kernel", "a kernel must be at least 1 long", ("tf", "tosa"))
NEGATIVE_PAD = Rule("negative_pad", "padding must not be negative", ("onnx", "tosa"))
WIDE_PAD = Rule("wide_pad", "padding must be shorter than the kernel", ("tosa",))
RAGGED = Rule("ragged", "the last window must end where the padded input does", ("tosa",))
WRONG_SIZE = Rule("wrong_size", "the output has one element for each window", ("tosa",))
ZERO_POINT = Rule("zero_point", "16-bit values have no zero point", ("tosa",), (QI16,))
RULES = (ZERO_STRIDE, ZERO_KERNEL, NEGATIVE_PAD, WIDE_PAD, RAGGED, WRONG_SIZE)

_BOUNDARY_SCALE = 2 / (1 + 2**-17)
"""Puts an odd mean just past a half step. A 16-bit multiplier for six taps falls short of that."""

# Shape, kernel, strides and padding.
_NAMED_WINDOWS: tuple[Any, ...] = (
    ((1, 1, 1, 1), (1, 1), (1, 1), "valid"),
    ((2, 7, 8, 19), (3, 3), (2, 2), "same"),
    ((1, 8, 11, 3), (2, 3), (3, 2), "valid"),
    ((1, 3, 2, 2), (5, 6), (1, 1), "same"),
    ((1, 8, 17, 1), (2, 1), (5, 6), "same"),
    ((1, 10, 11, 2), (9, 10), (1, 1), "same"),
    ((1, 2, 300, 1), (2, 3), (1, 1), "same"),
    ((1, 300, 1, 1), (3, 1), (1, 1), "valid"),
    ((1, 2, 2, 259), (2, 2), (1, 1), "valid"),
)
_PADDED_WINDOWS: tuple[Any, ...] = (
    ((1, 5, 6, 2), (2, 4), (1, 2), "same_lower"),
    ((2, 6, 7, 3), (3, 4), (2, 1), (2, 1, 0, 3)),
)
_CEILED_WINDOWS: tuple[Any, ...] = (
    ((1, 5, 7, 2), (2, 2), (2, 2), (0, 0, 0, 0)),
    ((1, 6, 6, 2), (3, 3), (2, 2), (1, 1, 1, 1)),
    ((1, 6, 5, 2), (1, 2), (2, 2), (0, 0, 1, 1)),
)


def all_cases(op: str, types: Sequence[DType]) -> Iterator[Case]:
    for row in _classic_rows():
        make = Maker(op, row["dtype"])
        yield make("classic", row["shape"], row["kernel"], row["strides"], row["padding"])
    for dtype in types:
        make = Maker(op, dtype)
        for cases in (_windows, _large_windows, _values, _refusals):
            yield from cases(make)
        if dtype.is_quantized and make.is_average:
            yield from _quantized_averages(make)


def random_cases(op: str, types: Sequence[DType], stream: Stream) -> Iterator[Case]:
    shape = (stream.integer(1, 3), *(stream.integer(5, 20) for _ in range(3)))
    for dtype in types:
        make = Maker(op, dtype)
        kernel, strides = ((stream.integer(1, n), stream.integer(1, n)) for n in (5, 3))
        pads = tuple(stream.integer(0, length - 1) for length in kernel for _ in range(2))
        paddings: tuple[Padding, ...] = ("same", "valid", "same_lower", pads, pads)
        padding = stream.choice(paddings)
        options: dict[str, Any] = {
            "ceil_mode": stream.choice((False, True)) if padding is pads else None,
            "count_include_pad": stream.choice((False, True)) if make.is_average else None,
        }
        case = make("random", shape, kernel, strides, padding, **options)
        yield variant(case, "random")


@cache
def _classic_rows() -> list[Row]:
    pairs = ((1, 1), (1, 2), (2, 1), (2, 2))
    shapes = [shape for shape in CLASSIC if len(shape) == 4 and shape[1] > 1]
    choices = {"shape": shapes, "kernel": pairs, "strides": pairs, "padding": ("same", "valid")}
    return pairwise({**choices, "dtype": (F32, *QUANTIZED)})


def _windows(make: Maker) -> Iterator[Case]:
    for window in _NAMED_WINDOWS:
        yield make("window", *window)
    for counted in (False, True) if make.is_average else (None,):
        for window in _PADDED_WINDOWS:
            yield make("padding", *window, count_include_pad=counted)
        for window in _CEILED_WINDOWS:
            yield make("ceil_mode", *window, ceil_mode=True, count_include_pad=counted)
        options: dict[str, Any] = {"dilations": (2, 3), "count_include_pad": counted}
        yield make(
            "dilation", (1, 8, 9, 2), (3, 2), (2, 1), (1, 1, 1, 0), ceil_mode=True, **options
        )
    yield make("ceil_mode", *_CEILED_WINDOWS[1], ceil_mode=False)
    yield make("dilation", (1, 6, 7, 2), (2, 3), (1, 2), "same", dilations=(2, 2))
    yield make("global", (2, 7, 7, 9), (7, 7), is_global=True)
    case = make("dynamic", (3, 4, 5, 2), (2, 2))
    yield with_unknown_batch(case)


def _large_windows(make: Maker) -> Iterator[Case]:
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


def _values(make: Maker) -> Iterator[Case]:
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
    if make.is_average:
        yield make("special", *small, data="nan")
    else:
        for mode in ("propagate", "ignore"):
            yield make("special", *small, data="nan", nan_mode=mode, meant_for=("tosa",))
    if make.is_average and dtype is F16:
        yield make("accumulator", *small, accumulator="f16", meant_for=("tosa",))


def _quantized_averages(make: Maker) -> Iterator[Case]:
    window = (1, 6, 7, 8), (2, 3), (1, 1), "same"
    # LiteRT rounds a tie away from a stored 0, and TOSA away from the zero point.
    yield make("ties", *window, zero_points=(0, 0), ties="away", meant_for=("tflite", "tosa"))
    if make.dtype is not QI16:
        yield make("ties", *window, ties="away", meant_for=("tosa",))
        middle = int(make.dtype.lowest) + 128
        moved = middle - 100, middle + 90
        yield make("zero_point", *window, zero_points=moved, meant_for=("onnx", "tosa"))
    yield _rescaled(make("quantization", *window, meant_for=("onnx",)), 0.3)

    # With these scales and two taps, float32 rounds nothing before QuantizeLinear does.
    case = make("ties", (1, 6, 7, 8), (1, 2), ties="even", meant_for=("onnx",))
    image, output = map(with_power_of_two, (*case.operands, *case.outputs))
    yield replace(case, operands=(image,), outputs=(output,))
    if make.dtype is not QI16:
        case = make("rounding", (1, 2, 3, 32), (2, 3), data="boundaries", meant_for=("onnx",))
        yield _rescaled(case, _BOUNDARY_SCALE)


def _rescaled(case: Case, ratio: float) -> Case:
    (output,) = case.outputs
    scale, zero_point = ratio * float(scale_of(output)), int(zero_point_of(output))
    rescaled = quantized(case.dtype, output.shape, scale, zero_point)
    return variant(case, "rescaled", outputs=(rescaled,))


def _refusals(make: Maker) -> Iterator[Case]:
    # One window, so that the declared shapes fit whatever the strides are.
    single = make("", (1, 2, 2, 3), (2, 2))
    yield ZERO_STRIDE.broken_by(with_attributes(single, strides=(0, 0)))
    yield NEGATIVE_PAD.broken_by(make("", (1, 2, 3, 3), (2, 2), (1, 1), (0, 0, -1, 0)))
    yield ZERO_KERNEL.broken_by(make("", (1, 2, 2, 3), (2, 0)))
    if make.dtype is U8:  # TOSA, whose rules the others are, has no such type.
        return
    yield WIDE_PAD.broken_by(make("", (1, 2, 2, 3), (2, 2), (1, 1), (0, 0, 2, 0)))
    yield RAGGED.broken_by(make("", (1, 5, 5, 3), (2, 2), (2, 2)))
    yield WRONG_SIZE.broken_by(replace(single, outputs=(single.outputs[0].reshaped((1, 2, 1, 3)),)))
    if make.dtype is QI16 and make.is_average:
        yield ZERO_POINT.broken_by(make("", (1, 2, 2, 3), (2, 2), zero_points=(5, 5)))
