"""softmax: each element's exponential, over the sum of those of its line."""

from verif.core.defect import Defect
from verif.core.fault import Exemption
from verif.ops.kit.types import F32, QI8, QI16, QU8
from verif.ops.reductions.softmax_family import normalizing, sums_to

_ABORTS = Defect(
    "softmax_aborts_on_large_sum",
    "litert",
    "2.4.1",
    "the 8-bit reference kernel aborts the process once a line's exponentials sum to 512",
    lambda case: case.outputs[0].dtype in (QI8, QU8) and sums_to(512, case),
    kind="unsafe",
)


SOFTMAX = normalizing(
    "softmax",
    is_log=False,
    versions={F32: 1, QI8: 2, QU8: 1, QI16: 3},
    exemptions=[
        Exemption("a masked element gives 0 either way").of("infinity_saturated"),
        Exemption("no result is above 1").of("overflow_saturated"),
        Exemption("the zero point is 0", [QU8]).of("output_zero_point_ignored"),
        Exemption("no result is negative", [QI16]).of("result_in_narrow_range"),
        Exemption("LiteRT takes any scale for qu8", [QU8]).of("quantization_unchecked"),
    ],
    defects=[_ABORTS],
)
