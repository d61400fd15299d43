"""Runtime defects that show in several families."""

from collections.abc import Callable

from verif.core.case import Case
from verif.core.operator import Defect


def litert_clamps_infinity(applies: Callable[[Case], bool], device: str = "litert") -> Defect:
    return Defect(
        "clamps_infinity",
        device,
        "2.4.1",
        "with no fused activation, an infinite result is still clamped to the largest finite value",
        applies,
    )
