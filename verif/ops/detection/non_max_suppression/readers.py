"""Reading TFLite's and ONNX's nodes as calls of non_max_suppression."""

import math
from functools import partial
from typing import Any

from verif.core.call import Call
from verif.core.rule import require
from verif.ops.detection.non_max_suppression.reference import NonMaxSuppression
from verif.ops.kit.movement.reading import reals
from verif.ops.kit.nodes.reading import Reader, Reading


def _number(node: Reading, position: int) -> float | None:
    numbers = reals(node, position)
    require(len(numbers) == node.has(position), f"input {position} must be one number")
    return numbers[0] if numbers else None


def _thresholds(node: Reading) -> dict[str, Any]:
    score = _number(node, 4)
    return {
        "iou_threshold": _number(node, 3),
        "score_threshold": None if score == -math.inf else score,
    }


def _read_tflite(outputs: str, node: Reading) -> Call:
    if outputs == "scored":
        require(_number(node, 5) == 0, "opverif has no soft suppression")
    call = node.call(NonMaxSuppression, 0, 1, max_output=node.integer(2), **_thresholds(node))
    return call.with_attributes(outputs=outputs)


def _read_onnx(node: Reading) -> Call:
    # Exporters say "all" with the largest i64.
    most = min(node.integer(2), node.spec(0).size // 4) if node.has(2) else None
    is_centred = node.flag("center_point_box")
    return node.call(
        NonMaxSuppression, 0, 1, max_output=most, center_point_box=is_centred, **_thresholds(node)
    )


READERS = [
    Reader("tflite", "NON_MAX_SUPPRESSION_V4", partial(_read_tflite, "padded")),
    Reader("tflite", "NON_MAX_SUPPRESSION_V5", partial(_read_tflite, "scored")),
    Reader("onnx", "NonMaxSuppression", _read_onnx),
]
