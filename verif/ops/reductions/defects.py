"""Where runtimes depart from the specifications."""

from verif.core.dtypes import DType
from verif.core.operator import Defect
from verif.ops.reductions.lines import line_length
from verif.ops.types import F16, QI8, QU8

LANES_OF_16_BITS = Defect(
    "sum_lanes_of_16_bits",
    "litert-xnnpack",
    "2.4.1",
    "with AVX2, a sum of more than 8,192 adjacent qi8 values wraps as 32 lanes of 16 bits would",
    lambda case: case.dtype is QI8 and line_length(case) > 8192 and case.data != "needle",
)
EMPTY_SUM_IS_ZERO_BITS = Defect(
    "empty_sum_without_zero_point",
    "litert",
    "2.4.1",
    "a quantized sum of no elements is stored as 0, not as the zero point",
    lambda case: case.dtype in (QI8, QU8) and not line_length(case),
)
F16_MEAN_OVERFLOWS = Defect(
    "f16_mean_overflows",
    "tensorflow",
    "2.20.0",
    "an f16 mean holds its sum and its count in f16, so it overflows where the mean does not",
    lambda case: case.dtype is F16 and (case.data == "level" or line_length(case) > F16.highest),
)


def empty_line_unwritten(device: str, *types: DType) -> Defect:
    return Defect(
        "empty_reduction_unwritten",
        device,
        "2.4.1",
        "a quantized reduction over no elements leaves its output unwritten",
        lambda case: case.dtype in types and not line_length(case),
    )
