"""Taking boxes in the order of their scores, and dropping those that overlap one already taken."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from verif.core.attributes import Attributes, Float32
from verif.core.call import Call
from verif.core.dtypes import Array, Arrays, DType

_QUOTIENT_ROUNDINGS = 4
_OVERLAP_ROUNDINGS = 20


class NonMaxSuppression(Attributes):
    max_output: int = 0
    """The most boxes that are selected for one class of one batch."""
    iou_threshold: Float32 = 0.0
    """A box is dropped if its intersection over union with a selected one is greater."""
    score_threshold: Float32 | None = None
    """Only boxes with a greater score are considered."""
    center_point_box: bool = False
    """Whether a box is (x, y, width, height) about its centre, and not (y1, x1, y2, x2)."""
    outputs: Literal["triples", "padded", "scored"] = "triples"
    """ONNX's (batch, class, box); V4's padded indices and their count; or V5's, with scores."""


class Boxes(NamedTuple):
    """Opposite corners, each [count, 2]."""

    low: Array
    high: Array


def corners_of(own: NonMaxSuppression, boxes: Array) -> Boxes:
    first, second = boxes[:, :2], boxes[:, 2:]
    if own.center_point_box:
        return Boxes(first - second / 2, first + second / 2)
    return Boxes(np.minimum(first, second), np.maximum(first, second))


def areas(low: Array, high: Array) -> Array:
    sides = np.maximum(high - low, 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def intersections(boxes: Boxes, taken: int, growth: float = 0.0) -> Array:
    low, high = np.maximum(boxes.low, boxes.low[taken]), np.minimum(boxes.high, boxes.high[taken])
    return areas(low, high + growth)


def overlaps(boxes: Boxes, taken: int, doubt: float = 0.0) -> Array:
    """Each box's intersection over union with one. `doubt` in each side pushes it that way."""
    shared, own = intersections(boxes, taken, doubt), areas(boxes.low, boxes.high - doubt)
    union = np.maximum(own + own[taken] - shared, shared)
    return np.asarray(shared / np.where(shared > 0, union, 1))


@dataclass(frozen=True)
class Method:
    """The steps, which a fault or another reading replaces."""

    corners: Callable[[NonMaxSuppression, Array], Boxes] = corners_of
    suppresses: Callable[[Boxes, int, float], Array] = lambda boxes, taken, threshold: (
        overlaps(boxes, taken) > threshold
    )
    order: Callable[[Array], Array] = lambda scores: np.argsort(-scores, kind="stable")


SPECIFIED = Method()
INCLUSIVE = Method(
    suppresses=lambda boxes, taken, limit: overlaps(boxes, taken).astype(np.float32) >= limit
)


def in_type(dtype: DType, threshold: float | None) -> float:
    """As the models hold it."""
    return float(dtype.to_real(dtype.from_real(-np.inf if threshold is None else threshold)))


def batched(call: Call[NonMaxSuppression], operands: Arrays) -> tuple[Array, Array]:
    """The boxes as [batches, count, 4], and the scores as [batches, classes, count]."""
    boxes, scores = map(call.dtype.to_real, operands)
    return (boxes, scores) if boxes.ndim == 3 else (boxes[None], scores[None, None])


def _selected(
    call: Call[NonMaxSuppression], boxes: Boxes, scores: Array, how: Method
) -> Iterator[int]:
    own, order = call.attributes, how.order(scores)
    left = order[scores[order] > in_type(call.dtype, own.score_threshold)]
    for _ in range(own.max_output):
        if not left.size:
            return
        taken, left = int(left[0]), left[1:]
        yield taken
        left = left[~how.suppresses(boxes, taken, in_type(call.dtype, own.iou_threshold))[left]]


def triples(call: Call[NonMaxSuppression], operands: Arrays, how: Method = SPECIFIED) -> Array:
    boxes, scores = batched(call, operands)
    found = [
        (batch, kind, box)
        for batch, kind in np.ndindex(scores.shape[:2])
        for box in _selected(
            call, how.corners(call.attributes, boxes[batch]), scores[batch, kind], how
        )
    ]
    return np.array(found, np.int64).reshape(-1, 3)


def suppressed(call: Call[NonMaxSuppression], operands: Arrays, how: Method = SPECIFIED) -> Arrays:
    own, found = call.attributes, triples(call, operands, how)
    if own.outputs == "triples":
        return [found]
    indices, padding = found[:, 2].astype(np.int32), (0, own.max_output - len(found))
    scores = [np.pad(operands[1][indices], padding)] if own.outputs == "scored" else []
    return [np.pad(indices, padding), *scores, np.array(len(found), np.int32)]


def is_decided(call: Call[NonMaxSuppression], operands: Arrays) -> bool:
    """Whether no rounding can put an overlap that is tested on the other side of the threshold."""
    dtype, own = call.dtype, call.attributes
    rounding, threshold = 2.0 ** (-1 - dtype.fraction_bits), in_type(dtype, own.iou_threshold)
    every_box, scores = batched(call, operands)
    for batch, kind, taken in triples(call, operands):
        boxes = corners_of(own, every_box[batch])
        reach = float(np.abs(boxes).max())
        # On this grid the type holds every side, area and union, so only the quotient rounds.
        grid = np.ldexp(1.0, np.frexp(reach)[1] + 1 - dtype.fraction_bits // 2)
        if not (np.array(boxes) % grid).any():
            most = overlaps(boxes, taken)
            least = most * (1 - _QUOTIENT_ROUNDINGS * rounding)
        else:
            doubt, margin = (
                2 * rounding * reach * own.center_point_box,
                _OVERLAP_ROUNDINGS * rounding,
            )
            least = overlaps(boxes, taken, -doubt) * (1 - margin)
            most = overlaps(boxes, taken, doubt) * (1 + margin)
        row = scores[batch, kind]
        is_tested = (row <= row[taken]) & (row > in_type(dtype, own.score_threshold))
        is_tested[taken] = False
        if (is_tested & (least <= threshold) & (most > threshold)).any():
            return False
    return True
