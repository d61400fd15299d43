"""What every model here has around its main node."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.graph import Graph, Value
from verif.core.tensor import Shape, TensorSpec
from verif.ops.dot_products.integer_sums import zero_point_operands
from verif.ops.dot_products.mixed_types import (
    IEEE_AND_BF16,
    TOSA_ONLY,
    accumulator_type,
    has_4_bit_weights,
    has_narrow_bias,
    is_hybrid,
)
from verif.ops.dot_products.reference import output_factor
from verif.ops.kit.arithmetic.quantization import QUANTIZED, scale_of
from verif.ops.kit.nodes.clamping import with_activation
from verif.ops.kit.nodes.forms import Form, Obstacle, Recipe, onnx, tflite, tosa, when
from verif.ops.kit.nodes.requantizing import (
    dequantize_linear,
    linear_parameters,
    quantize_linear,
    quantized_tosa,
    rescale,
)
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import BF16, F16, F32, I32, I48, I64, QI4, QI8, QI16, QU8

_OPSET_WITH_BF16 = 22
"""The first in which the convolutions have it."""


def tf_finished(write: Writer, sums: Value, bias: Sequence[Value]) -> Value:
    if bias:
        sums = write("BiasAdd", sums, *bias, result=sums.spec)
    return with_activation(write, sums)


def named_bias_type(case: Case) -> DType | None:
    """TFLite's `quantizedBiasType`, which only 16 bits have."""
    return I32 if has_narrow_bias(case) else I64 if case.dtype is QI16 else None


def _weights_obstacle(case: Case) -> str | None:
    """By TFLite's quantization specification."""
    weights = case.operands[1]
    if weights.dtype is QU8 and scale_of(weights).size > 1:
        return "TFLite's unsigned weights have one scale"
    if weights.dtype is QI4 and weights.stored_zero:
        return "TFLite's 4-bit weights have no zero point"
    if weights.dtype is not QI8:  # NumPy 2.1 can crash in comparing unsigned numbers with -128.
        return None
    is_too_low = not case.attributes.full_range and np.any(case.values.get(1, 0) == -128)
    if weights.stored_zero or is_too_low:
        return "TFLite's signed weights lie from -127 to 127, and have no zero point"
    return None


class Variants(NamedTuple):
    """The versions that a TFLite operator's further kernels need. It lacks those that are None."""

    hybrid: int | None = None
    hybrid_per_channel: int | None = None
    narrow_bias: int | None = None
    grouped: int | None = None
    nibbles: int | None = None
    """For qi8 by 4-bit weights."""
    words_by_nibbles: int | None = None
    """For qi16 by them."""

    def version(self, case: Case) -> int | None:
        """1 for a call that needs none of them."""
        is_grouped = case.attributes.group_count > 1
        if is_hybrid(case) and scale_of(case.operands[1]).size == 1:
            return None if is_grouped else self.hybrid
        if has_4_bit_weights(case):
            own = self.words_by_nibbles if case.dtype is QI16 else self.nibbles
            return own and (self.grouped if is_grouped else own)
        needed = [
            *[self.hybrid_per_channel] * is_hybrid(case),
            *[self.narrow_bias] * has_narrow_bias(case),
            *[self.grouped] * is_grouped,
        ]
        return None if None in needed else max(filter(None, needed), default=1)


def tflite_layer(
    recipe: Recipe, name: str, versions: Mapping[DType, int], variants: Variants
) -> Form:
    def widening(write: Writer, *operands: Value) -> Value | Sequence[Value]:
        """The converter stores f16 weights behind a DEQUANTIZE."""
        widened = (
            write("DEQUANTIZE", value, result=F32, version=3) if value.spec.dtype is F16 else value
            for value in operands
        )
        return recipe(write, *widened)

    no_kernel = when(
        lambda case: variants.version(case) is None,
        f"TFLite's {name} has no kernel for these groups, weights and bias",
    )
    return tflite(widening, versions).named(name).unless(_weights_obstacle, no_kernel)


def onnx_form(recipe: Recipe, name: str) -> Form:
    is_qlinear = when(lambda case: case.attributes.is_qlinear, "the call asks for a QLinear node")

    def with_opset(write: Writer, *operands: Value) -> Value | Sequence[Value]:
        if write.case.dtype is BF16:
            write.require_opset(_OPSET_WITH_BF16)
        return recipe(write, *operands)

    return onnx(with_opset, (*IEEE_AND_BF16, *QUANTIZED)).named(name).unless(is_qlinear)


def qlinear_form(recipe: Recipe, name: str) -> Form:
    is_plain = when(lambda case: not case.attributes.is_qlinear, "the call asks for no such node")
    return onnx(recipe, (QI8, QU8)).named(name).unless(is_plain)


def qlinear_inputs(write: Writer, data: Value, weights: Value, *bias: Value) -> list[Value]:
    """Each factor with its scale and zero point, then those of the output, then the bias."""
    real = DType(write.attributes.stated.get("scale_type", F32))
    if real is F16:
        write.require_opset(21)
    factors = (
        x for value in (data, weights) for x in (value, *linear_parameters(write, value.spec, real))
    )
    return [*factors, *linear_parameters(write, write.case.outputs[0], real), *bias]


def onnx_reals(write: Writer, *operands: Value) -> list[Value]:
    """Right before the main node, where runtimes look for DequantizeLinear to fuse it."""

    def real(value: Value) -> Value:
        if value.spec.dtype is not I64:
            return dequantize_linear(write, value)
        scale = write.graph.constant(scale_of(value.spec), F32)  # It does not take 64 bits.
        return write("Mul", write("Cast", value, result=F32, to=F32), scale)

    return [real(value) for value in operands]


def onnx_finished(write: Writer, sums: Value) -> Value:
    (output,), real = write.case.outputs, with_activation(write, sums)
    if output.quantization is None:
        return real
    return quantize_linear(write, real, output.reshaped(real.spec.shape))


def _nibbles_obstacle(case: Case) -> str | None:
    if not has_4_bit_weights(case):
        return None
    if case.dtype is QI16:
        return "TOSA's 4-bit weights are for an 8-bit input"
    has_lowest = np.any(case.values[1] == -8) if 1 in case.values else case.data == "extremes"
    if has_lowest or case.operands[1].stored_zero:
        return "TOSA's 4-bit weights lie from -7 to 7, and have no zero point"
    return None


def tosa_forms(
    sums: Callable[..., Value], names: Sequence[str], *obstacles: Obstacle
) -> list[Form]:
    """`sums` takes the writer and the signed operands.

    A composition has no names, and lacks the types that only TOSA's own operators have.
    """

    def finished(write: Writer, output: TensorSpec, *operands: Value) -> Value:
        value = sums(write, *operands)
        if output.quantization:
            value = rescale(write.graph, value, output_factor(write.case), output)
        return write.reshaped(with_activation(write, value), output.shape)

    types = (*IEEE_AND_BF16, *(TOSA_ONLY if names else ()))
    plain = tosa(lambda write, *values: finished(write, write.case.outputs[0], *values), types)
    wide = when(
        lambda case: any(spec.dtype is I64 for spec in case.inputs),
        "TOSA has no i64, so the bias must be a constant",
    )
    return [
        form.named(*names).unless(*obstacles)
        for form in (plain, quantized_tosa(finished).unless(wide, _nibbles_obstacle))
    ]


def tosa_convolution(
    write: Writer, op: str, operands: Sequence[Value], shape: Shape, **window: list[int]
) -> Value:
    """The sums with their bias. TOSA requires one, and repeats one of length 1."""
    image, weights, *given = operands
    accumulator = accumulator_type(write.case)
    dtype = write.case.outputs[0].dtype if write.case.dtype.is_float else accumulator
    bias = given[0] if given else write.graph.constant([0], dtype)
    if bias.spec.dtype is I64:
        bias = _in_48_bits(write.graph, bias)
    operands = image, weights, bias, *zero_point_operands(write, image, weights)
    result = TensorSpec(dtype, shape)
    is_local = write.attributes.has_local_bound
    return write(op, *operands, result=result, **window, local_bound=is_local, acc_type=accumulator)


def _in_48_bits(graph: Graph, bias: Value) -> Value:
    """TOSA has no i64, so one i48 constant takes its place for every node that reads it."""
    position = [each.name for each in graph.constants].index(bias.name)
    if graph.constants[position] is bias:
        graph.constants[position] = replace(bias, spec=replace(bias.spec, dtype=I48))
    return graph.constants[position]


def tf_product(write: Writer, a: Value, b: Value, transpose_a: bool, transpose_b: bool) -> Value:
    (output,) = write.case.outputs
    if len(output.shape) > 2:
        return write("BatchMatMulV2", a, b, result=output, adj_x=transpose_a, adj_y=transpose_b)
    return write("MatMul", a, b, result=output, transpose_a=transpose_a, transpose_b=transpose_b)
