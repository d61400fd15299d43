"""quantize: from floats to quantized integers, or to fp8 with a scale."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle, product

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.defect import Defect
from verif.core.dtypes import Arrays, DType
from verif.core.fault import Exemption
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import TensorSpec
from verif.ops.conversions import common, fp8, linear
from verif.ops.conversions.common import float_constant, target_of
from verif.ops.conversions.linear import LOW_BIT_TYPES, REALS, Quantize, linear_call
from verif.ops.conversions.quantize.faults import FAULTS
from verif.ops.conversions.quantize.reference import (
    ANSWERS,
    computation,
    reference,
    saturates,
    tosa_adds_nothing,
)
from verif.ops.conversions.quantize.values import fill
from verif.ops.kit.arithmetic.onnx_ties import has_power_of_two_scales
from verif.ops.kit.arithmetic.quantization import (
    QUANTIZED,
    scale_of,
    zero_point_of,
)
from verif.ops.kit.arithmetic.response import CONVERTING
from verif.ops.kit.nodes.forms import tflite
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import quantized_tosa
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.shapes import CLASSIC
from verif.ops.kit.types import BF16, F16, F32, FLOATS, FP8, QI4, QI8, QI16, QU4, QU8


def _calibrate(call: Call[Quantize]) -> Call:
    """Under any other scale, float32 rounds the quotient, and that makes and breaks ties."""
    require(
        not (target_of(call).is_fp8 and call.attributes.ties), "an fp8's ties always go to even"
    )
    calibrated = linear.calibrate(call)
    if call.attributes.ties and not call.outputs[0].quantization:
        usual = calibrated.outputs[0].quantization
        assert usual
        calibrated = linear.with_stored(
            calibrated, replace(usual, scale=(0.25,) * len(usual.scale))
        )
    is_exact = has_power_of_two_scales(*calibrated.outputs)
    require(is_exact or not call.attributes.ties, "with ties, a scale must be a power of two")
    return calibrated


def _meant_for(call: Call[Quantize]) -> Collection[str]:
    formats = set(linear.meant_for(call))
    if target_of(call).bits == 4:
        formats &= {"onnx", "tflite"} if call.attributes.axis is None else {"onnx"}
    if call.attributes.ties == "even":
        return formats & ({"onnx", "tosa"} if tosa_adds_nothing(call) else {"onnx"})
    return formats & {"tflite"} if call.attributes.ties == "away" else formats


def _tosa(write: Writer, output: TensorSpec, value: Value) -> Value:
    real = value if value.spec.dtype is F32 else write("CAST", value, result=F32)
    steps = write.product(real, float_constant(write, 1 / scale_of(output), real))
    if np.any(zero := zero_point_of(output)):
        steps = write("ADD", steps, float_constant(write, zero, real))
    return write("CAST", steps, result=output)


def _calls(operator: Operator) -> Iterator[Call]:
    for shape, stored in zip(CLASSIC, cycle((QI8, QU8, QI16))):
        yield linear_call(F32, stored, shape).tagged("classic")
    for real in REALS:
        yield from common.shape_calls(partial(linear_call, real, QI8))
        yield from linear.refusals(real, QI8)
    for real, stored in (*product([F32], QUANTIZED), (F16, QI8)):
        yield from linear.block_calls(real, stored)
    yield from _low_bit_calls()
    yield from _bf16_calls()
    for real, stored in (*product(FLOATS, QUANTIZED), (BF16, QU8)):
        call = partial(linear_call, real, stored)
        yield from linear.parameter_calls(real, stored)
        yield from (each.tagged("ties") for each in _tie_calls(real, stored))
        yield call((27,), data="edges").tagged("extremes")
        yield call((6, 8), data="saturating").tagged("saturation")
        if real is F16:
            yield call((256, 256), data="every_input").tagged("exhaustive")


def _low_bit_calls() -> Iterator[Call]:
    for stored in (QI4, QU4):
        call, middle = partial(linear_call, F32, stored), 8 * (stored is QU4)
        yield from linear.block_calls(F32, stored, is_thorough=True)
        yield call((3, 5, 3), axis=1).tagged("per_axis")
        yield call((3, 7), data="every").tagged("exhaustive")
        yield call((27,), data="edges").tagged("extremes")
        yield call((6, 8), data="saturating").tagged("saturation")
        for end in (stored.lowest, stored.highest):
            yield call((5, 9), zero_point=int(end)).tagged("zero_point")
        for ties in ("even", "away"):
            yield call((32, 3), 0.25, middle + 1, data="ties", ties=ties).tagged("ties")
        yield linear_call(F16, stored, (3, 41), axis=1, block_size=16).tagged("blocks")
    for stored in FP8:
        call = partial(linear_call, F32, stored)
        yield call((16, 16), data="every").tagged("exhaustive")
        yield call((4, 5, 13), axis=1).tagged("per_axis")
        yield call((5, 52), axis=1, block_size=16).tagged("blocks")
        yield call((5, 9), omit_defaults=True).variant("defaults").tagged("defaults")
        for real, saturate in product(FLOATS, (None, False)):
            tied = linear_call(real, stored, (256, 3), 0.25, data="ties", saturate=saturate)
            yield tied.tagged("ties")
        for saturate in (True, False):
            yield call((27,), data="edges", saturate=saturate).tagged("extremes")


def _bf16_calls() -> Iterator[Call]:
    yield linear_call(BF16, QI16, (6, 8), data="saturating").tagged("saturation")
    yield linear_call(BF16, QI16, (256, 256), data="every_input").tagged("exhaustive")
    yield linear_call(BF16, QI4, (5, 41), axis=1, block_size=16).tagged("blocks")
    for saturate in (True, False):
        yield linear_call(BF16, FP8[0], (27,), data="edges", saturate=saturate).tagged("extremes")


def _read_tflite(node: Reading) -> Call:
    node.only_if(node.spec(0).dtype.is_float)
    return node.call(Quantize, 0)


def _check_values(case: Case, operands: Arrays) -> None:
    if not target_of(case).is_fp8:
        common.require_no_nan(case.dtype.to_real(operands[0]))


def _tie_calls(real: DType, stored: DType) -> Iterator[Call]:
    """With an odd zero point, adding it before rounding moves a tie."""
    tied = partial(linear_call, real, stored, (32, 3), 0.25, data="ties")
    middle = 128 if stored is QU8 else 0
    yield from (tied(middle), tied(middle, ties="even"), tied(middle + 5, ties="even"))
    if real is F32:
        yield tied(0 if stored is QI16 else middle + 5, ties="away")


def _overflows_before_clamping(device: str, targets: Collection[DType]) -> list[Defect]:
    def has_far_values(case: Case) -> bool:
        return bool(case.data == "edges" or case.values) and target_of(case) in targets

    defect = Defect(
        "quantize_overflows_i32",
        device,
        "2.4.1",
        "a quotient is made an i32 before it is clamped, so one past 2^31 can end at the wrong end",
        has_far_values,
        elements=lambda x, got, right: abs(x) > 2**16,
    )
    under_a_small_scale = replace(
        defect,
        applies=lambda case: has_far_values(case) and scale_of(case.outputs[0]).min() <= 2**-15,
        elements=lambda x, got, right: np.isin(abs(got - right), (2**4 - 1, 2**8 - 1, 2**16 - 1)),
        example='op = "quantize", dtype = "f32", inputs = [{ values = [4096] }], '
        'outputs = [{ dtype = "qi16", quantization = { scale = 1e-6 } }]',
    )
    return [defect, under_a_small_scale]


QUANTIZE = Operator(
    name="quantize",
    operands=[Operand("input")],
    attributes=Quantize,
    freely_quantized=["output"],
    infer=lambda call: common.converted(call, (*QUANTIZED, *LOW_BIT_TYPES)),
    calibrate=_calibrate,
    check_values=_check_values,
    reference=reference,
    computation=computation,
    format_answers=ANSWERS,
    response=CONVERTING,
    forms=[
        tflite(common.tflite_quantize, {F32: 1}).named("QUANTIZE").unless(linear.needs_known_axis),
        linear.onnx_form("QuantizeLinear", REALS),
        quantized_tosa(_tosa, REALS),
    ],
    readers=[
        Reader("tflite", "QUANTIZE", _read_tflite),
        Reader("onnx", "QuantizeLinear", linear.read_quantize_linear),
    ],
    meant_for=_meant_for,
    calls=_calls,
    random_calls=linear.random_calls,
    fill=fill,
    words=lambda call: [f"to_{target_of(call)}"],
    rules=linear.RULES,
    faults=FAULTS,
    exemptions=[
        Exemption("it is LiteRT's rule", formats=["tflite"]).of("ties_away"),
        Exemption("the model does so", formats=["tosa"]).of("zero_point_added_first"),
        Exemption("f16 has fewer bits than that", [F16]).of("f32_read_as_f16 scale_of_16_bits"),
        Exemption("bf16 has no more bits than that", [BF16]).of("scale_of_8_bits scale_of_16_bits"),
        Exemption("TOSA does not cast to 4 bits", formats=["tosa"]).of(
            "nibbles_written_swapped last_nibble_not_written"
        ),
    ],
    defects=[
        *_overflows_before_clamping("litert", (*QUANTIZED, QI4, QU4)),
        *_overflows_before_clamping("litert-xnnpack", [QI16, QI4, QU4]),
        *fp8.overflow_defects(lambda case: not saturates(case)),
        *linear.empty_tensor_crashes('op = "quantize", dtype = "f32"'),
    ],
)
