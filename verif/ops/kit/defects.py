"""Runtime defects that show in several families."""

from collections.abc import Callable
from typing import Literal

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


def in_both_literts(
    name: str,
    reason: str,
    applies: Callable[[Case], bool],
    kind: Literal["wrong", "unsafe"] = "wrong",
) -> tuple[Defect, ...]:
    """Of a kernel that runs with and without XNNPACK."""
    devices = ("litert", "litert-xnnpack")
    return tuple(Defect(name, device, "2.4.1", reason, applies, kind) for device in devices)
