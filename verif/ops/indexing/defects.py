"""Where runtimes depart from the specifications."""

import math

from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.indexing.indices import indices_of
from verif.ops.indexing.scatter import has_repeats, indexed, update_count
from verif.ops.indexing.strided import layout_of, stated_cuts
from verif.ops.kit.defects import in_both_literts
from verif.ops.kit.types import BF16, F16, F32, I32, I64, QI8, QU8

PAST_THE_END = "the box ends past the input"


def _has_entry_after_empty_ellipsis(case: Case) -> bool:
    entries, ellipsis = len(stated_cuts(case)), case.attributes.get("ellipsis_mask", 0)
    return 0 < ellipsis < 1 << entries - 1 and len(layout_of(case)) < entries


def _backwards_to_highest(case: Case) -> bool:
    return any(cut.stride < 0 and cut.end == I32.highest for cut in stated_cuts(case))


def _needs_zero_point(case: Case) -> bool:
    is_permutation = not has_repeats(case) and update_count(case) == math.prod(indexed(case))
    return bool(case.operands[0].stored_zero) and not (is_permutation or case.expects_refusal)


OF_SLICE = [
    Defect(
        "slice_end_unchecked",
        "litert-xnnpack",
        "2.4.1",
        "a constant slice that ends past the input is run, though LiteRT's own kernel rejects it",
        lambda case: (
            case.rule == PAST_THE_END
            and case.dtype in (F32, QI8, QU8)
            and "fed" not in case.attributes
        ),
        kind="tolerated",
    )
]
OF_STRIDED_SLICE = [
    *in_both_literts(
        "empty_ellipsis_takes_an_axis",
        "an ellipsis that stands for no axis takes one, so the entries after it are misplaced",
        _has_entry_after_empty_ellipsis,
    ),
    Defect(
        "highest_end_is_open",
        "onnxruntime-unoptimized",
        "1.32",
        "going backwards, an end of 2^31 - 1 is taken as open instead of being clamped",
        _backwards_to_highest,
    ),
]
OF_PAD = [
    Defect(
        "pad_value_loses_sign",
        "litert-xnnpack",
        "2.4.1",
        "padding with a value of -0 gives +0",
        lambda case: case.dtype is F32 and case.data == "negative_zero",
        kind="tolerated",
    )
]
OF_SCATTER_ND = [
    *in_both_literts(
        "scatter_ignores_zero_point",
        "quantized updates are added as stored to an output of stored zeros",
        _needs_zero_point,
    ),
    Defect(
        "no_scatter_sum_of_16_bit_floats",
        "onnxruntime-unoptimized",
        "1.32",
        "ScatterND cannot add f16 or bf16",
        lambda case: case.dtype in (F16, BF16) and has_repeats(case),
        kind="gap",
    ),
]
OF_ONE_HOT = in_both_literts(
    "one_hot_index_of_32_bits",
    "an i64 index is cut to 32 bits, so 2^32 + 1 sets position 1",
    lambda case: case.data == "outside" and indices_of(case).dtype is I64,
)
