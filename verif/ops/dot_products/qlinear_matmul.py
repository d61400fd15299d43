"""What ONNX's QLinearMatMul adds to `matmul`: scales by column, f16 scales, and two readings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Expected, Interval
from verif.core.call import Call
from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_formats, only_kernels
from verif.core.rule import require
from verif.core.tensor import Quantization, TensorSpec
from verif.ops.dot_products import values
from verif.ops.dot_products.reference import DotProduct, sum_factor, sum_scale
from verif.ops.dot_products.typed_calls import in_type
from verif.ops.kit.answers import ToleratedAnswer
from verif.ops.kit.arithmetic.quantization import saturated, scale_of
from verif.ops.kit.faults import refusing
from verif.ops.kit.nodes.forms import when
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, QI8, QU8

_COLUMN_SCALES = (1.0, 0.61, 0.83, 0.23, 1.37)
_STEPS_OF_A_BYTE = 256


def has_column_scales(call: Call) -> bool:
    quantization = call.operands[1].quantization
    return quantization is not None and quantization.axis is not None


STACKED_SCALES = when(
    lambda case: has_column_scales(case) and len(case.operands[1].shape) > 2,
    "QLinearMatMul takes a list of scales only for a second input of two axes",
)


def calibrate(call: Call) -> Call:
    is_plain = call.operands[1].quantization and not call.dtype.is_quantized
    require(not is_plain, f"{call.dtype} has no quantization")
    if not call.attributes.scale_type:
        return values.calibrate(call)
    for spec in (*call.operands, *call.outputs):
        require(spec == _in_f16(spec), "with f16 scales, each stated scale must be an f16")
    return values.calibrate(_with_f16_scales(values.calibrate(call)))


def _in_f16(spec: TensorSpec) -> TensorSpec:
    if spec.quantization is None:
        return spec
    scales = F16.from_real(np.clip(spec.quantization.scale, 2.0**-24, F16.highest))
    return replace(spec, quantization=replace(spec.quantization, scale=tuple(scales.tolist())))


def _with_f16_scales(call: Call) -> Call:
    operands, outputs = (tuple(map(_in_f16, specs)) for specs in (call.operands, call.outputs))
    return call.but(operands=operands, outputs=outputs)


def _by_column(call: Call) -> Call:
    b, axis = call.operands[1], call.attributes.scale_axis(call)
    scales = (scale_of(b) * np.resize(_COLUMN_SCALES, b.shape[axis])).astype(np.float32)
    quantization = Quantization(tuple(scales.tolist()), (b.stored_zero,) * len(scales), axis)
    return call.with_operand(1, quantization=quantization)


def calls(sample: Call) -> Iterator[Call]:
    node = sample.with_attributes(qlinear=True).tagged("qlinear")
    halved = node.with_attributes(scale_type="f16")
    for dtype in (QI8, QU8):
        yield _by_column(in_type(dtype, sample.tagged("values"), "constant"))
        yield _by_column(in_type(dtype, node, "constant"))
        yield _by_column(in_type(dtype, node, ""))
        yield _with_f16_scales(in_type(dtype, halved, "constant"))
        yield _with_f16_scales(_by_column(in_type(dtype, halved, "constant")))
    signed = in_type(QU8, node.variant("reduced", data="reduced"), "constant signed")
    yield _by_column(signed)


def _f16_factor(case: Case) -> Array | None:
    """As ONNX's own code works it out from f16 scales, unless it leaves f16's range."""
    if not case.attributes.scale_type:
        return None
    product = F16.to_real(F16.from_real(sum_scale(case)))
    factor = F16.to_real(F16.from_real(product / scale_of(case.outputs[0])))
    return factor if (np.isfinite(factor) & (factor > 0)).all() else None


def _with_f16_factor(right: DotProduct, case: Case, operands: Arrays) -> list[Expected] | None:
    if (factor := _f16_factor(case)) is None:
        return None
    steps = np.rint(right.accumulators(case, operands) * factor)
    return [Expected(saturated(case.outputs[0], steps))]


def _wrapped_below(
    operator: Operator, right: DotProduct, case: Case, operands: Arrays
) -> list[Expected] | None:
    """Only what the node tests show: an int8 result below -128 comes out 256 higher."""
    (output,) = case.outputs
    if not (case.attributes.is_qlinear and case.dtype is QI8 and output.quantization):
        return None
    factor = sum_factor(case) if (in_f16 := _f16_factor(case)) is None else in_f16
    position = np.rint(right.accumulators(case, operands) * factor) + output.stored_zero
    wraps = (position < QI8.lowest) & (position >= QI8.lowest - _STEPS_OF_A_BYTE)
    if not wraps.any():
        return None
    (ties,) = (each for each in operator.format_answers if each.name == "onnx")

    def for_onnx(zero_point: int) -> Expected:
        assert output.quantization
        quantization = replace(output.quantization, zero_point=(zero_point,))
        moved = case.but(outputs=(replace(output, quantization=quantization),))
        own = _with_f16_factor(right, moved, operands) or ties.compute(moved, operands)
        return (own or operator.reference(moved, operands))[0]

    usual, raised = for_onnx(output.stored_zero), for_onnx(output.stored_zero + _STEPS_OF_A_BYTE)

    def chosen(wrapped: Array, plain: Array) -> Array:
        return np.where(wraps, wrapped, plain)

    ends = map(chosen, raised.accepted[0], usual.accepted[0])
    return [Expected(chosen(raised.values, usual.values), (Interval(*ends),))]


def with_its_answers(operator: Operator, right: DotProduct) -> Operator:
    bytes_only = only_kernels((QI8, QU8), "only 8-bit products are tested with such scales")
    return operator.extended(
        tolerated_answers=[
            ToleratedAnswer(
                "f16_factor",
                ("onnx",),
                "the factor of the three f16 scales is worked out in f16, as in ONNX's own code",
                partial(_with_f16_factor, right),
            ),
            ToleratedAnswer(
                "int8_wraps_below",
                ("onnx",),
                "a result below -128 wraps, as in ONNX 1.21's node tests; its text saturates",
                partial(_wrapped_below, operator, right),
                is_other_reading=True,
            ),
        ],
        faults=[
            right.fault(
                "one_scale_for_all_columns",
                "the first column's scale is used",
                has_column_scales,
                scale=lambda case: sum_scale(case)[:1],
            ).within(bytes_only, Exemption("TFLite has one scale", formats=["tflite"])),
            Fault(
                "f16_scales_refused",
                "scales are taken only in f32",
                refusing,
                lambda case: case.attributes.scale_type,
                (bytes_only, only_formats(["onnx"], "only ONNX has f16 scales")),
            ),
        ],
    )
