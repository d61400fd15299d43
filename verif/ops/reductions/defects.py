"""Where runtimes depart from the specifications."""

from dataclasses import replace

from verif.core.defect import Defect
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.types import F16, QI8, QI16, QU8
from verif.ops.reductions.cases import SCALE_RULE
from verif.ops.reductions.lines import line_length

LANES_OF_16_BITS = Defect(
    "sum_lanes_of_16_bits",
    "litert-xnnpack",
    "2.4.1",
    "with AVX2, a sum of more than 8,192 adjacent qi8 values wraps as 32 lanes of 16 bits would",
    lambda case: case.dtype is QI8 and line_length(case) > 8192 and case.data != "needle",
    depends_on_processor=True,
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
    "2.20",
    "an f16 mean holds its sum and its count in f16, so it overflows where the mean does not",
    lambda case: case.dtype is F16 and (case.data == "level" or line_length(case) > F16.highest),
)
EMPTY_LINE_UNWRITTEN = Defect(
    "empty_reduction_unwritten",
    "litert-xnnpack",
    "2.4.1",
    "a quantized product of no elements, or such a qi16 sum, leaves its output unwritten",
    lambda case: (
        not line_length(case)
        and (case.dtype is QI16 or (case.dtype, case.op) == (QI8, "reduce_product"))
    ),
    "unsafe",  # What was in memory is sometimes the right answer.
)
OF_PRODUCT = (
    EMPTY_LINE_UNWRITTEN,
    replace(
        EMPTY_LINE_UNWRITTEN,
        device="litert",
        reason="a quantized product of no elements leaves its output unwritten",
    ),
    Defect(
        "product_of_one_copied",
        "litert-xnnpack",
        "2.4.1",
        "the optimized quantized product of one element is copied, not put on the output's scale",
        lambda case: case.dtype.is_quantized and line_length(case) == 1,
    ),
)
OF_EXTREMA = (
    Defect(
        "extremum_starts_finite",
        "litert",
        "2.4.1",
        "a maximum starts from the lowest finite value, not from -inf, and a minimum likewise",
        lambda case: case.dtype.is_float and (case.data == "infinite" or not line_length(case)),
        kind="tolerated",
    ),
    Defect(
        "extremum_scale_unchecked",
        "litert-xnnpack",
        "2.4.1",
        "an 8-bit maximum or minimum runs with an output scale that LiteRT's own kernel rejects",
        lambda case: case.dtype in (QI8, QU8) and case.rule == SCALE_RULE,
        kind="tolerated",
    ),
)
OF_LOGIC = (
    Defect(
        "empty_bool_reduction_refused",
        "onnxruntime-unoptimized",
        "1.32",
        "ReduceMax and ReduceMin of no booleans are refused, though the specification defines them",
        lambda case: not line_length(case),
        kind="gap",
    ),
)
OF_SOFTMAX = (
    Defect(
        "softmax_aborts_on_large_sum",
        "litert",
        "2.4.1",
        "the 8-bit reference kernel aborts the process once a line's exponentials sum to 512",
        lambda case: case.dtype in (QI8, QU8) and case.data == "flat" and line_length(case) >= 512,
        kind="unsafe",
    ),
)
OF_LOG_SOFTMAX = in_both_literts(
    "log_softmax_of_scalar",
    "LOG_SOFTMAX does not check its rank, and runs or crashes on a scalar",
    lambda case: not case.operands[0].shape,
    kind="unsafe",
)
