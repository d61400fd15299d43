"""From the pooling nodes of users' models to calls. ONNX's keep their own layout."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from verif.core.call import Call
from verif.core.rule import require
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.windows import rules
from verif.ops.kit.windows.geometry import window_over
from verif.ops.kit.windows.reading import read_onnx_window, read_tflite_window
from verif.ops.pooling.channels_first import as_channels_last
from verif.ops.pooling.forms import OPSET_THAT_DROPS_A_WINDOW
from verif.ops.pooling.reference import ceiled


def _call(node: Reading, **stated: Any) -> Call:
    if (activation := node.activation()) != "none":
        stated["activation"] = activation
    return node.call(node.kind, 0, **stated)


def _in_onnx(axes: int | None, is_global: bool, node: Reading) -> Call:
    lengths = node.spec(0).shape[2:]
    node.only_if(axes in (None, len(lengths)))
    require(not node.has_output(1), "opverif cannot represent its output of indices")
    node.ignore("storage_order")  # It is that of the indices.
    stated: dict[str, Any] = {"layout": "NCHW"}
    if "p" in node.kind.fields():
        stated["p"] = node.attribute("p", 2)
    if is_global:
        return _call(node, kernel=lengths, is_global=True, **stated)
    require(kernel := node.attribute("kernel_shape"), "it must state kernel_shape")
    for name in ("ceil_mode", "count_include_pad"):
        if name in node.kind.fields() and node.flag(name):
            stated[name] = True
    call = _call(node, **read_onnx_window(node, kernel), **stated)
    if call.attributes.ceil_mode:
        _require_one_count(node, as_channels_last(call))
    return call


def _require_one_count(node: Reading, call: Call) -> None:
    """Of windows. ONNX's text and its implementations differ on two uses of `ceil_mode`."""
    lengths = call.operands[0].shape[1:-1]
    rules.require_sliding(call, len(lengths))
    window, auto_pad = window_over(lengths, call.attributes), node.attribute("auto_pad")
    if auto_pad == "VALID":
        rule = "ONNX leaves open whether ceil_mode adds a window when auto_pad is VALID"
        require(all(ceiled(axis) == axis for axis in window), rule)
    elif node.opset < OPSET_THAT_DROPS_A_WINDOW and not call.attributes.padding.startswith("same"):
        rule = "before opset 22, ONNX leaves open whether ceil_mode starts a window past the input"
        require(all(axis.overhang >= axis.after for axis in map(ceiled, window)), rule)


def onnx_readers(op: str, axes: int | None) -> Iterator[Reader]:
    """The norm has no `axes`, since one operator takes them all."""
    yield Reader("onnx", op, partial(_in_onnx, axes, False))
    yield Reader("onnx", f"Global{op}", partial(_in_onnx, axes, True))


def tflite_reader(op: str, **stated: Any) -> Reader:
    def read(node: Reading) -> Call:
        kernel = node.attribute("filterHeight", 0), node.attribute("filterWidth", 0)
        return _call(node, **read_tflite_window(node, kernel), **stated)

    return Reader("tflite", op, read)
