"""rescale: TOSA's RESCALE with its own parameters, and requantizing between scales."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, cast

import numpy as np

from verif.core.answer import Computation
from verif.core.attributes import NoAttributes
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.dtypes import Array, Arrays, DType
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.conversions.common import converting, shape_calls, target_of, tflite_quantize
from verif.ops.conversions.rescale import dynamic, faults, reference
from verif.ops.conversions.rescale.reference import End, Rescale, ends_of, factor_for, fitting_ratio
from verif.ops.kit.arithmetic.fixed_point import Factor, factor_of, shortened
from verif.ops.kit.arithmetic.quantization import QUANTIZED, has_16_bit_zero_point, quantized
from verif.ops.kit.arithmetic.response import CONVERTING
from verif.ops.kit.calls import data_word, numbers_word
from verif.ops.kit.dynamic_operands import with_dynamic_operands
from verif.ops.kit.nodes.forms import onnx, tflite, tosa, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import edge_values
from verif.ops.kit.shapes import random_shape
from verif.ops.kit.types import I8, I16, I32, I48, INTEGERS, QI8, QI16, QU8, U8


def _meant_for(call: Call) -> tuple[str, ...]:
    if not call.dtype.is_quantized:
        return ("tosa",)
    if target_of(call) is I32:
        return ("tflite",)
    return ("onnx",) if has_16_bit_zero_point(*call.operands, *call.outputs) else FORMATS


def _as_stated(write: Writer[Rescale], value: Value) -> Value:
    stated, constant = write.attributes, write.graph.constant
    ends = ends_of(write.case)
    return write(
        "RESCALE",
        value,
        constant(stated.multiplier, I32 if stated.scale32 else I16),
        constant(stated.shift, I8),
        *(constant(end.written(np.array([end.zero_point])), end.dtype) for end in ends),
        result=write.case.outputs[0],
        scale32=stated.scale32,
        rounding_mode=f"{stated.rounding.upper()}_ROUND",
        per_channel=stated.per_channel,
        input_unsigned=ends[0].is_unsigned,
        output_unsigned=ends[1].is_unsigned,
    )


def _between_scales(write: Writer, output: TensorSpec, value: Value) -> Value:
    return rescale(write.graph, value, factor_for(write.case), output)


def _read_tflite(node: Reading) -> Call:
    node.only_if(not node.spec(0).dtype.is_float)
    require(node.spec(0).dtype.is_quantized, "its input must be qi8, qu8 or qi16")
    return node.call(NoAttributes, 0)


_no_kernel = when(
    lambda case: (case.dtype, target_of(case)) == (QI16, QU8), "QUANTIZE does not take qi16 to qu8"
)


_FORMS = (
    tosa(_as_stated, (*INTEGERS, I48)).named("RESCALE"),
    quantized_tosa(_between_scales),
    tflite(tflite_quantize, dict.fromkeys(QUANTIZED, 1)).named("QUANTIZE").unless(_no_kernel),
    quantized_onnx(onnx(lambda write, real: real, ())),
)

_I8, _U8 = End(I8, False, -7), End(U8, True, 141)
_I16, _U16 = End(I16, False, 0), End(I16, True, 32768)
_I32, _I48 = End(I32, False, 0), End(I48, False, 0)
_PAIRS = (
    *product((_I8, _I16, _I32, _I48), (_I8, _I16, _I32)),
    *product((_U8, _U16), (_I8, _I16)),
    *product((_I8, _I16), (_U8, _U16)),
)
_REPORTED_FACTOR = Factor(np.array([1583594044]), np.array([31 + 9]))
_REPORTED_RATIO = 3.9030765037750825e-05 / reference.USUAL_OUTPUT_SCALE
"""Of two float32 numbers, from which LiteRT derives that factor."""

_REPORTED_VALUE = 7984
"""Under the reported factor it is 11.4991: single rounding gives 11, and double rounding 12."""
_HALVES = 12
_MIXED = (48, 7)


def tosa_call(
    source: End,
    output: End,
    mode: str,
    shape: Shape,
    word: str = "",
    factor: Factor | None = None,
    data: str = USUAL_DATA,
) -> Call[Rescale]:
    """`mode` is a rounding with a 32-bit multiplier, or `scale16`."""
    factor = factor or _factor(mode, [fitting_ratio(source.dtype, output.dtype)])
    attributes = Rescale(
        multiplier=tuple(factor.multiplier.tolist()),
        shift=tuple(factor.shift.tolist()),
        scale32=mode != "scale16",
        rounding=cast(Any, "single" if mode == "scale16" else mode),
        per_channel=factor.shift.size > 1,
        input_zero_point=source.zero_point,
        output_zero_point=output.zero_point,
        input_unsigned=source.is_unsigned,
        output_unsigned=output.is_unsigned,
    )
    call = converting(source.dtype, output.dtype, shape, attributes, data)
    return call.but(label=(mode, word, data_word(call)))


def _quantized_call(
    source: DType,
    output: DType,
    shape: Shape,
    ratio: float | None = None,
    data: str = USUAL_DATA,
    zero_points: tuple[int, int] | None = None,
    scale: float = reference.USUAL_OUTPUT_SCALE,
) -> Call:
    ratio = ratio or fitting_ratio(source, output)
    zeros = zero_points or (
        reference.INPUT_ZERO_POINTS[source],
        reference.OUTPUT_ZERO_POINTS[output],
    )
    operand = quantized(source, shape, scale * ratio, zeros[0])
    result = quantized(output, shape, scale, zeros[1])
    call: Call = Call(source, (operand,), outputs=(result,), data=data)
    stated = f"zp{numbers_word(zeros)}" if zero_points else ""
    return call.but(label=(f"ratio{ratio:.4g}", stated, data_word(call)))


def _words(call: Call) -> Iterator[str]:
    yield "unsigned" if call.dtype is I16 and call.attributes.input_unsigned else ""
    is_u16 = target_of(call) is I16 and call.attributes.output_unsigned
    yield "to_u16" if is_u16 else f"to_{target_of(call)}"


def _factor(mode: str, ratios: Sequence[float] | Array) -> Factor:
    factor = factor_of(ratios)
    return shortened(factor) if mode == "scale16" else factor


def _changed(source: End, output: End, shape: Shape = (2, 3), **changes: Any) -> Call:
    return tosa_call(source, output, "scale16", shape).with_attributes(**changes)


_REFUSALS = {
    reference.INPUT_ZERO_POINT: _changed(_I16, _I8, input_zero_point=5),
    reference.OUTPUT_ZERO_POINT: _changed(_I8, _I32, output_zero_point=5),
    reference.U16_INPUT: _changed(_U16, _I8, input_zero_point=5),
    reference.U16_OUTPUT: _changed(_I8, _U16, output_zero_point=5),
    reference.SCALE32_OF_I48: _changed(_I48, _I8, scale32=True),
    reference.DOUBLE_SCALE16: _changed(_I32, _I8, rounding="double"),
    reference.BOTH_UNSIGNED: _changed(_U8, _U8),
    reference.UNSIGNED_TO_I32: _changed(_U8, _I32),
    reference.I32_TO_UNSIGNED: _changed(_I32, _U8),
    reference.I48_TO_UNSIGNED: _changed(_I48, _U8),
    reference.U48_INPUT: _changed(_I48, _I8, input_unsigned=True),
    reference.U32_INPUT: _changed(_I32, _I8, input_unsigned=True),
    reference.U32_OUTPUT: _changed(_I8, _I32, output_unsigned=True),
    reference.SCALAR_PER_CHANNEL: _changed(_I8, _I8, (), per_channel=True),
}


def _calls(operator: Operator) -> Iterator[Call]:
    for source in (_I8, _U8, _I16, _I32, _I48):
        output = _I16 if source.is_unsigned else _I8
        yield from shape_calls(partial(tosa_call, source, output, _modes(source)[0]))
        yield from _channel_calls(source)
    for source, output in _PAIRS:
        yield from _pair_calls(source, output)
    for source, mode in product((_I16, _I32), ("single", "double")):
        yield tosa_call(source, _I8, mode, (2, 5), "", _REPORTED_FACTOR, "reported").tagged("ties")
    yield tosa_call(_I16, _I8, "double", (256, 256), data="every").tagged("exhaustive")
    for dtype in QUANTIZED:
        yield from _quantized_calls(dtype)
    yield from (call.breaking(rule) for rule, call in _REFUSALS.items())
    yield _quantized_call(QI16, QI16, (2, 3), zero_points=(5, 5)).breaking(
        reference.QI16_ZERO_POINT
    )


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    shape = random_shape(stream)
    source, output = stream.choice(_PAIRS)
    mode = stream.choice(_modes(source))
    ratios = fitting_ratio(source.dtype, output.dtype) * stream.uniform(shape[-1], 0.3, 1.5)
    yield tosa_call(source, output, mode, shape, "random", _factor(mode, ratios)).tagged("random")
    for dtype in QUANTIZED:
        target = stream.choice(QUANTIZED)
        ratio = fitting_ratio(dtype, target) * stream.integer(30, 150) / 100
        yield _quantized_call(dtype, target, shape, ratio).variant("random").tagged("random")


def _modes(source: End) -> tuple[str, ...]:
    """The usual one comes first."""
    return ("scale16",) if source.dtype is I48 else ("single", "double", "scale16")


def _pair_calls(source: End, output: End) -> Iterator[Call]:
    call, usual = partial(tosa_call, source, output, data="mixed"), _modes(source)[0]
    # Among them are powers of two, which give exact ties, and shifts on both sides of 31.
    fitting = fitting_ratio(source.dtype, output.dtype)
    ratios = [fitting, fitting * 0.37, fitting * 0.81, 0.5, 0.25, 0.125, 0.23]
    for mode in _modes(source):
        yield call(mode, _MIXED, "perchannel", _factor(mode, ratios)).tagged("per_axis")
    if source.dtype.bits == 8:
        yield call("single", (16, 16), data="every").tagged("exhaustive")
    else:
        yield call(usual, _MIXED).tagged("extremes")
    if source.dtype is not I48 and not source.is_unsigned and not output.is_unsigned:
        yield call("inexact", _MIXED).tagged("inexact")
    if source.zero_point or output.zero_point:
        for zeros in zip(_outermost(source), reversed(_outermost(output)), strict=True):
            ends = source._replace(zero_point=zeros[0]), output._replace(zero_point=zeros[1])
            word = f"zp{numbers_word(zeros)}"
            yield tosa_call(*ends, usual, (9, 7), word, data="mixed").tagged("zero_point")


def _outermost(end: End) -> tuple[int, int]:
    return end.limits if end.dtype.bits == 8 else (0, end.zero_point)


def _channel_calls(source: End) -> Iterator[Call]:
    """Each shift that TOSA allows is a channel, with multipliers that need not be normalized."""
    output = _I16 if source.is_unsigned else _I32
    for mode in _modes(source):
        top = 2**15 if mode == "scale16" else 2**31
        multipliers = [top - 1, top // 2, top // 7 * 5, 3, top // 11 * 9, 0, top // 3]
        factor = Factor(np.resize(multipliers, 61), np.arange(2, 63))
        yield tosa_call(source, output, mode, (12, 61), "shifts", factor, "mixed").tagged("shifts")
    mode = _modes(source)[0]
    for shape in ((2, 259), (4, 4, 4)):
        ratios = fitting_ratio(source.dtype, I8) * (0.3 + np.arange(shape[-1]) % 11 / 11)
        call = tosa_call(source, _I8, mode, shape, "perchannel", _factor(mode, ratios))
        yield call.tagged("per_axis")


def _dynamic_calls(operator: Operator) -> Iterator[Call]:
    pairs = ((_I8, _I8), (_I8, _U16), (_U8, _I16), (_U16, _I8), (_I16, _U8), (_I32, _I8))
    for source, output in (*pairs, (_I32, _I32), (_I48, _I8)):
        call, modes = partial(tosa_call, source, output, data="mixed"), _modes(source)
        ratios = fitting_ratio(source.dtype, output.dtype) * np.array([1, 0.37, 0.81, 0.11, 0.23])
        yield call(modes[0], (9, 5))
        for mode in modes[-2:]:
            yield call(mode, (9, 5), "perchannel", _factor(mode, ratios))


def _quantized_calls(source: DType) -> Iterator[Call]:
    yield from shape_calls(partial(_quantized_call, source, QI8))
    for output in QUANTIZED:
        call = partial(_quantized_call, source, output)
        if source is not QI16 or output is QI8:
            shape = (256, 256) if source is QI16 else (16, 16)
            yield call(shape, data="every").tagged("exhaustive")
        for ratio in (1.0, 0.25, 0.23, 0.0031, 3.7, 150.3):
            yield call(_MIXED, ratio, "mixed").tagged("scale")
        if source is not QI16 or output is not QI16:
            ends = (_outermost(End(dtype, False, 0)) for dtype in (source, output))
            for zeros in zip(*ends, strict=True):
                yield call((9, 7), 1.0, "mixed", zeros).tagged("zero_point")
    if source is QI16:
        yield _quantized_call(QI16, QI8, (2, 5), _REPORTED_RATIO, "reported").tagged("ties")
    # Float32 rounds nothing between scales that are powers of two, so ONNX has one right answer.
    yield _quantized_call(source, source, (16, 16), 0.5, scale=0.25).variant("ties").tagged("ties")


def _fill(case: Case, stream: Stream) -> Arrays:
    (spec,), (source, _) = case.operands, ends_of(case)
    if case.expects_refusal:
        return [np.ones(spec.shape, spec.dtype.storage)]
    if case.data == "every":
        low, high = source.limits
        centred = np.resize(np.arange(low, high + 1), spec.shape) - source.zero_point
    elif case.data == "reported":
        centred = np.resize(np.outer((1, -1), _REPORTED_VALUE + np.arange(-2, 3)), spec.shape)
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


_RESCALE = Operator(
    name="rescale",
    operands=[Operand("input")],
    attributes=(Rescale, NoAttributes),
    freely_quantized=["output"],
    infer=reference.infer,
    calibrate=reference.calibrate,
    check_values=reference.check_values,
    reference=reference.reference,
    computation=Computation.ROUNDED,
    format_answers=reference.ANSWERS,
    response=CONVERTING,
    integer_parameters=reference.integer_parameters,
    forms=_FORMS,
    readers=[Reader("tflite", "QUANTIZE", _read_tflite)],
    meant_for=_meant_for,
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    words=_words,
    rules=[*_REFUSALS, reference.QI16_ZERO_POINT],
    faults=faults.FAULTS,
    exemptions=faults.EXEMPTIONS,
)
RESCALE = with_dynamic_operands(
    _RESCALE, "RESCALE", dynamic.OPERANDS, (*INTEGERS, I48), _dynamic_calls
)
