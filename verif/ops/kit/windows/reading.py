"""A window's attributes, from a node of a user's model."""

from typing import Any

from verif.core.rule import require
from verif.core.tensor import Shape
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.windows.geometry import Sliding, padded_by, window_over
from verif.ops.kit.windows.layout import AUTO_PAD, TFLITE_PADDING

BELOW_ZERO = "its padding works out below zero, which ONNX leaves open"


def read_onnx_window(node: Reading, kernel: Shape) -> dict[str, Any]:
    axes, auto_pad = len(kernel), node.attribute("auto_pad") or "NOTSET"
    pads = node.attribute("pads") or (0, 0) * axes
    names = {theirs: ours for ours, theirs in AUTO_PAD.items()} | {"NOTSET": "valid"}
    require(auto_pad in names, f"its auto_pad must be {' or '.join(names)}")
    require(auto_pad == "NOTSET" or not any(pads), "it must not have both auto_pad and pads")
    require(len(pads) == 2 * axes, f"its pads must be {2 * axes} numbers")
    node.expect("kernel_shape", kernel)
    by_axis = tuple(amount for axis in range(axes) for amount in pads[axis::axes])
    window: dict[str, Any] = {
        "kernel": kernel,
        "strides": node.attribute("strides") or (1,) * axes,
        "dilations": node.attribute("dilations") or (1,) * axes,
        **padded_by(by_axis if any(pads) else names[auto_pad]),
    }
    if auto_pad == "SAME_UPPER" and (sliding := Sliding(**window)).is_dilated:
        require_settled_padding(node, sliding)
    return window


def require_settled_padding(node: Reading, sliding: Sliding) -> None:
    """For a call that lacks the further answers of `with_negative_padding`."""
    if sliding.padding.startswith("same"):
        is_settled = all(a.overhang >= 0 for a in window_over(node.spec(0).shape[2:], sliding))
        require(is_settled, BELOW_ZERO)


def read_tflite_window(node: Reading, kernel: Shape) -> dict[str, Any]:
    letters, code = "DHW"[-len(kernel) :], node.attribute("padding")
    names = {theirs: ours for ours, theirs in TFLITE_PADDING.items()}
    require(code in names, "its padding must be SAME or VALID")
    return {
        "kernel": kernel,
        "strides": tuple(node.attribute(f"stride{letter}", 0) for letter in letters),
        "dilations": tuple(node.attribute(f"dilation{letter}Factor", 1) for letter in letters),
        "padding": names[code],
    }
