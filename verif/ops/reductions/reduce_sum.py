"""reduce_sum: the sum of each line."""

from verif.core.defect import Defect
from verif.core.fault import Exemption
from verif.ops.kit.data_set_family import only_statistics, wider_accumulator, with_data_sets
from verif.ops.kit.types import BF16, F16, F32, I32, I64, QI8, QI16, QU8
from verif.ops.reductions import faults, nodes
from verif.ops.reductions.data_sets import SUMS
from verif.ops.reductions.lines import line_length
from verif.ops.reductions.summing import (
    I64_THROUGH_FLOAT64,
    TYPES,
    sum_operator,
    total_error,
    total_error_to_nearest,
)

_EMPTY_SUM_IS_ZERO_BITS = Defect(
    "empty_sum_without_zero_point",
    "litert",
    "2.4.1",
    "a quantized sum of no elements is stored as 0, not as the zero point",
    lambda case: case.dtype in (QI8, QU8) and not line_length(case),
)
EMPTY_LINE_UNWRITTEN = Defect(
    "empty_reduction_unwritten",
    "litert-xnnpack",
    "2.4.1",
    "a quantized product of no elements, or such a qi16 sum, leaves its output unwritten",
    lambda case: case.dtype is QI16 and not line_length(case),
    "unsafe",  # What was in memory is sometimes the right answer.
)


_SUM = sum_operator(
    "Sum",
    versions={F32: 1, I32: 1, I64: 1, QI8: 2, QU8: 1, QI16: 1},
    in_tosa=nodes.tosa_reduce("REDUCE_SUM", TYPES),
    half_errors={"tf": total_error_to_nearest, "tosa": total_error},
).extended(
    faults=[faults.EMPTY_LINE_GIVES_ZERO],
    exemptions=[
        Exemption("an empty sum is zero bits", (*TYPES, I64, QI16)).of("empty_line_gives_zero"),
        Exemption("the format accumulates in f16", [F16], ["tf", "tosa"]).of("accumulator_of_f16"),
    ],
    defects=[_EMPTY_SUM_IS_ZERO_BITS, EMPTY_LINE_UNWRITTEN, *I64_THROUGH_FLOAT64],
)
REDUCE_SUM = with_data_sets(_SUM, SUMS).extended(
    exemptions=[
        only_statistics(F32),
        only_statistics(F16, BF16, formats=["tf"]),
        wider_accumulator(BF16),
    ]
)
