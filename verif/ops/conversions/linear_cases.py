"""Cases of quantize and dequantize, which are one map in its two directions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.formats import FORMATS
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.conversions.kit import conversion, shape_cases
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.calls import numbers_word
from verif.ops.kit.rules import Rule
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import F16, F32, FLOATS, I32, QI8, QI16, QU8

AXIS_RULE = Rule("axis_out_of_range", "the axis is one of the input's", ("onnx",), demanded_by=())
LENGTH_RULE = Rule(
    "scale_count", "there is one scale for each index of the axis", ("onnx",), demanded_by=()
)
ZERO_POINT_RULE = Rule(
    "zero_point", "16-bit values have no zero point", ("tflite",), (QI16,), demanded_by=()
)
_ZERO_POINTS = {QI8: -7, QU8: 113, QI16: 0, I32: 0}
# The zero points that are 0 in TOSA's signed types.
_MIDDLES = {QI8: 0, QU8: 128, QI16: 0}
_AXES = (((4, 4, 4), 0), ((4, 4, 4), 1), ((4, 4, 4), -1), ((2, 3, 19, 5), -2), ((2, 259), 1))
_ONNX = ("onnx",)


def stored_spec(case: Case) -> TensorSpec:
    return next(spec for spec in (*case.operands, *case.outputs) if spec.quantization)


def real_type(case: Case) -> DType:
    return next(spec.dtype for spec in (*case.operands, *case.outputs) if not spec.quantization)


@dataclass(frozen=True)
class Maker:
    op: str
    real: DType
    stored: DType

    def __call__(
        self,
        tag: str,
        shape: Shape,
        *words: str,
        scale: float | None = None,
        zero_point: int | None = None,
        data: str = "distinct",
        meant_for: tuple[str, ...] = FORMATS,
        **attributes: Any,
    ) -> Case:
        stated = (
            "" if scale is None else f"scale{scale:g}".replace("-", "m").replace("+", ""),
            "" if zero_point is None else f"zp{numbers_word([zero_point])}",
            f"axis{numbers_word([attributes['axis']])}" if "axis" in attributes else "",
            attributes.get("ties", ""),
        )
        quantization = self._quantization(shape, scale, zero_point, attributes.get("axis"))
        specs = [TensorSpec(self.real, shape), TensorSpec(self.stored, shape, quantization)]
        source, output = specs if self.op == "quantize" else specs[::-1]
        made = partial(conversion, data=data, attributes=attributes, meant_for=meant_for)
        return made(self.op, source, output, tag, f"to_{output.dtype}", *stated, *words)

    def _quantization(
        self, shape: Shape, scale: float | None, zero_point: int | None, axis: int | None
    ) -> Quantization:
        scale = scale or (0.0371 if self.stored in (QI8, QU8) else 0.000731)
        index = np.arange(1 if axis is None else shape[axis])
        scales = self.real.from_real(scale * (1 + index * 3 % 7 / 4 + index / 512))
        spread = (
            index
            * 37
            % 101
            * (self.stored in (QI8, QU8) if zero_point is None else zero_point != 0)
        )
        zero_points = (_ZERO_POINTS[self.stored] if zero_point is None else zero_point) + spread
        counted = None if axis is None else axis % len(shape)
        return Quantization(tuple(scales.tolist()), tuple(zero_points.tolist()), counted)


def quantize_cases() -> Iterator[Case]:
    for shape, stored in zip(CLASSIC, cycle(QUANTIZED)):
        yield Maker("quantize", F32, stored)("classic", shape)
    for real in FLOATS:
        yield from shape_cases(partial(Maker("quantize", real, QI8), "shape"))
        yield from _refusals(Maker("quantize", real, QI8))
        for stored in QUANTIZED:
            make = Maker("quantize", real, stored)
            yield from _parameter_cases(make)
            yield from _tie_cases(make)
            yield make("extremes", (27,), data="edges")
            yield make("saturation", (6, 8), data="saturating")
            if real is F16:
                yield make("exhaustive", (256, 256), data="every_input")


def dequantize_cases() -> Iterator[Case]:
    for shape, stored in zip(CLASSIC, cycle(QUANTIZED)):
        yield Maker("dequantize", F32, stored)("classic", shape)
    for stored in (*QUANTIZED, I32):
        yield from shape_cases(partial(Maker("dequantize", F32, stored), "shape", zero_point=0))
        yield from _refusals(Maker("dequantize", F32, stored))
        for real in (F32,) if stored is I32 else FLOATS:
            make = Maker("dequantize", real, stored)
            yield from _parameter_cases(make)
            yield make("extremes", (4, 8), data="extremes")
        weights = Maker("dequantize", F32, stored)("constant", (5, 3, 2), "constant", axis=0)
        yield replace(weights, operands=(replace(weights.operands[0], constant=True),))
        if stored is not I32:
            yield Maker("dequantize", F16, stored)("overflow", (4, 8), scale=1000, data="extremes")
    offset = Maker("dequantize", F32, QI16)("", (2, 3), zero_point=5)
    yield ZERO_POINT_RULE.broken_by(offset)


def random_cases(op: str, stream: Stream) -> Iterator[Case]:
    shape = random_shape(stream)
    for stored in QUANTIZED:
        scale = stream.integer(1, 999) / 1000
        axis: Any = stream.choice([{}, {"axis": stream.integer(-len(shape), len(shape) - 1)}])
        yield Maker(op, stream.choice(FLOATS), stored)(
            "random", shape, "random", scale=scale, **axis
        )


def _parameter_cases(make: Maker) -> Iterator[Case]:
    stored = make.stored
    if stored is not I32:
        yield make("exhaustive", (256, 256) if stored is QI16 else (16, 16), data="every")
    for shape, axis in _AXES:
        yield make("per_axis", shape, axis=axis)
    yield make("defaults", (3, 3, 3), "defaults", axis=1, zero_point=0, omit_defaults=True)
    for scale in (1.37e-4, 1.0, 1.9) if make.real is F16 else (1.37e-9, 1.0, 2310.7):
        yield make("scale", (5, 9), scale=scale)
    if stored is not I32:
        for end in (stored.lowest, stored.highest):
            formats = _ONNX if stored is QI16 else FORMATS
            yield make("zero_point", (5, 9), zero_point=int(end), meant_for=formats)
    if stored is QI16:
        yield make("zero_point", (5, 9), zero_point=-999, axis=1, meant_for=_ONNX)


def _tie_cases(make: Maker) -> Iterator[Case]:
    """With an odd zero point, adding it before rounding moves a tie."""
    tied = partial(make, "ties", (32, 3), scale=0.25, data="ties")
    middle = _MIDDLES[make.stored]
    yield tied(zero_point=middle)
    yield tied(zero_point=middle, ties="even", meant_for=("onnx", "tosa"))
    yield tied(zero_point=middle + 5, ties="even", meant_for=_ONNX)
    if make.real is F32:
        yield tied(
            zero_point=middle + 5 * (make.stored is not QI16), ties="away", meant_for=("tflite",)
        )


def _refusals(make: Maker) -> Iterator[Case]:
    legal = make("", (2, 3), axis=1)
    yield AXIS_RULE.broken_by(replace(legal, attributes={"axis": 2}))
    yield LENGTH_RULE.broken_by(replace(legal, attributes={"axis": 0}))
