"""The limits of ONNX's Clip, which clip and the rectifiers all read."""

import math

from verif.core.rule import require
from verif.ops.kit.nodes.reading import Reading
from verif.ops.kit.types import F32


def clip_limits(node: Reading) -> tuple[float, float]:
    """An omitted one is infinite, but before opset 11 they are attributes with finite defaults."""
    if node.opset < 11:
        return node.attribute("min", F32.lowest), node.attribute("max", F32.highest)
    return _limit(node, 1, -math.inf), _limit(node, 2, math.inf)


def _limit(node: Reading, position: int, default: float) -> float:
    if not node.has(position):
        return default
    spec = node.spec(position)
    require(not spec.quantization, "a limit must not be quantized")
    return node.number(position) if spec.dtype.is_float else node.integer(position)
