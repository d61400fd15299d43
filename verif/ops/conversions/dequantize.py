"""dequantize: from quantized integers, or fp8 with a scale, to floats."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle

import numpy as np

from verif.core.answer import FLOAT32_ROUNDING, Computation, Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream, fill_operands
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays, DType
from verif.core.fault import Exemption, Fault, only_kernels
from verif.core.formats import OUTSIDE_TOSA
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.conversions import common, fp8, linear
from verif.ops.conversions.common import float_constant, target_of
from verif.ops.conversions.linear import LOW_BIT_TYPES, REALS, Linear, linear_call
from verif.ops.conversions.linear_faults import linear_faults
from verif.ops.conversions.packing import unpacking_faults
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.faults import loading_faults
from verif.ops.kit.arithmetic.quantization import (
    NO_ZERO_POINT,
    QUANTIZED,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.arithmetic.response import CONVERTING
from verif.ops.kit.arithmetic.rounding import as_tosa_narrows, on_spacing, rounded_to
from verif.ops.kit.arithmetic.steps import Arithmetic, load, store
from verif.ops.kit.faults import Change, after, before, minimum_saturated, named
from verif.ops.kit.nodes.forms import tflite, when
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.palettes import every_value
from verif.ops.kit.shapes import CLASSIC
from verif.ops.kit.types import BF16, F16, F32, FLOATS, FP8, I32, QI4, QI8, QI16, QU4, QU8

# ONNX takes such a call, so only the model is illegal.
_TFLITE_ZERO_POINT = common.tested_rule(
    "zero_point",
    NO_ZERO_POINT.text,
    ("tflite",),
    demanded_by=(),
    types=[QI16],
    binds_only_models=True,
)


def _one_product(case: Case, exact: Array, real: Array) -> Array:
    """An i32 is first rounded to float32."""
    first = FLOAT32_ROUNDING * np.abs(exact) * (case.dtype is I32)
    return np.where(exact == 0, 0.0, first + F32.spacing(np.abs(exact) + first) / 2)


def _two_products(case: Case, exact: Array, real: Array) -> Array:
    offset = zero_point_of(case.operands[0]) * scale_of(case.operands[0])
    return np.asarray(FLOAT32_ROUNDING * (np.abs(exact + offset) + np.abs(offset) + np.abs(exact)))


def _accuracy(case: Case, exact: Array, real: Array) -> Array:
    """A 16-bit result is the float32 one, rounded once."""
    distance, target = _one_product(case, exact, real), target_of(case)
    return distance if target is F32 else distance + target.spacing(np.abs(exact) + distance) / 2


_RIGHT = Arithmetic(lambda case, real: real, _accuracy)


def _optimized(case: Case, operands: Arrays) -> list[Expected] | None:
    if scale_of(case.operands[0]).size > 1 or not case.operands[0].stored_zero:
        return None
    return replace(_RIGHT, accuracy=_two_products).reference(case, operands)


def _scaled_apart(case: Case, operands: Arrays) -> list[Expected] | None:
    """In the output's type, and with the scale rounded to it too."""
    if not np.any(zero_point_of(case.operands[0])):
        return None
    rounding = 2.0 ** -target_of(case).fraction_bits

    def accuracy(case: Case, exact: Array, real: Array) -> Array:
        return np.asarray(_two_products(case, exact, real) * rounding / FLOAT32_ROUNDING)

    return replace(_RIGHT, accuracy=accuracy).reference(case, operands)


def _tosa_narrowed(target: DType, case: Case, operands: Arrays) -> list[Expected] | None:
    if target_of(case) is not target:
        return None
    (nearest,), (real,) = _RIGHT.reference(case, operands), _RIGHT.loaded(case, operands)
    return [as_tosa_narrows(nearest, target, rounded_to(F32, real))]


def _tflite(write: Writer[Linear], value: Value) -> Value:
    versions = {QU8: 1, QI8: 2 if write.attributes.axis is None else 5, QI16: 3, QI4: 6, QU4: 8}
    return write("DEQUANTIZE", value, result=F32, version=versions[write.case.dtype])


def _read_tflite(node: Reading) -> Call:
    node.only_if(not node.spec(0).dtype.is_float)
    return node.call(Linear, 0)


def _tflite_obstacle(case: Case[Linear]) -> str | None:
    if target_of(case) is not F32:
        return "TFLite dequantizes only to f32"
    if case.attributes.axis is not None and case.dtype is QI16:
        return "TFLite dequantizes only 8 bits along an axis"
    return None


def _tosa(write: Writer, output: TensorSpec, value: Value) -> Value:
    steps = write("CAST", value, result=F32)
    if np.any(zero := zero_point_of(value.spec)):
        steps = write("SUB", steps, float_constant(write, zero, steps))
    real = write.product(steps, float_constant(write, scale_of(value.spec), steps))
    return real if output.dtype is F32 else write("CAST", real, result=output)


_TYPES = (*QUANTIZED, I32, *LOW_BIT_TYPES)
_TFLITE = tflite(_tflite, dict.fromkeys((*QUANTIZED, QI4, QU4), 1)).named("DEQUANTIZE")
_is_folded = when(lambda case: not case.inputs, "converters to TOSA fold a constant's conversion")


def _calls(operator: Operator) -> Iterator[Call]:
    for shape, stored in zip(CLASSIC, cycle((QI8, QU8, QI16))):
        yield linear_call(stored, F32, shape).tagged("classic")
    for stored in _TYPES:
        call = partial(linear_call, stored)
        yield from common.shape_calls(partial(call, F32, zero_point=0))
        yield from linear.refusals(stored, F32)
        yield from linear.block_calls(stored, F32, is_thorough=stored in (QI4, QU4))
        for real in FLOATS if stored in QUANTIZED else (F32,):
            yield from linear.parameter_calls(stored, real)
            yield call(real, (4, 8), data="extremes").tagged("extremes")
        weights = call(F32, (5, 3, 2), axis=0).with_operand(0, constant=True)
        yield weights.variant("constant").tagged("constant")
        if stored is not I32:
            scale = 10_000 if stored.bits == 4 else 1000
            yield call(F16, (4, 8), scale=scale, data="extremes").tagged("overflow")
        if stored in LOW_BIT_TYPES:
            yield call(F16, (16, 16), data="every").tagged("exhaustive")
            yield call(F16, (64, 3), axis=0, block_size=32).tagged("blocks")
    for stored in QUANTIZED:
        yield linear_call(stored, BF16, (16, 16), axis=1).tagged("per_axis")
    yield linear_call(QI4, BF16, (64, 3), axis=0, block_size=32).tagged("blocks")
    yield linear_call(QI16, F32, (2, 3), zero_point=5).breaking(_TFLITE_ZERO_POINT)


def _fill(case: Case, stream: Stream) -> Arrays:
    if case.data == "every":
        return [np.resize(every_value(case.dtype), case.operands[0].shape)]
    return fill_operands(case, stream)


def _fp8_faults() -> Iterator[Fault]:
    def fault(name: str, text: str, read: Change) -> Fault:
        return Fault(name, text, before(_RIGHT.run, read)).within(
            only_kernels(FP8, "it is a fault of fp8")
        )

    def flushed(dtype: DType, codes: Array) -> Array:
        return np.asarray(codes * ~(np.abs(dtype.to_real(codes)) < dtype.smallest_normal))

    def finite(dtype: DType, codes: Array) -> Array:
        return dtype.from_real(fp8.saturated(dtype, np.nan_to_num(dtype.to_real(codes))))

    yield fault("fp8_subnormals_flushed", "a subnormal fp8 is read as zero", flushed)
    yield fault("fp8_read_as_finite", "a NaN or an infinity is read as a number", finite)


def _faults() -> Iterator[Fault]:
    def in_f16(case: Case, operands: Arrays) -> Arrays:
        spec = case.operands[0]
        steps = (load(spec, operands[0]) / scale_of(spec)).astype(np.float16)
        product = steps * scale_of(case.operands[0]).astype(np.float16)
        return [store(case.outputs[0], product.astype(np.float64))]

    def chopped(case: Case, operands: Arrays) -> Arrays:
        (real,) = _RIGHT.loaded(case, operands)
        return [store(case.outputs[0], on_spacing(np.trunc, target_of(case), real))]

    yield from linear_faults(_RIGHT.run)
    yield from unpacking_faults(_RIGHT.run)
    yield from _fp8_faults()
    yield from named(loading_faults(_RIGHT), "centred_input_of_8_bits unsigned_read_as_signed")
    yield minimum_saturated(_RIGHT.run)
    yield Fault("multiplied_in_f16", "the product is formed in f16", in_f16)
    yield Fault("result_chopped", "floats are rounded toward zero", chopped)
    yield Fault(
        "overflow_saturated",
        "a result past the largest f16 stays finite",
        after(_RIGHT.run, lambda dtype, x: np.clip(x, dtype.lowest, dtype.highest)),
        lambda case: target_of(case) is F16,
    ).within(only_kernels((*QUANTIZED, *LOW_BIT_TYPES), "an i32 is tested only to f32"))


_OF_ZERO_POINTS = (
    "zero_point_ignored zero_point_negated first_zero_point_for_all zero_point_of_8_bits"
)
_EXEMPTIONS = (
    Exemption("the type has no zero point", [I32, *FP8]).of(_OF_ZERO_POINTS),
    Exemption("the type has no zero point", [QI16], ["tflite", "tosa"]).of(_OF_ZERO_POINTS),
    Exemption("an i32 may be rounded to float32 first", [I32]).of(
        "minimum_saturated result_chopped"
    ),
    Exemption("a signed byte holds it", [QI8, QI4, QU4]).of("zero_point_of_8_bits"),
    Exemption("TFLite has one scale for 16 bits", [QI16], ["tflite"]).of(
        "first_scale_for_all axis_taken_as_first axis_taken_as_last channel_index_of_8_bits"
    ),
    Exemption("TFLite dequantizes only to f32", formats=["tflite"]).of("overflow_saturated"),
)
DEQUANTIZE = Operator(
    name="dequantize",
    operands=[Operand("input")],
    attributes=Linear,
    freely_quantized=["input"],
    infer=lambda call: common.converted(call, REALS),
    calibrate=linear.calibrate,
    reference=_RIGHT.reference,
    computation=Computation.ROUNDED,
    format_answers=(
        FormatAnswer(
            "litert_optimized",
            "tflite",
            "the value and the zero point are scaled apart, and then subtracted",
            _optimized,
        ),
        *(
            FormatAnswer(
                f"tosa_{real}",
                "tosa",
                "the last CAST may round toward zero",
                partial(_tosa_narrowed, real),
            )
            for real in (F16, BF16)
        ),
    ),
    tolerated_answers=(
        ToleratedAnswer(
            "scaled_apart",
            OUTSIDE_TOSA,
            "the value and the zero point are scaled apart, which loses digits near zero",
            _scaled_apart,
        ),
    ),
    response=CONVERTING,
    forms=[
        _TFLITE.unless(_tflite_obstacle, linear.needs_known_axis),
        linear.onnx_form("DequantizeLinear", _TYPES),
        quantized_tosa(_tosa, (*QUANTIZED, I32)).unless(_is_folded),
    ],
    readers=[
        Reader("tflite", "DEQUANTIZE", _read_tflite),
        Reader("onnx", "DequantizeLinear", linear.read_dequantize_linear),
    ],
    meant_for=linear.meant_for,
    calls=_calls,
    random_calls=linear.random_calls,
    fill=_fill,
    words=lambda call: [f"to_{target_of(call)}"],
    rules=[*linear.RULES, _TFLITE_ZERO_POINT],
    faults=list(_faults()),
    exemptions=_EXEMPTIONS,
    defects=[
        Defect(
            "dequantized_constant_as_output",
            "litert-xnnpack",
            "2.4.1",
            "a model whose output is a dequantized qi8 constant fails to run",
            lambda case: case.dtype is QI8 and not case.inputs,
            kind="gap",
        ),
        *linear.empty_tensor_crashes('op = "dequantize", dtype = "qi8"'),
    ],
)
