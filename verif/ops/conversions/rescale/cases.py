"""TOSA's RESCALE with its own parameters, and requantizing between scales."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, DType
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions.kit import conversion, shape_cases
from verif.ops.conversions.rescale.reference import End
from verif.ops.kit.arithmetic.fixed_point import Factor, factor_of, shortened
from verif.ops.kit.arithmetic.quantization import QUANTIZED, quantized
from verif.ops.kit.cases import variant
from verif.ops.kit.calls import numbers_word
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import I8, I16, I32, I48, QI8, QI16, QU8, U8

ENDS = {
    "i8": End(I8, False, -7),
    "u8": End(U8, True, 141),
    "i16": End(I16, False, 0),
    "u16": End(I16, True, 32768),
    "i32": End(I32, False, 0),
    "i48": End(I48, False, 0),
}
_BITS = {"i8": 8, "u8": 8, "i16": 16, "u16": 16, "i32": 31, "i48": 46}
_PAIRS = (
    *product(("i8", "i16", "i32", "i48"), ("i8", "i16", "i32")),
    *product(("u8", "u16"), ("i8", "i16")),
    *product(("i8", "i16"), ("u8", "u16")),
)
_REPORTED_FACTOR = Factor(np.array([1583594044]), np.array([31 + 9]))
_REPORTED_SCALES = 3.9030765037750825e-05, 0.027099609375
"""Two float32 numbers from whose ratio LiteRT derives that factor."""
_ZERO_POINTS = {QI8: (-7, 20), QU8: (141, 102), QI16: (0, 0)}
_MIXED = (48, 7)


def tosa_case(
    tag: str,
    source: str,
    output: str,
    mode: str,
    shape: Shape,
    *words: str,
    factor: Factor | None = None,
    data: str = "distinct",
    zero_points: tuple[int, int] | None = None,
) -> Case:
    """`mode` is a rounding with a 32-bit multiplier, or `scale16`."""
    ends = ENDS[source], ENDS[output]
    factor = factor or _factor(mode, [_fitting_ratio(source, output)])
    zeros = zero_points or (ends[0].zero_point, ends[1].zero_point)
    attributes = {
        "multiplier": tuple(factor.multiplier.tolist()),
        "shift": tuple(factor.shift.tolist()),
        "scale32": mode != "scale16",
        "rounding": "single" if mode == "scale16" else mode,
        "per_channel": factor.shift.size > 1,
        "input_zero_point": zeros[0],
        "output_zero_point": zeros[1],
        "input_unsigned": ends[0].is_unsigned,
        "output_unsigned": ends[1].is_unsigned,
    }
    named = (
        "unsigned" if source == "u16" else "",
        f"to_{output}",
        mode,
        f"zp{numbers_word(zeros)}" if zero_points else "",
    )
    specs = (TensorSpec(end.dtype, shape) for end in ends)
    made = partial(conversion, data=data, attributes=attributes, meant_for=("tosa",))
    return made("rescale", next(specs), next(specs), tag, *named, *words)


def quantized_case(
    tag: str,
    source: DType,
    output: DType,
    shape: Shape,
    ratio: float | None = None,
    data: str = "distinct",
    zero_points: tuple[int, int] | None = None,
    scale: float = _REPORTED_SCALES[1],
) -> Case:
    ratio = ratio or _fitting_ratio(source.plain, output.plain)
    zeros = zero_points or (_ZERO_POINTS[source][0], _ZERO_POINTS[output][1])
    specs = (
        quantized(source, shape, scale * ratio, zeros[0]),
        quantized(output, shape, scale, zeros[1]),
    )
    words = f"to_{output}", f"ratio{ratio:.4g}", f"zp{numbers_word(zeros)}" if zero_points else ""
    return conversion("rescale", *specs, tag, *words, data=data)


def all_cases() -> Iterator[Case]:
    for source in ("i8", "u8", "i16", "i32", "i48"):
        output = "i16" if source == "u8" else "i8"
        case_for = partial(tosa_case, "shape", source, output, _modes(source)[0])
        yield from shape_cases(case_for, only_tosa=True)
        yield from _shifts(source)
    for source, output in _PAIRS:
        yield from _pair_cases(source, output)
    for source, mode in product(("i16", "i32"), ("single", "double")):
        reported = partial(tosa_case, factor=_REPORTED_FACTOR, data="reported")
        yield reported("ties", source, "i8", mode, (2, 5))
    yield tosa_case("exhaustive", "i16", "i8", "double", (256, 256), data="every")
    for dtype in QUANTIZED:
        yield from _quantized_cases(dtype)


def random_cases(stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    source, output = stream.choice(_PAIRS)
    mode = stream.choice(_modes(source))
    ratios = _fitting_ratio(source, output) * stream.uniform(shape[-1], 0.3, 1.5)
    yield tosa_case("random", source, output, mode, shape, "random", factor=_factor(mode, ratios))
    for dtype in QUANTIZED:
        target = stream.choice(QUANTIZED)
        ratio = _fitting_ratio(dtype.plain, target.plain) * stream.integer(30, 150) / 100
        case = quantized_case("random", dtype, target, shape, ratio)
        yield variant(case, "random")


def _modes(source: str) -> tuple[str, ...]:
    return ("scale16",) if source == "i48" else ("single", "double", "scale16")


def _fitting_ratio(source: str, output: str) -> float:
    """It takes the input's range a little past the output's."""
    return 1.2137 * 2.0 ** min(_BITS[output] - _BITS[source], 12)


def _factor(mode: str, ratios: Sequence[float] | Array) -> Factor:
    factor = factor_of(ratios)
    return shortened(factor) if mode == "scale16" else factor


def _pair_cases(source: str, output: str) -> Iterator[Case]:
    make = partial(tosa_case, data="mixed")
    # Among them are powers of two, which give exact ties, and shifts on both sides of 31.
    ratios = [_fitting_ratio(source, output) * n for n in (1, 0.37, 0.81)] + [
        0.5,
        0.25,
        0.125,
        0.23,
    ]
    for mode in _modes(source):
        yield make(
            "per_axis", source, output, mode, _MIXED, "perchannel", factor=_factor(mode, ratios)
        )
    if _BITS[source] == 8:
        yield tosa_case("exhaustive", source, output, "single", (16, 16), data="every")
    else:
        yield make("extremes", source, output, _modes(source)[0], _MIXED)
    if source != "i48" and source[0] == output[0]:
        yield make("inexact", source, output, "inexact", _MIXED)
    ends = ENDS[source], ENDS[output]
    if any(end.zero_point for end in ends):
        for pick in (0, 1):
            zeros = _outermost(ends[0], pick), _outermost(ends[1], 1 - pick)
            yield make("zero_point", source, output, _modes(source)[0], (9, 7), zero_points=zeros)


def _outermost(end: End, pick: int) -> int:
    return end.limits[pick] if end.dtype.storage.itemsize == 1 else end.zero_point * pick


def _shifts(source: str) -> Iterator[Case]:
    """Each shift that TOSA allows is a channel, with multipliers that need not be normalized."""
    output = "i16" if source == "u8" else "i32"
    for mode in _modes(source):
        top = 2**15 if mode == "scale16" else 2**31
        multipliers = np.resize(
            [top - 1, top // 2, top // 7 * 5, 3, top // 11 * 9, 0, top // 3], 61
        )
        made = partial(tosa_case, factor=Factor(multipliers, np.arange(2, 63)), data="mixed")
        yield made("shifts", source, output, mode, (12, 61), "shifts")
    mode = _modes(source)[0]
    wide = _factor(mode, _fitting_ratio(source, "i8") * (0.3 + np.arange(259) % 11 / 11))
    yield tosa_case("per_axis", source, "i8", mode, (2, 259), "perchannel", factor=wide)
    square = Factor(wide.multiplier[:4], wide.shift[:4])
    yield tosa_case("per_axis", source, "i8", mode, (4, 4, 4), "perchannel", factor=square)


def _quantized_cases(source: DType) -> Iterator[Case]:
    yield from shape_cases(partial(quantized_case, "shape", source, QI8))
    for output in QUANTIZED:
        make = partial(quantized_case, source=source, output=output)
        every = (256, 256) if source is QI16 else (16, 16)
        if source is not QI16 or output is QI8:
            yield make("exhaustive", shape=every, data="every")
        for ratio in (1.0, 0.25, 0.23, 0.0031, 3.7, 150.3):
            yield make("scale", shape=_MIXED, ratio=ratio, data="mixed")
        if source is not QI16 or output is not QI16:
            ends = [
                (int(t.lowest), int(t.highest)) if t is not QI16 else (0, 0)
                for t in (source, output)
            ]
            for pick in (0, 1):
                zeros = ends[0][pick], ends[1][pick]
                yield make("zero_point", shape=(9, 7), ratio=1.0, data="mixed", zero_points=zeros)
    if source is QI16:
        ratio = _REPORTED_SCALES[0] / _REPORTED_SCALES[1]
        yield quantized_case("ties", QI16, QI8, (2, 5), ratio, "reported")
    # Float32 rounds nothing between scales that are powers of two, so ONNX has one right answer.
    yield variant(quantized_case("ties", source, source, (16, 16), 0.5, scale=0.25), "ties")
