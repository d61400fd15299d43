"""Where runtimes depart from the specification."""

from verif.core.case import Case
from verif.core.dtypes import DType
from verif.core.defect import Defect
from verif.ops.center_crop_pad.reference import resolve_axes


def _one_fed_length_for_many_axes(case: Case) -> bool:
    attributes = case.attributes
    axes = resolve_axes(attributes.get("axes"), len(case.operands[0].shape))
    return "fed" in attributes and len(attributes["shape"]) == 1 < len(axes)


DEFECTS = (
    Defect(
        "ort_refuses_int32_shape",
        "onnxruntime-unoptimized",
        "1.32",
        "an int32 shape is refused, because the operator is expanded into a function that takes "
        "the maximum of that shape and the input's int64 shape",
        lambda case: case.attributes["shape_type"] == DType.I32,
        kind="gap",
    ),
    Defect(
        "ort_broadcasts_shape",
        "onnxruntime-unoptimized",
        "1.32",
        "a run-time shape with one length is applied to every axis instead of being refused",
        _one_fed_length_for_many_axes,
        kind="tolerated",
    ),
)
