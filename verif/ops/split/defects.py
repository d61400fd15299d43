"""Where runtimes depart from the specifications."""

from verif.core.case import Case
from verif.core.operator import Defect
from verif.ops.split.reference import lengths_of


def _illegal_part_before_the_last(case: Case) -> bool:
    return case.expects_refusal and any(length < 0 for length in lengths_of(case)[:-1])


DEFECTS = (
    Defect(
        "tosa_crashes_after_error",
        "tosa",
        "2026.11",
        "the Python binding reports an illegal SLICE and then crashes, if a later output of the "
        "graph is still to be computed",
        _illegal_part_before_the_last,
        kind="unsafe",
    ),
    Defect(
        "xnnpack_crashes_on_count",
        "litert-xnnpack",
        "2.4.1",
        "a SPLIT whose count is not positive crashes the process, though LiteRT's own kernel "
        "rejects it",
        lambda case: case.attributes.get("count", 1) < 1,
        kind="unsafe",
    ),
)
