"""The models."""

import numpy as np

from verif.core.call import Call
from verif.core.case import Case
from verif.core.formats import FORMATS
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.conversions.linear_forms import tflite_quantize
from verif.ops.conversions.rescale.reference import Rescale, ends_of, factor_for
from verif.ops.kit.arithmetic.quantization import QUANTIZED, has_16_bit_zero_point
from verif.ops.kit.nodes.forms import onnx, tflite, tosa
from verif.ops.kit.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import I8, I16, I32, I48, INTEGERS, QI16, QU8


def meant_for(call: Call) -> tuple[str, ...]:
    if not call.dtype.is_quantized:
        return ("tosa",)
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


def _tflite_obstacle(case: Case) -> str | None:
    pair = case.dtype, case.outputs[0].dtype
    return "QUANTIZE does not take qi16 to qu8" if pair == (QI16, QU8) else None


FORMS = (
    tosa(_as_stated, (*INTEGERS, I48)).named("RESCALE"),
    quantized_tosa(_between_scales),
    tflite(tflite_quantize, dict.fromkeys(QUANTIZED, 1)).named("QUANTIZE").unless(_tflite_obstacle),
    quantized_onnx(onnx(lambda write, real: real, ())),
)
