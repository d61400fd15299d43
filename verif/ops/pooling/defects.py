"""Where runtimes depart from the specifications."""

from dataclasses import replace

import numpy as np

from verif.core.case import Case
from verif.core.operator import Defect
from verif.ops.kit.defects import litert_clamps_infinity, made_finite
from verif.ops.kit.types import F16, F32
from verif.ops.kit.windows.defects import ORT_NEGATIVE_PADDING, leaves_unread
from verif.ops.pooling.answers import LONGEST_F16_SUM
from verif.ops.pooling.reference import window_size


def _has_infinities(case: Case) -> bool:
    return case.data in ("infinities", "bottomless")


def _outgrows_f16(case: Case) -> bool:
    return case.dtype is F16 and (case.data == "plateaus" or window_size(case) > LONGEST_F16_SUM)


def _starts_finite(device: str, versions: str) -> Defect:
    return Defect(
        "pooled_maximum_starts_finite",
        device,
        versions,
        "a window's maximum starts from the lowest finite value, not from -inf",
        lambda case: case.data == "bottomless" and (device == "tensorflow" or case.dtype is F32),
        elements=made_finite,
    )


def _is_shifted_by_ort(case: Case) -> bool:
    # A smaller shortfall is halved to no shift.
    least = {"same": 2, "same_lower": 3}.get(case.attributes["padding"])
    return least is not None and leaves_unread(case) >= least


_SHARED = (
    litert_clamps_infinity(_has_infinities),
    Defect(
        "no_pooling_past_auto_pad",
        "onnxruntime-unoptimized",
        "1.32",
        "float pooling is refused where `auto_pad` works out to less than zero",
        lambda case: case.attributes["padding"].startswith("same") and leaves_unread(case) > 0,
        "gap",
    ),
    replace(ORT_NEGATIVE_PADDING, applies=_is_shifted_by_ort),
)
OF_AVERAGE = (
    *_SHARED,
    Defect(
        "avg_pool_sums_in_f16",
        "tensorflow",
        "2.20",
        "AvgPool keeps an f16 sum and its count in f16, so they overflow or stop growing",
        _outgrows_f16,
    ),
    Defect(
        "avg_pool_clamps_nan",
        "litert-xnnpack",
        "2.4.1",
        "with no fused activation, an average that is NaN is clamped to -inf",
        lambda case: case.data in ("infinities", "nan"),
        elements=lambda x, got, right: np.isnan(right),
    ),
)
OF_MAXIMUM = (
    *_SHARED,
    _starts_finite("tensorflow", "2.20"),
    _starts_finite("onnxruntime-unoptimized", "1.32"),
)
