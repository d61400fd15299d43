"""dynamic_linear: a fully connected layer, on the last axis of an input of any batch size."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from verif.core.answer import Expected
from verif.core.call import Call
from verif.core.case import Case
from verif.core.data import Stream
from verif.core.defect import Defect
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Fault
from verif.core.graph import Value
from verif.core.rule import require
from verif.core.tensor import Shape, TensorSpec
from verif.ops.dot_products import exported_calls, family, nodes, variant_faults
from verif.ops.dot_products.family import CHANNELS_MATCH, Row, Tables
from verif.ops.dot_products.faults import unknown_length_taken_for_1, unturned
from verif.ops.dot_products.float_ends import FloatEnds, as_float_ends, with_float_ends
from verif.ops.dot_products.mixed_types import IEEE_AND_BF16, has_4_bit_weights, is_hybrid
from verif.ops.dot_products.narrow_faults import nibble_faults
from verif.ops.dot_products.reference import (
    DotProduct,
    Multiply,
    Product,
    fixed_point_answers,
    sum_factor,
)
from verif.ops.dot_products.typed_calls import USUAL, in_type
from verif.ops.kit import faults as common
from verif.ops.kit.answers import FormatAnswer
from verif.ops.kit.arithmetic.activation import Activation, activated_steps, tflite_activation
from verif.ops.kit.arithmetic.rounding import rounded_away
from verif.ops.kit.calls import call_of
from verif.ops.kit.nodes.forms import tf
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import PAST_COUNTERS, random_shape
from verif.ops.kit.types import F32, QI4, QI8, QI16, QU8
from verif.ops.kit.windows.layout import rearranged


class Linear(Product, FloatEnds):
    """The weights are by unit and input channel."""

    activation: Activation = "none"
    keep_num_dims: bool | None = None
    """If false, the input is cut into rows as long as the weights', and the output is a matrix."""


def _infer(call: Call[Linear]) -> TensorSpec:
    rows, weights = call.operands[0], call.operands[1].shape
    require(rows.shape, "the input must have at least one axis")
    require(len(weights) == 2 and min(weights) > 0, "the weights must be a matrix, and not empty")
    if call.attributes.keep_num_dims is False:
        CHANNELS_MATCH.require(rows.size % weights[1] == 0)
        return call.output((rows.size // weights[1], weights[0]), [0] * bool(rows.dynamic))
    *outer, channels = rows.shape
    CHANNELS_MATCH.require(channels == weights[1])
    return call.output((*outer, weights[0]), [axis for axis in rows.dynamic if axis < len(outer)])


def _litert_answers(product: DotProduct, precision: type) -> list[FormatAnswer]:
    """Its reference kernels scale in float64, and its other kernels in fixed point."""

    def compute(case: Case, operands: Arrays) -> list[Expected] | None:
        if not case.dtype.is_quantized:
            return None
        steps = rounded_away(product.accumulators(case, operands) * sum_factor(case, precision))
        return [Expected(activated_steps(case, steps.astype(np.int64)))]

    double, single, optimized = fixed_point_answers(product, precision)
    source = "LiteRT's reference kernel, which scales in float64"
    return [
        FormatAnswer("litert", "tflite", source, compute, emulates_witness=True),
        replace(double, name="litert_double", emulates_witness=False),
        replace(single, emulates_witness=False),
        optimized,
    ]


def _contract(case: Case, multiply: Multiply, data: Array, weights: Array) -> Array:
    sums = multiply(data.reshape(-1, weights.shape[1]), weights.T)
    return sums.reshape(case.outputs[0].shape)


_RIGHT = DotProduct(_contract)
_FULLY_CONNECTED = {F32: 1, QU8: 1, QI8: 4, QI16: 4}
_NIBBLE_TYPES = (QI8, QI16)
_VARIANTS = nodes.Variants(
    hybrid=9, hybrid_per_channel=12, narrow_bias=11, nibbles=10, words_by_nibbles=13
)


def _tf_linear(write: Writer, rows: Value, weights: Value, *bias: Value) -> Value:
    return nodes.tf_finished(write, nodes.tf_product(write, rows, weights, False, True), bias)


def _tflite_linear(write: Writer, rows: Value, weights: Value, *bias: Value) -> Value:
    case = write.case
    keeps_axes = case.attributes.stated.get("keep_num_dims", len(rows.spec.shape) != 2)
    version = max(_FULLY_CONNECTED[case.dtype], 5 * keeps_axes, _VARIANTS.version(case) or 1)
    if keeps_axes and version == _VARIANTS.nibbles:  # The converter looks at the axes first.
        version = 5
    return write(
        "FULLY_CONNECTED",
        rows,
        weights,
        bias[0] if bias else None,
        result=case.outputs[0],
        options="FullyConnectedOptions",
        version=version,
        asymmetricQuantizeInputs=is_hybrid(case) or None,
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

    def as_images(value: Value) -> Value:
        spec = value.spec
        shape = (math.prod(spec.shape[:-1]), 1, 1, spec.shape[-1])
        if value.data is None or spec.dtype is not QI4:
            return write.reshaped(value, shape)
        # RESHAPE does not take 4 bits.
        return write.graph.constant(value.data.reshape(shape), QI4, spec.quantization)

    images = [as_images(rows), as_images(weights)]
    shape = (images[0].spec.shape[0], 1, 1, weights.spec.shape[0])
    window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1]}
    return nodes.tosa_convolution(write, "CONV2D", (*images, *bias), shape, **window)


_FORMS = (
    tf(_tf_linear, IEEE_AND_BF16),
    nodes.tflite_layer(_tflite_linear, "FULLY_CONNECTED", _FULLY_CONNECTED, _VARIANTS),
    nodes.onnx_form(_onnx_linear, "Gemm"),
    *nodes.tosa_forms(_tosa_linear, names=()),
)
# The input, the units, and the options.
_LAYERS: tuple[tuple[Shape, int, str], ...] = (
    ((1, 1), 1, "dynamic"),
    ((1, 9), 5, "bias perchannel dynamic"),
    ((7, 9), 1, "bias relu perchannel dynamic"),
    ((4, 4), 4, "relu_n1_to_1 perchannel dynamic"),
    ((3, 1), 6, "bias relu6 dynamic"),
    ((5, 35), 21, "bias perchannel dynamic"),
    ((2, 3, 7), 4, "perchannel dynamic"),
    ((3, 2, 2, 5), 3, "bias relu perchannel dynamic"),
    ((2, 3), 259, "bias relu_n1_to_1 dynamic"),
    ((0, 3), 4, "relu6 perchannel dynamic"),
    ((1, 1), 1, "bias perchannel"),
    ((1, 9), 5, "bias perchannel"),
    ((7, 9), 1, "relu"),
    ((4, 4), 4, "bias relu_n1_to_1 perchannel"),
    ((3, 1), 6, "bias relu6 perchannel"),
    ((5, 35), 21, "perchannel"),
    ((2, 3, 7), 4, "bias"),
    ((3, 2, 2, 5), 3, "bias relu perchannel"),
    ((2, 3), 259, "relu_n1_to_1 perchannel"),
    ((0, 3), 4, "bias relu6 perchannel"),
    ((3, 8), 5, "bias perchannel fed"),
    ((PAST_COUNTERS[0], 2), PAST_COUNTERS[1], "bias perchannel"),
    # ONNX Runtime gives such a layer a kernel for unsigned inputs and signed weights.
    ((7, 3, 6), 14, "bias perchannel"),
)


def _call(shape: Shape, units: int) -> Call:
    return call_of(Linear, shape, (units, shape[-1])).with_outputs((*shape[:-1], units))


def _drawn(stream: Stream) -> Row:
    return _call(random_shape(stream, 2), stream.integer(1, 24)), stream.choice(("dynamic", ""))


def _words(call: Call[Linear]) -> list[str]:
    kept = {None: "", True: "keepdims", False: "flattened"}[call.attributes.keep_num_dims]
    return [f"to{call.outputs[0].shape[-1]}", kept]


def _is_only_tflites(call: Call[Linear]) -> bool:
    shape = call.operands[0].shape
    return len(shape) == 1 or shape[:-1] != call.outputs[0].shape[:-1]


def _reshaping() -> Iterator[Call]:
    """FULLY_CONNECTED after a pooling or a convolution, with no RESHAPE between them."""
    for dtype in _FULLY_CONNECTED:
        for shape, length in (((1, 1, 1, 8), 8), ((2, 3, 2, 4), 24), ((2, 3, 4), 6), ((12,), 4)):
            call = call_of(Linear, shape, (5, length), keep_num_dims=False).tagged("reshaping")
            yield in_type(dtype, call.with_outputs((math.prod(shape) // length, 5)))
        yield in_type(dtype, _call((7,), 3).tagged("reshaping"))
        yield in_type(
            dtype, _call((2, 7), 3).with_attributes(keep_num_dims=True).tagged("reshaping")
        )


def _is_fused_with_unsigned_input(case: Case) -> bool:
    rows, _, *bias = case.operands
    return case.dtype is QI8 and len(rows.shape) > 2 and not rows.dynamic and bool(bias)


def _exported() -> Iterator[Call]:
    sample = _call((5, 14), 11)
    yield from exported_calls.unsigned_by_signed(sample, _call((1, 2), 1))
    yield from exported_calls.hybrid(sample)
    yield from exported_calls.f16_weights(sample)
    yield from exported_calls.narrow_bias(sample)
    yield from map(as_float_ends, exported_calls.for_float_ends(sample))
    yield from _reshaping()
    # A projection of BERT-base, for 128 tokens.
    projection = _call((128, 768), 768).tagged("large")
    yield in_type(QI8, projection)
    yield in_type(F32, projection, f"{USUAL} signed")


_TABLES = Tables(
    exported=_exported,
    nibble_types=_NIBBLE_TYPES,
    classic=lambda: [(_call((14, 19), 5), f"{USUAL} dynamic")],
    classic_types=[F32],
    directed=lambda: ((_call(shape, units), options) for shape, units, options in _LAYERS),
    sample=lambda: _call((24, 14), 11),
    plain_sums=lambda terms, rows, channels: _call((rows, terms), channels),
    drawn=_drawn,
    # At rank 2, TFLite cuts the input into rows of whatever length the weights have.
    refusals=lambda dtype: family.layer_refusals(_call((1, 2, 4), 3), dtype, CHANNELS_MATCH),
)
_FAULTS = (
    variant_faults.hybrid_fault(_RIGHT),
    variant_faults.f16_weights_fault(_RIGHT),
    variant_faults.NARROW_BIAS_REFUSED,
    *nibble_faults(_RIGHT, _NIBBLE_TYPES),
    unknown_length_taken_for_1(_RIGHT),
    _RIGHT.misreading_weights(
        "weights_not_transposed",
        "the weights are read by input and then by unit",
        lambda _, weights: unturned(weights),
        lambda case: min(case.operands[1].shape) > 1,
    ),
    Fault(
        "outer_axes_flattened",
        "the output of an input above rank 2 has rank 2",
        common.after(_RIGHT.run, lambda _, values: values.reshape(-1, values.shape[-1])),
        lambda case: len(case.outputs[0].shape) > 2,
    ),
)
_PRODUCT = family.dot_product(
    "dynamic_linear", _RIGHT, _infer, _FORMS, _TABLES, _words, _litert_answers
)
_LAYER = family.as_layer(_PRODUCT, _RIGHT).extended(
    attributes=Linear,
    meant_for=lambda call: [
        name for name in _PRODUCT.meant_for(call) if name == "tflite" or not _is_only_tflites(call)
    ],
    faults=_FAULTS,
    defects=[
        *variant_faults.saturating_pairs(lambda case: True),
        Defect(
            "matmul_narrows_input_to_8_bits",
            "onnxruntime",
            "1.32",
            "the optimizer makes a 16-bit product a MatMulNBits, which narrows its input to 8 bits",
            lambda case: case.dtype is QI16 and len(case.operands[0].shape) > 2,
        ),
        Defect(
            "product_pairs_saturate",
            "onnxruntime",
            "1.32",
            "without VNNI, the fused QGemm sums each two products in 16 bits, where they saturate",
            lambda case: _is_fused_with_unsigned_input(case) and not has_4_bit_weights(case),
            depends_on_processor=True,
        ),
        Defect(
            "optimizer_mistypes_zero_point",
            "onnxruntime",
            "1.32",
            "around a MatMul and Add of 4-bit weights, the optimizer writes a QuantizeLinear to "
            "int8 with a uint8 zero point, and then refuses the model",
            lambda case: _is_fused_with_unsigned_input(case) and has_4_bit_weights(case),
        ),
    ],
)
DYNAMIC_LINEAR = with_float_ends(_LAYER, _RIGHT.run)
