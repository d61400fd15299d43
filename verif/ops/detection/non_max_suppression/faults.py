"""Wrong ways to read, order and compare boxes."""

import numpy as np

from verif.core.case import Case
from verif.core.dtypes import Array, Arrays
from verif.core.fault import Exemption, Fault, only_formats
from verif.ops.detection.non_max_suppression.reference import (
    INCLUSIVE,
    Boxes,
    Method,
    areas,
    intersections,
    overlaps,
    suppressed,
)
from verif.ops.kit.faults import EMPTY_TENSOR_REFUSED, misreading

_ONNX_ALONE = only_formats(["onnx"], "only ONNX has batches, classes and boxes about a centre")


def _using(name: str, text: str, how: Method) -> Fault:
    return Fault(name, text, lambda case, operands: suppressed(case, operands, how))


def _over_smaller(boxes: Boxes, taken: int, threshold: float) -> Array:
    own = areas(*boxes)
    return np.asarray(intersections(boxes, taken) > threshold * np.minimum(own, own[taken]))


def _in_whole_pixels(boxes: Boxes, taken: int, threshold: float) -> Array:
    return overlaps(Boxes(boxes.low, boxes.high + 1), taken) > threshold


def _limited_in_total(case: Case, operands: Arrays) -> Arrays:
    return [suppressed(case, operands)[0][: case.attributes.max_output]]


def _first_boxes_shared(case: Case, operands: Arrays) -> Arrays:
    boxes, scores = operands
    return suppressed(case, [np.broadcast_to(boxes[:1], boxes.shape), scores])


def _has_triples(case: Case) -> bool:
    return bool(case.attributes.outputs == "triples")


FAULTS = [
    _using(
        "corners_not_ordered",
        "a box's first corner is taken to be its lower one",
        Method(corners=lambda own, boxes: Boxes(boxes[:, :2], boxes[:, 2:])),
    ),
    _using(
        "scores_not_sorted",
        "the boxes are taken in the order of the input",
        Method(order=lambda scores: np.arange(len(scores))),
    ),
    _using(
        "intersection_over_smaller_box",
        "the intersection is divided by the smaller area, not by the union",
        Method(suppresses=_over_smaller),
    ),
    _using(
        "sides_one_longer",
        "1 is added to each side, as for boxes that count whole pixels",
        Method(suppresses=_in_whole_pixels),
    ),
    _using("equal_overlap_suppresses", "an overlap at the threshold drops a box", INCLUSIVE).within(
        Exemption("LiteRT's kernel does so", formats=["tflite"])
    ),
    Fault(
        "score_threshold_ignored",
        "every box is considered, whatever its score",
        misreading(suppressed, score_threshold=None),
        lambda case: case.attributes.score_threshold is not None,
    ),
    Fault(
        "center_point_box_ignored",
        "a centre and a size are read as two corners",
        misreading(suppressed, center_point_box=None),
        lambda case: case.attributes.center_point_box,
        (_ONNX_ALONE,),
    ),
    Fault(
        "limit_on_the_total",
        "max_output limits the whole output, not each class",
        _limited_in_total,
        _has_triples,
        (_ONNX_ALONE,),
    ),
    Fault(
        "boxes_shared_by_batches",
        "every batch has the first batch's boxes",
        _first_boxes_shared,
        _has_triples,
        (_ONNX_ALONE,),
    ),
    EMPTY_TENSOR_REFUSED,
]
