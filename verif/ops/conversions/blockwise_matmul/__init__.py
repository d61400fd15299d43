"""blockwise_matmul: floats times quantized weights that have a scale for each block."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from verif.core.answer import Computation
from verif.core.call import USUAL_DATA, Call
from verif.core.case import Case
from verif.core.data import Stream, distinct, extremes
from verif.core.defect import Defect
from verif.core.dtypes import Arrays, DType
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Quantization, Shape, TensorSpec
from verif.ops.conversions import blocks
from verif.ops.conversions.blockwise_matmul.faults import EXEMPTIONS, FAULTS
from verif.ops.conversions.blockwise_matmul.reference import (
    RIGHT,
    RULES,
    Blockwise,
    by_blocks_in_8_bits,
    by_rows_in_8_bits,
    calibrate,
    check_values,
    infer,
    reach,
    varied_quantization,
)
from verif.ops.kit.answers import FormatAnswer, ToleratedAnswer
from verif.ops.kit.arithmetic.quantization import scale_of, zero_point_of
from verif.ops.kit.arithmetic.response import reaching
from verif.ops.kit.arithmetic.rounding import rounded_to
from verif.ops.kit.calls import data_word, dynamic_word
from verif.ops.kit.nodes.forms import onnx, tflite
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.nodes.requantizing import linear_parameters
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.operands import Operand
from verif.ops.kit.operator import Operator
from verif.ops.kit.types import F16, F32, FLOATS, QI4, QI8, QU4, QU8

_TFLITE_BLOCK_MULTIPLE = 32
_BF16_ROUNDING = 2.0**-8
_LARGEST_INPUT = 8


def _as_columns(write: Writer, weights: Value) -> Value:
    """ONNX's MatMul has a column for each output, so its blocks run along axis 0."""
    assert weights.data is not None
    columns = _transposed(weights.spec)
    return write.graph.constant(weights.data.T, columns.dtype, columns.quantization)


def _transposed(matrix: TensorSpec) -> TensorSpec:
    own = matrix.quantization
    assert own and own.axis is not None
    shape = own.parameter_shape(matrix.shape)
    scale, zero = (
        tuple(np.reshape(each, shape).T.ravel().tolist()) for each in (own.scale, own.zero_point)
    )
    turned = Quantization(scale, zero, 1 - own.axis, own.block_size)
    return replace(matrix, shape=matrix.shape[::-1], quantization=turned)


def _onnx(write: Writer[Blockwise], data: Value, weights: Value, *bias: Value) -> Value:
    is_constant, real = weights.data is not None, write.case.dtype
    stored = _as_columns(write, weights) if is_constant else weights
    scale, zero = linear_parameters(write, stored.spec, real)
    parameters = (scale, zero) if zero_point_of(stored.spec).any() else (scale,)
    matrix = write(
        "DequantizeLinear",
        stored,
        *parameters,
        result=TensorSpec(real, stored.spec.shape),
        axis=0 if is_constant else 1,
        block_size=write.attributes.block_size,
    )
    matrix = matrix if is_constant else write.transposed(matrix, (1, 0))
    sums = write("MatMul", data, matrix, result=write.case.outputs[0])
    return write("Add", sums, *bias) if bias else sums


def _tflite(write: Writer, data: Value, weights: Value, bias: Value | None = None) -> Value:
    keeps_axes = len(data.spec.shape) != 2
    return write(
        "FULLY_CONNECTED",
        data,
        weights,
        bias,
        result=write.case.outputs[0],
        version=5 if keeps_axes else 1,
        options="FullyConnectedOptions",
        keepNumDims=keeps_axes,
    )


def _read_onnx(node: Reading) -> Call:
    node.only_if(blocks.block_size_of(node.spec(1)))
    columns = node.constant(1)
    require(columns.ndim == 2, "the weights must be a matrix")
    rows = node.take(1)._replace(spec=_transposed(node.spec(1)), data=columns.T.copy())
    return node.call(Blockwise, 0, rows)


def _read_tflite(node: Reading) -> Call:
    node.only_if(blocks.block_size_of(node.spec(1)))
    keeps_axes = node.flag("keepNumDims") or len(node.spec(0).shape) == 2
    require(keeps_axes, "with weights in blocks, it must keep the input's axes")
    node.ignore("asymmetricQuantizeInputs")  # The answers allow for both ways.
    return node.call(Blockwise, *node.take_all(0, 1, 2))


def _tflite_obstacle(case: Case[Blockwise]) -> str | None:
    data, weights, *bias = case.operands
    size, scales = case.attributes.block_size or 0, scale_of(weights)
    if weights.dtype is not QI4 or zero_point_of(weights).any():
        return "TFLite's blocks are of qi4, without zero points"
    if not all(spec.constant for spec in (weights, *bias)):
        return "TFLite's blocks need constant weights and a constant bias"
    if size % _TFLITE_BLOCK_MULTIPLE or weights.shape[1] % size:
        return f"TFLite's blocks are whole, and a multiple of {_TFLITE_BLOCK_MULTIPLE} long"
    if (rounded_to(F16, scales) != scales).any() or scales.min() < F16.smallest_normal:
        return "TFLite holds the scales of blocks in f16"
    if len(data.shape) - 1 in data.dynamic:
        return "TFLite needs the input's last length"
    return None


def blockwise_call(
    dtype: DType,
    shape: Shape,
    units: int,
    block_size: int,
    stored: DType = QI4,
    *,
    has_bias: bool = False,
    has_zero_points: bool = False,
    data: str = USUAL_DATA,
) -> Call[Blockwise]:
    weights = TensorSpec(stored, (units, shape[-1]), constant=True)
    quantization = varied_quantization(weights, block_size, has_zero_points)
    operands = [TensorSpec(dtype, shape), replace(weights, quantization=quantization)]
    operands += [TensorSpec(dtype, (units,), constant=True)] * has_bias
    return Call(dtype, tuple(operands), Blockwise(block_size=block_size), data=data)


def _words(call: Call[Blockwise]) -> Iterator[str]:
    data, weights, *bias = call.operands
    yield from (f"by{weights.dtype}", f"units{weights.shape[0]}")
    yield f"block{call.attributes.block_size}"
    yield "asymmetric" * (np.ptp(zero_point_of(weights)) > 0).item()
    yield from ("bias" * len(bias), "fed" * (not weights.constant))
    yield from (dynamic_word(data.dynamic), data_word(call))


def _calls(operator: Operator) -> Iterator[Call]:
    for dtype in FLOATS:
        call = partial(blockwise_call, dtype)
        for size in (16, 32, 64, 128, 256):
            yield call((3, 2 * size), 19, size).tagged("blocks")
        for size in (1, 5, 96):
            yield call((2, 96), 5, size, has_bias=True).tagged("blocks")
        for stored in (QI4, QU4, QI8, QU8):
            yield call((1, 128), 16, 32, stored, has_bias=True).tagged("decoding")
            yield call((4, 96), 7, 32, stored, has_zero_points=True).tagged("zero_point")
        for depth, size in ((33, 32), (71, 16), (100, 64), (7, 32)):
            yield call((2, depth), 5, size).tagged("partial_block")
            yield call((2, depth), 5, size, QU4, has_zero_points=True).tagged("partial_block")
        for shape, units in (((64,), 4), ((2, 3, 64), 1), ((2, 1, 3, 64), 33), ((259, 32), 4)):
            yield call(shape, units, 32).tagged("shape")
        yield call((0, 64), 4, 32).tagged("shape")
        yield call((3, 64), 8, 32).with_operand(0, dynamic=(0,)).tagged("shape")
        yield call((3, 40), 5, 16).with_operand(1, constant=False).tagged("directed")
        yield call((64, 64), 9, 32, data="one_input").tagged("directed")
        yield call((3, 64), 8, 32, data="extremes").tagged("extremes")
        yield call((1, 1024), 64, 32, has_bias=True).tagged("decoding")
        yield call((17, 512), 40, 128).tagged("long")

        legal = operator.completed(call((2, 64), 4, 32))
        yield legal.with_operand(0, shape=(2, 32)).breaking(RULES[0])
        yield legal.with_attributes(block_size=16).breaking(RULES[1])


def _random_calls(operator: Operator, stream: Stream) -> Iterator[Call]:
    size, units = stream.choice((16, 32, 64, 128)), stream.integer(1, 40)
    depth = size * stream.integer(1, 4) - stream.choice((0, stream.integer(0, size - 1)))
    shape, stored = (stream.integer(1, 9), depth), stream.choice((QI4, QU4))
    for dtype in FLOATS:
        call = blockwise_call(dtype, shape, units, size, stored, has_zero_points=stored is QU4)
        yield call.variant("random").tagged("random")


def _fill(case: Case, stream: Stream) -> Arrays:
    data, weights, *bias = (distinct(spec, stream) for spec in case.operands)
    if case.data == "extremes":
        weights = extremes(case.operands[1], stream)
    if case.data == "one_input":  # Each result is then one weight's product.
        rows, depth = np.arange(data.size).reshape(data.shape), data.shape[-1]
        data = np.where(rows // depth % depth == rows % depth, data, np.zeros_like(data))
    # A power of two keeps every sum from overflowing, whatever the weights are.
    spec, dtype = case.operands[1], case.dtype
    reach = _LARGEST_INPUT * spec.shape[1] * scale_of(spec).max() * 2**spec.dtype.bits
    excess = max(math.frexp(4 * reach / dtype.highest)[1], 0)
    return [dtype.from_real(np.ldexp(dtype.to_real(data), -excess)), weights, *bias]


BLOCKWISE_MATMUL = Operator(
    name="blockwise_matmul",
    operands=[
        Operand("input"),
        Operand("weights", (QI4, QU4, QI8, QU8)),
        Operand("bias", count="optional"),
    ],
    attributes=Blockwise,
    freely_quantized=["weights"],
    infer=infer,
    calibrate=calibrate,
    check_values=check_values,
    reference=RIGHT.reference,
    response=reaching(reach, 0, 2, terms=lambda case: case.operands[1].shape[1]),
    computation=Computation.APPROXIMATED,
    format_answers=[
        FormatAnswer(
            "litert_hybrid",
            "tflite",
            "each row of the input is quantized to 8 bits",
            partial(by_rows_in_8_bits, 0),
        ),
        FormatAnswer(
            "xnnpack",
            "tflite",
            "each row of the input is quantized to 8 bits, and the scales are rounded to bf16",
            partial(by_rows_in_8_bits, _BF16_ROUNDING),
        ),
    ],
    tolerated_answers=[
        ToleratedAnswer(
            "inputs_in_8_bits",
            ("onnx",),
            "each block of the input is quantized to 8 bits, and ONNX states no accuracy",
            by_blocks_in_8_bits,
        )
    ],
    forms=[
        tflite(_tflite, {F32: 1}).named("FULLY_CONNECTED").unless(_tflite_obstacle),
        onnx(_onnx, FLOATS, opset=blocks.OPSET),
    ],
    readers=[
        Reader("tflite", "FULLY_CONNECTED", _read_tflite),
        Reader("onnx", "MatMul", _read_onnx),
    ],
    calls=_calls,
    random_calls=_random_calls,
    fill=_fill,
    words=_words,
    rules=RULES,
    faults=FAULTS,
    exemptions=EXEMPTIONS,
    defects=[
        Defect(
            "no_reference_kernel_for_blocks",
            "litert",
            "2.4.1",
            "only the optimized FULLY_CONNECTED and XNNPACK take weights in blocks",
            lambda case: True,
            "gap",
        )
    ],
)
