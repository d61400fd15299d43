"""Reading TFLite's and ONNX's nodes as calls of split."""

from verif.core.call import Call
from verif.ops.kit.movement.reading import onnx_list
from verif.ops.kit.nodes.reading import Reader, Reading
from verif.ops.split.reference import NO_NEGATIVE_SIZE, Split


def _read_by_count(node: Reading) -> Call:
    """TFLite's parts are equal, as they are in opset 13."""
    node.expect("numSplits", len(node.outputs))
    return node.call(Split, 1, axis=node.integer(0), count=len(node.outputs), opset=13)


def _read_by_sizes(node: Reading) -> Call:
    node.expect("numSplits", len(node.outputs))
    return node.call(Split, 0, axis=node.integer(2), sizes=node.integers(1))


def _read_onnx(node: Reading) -> Call:
    axis, sizes = node.attribute("axis"), onnx_list(node, "split", 1, since=13)
    NO_NEGATIVE_SIZE.require(min(sizes or (0,)) >= 0)
    if node.opset >= 18:
        return node.call(Split, 0, axis=axis, sizes=sizes, count=node.attribute("num_outputs"))
    count = len(node.node.outputs) if sizes is None else None
    return node.call(Split, 0, axis=axis, sizes=sizes, count=count, opset=13)


READERS = [
    Reader("tflite", "SPLIT", _read_by_count),
    Reader("tflite", "SPLIT_V", _read_by_sizes),
    Reader("onnx", "Split", _read_onnx),
]
