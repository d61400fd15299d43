"""Where ONNX Runtime departs from ONNX in more than one of these operators."""

from collections.abc import Callable
from typing import Literal

from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.recurrent.activations import ALPHAS
from verif.ops.recurrent.attributes import Recurrent


def in_onnxruntime(
    name: str,
    reason: str,
    applies: Callable[[Case], bool],
    kind: Literal["bug", "unsafe", "gap"] = "bug",
) -> Defect:
    return Defect(name, "onnxruntime-unoptimized", "1.32", reason, applies, kind)


def _has_default_threshold(case: Case[Recurrent]) -> bool:
    with_alpha = [name for name in case.attributes.activations or () if name in ALPHAS]
    return "ThresholdedRelu" in with_alpha[len(case.attributes.activation_alpha or ()) :]


SHARED_DEFECTS = (
    in_onnxruntime(
        "batch_first_refused", "layout 1 is refused", lambda c: c.attributes.layout == 1, "gap"
    ),
    in_onnxruntime(
        "hidden_size_demanded",
        "a model without the optional attribute hidden_size is refused",
        lambda case: case.attributes.hidden_size is None,
        "gap",
    ),
    in_onnxruntime(
        "threshold_defaults_to_zero",
        "the activation ThresholdedRelu has a default alpha of 0, not of 1",
        _has_default_threshold,
    ),
)
ZERO_CLIP_REFUSED = in_onnxruntime(
    "zero_clip_refused", "a clip of 0 is refused", lambda case: case.attributes.clip == 0, "gap"
)
