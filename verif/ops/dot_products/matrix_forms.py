"""The models of matmul and dynamic_linear."""

import math

from verif.core.graph import Value
from verif.core.tensor import TensorSpec
from verif.ops.dot_products import nodes
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.nodes.forms import onnx, tf, tflite
from verif.ops.kit.nodes.tosa_arithmetic import tosa_zero_points
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import with_rank
from verif.ops.kit.types import F16, F32, FLOATS, QI8, QI16, QU8
from verif.ops.kit.windows.layout import rearranged

_FULLY_CONNECTED = {F32: 1, QU8: 1, QI8: 4, QI16: 4}


def _tf_product(write: Writer, a: Value, b: Value, transpose_a: bool, transpose_b: bool) -> Value:
    (output,) = write.case.outputs
    if len(output.shape) > 2:
        return write("BatchMatMulV2", a, b, result=output, adj_x=transpose_a, adj_y=transpose_b)
    return write("MatMul", a, b, result=output, transpose_a=transpose_a, transpose_b=transpose_b)


def _upright(write: Writer, *factors: Value) -> list[Value]:
    """With the case's transposes done."""
    done = []
    for value, name in zip(factors, ("transpose_a", "transpose_b"), strict=True):
        *batch, rows, columns = range(len(value.spec.shape))
        is_turned = write.case.attributes[name]
        done.append(rearranged(write, value, (*batch, columns, rows)) if is_turned else value)
    return done


def _onnx_matmul(write: Writer, a: Value, b: Value) -> Value:
    reals = nodes.onnx_reals(write, *_upright(write, a, b))
    return nodes.onnx_finished(write, write("MatMul", *reals, result=write.case.outputs[0].shape))


def _tosa_matmul(write: Writer, a: Value, b: Value) -> Value:
    """MATMUL has one batch axis, and does not broadcast it."""
    (output,) = write.case.outputs
    stacks = []
    for value in _upright(write, a, b):
        *batch, rows, columns = shape = with_rank(value.spec.shape, len(output.shape))
        wanted = [n if n > 1 else whole for n, whole in zip(batch, output.shape, strict=False)]
        if wanted != batch:
            multiples = write.integers(
                [*(w // n for w, n in zip(wanted, batch, strict=True)), 1, 1]
            )
            tiled = (*wanted, rows, columns)
            value = write("TILE", write.reshaped(value, shape), multiples, result=tiled)
        stacks.append(write.reshaped(value, (math.prod(wanted), rows, columns)))
    shape = (math.prod(output.shape[:-2]), *output.shape[-2:])
    result = TensorSpec(nodes.accumulator_type(write.case), shape)
    sums = write(
        "MATMUL", *stacks, *tosa_zero_points(write, *(each.spec for each in stacks)), result=result
    )
    if output.dtype is F16:
        sums = write("CAST", sums, result=F16)
    return sums


def _tf_linear(write: Writer, rows: Value, weights: Value, *bias: Value) -> Value:
    return nodes.tf_finished(write, _tf_product(write, rows, weights, False, True), bias)


def _tflite_linear(write: Writer, rows: Value, weights: Value, *bias: Value) -> Value:
    case = write.case
    keeps_axes = len(rows.spec.shape) > 2
    return write(
        "FULLY_CONNECTED",
        rows,
        weights,
        bias[0] if bias else None,
        result=case.outputs[0],
        options="FullyConnectedOptions",
        version=max(_FULLY_CONNECTED[case.dtype], 5 * keeps_axes),
        quantizedBiasType=nodes.named_bias_type(case),
        keepNumDims=keeps_axes,
        fusedActivationFunction=tflite_activation(case),
    )


def _onnx_linear(write: Writer, rows: Value, weights: Value, *bias: Value) -> Value:
    shape = write.case.outputs[0].shape
    if len(shape) == 2:
        sums = write("Gemm", *nodes.onnx_reals(write, rows, weights, *bias), result=shape, transB=1)
    else:
        reals = nodes.onnx_reals(write, rows, rearranged(write, weights, (1, 0)), *bias)
        sums = write("MatMul", *reals[:2], result=shape)
        sums = write("Add", sums, reals[2], result=shape) if bias else sums
    return nodes.onnx_finished(write, sums)


def _tosa_linear(write: Writer, rows: Value, weights: Value, *bias: Value) -> Value:
    """A convolution over images of one pixel."""
    images = [
        write.reshaped(value, (math.prod(value.spec.shape[:-1]), 1, 1, value.spec.shape[-1]))
        for value in (rows, weights)
    ]
    shape = (images[0].spec.shape[0], 1, 1, weights.spec.shape[0])
    window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
    return nodes.tosa_convolution(write, "CONV2D", (*images, *bias), shape, **window)


MATMUL_FORMS = (
    tf(lambda write, a, b: _tf_product(write, a, b, **write.case.attributes), FLOATS),
    tflite(
        "BATCH_MATMUL",
        {F32: 1, QI8: 2, QI16: 2},
        result=lambda case: case.outputs[0],
        options="BatchMatMulOptions",
        adjX=lambda case: case.attributes["transpose_a"],
        adjY=lambda case: case.attributes["transpose_b"],
    ),
    onnx(_onnx_matmul, (*FLOATS, *QUANTIZED)),
    *nodes.tosa_forms(_tosa_matmul),
)
LINEAR_FORMS = (
    tf(_tf_linear, FLOATS),
    tflite(_tflite_linear, _FULLY_CONNECTED),
    onnx(_onnx_linear, (*FLOATS, *QUANTIZED)),
    *nodes.tosa_forms(_tosa_linear),
)
