"""From the convolution nodes of users' models to calls. ONNX's keep their own layout."""

from collections.abc import Callable
from functools import partial
from typing import Any

from verif.core.call import Call
from verif.core.rule import require
from verif.ops.dot_products.reading import layer_call, on_scale_of_sums, qlinear_tensors
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.kit.windows.geometry import padded_by
from verif.ops.kit.windows.reading import BELOW_ZERO, read_onnx_window, read_tflite_window

_OPSET_WITH_SETTLED_SPLIT = 11
"""Before it, ConvTranspose's text puts the odd element of padding at the other end."""


def _onnx_attributes(rank: int, node: Reading, weights: int = 1) -> dict[str, Any]:
    node.only_if(len(node.spec(0).shape) == rank + 2)
    groups, kernel = node.attribute("group", 1), node.spec(weights).shape[2:]
    own = {"groups": None if groups == 1 else groups, "layout": "NCHW"}
    return read_onnx_window(node, kernel) | own


def _conv(rank: int, node: Reading) -> Call:
    return layer_call(node, *node.take_all(), **_onnx_attributes(rank, node))


def _qlinear_conv(rank: int, node: Reading) -> Call:
    stated = _onnx_attributes(rank, node, weights=3)
    data, weights, output = qlinear_tensors(node, axis=0)
    bias = [on_scale_of_sums(data, weights, each) for each in node.take_all(8)]
    return node.call(node.kind, data, weights, *bias, outputs=[output], qlinear=True, **stated)


def _conv_transpose(rank: int, node: Reading) -> Call:
    stated = _onnx_attributes(rank, node)
    wanted, added = node.attribute("output_shape"), node.attribute("output_padding") or (0,) * rank
    is_same, given = stated["padding"].startswith("same"), stated.get("pads", (0, 0) * rank)
    require(not wanted or len(wanted) == rank, f"its output_shape must be {rank} lengths")
    require(len(added) == rank and min(added) >= 0, f"its output_padding must be {rank} lengths")
    if is_same and not wanted:
        require(not any(added), "ONNX gives two output shapes for auto_pad with output_padding")

    lengths, pads = [], []
    for axis, places in enumerate(node.spec(0).shape[2:]):
        stride, span = (
            stated["strides"][axis],
            (stated["kernel"][axis] - 1) * stated["dilations"][axis] + 1,
        )
        reached = (places - 1) * stride + span
        before, after = given[2 * axis : 2 * axis + 2]
        length = reached + added[axis] - before - after
        if wanted or is_same:
            length = wanted[axis] if wanted else places * stride
            total = reached + added[axis] - length
            before = total // 2 if stated["padding"] == "same" else total - total // 2
            after = max(reached - before - length, 0)
            require(before >= 0 and (wanted or total >= 0), BELOW_ZERO)
            is_settled = node.opset >= _OPSET_WITH_SETTLED_SPLIT or total % 2 == 0 or total < 0
            require(is_settled, "before opset 11, ONNX puts an odd padding at either end")
        is_within = before + length + after - reached < stride
        require(is_within, "its output must end less than a stride past the last window")
        lengths.append(length)
        pads += [before, after]
    if wanted:
        stated |= padded_by(tuple(pads))
    return layer_call(node, *node.take_all(), output_size=tuple(lengths), **stated)


def _of_onnx(op: str, read: Callable[[int, Reading], Call], rank: int) -> Reader:
    return Reader("onnx", op, partial(read, rank))


def onnx_readers(rank: int) -> list[Reader]:
    return [_of_onnx("Conv", _conv, rank), _of_onnx("QLinearConv", _qlinear_conv, rank)]


def onnx_transposed(rank: int) -> Reader:
    return _of_onnx("ConvTranspose", _conv_transpose, rank)


def _in_tflite(node: Reading, data: int, order: tuple[int, ...] = (), **stated: Any) -> Call:
    """The weights are input 1, and `order` gives them our layout. The bias follows both factors."""
    weights = node.take(1).transposed(order) if order else node.take(1)
    window = read_tflite_window(node, weights.spec.shape[1:-1])
    bias = node.take_all(max(data, 1) + 1)
    return layer_call(node, node.take(data), weights, *bias, **window, **stated)


def _conv_2d(node: Reading) -> Call:
    groups = node.spec(0).shape[-1] // node.spec(1).shape[-1]
    return _in_tflite(node, 0, groups=groups if groups > 1 else None)


def _depthwise_conv_2d(node: Reading) -> Call:
    node.ignore("depthMultiplier")  # The kernel works it out from the shapes.
    return _in_tflite(node, 0, depth_multiplier=node.spec(1).shape[-1] // node.spec(0).shape[-1])


def _transposed_in_tflite(order: tuple[int, ...], node: Reading) -> Call:
    batch, *lengths, channels = node.integers(0)
    call = _in_tflite(node, 2, order, output_size=tuple(lengths))
    data, weights = call.operands[:2]
    fits = (batch, channels) == (data.shape[0], weights.shape[0])
    require(fits, "its output's shape must have the input's batch and the weights' channels")
    return call


CONV_2D = Reader("tflite", "CONV_2D", _conv_2d)
CONV_3D = Reader("tflite", "CONV_3D", lambda node: _in_tflite(node, 0, (4, 0, 1, 2, 3)))
DEPTHWISE_CONV_2D = Reader("tflite", "DEPTHWISE_CONV_2D", _depthwise_conv_2d)
TRANSPOSE_CONV = Reader("tflite", "TRANSPOSE_CONV", partial(_transposed_in_tflite, ()))
CONV_3D_TRANSPOSE = Reader(
    "tflite", "CONV_3D_TRANSPOSE", partial(_transposed_in_tflite, (3, 0, 1, 2, 4))
)
