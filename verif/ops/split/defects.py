"""Where runtimes depart from the specifications."""

from verif.core.operator import Defect

DEFECTS = (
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
