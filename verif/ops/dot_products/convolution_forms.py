"""The convolutions' models. Weights are stored as TFLite has them, but for CONV_3D."""

from typing import Any

from verif.core.case import Case
from verif.core.graph import Value
from verif.ops.dot_products import nodes
from verif.ops.dot_products.convolution import Convolution, Depthwise
from verif.ops.kit.arithmetic.activation import tflite_activation
from verif.ops.kit.arithmetic.quantization import QUANTIZED
from verif.ops.kit.nodes.forms import Form, onnx, tf, tflite
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.types import F32, FLOATS, I32, QI8, QI16, QU8
from verif.ops.kit.windows import layout
from verif.ops.kit.windows.geometry import window_of

# TFLiteConverter stamps 16 bits as it does 8.
_CONV_2D = {F32: 1, QU8: 1, QI8: 3, QI16: 3}
_TRANSPOSE_CONV = {F32: 1, QU8: 1, QI8: 2, QI16: 2}


def _by_channel(write: Writer, weights: Value, multiplier: int) -> Value:
    """Depthwise weights by row, column, input channel and multiplier, without their scales."""
    _, *kernel, channels = weights.spec.shape
    shape = (*kernel, channels // multiplier, multiplier)
    if weights.data is None:
        return write.reshaped(weights, shape)
    spec = weights.spec
    return write.graph.constant(weights.data.reshape(shape), spec.dtype, spec.quantization)


def _tf(write: Writer[Convolution], image: Value, weights: Value, *bias: Value) -> Value:
    case = write.case
    (output,), rank = case.outputs, len(image.spec.shape)
    window: dict[str, Any] = {
        n: (1, *getattr(case.attributes, n), 1) for n in ("strides", "dilations")
    }
    padding: str = case.attributes.padding
    if rank == 5:
        image, padding = layout.with_named_padding(write, image)
    elif padding not in layout.TFLITE_PADDING:
        window["explicit_paddings"] = [n for pair in layout.stated_pads(case) for n in pair]
        padding = "explicit"
    if case.attributes.is_transposed:
        op = "Conv2DBackpropInput"
        inputs = [write.integers(output.shape), layout.rearranged(write, weights, (1, 2, 0, 3))]
        inputs.append(image)
    elif isinstance(case.attributes, Depthwise):
        op, inputs = (
            "DepthwiseConv2dNative",
            [image, _by_channel(write, weights, case.attributes.depth_multiplier)],
        )
    else:
        op = f"Conv{rank - 2}D"
        inputs = [image, layout.rearranged(write, weights, (*range(1, rank), 0))]
    sums = write(op, *inputs, result=output, T=case.dtype, padding=padding.upper(), **window)
    return nodes.tf_finished(write, sums, bias)


def _tflite_options(case: Case[Convolution], padding: str) -> dict[str, Any]:
    options = {
        "padding": layout.TFLITE_PADDING[padding],
        "fusedActivationFunction": tflite_activation(case),
    }
    for letter, axis in zip("WHD", reversed(window_of(case)), strict=False):
        options[f"stride{letter}"] = axis.stride
        if not case.attributes.is_transposed:
            options[f"dilation{letter}Factor"] = axis.dilation
    return options


def _tflite(write: Writer[Convolution], image: Value, weights: Value, *bias: Value) -> Value:
    case = write.case
    image, padding = layout.with_named_padding(write, image)
    options = _tflite_options(case, padding)
    if len(image.spec.shape) == 5:
        op, weights = "CONV_3D", layout.rearranged(write, weights, (1, 2, 3, 4, 0))
        options |= {"options": "Conv3DOptions"}
    elif isinstance(case.attributes, Depthwise):
        op = "DEPTHWISE_CONV_2D"
        version = max(_CONV_2D[case.dtype], 1 + case.attributes.is_dilated)
        options |= {"options": "DepthwiseConv2DOptions", "version": version}
        options |= {"depthMultiplier": case.attributes.depth_multiplier}
    else:
        op = "CONV_2D"
        options |= {"options": "Conv2DOptions", "version": _CONV_2D[case.dtype]}
        options |= {"quantizedBiasType": nodes.named_bias_type(case)}
    inputs = image, weights, nodes.tflite_bias(write, bias)
    return write(op, *inputs, result=case.outputs[0], **options)


def _tflite_transposed(
    write: Writer[Convolution], image: Value, weights: Value, *bias: Value
) -> Value:
    """A padding that TFLite has no name for is cut off a `valid` result."""
    case = write.case
    (output,), padding = case.outputs, str(case.attributes.padding)
    shape = output.shape
    if padding not in layout.TFLITE_PADDING:
        padding = "valid"
        shape = tuple(n + sum(p) for n, p in zip(shape, layout.stated_pads(case), strict=True))
    whole = write(
        "TRANSPOSE_CONV",
        write.graph.constant(shape, I32),
        weights,
        image,
        *bias,
        result=output.reshaped(shape),
        options="TransposeConvOptions",
        quantizedBiasType=nodes.named_bias_type(case),
        version=4 if tflite_activation(case) else 3 if bias else _TRANSPOSE_CONV[case.dtype],
        **_tflite_options(case, padding),
    )
    starts = tuple(axis.before for axis in window_of(case))
    return layout.cropped(write, whole, starts, output.shape[1:-1])


def _onnx(write: Writer[Convolution], image: Value, weights: Value, *bias: Value) -> Value:
    case = write.case
    op, window = "Conv", layout.onnx_window(case)
    if case.attributes.is_transposed:
        op, weights = "ConvTranspose", layout.rearranged(write, weights, (3, 0, 1, 2))
        window |= _onnx_transposed_padding(case)
    elif isinstance(case.attributes, Depthwise):
        window["group"] = weights.spec.shape[-1] // case.attributes.depth_multiplier
        weights = layout.rearranged(write, weights, (3, 0, 1, 2))
    else:
        weights = layout.channels_first(write, weights)
    reals = nodes.onnx_reals(write, layout.channels_first(write, image), weights, *bias)
    sums = write(op, *reals, result=layout.channels_first_shape(case.outputs[0].shape), **window)
    return layout.channels_last(write, nodes.onnx_finished(write, sums))


def _onnx_transposed_padding(case: Case[Convolution]) -> dict[str, Any]:
    """`auto_pad` implies one output size, so another is reached by `pads` and `output_padding`."""
    window, padding = window_of(case), case.attributes.padding
    is_implied = all(a.length == a.places * a.stride and a.overhang >= 0 for a in window)
    if padding.startswith("same") and is_implied:
        return {}
    unreached = [axis.after - axis.overhang for axis in window]
    settings: dict[str, Any] = {"output_padding": unreached if any(unreached) else None}
    if padding.startswith("same"):
        settings |= {"auto_pad": None, "pads": [a.before for a in window]}
        settings["pads"] += [axis.after for axis in window]
    return settings


def _tosa(write: Writer[Convolution], image: Value, weights: Value, *bias: Value) -> Value:
    case = write.case
    stride, dilation = list(case.attributes.strides), list(case.attributes.dilations)
    if case.attributes.is_transposed:
        out_pad = [-n for axis in window_of(case) for n in (axis.before, axis.overhang)]
        op, window = "TRANSPOSE_CONV2D", {"out_pad": out_pad, "stride": stride}
    else:
        image, pad = layout.tosa_fitted(write, image)
        op, window = f"CONV{len(stride)}D", {"pad": pad, "stride": stride, "dilation": dilation}
    if isinstance(case.attributes, Depthwise):
        op, weights = (
            "DEPTHWISE_CONV2D",
            _by_channel(write, weights, case.attributes.depth_multiplier),
        )
    operands = image, weights, *bias
    return nodes.tosa_convolution(write, op, operands, case.outputs[0].shape, **window)


def tosa_forms(name: str) -> list[Form]:
    return [form.named(name) for form in nodes.tosa_forms(_tosa)]


TF, ONNX = tf(_tf, FLOATS), onnx(_onnx, (*FLOATS, *QUANTIZED))
TFLITE, TFLITE_TRANSPOSED = tflite(_tflite, _CONV_2D), tflite(_tflite_transposed, _TRANSPOSE_CONV)
