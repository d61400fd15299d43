"""Where runtimes depart from the specifications."""

from verif.core.case import Case
from verif.core.defect import Defect
from verif.ops.split.forms import is_by_count
from verif.ops.split.reference import INFERRED, POSITIVE_COUNT, Split, lengths_of


def _sizes_miss_the_last_axis(case: Case[Split]) -> bool:
    has_sizes = case.attributes.fed == "axis" and not is_by_count(case)
    return has_sizes and sum(lengths_of(case)) != case.operands[0].shape[-1]


def _infers_its_only_size(case: Case[Split]) -> bool:
    split = case.attributes
    return split.sizes == (INFERRED,) or (split.indices == () and bool(case.outputs[0].dynamic))


DEFECTS = (
    Defect(
        "xnnpack_crashes_on_count",
        "litert-xnnpack",
        "2.4.1",
        "a SPLIT whose count is not positive crashes the process, though LiteRT's own kernel "
        "rejects it",
        lambda case: case.rule == POSITIVE_COUNT,
        kind="unsafe",
    ),
    Defect(
        "unknown_axis_taken_as_last",
        "tensorflow",
        "2.20",
        "where SplitV's axis is an input, constant sizes are checked against the last axis",
        _sizes_miss_the_last_axis,
        kind="gap",
    ),
    Defect(
        "only_size_not_inferred",
        "tensorflow",
        "2.20",
        "a SplitV with one output refuses a size of -1",
        _infers_its_only_size,
        kind="gap",
    ),
)
