"""Addition. In fixed point, both inputs are brought to one fine scale first."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays, DType
from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.arithmetic.bounds import ulps
from verif.ops.arithmetic.defects import litert_clamps_infinity
from verif.ops.arithmetic.fixed_point import (
    Factor,
    Rounding,
    factor_of,
    litert_answers,
    tosa_answer,
)
from verif.ops.arithmetic.quantization import centred, saturated, scale_of
from verif.ops.binary.row import Binary
from verif.ops.nodes.forms import onnx, tf, tflite, tosa
from verif.ops.nodes.requantizing import quantized_onnx, quantized_tosa, rescale
from verif.ops.nodes.writer import Writer

F32, F16, I8, I16, I32, U8 = DType.F32, DType.F16, DType.I8, DType.I16, DType.I32, DType.U8
QI8, QU8, QI16 = DType.QI8, DType.QU8, DType.QI16


def _factors(case: Case) -> tuple[int, list[Factor], Factor]:
    """The bits added below each input, the inputs' factors, and the output's."""
    spare = 15 if case.dtype is QI16 else 20
    common = 2 * max(float(scale_of(spec)) for spec in case.operands)
    inputs = [factor_of(scale_of(spec) / common) for spec in case.operands]
    return spare, inputs, factor_of(common / (2**spare * scale_of(case.outputs[0])))


def _fixed_point(case: Case, operands: Arrays, rounding: Rounding) -> Array:
    spare, factors, last = _factors(case)
    left, right = (
        rounding(centred(spec, stored) << spare, factor)
        for spec, stored, factor in zip(case.operands, operands, factors, strict=True)
    )
    return saturated(case.outputs[0], rounding(left + right, last))


def _tosa_fixed_point(write: Writer, output: TensorSpec, *operands: Value) -> Value:
    spare, factors, last = _factors(write.case)
    fine = [
        rescale(write.graph, value, Factor(multiplier, shift - spare), TensorSpec(I32, ()))
        for value, (multiplier, shift) in zip(operands, factors, strict=True)
    ]
    return rescale(write.graph, write("ADD", *write.of_equal_rank(*fine)), last, output)


ROWS = (
    Binary(
        "add",
        np.add,
        (
            tf("AddV2", (F32, F16, I8, I16, I32, U8)),
            tflite(
                "ADD",
                {F32: 1, F16: 6, I16: 5, I32: 1, QI8: 2, QU8: 1, QI16: 3},
                options="AddOptions",
                potScaleInt16=False,
            ),
            onnx("Add", (F32, F16, I8, I16, I32, U8), opset=14),
            quantized_onnx(onnx("Add", ())),
            tosa(lambda write, *pair: write("ADD", *write.of_equal_rank(*pair)), (F32, F16, I32)),
            quantized_tosa(_tosa_fixed_point),
        ),
        ulps(0.5),
        (*litert_answers(_fixed_point), tosa_answer(_fixed_point)),
        (litert_clamps_infinity(lambda case: case.dtype.is_float and case.data != "distinct"),),
    ),
)
