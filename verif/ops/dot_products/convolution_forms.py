"""What the convolutions' models share. Weights are stored as TFLite has them, but for CONV_3D."""

from collections.abc import Callable, Sequence
from typing import Any

from verif.core.case import Case
from verif.core.graph import Value
from verif.ops.dot_products import nodes
from verif.ops.dot_products.convolution import Convolution
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.nodes.forms import Form, Recipe, onnx, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, FLOATS, QI8, QI16, QU8
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import window_of

# TFLiteConverter stamps 16 bits as it does 8.
TFLITE_VERSIONS = {F32: 1, QU8: 1, QI8: 3, QI16: 3}


def tf_convolution(
    write: Writer[Convolution], op: str, *inputs: Value, bias: Sequence[Value], padding: str = ""
) -> Value:
    """`padding` is what a pad node leaves to do, if there is one."""
    case, sliding = write.case, write.attributes
    window: dict[str, Any] = {
        "strides": (1, *sliding.strides, 1),
        "dilations": (1, *sliding.dilations, 1),
    }
    if (padding := padding or sliding.padding) not in layout.TFLITE_PADDING:
        window["explicit_paddings"] = [n for pair in layout.stated_pads(case) for n in pair]
        padding = "explicit"
    result = case.outputs[0]
    sums = write(op, *inputs, result=result, T=case.dtype, padding=padding.upper(), **window)
    return nodes.tf_finished(write, sums, bias)


def tflite_options(case: Case[Convolution], padding: str) -> dict[str, Any]:
    options = {
        "padding": layout.TFLITE_PADDING[padding],
        "fusedActivationFunction": tflite_activation(case),
    }
    for letter, axis in zip("WHD", reversed(window_of(case)), strict=False):
        options[f"stride{letter}"] = axis.stride
        if not case.attributes.is_transposed:
            options[f"dilation{letter}Factor"] = axis.dilation
    return options


def tflite_convolution(
    write: Writer[Convolution], op: str, operands: Sequence[Value], **options: Any
) -> Value:
    image, weights, *bias = operands
    image, padding = layout.with_named_padding(write, image)
    if op == "CONV_3D":
        weights = layout.rearranged(write, weights, (1, 2, 3, 4, 0))
    inputs = image, weights, nodes.tflite_bias(write, bias)
    options |= tflite_options(write.case, padding)
    return write(op, *inputs, result=write.case.outputs[0], **options)


def tflite_form(recipe: Recipe, name: str) -> Form:
    return tflite(recipe, TFLITE_VERSIONS).named(name).unless(nodes.tflite_weights_obstacle)


def onnx_convolution(
    write: Writer, op: str, image: Value, weights: Value, *bias: Value, **settings: Any
) -> Value:
    """The weights have ONNX's layout already."""
    reals = nodes.onnx_reals(write, layout.channels_first(write, image), weights, *bias)
    shape = layout.channels_first_shape(write.case.outputs[0].shape)
    sums = write(op, *reals, result=shape, **layout.onnx_window(write.case) | settings)
    return layout.channels_last(write, nodes.onnx_finished(write, sums))


def onnx_form(recipe: Recipe, name: str) -> Form:
    return onnx(recipe, (*FLOATS, *QUANTIZED)).named(name)


def _onnx_dense(write: Writer, image: Value, weights: Value, *bias: Value) -> Value:
    return onnx_convolution(write, "Conv", image, layout.channels_first(write, weights), *bias)


ONNX_DENSE = onnx_form(_onnx_dense, "Conv")


def tosa_forms(op: str, rearrange: Callable[[Writer, Value], Value] = lambda _, w: w) -> list[Form]:
    """`rearrange` gives the weights the operator's layout."""

    def sums(write: Writer[Convolution], image: Value, weights: Value, *bias: Value) -> Value:
        image, pad = layout.tosa_fitted(write, image)
        steps = {"stride": [*write.attributes.strides], "dilation": [*write.attributes.dilations]}
        operands, shape = (image, rearrange(write, weights), *bias), write.case.outputs[0].shape
        return nodes.tosa_convolution(write, op, operands, shape, pad=pad, **steps)

    return nodes.tosa_forms(sums, op, obstacle=layout.tosa_window_obstacle)
