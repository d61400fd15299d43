"""The calls of quantize and dequantize that are tested."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, product
from typing import Any

from verif.core.call import USUAL_DATA, Call
from verif.core.data import Stream
from verif.core.dtypes import DType
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions import linear
from verif.ops.conversions.common import shape_calls, target_of
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.calls import data_word, numbers_word
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC, random_shape
from verif.ops.kit.types import F16, F32, FLOATS, I32, QI8, QI16, QU8

_AXES = (((4, 4, 4), 0), ((4, 4, 4), 1), ((4, 4, 4), -1), ((2, 3, 19, 5), -2), ((2, 259), 1))


def linear_call(
    source: DType,
    target: DType,
    shape: Shape,
    scale: float | None = None,
    zero_point: int | None = None,
    data: str = USUAL_DATA,
    **attributes: Any,
) -> Call:
    stated = (linear.Quantize if source.is_float else linear.Linear)(**attributes)
    operand, output = TensorSpec(source, shape), TensorSpec(target, shape)
    call = Call(source, (operand,), stated, (output,), data=data)
    label = (
        "" if scale is None else f"scale{scale:g}".replace("-", "m").replace("+", ""),
        "" if zero_point is None else f"zp{numbers_word([zero_point])}",
        "" if stated.axis is None else f"axis{numbers_word([stated.axis])}",
        attributes.get("ties", ""),
        data_word(call),
    )
    quantization = linear.varied_quantization(call, scale, zero_point)
    return linear.with_stored(call, quantization).but(label=label)


def words(call: Call) -> list[str]:
    return [f"to_{target_of(call)}"]


def quantize_calls(operator: Operator) -> Iterator[Call]:
    for shape, stored in zip(CLASSIC, cycle((QI8, QU8, QI16))):
        yield linear_call(F32, stored, shape).tagged("classic")
    for real in FLOATS:
        yield from shape_calls(partial(linear_call, real, QI8))
        yield from _refusals(real, QI8)
    for real, stored in product(FLOATS, QUANTIZED):
        call = partial(linear_call, real, stored)
        yield from _parameter_calls(real, stored)
        yield from (each.tagged("ties") for each in _tie_calls(real, stored))
        yield call((27,), data="edges").tagged("extremes")
        yield call((6, 8), data="saturating").tagged("saturation")
        if real is F16:
            yield call((256, 256), data="every_input").tagged("exhaustive")


def dequantize_calls(operator: Operator) -> Iterator[Call]:
    for shape, stored in zip(CLASSIC, cycle((QI8, QU8, QI16))):
        yield linear_call(stored, F32, shape).tagged("classic")
    for stored in (*QUANTIZED, I32):
        call = partial(linear_call, stored)
        yield from shape_calls(partial(call, F32, zero_point=0))
        yield from _refusals(stored, F32)
        for real in (F32,) if stored is I32 else FLOATS:
            yield from _parameter_calls(stored, real)
            yield call(real, (4, 8), data="extremes").tagged("extremes")
        weights = call(F32, (5, 3, 2), axis=0).with_operand(0, constant=True)
        yield weights.variant("constant").tagged("constant")
        if stored is not I32:
            yield call(F16, (4, 8), scale=1000, data="extremes").tagged("overflow")
    yield linear_call(QI16, F32, (2, 3), zero_point=5).breaking(linear.TFLITE_ZERO_POINT)


def random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    for stored in QUANTIZED:
        scale = stream.integer(1, 999) / 1000
        axis = stream.choice([None, stream.integer(-len(shape), len(shape) - 1)])
        real = stream.choice(FLOATS)
        source, target = (real, stored) if real in operator.types else (stored, real)
        call = linear_call(source, target, shape, scale, axis=axis)
        yield call.variant("random").tagged("random")


def _parameter_calls(source: DType, target: DType) -> Iterator[Call]:
    call, stored = partial(linear_call, source, target), target if source.is_float else source
    for shape, axis in _AXES:
        yield call(shape, axis=axis).tagged("per_axis")
    defaults = call((3, 3, 3), zero_point=0, axis=1, omit_defaults=True)
    yield defaults.variant("defaults").tagged("defaults")
    for scale in (1.37e-4, 1.0, 1.9) if F16 in (source, target) else (1.37e-9, 1.0, 2310.7):
        yield call((5, 9), scale).tagged("scale")
    if stored is not I32:
        yield call((256, 256) if stored is QI16 else (16, 16), data="every").tagged("exhaustive")
        for end in (stored.lowest, stored.highest):
            yield call((5, 9), zero_point=int(end)).tagged("zero_point")
    if stored is QI16:
        yield call((5, 9), zero_point=-999, axis=1).tagged("zero_point")


def _tie_calls(real: DType, stored: DType) -> Iterator[Call]:
    """With an odd zero point, adding it before rounding moves a tie."""
    tied = partial(linear_call, real, stored, (32, 3), 0.25, data="ties")
    middle = 128 if stored is QU8 else 0
    yield from (tied(middle), tied(middle, ties="even"), tied(middle + 5, ties="even"))
    if real is F32:
        yield tied(0 if stored is QI16 else middle + 5, ties="away")


def _refusals(source: DType, target: DType) -> Iterator[Call]:
    legal = linear_call(source, target, (2, 3), axis=1)
    yield legal.with_attributes(axis=2).breaking(linear.AXIS_IN_RANGE)
    yield legal.with_attributes(axis=0).breaking(linear.SCALE_PER_INDEX)
