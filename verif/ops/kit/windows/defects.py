"""Runtime defects in placing a window."""

from verif.core.case import Case
from verif.core.operator import Defect
from verif.ops.kit.windows.geometry import is_dilated, window_of


def leaves_unread(case: Case) -> int:
    """The most elements that lie past the last window of an axis."""
    return max(-axis.overhang for axis in window_of(case))


def _is_shifted_by_ort(case: Case) -> bool:
    # A smaller shortfall is rounded to no shift.
    least = {"same": 3, "same_lower": 4}.get(case.attributes["padding"])
    return least is not None and not is_dilated(case) and leaves_unread(case) >= least


ORT_NEGATIVE_PADDING = Defect(
    "auto_pad_below_zero",
    "onnxruntime-unoptimized",
    "1.32",
    "where the stride exceeds the kernel, `auto_pad` pads by less than zero and shifts the windows",
    _is_shifted_by_ort,
)
ORT_DILATED_AUTO_PAD = Defect(
    "no_dilated_auto_pad",
    "onnxruntime-unoptimized",
    "1.32",
    "Conv has no kernel for dilation together with SAME_UPPER or SAME_LOWER",
    lambda case: case.attributes["padding"] == "same_lower" and is_dilated(case),
    "gap",
)
