"""A window, and a channels-last tensor, as each format takes them."""

from dataclasses import replace
from typing import Any

from verif.core.case import Case
from verif.core.graph import Value
from verif.core.selection import MODEL_TAG
from verif.core.tensor import Shape
from verif.ops.kit.nodes.slicing import pad_at, slice_at
from verif.ops.kit.nodes.writer import Writer
from verif.ops.kit.shapes import padded_shape
from verif.ops.kit.windows.geometry import pads_of, window_of

TFLITE_PADDING = {"same": 0, "valid": 1}
"""The codes of the paddings that TFLite, like TensorFlow, has a name for."""
AUTO_PAD = {"same": "SAME_UPPER", "same_lower": "SAME_LOWER", "valid": "VALID"}
_TOSA_LEVEL = 8192
"""Level 8K's MAX_KERNEL and MAX_STRIDE."""


def rearranged(write: Writer, value: Value, order: tuple[int, ...]) -> Value:
    """A transpose that is folded into a constant, as converters do, and moves a quantized axis."""
    if order == tuple(range(len(order))):
        return value
    quantization = value.spec.quantization
    if quantization and quantization.axis is not None:
        quantization = replace(quantization, axis=order.index(quantization.axis))
    if value.data is not None:
        moved = value.data.transpose(order).copy()
        return write.graph.constant(moved, value.spec.dtype, quantization)
    result = write.transposed(value, order)
    dynamic = tuple(sorted(map(order.index, value.spec.dynamic)))
    result.spec = replace(result.spec, quantization=quantization, dynamic=dynamic)
    return result


def channels_first(write: Writer, value: Value) -> Value:
    last = len(value.spec.shape) - 1
    return rearranged(write, value, (0, last, *range(1, last)))


def channels_last(write: Writer, value: Value) -> Value:
    return rearranged(write, value, (0, *range(2, len(value.spec.shape)), 1))


def channels_first_shape(shape: Shape) -> Shape:
    return (shape[0], shape[-1], *shape[1:-1])


def stated_pads(case: Case) -> list[tuple[int, int]]:
    """For every axis of the tensor."""
    return [(0, 0), *((axis.before, axis.after) for axis in window_of(case)), (0, 0)]


def with_pad_node(write: Writer, image: Value) -> Value:
    amounts = stated_pads(write.case)
    shape = padded_shape(image.spec.shape, amounts)
    return pad_at(write, image, amounts, image.spec.reshaped(shape))


def with_named_padding(write: Writer, image: Value) -> tuple[Value, str]:
    """For TensorFlow and TFLite: any other padding is a pad node, and then `valid`."""
    padding = write.attributes.padding
    return (image, padding) if padding in TFLITE_PADDING else (with_pad_node(write, image), "valid")


def cropped(write: Writer, image: Value, starts: Shape, lengths: Shape) -> Value:
    """On the spatial axes. No node is added if nothing is cut off."""
    shape = (image.spec.shape[0], *lengths, image.spec.shape[-1])
    if shape == image.spec.shape:
        return image
    return slice_at(write, image, (0, *starts, 0), shape, image.spec.reshaped(shape))


def onnx_window(case: Case) -> dict[str, Any]:
    """The node's attributes, with None for those that have their default value."""
    window, padding = window_of(case), case.attributes.padding
    strides, dilations = [a.stride for a in window], [a.dilation for a in window]
    pads = [a.before for a in window] + [a.after for a in window]
    if padding == "same" and case.attributes.is_dilated:  # As converters from TensorFlow write it.
        padding = "explicit"
    return {
        "kernel_shape": [axis.kernel for axis in window],
        "strides": strides if set(strides) != {1} else None,
        "dilations": dilations if case.attributes.is_dilated else None,
        "auto_pad": AUTO_PAD.get(padding),
        "pads": pads if padding == "explicit" and any(pads) else None,
    }


def has_dilated_auto_pad(case: Case) -> bool:
    """`onnx_window` writes no SAME_UPPER beside a dilation, but a user's model may have one."""
    names = ("same", "same_lower") if MODEL_TAG in case.tags else ("same_lower",)
    return bool(case.attributes.is_dilated) and case.attributes.padding in names


def tosa_window_obstacle(case: Case) -> str | None:
    for axis in window_of(case):
        if max(axis.kernel * axis.dilation, axis.stride, axis.before, axis.overhang) > _TOSA_LEVEL:
            return f"TOSA's level 8K stops at kernels, strides and padding of {_TOSA_LEVEL}"
        if axis.length + axis.overhang < 1:
            return "TOSA's windows must end past the leading padding"
    return None


def tosa_fitted(write: Writer, image: Value) -> tuple[Value, list[int]]:
    """The image and its `pad`, such that the last window ends exactly where they do.

    TOSA requires that, so what no window reads is cut off. A refusal case stays as it is stated.
    """
    window = window_of(write.case)
    if write.case.expects_refusal:
        return image, list(pads_of(write.case))
    read = tuple(axis.length + min(axis.overhang, 0) for axis in window)
    pad = [amount for axis in window for amount in (axis.before, max(axis.overhang, 0))]
    return cropped(write, image, (0,) * len(window), read), pad
