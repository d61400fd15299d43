"""Where runtimes depart from the specifications."""

from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.kit.defects import litert_clamps_infinity, made_finite
from verif.ops.kit.types import F16, F32, QI8, QU8
from verif.ops.kit.windows.geometry import is_dilated, leaves_unread, window_of
from verif.ops.pooling.answers import LONGEST_F16_SUM
from verif.ops.pooling.reference import counts_padding, window_size


def _has_infinities(case: Case) -> bool:
    return case.data in ("infinities", "bottomless")


def _outgrows_f16(case: Case) -> bool:
    is_long = case.data == "bands" and window_size(case) > LONGEST_F16_SUM
    return case.dtype is F16 and (case.data == "plateaus" or is_long)


def _starts_finite(device: str, versions: str) -> Defect:
    return Defect(
        "pooled_maximum_starts_finite",
        device,
        versions,
        "a window's maximum starts from the lowest finite value, not from -inf",
        lambda case: case.data == "bottomless" and (device == "tensorflow" or case.dtype is F32),
        elements=made_finite,
    )


def _counts_beside_an_overhang(case: Case) -> bool:
    return counts_padding(case) and any(axis.overhang > axis.after for axis in window_of(case))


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
        "tolerated",
    ),
    Defect(
        "fused_average_refuses_dilations",
        "onnxruntime",
        "1.32",
        "the optimizer makes a QLinearAveragePool, and then refuses it for its `dilations`",
        lambda case: case.dtype in (QI8, QU8) and is_dilated(case),
    ),
    Defect(
        "fused_average_rounds_ties_to_odd",
        "onnxruntime",
        "1.32",
        "the fused QLinearAveragePool adds the zero point first, so an odd one moves a tie a step",
        lambda case: case.dtype in (QI8, QU8) and case.attributes.get("ties") == "even",
        "tolerated",
    ),
    Defect(
        "fused_average_counts_overhang",
        "onnxruntime",
        "1.32",
        "the fused QLinearAveragePool counts what `ceil_mode` lets hang over the padding",
        lambda case: case.dtype in (QI8, QU8) and _counts_beside_an_overhang(case),
    ),
)
OF_MAXIMUM = (
    *_SHARED,
    _starts_finite("tensorflow", "2.20"),
    _starts_finite("onnxruntime-unoptimized", "1.32"),
)
